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
