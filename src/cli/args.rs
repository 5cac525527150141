//! Options that several commands share.

use std::{
    num::NonZeroUsize,
    path::{Path, PathBuf},
};

use anyhow::{Result, ensure};
use bytesize::ByteSize;
use clap::builder::{PossibleValuesParser, TypedValueParser};

use super::Console;
use crate::{
    DEFAULT_SEED, Dtype, Overrides, Pipeline, Recipe, Resources, display, format,
    format::{Format, Guard, Input, ReadOptions, WriteOptions, ZeroRows},
};

pub fn stages_help() -> String {
    let mut help = "Stages, joined by + or a comma, in any letter case:\n".to_owned();
    for (names, summary) in Pipeline::stages() {
        help += &format!("  {:<10} {:<13} {summary}\n", names[0], names.get(1).unwrap_or(&""));
    }
    help + "The prefix I- means L once, then the rest --iterations times.\nNone is the empty pipeline."
}

fn format_names() -> impl TypedValueParser<Value = Format> {
    PossibleValuesParser::new(Format::ALL.map(Format::name)).try_map(|name| name.parse::<Format>())
}

fn dtype_names() -> impl TypedValueParser<Value = Dtype> {
    PossibleValuesParser::new(Dtype::ALL.map(Dtype::name)).try_map(|name| name.parse::<Dtype>())
}

/// A finite number above zero.
pub fn positive(text: &str) -> Result<f64, &'static str> {
    text.parse()
        .ok()
        .filter(|value: &f64| value.is_finite() && *value > 0.0)
        .ok_or("expected a number above 0")
}

/// Under this name, clap lets the parser itself return `None`.
type RowLimit = Option<NonZeroUsize>;

/// The paper's script takes -1 for all rows.
fn row_limit(text: &str) -> Result<RowLimit, &'static str> {
    match text {
        "all" | "-1" => Ok(None),
        _ => text.parse().map(Some).map_err(|_| "expected a whole number above 0, or all"),
    }
}

#[derive(clap::Args)]
#[command(next_help_heading = "Input")]
pub struct ReadArgs {
    /// Read only the first N rows; -1 also means all
    #[arg(long, alias = "max_vocab", value_name = "N", default_value = "all")]
    #[arg(value_parser = row_limit, allow_negative_numbers = true)]
    pub max_vocab: RowLimit,

    /// The input's format [default: recognised by content]
    #[arg(long, value_name = "FORMAT", value_parser = format_names())]
    from: Option<Format>,

    /// Accept a wrong row count and drop bad rows, reporting each kind
    #[arg(long)]
    pub repair: bool,

    /// The words of a bare matrix, one a line [default: INPUT.vocab, if it exists]
    #[arg(long, value_name = "FILE")]
    pub vocab: Vec<PathBuf>,

    /// The tensor to read from a safetensors file
    #[arg(long, value_name = "NAME")]
    tensor: Vec<String>,

    /// A table's column of vectors, or its coordinates as FIRST:LAST
    #[arg(long, value_name = "NAME")]
    column: Vec<String>,

    /// A table's column of labels. This, --column, --vocab and --tensor may be given once for each input
    #[arg(long, value_name = "NAME")]
    id: Vec<String>,

    /// A table's first row is a header
    #[arg(long, conflicts_with = "no_header")]
    header: bool,

    /// A table's first row is data
    #[arg(long)]
    no_header: bool,

    /// A table's first column holds labels
    #[arg(long, conflicts_with = "no_labels")]
    labels: bool,

    /// A table's first column is data
    #[arg(long)]
    no_labels: bool,

    /// A uint8 matrix holds packed bits, as BITS writes them
    #[arg(long, conflicts_with = "no_bits")]
    bits: bool,

    /// A uint8 matrix holds numbers
    #[arg(long)]
    no_bits: bool,

    /// Read and write CSV and TSV labels as they are, with no apostrophe before a formula
    #[arg(long)]
    raw_labels: bool,
}

/// Opens a file, and says which columns of a table are used.
pub fn open_with<'a>(
    path: &Path,
    options: &ReadOptions,
    console: &'a Console,
) -> crate::Result<Input<'a>> {
    let input = format::open(path, options, console)?;
    if let Some(columns) = input.columns_used() {
        console.tell(&format!("{}: {columns}", display::path(path)));
    }
    Ok(input)
}

impl ReadArgs {
    /// Opens the only input.
    pub fn open<'a>(&self, path: &Path, console: &'a Console) -> crate::Result<Input<'a>> {
        open_with(path, &self.options(0, 1)?, console)
    }

    /// A guard over these inputs, and over any word list that the options name.
    pub fn guard<'a>(
        &'a self,
        inputs: impl IntoIterator<Item = &'a PathBuf>,
    ) -> crate::Result<Guard> {
        Guard::reading(inputs.into_iter().chain(&self.vocab))
    }

    /// The options for one of `count` inputs.
    pub fn options(&self, index: usize, count: usize) -> crate::Result<ReadOptions> {
        let either = |yes: bool, no: bool| (yes || no).then_some(yes);
        let given = [
            ("vocab", self.vocab.len()),
            ("tensor", self.tensor.len()),
            ("column", self.column.len()),
            ("id", self.id.len()),
        ];
        if let Some((option, times)) =
            given.into_iter().find(|&(_, times)| times > 1 && times != count)
        {
            let reason = format!(
                "is given {times} times for {}; give it once, or once for each",
                display::counted(count, "input")
            );
            return Err(crate::Error::inapplicable(option, reason));
        }
        // An empty name lets one of several inputs go without.
        let own = |names: &[String]| {
            names.get(index).or(names.first()).filter(|name| !name.is_empty()).cloned()
        };
        Ok(ReadOptions {
            format: self.from,
            max_vocab: self.max_vocab,
            repair: self.repair,
            vocab: self.vocab.get(index).or(self.vocab.first()).cloned(),
            tensor: own(&self.tensor),
            column: own(&self.column),
            id: own(&self.id),
            header: either(self.header, self.no_header),
            labels: either(self.labels, self.no_labels),
            bits: either(self.bits, self.no_bits),
            raw_labels: self.raw_labels,
            ..ReadOptions::default()
        })
    }

    /// Opens files that will be held in memory `copies` times over. None can then turn out to be
    /// missing or too large after long work.
    pub fn open_all<'a>(
        &self,
        paths: &[PathBuf],
        copies: f64,
        console: &'a Console,
    ) -> Result<(Vec<Input<'a>>, Vec<ZeroRows>)> {
        self.guard(paths)?;
        let open = |(index, path): (usize, &PathBuf)| {
            Ok(open_with(path, &self.options(index, paths.len())?, console)?.count_zero_rows())
        };
        let (inputs, zero_rows): (Vec<_>, _) =
            paths.iter().enumerate().map(open).collect::<Result<_>>()?;
        Resources::require_memory(inputs.iter().map(|input| input.batches.shape()), copies)?;
        Ok((inputs, zero_rows))
    }
}

