//! Exact nearest neighbours, and the 8-bit filter that makes them quick.

mod filter;
mod kernels;
mod neighbors;

#[cfg(feature = "cli")]
pub(crate) use kernels::Kernel;
pub use neighbors::Neighbor;
pub(crate) use neighbors::*;
