//! A lazy stream of rows, which joins readers, pipelines and writers.

use std::{num::NonZeroUsize, sync::Arc};

use crate::{
    Dtype, Embeddings, Error, Progress, Result, linalg::rows::flat, parallel, space::Payload, sys,
};

/// The rows of a batch: one block, unless it ends early.
pub(crate) const BATCH_ROWS: usize = crate::space::moments::BLOCK_ROWS;

/// A reader ends a batch early once its rows take this many bytes beyond what their numbers need.
pub(crate) const PAYLOAD_BYTES: usize = 256 << 10;

/// A batch that is yet to be made. Jobs are drawn in order and run in parallel.
pub(crate) struct Job<'a> {
    /// Rows before repairing drops any.
    pub rows: usize,
    /// Whether the batch before ended early, so that these rows are summed together with it.
    pub continues: bool,
    pub run: Box<dyn FnOnce() -> Result<Embeddings> + Send + 'a>,
}

pub(crate) type Jobs<'a> = Box<dyn Iterator<Item = Job<'a>> + Send + 'a>;

impl<'a> Job<'a> {
    pub fn new(rows: usize, run: impl FnOnce() -> Result<Embeddings> + Send + 'a) -> Self {
        Self { rows, continues: false, run: Box::new(run) }
    }

    /// An error that must wait its turn behind those of earlier rows.
    pub fn failed(error: Error) -> Self {
        Self::new(0, || Err(error))
    }

    fn then(self, next: impl FnOnce(Embeddings) -> Result<Embeddings> + Send + 'a) -> Self {
        let run = self.run;
        Self { run: Box::new(|| next(run()?)), ..self }
    }
}

/// What is known of a stream before it is read.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Shape {
    /// The number of rows, if known. A stream that then holds another number ends in an error.
    pub rows: Option<usize>,
    /// The length of each vector.
    pub dim: usize,
    /// Whether the rows have words.
    pub has_words: bool,
    /// Whether a transform has mixed the columns, so that their names no longer hold.
    pub is_rotated: bool,
    /// The type that holds the values: after `Q8` or `BITS` a small one, and else `F32`.
    pub dtype: Dtype,
    /// The memory that its reader and its writer hold, beyond a few batches.
    pub buffer_bytes: usize,
}

/// A stream of small [`Embeddings`]. Nothing is read or computed until it is consumed.
pub struct Batches<'a> {
    pub(super) shape: Shape,
    pub(super) jobs: Jobs<'a>,
    /// Starts the same jobs anew, where that is as cheap as keeping their rows.
    restart: Option<Arc<dyn Fn() -> Jobs<'a> + Send + Sync + 'a>>,
}

impl<'a> Batches<'a> {
    pub(crate) fn new(shape: Shape, jobs: impl Iterator<Item = Job<'a>> + Send + 'a) -> Self {
        Self { shape, jobs: Box::new(jobs.fuse()), restart: None }
    }

    pub(crate) fn with_restart(self, restart: impl Fn() -> Jobs<'a> + Send + Sync + 'a) -> Self {
        Self { restart: Some(Arc::new(restart)), ..self }
    }

    /// What is known of the rows.
    pub fn shape(&self) -> Shape {
        self.shape
    }

    /// Whether it is known to hold at least one row, and no more than one batch.
    pub fn is_one_batch(&self) -> bool {
        self.shape.rows.is_some_and(|rows| (1..=BATCH_ROWS).contains(&rows))
    }

    /// Sets memory aside for the writer that the rows will go to.
    pub(crate) fn reserve(&mut self, bytes: usize) {
        self.shape.buffer_bytes += bytes;
    }

    /// The same rows once more, if their source can be read again.
    pub fn again(&self) -> Option<Self> {
        let restart = self.restart.clone()?;
        Some(Self { shape: self.shape, jobs: restart(), restart: Some(restart) })
    }

    /// Changes the jobs of this reading, and of any later one.
    fn adapt<'b>(
        self,
        shape: Shape,
        change: impl Fn(Jobs<'a>) -> Jobs<'b> + Send + Sync + 'b,
    ) -> Batches<'b>
    where
        'a: 'b,
    {
        let adapted = Batches::new(shape, change(self.jobs));
        match self.restart {
            Some(restart) => adapted.with_restart(move || change(restart())),
            None => adapted,
        }
    }

