use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use specnorm::{
    Progress, Transform,
    display::{self, counted},
    format::read_transform,
};

use super::{
    Console,
    args::{ReadArgs, WriteArgs},
    folder::{Folder, ensure_apart, ensure_readable},
};

/// Apply a saved transform to new vectors
///
/// Streams, also between pipes: the memory that it needs does not grow with the number of rows.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  specnorm apply model.transform queries.npy -o out.npy
  specnorm apply model.transform shard-*.npy -o normalized/ --skip-existing")]
pub struct Args {
    /// A file from `fit`, `normalize --save-transform` or `align`
    transform: PathBuf,

    /// The embeddings
    #[arg(required = true, value_name = "INPUT")]
    inputs: Vec<PathBuf>,

    /// The result; with several inputs, a folder in which each keeps its name
    #[arg(short, long, value_name = "PATH")]
    output: PathBuf,

    /// Leave outputs that exist, to resume an interrupted batch
    #[arg(long)]
    skip_existing: bool,

    #[command(flatten)]
    read: ReadArgs,
    #[command(flatten)]
    write: WriteArgs,
}

impl Args {
    pub fn run(self, console: &Console) -> Result<()> {
        let (transform, _) = read_transform(&self.transform)?;
        ensure_readable(&self.inputs)?;
        let names_folder = self.output.is_dir() || self.output.to_string_lossy().ends_with('/');
        let folder = (self.inputs.len() > 1 || names_folder)
            .then(|| Folder::create(&self.output, &self.inputs, self.write.to))
            .transpose()?;
        let outputs =
            folder.as_ref().map_or(std::slice::from_ref(&self.output), |folder| &folder.outputs);
        ensure_apart(
            outputs,
            [&self.transform].into_iter().filter(|path| *path != "-").chain(&self.read.vocab),
        )?;
        // An input that is its own output would always look done.
        ensure_apart(
            outputs.iter().filter(|path| self.skip_existing && *path != "-"),
            &self.inputs,
        )?;

        let (mut rows, mut skipped) = (0, 0);
        for (input, output) in self.inputs.iter().zip(outputs) {
            if self.skip_existing && output.is_file() {
                skipped += 1;
            } else {
                rows += self.apply(&transform, input, output, console)?;
            }
        }
        let files = counted(outputs.len() - skipped, "file");
        console.close(&format!("transformed {} of {files}", counted(rows, "row")));
        if skipped > 0 {
            console.tell(&format!("  skipped {}", counted(skipped, "existing file")));
        }
        Ok(())
    }

    fn apply(
        &self,
        transform: &Transform,
        path: &Path,
        output: &Path,
        console: &Console,
    ) -> Result<usize> {
        let input = self.read.open(path, console)?;
        if self.inputs.len() > 1 && input.batches.shape().rows == Some(0) {
            console.note(&format!(
                "{}: it has no rows, so nothing is written for it",
                display::path(path)
            ));
            return Ok(0);
        }
        let rows = transform.stream(input.batches).with_context(|| display::path(path))?;
        let written = self.write.create(output, input.format)?.write(rows, console)?;
        let rows = written.rows;
        written.commit()?;
        Ok(rows)
    }
}
