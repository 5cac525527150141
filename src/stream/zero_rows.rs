//! Counts the rows that are all zero, as they pass.

use std::sync::{
    Arc,
    atomic::{AtomicUsize, Ordering},
};

use super::Batches;
use crate::{Progress, display::counted};

impl Batches<'_> {
    /// Starts to count the zero rows. `name` is what a note calls the stream.
    pub fn count_zero_rows(self, name: &str) -> (Self, ZeroRows) {
        let count = Arc::<AtomicUsize>::default();
        let zero_rows = ZeroRows { name: name.into(), count: Arc::clone(&count) };
        let batches = self.inspect(move |batch| {
            count.fetch_add(batch.zero_rows(), Ordering::Relaxed);
        });
        (batches, zero_rows)
    }
}

/// The zero rows of a file. They mostly stand for missing vectors, which centring disguises.
#[derive(Debug)]
pub struct ZeroRows {
    name: String,
    count: Arc<AtomicUsize>,
}

impl ZeroRows {
    /// How many have been read so far.
    pub fn count(&self) -> usize {
        self.count.load(Ordering::Relaxed)
    }

    /// Says that centring has moved them, if there are any.
    pub fn note_moved(&self, progress: &dyn Progress) {
        if self.count() > 0 {
            let rows = counted(self.count(), "zero row");
            progress.note(&format!("{}: {rows} moved by centring, and no longer zero", self.name));
        }
    }
}
