//! The handle that a stage is fitted over. All fusion and threading of stages is here.
//!
//! A step is not applied when it is pushed. It waits for the next pass, which applies it to each
//! block and gathers the next moments while the block is in cache. The first pass runs while
//! the input is parsed, and the last steps run while the output is formatted.

use ndarray::{Array2, ArrayRef2};
use twox_hash::XxHash3_64;

use crate::{
    Batches, Progress, Result, Transform,
    linalg::rows::flat,
    space::{
        Noise,
        moments::{Detail, Gatherer, Moments, Totals},
        transform::Step,
    },
    stream::Store,
};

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

/// The rows as they reach the current stage.
pub(super) struct Fitting<'a, 'p> {
    /// The rows until the first pass has moved them to the store.
    input: Option<Batches<'a>>,
    store: Store,
    pending: Transform,
    /// The moments of the rows after the pending steps, if they are known without a pass.
    known: Option<(Moments, Detail)>,
    progress: &'p dyn Progress,
    pub fitted: Fitted,
    /// What the progress bar calls the current stage.
    pub task: String,
    /// How much the current stage's pass gathers.
    pub detail: Detail,
    /// Whether the current stage may leave the input's axes.
    pub may_rotate: bool,
    pub seed: u64,
}

impl<'a, 'p> Fitting<'a, 'p> {
    pub fn new(input: Batches<'a>, store: Store, seed: u64, progress: &'p dyn Progress) -> Self {
        let transform = Transform::identity(input.shape().dim);
        Self {
            input: Some(input),
            store,
            pending: transform.clone(),
            known: None,
            progress,
            fitted: Fitted {
                transform,
                rows: 0,
                fingerprint: 0,
                capped: Vec::new(),
                noise: Noise::FRESH,
            },
            task: String::new(),
            detail: Detail::Mean,
            may_rotate: false,
            seed,
        }
    }

    /// The fit, and the rows after all its steps.
    pub fn finish(self) -> Result<(Fitted, Batches<'a>)> {
        let rows = self.input.unwrap_or_else(|| self.store.into_batches());
        Ok((self.fitted, self.pending.stream(rows)?))
    }

    pub fn width(&self) -> usize {
        self.pending.output_dim()
    }

    pub fn noise(&mut self) -> &mut Noise {
        &mut self.fitted.noise
    }

    pub fn note(&self, text: &str) {
        self.progress.note(text);
    }

    /// Ends the job if it has been cancelled.
    pub fn proceed(&self) -> Result<()> {
        self.progress.proceed(0)
    }

    pub fn push(&mut self, mut step: Step) {
        self.known = None;
        if let Some(folded) = self.pending.steps().last().and_then(|last| last.folded_with(&step)) {
            self.pending.pop_linear();
            self.fitted.transform.pop_linear();
            step = folded;
        }
        self.pending.extend([step.clone()]);
        self.fitted.transform.extend([step]);
    }

    pub fn moments(&mut self) -> Result<Moments> {
        let detail = self.detail;
        if let Some((moments, _)) = self.known.take().filter(|(_, known)| *known >= detail) {
            return Ok(moments);
        }
        let gatherer = Gatherer::new(self.width(), detail);
        let mut totals = Totals::default();
        self.single_pass(|block, index| gatherer.gather(block, index), |sums| totals.add(sums))?;
        gatherer.finish(totals)
    }

    /// Spares the next stage a pass, where the moments after the last step follow from those before.
    pub fn remember(&mut self, moments: Moments) {
        self.known = Some((moments, self.detail));
    }

    /// A pass for a stage that makes only one. A last matrix stays pending, and is applied to a
    /// copy of each block, so that the stage's own matrix can fold into it.
    pub fn single_pass<U: Send>(
        &mut self,
        gather: impl Fn(&ArrayRef2<f32>, usize) -> Result<U> + Sync,
        merge: impl FnMut(U) + Send,
    ) -> Result<()> {
        let Some(matrix) = self.pending.pop_linear() else { return self.pass(gather, merge) };
        let last = Transform::identity(self.width()).with([matrix]);
        self.pass(|block, index| gather(&last.map(block.to_owned()), index), merge)?;
        self.pending = last;
        Ok(())
    }

    /// Runs `gather` on every block and its index in parallel, and `merge` on the results in order.
    pub fn pass<U: Send>(
        &mut self,
        gather: impl Fn(&ArrayRef2<f32>, usize) -> Result<U> + Sync,
        mut merge: impl FnMut(U) + Send,
    ) -> Result<()> {
        let (progress, caught_up) = (self.progress, Transform::identity(self.width()));
        let pending = std::mem::replace(&mut self.pending, caught_up);
        let work = |block: Array2<f32>, index| {
            progress.proceed(block.nrows())?;
            let block = pending.map(block);
            gather(&block, index).map(|part| (block, part))
        };
        let Some(input) = self.input.take() else {
            progress.begin(&self.task, Some(self.store.rows()));
            return self.store.pass(!pending.steps().is_empty(), work, merge);
        };
        progress.begin("reading", input.shape().rows);
        self.store.load(
            input,
            |block, index| {
                let fingerprint = fingerprint(&block);
                work(block, index).map(|(block, part)| (block, (part, fingerprint)))
            },
            |(part, fingerprint)| {
                merge(part);
                self.fitted.fingerprint = self.fitted.fingerprint.wrapping_add(fingerprint);
            },
        )?;
        self.fitted.rows = self.store.rows();
        Ok(())
    }
}

/// A sum over rows, so that shards and their concatenation have the same fingerprint.
fn fingerprint(block: &ArrayRef2<f32>) -> u64 {
    let rows = flat(block).chunks_exact(block.ncols());
    rows.map(|row| XxHash3_64::oneshot(bytemuck::cast_slice(row))).fold(0, u64::wrapping_add)
}
