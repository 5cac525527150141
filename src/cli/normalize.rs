use std::path::PathBuf;

use anyhow::Result;

use super::{
    Console,
    args::{MemoryArgs, ReadArgs, RecipeArgs, WriteArgs, stages_help},
    is_closed_pipe,
};
use crate::{
    Fitted,
    display::{counted, thousands},
    format::{AtomicFile, transform_bytes},
};

const EXAMPLES: &str = "\
Examples:
  specnorm normalize wiki.de.vec -o de.vec
  specnorm normalize in.vec.gz -o out.npy -p 'PR(k=2)+L' --max-vocab 200000
  specnorm normalize de.vec -o de.vec --save-transform de.transform";

/// Normalize embeddings
///
/// Holds the input as 32-bit floats, 240 MB for 200,000 × 300. Rows that do not fit in memory go
/// to a temporary file, with the same result. Where one pass is enough, an npy or safetensors
/// file is read twice instead.
#[derive(clap::Args)]
#[command(after_help = format!("{}\n\n{EXAMPLES}", stages_help()))]
pub struct Args {
    /// The embeddings
    #[arg(required_unless_present = "input_file")]
    input: Option<PathBuf>,

    /// The same as INPUT. The paper's --output_file, --niter and --max_vocab work too
    #[arg(
        long = "input_file",
        value_name = "FILE",
        conflicts_with = "input",
        hide_short_help = true
    )]
    input_file: Option<PathBuf>,

    /// Where to write the result; it may be the input
    #[arg(short, long, alias = "output_file", value_name = "FILE")]
    output: PathBuf,

    /// The stages to run
    #[arg(short, long, default_value = "I-C+SN+L")]
    pipeline: String,

    /// Also save the fitted transform, for `specnorm apply`
    #[arg(long, value_name = "FILE")]
    save_transform: Option<PathBuf>,

    #[command(flatten)]
    recipe: RecipeArgs,
    #[command(flatten)]
    read: ReadArgs,
    #[command(flatten)]
    write: WriteArgs,
    #[command(flatten)]
    pub memory: MemoryArgs,
}

impl Args {
    pub fn run(self, console: &Console) -> Result<()> {
        let path = self.input.or(self.input_file).unwrap_or_default();
        let recipe = self.recipe.recipe(&self.pipeline, self.read.max_vocab)?;
        let resources = self.memory.resources(console)?;
        let mut guard = self.read.guard([&path])?;
        let (input, zero_rows) = self.read.open(&path, console)?.count_zero_rows();
        let transform_file =
            self.save_transform.map(|path| guard.file(&path)?.for_binary()).transpose()?;
        let mut output = guard.output_of(&input, &self.output, &self.write.options(&self.read))?;
        let input = output.carry(input, console);

        let (fitted, normalized) = recipe.run(input.batches, &resources)?;
        let bytes = || transform_bytes(&fitted.transform, fitted.provenance(&recipe));
        let transform_file = transform_file.map(|file| file.with(&bytes())).transpose()?;
        let mut written = match output.write(normalized, console) {
            // A reader that closes the pipe early ends the run, and must not cost the transform.
            Err(error) if is_closed_pipe(&error) => {
                return Ok(transform_file.map_or(Ok(()), AtomicFile::commit)?);
            }
            outcome => outcome?,
        };
        if let Some(file) = transform_file {
            written.add(file);
        }
        let shape = format!("{} × {}", thousands(written.rows), fitted.transform.output_dim());
        written.commit()?;

        console.close(&format!("normalized {shape} with {}", recipe.pipeline));
        tell_capped(&fitted, console);
        if fitted.transform.moves_origin() {
            zero_rows.note_moved(console);
        } else if zero_rows.count() > 0 {
            console.tell(&format!("  {} left at zero", counted(zero_rows.count(), "zero row")));
        }
        Ok(())
    }
}

pub fn tell_capped(fitted: &Fitted, console: &Console) {
    let Some((&first, later)) = fitted.capped.split_first() else { return };
    let later: Vec<_> = later.iter().map(usize::to_string).collect();
    let later =
        if later.is_empty() { String::new() } else { format!(", then {}", later.join(", ")) };
    console.tell(&format!("  SN capped {}{later}", counted(first, "singular value")));
}
