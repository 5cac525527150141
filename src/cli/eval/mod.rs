//! `eval`: one file a score.

mod bli;
mod classify;
mod foscttm;
mod neighbors;
mod retrieval;
mod similarity;

use anyhow::Result;
pub use bli::bli_table;

use super::Console;

/// Score an alignment or embeddings
#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    score: Score,
}

#[derive(clap::Subcommand)]
enum Score {
    Bli(bli::Args),
    Similarity(similarity::Args),
    Classify(classify::Args),
    Retrieval(retrieval::Args),
    Neighbors(neighbors::Args),
    Foscttm(foscttm::Args),
}

impl Args {
    pub fn run(self, console: &Console) -> Result<()> {
        match self.score {
            Score::Bli(args) => args.run(console),
            Score::Similarity(args) => args.run(console),
            Score::Classify(args) => args.run(console),
            Score::Retrieval(args) => args.run(console),
            Score::Neighbors(args) => args.run(console),
            Score::Foscttm(args) => args.run(console),
        }
    }
}
