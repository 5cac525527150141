//! Parquet: typed columns in row groups, and a footer that locates them.
//!
//! Columns are read and copied by their physical types, so any logical type travels unchanged.

pub(super) mod file;
mod leaf;
mod read;
mod schema;
mod write;

pub(super) use read::open;
pub(super) use write::write;

/// Room for the pages that are being read, or for the row group that is being written.
pub(super) const BUFFER_BYTES: usize = 32 << 20;
