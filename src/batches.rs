//! A lazy stream of rows, which joins readers, pipelines and writers.

use std::{num::NonZeroUsize, sync::Arc};

use crate::{
    Embeddings, Error, Progress, Result, Vocab,
    error::require,
    linalg::rows::{flat, prefer_huge_pages},
    parallel,
};

/// Rows in a batch. Fixed, so that results depend neither on threads nor on the file format.
pub(crate) const BATCH_ROWS: usize = 512;

/// A batch that is yet to be made. Jobs are drawn in order and run in parallel.
pub(crate) struct Job<'a> {
    /// Rows before `--repair` drops any.
    pub rows: usize,
    pub run: Box<dyn FnOnce() -> Result<Embeddings> + Send + 'a>,
}

impl<'a> Job<'a> {
    pub fn new(rows: usize, run: impl FnOnce() -> Result<Embeddings> + Send + 'a) -> Self {
        Self { rows, run: Box::new(run) }
    }

    /// An error that must wait its turn behind those of earlier rows.
    pub fn failed(error: Error) -> Self {
        Self::new(0, || Err(error))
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
}

/// A stream of small [`Embeddings`]. Nothing is read or computed until it is consumed.
pub struct Batches<'a> {
    shape: Shape,
    jobs: Box<dyn Iterator<Item = Job<'a>> + Send + 'a>,
    /// The same vectors once more, where that is as cheap as keeping them.
    spare: Option<Box<Self>>,
}

impl<'a> Batches<'a> {
    pub(crate) fn new(shape: Shape, jobs: impl Iterator<Item = Job<'a>> + Send + 'a) -> Self {
        Self { shape, jobs: Box::new(jobs.fuse()), spare: None }
    }

    pub(crate) fn with_spare(self, spare: Option<Self>) -> Self {
        Self { spare: spare.map(Box::new), ..self }
    }

    pub(crate) fn take_spare(&mut self) -> Option<Self> {
        self.spare.take().map(|spare| *spare)
    }

    /// What is known of the rows.
    pub fn shape(&self) -> Shape {
        self.shape
    }

    /// Shows every batch to `observe`, in no fixed order, as it is made.
    pub fn inspect(mut self, observe: impl Fn(&Embeddings) + Send + Sync + 'a) -> Self {
        let (dim, spare) = (self.shape.dim, self.take_spare());
        self.map(dim, move |batch| {
            observe(&batch);
            Ok(batch)
        })
        .with_spare(spare)
    }

    /// Starts a task on `progress` that advances as the stream is consumed.
    pub fn tracked(self, task: &str, progress: &'a dyn Progress) -> Self {
        progress.begin(task, self.shape.rows);
        self.inspect(|batch| progress.advance(batch.rows()))
    }

    /// The vectors of named shards, one after another. Each is opened only when its turn comes.
    pub fn concatenate(
        mut shards: impl Iterator<Item = Result<(String, Self)>> + Send + 'a,
    ) -> Result<Self> {
        let none = || Err(Error::Invalid("there are no shards to read".into()));
        let (first_name, first) = shards.next().unwrap_or_else(none)?;
        let (dim, is_alone) = (first.shape.dim, shards.size_hint().1 == Some(0));
        let shape = Shape { rows: first.shape.rows.filter(|_| is_alone), ..first.shape };
        let check = move |(name, shard): (String, Self)| {
            let found = shard.shape.dim;
            require!(found == dim, "{name} has {found} dimensions, but {first_name} has {dim}");
            Ok(shard.jobs)
        };
        let later = shards.flat_map(move |shard| {
            shard
                .and_then(&check)
                .unwrap_or_else(|error| Box::new([Job::failed(error)].into_iter()))
        });
        Ok(Self::new(shape, first.jobs.chain(later)).without_words())
    }

    /// The first `limit` rows, or all of them.
    pub fn take(self, limit: Option<NonZeroUsize>) -> Self {
        let Some(limit) = limit.map(NonZeroUsize::get) else { return self };
        if self.shape.rows.is_some_and(|rows| rows <= limit) {
            return self;
        }
        let shape = Shape { rows: self.shape.rows.map(|_| limit), ..self.shape };
        let (mut jobs, mut wanted) = (self.jobs, limit);
        let head = std::iter::from_fn(move || {
            let job = (wanted > 0).then(|| jobs.next())??;
            let taken = job.rows.min(wanted);
            wanted -= taken;
            Some(Job::new(taken, move || {
                (job.run)().map(|batch| batch.slice(0..taken.min(batch.rows())))
            }))
        });
        Self::new(shape, head)
    }

