//! `sweep`: the options, and the path from a list of language pairs to tables.

mod list;
mod report;

use std::path::PathBuf;

use anyhow::{Result, ensure};

use super::{
    Console,
    args::{FitArgs, ReadArgs, positive},
    figure::FigureFile,
    method_args::{MethodArgs, method_names},
    score_plot,
    spaces::{RankingArgs, collect, ensure_words, read_dictionary},
    table::ReportArgs,
};
use crate::{
    Overrides, Pipeline,
    align::Method,
    display,
    display::counted,
    study::{Grid, LanguagePair, Pairs, Sweep, Training},
};

/// Score every pipeline under every method, from one load
///
/// Each pipeline is compared with the first, line by line. With several language pairs, the paper's
/// binomial test says whether it wins more often than chance would.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  specnorm sweep en.vec de.vec -d train.tsv --test test.tsv -p None -p I-C+SN+L
  specnorm sweep en.vec de.vec -d train.tsv --test dev.tsv --beta 1,2 -m cca
  specnorm sweep --pairs pairs.tsv -p None -p I-C+SN+L --latex")]
pub struct Args {
    /// One or more sources, then the target
    #[arg(required_unless_present = "pairs", num_args = 2.., value_name = "SPACE")]
    files: Vec<PathBuf>,

    /// Training pairs. One file for each source
    #[arg(short, long = "dictionary", value_name = "FILE", required_unless_present = "pairs")]
    dictionaries: Vec<PathBuf>,

    /// Test pairs. One file for each source
    #[arg(long = "test", value_name = "FILE", required_unless_present = "pairs")]
    tests: Vec<PathBuf>,

    /// Any language pairs, one a line: source, target, training file, test file, and perhaps `swap`
    #[arg(long, value_name = "FILE", conflicts_with_all = ["files", "dictionaries", "tests"])]
    pairs: Option<PathBuf>,

    /// Draw the scores, as .svg or .png
    #[arg(long, value_name = "FILE")]
    plot: Option<PathBuf>,

    /// A pipeline; may be repeated
    #[arg(short, long = "pipeline", value_name = "PIPELINE", default_value = "I-C+SN+L")]
    pipelines: Vec<String>,

    /// A method; may be repeated
    #[arg(short, long = "method", value_name = "METHOD", default_value = "proc", value_delimiter = ',', ignore_case = true,
        value_parser = method_names(false))]
    methods: Vec<Method>,

    /// Values of beta to try, for every SN that names none
    #[arg(long, value_name = "LIST", value_delimiter = ',', value_parser = positive)]
    beta: Vec<f64>,

    /// Numbers of rounds to try, for every pipeline that starts with I-
    #[arg(long, value_name = "LIST", value_delimiter = ',')]
    iterations: Vec<usize>,

    #[command(flatten)]
    ranking: RankingArgs,
    #[command(flatten)]
    fit: FitArgs,
    #[command(flatten)]
    steps: MethodArgs,
    #[command(flatten)]
    report: ReportArgs,
    #[command(flatten)]
    read: ReadArgs,
}

impl Args {
    pub fn run(self, console: &Console) -> Result<()> {
        let recipes = self.fit.recipes(self.grid()?, self.read.max_vocab)?;
        let settings = self.steps.settings(&self.methods, self.fit.seed)?;
        let lines = self.lines()?;
        let mut files: Vec<PathBuf> = self.files.clone();
        for path in lines.iter().flat_map(|line| [&line.source, &line.target]) {
            if !files.contains(path) {
                files.push(path.clone());
            }
        }
        let dictionary_paths = lines.iter().flat_map(|line| [&line.train, &line.test]);
        let mut guard = self.read.guard(files.iter().chain(dictionary_paths).chain(&self.pairs))?;
        let plot =
            self.plot.as_ref().map(|path| FigureFile::create(path, &mut guard)).transpose()?;
        let mut dictionaries = Vec::new();
        for line in &lines {
            let read =
                |path| read_dictionary(path, line.swap != self.ranking.swap, &self.read, console);
            dictionaries.push((read(&line.train)?, read(&line.test)?));
        }
        let (inputs, zero_rows) = self.read.open_all(&files, 2.5, console)?;
        ensure_words(&files, &inputs)?;
        let loaded =
            collect(inputs.into_iter().map(|input| input.without_columns()).collect(), console)?;
        let spaces: Vec<_> = files.iter().map(|path| display::path(path)).zip(loaded).collect();
        if recipes.iter().any(|recipe| recipe.pipeline.moves_origin()) {
            zero_rows.iter().for_each(|count| count.note_moved(console));
        }

        let mut pairs = Vec::new();
        for (line, (train, test)) in lines.iter().zip(dictionaries) {
            let [source, target] = [&line.source, &line.target]
                .map(|path| files.iter().take_while(|file| *file != path).count());
            let listed = counted(train.pairs.len(), "training pair");
            let found = Pairs::new(
                &Training::Dictionary(train),
                Some(&test),
                &spaces[source].1,
                &spaces[target].1,
                console,
            )?;
            let used = found.train.as_ref().map_or(0, |train| train.pairs.len());
            console.tell(&format!("{}: {used} of {listed} in the vocabularies", spaces[source].0));
            pairs.push(LanguagePair { source, target, pairs: found });
        }
        let grid = Grid {
            recipes: &recipes,
            methods: &self.methods,
            settings,
            metric: self.ranking.metric(),
        };
        let sweep = Sweep::run(&spaces, &pairs, grid, console)?;

        let names = list::names(&lines);
        if let Some(file) = plot {
            let title = format!("MAP ({})", self.ranking.metric().name());
            file.write(score_plot::by_language_pair(&title, &sweep, &names))?;
        }
        let scores = if self.pairs.is_some() || self.report.latex {
            report::pairs_as_columns(&sweep, &names)
        } else {
            report::row_for_each_result(&sweep)
        };
        self.report.print(&sweep, &[scores, report::sign_tests(&sweep)], console)?;
        console.close(&format!("scored {}", counted(sweep.results.len(), "alignment")));
        Ok(())
    }

    fn lines(&self) -> Result<Vec<list::Line>> {
        let Some((target, sources)) = self.files.split_last() else {
            return list::read(&self.pairs.clone().unwrap_or_default());
        };
        ensure!(
            [self.dictionaries.len(), self.tests.len()] == [sources.len(); 2],
            "give -d and --test once for each source, in their order: there are {} of those",
            sources.len()
        );
        let line = |index: usize| list::Line {
            source: sources[index].clone(),
            target: target.clone(),
            train: self.dictionaries[index].clone(),
            test: self.tests[index].clone(),
            swap: false,
        };
        Ok((0..sources.len()).map(line).collect())
    }

    /// Every pipeline under every β and number of rounds, each once.
    fn grid(&self) -> Result<Vec<Pipeline>> {
        fn choices<T: Copy>(values: &[T]) -> Vec<Option<T>> {
            if values.is_empty() { vec![None] } else { values.iter().copied().map(Some).collect() }
        }
        let mut grid = Vec::new();
        for beta in choices(&self.beta) {
            for iterations in choices(&self.iterations) {
                for pipeline in
                    Pipeline::parse_all(&self.pipelines, Overrides { beta, iterations })?
                {
                    if !grid.contains(&pipeline) {
                        grid.push(pipeline);
                    }
                }
            }
        }
        Ok(grid)
    }
}
