//! A pipeline with its options, and the ways to run it.

use std::{collections::BTreeMap, num::NonZeroUsize};

use serde::{Deserialize, Serialize};

use super::{Noise, Pipeline, Resources, Store, driver, sample::Reservoir};
use crate::{Batches, Embeddings, Result, Transform, error::require, transform::Step};

/// The seed of every random choice, unless another is given.
pub const DEFAULT_SEED: u64 = 0;

/// Everything that decides a normalization's result. Transforms and references store it.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Recipe {
    /// The stages.
    pub pipeline: Pipeline,
    /// Stay in the input's axes, where `SN` would turn to the principal ones.
    pub keep_basis: bool,
    /// Fit on only the first rows.
    pub fit_rows: Option<NonZeroUsize>,
    /// Fit on a random sample of this many rows.
    pub sample: Option<NonZeroUsize>,
    /// The seed of that sample.
    pub seed: u64,
    /// Use only the first rows of the input, and drop the others.
    pub max_vocab: Option<NonZeroUsize>,
}

/// A transform, and what fitting it found.
#[derive(Debug, Clone, PartialEq)]
pub struct Fitted {
    /// The result.
    pub transform: Transform,
    /// The number of rows that it was fitted on; 0 if no stage learns from rows.
    pub rows: usize,
    /// A hash of those rows' values.
    pub fingerprint: u64,
    /// How many singular values each `SN` capped, in order.
    pub capped: Vec<usize>,
    pub(crate) noise: Noise,
}

impl Fitted {
    pub(super) fn nothing(dim: usize) -> Self {
        let transform = Transform::identity(dim);
        Self { transform, rows: 0, fingerprint: 0, capped: Vec::new(), noise: Noise::FRESH }
    }

    /// The notes that a transform file keeps of how it came about.
    pub fn provenance(&self, recipe: &Recipe) -> BTreeMap<String, String> {
        let notes = [
            ("pipeline", recipe.pipeline.to_string()),
            ("recipe", serde_json::json!(recipe).to_string()),
            ("rows", self.rows.to_string()),
            ("fingerprint", format!("{:016x}", self.fingerprint)),
        ];
        notes.into_iter().map(|(key, value)| (key.to_owned(), value)).collect()
    }
}

impl From<Pipeline> for Recipe {
    fn from(pipeline: Pipeline) -> Self {
        Self { pipeline, ..Self::default() }
    }
}

impl Recipe {
    /// Normalizes rows in memory, and returns them with the fit.
    pub fn normalize(&self, embeddings: &Embeddings) -> Result<(Fitted, Embeddings)> {
        let (fitted, output) = self.run(embeddings.into(), &Resources::default())?;
        Ok((fitted, output.collect()?))
    }

    /// Fits to a stream, and returns the fit with the normalized stream.
    pub fn run<'a>(
        &self,
        mut input: Batches<'a>,
        resources: &Resources,
    ) -> Result<(Fitted, Batches<'a>)> {
        let needs_no_store = self.pipeline.fits_in_one_pass() || self.sample.is_some();
        // `fit_rows` cuts a batch in two, and every kind of input must round alike.
        let spare = input.take_spare().filter(|_| needs_no_store && self.fit_rows.is_none());
        let input = input.take(self.max_vocab);
        if spare.is_some() || !self.pipeline.needs_fitting() {
            let unfitted = || Ok(self.without_rows(input.shape().dim));
            let fitted = spare.map_or_else(unfitted, |spare| self.fit(spare, resources))?;
            let output = fitted.transform.stream(input)?;
            return Ok((fitted, output));
        }
        let fit_rows = self.fit_rows.map_or(usize::MAX, NonZeroUsize::get);
        let ((fitted, store, pending), rest) = input.split(fit_rows, |head| match self.sample {
            None => {
                let store = Store::new(head.shape(), resources, 1)?;
                self.fit_all(head, store, resources)
            }
            Some(size) => {
                let mut store = Store::new(head.shape(), resources, 3)?;
                let fitted = self.fit_sample(head, size, resources, |batch| store.push(batch))?;
                let pending = fitted.transform.clone();
                Ok((fitted, store, pending))
            }
        })?;
        let mut output = pending.stream(store.into_batches())?;
        if self.fit_rows.is_some() {
            output = output.chain(fitted.transform.stream(rest)?);
        }
        Ok((fitted, output))
    }

    /// Fits to a stream, reading no more of it than the recipe needs.
    pub fn fit(&self, input: Batches, resources: &Resources) -> Result<Fitted> {
        let input = input.take(self.max_vocab).take(self.fit_rows).without_words();
        if !self.pipeline.needs_fitting() {
            let dim = input.shape().dim;
            input.consume(|_, _| Ok(()), Ok)?;
            return Ok(self.without_rows(dim));
        }
        match self.sample {
            Some(size) => self.fit_sample(input, size, resources, |_| Ok(())),
            None => self.fit_and_discard(input, resources, 1),
        }
    }

    fn without_rows(&self, dim: usize) -> Fitted {
        let mut fitted = Fitted::nothing(dim);
        fitted.transform.extend(self.pipeline.stages.first().map(|_| Step::Unit));
        fitted
    }

    fn fit_and_discard(
        &self,
        input: Batches,
        resources: &Resources,
        memory_shares: usize,
    ) -> Result<Fitted> {
        let store = Store::new(input.shape(), resources, memory_shares)?;
        let store = if self.pipeline.fits_in_one_pass() { store.discarding() } else { store };
        Ok(self.fit_all(input, store, resources)?.0)
    }

    fn fit_all(
        &self,
        input: Batches,
        store: Store,
        resources: &Resources,
    ) -> Result<(Fitted, Store, Transform)> {
        driver::fit(
            &self.pipeline.unrolled(),
            self.keep_basis,
            input.reborrow(),
            store,
            resources.progress,
        )
    }

    /// Draws the sample, showing every batch to `keep` on the way, and fits on it. The sample,
    /// its working copy and whatever `keep` holds get a third of the memory each.
    fn fit_sample(
        &self,
        input: Batches,
        size: NonZeroUsize,
        resources: &Resources,
        mut keep: impl FnMut(Embeddings) -> Result<()> + Send,
    ) -> Result<Fitted> {
        let (shape, size) = (input.shape(), size.get());
        let most = resources.room_for_rows(shape.dim)? / 3 / (shape.dim * size_of::<f32>());
        require!(
            size.min(shape.rows.unwrap_or(size)) <= most,
            "--sample {size} does not fit in memory, which has room for {most} sampled rows\n  \
             lower it, raise --max-memory, or leave it out to fit on all rows from disk"
        );
        let mut reservoir = Reservoir::new(size, shape.dim, self.seed);
        input.reborrow().tracked("sampling", resources.progress).consume(
            |_, batch| Ok(batch),
            |batch| {
                reservoir.offer(&batch);
                keep(batch)
            },
        )?;
        self.fit_and_discard((&reservoir.into_sample()).into(), resources, 3)
    }
}
