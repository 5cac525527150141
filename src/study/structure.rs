//! Whether an alignment found real translations, judged without a dictionary.
//!
//! A failed run still pulls words towards one another, so high cosines and many mutual nearest
//! neighbours prove nothing. What it cannot fake is structure: under a true alignment, a word's
//! nearest neighbour translates into a near neighbour of the word's translation.

use std::collections::HashSet;

use ndarray::Array2;
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use serde::Serialize;

use crate::{
    DEFAULT_SEED, Embeddings, Result,
    align::{Alignment, Induction},
    linalg::{
        par_product, procrustes,
        rows::{gather, squared_length},
    },
    search::{Index, Neighbors},
    space::{lexicon::distinct, transform::narrow},
};

const ROWS: usize = 4_000;
/// How near a neighbour of the translation counts.
const NEAR: usize = 5;
/// Copies are found by their direction on a grid this fine, as normalizing rounds them unequally.
const DIRECTION_STEPS: f64 = 1_024.0;
/// Steps of self-learning that the control gets, to overfit as a failed run does.
const CONTROL_STEPS: usize = 10;

/// Runs that match topics but not words come up to about this far above the control.
const LEAST_MARGIN: f64 = 0.07;
/// In a very easy problem the control finds the truth too, so this much always passes.
const CONCLUSIVE: f64 = 0.6;
/// Targets that the map itself chose agree more under any map, so they need a wider margin.
const LEAST_MARGIN_IF_CHOSEN: f64 = 0.2;

/// The evidence, from each side's first 4,000 distinct rows.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Structure {
    /// Whether `agreement` is clearly above `chance`.
    #[serde(skip)]
    pub is_kept: bool,
    /// The share of source words that have a mutual CSLS partner, and whose nearest neighbour
    /// has one among that partner's five nearest.
    pub agreement: f64,
    /// The same share when these spaces are aligned from unrelated pairs.
    pub chance: f64,
}

impl Structure {
    /// Judges an alignment of these spaces.
    pub fn new(alignment: &Alignment, source: &Embeddings, target: &Embeddings) -> Result<Self> {
        let (mut sources, mut targets) = (first_distinct(source), first_distinct(target));
        let rows = sources.len().min(targets.len());
        sources.truncate(rows);
        targets.truncate(rows);
        let x = alignment.source.apply(&source.select(&sources))?.into_unit()?.vectors;
        let y = alignment.target.apply(&target.select(&targets))?.into_unit()?.vectors;
        let control = control(&x, &y)?;
        let noise = 0.5 / (rows as f64).sqrt();

        let (found, chance) = (agreement(&x, &y)?, agreement(&control, &y)?);
        let enough = if rows >= 6 * NEAR { CONCLUSIVE } else { f64::INFINITY };
        let needed = f64::max(2.0 * chance, chance + LEAST_MARGIN + noise).min(enough);
        let among_first = Self { is_kept: found >= needed, agreement: found, chance };
        if among_first.is_kept || rows < ROWS || target.rows() == rows {
            return Ok(among_first);
        }

        // Unless rows come by frequency, the first targets do not translate the first sources.
        // So each map gets a second look, with the targets that it chooses among all.
        let all = alignment.target.apply(target)?.into_unit()?.vectors;
        let index = Index::new(all.view())?;
        let among_chosen = |x: &Array2<f32>| {
            let chosen: Vec<_> = index.search().top(x, 1)?.iter().map(|best| best[0].row).collect();
            agreement(x, &gather(&all, &distinct(&chosen).0))
        };
        let (found, chance) = (among_chosen(&x)?, among_chosen(&control)?);
        let is_kept = found >= f64::max(2.0 * chance, chance + LEAST_MARGIN_IF_CHOSEN);
        Ok(if is_kept { Self { is_kept, agreement: found, chance } } else { among_first })
    }
}

/// The first rows, without copies. A row's copy would be its nearest neighbour, and only one of
/// the two can have a mutual partner.
fn first_distinct(space: &Embeddings) -> Vec<usize> {
    let direction = |row: &[f32]| -> Vec<i16> {
        let scale = DIRECTION_STEPS / squared_length(row).sqrt().max(f64::MIN_POSITIVE.sqrt());
        row.iter().map(|&value| (f64::from(value) * scale).round() as i16).collect()
    };
    let mut seen = HashSet::new();
    let rows = space.each_row().enumerate().filter(|(_, row)| seen.insert(direction(row)));
    rows.map(|(index, _)| index).take(ROWS).collect()
}

/// `x`, aligned with `y` from unrelated pairs.
fn control(x: &Array2<f32>, y: &Array2<f32>) -> Result<Array2<f32>> {
    let mut random = ChaCha8Rng::seed_from_u64(DEFAULT_SEED);
    let mut induction = Induction::default();
    let fitted = |pairs: &[(usize, usize)]| par_product(x, &narrow(&procrustes(x, y, pairs)?));
    let unrelated: Vec<_> =
        (0..x.nrows()).map(|row| (row, random.random_range(0..y.nrows()))).collect();
    let mut mapped = fitted(&unrelated)?;
    for _ in 1..CONTROL_STEPS {
        mapped = fitted(&induction.step(&mapped, y, 1.0, &mut random)?.0)?;
    }
    Ok(mapped)
}

/// Each row's `k` nearest other rows.
fn own_neighbors(rows: &Array2<f32>, k: usize) -> Result<Neighbors> {
    let mut lists = Index::new(rows.view())?.search().top(rows, k + 1)?;
    lists.iter_mut().enumerate().for_each(|(row, list)| list.retain(|other| other.row != row));
    Ok(lists)
}

/// See [`Structure::agreement`].
fn agreement(x: &Array2<f32>, y: &Array2<f32>) -> Result<f64> {
    let (near_x, near_y) = (own_neighbors(x, 1)?, own_neighbors(y, NEAR)?);
    let mut random = ChaCha8Rng::seed_from_u64(DEFAULT_SEED);
    let (pairs, _) = Induction::default().step(x, y, 1.0, &mut random)?;
    let (forward, backward) = pairs.split_at(near_x.len());
    let partner = |row: usize| Some(forward[row].1).filter(|&target| backward[target].0 == row);
    let agrees = |row: usize| {
        let (own, neighbors) = (partner(row)?, partner(near_x[row].first()?.row)?);
        near_y[own].iter().find(|near| near.row == neighbors)
    };
    Ok((0..near_x.len()).filter_map(agrees).count() as f64 / near_x.len() as f64)
}
