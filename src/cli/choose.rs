use std::{num::NonZeroUsize, path::PathBuf};

use anyhow::Result;

use super::{
    Console,
    args::{ReadArgs, open_with, stages_help},
    figure::FigureFile,
    score_plot,
    spaces::collect,
    table::{Cell, ReportArgs, Table},
};
use crate::{
    DEFAULT_SEED, Pipeline, Progress, Recipe,
    display::{counted, thousands},
    format::{read_judgements, read_similarity_set, transform_bytes},
    study::{Choice, Evidence, candidates},
};

const EXAMPLES: &str = "\
Examples:
  specnorm choose docs.npy --bytes 128 --save-transform best.transform
  specnorm choose docs.npy --bytes 48 --queries queries.npy --qrels qrels.tsv
  specnorm choose sentences.npy --similarity pairs.tsv --plot choice.svg";

/// Score pipelines on your own vectors, and recommend one
///
/// The score is nDCG@10 with --qrels, Spearman's ρ with --similarity, and else the share of
/// nearest neighbours that are kept. Of the candidates within a standard error of the top, the
/// smallest wins, and then the simplest. A corpus of over 20,000 rows is sampled.
#[derive(clap::Args)]
#[command(after_help = format!("{}\n\n{EXAMPLES}", stages_help()))]
pub struct Args {
    /// The vectors that will be searched
    corpus: PathBuf,

    /// The most bytes that a row may take
    #[arg(long, value_name = "N")]
    bytes: Option<NonZeroUsize>,

    /// A candidate; may be repeated [default: a list that suits --bytes]
    #[arg(short, long = "pipeline", value_name = "PIPELINE")]
    pipelines: Vec<String>,

    /// The vectors of queries [default: 1,000 rows of the corpus]
    #[arg(long, value_name = "FILE")]
    queries: Option<PathBuf>,

    /// Judgements of those queries: a query, a document and a grade a line
    #[arg(long, value_name = "FILE", requires = "queries")]
    qrels: Option<PathBuf>,

    /// Two labels and a human score a line
    #[arg(long, value_name = "FILE", conflicts_with = "queries")]
    similarity: Option<PathBuf>,

    /// Save the recommended transform, for `specnorm apply`
    #[arg(long, value_name = "FILE")]
    save_transform: Option<PathBuf>,

    /// Draw score against bytes, as .svg or .png
    #[arg(long, value_name = "FILE")]
    plot: Option<PathBuf>,

    /// The seed of every random choice
    #[arg(long, value_name = "N", default_value_t = DEFAULT_SEED)]
    seed: u64,

    #[command(flatten)]
    report: ReportArgs,
    #[command(flatten)]
    read: ReadArgs,
}

impl Args {
    pub fn run(self, console: &Console) -> Result<()> {
        let mut pipelines = Pipeline::parse_all(&self.pipelines, Default::default())?;
        let others = [&self.queries, &self.qrels, &self.similarity].into_iter().flatten();
        let mut guard = self.read.guard(others.chain([&self.corpus]))?;
        let transform_file =
            self.save_transform.as_ref().map(|path| guard.file(path)?.for_binary()).transpose()?;
        let plot =
            self.plot.as_ref().map(|path| FigureFile::create(path, &mut guard)).transpose()?;
        let options = self.read.options(0, 1 + usize::from(self.queries.is_some()))?;
        let corpus = open_with(&self.corpus, &options, console)?.without_columns().batches;
        let evidence = self.evidence(console)?;

        let budget = self.bytes.map(NonZeroUsize::get);
        if pipelines.is_empty() {
            pipelines = candidates(corpus.shape().dim, budget);
        }
        let recipe = |pipeline: Pipeline| Recipe { seed: self.seed, ..pipeline.into() };
        let recipes: Vec<_> = pipelines.into_iter().map(recipe).collect();
        let choice = Choice::new(corpus, &recipes, &evidence, budget, console)?;
        if let Some(file) = transform_file {
            let (recipe, fitted) = &choice.winner;
            file.with(&transform_bytes(&fitted.transform, fitted.provenance(recipe)))?.commit()?;
        }
        if let Some(file) = plot {
            file.write(score_plot::against_bytes(&choice))?;
        }
        self.report.print(&choice, &[table(&choice)], console)?;
        if self.report.is_plain() {
            let caveat = "its score is optimistic, since it was chosen on these data";
            console.print(&format!("\nrecommended: {}\n  {caveat}\n", choice.best))?;
        }
        if choice.is_worse_than_untouched() {
            console.note("the untouched vectors score clearly higher than the recommended pipeline, and are no larger");
        }
        if choice.rows_used < choice.rows {
            let (used, all) = (thousands(choice.rows_used), counted(choice.rows, "row"));
            console.note(&format!(
                "fitted and scored on a sample, {used} of {all}; searching all will score lower"
            ));
        }
        if matches!(evidence, Evidence::Neighbors(_))
            && budget.is_none()
            && self.pipelines.is_empty()
        {
            console.note("neighbours kept favour the least change; pass --bytes to shrink, or --qrels or --similarity to measure quality");
        }
        console.close(&format!(
            "scored {} by {}",
            counted(recipes.len(), "pipeline"),
            score_plot::measure_name(&choice)
        ));
        Ok(())
    }

    fn evidence(&self, console: &Console) -> Result<Evidence> {
        if let Some(path) = &self.similarity {
            return Ok(Evidence::Similarity(read_similarity_set(path)?));
        }
        let Some(path) = &self.queries else { return Ok(Evidence::Neighbors(None)) };
        let input = open_with(path, &self.read.options(1, 2)?, console)?.without_columns();
        let queries = collect(vec![input], console)?.remove(0);
        Ok(match &self.qrels {
            Some(path) => Evidence::Judgements(queries, read_judgements(path)?),
            None => Evidence::Neighbors(Some(queries)),
        })
    }
}

fn table(choice: &Choice) -> Table {
    let rows = [&choice.untouched].into_iter().chain(&choice.results).map(|candidate| {
        vec![
            ("pipeline", candidate.pipeline.as_str().into()),
            ("bytes", candidate.bytes.into()),
            ("score", Cell::Score(candidate.score)),
            ("gain", Cell::score(candidate.gain.gain)),
            ("gain_standard_error", Cell::score(candidate.gain.gain_standard_error)),
        ]
    });
    rows.collect()
}
