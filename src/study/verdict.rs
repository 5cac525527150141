//! Whether an alignment found real translations, judged without a dictionary.
//!
//! A failed run still pulls words towards one another, so high cosines and many mutual nearest
//! neighbours prove nothing. What it cannot fake is structure: under a true alignment, a word's
//! nearest neighbour translates into a near neighbour of the word's translation.

use ndarray::Array2;
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use serde::Serialize;

use crate::{
    DEFAULT_SEED, Embeddings, Result,
    align::{Alignment, Induction, procrustes},
    linalg::par_product,
    neighbors::{Index, Neighbors},
    transform::narrow,
};

const ROWS: usize = 4_000;
/// How near a neighbour of the translation counts.
const NEAR: usize = 5;
/// Steps of self-learning that the control gets, to overfit as a failed run does.
const CONTROL_STEPS: usize = 10;

/// Runs that match topics but not words come up to about this far above the control.
const LEAST_MARGIN: f64 = 0.07;
const CONCLUSIVE: f64 = 0.6;

/// The evidence, from each side's first 4,000 rows.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Verdict {
    /// Whether `agreement` is clearly above `chance`.
    pub worked: bool,
    /// The share of source words that have a mutual CSLS partner, and whose nearest neighbour
    /// has one among that partner's five nearest.
    pub agreement: f64,
    /// The same share when these spaces are aligned from unrelated pairs.
    pub chance: f64,
}

impl Verdict {
    /// Judges an alignment of these spaces.
    pub fn new(alignment: &Alignment, source: &Embeddings, target: &Embeddings) -> Result<Self> {
        let rows = ROWS.min(source.rows()).min(target.rows());
        let x = alignment.source.apply(&source.head(rows))?.into_unit()?.vectors;
        let y = alignment.target.apply(&target.head(rows))?.into_unit()?.vectors;
        let (near_x, near_y) = (own_neighbors(&x, 1)?, own_neighbors(&y, NEAR)?);
        let (mut induction, mut random) =
            (Induction::default(), ChaCha8Rng::seed_from_u64(DEFAULT_SEED));

        let (found, _) = induction.step(&x, &y, 1.0, &mut random)?;
        let mut control: Vec<_> =
            (0..x.nrows()).map(|row| (row, random.random_range(0..y.nrows()))).collect();
        for _ in 0..CONTROL_STEPS {
            let mapped = par_product(&x, &narrow(&procrustes(&x, &y, &control)?))?;
            control = induction.step(&mapped, &y, 1.0, &mut random)?.0;
        }

        let [agreement, chance] = [found, control].map(|pairs| agreement(&pairs, &near_x, &near_y));
        let margin = LEAST_MARGIN + 0.5 / (rows as f64).sqrt();
        // In a very easy problem the control finds the truth too.
        let enough = if rows >= 6 * NEAR { CONCLUSIVE } else { f64::INFINITY };
        let needed = f64::max(2.0 * chance, chance + margin).min(enough);
        Ok(Self { worked: agreement >= needed, agreement, chance })
    }
}

/// Each row's `k` nearest other rows.
fn own_neighbors(rows: &Array2<f32>, k: usize) -> Result<Neighbors> {
    let mut lists = Index::new(rows.view())?.search().top(rows, k + 1)?;
    lists.iter_mut().enumerate().for_each(|(row, list)| list.retain(|other| other.row != row));
    Ok(lists)
}

/// `pairs` has each source's choice and then each target's.
fn agreement(pairs: &[(usize, usize)], near_x: &Neighbors, near_y: &Neighbors) -> f64 {
    let (forward, backward) = pairs.split_at(near_x.len());
    let partner = |row: usize| Some(forward[row].1).filter(|&target| backward[target].0 == row);
    let agrees = |row: usize| {
        let (own, neighbors) = (partner(row)?, partner(near_x[row].first()?.row)?);
        near_y[own].iter().find(|near| near.row == neighbors)
    };
    (0..near_x.len()).filter_map(agrees).count() as f64 / near_x.len() as f64
}
