//! Statistics of embedding spaces under normalizations, and of pairs of spaces.

use std::sync::Mutex;

use ndarray::Array1;
use serde::Serialize;
use twox_hash::XxHash3_64;

use super::probe::{Probe, RowSample};
use crate::{
    Batches, DEFAULT_BETA, Recipe, Resources, Result, Spectrum, Vocab,
    display::counted,
    linalg::rows::Inner,
    parallel::lock,
    space::{
        Noise,
        moments::{Detail, Gatherer, Totals},
        vocab::lower_case,
        weiszfeld::WeiszfeldSums,
    },
    stream::{Sorter, Store},
};

/// The version of a serialized [`Report`], which `check` reads as a reference.
pub(crate) const VERSION: u64 = 2;

/// Every space's statistics, and those of every two files under one pipeline.
#[derive(Debug, Clone, Serialize)]
pub struct Report {
    version: u64,
    #[serde(skip)]
    pipelines: usize,
    /// Each file under each pipeline.
    pub spaces: Vec<Space>,
    /// The pairs.
    pub pairs: Vec<Pair>,
    #[serde(skip_serializing_if = "Option::is_none")]
    probe: Option<Probe>,
}

/// One file under one pipeline. A statistic that is undefined is `None`.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Space {
    /// The file's name.
    pub file: String,
    /// The pipeline, as users write it.
    pub pipeline: String,
    /// Everything that decided the normalization.
    pub recipe: Recipe,
    /// The number of rows.
    pub rows: usize,
    /// The number of dimensions.
    pub dim: usize,
    /// See [`Spectrum::effective_rank`].
    pub effective_rank: Option<f64>,
    /// See [`Spectrum::effective_condition_number`].
    pub effective_condition_number: Option<f64>,
    /// See [`Spectrum::numeric_rank`].
    pub numeric_rank: Option<f64>,
    /// See [`Spectrum::condition_number`].
    pub condition_number: Option<f64>,
    /// The length of the mean row.
    pub mean_norm: f64,
    /// The length of the shortest row.
    pub min_row_length: f64,
    /// The length of the longest row.
    pub max_row_length: f64,
    /// The mean cosine between two different non-zero rows.
    pub mean_cosine: Option<f64>,
    /// Rows that are all zero.
    pub zero_rows: usize,
    /// Rows whose word an earlier row has.
    pub repeated_words: Option<usize>,
    /// Further rows that would repeat a word if all were lower-cased.
    pub case_collisions: Option<usize>,
    /// The size up to which a singular value is reported as zero.
    pub rounding_level: f64,
    /// The singular values.
    #[serde(rename = "singular_values", serialize_with = "values_only")]
    pub spectrum: Spectrum,
}

fn values_only<S: serde::Serializer>(
    spectrum: &Spectrum,
    serializer: S,
) -> Result<S::Ok, S::Error> {
    serializer.collect_seq(spectrum.values())
}

/// How alike two spaces' spectra are.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Pair {
    /// An index into [`Report::spaces`].
    pub a: usize,
    /// Another.
    pub b: usize,
    /// See [`Spectrum::gap`].
    pub singular_value_gap: Option<f64>,
    /// How many singular values the gap covers.
    pub compared: usize,
    /// The harmonic mean of the two effective condition numbers.
    pub econd_hm: Option<f64>,
    /// The harmonic mean of the two condition numbers.
    pub cond_hm: Option<f64>,
    /// Whether the spaces have as many rows and, within 10%, rows as long. The gap depends on both.
    pub same_size_and_scale: bool,
}

impl Report {
    /// Combines the result of [`measure`] for each file, and compares every two files.
    pub fn new(files: Vec<Vec<Space>>) -> Self {
        let mut report = Self::without_pairs(files);
        let Self { pipelines, spaces, pairs, .. } = &mut report;
        for a in 0..spaces.len() {
            let partners = (a + *pipelines..spaces.len()).step_by(*pipelines);
            pairs.extend(partners.map(|b| Pair::new(spaces, a, b)));
        }
        report
    }

