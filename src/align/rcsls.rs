//! `rcsls`: a linear map trained on a relaxed CSLS loss (Joulin et al. 2018).
//!
//! For a pair (a, b), let ȳ be the mean of the 10 targets nearest to aW, and x̄ that of the 10
//! sources whose images are nearest to b. The loss is the mean of aW·ȳ + x̄W·b − 2 aW·b.
//!
//! That loss also falls when W merely grows, so a long step can lower it and ruin the ranking.
//! Each map is therefore scored by the ranks of the training pairs too.

use ndarray::{Array2, Axis};

use super::{Alignment, Problem, problem::Outcome, procrustes};
use crate::{
    Lexicon, Result, Transform,
    linalg::{
        cross_product, par_product,
        rows::{add_scaled, flat, flat_mut},
    },
    search::{CSLS_NEIGHBORS, Index, Neighbors},
    space::transform::{Step, narrow},
};

const STEPS: usize = 11;
/// Steps at a lower rate no longer move the map.
const LEAST_RATE: f64 = 1e-4;
/// A larger fall in the training pairs' MAP is more than noise.
const TOLERATED_FALL: f64 = 0.01;
const POOL_ROWS: usize = 200_000;

pub(super) fn align(problem: &Problem, lexicon: &Lexicon) -> Result<Alignment> {
    let (x, y) = problem.sides()?;
    let (a, b) = (x.rows(&lexicon.sources())?, y.rows(&lexicon.targets())?);
    let rows = problem.search_rows(POOL_ROWS);
    let (sources, targets) = (x.head(rows)?, y.head(rows)?);
    let (mut source_pool, mut target_pool) = (Pool::new(&sources)?, Pool::new(&targets)?);

    let pair_term = cross_product(&a, &b)? * 2.0;
    let translations = lexicon.targets();
    let mut score = |map: Array2<f64>| -> Result<Scored> {
        let near_targets = target_pool.mean_neighbors(&par_product(&a, &narrow(&map))?)?;
        // xW · b = x · bWᵀ, which spares mapping the whole pool.
        let near_sources = source_pool.mean_neighbors(&par_product(&b, &narrow(&map.t()))?)?;
        let gradient = (cross_product(&a, &near_targets)? + cross_product(&near_sources, &b)?
            - &pair_term)
            / a.nrows() as f64;
        // With the neighbours fixed, the loss is linear in the map.
        let loss = (&gradient * &map).sum();
        Ok(Scored {
            map,
            loss,
            gradient,
            retrieval: target_pool.mean_reciprocal_rank(&translations),
        })
    };

    let mut current = score(procrustes(&x, &y, &lexicon.pairs)?)?;
    let mut kept = current.clone();
    let mut best_retrieval = current.retrieval;
    let mut rate = problem.rate();
    problem.iterate("rcsls", sources.nrows(), problem.steps(STEPS), |_| {
        let next = score(&current.map - &(&current.gradient * rate))?;
        // A step that raised the loss is taken back, and tried again at half the rate.
        if next.loss <= current.loss {
            current = next;
        } else {
            rate /= 2.0;
        }
        best_retrieval = best_retrieval.max(current.retrieval);
        if current.retrieval >= best_retrieval - TOLERATED_FALL {
            kept = current.clone();
        }
        Ok(Outcome { objective: kept.loss, is_done: rate < LEAST_RATE })
    })?;
    Ok(problem
        .solved(x.mapped(&kept.map).with([Step::Unit]), Transform::identity(problem.target.dim())))
}

#[derive(Clone)]
struct Scored {
    map: Array2<f64>,
    loss: f64,
    gradient: Array2<f64>,
    /// The training pairs' MAP, counting the 10 nearest targets.
    retrieval: f64,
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

    /// Of each query's own row, among the neighbours that the last search found.
    fn mean_reciprocal_rank(&self, own_rows: &[usize]) -> f64 {
        let lists = self.last.iter().zip(own_rows);
        let places = lists.filter_map(|(list, &own)| list.iter().position(|one| one.row == own));
        places.map(|place| 1.0 / (place + 1) as f64).sum::<f64>() / own_rows.len() as f64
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
