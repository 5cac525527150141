//! Seeded, uniform samples of a stream of unknown length.

use ndarray::Axis;
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::Batches;
use crate::{Embeddings, Result};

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

impl Batches<'_> {
    /// The rows whose words are wanted and up to `size` others, in their order, and the number of
    /// rows in all. Bare rows get their numbers for words.
    pub(crate) fn sample(
        self,
        size: usize,
        seed: u64,
        is_wanted: impl Fn(&[u8]) -> bool + Sync,
    ) -> Result<(Embeddings, usize)> {
        let mut random = ChaCha8Rng::seed_from_u64(seed);
        let mut held = Embeddings::from_values(None.into(), Vec::new(), self.shape.dim);
        // The rows with the lowest random keys stay. A wanted one has the key 0.
        let mut keys = Vec::new();
        let mut highest_key = u64::MAX;
        let mut room = size;
        let mut total = 0;
        self.numbered().consume(
            |batch, _| Ok(batch),
            |batch| {
                total += batch.rows();
                let mut rows = Vec::new();
                for row in 0..batch.rows() {
                    let key = if is_wanted(&batch.id(row)) {
                        0
                    } else {
                        random.random_range(1..u64::MAX)
                    };
                    room += usize::from(key == 0);
                    if key <= highest_key {
                        keys.push(key);
                        rows.push(row);
                    }
                }
                let kept = batch.select(&rows);
                held.payload.append(&kept.payload);
                held.vectors.append(Axis(0), kept.vectors.view()).expect("one width");
                if keys.len() > room + room / 2 {
                    highest_key = keep_lowest(&mut held, &mut keys, room);
                }
                Ok(())
            },
        )?;
        if keys.len() > room {
            keep_lowest(&mut held, &mut keys, room);
        }
        Ok((held, total))
    }
}

/// Keeps the `count` rows of the lowest keys, and returns the highest of those.
fn keep_lowest(held: &mut Embeddings, keys: &mut Vec<u64>, count: usize) -> u64 {
    let highest = *keys.clone().select_nth_unstable(count - 1).1;
    *held = held.select(&Vec::from_iter((0..keys.len()).filter(|&row| keys[row] <= highest)));
    keys.retain(|&key| key <= highest);
    highest
}
