//! `rcsls`: a linear map trained on a relaxed CSLS loss (Joulin et al. 2018).
//!
//! For a pair (a, b), let ȳ be the mean of the 10 targets nearest to aW, and x̄ that of the 10
//! sources whose images are nearest to b. The loss is the mean of aW·ȳ + x̄W·b − 2 aW·b.

use ndarray::{Array2, Axis};

use super::{Alignment, Problem, problem::Outcome};
use crate::{
    Lexicon, Result,
    linalg::{
        cross_product, par_product, polar,
        rows::{add_scaled, flat, flat_mut},
    },
    neighbors::{CSLS_NEIGHBORS, Index, Neighbors},
    transform::{Step, narrow},
};

pub(super) const RATE: f64 = 25.0;
const STEPS: usize = 11;
const POOL_ROWS: usize = 200_000;

pub(super) fn align(problem: &Problem, lexicon: &Lexicon) -> Result<Alignment> {
    let (x, y) = problem.sides("L")?;
    let (a, b) = (x.rows(&lexicon.sources())?, y.rows(&lexicon.targets())?);
    let rows = problem.search_rows(POOL_ROWS);
    let (sources, targets) = (x.head(rows)?, y.head(rows)?);
    let (mut source_pool, mut target_pool) = (Pool::new(&sources)?, Pool::new(&targets)?);

    let pull = cross_product(&a, &b)? * 2.0;
    let mut map = polar(&pull)?;
    let mut rate = problem.settings.rate.unwrap_or(RATE);
    let mut best: Option<(f64, Array2<f64>, Array2<f64>)> = None;
    problem.iterate("rcsls", sources.nrows(), problem.steps(STEPS), |_| {
        let near_targets = target_pool.mean_neighbors(&par_product(&a, &narrow(&map))?)?;
        // xW · b = x · bWᵀ, which spares mapping the whole pool.
        let near_sources = source_pool.mean_neighbors(&par_product(&b, &narrow(&map.t()))?)?;
        let gradient = (cross_product(&a, &near_targets)? + cross_product(&near_sources, &b)?
            - &pull)
            / a.nrows() as f64;
        // With the neighbours fixed, the loss is linear in the map.
        let loss = (&gradient * &map).sum();
        // A step that raised the loss is taken back, and tried again at half the rate.
        let kept = best.take().filter(|(best_loss, ..)| loss > *best_loss).inspect(|_| rate /= 2.0);
        let (loss, from, gradient) = best.insert(kept.unwrap_or((loss, map.clone(), gradient)));
        map = &*from - &(&*gradient * rate);
        Ok(Outcome { objective: *loss, is_done: rate < 1e-4 })
    })?;
    let (_, unchanged) = problem.sides("None")?;
    Ok(problem.solved(x.mapped(&map).with([Step::Unit]), unchanged.transform))
}

struct Pool<'a> {
    rows: &'a Array2<f32>,
    index: Index<'a>,
    last: Neighbors,
}

impl<'a> Pool<'a> {
    fn new(rows: &'a Array2<f32>) -> Result<Self> {
        Ok(Self { rows, index: Index::new(rows.view())?, last: Vec::new() })
    }

    fn mean_neighbors(&mut self, queries: &Array2<f32>) -> Result<Array2<f32>> {
        self.last = self.index.search().hinted(&self.last).top(queries, CSLS_NEIGHBORS)?;
        let mut means = Array2::zeros(queries.dim());
        for (mut mean, list) in means.axis_iter_mut(Axis(0)).zip(&self.last) {
            for neighbor in list {
                add_scaled(
                    flat_mut(&mut mean),
                    1.0 / list.len() as f32,
                    flat(&self.rows.row(neighbor.row)),
                );
            }
        }
        Ok(means)
    }
}