    /// The same stream under a shorter lifetime, to combine with shorter-lived values.
    #[expect(clippy::map_identity, reason = "it shortens each job's lifetime")]
    pub fn reborrow<'b>(self) -> Batches<'b>
    where
        'a: 'b,
    {
        let shape = self.shape;
        self.adapt(shape, |jobs| Box::new(jobs.map(|job| -> Job<'b> { job })))
    }

    /// Passes every batch, and the index of its first row, through `change`.
    pub(crate) fn map(
        self,
        shape: Shape,
        change: impl Fn(Embeddings, usize) -> Result<Embeddings> + Send + Sync + 'a,
    ) -> Self {
        let change = Arc::new(change);
        self.adapt(shape, move |jobs| {
            let change = Arc::clone(&change);
            Box::new(numbered(jobs).map(move |(first_row, job)| {
                let change = Arc::clone(&change);
                job.then(move |batch| change(batch, first_row))
            }))
        })
    }

    /// Shows every batch of this reading to `observe`, in no fixed order, as it is made.
    pub fn inspect(mut self, observe: impl Fn(&Embeddings) + Send + Sync + 'a) -> Self {
        let (shape, restart) = (self.shape, self.restart.take());
        Self { restart, ..self.map(shape, move |batch, _| Ok(batch).inspect(&observe)) }
    }

    /// Starts a task on `progress` that advances as the stream is consumed.
    pub fn tracked(self, task: &str, progress: &'a dyn Progress) -> Self {
        let shape = self.shape;
        progress.begin(task, shape.rows);
        self.map(shape, |batch, _| progress.proceed(batch.rows()).map(|()| batch))
    }

    /// The vectors alone.
    pub(crate) fn bare(self) -> Self {
        let shape = Shape { has_words: false, ..self.shape };
        self.map(shape, |batch, _| Ok(Embeddings { payload: Payload::default(), ..batch }))
    }

    /// The first `limit` rows, or all of them.
    pub fn take(self, limit: Option<NonZeroUsize>) -> Self {
        let is_cut = |limit: &usize| self.shape.rows.is_none_or(|rows| rows > *limit);
        let Some(limit) = limit.map(NonZeroUsize::get).filter(is_cut) else { return self };
        let shape = Shape { rows: self.shape.rows.map(|_| limit), ..self.shape };
        self.adapt(shape, move |jobs| {
            Box::new(numbered(covering(jobs, limit)).map(move |(first_row, job)| {
                let rows = job.rows.min(limit - first_row);
                Job { rows, ..job }.then(move |batch| Ok(batch.head(rows)))
            }))
        })
    }

    /// Gathers the stream in memory.
    pub fn collect(self) -> Result<Embeddings> {
        /// A header is trusted for only this many times the rows seen so far.
        const TRUST: usize = 32;
        let Shape { rows, dim, has_words, .. } = self.shape;
        let mut payload = Payload::from(has_words.then(Default::default));
        let mut values = Vec::new();
        self.consume(
            |batch, _| Ok(batch),
            |batch| {
                let needed = values.len() + batch.vectors.len();
                if let Some(mut room) = rows.map(|rows| rows * dim).filter(|&room| room >= needed)
                    && needed > values.capacity()
                {
                    while room > TRUST * needed {
                        room /= TRUST;
                    }
                    values.reserve_exact(room - values.len());
                    sys::prefer_huge_pages(values.spare_capacity_mut());
                }
                values.extend_from_slice(flat(&batch.vectors));
                payload.append(&batch.payload);
                Ok(())
            },
        )?;
        Ok(Embeddings::from_values(payload, values, dim))
    }

    /// Runs `work` on the batches in parallel, each with the index of its first row, and gives
    /// the results to `sink` in order.
    pub(crate) fn consume<U: Send>(
        self,
        work: impl Fn(Embeddings, usize) -> Result<U> + Sync,
        mut sink: impl FnMut(U) -> Result<()> + Send,
    ) -> Result<()> {
        parallel::ordered(
            numbered(self.jobs),
            |(first_row, job)| {
                let batch = (job.run)()?;
                (batch.rows() > 0).then(|| work(batch, first_row)).transpose()
            },
            |result| result.map_or(Ok(()), &mut sink),
        )
    }
}

/// Each job with the index of its first row.
fn numbered<'a>(jobs: impl Iterator<Item = Job<'a>>) -> impl Iterator<Item = (usize, Job<'a>)> {
    jobs.scan(0, |next_row, job| Some((std::mem::replace(next_row, *next_row + job.rows), job)))
}

/// The jobs that hold the first `rows` rows. No further one is drawn.
pub(super) fn covering<'a>(
    mut jobs: impl Iterator<Item = Job<'a>>,
    mut rows: usize,
) -> impl Iterator<Item = Job<'a>> {
    std::iter::from_fn(move || {
        let job = if rows > 0 { jobs.next()? } else { return None };
        rows = rows.saturating_sub(job.rows);
        Some(job)
    })
}
