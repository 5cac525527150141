//! One allocation that holds the rows between passes, and then the result. Rows that are
//! normalized in memory thus need no second copy.

use std::sync::RwLock;

use bytemuck::{cast_slice, cast_slice_mut};

use super::Batches;
use crate::{Embeddings, Result, linalg::rows::flat, sys};

pub(crate) struct Arena(RwLock<Vec<f32>>);

const NO_PANIC: &str = "no copy panics";

impl Arena {
    pub fn new(count: usize) -> Self {
        let mut values = vec![0.0; count];
        sys::prefer_huge_pages(&mut values);
        Self(RwLock::new(values))
    }

    pub(super) fn write(&self, bytes: &[u8], start: usize) {
        cast_slice_mut(&mut self.0.write().expect(NO_PANIC))[start..][..bytes.len()]
            .copy_from_slice(bytes);
    }

    pub(super) fn read<T: bytemuck::Pod>(&self, count: usize, start: usize) -> Vec<T> {
        cast_slice(
            &cast_slice::<_, u8>(&self.0.read().expect(NO_PANIC))[start..]
                [..count * size_of::<T>()],
        )
        .to_vec()
    }

    /// Gathers rows that stream out of this arena into its own start. They are no wider than those
    /// that they come from, so each lands only on rows that have been read.
    pub fn collect(&self, rows: Batches) -> Result<Embeddings> {
        let dim = rows.shape.dim;
        let mut count = 0;
        rows.consume(
            |batch, _| Ok(batch),
            |batch| {
                self.write(cast_slice(flat(&batch.vectors)), count * size_of::<f32>());
                count += batch.vectors.len();
                Ok(())
            },
        )?;
        let mut values = std::mem::take(&mut *self.0.write().expect(NO_PANIC));
        values.truncate(count);
        values.shrink_to_fit();
        Ok(Embeddings::from_values(None.into(), values, dim))
    }
}
