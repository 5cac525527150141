//! SCOT (Demetci et al. 2020): aligns two bare matrices of any widths by the shapes of their
//! neighbour graphs, with entropic Gromov-Wasserstein transport.
//!
//! It moves each source row to the mean of the target rows that it is coupled with. There is no
//! transform, so new rows cannot be mapped.

use std::{collections::VecDeque, num::NonZeroUsize, time::Instant};

use ndarray::{Array1, Array2, ArrayRef2, Axis};
use rand::seq::SliceRandom;

use super::{
    Effort, Settings,
    problem::{Outcome, Problem},
    sinkhorn::Sinkhorn,
};
use crate::{
    Embeddings, Error, Pipeline, Progress, Result,
    error::require,
    linalg::{
        par_product, product,
        rows::{flat_mut, unit},
    },
    parallel,
    search::Index,
    space::transform::{narrow, widen},
};

/// The most rows a side: memory is quadratic in them, and time cubic.
pub const MAX_ROWS: usize = 5_000;
/// The weight of the entropy, unless another is given.
pub const DEFAULT_EPSILON: f64 = 1e-3;
const MAX_STEPS: usize = 1_000;
const CONTROL_STEPS: usize = 30;
/// A coupling must have less than this share of the control's distortion.
const CLEARLY_LESS: f64 = 0.9;
/// A step that changes the plan by less than this share of it is the last.
const SETTLED: f64 = 1e-4;

/// Both sides in the target's space.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Coupled {
    /// The source rows, moved among the target's.
    pub source: Embeddings,
    /// The target rows, scaled to length 1.
    pub target: Embeddings,
    /// How much the coupling distorts distances: its Gromov-Wasserstein value, as a share of
    /// that of a coupling that knows nothing.
    pub distortion: f64,
    /// The same for the best coupling with a target whose columns were each shuffled.
    pub chance_distortion: f64,
    /// The steps taken.
    pub effort: Vec<Effort>,
    /// The distortion that is compared with the control's. If time cut the control short, it is
    /// the one after as many steps.
    pub compared_distortion: f64,
}

impl Coupled {
    /// Whether the coupling fits clearly better than one with an unrelated target. That shows
    /// that the shapes match, but not that the rows do: a mirrored match fits as well.
    pub fn worked(&self) -> bool {
        self.compared_distortion < CLEARLY_LESS * self.chance_distortion
    }
}

/// Couples the rows.
pub fn align(
    source: &Embeddings,
    target: &Embeddings,
    settings: &Settings,
    progress: &dyn Progress,
) -> Result<Coupled> {
    let (rows, columns) = (source.rows(), target.rows());
    require!(rows.max(columns) <= MAX_ROWS, Error::TooManyRows { job: "scot", limit: MAX_ROWS });
    let fewest = rows.min(columns);
    let k = settings.neighbors.map_or((fewest / 5).clamp(2, 50), NonZeroUsize::get);
    let allowed = format_args!("at least 2, and fewer than the {fewest} rows");
    require!((2..fewest).contains(&k), Error::out_of_range("scot's neighbours", allowed, k));
    require!(
        source.dim().min(target.dim()) > 2,
        Error::Needs {
            subject: "scot",
            missing: "3 or more dimensions, to link rows by correlation"
        }
    );
    let epsilon = settings.epsilon.unwrap_or(DEFAULT_EPSILON);
    let started = Instant::now();
    let target = target.clone().into_unit()?;
    // The other half of the time is for the control.
    let halved = Settings { time_limit: settings.time_limit.map(|limit| limit / 2), ..*settings };
    let problem = Problem::new(source, &target, Pipeline::none(), &halved, progress);
    let (from, to) = (hop_distances(&source.vectors, k)?, hop_distances(&target.vectors, k)?);
    let (plan, distortions) =
        couple(&problem, "scot", (&from, &to), epsilon, problem.steps(MAX_STEPS))?;
    let effort = problem.effort();

    // Shuffling each column alone keeps the target's marginals and destroys its shape.
    let (mut shapeless, mut random) =
        (target.vectors.t().as_standard_layout().into_owned(), problem.random());
    flat_mut(&mut shapeless).chunks_mut(columns).for_each(|column| column.shuffle(&mut random));
    let time_limit = settings.time_limit.map(|limit| limit.saturating_sub(started.elapsed()));
    let remaining = Settings { time_limit, ..*settings };
    let control = Problem::new(source, &target, Pipeline::none(), &remaining, progress);
    let distances = (&from, &hop_distances(&shapeless.t(), k)?);
    let (_, by_chance) = couple(&control, "control", distances, epsilon, CONTROL_STEPS)?;
    let distortion = distortions[distortions.len() - 1];
    let chance_distortion = by_chance[by_chance.len() - 1];
    let compared_distortion = match distortions.get(by_chance.len() - 1) {
        Some(&after_as_many_steps) if control.is_out_of_time() => after_as_many_steps,
        _ => distortion,
    };

    let moved = narrow(&(product(&plan, &widen(&target.vectors)) * rows as f64));
    let source = Embeddings { payload: source.payload.clone(), ..Embeddings::new(None, moved)? };
    Ok(Coupled { source, target, distortion, chance_distortion, effort, compared_distortion })
}