    /// The same without the pairs, whose number grows with the square of the number of files.
    pub fn without_pairs(files: Vec<Vec<Space>>) -> Self {
        let pipelines = files.first().map_or(1, Vec::len).max(1);
        let spaces = files.into_iter().flatten().collect();
        Self { version: VERSION, pipelines, spaces, pairs: Vec::new(), probe: None }
    }

    /// Adds the probe that makes a report of one file a whole reference.
    pub fn with_probe(self, sample: &RowSample) -> Self {
        Self { probe: Some(sample.into()), ..self }
    }

    /// For each file, its space under each pipeline.
    pub fn by_file(&self) -> Vec<&[Space]> {
        self.spaces.chunks(self.pipelines).collect()
    }

    /// For every two files, their pair under each pipeline.
    pub fn by_pair_of_files(&self) -> Vec<Vec<&Pair>> {
        let mut pairs: Vec<_> = self.pairs.iter().collect();
        pairs.sort_by_key(|pair| (pair.a / self.pipelines, pair.b));
        pairs.chunks(self.pipelines).map(<[_]>::to_vec).collect()
    }
}

impl Pair {
    fn new(spaces: &[Space], a: usize, b: usize) -> Self {
        let (first, second) = (&spaces[a], &spaces[b]);
        let harmonic_mean =
            |x: Option<f64>, y: Option<f64>| x.zip(y).map(|(x, y)| 2.0 * x * y / (x + y));
        let (gap, compared) = first.spectrum.gap(&second.spectrum);
        let scale = first.typical_length() / second.typical_length();
        Self {
            a,
            b,
            singular_value_gap: (compared > 0).then_some(gap),
            compared,
            econd_hm: harmonic_mean(
                first.effective_condition_number,
                second.effective_condition_number,
            ),
            cond_hm: harmonic_mean(first.condition_number, second.condition_number),
            same_size_and_scale: first.rows == second.rows && scale.max(scale.recip()) <= 1.1,
        }
    }
}

impl Space {
    /// βη: where `SN` would cap the singular values, with the pipeline's β or else the default.
    pub fn cap(&self) -> f64 {
        self.recipe.pipeline.beta().unwrap_or(DEFAULT_BETA) * self.spectrum.root_mean_square()
    }

    /// The root mean square of the rows' lengths.
    pub fn typical_length(&self) -> f64 {
        (self.spectrum.values().inner(self.spectrum.values()) / self.rows as f64).sqrt()
    }

    /// What stands out, in plain words.
    pub fn findings(&self) -> Vec<String> {
        let mut findings = Vec::new();
        let over_cap =
            self.spectrum.values().iter().filter(|&&value| value > 1.05 * self.cap()).count();
        if let Some(rank) =
            self.numeric_rank.filter(|_| over_cap > 0 && self.recipe.pipeline.beta().is_none())
        {
            let capped = self.spectrum.values().iter().filter(|&&value| value > self.cap()).count();
            let (share, capped) = (100.0 / rank, counted(capped, "value"));
            findings.push(format!(
                "one direction holds {share:.0}% of the energy; SN would cap {capped}"
            ));
        }
        if let Some(cosine) = self.mean_cosine.filter(|&cosine| cosine > 0.1) {
            findings.push(format!(
                "the rows lean one way (mean cosine {cosine:.2}); C would centre them"
            ));
        }
        let missing = self.spectrum.values().iter().filter(|&&value| value == 0.0).count();
        if missing > 0 {
            findings.push(format!(
                "the rows span only {} of {} dimensions",
                self.dim - missing,
                self.dim
            ));
        }
        findings
    }
}

