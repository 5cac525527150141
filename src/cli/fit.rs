use std::path::PathBuf;

use anyhow::Result;

use super::{
    Console,
    args::{MemoryArgs, ReadArgs, RecipeArgs, open_with, stages_help},
    normalize::tell_capped,
};
use crate::{
    Batches, display,
    display::thousands,
    format::{ReadOptions, transform_bytes},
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
#[command(after_help = format!("{}\n\n{EXAMPLES}", stages_help()))]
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
        let file = self.read.guard(&self.inputs)?.file(&self.output)?.for_binary()?;

        let mut zero_rows = Vec::new();
        let open = |(index, path): (usize, &PathBuf)| {
            let count = self.inputs.len();
            let options =
                ReadOptions { may_be_empty: count > 1, ..self.read.options(index, count)? };
            let (input, count) =
                open_with(path, &options, console)?.without_columns().count_zero_rows();
            zero_rows.push(count);
            Ok((display::path(path), input.batches.reborrow()))
        };
        let rows = Batches::concatenate(self.inputs.iter().enumerate().map(open))?;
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
        if fitted.transform.moves_origin() {
            zero_rows.iter().for_each(|count| count.note_moved(console));
        }
        Ok(())
    }
}
