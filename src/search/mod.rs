//! Exact nearest neighbours, and the 8-bit filter that makes them quick.

mod filter;
mod neighbors;

pub use neighbors::Neighbor;
pub(crate) use neighbors::*;
