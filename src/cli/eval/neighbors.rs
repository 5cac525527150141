use std::path::PathBuf;

use anyhow::Result;

use crate::{
    DEFAULT_SEED,
    cli::{
        Console,
        args::ReadArgs,
        spaces::load,
        table::{Cell, ReportArgs, Table},
    },
    eval::NeighborsKept,
};

/// The share of each row's ten nearest neighbours that a change keeps
///
/// It needs no judgements. It measures faithfulness and not quality: a pipeline that improves a
/// poor space scores low.
#[derive(clap::Args)]
pub struct Args {
    /// The vectors before the change
    before: PathBuf,

    /// The same items after it, paired by label if both files have labels, and else by position
    after: PathBuf,

    /// The seed that picks the 1,000 rows to compare
    #[arg(long, value_name = "N", default_value_t = DEFAULT_SEED)]
    seed: u64,

    #[command(flatten)]
    report: ReportArgs,
    #[command(flatten)]
    read: ReadArgs,
}

impl Args {
    pub fn run(self, console: &Console) -> Result<()> {
        let spaces = load(&[self.before, self.after], false, &self.read, console)?;
        let score = NeighborsKept::new(&spaces[0], &spaces[1], self.seed, console)?;
        let row = vec![
            ("kept", Cell::Score(score.kept)),
            ("kept_standard_error", Cell::score(score.kept_standard_error)),
            ("evaluated", score.evaluated.into()),
        ];
        self.report.print(&score, &[Table::from_iter([row])], console)
    }
}
