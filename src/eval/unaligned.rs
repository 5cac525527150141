//! A quick sign, without a dictionary, that two spaces were never aligned.
//!
//! Mirroring half of the source's axes destroys an alignment, and keeps each axis's variance. If
//! source rows find targets no nearer than their mirror images do, there was nothing to destroy.

use ndarray::{Array1, Array2, s};
use rand::{SeedableRng, seq::SliceRandom};
use rand_chacha::ChaCha8Rng;

use super::Translator;
use crate::{
    DEFAULT_SEED, Result,
    linalg::rows::gather,
    search::{Index, is_zero},
};

const QUERIES: usize = 256;
const MIRRORS: usize = 7;
/// By chance, one row in eight beats all its mirror images. This is four standard errors more.
const ALIGNED_SHARE: f64 = 0.21;
/// With fewer rows or axes, the share is too noisy to tell.
const FEWEST_QUERIES: usize = 100;
const FEWEST_AXES: usize = 8;
/// Most aligned spaces show it among this many targets, which spares a search of all.
const FIRST_TARGETS: usize = 10_000;

impl Translator {
    /// Whether the source lies no nearer to the target than it would with half its axes mirrored.
    pub fn seems_unaligned(&self) -> Result<bool> {
        let (source, target) = (self.source(), &self.target().vectors);
        let nonzero = source.each_row().enumerate().filter(|(_, row)| !is_zero(row));
        let rows: Vec<_> = nonzero.map(|(index, _)| index).take(QUERIES).collect();
        if rows.len() < FEWEST_QUERIES || source.dim() < FEWEST_AXES {
            return Ok(false);
        }
        let queries = gather(&source.vectors, &rows);
        let all = target.nrows();
        for count in [FIRST_TARGETS].into_iter().filter(|&first| first < all).chain([all]) {
            let targets = Index::new(target.slice(s![..count, ..]))?;
            if share_nearer_than_mirrors(&queries, &targets)? >= ALIGNED_SHARE {
                return Ok(false);
            }
        }
        Ok(true)
    }
}

fn share_nearer_than_mirrors(queries: &Array2<f32>, targets: &Index) -> Result<f64> {
    let best_scores = |queries: &Array2<f32>| -> Result<Vec<f32>> {
        Ok(targets.search().top(queries, 1)?.iter().map(|list| list[0].score).collect())
    };
    let own = best_scores(queries)?;
    let mut is_nearer = vec![true; own.len()];
    let mut signs: Vec<f32> = [1.0, -1.0].into_iter().cycle().take(queries.ncols()).collect();
    let mut random = ChaCha8Rng::seed_from_u64(DEFAULT_SEED);
    for _ in 0..MIRRORS {
        signs.shuffle(&mut random);
        let mirrored = best_scores(&(queries * &Array1::from(signs.clone())))?;
        for ((is_nearer, own), mirrored) in is_nearer.iter_mut().zip(&own).zip(mirrored) {
            *is_nearer &= *own >= mirrored;
        }
    }
    Ok(is_nearer.iter().filter(|&&is_nearer| is_nearer).count() as f64 / own.len() as f64)
}
