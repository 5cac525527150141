use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};

use super::{
    Console,
    args::{MemoryArgs, ReadArgs, RecipeArgs, open_with},
    figure::FigureFile,
    plot,
    table::{ReportArgs, Row, Table},
};
use crate::{
    Progress, Recipe, Resources, display,
    display::{counted, thousands},
    format::ReadOptions,
    study::{
        check::{ProbeKey, RowSample, Sampler},
        stats,
        stats::{Pair, Report, Space},
    },
};

/// A pair takes about 2 kB while its table is laid out.
const MAX_PAIRS: usize = 50_000;

/// Show spectra and their statistics, before and after normalization
///
/// Each file is read once. With no pipeline, that is one streaming pass in little memory.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  specnorm stats en.vec de.vec -p None -p I-C+SN+L --plot spectra.svg
  specnorm stats de.vec --json > reference.json")]
pub struct Args {
    /// The embeddings
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,

    /// Measure after this pipeline; may be repeated (see `specnorm normalize --help`)
    #[arg(short, long = "pipeline", value_name = "PIPELINE", default_value = "None")]
    pipelines: Vec<String>,

    /// Draw the spectra and their statistics into an .svg or .png file, for up to 32 files
    #[arg(long, value_name = "FILE")]
    plot: Option<PathBuf>,

    /// Do not compare the files with each other; needed past 50,000 pairs
    #[arg(long)]
    no_pairs: bool,

    /// Let the reference hold which vector is in which row, as a bare matrix needs
    #[arg(long, requires = "json")]
    by_row: bool,

    #[command(flatten)]
    report: ReportArgs,
    #[command(flatten)]
    recipe: RecipeArgs,
    #[command(flatten)]
    read: ReadArgs,
    #[command(flatten)]
    pub memory: MemoryArgs,
}

impl Args {
    pub fn run(self, console: &Console) -> Result<()> {
        let recipes = self.recipe.recipes(&self.pipelines, self.read.max_vocab)?;
        let resources = self.memory.resources(console)?;
        self.ensure_within_limits(recipes.len())?;
        let mut guard = self.read.guard(&self.files)?;
        let plot_file =
            self.plot.as_deref().map(|path| FigureFile::create(path, &mut guard)).transpose()?;

        // Only the JSON of one file can serve as a reference.
        let is_reference = self.report.json && self.files.len() == 1;
        ensure!(is_reference || !self.by_row, "--by-row is for a reference, which covers one file");
        let key = if self.by_row { ProbeKey::Row } else { ProbeKey::Label };
        let sampler = is_reference.then(|| Sampler::new(key, None, &resources));
        let measure = |(index, path): (usize, &PathBuf)| {
            let options = self.read.options(index, self.files.len())?;
            measure(path, &options, &recipes, true, sampler.as_ref(), &resources, console)
        };
        let files = self.files.iter().enumerate().map(measure).collect::<Result<_, _>>()?;
        let mut report =
            if self.no_pairs { Report::without_pairs(files) } else { Report::new(files) };
        if let Some(sampler) = sampler {
            report = report.with_probe(&finish(&sampler, console)?);
        }
        if let Some(file) = plot_file {
            file.write(plot::figure(&report))?;
        }
        self.report.print(&report, &tables(&report, self.report.csv), console)?;
        if self.report.is_plain() {
            console.print(&format!("\n{}{}", plot::for_terminal(&report), remarks(&report)))?;
        }
        console.close(&format!("measured {}", counted(report.spaces.len(), "space")));
        Ok(())
    }

    fn ensure_within_limits(&self, pipelines: usize) -> Result<()> {
        let files = self.files.len();
        ensure!(
            self.plot.is_none() || files <= plot::MAX_FILES,
            "{} are more than the limit of {} for --plot",
            counted(files, "file"),
            plot::MAX_FILES
        );
        let pairs = files * (files - 1) / 2 * pipelines;
        ensure!(
            self.no_pairs || pairs <= MAX_PAIRS,
            "{} make {}, more than the limit of {}\n  --no-pairs measures each file without comparing them",
            counted(files, "file"),
            counted(pairs, "pair"),
            thousands(MAX_PAIRS)
        );
        Ok(())
    }
}

