use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::{
    Console,
    args::{ReadArgs, WriteArgs, open_with},
    folder::Folder,
};
use crate::{
    Progress, Transform, display,
    display::counted,
    format::{Guard, ReadOptions, Written, read_transform},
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

    /// Leave outputs that are newer than their input and the transform, to resume a batch
    #[arg(long)]
    skip_existing: bool,

    #[command(flatten)]
    read: ReadArgs,
    #[command(flatten)]
    write: WriteArgs,
}

impl Args {
    pub fn run(self, console: &Console) -> Result<()> {
        let mut guard = self.read.guard(self.inputs.iter().chain([&self.transform]))?;
        let (transform, _) = read_transform(&self.transform)?;
        let names_folder = self.output.is_dir() || self.output.to_string_lossy().ends_with('/');
        let folder = (self.inputs.len() > 1 || names_folder)
            .then(|| Folder::create(&self.output, &self.inputs, self.write.to))
            .transpose()?;
        let outputs =
            folder.as_ref().map_or(std::slice::from_ref(&self.output), |folder| &folder.outputs);
        // An input that is its own output would always look done.
        if folder.is_some() || self.skip_existing {
            outputs.iter().try_for_each(|output| guard.check(output))?;
        }

        let (mut rows, mut skipped) = (0, 0);
        for (index, (input, output)) in self.inputs.iter().zip(outputs).enumerate() {
            if self.skip_existing && self.is_done(input, output) {
                skipped += 1;
            } else {
                rows += self.apply(&transform, index, output, &mut guard, console)?;
            }
        }
        let files = counted(outputs.len() - skipped, "file");
        console.close(&format!("transformed {} of {files}", counted(rows, "row")));
        if skipped > 0 {
            console.tell(&format!("  skipped {}", counted(skipped, "existing file")));
        }
        Ok(())
    }

    fn is_done(&self, input: &Path, output: &Path) -> bool {
        let modified = |path: &Path| path.metadata().and_then(|file| file.modified()).ok();
        output.metadata().is_ok_and(|file| file.is_file() && file.len() > 0)
            && modified(output) >= modified(input).max(modified(&self.transform))
    }

    fn apply(
        &self,
        transform: &Transform,
        index: usize,
        output: &Path,
        guard: &mut Guard,
        console: &Console,
    ) -> Result<usize> {
        let path = &self.inputs[index];
        let options = ReadOptions {
            may_be_empty: self.inputs.len() > 1,
            live_dim: (output == "-").then_some(transform.input_dim()),
            ..self.read.options(index, self.inputs.len())?
        };
        let (input, zero_rows) = open_with(path, &options, console)?.count_zero_rows();
        if options.may_be_empty && input.batches.shape().rows == Some(0) {
            // Only reading to the end shows that the header is true.
            input.batches.collect()?;
            let mut nothing = Written::default();
            nothing.remove(output.into());
            nothing.commit()?;
            console.note(&format!("{}: it has no rows, so it has no output", display::path(path)));
            return Ok(0);
        }
        let mut output = guard.output_of(&input, output, &self.write.options(&self.read))?;
        let input = output.carry(input, console);
        let rows = transform.stream(input.batches).with_context(|| display::path(path))?;
        let written = output.write(rows, console)?;
        let rows = written.rows;
        written.commit()?;
        if transform.moves_origin() {
            zero_rows.note_moved(console);
        }
        Ok(rows)
    }
}
