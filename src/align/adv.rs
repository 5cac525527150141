//! `adv`: adversarial training with refinement (Conneau, Lample, Ranzato, Denoyer and Jégou 2018).
//!
//! A discriminator learns to tell mapped sources from targets, and the map, which starts as the
//! identity, learns to fool it. Procrustes on induced pairs then refines the best map.

use std::num::NonZeroUsize;

use ndarray::{Array2, Axis, concatenate, s};
use rand::Rng;
use rand_chacha::ChaCha8Rng;

use super::{
    Alignment, Induction, Problem,
    discriminator::Discriminator,
    problem::{Best, Outcome, Side},
    procrustes,
};
use crate::{
    Error, Result,
    error::require,
    linalg::{
        add_product, par_product, product,
        rows::{all_finite, dot, flat, flat_mut, gather, squared_length, unit},
    },
    space::transform::{narrow, widen},
};

/// The published 2,048 cost forty times as much.
const HIDDEN: usize = 256;
const MAX_HIDDEN: usize = 8_192;
const POOL_ROWS: usize = 75_000;
const EPOCHS: usize = 5;
/// An epoch has a step for each row of the pool, within these bounds.
const EPOCH_STEPS: [usize; 2] = [2_000, 31_250];
/// Rows of each side a step.
const BATCH: usize = 32;
const DISCRIMINATOR_STEPS: usize = 5;
const DROPOUT: f64 = 0.1;
const SMOOTHING: f32 = 0.1;
/// How strongly each step pulls the map back towards a rotation.
const ORTHOGONALITY: f32 = 0.001;
const DECAY: f32 = 0.98;
/// The typical length of the fastText rows that the published rates suit.
const ROW_LENGTH: f64 = 5.0;
const INDUCED_ROWS: usize = 15_000;
const REFINEMENTS: usize = 5;
/// The share of a time limit after which refinement starts.
const TRAINING_SHARE: f64 = 0.9;

pub(super) fn align(problem: &Problem) -> Result<Alignment> {
    let hidden = problem.settings.hidden.map_or(HIDDEN, NonZeroUsize::get);
    require!(
        hidden <= MAX_HIDDEN,
        Error::out_of_range("the hidden width", format!("at most {MAX_HIDDEN}"), hidden)
    );
    let (source, target) = problem.sides()?;
    let rows = problem.search_rows(POOL_ROWS);
    let (x, y) = (pool(&source, rows)?, pool(&target, rows)?);
    let mut random = problem.random();
    let mut game = Game {
        discriminator: Discriminator::new(y.ncols(), hidden, &mut random),
        map: Array2::from_shape_fn((x.ncols(), y.ncols()), |(row, column)| {
            f32::from(row == column)
        }),
        rate: problem.rate() as f32,
        x: &x,
        y: &y,
        random,
    };
    let mut best = Best::new(widen(&game.map));
    let mut objective = induce(&x, &y, &best.map, problem)?.1;
    best.score = objective;
    let steps = problem.steps(x.nrows().clamp(EPOCH_STEPS[0], EPOCH_STEPS[1]));
    let mut setbacks = 0;
    for _ in 0..EPOCHS {
        problem.iterate("adversarial", x.nrows(), steps, |_| {
            game.step();
            Ok(Outcome { objective, is_done: problem.has_spent(TRAINING_SHARE) })
        })?;
        if !all_finite(flat(&game.map)) {
            problem.progress.note("training diverged, so the rate may be too high");
            break;
        }
        objective = induce(&x, &y, &widen(&game.map), problem)?.1;
        problem.record_kept(objective);
        game.rate *= DECAY;
        if !best.offer(objective, widen(&game.map)) {
            setbacks += 1;
            game.rate /= if setbacks > 1 { 2.0 } else { 1.0 };
        }
        if problem.has_spent(TRAINING_SHARE) {
            break;
        }
    }

    let mut pairs = induce(&x, &y, &best.map, problem)?.0;
    problem.iterate("refining", pairs.len(), REFINEMENTS, |_| {
        let map = procrustes(&x, &y, &pairs)?;
        (pairs, objective) = induce(&x, &y, &map, problem)?;
        best.offer(objective, map);
        Ok(Outcome { objective, is_done: false })
    })?;
    problem.record_kept(best.score);
    Ok(problem.solved(source.mapped(&best.map), target.transform))
}

/// A side's first rows, under one factor that gives them the usual length.
fn pool(side: &Side, rows: usize) -> Result<Array2<f32>> {
    let rows = side.head(rows)?;
    let length =
        (squared_length(flat(&rows)) / rows.nrows() as f64).sqrt().max(f64::MIN_POSITIVE.sqrt());
    Ok(rows.mapv_into(|value| (f64::from(value) * ROW_LENGTH / length) as f32))
}

/// The best target by CSLS for each of the first sources, and those pairs' mean cosine.
fn induce(
    x: &Array2<f32>,
    y: &Array2<f32>,
    map: &Array2<f64>,
    problem: &Problem,
) -> Result<(Vec<(usize, usize)>, f64)> {
    let head = |rows: &Array2<f32>| rows.slice(s![..INDUCED_ROWS.min(rows.nrows()), ..]).to_owned();
    let (mut x, mut y) = (par_product(&head(x), &narrow(map))?, head(y));
    for side in [&mut x, &mut y] {
        unit(flat_mut(side), map.ncols());
    }
    let (mut pairs, _) = Induction::default().step(&x, &y, 1.0, &mut problem.random())?;
    pairs.truncate(x.nrows());
    let sum: f64 =
        pairs.iter().map(|&(i, j)| f64::from(dot(flat(&x.row(i)), flat(&y.row(j))))).sum();
    Ok((pairs, sum / x.nrows() as f64))
}

struct Game<'a> {
    x: &'a Array2<f32>,
    y: &'a Array2<f32>,
    discriminator: Discriminator,
    map: Array2<f32>,
    rate: f32,
    random: ChaCha8Rng,
}

impl Game<'_> {
    fn draw(&mut self, side: &Array2<f32>) -> Array2<f32> {
        gather(side, &[(); BATCH].map(|()| self.random.random_range(0..side.nrows())))
    }

    fn step(&mut self) {
        let labels = [[1.0 - SMOOTHING; BATCH], [SMOOTHING; BATCH]];
        for _ in 0..DISCRIMINATOR_STEPS {
            let (sources, targets) = (self.draw(self.x), self.draw(self.y));
            let mut rows = concatenate![Axis(0), product(&sources, &self.map), targets];
            let dropped = (DROPOUT * f64::from(u32::MAX)) as u32;
            rows.mapv_inplace(|value| {
                value * f32::from(self.random.random::<u32>() > dropped) / (1.0 - DROPOUT) as f32
            });
            self.discriminator.train(rows, labels.as_flattened());
        }
        // The targets are the other half of this batch, but they do not depend on the map.
        let sources = self.draw(self.x);
        let gradient = self.discriminator.gradient_at(product(&sources, &self.map), &labels[1]);
        add_product(&mut self.map, &sources.t(), &(gradient * (-self.rate / 2.0)));

        let excess = product(&self.map.t(), &self.map) * -ORTHOGONALITY;
        let mut next = &self.map * (1.0 + ORTHOGONALITY);
        add_product(&mut next, &self.map, &excess);
        self.map = next;
    }
}
