//! Rows in motion: batches, and the ways to keep, sample and count them in bounded memory.

mod adapters;
mod arena;
mod batches;
mod pool;
mod resources;
mod sample;
mod sorter;
mod sources;
mod spill;
mod store;
mod zero_rows;

pub(crate) use arena::Arena;
pub(crate) use batches::{BATCH_ROWS, Job, Jobs, PAYLOAD_BYTES};
pub use batches::{Batches, Shape};
pub use resources::Resources;
pub(crate) use sample::Reservoir;
pub(crate) use sorter::Sorter;
pub(crate) use store::Store;
pub use zero_rows::ZeroRows;
