use std::path::PathBuf;

use anyhow::{Context, Result, ensure};

use crate::{
    cli::{
        Console,
        args::{ReadArgs, RecipeArgs},
        spaces::collect,
        table::{Cell, ReportArgs, Table},
    },
    display,
    eval::Retrieval,
    format::read_judgements,
};

/// Search: nDCG@10, recall and MRR of judged queries, among all documents
///
/// Ids are the rows' labels, or else their numbers from 0.
#[derive(clap::Args)]
#[command(after_help = "Example:
  specnorm eval retrieval docs.npy queries.npy --qrels qrels.tsv -p 'SVD(k=128)+L'")]
pub struct Args {
    /// The vectors of the documents
    documents: PathBuf,

    /// The vectors of the queries
    queries: PathBuf,

    /// The judgements: a query, a document and a grade a line, or TREC's four columns
    #[arg(long, value_name = "FILE")]
    qrels: PathBuf,

    /// Fit this on the documents, and apply it to them and to the queries
    #[arg(short, long, default_value = "None")]
    pipeline: String,

    #[command(flatten)]
    recipe: RecipeArgs,
    #[command(flatten)]
    report: ReportArgs,
    #[command(flatten)]
    read: ReadArgs,
}

impl Args {
    pub fn run(self, console: &Console) -> Result<()> {
        let recipe = self.recipe.recipe(&self.pipeline, self.read.max_vocab)?;
        self.read.guard([&self.documents, &self.queries, &self.qrels])?;
        let judgements = read_judgements(&self.qrels)?;
        let (mut inputs, _) =
            self.read.open_all(&[self.documents, self.queries.clone()], 2.0, console)?;
        let documents = inputs.remove(0).without_columns().batches;
        let queries = collect(inputs, console)?.remove(0);
        let (own, other) = (documents.shape().dim, queries.dim());
        ensure!(
            own == other,
            "the documents have {own} dimensions, but the queries have {other}\n  both must come from one model, through one transform"
        );
        let resources = crate::Resources { progress: console, ..Default::default() };
        let (fitted, documents) = recipe.run(documents, &resources)?;
        let queries =
            fitted.transform.apply(&queries).with_context(|| display::path(&self.queries))?;
        let scores = Retrieval::new(documents.collect()?, &queries, &judgements, console)?;
        let row = vec![
            ("ndcg_at_10", Cell::Score(scores.ndcg_at_10)),
            ("ndcg_standard_error", Cell::score(scores.ndcg_standard_error)),
            ("recall_at_10", Cell::Score(scores.recall_at_10)),
            ("recall_at_100", Cell::Score(scores.recall_at_100)),
            ("mrr_at_10", Cell::Score(scores.mrr_at_10)),
            ("evaluated", scores.evaluated.into()),
            ("skipped", scores.skipped.into()),
        ];
        self.report.print(&scores, &[Table::from_iter([row])], console)
    }
}
