//! `wp`: Wasserstein Procrustes (Grave, Joulin and Berthet 2019).
//!
//! A convex relaxation matches the two sides' similarity matrices for a start. Then each step
//! matches a random batch of each side by optimal transport, and moves the rotation towards it.

use ndarray::{Array2, ArrayRef2, Axis, concatenate, s};
use rand::seq::index::sample;

use super::{
    Alignment, Problem,
    cca::Whitening,
    problem::{Best, Outcome},
    procrustes,
    sinkhorn::Sinkhorn,
    unsupervised,
};
use crate::{
    Error, Result,
    error::require,
    linalg::{cross_product, par_product, polar, product, rows::gather},
    parallel,
    search::{Index, mean_best_score},
    space::transform::{narrow, widen},
};

const POOL_ROWS: usize = 20_000;
const START_ROWS: usize = 2_500;
const START_STEPS: usize = 100;
/// From one epoch to the next, the batch doubles and the steps fall to a quarter.
const EPOCHS: u32 = 5;
const FIRST_BATCH: usize = 500;
const FIRST_STEPS: usize = 5_000;
/// Maps are compared by the mean best cosine of this many rows, as batches differ too much.
const SCORED_ROWS: usize = 4_000;

fn sinkhorn(rows: usize) -> Sinkhorn {
    Sinkhorn { epsilon: 0.05, mass: rows as f64, tolerance: 1e-3 }
}

pub(super) fn align(problem: &Problem) -> Result<Alignment> {
    let (from, to) = (problem.source.dim(), problem.target.dim());
    require!(
        from == to,
        Error::mismatch("dimension", ("the source", from), ("the target", to))
            .about("unlike self-learning, wp needs two spaces of one dimension")
    );
    let (source, target) = problem.sides()?;
    let rows = problem.search_rows(POOL_ROWS).min(source.len()).min(target.len());
    let (x, y) = (source.head(rows)?, target.head(rows)?);
    let start_rows = s![..rows.min(START_ROWS), ..];
    // The relaxation draws on how the first rows differ from the centred whole. In a small space
    // they hardly do, and its optimum is the uniform plan, which says nothing.
    let mut map = if source.len().max(target.len()) <= unsupervised::ROWS {
        procrustes(&x, &y, &unsupervised::first_pairs(&x, &y, problem.progress)?)?
    } else {
        convex_start(problem, &x.slice(start_rows), &y.slice(start_rows))?
    };

    let (scored, targets) = (x.slice(s![..rows.min(SCORED_ROWS), ..]), Index::new(y.view())?);
    let score = |map: &Array2<f64>| -> Result<f64> {
        Ok(mean_best_score(&targets.search().top(&par_product(&scored, &narrow(map))?, 1)?))
    };
    let mut best = Best { score: score(&map)?, map: map.clone() };
    let mut random = problem.random();
    let rate = problem.rate();
    for epoch in 0..EPOCHS {
        let (batch, steps) =
            ((FIRST_BATCH << epoch).min(rows), problem.steps(FIRST_STEPS) / 4_usize.pow(epoch));
        if steps == 0 || problem.is_out_of_time() {
            break;
        }
        let mut last_objective = f64::MIN;
        problem.iterate("wp", batch, steps, |_| {
            let mut draw =
                |side: &Array2<f32>| gather(side, &sample(&mut random, rows, batch).into_vec());
            let (x, y) = (draw(&x), draw(&y));
            let gradient = matched_product(&x, &y, &map)? / batch as f64;
            let objective = (&gradient * &map).sum();
            map = polar(&(gradient * rate + &map))?;
            // A batch of all the rows is the same at every step, so the steps converge.
            let is_done = batch == rows && (objective - last_objective).abs() < 1e-7;
            last_objective = objective;
            Ok(Outcome { objective, is_done })
        })?;
        best.offer(score(&map)?, map.clone());
        problem.record_kept(best.score);
    }
    Ok(problem.solved(source.mapped(&best.map), target.transform))
}

/// Xᵀ Π Y, for the plan Π that matches the rows of X W with those of Y. Only Π is ever whole.
fn matched_product(x: &Array2<f32>, y: &Array2<f32>, map: &Array2<f64>) -> Result<Array2<f64>> {
    const TILE_ROWS: usize = 256;
    let (opposite, tiles) = (narrow(&-map), || x.axis_chunks_iter(Axis(0), TILE_ROWS));
    let mut costs = Array2::zeros((x.nrows(), y.nrows()));
    parallel::map(
        tiles().zip(costs.axis_chunks_iter_mut(Axis(0), TILE_ROWS)),
        |(x, mut costs)| {
            costs.zip_mut_with(&product(&product(&x, &opposite), &y.t()), |cost, &value| {
                *cost = f64::from(value)
            });
            Ok(())
        },
    )?;
    let plan = sinkhorn(x.nrows()).plan(costs)?;
    let parts =
        parallel::map(tiles().zip(plan.axis_chunks_iter(Axis(0), TILE_ROWS)), |(x, plan)| {
            // Tiny entries would be subnormal as f32, and slow.
            let plan = plan.mapv(|entry| if entry > 1e-20 { entry as f32 } else { 0.0 });
            Ok(widen(&product(&x.t(), &product(&plan, y))))
        })?;
    Ok(parts.iter().fold(Array2::zeros(map.dim()), |sum, part| sum + part))
}

/// Frank and Wolfe's method on ‖Π Kx − Ky Π‖², over doubly stochastic Π whose rows are targets.
/// Kx = X̃ X̃ᵀ has rank d, so no product of two large square matrices is needed.
fn convex_start(problem: &Problem, x: &ArrayRef2<f32>, y: &ArrayRef2<f32>) -> Result<Array2<f64>> {
    let root = |rows: Array2<f64>| Ok(product(&rows, &Whitening::new(&rows)?.power(-0.25)));
    let (x, mut y): (Array2<f64>, Array2<f64>) = (root(widen(x))?, root(widen(y))?);
    let size = |side: &Array2<f64>| Ok(cross_product(side, side)?.pow2().sum().sqrt());
    y *= (size(&x)? / size(&y)?).sqrt();
    let (x_gram, y_gram, rows) = (cross_product(&x, &x)?, cross_product(&y, &y)?, x.nrows());

    let mut plan = Array2::from_elem((rows, rows), 1.0 / rows as f64);
    problem.iterate("starting", rows, START_STEPS, |step| {
        let (plan_x, y_plan) = (par_product(&plan, &x)?, par_product(&plan.t(), &y)?);
        let coupling = cross_product(&y, &plan_x)?;
        // Π Kx² − 2 Ky Π Kx + Ky² Π, as one product.
        let left = concatenate![
            Axis(1),
            product(&plan_x, &x_gram) - product(&y, &coupling) * 2.0,
            product(&y, &y_gram)
        ];
        let gradient = par_product(&left, &concatenate![Axis(1), x, y_plan].t())?;
        let objective = (&gradient * &plan).sum().max(0.0).sqrt();
        let share = 2.0 / (3 + step) as f64;
        plan *= 1.0 - share;
        plan.scaled_add(share, &sinkhorn(rows).plan(gradient)?);
        Ok(Outcome { objective, is_done: false })
    })?;
    polar(&cross_product(&par_product(&plan, &x)?, &y)?)
}
