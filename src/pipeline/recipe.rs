//! A pipeline with its options, and the ways to run it.

use std::{collections::BTreeMap, num::NonZeroUsize, sync::Arc};

use serde::{Deserialize, Serialize};

use super::{Fitted, Needs, Pipeline, Term, fitting::Fitting};
use crate::{
    Batches, Embeddings, Error, Progress, Resources, Result, Shape, Silent,
    error::require,
    progress::Muted,
    space::moments::Detail,
    stream::{Arena, Reservoir, Store},
};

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
    /// The seed of that sample, and of `R` and `ITQ`.
    pub seed: u64,
    /// Use only the first rows of the input, and drop the others.
    pub max_vocab: Option<NonZeroUsize>,
}

impl Fitted {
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
    /// Refuses an option that these recipes share, and that none of their stages would heed.
    pub fn refuse_idle_options(recipes: &[Self]) -> Result<()> {
        let Some(first) = recipes.first() else { return Ok(()) };
        let rotates = recipes.iter().any(|recipe| recipe.pipeline.beta().is_some());
        let learns = recipes.iter().any(|recipe| recipe.pipeline.needs_fitting());
        for (option, is_idle, why) in [
            ("keep_basis", first.keep_basis && !rotates, "it only keeps SN from rotating"),
            ("fit_rows", first.fit_rows.is_some() && !learns, "no stage learns from the rows"),
            ("sample", first.sample.is_some() && !learns, "no stage learns from the rows"),
        ] {
            require!(!is_idle, Error::inapplicable(option, format!("has no effect: {why}")));
        }
        Ok(())
    }

    /// Normalizes rows in memory, and returns them with the fit.
    pub fn normalize(&self, embeddings: &Embeddings) -> Result<(Fitted, Embeddings)> {
        self.normalize_muted(embeddings, &Silent)
    }

    /// The same, for a part of a job that `progress` may cancel.
    pub(crate) fn normalize_muted(
        &self,
        rows: &Embeddings,
        progress: &dyn Progress,
    ) -> Result<(Fitted, Embeddings)> {
        let (fitted, normalized) = self.run_in_memory(rows.into(), &Muted(progress))?;
        Ok((
            fitted,
            Embeddings { payload: rows.payload.select(0..normalized.rows()), ..normalized },
        ))
    }

    /// Fits to a stream, and returns the fit with the normalized vectors, without their words.
    pub fn run_in_memory(
        &self,
        input: Batches,
        progress: &dyn Progress,
    ) -> Result<(Fitted, Embeddings)> {
        let input = input.reborrow().take(self.max_vocab).bare();
        let shape = input.shape();
        let keeps_all = self.shares() == 1 && !self.fits_in_one_pass();
        let Some(rows) = shape.rows.filter(|_| keeps_all) else {
            let (fitted, output) =
                self.run(input, &Resources { progress, ..Resources::default() })?;
            return Ok((fitted, output.tracked("normalizing", progress).collect()?));
        };
        self.pipeline.output_dim(shape.dim)?;
        Resources::require_memory([shape], 1.0)?;
        let arena = Arc::new(Arena::new(rows * shape.dim));
        let (fitted, output) =
            self.fit_over(input, Store::in_arena(shape, Arc::clone(&arena)), progress)?;
        Ok((fitted, arena.collect(output.tracked("normalizing", progress))?))
    }

