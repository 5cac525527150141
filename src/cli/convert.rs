use std::path::PathBuf;

use anyhow::Result;

use super::{
    Console,
    args::{ReadArgs, WriteArgs},
};
use crate::display::thousands;

/// Convert embeddings to another format, cut, repair or pool them
///
/// Streams: the memory that it needs does not grow with the number of rows. With --pool, it grows
/// with the number of distinct labels.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  specnorm convert glove.txt -o glove.bin
  specnorm convert wiki.de.vec.gz -o de.npy --max-vocab 200000
  specnorm convert cut.vec -o whole.vec --repair
  specnorm convert tokens.parquet -o types.vec --pool --min-count 2")]
pub struct Args {
    /// The embeddings
    input: PathBuf,

    /// The result, in the format of its extension; add .gz or .zst to compress
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,

    /// Write the mean of the rows that share a label, most frequent first
    #[arg(long, conflicts_with = "max_vocab")]
    pool: bool,

    /// Leave out labels with fewer rows than this
    #[arg(long, value_name = "N", requires = "pool")]
    min_count: Option<usize>,

    #[command(flatten)]
    read: ReadArgs,
    #[command(flatten)]
    write: WriteArgs,
}

impl Args {
    pub fn run(self, console: &Console) -> Result<()> {
        let mut guard = self.read.guard([&self.input])?;
        let input = self.read.open(&self.input, console)?;
        let dim = input.batches.shape().dim;
        let (from, options) = (input.format, self.write.options(&self.read));
        let (to, written) = if self.pool {
            // The rows cannot be had back from their means, so the input is never replaced.
            let output = guard.output(&self.output, &options, from)?;
            let rows = output.leave_columns(input, console).batches.tracked("pooling", console);
            let pooled = rows.pool(self.min_count.unwrap_or(1))?;
            (output.format(), output.write((&pooled).into(), console)?)
        } else {
            let mut output = guard.output_of(&input, &self.output, &options)?;
            let input = output.carry(input, console);
            (output.format(), output.write(input.batches, console)?)
        };
        let rows = thousands(written.rows);
        written.commit()?;
        console.close(&format!(
            "{} {rows} × {dim} from {from} to {to}",
            if self.pool { "pooled into" } else { "converted" }
        ));
        Ok(())
    }
}
