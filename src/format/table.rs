//! What a table's reader tells the writer of the same format, so that its other columns travel.
//!
//! Each row carries its share as bytes: in text, what stands around its vector, and in Parquet,
//! its number in the file, from which the writer copies the rest.

use std::sync::Arc;

use super::{
    Format,
    columns::{Choice, Columns},
    parquet::file::ParquetFile,
};
use crate::{Embeddings, Error, Result, Vocab};

#[derive(Debug)]
pub(super) struct Table {
    /// Which columns were used, in words.
    pub summary: String,
    /// The names of those that are neither vector nor label.
    pub others: Option<String>,
    pub layout: Layout,
}

#[derive(Debug)]
pub(super) enum Layout {
    Delimited(Delimited),
    /// Delimited text of nothing but a label and coordinates, under names of its own.
    Named {
        label: Option<String>,
        coordinates: Vec<String>,
    },
    Json,
    Parquet {
        file: Arc<ParquetFile>,
        vector: Vec<usize>,
    },
}

#[derive(Debug)]
pub(super) struct Delimited {
    pub separator: u8,
    /// The header line, as made by [`around`].
    pub header: Option<Vec<u8>>,
    pub vector: VectorCells,
}

/// How a vector stands in delimited text.
#[derive(Debug)]
pub(super) enum VectorCells {
    /// In one cell, with this header, and this byte between its numbers.
    List { name: Vec<u8>, between: u8, has_brackets: bool },
    /// In a cell for each coordinate, under these names.
    Coordinates(Vec<String>),
}

impl Table {
    pub fn new(columns: &Columns, choice: &Choice, layout: Layout) -> Arc<Self> {
        Arc::new(Self { summary: columns.summary(choice), others: columns.others(choice), layout })
    }

    /// Whether a writer of this format takes the other columns.
    pub fn travels_to(&self, format: Format) -> bool {
        match &self.layout {
            Layout::Delimited(Delimited { separator: b'\t', .. }) => format == Format::Tsv,
            Layout::Delimited(_) => format == Format::Csv,
            Layout::Named { .. } => matches!(format, Format::Csv | Format::Tsv),
            Layout::Json => format == Format::Jsonl,
            Layout::Parquet { .. } => format == Format::Parquet,
        }
    }
}

/// Joins the text before a vector and the text after it into one string of bytes.
pub(super) fn around(before: &[u8], after: &[u8]) -> Vec<u8> {
    [&(before.len() as u32).to_le_bytes(), before, after].concat()
}

/// Takes apart what [`around`] joined.
pub(super) fn before_and_after(joined: &[u8]) -> (&[u8], &[u8]) {
    let (length, text) = joined.split_first_chunk().expect("made by `around`");
    text.split_at(u32::from_le_bytes(*length) as usize)
}

/// Each row's share of the other columns.
pub(super) fn carried(batch: &Embeddings) -> Result<&Vocab> {
    let missing = "rows that still hold their other columns";
    batch.payload.columns.as_ref().ok_or(Error::Needs { subject: "writing this table", missing })
}
