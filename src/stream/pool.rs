//! Turns the vectors of tokens into one for each word.

use std::{cmp::Reverse, collections::HashMap};

use super::Batches;
use crate::{Embeddings, Error, Result, Vocab, error::require};

struct Pooled {
    /// How many labels came before this one's first row.
    order: usize,
    count: usize,
    sum: Vec<f64>,
}

impl Batches<'_> {
    /// The mean of the rows that share a label, for labels of at least `min_count` rows. The most
    /// frequent come first, and equals in their order. It holds one sum for each label.
    pub fn pool(self, min_count: usize) -> Result<Embeddings> {
        require!(
            self.shape.has_words,
            Error::Needs { subject: "pooling", missing: "labels, and the matrix has none" }
        );
        let dim = self.shape.dim;
        let mut labels = HashMap::<Vec<u8>, Pooled>::new();
        self.consume(
            |batch, _| Ok(batch),
            |batch| {
                for (label, row) in batch.require_words()?.iter().zip(batch.each_row()) {
                    let order = labels.len();
                    let pooled = labels.entry(label.to_vec()).or_insert_with(|| Pooled {
                        order,
                        count: 0,
                        sum: vec![0.0; dim],
                    });
                    pooled.count += 1;
                    pooled
                        .sum
                        .iter_mut()
                        .zip(row)
                        .for_each(|(sum, &value)| *sum += f64::from(value));
                }
                Ok(())
            },
        )?;
        let mut kept: Vec<_> =
            labels.into_iter().filter(|(_, pooled)| pooled.count >= min_count).collect();
        require!(!kept.is_empty(), Error::Empty("labels with that many rows"));
        kept.sort_unstable_by_key(|(_, pooled)| (Reverse(pooled.count), pooled.order));
        let words: Vocab = kept.iter().map(|(label, _)| label).collect();
        let means = kept.into_iter().flat_map(|(_, Pooled { count, sum, .. })| {
            sum.into_iter().map(move |sum| (sum / count as f64) as f32)
        });
        Ok(Embeddings::from_values(Some(words).into(), means.collect(), dim))
    }
}
