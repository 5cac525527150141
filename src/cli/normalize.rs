use std::{
    path::PathBuf,
    sync::atomic::{AtomicUsize, Ordering},
};

use anyhow::Result;
use specnorm::{
    Fitted,
    display::{counted, thousands},
    format::{AtomicFile, transform_bytes},
};

use super::{
    Console,
    args::{MemoryArgs, ReadArgs, RecipeArgs, STAGES, WriteArgs},
    folder::ensure_apart,
};

const EXAMPLES: &str = "\
Examples:
  specnorm normalize wiki.de.vec -o de.vec
  specnorm normalize in.vec.gz -o out.npy -p 'PR(k=2)+L' --max-vocab 200000
  specnorm normalize de.vec -o de.vec --fit-rows 20000 --save-transform de.transform";

/// Normalize embeddings
///
/// Holds the input as 32-bit floats, 240 MB for 200,000 × 300. Rows that do not fit in memory go
/// to a temporary file, with the same result. Where one pass is enough, an npy or safetensors
/// file is read twice instead.
#[derive(clap::Args)]
#[command(after_help = format!("{STAGES}\n\n{EXAMPLES}"))]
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
        ensure_apart(
            &self.save_transform,
            [&path, &self.output].into_iter().chain(&self.read.vocab),
        )?;
        ensure_apart([&self.output], &self.read.vocab)?;
        let zero_rows = AtomicUsize::new(0);
        let input = self.read.open(&path, console)?;
        let output = self.write.create(&self.output, input.format)?;
        let transform_file = self.save_transform.as_deref().map(AtomicFile::create).transpose()?;

        let rows = input.batches.inspect(|batch| {
            zero_rows.fetch_add(batch.zero_rows(), Ordering::Relaxed);
        });
        let (fitted, normalized) = recipe.run(rows, &resources)?;
        let mut written = output.write(normalized, console)?;
        if let Some(file) = transform_file {
            written
                .add(file.with(&transform_bytes(&fitted.transform, fitted.provenance(&recipe)))?);
        }
        let shape = format!("{} × {}", thousands(written.rows), fitted.transform.output_dim());
        written.commit()?;

        console.close(&format!("normalized {shape} with {}", recipe.pipeline));
        tell_capped(&fitted, console);
        if let count @ 1.. = zero_rows.load(Ordering::Relaxed) {
            let fate =
                if fitted.transform.moves_origin() { "moved by centring" } else { "left at zero" };
            console.tell(&format!("  {} {fate}", counted(count, "zero row")));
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