#[derive(clap::Args)]
#[command(next_help_heading = "Output")]
pub struct WriteArgs {
    /// The output's format [default: by extension, else the input's]
    #[arg(long, value_name = "FORMAT", value_parser = format_names())]
    pub to: Option<Format>,

    /// Write N decimals [default: the shortest digits that read back exactly]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u8).range(0..=60))]
    precision: Option<u8>,

    /// The type of the values in npy, safetensors and parquet [default: f32, or what Q8 or BITS gives]
    #[arg(long, value_name = "TYPE", value_parser = dtype_names())]
    dtype: Option<Dtype>,
}

impl WriteArgs {
    pub fn options(&self, read: &ReadArgs) -> WriteOptions {
        let precision = self.precision.map(usize::from);
        WriteOptions { format: self.to, precision, raw_labels: read.raw_labels, dtype: self.dtype }
    }
}

/// The options of a normalization, other than its pipeline.
#[derive(clap::Args)]
#[command(next_help_heading = "Normalization")]
pub struct RecipeArgs {
    /// Beta for every SN that names none [default: 2]
    #[arg(long, value_parser = positive)]
    pub beta: Option<f64>,

    /// Rounds of a pipeline that starts with I- [default: 5]
    #[arg(long, alias = "niter", value_name = "N")]
    iterations: Option<usize>,

    #[command(flatten)]
    pub fit: FitArgs,
}

#[derive(clap::Args)]
pub struct FitArgs {
    /// Stay in the input's axes: the same cosines, without SN's rotation
    #[arg(long)]
    keep_basis: bool,

    /// Fit on the first N rows, the frequent words, and transform all of them
    #[arg(long, value_name = "N")]
    fit_rows: Option<NonZeroUsize>,

    /// Fit on a random sample of N rows, and transform all of them
    #[arg(long, value_name = "N")]
    sample: Option<NonZeroUsize>,

    /// The seed of every random choice
    #[arg(long, value_name = "N", default_value_t = DEFAULT_SEED)]
    pub seed: u64,
}

impl RecipeArgs {
    pub fn recipes(
        &self,
        pipelines: &[String],
        max_vocab: Option<NonZeroUsize>,
    ) -> Result<Vec<Recipe>> {
        let overrides = Overrides { beta: self.beta, iterations: self.iterations };
        self.fit.recipes(Pipeline::parse_all(pipelines, overrides)?, max_vocab)
    }

    pub fn recipe(&self, pipeline: &str, max_vocab: Option<NonZeroUsize>) -> Result<Recipe> {
        Ok(self.recipes(&[pipeline.to_owned()], max_vocab)?.remove(0))
    }
}

impl FitArgs {
    pub fn recipes(
        &self,
        pipelines: Vec<Pipeline>,
        max_vocab: Option<NonZeroUsize>,
    ) -> Result<Vec<Recipe>> {
        let Self { keep_basis, fit_rows, sample, seed } = *self;
        let recipe = |pipeline| Recipe { pipeline, keep_basis, fit_rows, sample, seed, max_vocab };
        let recipes: Vec<_> = pipelines.into_iter().map(recipe).collect();
        Recipe::refuse_idle_options(&recipes)?;
        Ok(recipes)
    }
}

#[derive(clap::Args)]
#[command(next_help_heading = "Memory")]
pub struct MemoryArgs {
    /// Stay under this peak, such as 256M, by keeping rows on disk [default: 3/4 of what is free]
    #[arg(long, value_name = "SIZE")]
    max_memory: Option<ByteSize>,

    /// The folder for rows that do not fit in memory [default: $TMPDIR]
    #[arg(long, value_name = "DIR")]
    spill_dir: Option<PathBuf>,
}

impl MemoryArgs {
    /// Each thread holds batches of its own, so a small limit calls for few.
    pub fn affordable_threads(&self) -> Option<usize> {
        self.max_memory.map(|size| (size.as_u64() / 40_000_000).max(1) as usize)
    }

    pub fn resources<'a>(&self, console: &'a Console) -> Result<Resources<'a>> {
        let mut resources = Resources { progress: console, ..Resources::default() };
        resources.max_memory = self.max_memory.map(|size| size.as_u64());
        if let Some(dir) = &self.spill_dir {
            ensure!(dir.is_dir(), "{}: --spill-dir is not a folder", display::path(dir));
            resources.spill_dir.clone_from(dir);
        }
        Ok(resources)
    }
}
