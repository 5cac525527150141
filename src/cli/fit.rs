use std::path::PathBuf;

use anyhow::Result;
use specnorm::{
    Batches,
    display::{self, thousands},
    format::{AtomicFile, transform_bytes},
};

use super::{
    Console,
    args::{MemoryArgs, ReadArgs, RecipeArgs, STAGES},
    folder::{ensure_apart, ensure_readable},
    normalize::tell_capped,
};

const EXAMPLES: &str = "\
Examples:
  specnorm fit corpus.npy -o model.transform
  specnorm fit shard-*.npy -o model.transform --sample 200000";

/// Fit a normalization and save it, for `specnorm apply`
///
/// Several inputs are shards of one matrix. With --sample or --fit-rows, only that many rows are
/// held. Otherwise a pipeline of several passes holds all, on disk if they do not fit in memory.
#[derive(clap::Args)]
#[command(after_help = format!("{STAGES}\n\n{EXAMPLES}"))]
pub struct Args {
    /// The embeddings
    #[arg(required = true, value_name = "INPUT")]
    inputs: Vec<PathBuf>,

    /// Where to write the transform
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,

    /// The stages to fit
    #[arg(short, long, default_value = "I-C+SN+L")]
    pipeline: String,

    #[command(flatten)]
    recipe: RecipeArgs,
    #[command(flatten)]
    read: ReadArgs,
    #[command(flatten)]
    pub memory: MemoryArgs,
}

impl Args {
    pub fn run(self, console: &Console) -> Result<()> {
        let recipe = self.recipe.recipe(&self.pipeline, self.read.max_vocab)?;
        let resources = self.memory.resources(console)?;
        ensure_readable(&self.inputs)?;
        ensure_apart(
            [&self.output].into_iter().filter(|path| *path != "-"),
            self.inputs.iter().chain(&self.read.vocab),
        )?;
        let file = AtomicFile::create(&self.output)?;

        let open = |path| Ok((display::path(path), self.read.open(path, console)?.batches));
        let rows = Batches::concatenate(self.inputs.iter().map(PathBuf::as_path).map(open))?;
        let fitted = recipe.fit(rows, &resources)?;
        file.with(&transform_bytes(&fitted.transform, fitted.provenance(&recipe)))?.commit()?;

        let shape = format!("{} × {}", thousands(fitted.rows), fitted.transform.input_dim());
        let basis = if recipe.pipeline.needs_fitting() {
            shape
        } else {
            "no rows, as it learns nothing,".into()
        };
        console.close(&format!("fitted {} on {basis}", recipe.pipeline));
        tell_capped(&fitted, console);
        Ok(())
    }
}
