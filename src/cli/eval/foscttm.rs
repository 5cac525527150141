use std::path::PathBuf;

use anyhow::Result;
use serde_json::json;

use crate::{
    cli::{
        Console,
        args::ReadArgs,
        spaces::load,
        table::{Cell, ReportArgs, Table},
    },
    eval,
};

/// The fraction of rows closer than the true match: 0 is perfect, 0.5 is chance
#[derive(clap::Args)]
pub struct Args {
    /// A matrix
    a: PathBuf,

    /// Another in the same space, whose rows match those of A by label if both have the same, or else by position
    b: PathBuf,

    #[command(flatten)]
    report: ReportArgs,
    #[command(flatten)]
    read: ReadArgs,
}

impl Args {
    pub fn run(self, console: &Console) -> Result<()> {
        let spaces = load(&[self.a, self.b], false, &self.read, console)?;
        let score = eval::foscttm(&spaces[0], &spaces[1])?;
        let table = Table::from_iter([vec![("foscttm", Cell::Score(score))]]);
        self.report.print(&json!({ "foscttm": score }), &[table], console)
    }
}
