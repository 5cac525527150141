use std::path::PathBuf;

use anyhow::{Context, Result};

use super::{
    Console,
    args::{FitArgs, ReadArgs, positive},
    method_args::{MethodArgs, method_names},
    spaces::{collect, ensure_words, read_dictionaries},
    table::{Cell, ReportArgs, Table},
};
use crate::{
    Overrides, Pipeline,
    align::Method,
    display,
    display::counted,
    study::{LanguagePair, Pairs, Sweep, Training},
};

/// Score every pipeline under every method, from one load
///
/// Each pipeline is compared with the first, line by line. With several sources, the paper's
/// binomial test says whether it wins more often than chance would.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  specnorm sweep en.vec de.vec -d train.tsv --test test.tsv -p None -p I-C+SN+L -m proc -m cca
  specnorm sweep en.vec de.vec -d train.tsv --test dev.tsv --beta 1,2,3 --iterations 1,5")]
pub struct Args {
    /// One or more sources, then the target
    #[arg(required = true, num_args = 2.., value_name = "SPACE")]
    files: Vec<PathBuf>,

    /// Training pairs. One file for each source
    #[arg(short, long = "dictionary", value_name = "FILE", required = true)]
    dictionaries: Vec<PathBuf>,

    /// Test pairs. One file for each source
    #[arg(long = "test", value_name = "FILE", required = true)]
    tests: Vec<PathBuf>,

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
        let trains =
            read_dictionaries(&self.dictionaries, self.files.len() - 1, "-d", &self.read, console)?;
        let tests =
            read_dictionaries(&self.tests, self.files.len() - 1, "--test", &self.read, console)?;
        let (inputs, zero_rows) = self.read.open_all(&self.files, 2.5, console)?;
        ensure_words(&self.files, &inputs)?;
        let mut sources = collect(inputs, console)?;
        if recipes.iter().any(|recipe| recipe.pipeline.moves_origin()) {
            zero_rows.iter().for_each(|count| count.note_moved(console));
        }
        let target = sources.pop().context("a target")?;
        let mut pairs = Vec::new();
        for (((source, path), train), test) in
            sources.into_iter().zip(&self.files).zip(trains).zip(&tests)
        {
            let (name, listed) = (display::path(path), counted(train.pairs.len(), "training pair"));
            let found =
                Pairs::new(&Training::Dictionary(train), Some(test), &source, &target, console)?;
            let used = found.train.as_ref().map_or(0, |train| train.pairs.len());
            console.tell(&format!("{name}: {used} of {listed} in the vocabularies"));
            pairs.push(LanguagePair { name, source, pairs: found });
        }
        let sweep = Sweep::run(
            &pairs,
            &display::path(&self.files[pairs.len()]),
            &target,
            &recipes,
            &self.methods,
            &settings,
            console,
        )?;
        self.report.print(&sweep, &tables(&sweep), console)?;
        console.close(&format!("scored {}", counted(sweep.results.len(), "alignment")));
        Ok(())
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

fn tables(sweep: &Sweep) -> [Table; 2] {
    let results = sweep.results.iter().map(|result| {
        vec![
            ("source", result.source.as_str().into()),
            ("pipeline", result.pipeline.as_str().into()),
            ("method", result.method.into()),
            ("map", Cell::Score(result.scores.map)),
            ("map_standard_error", Cell::score(result.scores.map_standard_error)),
            ("p_at_1", Cell::Score(result.scores.p_at_1)),
            ("evaluated", result.scores.evaluated.into()),
            ("skipped", result.scores.skipped.into()),
            ("gain", Cell::score(result.gain.gain)),
            ("gain_standard_error", Cell::score(result.gain.gain_standard_error)),
        ]
    });
    let sign_tests = sweep.sign_tests.iter().map(|test| {
        vec![
            ("pipeline", test.pipeline.as_str().into()),
            ("method", test.method.into()),
            ("wins", test.wins.into()),
            ("language_pairs", test.language_pairs.into()),
            ("p", test.p.into()),
        ]
    });
    [results.collect(), sign_tests.collect()]
}