/// Measures one file under each recipe, reading it once. With `count_words`, it also finds repeated words.
pub fn measure(
    file: &str,
    mut input: Batches,
    recipes: &[Recipe],
    count_words: bool,
    resources: &Resources,
) -> Result<Vec<Space>> {
    if !count_words {
        input = input.bare();
    }
    let under = |recipe: &Recipe, input: Batches, resources: &Resources| {
        let outcome = recipe.run(input, resources);
        let space = outcome
            .and_then(|(fitted, rows)| measure_rows(file, recipe, rows, fitted.noise, resources));
        space.map_err(|error| error.about(format!("{file}, {}", recipe.pipeline)))
    };
    if let [recipe] = recipes {
        return Ok(vec![under(recipe, input, resources)?]);
    }
    // The rows as read take half of the memory, and each pipeline's copy the other half.
    let half = resources.room_for_rows(input.shape())? as u64 / 2;
    let store = Store::of(input, 2, resources)?;
    let resources = Resources {
        max_memory: resources.max_memory.map(|limit| limit - half),
        ..resources.clone()
    };
    recipes.iter().map(|recipe| under(recipe, store.batches(), &resources)).collect()
}

/// Sorts next to the same word, and near the same word in any other letter case.
fn word_key(word: &[u8]) -> u128 {
    u128::from(XxHash3_64::oneshot(&lower_case(word))) << 64 | u128::from(XxHash3_64::oneshot(word))
}

fn measure_rows(
    file: &str,
    recipe: &Recipe,
    input: Batches,
    noise: Noise,
    resources: &Resources,
) -> Result<Space> {
    let shape = input.shape();
    let origin = Array1::zeros(shape.dim);
    let gatherer = Gatherer::new(shape.dim, Detail::ExactGram);
    let mut totals = Totals::default();
    let mut directions = WeiszfeldSums::new(shape.dim);
    let sorter = Mutex::new(Sorter::new(resources));
    let input = input.reborrow().tracked("measuring", resources.progress).map(shape, |batch, _| {
        let keys: Vec<_> = batch.words().into_iter().flat_map(Vocab::iter).map(word_key).collect();
        let mut sorter = lock(&sorter);
        keys.into_iter().try_for_each(|key| sorter.push(key)).map(|()| batch)
    });
    Store::new(shape, None, resources).load(
        input,
        |block, index| {
            let parts = (gatherer.gather(&block, index)?, WeiszfeldSums::of(&block, &origin));
            Ok((block, parts))
        },
        |(block_moments, block_directions)| {
            totals.add(block_moments);
            directions.add(block_directions);
        },
    )?;
    let moments = gatherer.finish(totals)?;
    let rounding_level = noise.level(moments.energy);
    let (rows, mean_norm) = (moments.rows, moments.mean.inner(&moments.mean).sqrt());
    let spectrum = Spectrum::from_squares(&moments.squares()?, rows, rounding_level);

    let (mut repeated_words, mut repeated_in_any_case) = (0, 0);
    let mut previous = None;
    lock(&sorter).for_each(|key| {
        repeated_words += usize::from(previous == Some(key));
        repeated_in_any_case +=
            usize::from(previous.replace(key).is_some_and(|other| other >> 64 == key >> 64));
    })?;
    let non_zero = (directions.rows - directions.rows_on_point) as f64;
    let cosine_sum = directions.resultant.inner(&directions.resultant) - non_zero;
    Ok(Space {
        file: file.to_owned(),
        pipeline: recipe.pipeline.to_string(),
        recipe: recipe.clone(),
        rows,
        dim: shape.dim,
        effective_rank: spectrum.effective_rank(),
        effective_condition_number: spectrum.effective_condition_number(),
        numeric_rank: spectrum.numeric_rank(),
        condition_number: spectrum.condition_number(),
        mean_norm,
        min_row_length: directions.nearest_distance,
        max_row_length: directions.farthest_distance,
        mean_cosine: (non_zero > 1.0).then(|| cosine_sum / (non_zero * (non_zero - 1.0))),
        zero_rows: directions.rows_on_point,
        repeated_words: shape.has_words.then_some(repeated_words),
        case_collisions: shape.has_words.then_some(repeated_in_any_case - repeated_words),
        rounding_level,
        spectrum,
    })
}
