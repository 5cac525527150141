use std::path::PathBuf;

use anyhow::Result;

use crate::{
    cli::{
        Console,
        args::ReadArgs,
        spaces::{load, note_if_unaligned},
        table::{Cell, ReportArgs, Table},
    },
    display::counted,
    eval::{Classification, Metric, Translator},
    format::read_examples,
};

/// Train a linear classifier on one language, and score it on another
///
/// A line holds a label and a text, or a label, a premise and a hypothesis, separated by tabs. A
/// text's vector is the sum of its words' vectors, at unit length.
#[derive(clap::Args)]
#[command(after_help = "Example:
  specnorm eval classify aligned/en.vec aligned/de.vec --train en.tsv --test de.tsv")]
pub struct Args {
    /// The embeddings of the training language
    source: PathBuf,

    /// Those of the test language, aligned with them [default: SOURCE]
    target: Option<PathBuf>,

    /// The examples to train on
    #[arg(long, value_name = "FILE")]
    train: PathBuf,

    /// The examples to score
    #[arg(long, value_name = "FILE")]
    test: PathBuf,

    #[command(flatten)]
    report: ReportArgs,
    #[command(flatten)]
    read: ReadArgs,
}

impl Args {
    pub fn run(self, console: &Console) -> Result<()> {
        let (train, test) = (read_examples(&self.train)?, read_examples(&self.test)?);
        let paths: Vec<_> = [self.source].into_iter().chain(self.target).collect();
        let spaces = load(&paths, true, &self.read, console)?;
        let scores =
            Classification::new((&spaces[0], &train), (&spaces[spaces.len() - 1], &test), console)?;
        if let Ok([source, target]) = <[_; 2]>::try_from(spaces) {
            note_if_unaligned(
                (&paths[0], &paths[1]),
                &Translator::new(source, target, Metric::Cosine)?,
                console,
            )?;
        }
        let row = vec![
            ("accuracy", Cell::Score(scores.accuracy)),
            ("accuracy_standard_error", Cell::score(scores.accuracy_standard_error)),
            ("macro_f1", Cell::Score(scores.macro_f1)),
            ("majority", Cell::Score(scores.majority)),
            ("evaluated", scores.evaluated.into()),
        ];
        self.report.print(&scores, &[Table::from_iter([row])], console)?;
        console.close(&format!(
            "trained on {}, with L2 weight {},",
            counted(train.lines.len(), "example"),
            scores.l2_weight
        ));
        Ok(())
    }
}
