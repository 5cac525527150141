//! What every aligner is given, and the chores that they share.

use std::{cell::RefCell, num::NonZeroUsize, time::Instant};

use ndarray::{Array2, ArrayRef2};
use rand::SeedableRng;
use rand_chacha::ChaCha8Rng;

use super::{Alignment, Effort, Settings};
use crate::{
    Batches, Embeddings, Pipeline, Progress, Recipe, Resources, Result, Transform,
    space::transform::Step,
};

pub(super) struct Problem<'a> {
    pub source: &'a Embeddings,
    pub target: &'a Embeddings,
    pub settings: &'a Settings,
    pub progress: &'a dyn Progress,
    preprocessing: Pipeline,
    started: Instant,
    effort: RefCell<Vec<Effort>>,
}

impl<'a> Problem<'a> {
    pub fn new(
        source: &'a Embeddings,
        target: &'a Embeddings,
        preprocessing: Pipeline,
        settings: &'a Settings,
        progress: &'a dyn Progress,
    ) -> Self {
        Self {
            source,
            target,
            settings,
            progress,
            preprocessing,
            started: Instant::now(),
            effort: RefCell::default(),
        }
    }

    /// Both sides under the method's own preprocessing.
    pub fn sides(&self) -> Result<(Side<'a>, Side<'a>)> {
        self.sides_under(self.preprocessing.clone())
    }

    pub fn sides_under(&self, pipeline: Pipeline) -> Result<(Side<'a>, Side<'a>)> {
        let recipe = Recipe::from(pipeline);
        let side = |embeddings: &'a Embeddings| {
            let (fitted, _unread) = recipe.run(embeddings.into(), &Resources::default())?;
            Ok(Side { embeddings, transform: fitted.transform })
        };
        Ok((side(self.source)?, side(self.target)?))
    }

    pub fn rate(&self) -> f64 {
        self.settings.rate.expect("a method with a rate has a default one")
    }

    pub fn search_rows(&self, default: usize) -> usize {
        self.settings.search_rows.map_or(default, NonZeroUsize::get)
    }

    pub fn steps(&self, default: usize) -> usize {
        self.settings.steps.map_or(default, NonZeroUsize::get)
    }

    pub fn random(&self) -> ChaCha8Rng {
        ChaCha8Rng::seed_from_u64(self.settings.seed)
    }

    pub fn is_out_of_time(&self) -> bool {
        self.has_spent(1.0)
    }

    /// Whether this share of any time limit has passed.
    pub fn has_spent(&self, share: f64) -> bool {
        self.settings.time_limit.is_some_and(|limit| {
            self.started.elapsed().as_secs_f64() >= share * limit.as_secs_f64()
        })
    }

    /// Calls `step` until it says to stop, it has run `most` times, or the time is up. Shows the
    /// objective that each step returns, and records the effort.
    pub fn iterate(
        &self,
        task: &str,
        rows: usize,
        most: usize,
        mut step: impl FnMut(usize) -> Result<Outcome>,
    ) -> Result<()> {
        self.progress.begin(task, Some(most).filter(|&most| most < usize::MAX));
        let started = Instant::now();
        let (mut steps, mut last) = (0, Outcome { objective: f64::NAN, is_done: false });
        while steps < most && !last.is_done && (steps == 0 || !self.is_out_of_time()) {
            last = step(steps)?;
            steps += 1;
            self.progress.status(&format!("objective {:.5} on {rows} rows", last.objective));
            self.progress.proceed(1)?;
        }
        self.effort.borrow_mut().push(Effort {
            rows,
            steps,
            time: started.elapsed(),
            objective: last.objective,
        });
        Ok(())
    }

    /// Closes the last iteration with the objective of the map that is kept.
    pub fn record_kept(&self, objective: f64) {
        if let Some(effort) = self.effort.borrow_mut().last_mut() {
            effort.objective = objective;
        }
    }

    pub fn solved(&self, source: Transform, target: Transform) -> Alignment {
        Alignment { source, target, effort: self.effort() }
    }

    /// Closes the record of steps.
    pub fn effort(&self) -> Vec<Effort> {
        if self.is_out_of_time() {
            self.progress.note("the time limit was reached, so this is the best map so far");
        }
        self.effort.take()
    }
}

/// What one step of an iteration came to.
pub(super) struct Outcome {
    pub objective: f64,
    pub is_done: bool,
}

/// The map with the highest score so far.
pub(super) struct Best<T> {
    pub score: f64,
    pub map: T,
}

impl<T> Best<T> {
    /// Holds `start` until a map is scored.
    pub fn new(start: T) -> Self {
        Self { score: f64::NEG_INFINITY, map: start }
    }

    /// Keeps `map` if it scores higher, and says whether it did. A NaN never does.
    pub fn offer(&mut self, score: f64, map: T) -> bool {
        let is_better = score > self.score;
        if is_better {
            *self = Self { score, map };
        }
        is_better
    }
}

/// One side's rows, preprocessed only as they are asked for.
pub(super) struct Side<'a> {
    embeddings: &'a Embeddings,
    pub transform: Transform,
}

impl Side<'_> {
    pub fn len(&self) -> usize {
        self.embeddings.rows()
    }

    /// The first `count` rows, or all of them.
    pub fn head(&self, count: usize) -> Result<Array2<f32>> {
        let rows = Batches::from(self.embeddings).take(NonZeroUsize::new(count)).bare();
        Ok(self.transform.stream(rows)?.collect()?.vectors)
    }

    pub fn rows(&self, rows: &[usize]) -> Result<Array2<f32>> {
        Ok(self.transform.apply(&self.embeddings.select(rows))?.vectors)
    }

    /// The preprocessing, followed by a linear map.
    pub fn mapped(self, matrix: &ArrayRef2<f64>) -> Transform {
        self.transform.with([Step::linear(matrix)])
    }
}
