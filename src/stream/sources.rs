//! Streams of rows that are in memory, and of several shards.

use std::ops::Range;

use ndarray::{ArrayView2, s};
use num_traits::AsPrimitive;

use super::{BATCH_ROWS, Batches, Job, Jobs, Shape};
use crate::{Dtype, Embeddings, Error, Result, error::require, space::check_dim};

impl<'a> From<&'a Embeddings> for Batches<'a> {
    fn from(all: &'a Embeddings) -> Self {
        let shape = Shape {
            rows: Some(all.rows()),
            dim: all.dim(),
            has_words: all.words().is_some(),
            is_rotated: false,
            dtype: Dtype::F32,
            buffer_bytes: 0,
        };
        Self::of_ranges(shape, |rows| Ok(all.slice(rows)))
    }
}

impl<'a> Batches<'a> {
    /// The rows of an array of any layout and type, each converted only as it is read.
    pub fn of_view<T: AsPrimitive<f32> + Sync>(view: ArrayView2<'a, T>) -> Result<Self> {
        check_dim(view.ncols())?;
        let shape = Shape {
            rows: Some(view.nrows()),
            dim: view.ncols(),
            has_words: false,
            is_rotated: false,
            dtype: Dtype::F32,
            buffer_bytes: 0,
        };
        Ok(Self::of_ranges(shape, move |rows| {
            Embeddings::new(None, view.slice(s![rows, ..]).mapv(T::as_))
        }))
    }

    fn of_ranges(
        shape: Shape,
        batch: impl Fn(Range<usize>) -> Result<Embeddings> + Copy + Send + Sync + 'a,
    ) -> Self {
        let count = shape.rows.unwrap_or(0);
        let jobs = move || -> Jobs<'a> {
            Box::new((0..count).step_by(BATCH_ROWS).map(move |start| {
                let rows = start..count.min(start + BATCH_ROWS);
                Job::new(rows.len(), move || batch(rows))
            }))
        };
        Self::new(shape, jobs()).with_restart(jobs)
    }

    /// The vectors of named shards, one after another. Each is opened only when its turn comes.
    pub fn concatenate(
        mut shards: impl Iterator<Item = Result<(String, Self)>> + Send + 'a,
    ) -> Result<Self> {
        let (first_name, first) = shards.next().ok_or(Error::Empty("shards to read"))??;
        let is_alone = shards.size_hint().1 == Some(0);
        let shape = Shape { rows: first.shape.rows.filter(|_| is_alone), ..first.shape };
        let check = move |(name, shard): (String, Self)| {
            let dim = shard.shape.dim;
            require!(
                dim == shape.dim,
                Error::mismatch("dimension", (&name, dim), (&first_name, shape.dim))
            );
            Ok(shard.jobs)
        };
        let later = shards.flat_map(move |shard| {
            shard
                .and_then(&check)
                .unwrap_or_else(|error| Box::new([Job::failed(error)].into_iter()))
        });
        Ok(Self::new(shape, first.jobs.chain(later)).bare())
    }
}