    /// Gathers the stream in memory.
    pub fn collect(self) -> Result<Embeddings> {
        let Shape { rows, dim, has_words } = self.shape;
        let (mut words, mut values) = (Vocab::default(), Vec::new());
        self.consume(
            |_, batch| Ok(batch),
            |batch| {
                let needed = values.len() + batch.vectors.len();
                if let Some(rows) = rows.filter(|rows| rows * dim >= needed)
                    && needed > values.capacity()
                {
                    // A header is trusted only as far as the rows seen so far vouch for it.
                    let mut room = rows * dim;
                    while room > 32 * needed {
                        room /= 32;
                    }
                    values.reserve_exact(room - values.len());
                    prefer_huge_pages(values.spare_capacity_mut());
                }
                values.extend_from_slice(flat(&batch.vectors));
                words.extend(batch.words().into_iter().flat_map(Vocab::iter));
                Ok(())
            },
        )?;
        Ok(Embeddings::from_values(has_words.then_some(words), values, dim))
    }

    /// Passes every batch through `change`, which gives rows of `dim` values.
    pub(crate) fn map(
        self,
        dim: usize,
        change: impl Fn(Embeddings) -> Result<Embeddings> + Send + Sync + 'a,
    ) -> Self {
        let change = Arc::new(change);
        let jobs = self.jobs.map(move |job| {
            let change = Arc::clone(&change);
            Job::new(job.rows, move || change((job.run)()?))
        });
        Self::new(Shape { dim, ..self.shape }, jobs)
    }

    pub(crate) fn without_words(mut self) -> Self {
        self.shape.has_words = false;
        let (dim, spare) = (self.shape.dim, self.take_spare());
        self.map(dim, |batch| Ok(Embeddings { words: None, ..batch })).with_spare(spare)
    }

    /// The same stream under a shorter lifetime, to combine with shorter-lived values.
    pub fn reborrow<'b>(mut self) -> Batches<'b>
    where
        'a: 'b,
    {
        let spare = self.take_spare().map(Batches::reborrow);
        Batches::new(self.shape, self.jobs.map(|job| Job { rows: job.rows, run: job.run }))
            .with_spare(spare)
    }

    /// This stream's rows and then those of `next`, which has the same width and kind.
    pub(crate) fn chain(self, next: Self) -> Self {
        let rows = self.shape.rows.zip(next.shape.rows).map(|(a, b)| a + b);
        Self::new(Shape { rows, ..self.shape }, self.jobs.chain(next.jobs))
    }

    /// Runs `work` on the batches in parallel, each with the index of its first row, and gives
    /// the results to `sink` in order.
    pub(crate) fn consume<U: Send>(
        self,
        work: impl Fn(usize, Embeddings) -> Result<U> + Sync,
        mut sink: impl FnMut(U) -> Result<()> + Send,
    ) -> Result<()> {
        let numbered = self.jobs.scan(0, |next_row, job| {
            *next_row += job.rows;
            Some((*next_row - job.rows, job))
        });
        parallel::ordered(
            numbered,
            |(first_row, job)| {
                let batch = (job.run)()?;
                (batch.rows() > 0).then(|| work(first_row, batch)).transpose()
            },
            |result| result.map_or(Ok(()), &mut sink),
        )
    }

    /// Lends the first `rows` rows to `use_head`, which must consume them, and returns its
    /// result with the rest of the stream.
    pub(crate) fn split<T>(
        mut self,
        rows: usize,
        use_head: impl FnOnce(Batches<'_>) -> Result<T>,
    ) -> Result<(T, Self)> {
        let (mut wanted, mut remainder) = (rows, None);
        let head = std::iter::from_fn(|| {
            let job = (wanted > 0).then(|| self.jobs.next())??;
            let taken = job.rows.min(wanted);
            wanted -= taken;
            if taken == job.rows {
                return Some(Job::new(taken, job.run));
            }
            let first_part = (job.run)().map(|batch| {
                let cut = taken.min(batch.rows());
                remainder = Some(batch.slice(cut..batch.rows()));
                batch.slice(0..cut)
            });
            Some(Job::new(taken, move || first_part))
        });
        let total = self.shape.rows;
        let head_shape = Shape { rows: total.map(|total| total.min(rows)), ..self.shape };
        let result = use_head(Batches::new(head_shape, head))?;
        let remainder = remainder.map(|batch| Job::new(batch.rows(), move || Ok(batch)));
        let shape = Shape { rows: total.map(|total| total.saturating_sub(rows)), ..self.shape };
        Ok((result, Self::new(shape, remainder.into_iter().chain(self.jobs))))
    }
}

impl<'a> From<&'a Embeddings> for Batches<'a> {
    fn from(all: &'a Embeddings) -> Self {
        let shape =
            Shape { rows: Some(all.rows()), dim: all.dim(), has_words: all.words.is_some() };
        let jobs = (0..all.rows()).step_by(BATCH_ROWS).map(move |start| {
            let rows = start..all.rows().min(start + BATCH_ROWS);
            Job::new(rows.len(), move || Ok(all.slice(rows)))
        });
        Self::new(shape, jobs.clone()).with_spare(Some(Self::new(shape, jobs)))
    }
}