/// The sample, with a note if it cannot tell which label has which vector.
pub fn finish(sampler: &Sampler, console: &Console) -> crate::Result<RowSample> {
    let sample = sampler.finish()?;
    if sample.has_repeated_labels() {
        console.note("most labels repeat, so their vectors are not compared; a reference made with --by-row compares rows");
    }
    Ok(sample)
}

/// One file under each recipe.
pub fn measure(
    path: &Path,
    options: &ReadOptions,
    recipes: &[Recipe],
    count_words: bool,
    sampler: Option<&Sampler>,
    resources: &Resources,
    console: &Console,
) -> crate::Result<Vec<Space>> {
    let (input, zero_rows) = open_with(path, options, console)?.without_columns().count_zero_rows();
    let mut rows = input.batches.reborrow();
    if let Some(sampler) = sampler {
        rows = sampler.watch(rows);
    }
    let spaces = stats::measure(&display::path(path), rows, recipes, count_words, resources)?;
    if recipes.iter().any(|recipe| recipe.pipeline.moves_origin()) {
        zero_rows.note_moved(console);
    }
    Ok(spaces)
}

/// For people, the many columns are split over two tables.
fn tables(report: &Report, wide: bool) -> Vec<Table> {
    let table = |parts: &[fn(&Space) -> Row]| -> Table {
        report
            .spaces
            .iter()
            .map(|space| parts.iter().flat_map(|part| part(space)).collect())
            .collect()
    };
    let pairs = report.pairs.iter().map(|pair| pair_columns(pair, &report.spaces)).collect();
    if wide {
        return vec![table(&[name_columns, spectrum_columns, row_columns]), pairs];
    }
    vec![table(&[name_columns, spectrum_columns]), table(&[name_columns, row_columns]), pairs]
}

fn name_columns(space: &Space) -> Row {
    vec![("file", space.file.as_str().into()), ("pipeline", space.pipeline.as_str().into())]
}

fn spectrum_columns(space: &Space) -> Row {
    vec![
        ("rows", space.rows.into()),
        ("dim", space.dim.into()),
        ("effective_rank", space.effective_rank.into()),
        ("effective_condition_number", space.effective_condition_number.into()),
        ("numeric_rank", space.numeric_rank.into()),
        ("condition_number", space.condition_number.into()),
    ]
}

fn row_columns(space: &Space) -> Row {
    vec![
        ("mean_norm", space.mean_norm.into()),
        ("min_row_length", space.min_row_length.into()),
        ("max_row_length", space.max_row_length.into()),
        ("mean_cosine", space.mean_cosine.into()),
        ("zero_rows", space.zero_rows.into()),
        ("repeated_words", space.repeated_words.into()),
        ("case_collisions", space.case_collisions.into()),
    ]
}

fn pair_columns(pair: &Pair, spaces: &[Space]) -> Row {
    vec![
        ("file", spaces[pair.a].file.as_str().into()),
        ("other_file", spaces[pair.b].file.as_str().into()),
        ("pipeline", spaces[pair.a].pipeline.as_str().into()),
        ("singular_value_gap", pair.singular_value_gap.into()),
        ("compared", pair.compared.into()),
        ("econd_hm", pair.econd_hm.into()),
        ("cond_hm", pair.cond_hm.into()),
    ]
}

fn remarks(report: &Report) -> String {
    let findings = report.spaces.iter().flat_map(|space| {
        space
            .findings()
            .into_iter()
            .map(|finding| format!("{}, {}: {finding}\n", space.file, space.pipeline))
    });
    let caveats = report.pairs.iter().filter(|pair| !pair.same_size_and_scale).map(|pair| {
        let (a, b) = (&report.spaces[pair.a], &report.spaces[pair.b]);
        format!(
            "{} and {}, {}: they differ in rows or scale, which widens their gap\n",
            a.file, b.file, a.pipeline
        )
    });
    findings.chain(caveats).collect()
}
