use std::path::PathBuf;

use anyhow::Result;

use super::{
    Console,
    args::{ReadArgs, WriteArgs},
};
use crate::display::thousands;

/// Convert embeddings to another format, cut them, or repair them
///
/// Streams: the memory that it needs does not grow with the number of rows.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  specnorm convert glove.txt -o glove.bin
  specnorm convert wiki.de.vec.gz -o de.npy --max-vocab 200000
  specnorm convert cut.vec -o whole.vec --repair")]
pub struct Args {
    /// The embeddings
    input: PathBuf,

    /// The result, in the format of its extension; add .gz or .zst to compress
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,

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
        let mut output = guard.output_of(&input, &self.output, &self.write.options(&self.read))?;
        let input = output.carry(input, console);
        let formats = format!("from {} to {}", input.format, output.format());
        let written = output.write(input.batches, console)?;
        let rows = thousands(written.rows);
        written.commit()?;
        console.close(&format!("converted {rows} × {dim} {formats}"));
        Ok(())
    }
}
