//! Streams whose rows are changed on their way: labelled, unpacked or transformed.

use super::{Batches, Shape};
use crate::{
    Dtype, Embeddings, Error, Result, Transform, Vocab,
    error::require,
    linalg::rows::{all_finite, flat},
    space::{check_dim, dtype::unpack_bits, transform::Step},
};

impl Batches<'_> {
    /// Gives bare rows their numbers for words.
    pub(crate) fn numbered(self) -> Self {
        if self.shape.has_words {
            return self;
        }
        let shape = Shape { has_words: true, ..self.shape };
        self.map(shape, |mut batch, first_row| {
            batch.payload.words =
                Some((first_row..).take(batch.rows()).map(|row| row.to_string()).collect());
            Ok(batch)
        })
    }

    /// Gives the rows these words, one for each.
    pub fn with_words(self, words: Vocab) -> Result<Self> {
        let rows = self
            .shape
            .rows
            .ok_or(Error::Needs { subject: "adding words", missing: "the number of rows" })?;
        require!(
            rows == words.len(),
            Error::mismatch("row", ("the matrix", rows), ("the word list", words.len()))
        );
        let shape = Shape { has_words: true, ..self.shape };
        Ok(self.map(shape, move |mut batch, first_row| {
            batch.payload.words =
                Some((first_row..).take(batch.rows()).map(|row| words.word(row)).collect());
            Ok(batch)
        }))
    }

    /// Says which type holds the values, and so how a file stores them.
    pub fn with_dtype(mut self, dtype: Dtype) -> Self {
        self.shape.dtype = dtype;
        self
    }

    /// Takes each value for a byte, and gives its eight bits as 1 and −1.
    pub fn unpack_bits(self) -> Result<Self> {
        let shape = Shape { dim: 8 * self.shape.dim, ..self.shape };
        check_dim(shape.dim)?;
        Ok(self.map(shape, |batch, _| Ok(unpack_bits(batch))))
    }
}

impl Transform {
    /// Transforms rows in memory.
    pub fn apply(&self, embeddings: &Embeddings) -> Result<Embeddings> {
        self.stream(embeddings.into())?.collect()
    }

    /// Transforms a stream as it is consumed.
    pub fn stream<'a>(&self, batches: Batches<'a>) -> Result<Batches<'a>> {
        self.accept(batches.shape.dim)?;
        if self.steps().is_empty() {
            return Ok(batches);
        }
        let shape = Shape {
            dim: self.output_dim(),
            dtype: self.dtype(),
            is_rotated: batches.shape.is_rotated
                || self.steps().iter().any(|step| matches!(step, Step::Linear(_))),
            ..batches.shape
        };
        let transform = self.clone();
        Ok(batches.map(shape, move |batch, _| transform.apply_to_batch(batch)))
    }

    /// Transforms a stream of one batch on the calling thread, for a service that has one query.
    pub fn apply_to_few(&self, mut batches: Batches) -> Result<Embeddings> {
        self.accept(batches.shape.dim)?;
        let job = batches.jobs.next().ok_or(Error::Empty("rows"))?;
        let rows = (job.run)()?;
        require!(
            batches.jobs.next().is_none(),
            Error::Needs { subject: "this", missing: "rows that make one batch" }
        );
        self.apply_to_batch(rows)
    }

    fn apply_to_batch(&self, batch: Embeddings) -> Result<Embeddings> {
        let vectors = self.map(batch.vectors);
        require!(all_finite(flat(&vectors)), Error::Overflow);
        Ok(Embeddings { vectors, ..batch })
    }
}
