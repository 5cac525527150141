//! A matrix of vectors with its words.

use std::{borrow::Cow, ops::Range};

use ndarray::{Array2, s};

use super::Payload;
use crate::{
    Error, Result, Vocab,
    error::require,
    linalg::rows::{all_finite, flat, flat_mut, gather, unit},
    parallel,
};

/// The most dimensions that a vector may have.
pub const MAX_DIM: usize = 16_384;

/// Finite `f32` vectors, one a row, and their words unless the matrix is bare.
#[derive(Debug, Clone, PartialEq)]
pub struct Embeddings {
    pub(crate) payload: Payload,
    /// Always row-major.
    pub(crate) vectors: Array2<f32>,
}

impl Embeddings {
    /// Checks that the values are finite and that there is a word for each row.
    pub fn new(words: Option<Vocab>, mut vectors: Array2<f32>) -> Result<Self> {
        let (rows, dim) = vectors.dim();
        check_dim(dim)?;
        let count = words.as_ref().map_or(rows, Vocab::len);
        require!(
            count == rows,
            Error::mismatch("row", ("the matrix", rows), ("the word list", count))
        );
        if !vectors.is_standard_layout() {
            vectors = vectors.as_standard_layout().into_owned();
        }
        require!(all_finite(flat(&vectors)), Error::NotFinite);
        Ok(Self { payload: words.into(), vectors })
    }

    /// The words, or `None` for a bare matrix.
    pub fn words(&self) -> Option<&Vocab> {
        self.payload.words.as_ref()
    }

    /// The words, or an error for a bare matrix.
    pub fn require_words(&self) -> Result<&Vocab> {
        self.words()
            .ok_or(Error::Needs { subject: "this", missing: "words, and the matrix has none" })
    }

    /// The matrix.
    pub fn vectors(&self) -> &Array2<f32> {
        &self.vectors
    }

    /// The words and the matrix.
    pub fn into_parts(self) -> (Option<Vocab>, Array2<f32>) {
        (self.payload.words, self.vectors)
    }

    /// The number of vectors.
    pub fn rows(&self) -> usize {
        self.vectors.nrows()
    }

    /// The length of each vector.
    pub fn dim(&self) -> usize {
        self.vectors.ncols()
    }

    /// The number of rows that are all zero.
    pub fn zero_rows(&self) -> usize {
        self.each_row().filter(|row| row.iter().all(|&value| value == 0.0)).count()
    }

    /// A row's word, or in a bare matrix its number.
    pub(crate) fn id(&self, row: usize) -> Cow<'_, [u8]> {
        self.words()
            .map_or_else(|| row.to_string().into_bytes().into(), |words| words.word(row).into())
    }

    pub(crate) fn from_values(payload: Payload, values: Vec<f32>, dim: usize) -> Self {
        let vectors = Array2::from_shape_vec((values.len() / dim, dim), values);
        Self { payload, vectors: vectors.expect("values come in whole rows") }
    }

    pub(crate) fn each_row(&self) -> impl ExactSizeIterator<Item = &[f32]> {
        flat(&self.vectors).chunks_exact(self.dim())
    }

    pub(crate) fn into_unit(mut self) -> Result<Self> {
        let dim = self.dim();
        parallel::map(flat_mut(&mut self.vectors).chunks_mut(1024 * dim), |rows| {
            unit(rows, dim);
            Ok(())
        })?;
        Ok(self)
    }

    /// A copy of the first `count` rows, or of all.
    pub(crate) fn head(&self, count: usize) -> Self {
        self.slice(0..count.min(self.rows()))
    }

    /// A copy of a range of rows.
    pub(crate) fn slice(&self, rows: Range<usize>) -> Self {
        let vectors = self.vectors.slice(s![rows.clone(), ..]).to_owned();
        Self { payload: self.payload.select(rows), vectors }
    }

    /// A copy of the listed rows.
    pub(crate) fn select(&self, rows: &[usize]) -> Self {
        Self {
            payload: self.payload.select(rows.iter().copied()),
            vectors: gather(&self.vectors, rows),
        }
    }
}

pub(crate) fn check_dim(dim: usize) -> Result<()> {
    let allowed = format_args!("from 1 to {MAX_DIM}");
    require!((1..=MAX_DIM).contains(&dim), Error::out_of_range("the dimension", allowed, dim));
    Ok(())
}
