//! `dlv`: the discriminative latent-variable model (Ruder et al. 2018).
//!
//! It alternates Procrustes with a one-to-one matching among each word's three nearest targets.

use ndarray::Array2;

use super::{
    Alignment, Problem,
    matching::heaviest_matching,
    problem::{Best, Outcome},
    procrustes,
};
use crate::{
    Lexicon, Result,
    linalg::par_product,
    search::{Index, Neighbors, mean_best_score},
    space::transform::narrow,
};

const ROWS: usize = 40_000;
const CANDIDATES: usize = 3;
const LEAST_GAIN: f64 = 1e-6;

pub(super) fn align(problem: &Problem, seed: &Lexicon) -> Result<Alignment> {
    let (source, target) = problem.sides()?;
    let rows = problem.search_rows(ROWS).min(source.len()).min(target.len());
    let (x, y) = (source.head(rows)?, target.head(rows)?);
    let targets = Index::new(y.view())?;
    let search = |map: &Array2<f64>, hints: &Neighbors| {
        targets.search().hinted(hints).top(&par_product(&x, &narrow(map))?, CANDIDATES)
    };

    let start = procrustes(&source, &target, &seed.pairs)?;
    let mut candidates = search(&start, &Vec::new())?;
    let mut best = Best { score: mean_best_score(&candidates), map: start };
    problem.iterate("dlv", rows, problem.steps(usize::MAX), |_| {
        let map = procrustes(&x, &y, &heaviest_matching(&candidates, rows))?;
        candidates = search(&map, &candidates)?;
        let objective = mean_best_score(&candidates);
        let is_done = objective < best.score + LEAST_GAIN;
        best.offer(objective, map);
        Ok(Outcome { objective: best.score, is_done })
    })?;
    Ok(problem.solved(source.mapped(&best.map), target.transform))
}