/// The Gromov-Wasserstein plan, and the distortion after each step as a share of the uniform plan's.
fn couple(
    problem: &Problem,
    task: &str,
    (from, to): (&Array2<f64>, &Array2<f64>),
    epsilon: f64,
    steps: usize,
) -> Result<(Array2<f64>, Vec<f64>)> {
    let (rows, columns) = (from.nrows(), to.nrows());
    let mean_squares =
        |distances: &Array2<f64>| distances.pow2().sum_axis(Axis(1)) / distances.nrows() as f64;
    let constant = mean_squares(from).insert_axis(Axis(1)) + mean_squares(to);
    let distortions =
        |plan: &Array2<f64>| Ok(par_product(&par_product(from, plan)?, to)? * -2.0 + &constant);

    let mut plan = Array2::from_elem((rows, columns), 1.0 / (rows * columns) as f64);
    let (mut local, mut potentials): (Array2<f64>, _) =
        (distortions(&plan)?, Array1::zeros(columns));
    let uniform = (&local * &plan).sum().max(f64::MIN_POSITIVE);
    let mut shares = Vec::new();
    problem.iterate(task, rows, steps, |_| {
        let next = Sinkhorn { epsilon, mass: 1.0, tolerance: 1e-9 }
            .plan_from(&local * 2.0, &mut potentials)?;
        let change = ((&next - &plan).pow2().sum() / plan.pow2().sum()).sqrt();
        (local, plan) = (distortions(&next)?, next);
        let objective = (&local * &plan).sum();
        shares.push(objective / uniform);
        Ok(Outcome { objective, is_done: change <= SETTLED })
    })?;
    Ok((plan, shares))
}

/// Hop counts in the graph that links each row to its `k` most correlated rows, itself among
/// them, divided by the largest. Rows with no path between them are the farthest apart.
fn hop_distances(rows: &ArrayRef2<f32>, k: usize) -> Result<Array2<f64>> {
    let count = rows.nrows();
    let mut standard = rows.as_standard_layout().mapv(f64::from);
    standard -= &(standard.sum_axis(Axis(1)) / rows.ncols() as f64).insert_axis(Axis(1));
    unit(flat_mut(&mut standard), rows.ncols());
    let standard = narrow(&standard);
    let mut links = vec![Vec::new(); count];
    for (row, nearest) in
        Index::new(standard.view())?.search().top(&standard, k)?.iter().enumerate()
    {
        for other in nearest {
            links[row].push(other.row);
            links[other.row].push(row);
        }
    }
    let hops = parallel::map(0..count, |start| {
        let (mut hops, mut queue) = (vec![None; count], VecDeque::from([(start, 0_u32)]));
        hops[start] = Some(0);
        while let Some((row, distance)) = queue.pop_front() {
            for &next in &links[row] {
                if hops[next].is_none() {
                    hops[next] = Some(distance + 1);
                    queue.push_back((next, distance + 1));
                }
            }
        }
        Ok(hops)
    })?;
    let farthest = f64::from(hops.iter().flatten().flatten().copied().max().unwrap_or(0).max(1));
    Ok(Array2::from_shape_fn((count, count), |(i, j)| {
        hops[i][j].map_or(1.0, |hops| f64::from(hops) / farthest)
    }))
}
