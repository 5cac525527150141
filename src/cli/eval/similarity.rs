use std::path::PathBuf;

use anyhow::{Result, ensure};
use serde_json::json;

use crate::{
    Progress,
    cli::{
        Console,
        args::ReadArgs,
        spaces::load,
        table::{Cell, ReportArgs},
    },
    display::quote,
    eval::Similarity,
    format::read_similarity_set,
};

/// Word similarity: Spearman's ρ between cosines and human scores
#[derive(clap::Args)]
pub struct Args {
    /// The embeddings
    file: PathBuf,

    /// Files of two words and a score a line
    #[arg(required = true, value_name = "SET")]
    sets: Vec<PathBuf>,

    #[command(flatten)]
    report: ReportArgs,
    #[command(flatten)]
    read: ReadArgs,
}

impl Args {
    pub fn run(self, console: &Console) -> Result<()> {
        let sets: Vec<_> = self.sets.iter().map(read_similarity_set).collect::<Result<_, _>>()?;
        let embeddings = load(&[self.file], true, &self.read, console)?.remove(0);
        let example = sets.iter().flat_map(|set| &set.pairs).next().map(|pair| quote(&pair.0));
        let sets: Vec<_> =
            sets.iter().map(|set| Similarity::new(&embeddings, set)).collect::<Result<_, _>>()?;
        ensure!(
            sets.iter().any(|set| set.evaluated > 0),
            "no pair has both of its words among the embeddings\n  they have words like {}, and the pairs {}",
            quote(embeddings.require_words()?.word(0)),
            example.map_or("have none".into(), |word| format!("like {word}"))
        );
        for set in sets.iter().filter(|set| set.spearman.is_none()) {
            console.note(&format!(
                "{}: too few known pairs to score, so it is not in the mean",
                set.name
            ));
        }
        let mean = Similarity::mean(&sets);
        let row = |name: &str, spearman: Option<f64>, counts: Option<&Similarity>| {
            vec![
                ("set", name.into()),
                ("spearman", Cell::score(spearman)),
                ("evaluated", counts.map(|set| set.evaluated).into()),
                ("skipped", counts.map(|set| set.skipped).into()),
            ]
        };
        let rows = sets
            .iter()
            .map(|set| row(&set.name, set.spearman, Some(set)))
            .chain([row("mean", mean, None)]);
        self.report.print(&json!({ "sets": sets, "mean": mean }), &[rows.collect()], console)
    }
}
