//! A seeded, uniform sample of a stream of unknown length.

use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

use crate::Embeddings;

/// Vitter's Algorithm R.
pub(crate) struct Reservoir {
    values: Vec<f32>,
    size: usize,
    dim: usize,
    seen: u64,
    random: ChaCha8Rng,
}

impl Reservoir {
    pub fn new(size: usize, dim: usize, seed: u64) -> Self {
        Self { values: Vec::new(), size, dim, seen: 0, random: ChaCha8Rng::seed_from_u64(seed) }
    }

    pub fn offer(&mut self, batch: &Embeddings) {
        for row in batch.each_row() {
            self.seen += 1;
            if self.seen <= self.size as u64 {
                self.values.extend_from_slice(row);
                continue;
            }
            let slot = self.random.random_range(0..self.seen) as usize;
            if slot < self.size {
                self.values[slot * self.dim..][..self.dim].copy_from_slice(row);
            }
        }
    }

    pub fn into_sample(self) -> Embeddings {
        Embeddings::from_values(None.into(), self.values, self.dim)
    }
}