    /// Fits to a stream, and returns the fit with the normalized stream.
    pub fn run<'a>(
        &self,
        input: Batches<'a>,
        resources: &Resources,
    ) -> Result<(Fitted, Batches<'a>)> {
        let input = input.take(self.max_vocab);
        self.check(input.shape(), resources)?;
        // Rows that fitting must hold anyway are normalized where they lie.
        let holds_all = self.shares() == 1 && (!self.fits_in_one_pass() || input.again().is_none());
        if holds_all || !self.pipeline.needs_fitting() {
            return self.fit_stages(input, true, resources);
        }
        let (first, second) = input.twice(self.fit_rows, self.shares(), resources)?;
        let fitted = self.fit(first, resources)?;
        let output = fitted.transform.stream(second)?;
        Ok((fitted, output))
    }

    /// Fits to a stream, reading no more of it than the recipe needs.
    pub fn fit(&self, input: Batches, resources: &Resources) -> Result<Fitted> {
        let input = input.take(self.max_vocab).take(self.fit_rows).bare();
        self.check(input.shape(), resources)?;
        let keeps_rows = !self.fits_in_one_pass();
        let Some(size) = self.sample else {
            let (fitted, rows) = self.fit_stages(input, keeps_rows, resources)?;
            if !self.pipeline.needs_fitting() {
                // Nothing has read the input, and a damaged one must not pass.
                rows.consume(|_, _| Ok(()), Ok)?;
            }
            return Ok(fitted);
        };
        let mut reservoir = Reservoir::new(size.get(), input.shape().dim, self.seed);
        let input = input.reborrow().tracked("sampling", resources.progress);
        input.consume(
            |batch, _| Ok(batch),
            |batch| {
                reservoir.offer(&batch);
                Ok(())
            },
        )?;
        Ok(self.fit_stages((&reservoir.into_sample()).into(), keeps_rows, resources)?.0)
    }

    /// Where only some rows are fitted on, they, their working copy and the input each get a
    /// third of the memory.
    fn shares(&self) -> usize {
        if self.fit_rows.or(self.sample).is_some() { 3 } else { 1 }
    }

    fn check(&self, shape: Shape, resources: &Resources) -> Result<()> {
        self.pipeline.output_dim(shape.dim)?;
        let Some(size) = self.sample.map(NonZeroUsize::get) else { return Ok(()) };
        let room = resources.room_for_rows(shape)? / self.shares() / size_of::<f32>() / shape.dim;
        require!(
            size.min(shape.rows.unwrap_or(size)) <= room,
            Error::SampleTooLarge { size, room }
        );
        Ok(())
    }

    fn fits_in_one_pass(&self) -> bool {
        let terms = self.pipeline.unrolled();
        let needs: Vec<_> = terms.iter().map(|term| term.stage.needs()).collect();
        let mut runs = needs.split(|&needs| needs == Needs::Nothing).filter(|run| !run.is_empty());
        match (runs.next(), runs.next()) {
            (Some([only]), None) => *only != Needs::Rows,
            (Some([Needs::Shift, Needs::Shift | Needs::Moments(_)]), None) => true,
            (first, _) => first.is_none(),
        }
    }

    fn fit_stages<'a>(
        &self,
        input: Batches<'a>,
        keeps_rows: bool,
        resources: &Resources,
    ) -> Result<(Fitted, Batches<'a>)> {
        let mut room = None;
        if self.pipeline.needs_fitting() {
            let mut shape = input.shape();
            shape.buffer_bytes += self.pipeline.working_memory(shape)?;
            room = Some(resources.room_for_rows(shape)? / self.shares());
        }
        let store = Store::new(input.shape(), room.filter(|_| keeps_rows), resources);
        self.fit_over(input, store, resources.progress)
    }

    fn fit_over<'a>(
        &self,
        input: Batches<'a>,
        store: Store,
        progress: &dyn Progress,
    ) -> Result<(Fitted, Batches<'a>)> {
        let mut rows = Fitting::new(input, store, self.seed, progress);
        let terms = self.pipeline.unrolled();
        let rotating = terms.iter().rposition(|term| term.beta().is_some());
        for (index, term) in terms.iter().enumerate() {
            let next = terms.get(index + 1).filter(|_| term.stage.needs() == Needs::Shift);
            rows.detail = detail_for(next.unwrap_or(term));
            // A later stage may magnify the weak directions that this one keeps.
            let later = &terms[index + 1 + usize::from(next.is_some())..];
            if rows.detail == Detail::Gram
                && later.iter().any(|term| detail_for(term) > Detail::Mean)
            {
                rows.detail = Detail::ExactGram;
            }
            rows.may_rotate = !self.keep_basis && rotating == Some(index);
            rows.task = format!("stage {}/{}", index + 1, terms.len());
            term.stage.fit(&mut rows)?;
        }
        rows.finish()
    }
}

fn detail_for(term: &Term) -> Detail {
    match term.stage.needs() {
        Needs::Moments(detail) => detail,
        Needs::Nothing | Needs::Shift | Needs::Pass | Needs::Rows => Detail::Mean,
    }
}
