//! `dlv`: the discriminative latent-variable model (Ruder et al. 2018).
//!
//! It alternates Procrustes with a one-to-one matching among each word's three nearest targets.

use super::{Alignment, Problem, matching::heaviest_matching, problem::Outcome, procrustes};
use crate::{
    Lexicon, Result,
    linalg::par_product,
    neighbors::{Index, mean_best_score},
    transform::narrow,
};

const ROWS: usize = 40_000;
const CANDIDATES: usize = 3;
const LEAST_GAIN: f64 = 1e-6;

pub(super) fn align(problem: &Problem, seed: &Lexicon) -> Result<Alignment> {
    let (source, target) = problem.sides("L+C")?;
    let rows = problem.search_rows(ROWS).min(source.len()).min(target.len());
    let (x, y) = (source.head(rows)?, target.head(rows)?);
    let targets = Index::new(y.view())?;
    let mut map = source.procrustes(&target, seed)?;
    let (mut candidates, mut best) = (Vec::new(), f64::MIN);
    problem.iterate("dlv", rows, problem.steps(usize::MAX), |_| {
        candidates = targets
            .search()
            .hinted(&candidates)
            .top(&par_product(&x, &narrow(&map))?, CANDIDATES)?;
        map = procrustes(&x, &y, &heaviest_matching(&candidates, rows))?;
        let objective = mean_best_score(&candidates);
        let is_done = objective < best + LEAST_GAIN;
        best = objective;
        Ok(Outcome { objective, is_done })
    })?;
    Ok(problem.solved(source.mapped(&map), target.transform))
}
