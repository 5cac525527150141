//! The memory and disk that a job may use.

use std::path::PathBuf;

use super::BATCH_ROWS;
use crate::{
    Error, Progress, Result, Shape, Silent, error::require, parallel, sys::available_memory,
};

/// The code, its libraries and its small allocations.
const PROGRAM_BYTES: usize = 32 << 20;

/// What a job may use, and who hears of its progress.
#[derive(Clone)]
pub struct Resources<'a> {
    /// The peak memory to stay under, in bytes. `None`: three quarters of what is available.
    pub max_memory: Option<u64>,
    /// Where rows go that do not fit in memory.
    pub spill_dir: PathBuf,
    /// Receives progress and notes.
    pub progress: &'a dyn Progress,
}

impl Default for Resources<'_> {
    fn default() -> Self {
        Self { max_memory: None, spill_dir: std::env::temp_dir(), progress: &Silent }
    }
}

impl Resources<'_> {
    /// The bytes left for rows, once the program, the batches in flight and the d × d
    /// factorization have theirs.
    pub(crate) fn room_for_rows(&self, shape: Shape) -> Result<usize> {
        let dim = shape.dim;
        // Each thread has huge pages of its own, however narrow its batches are.
        let per_thread = (7 << 20) + 40 * BATCH_ROWS * dim;
        let working =
            PROGRAM_BYTES + shape.buffer_bytes + 48 * dim * dim + parallel::threads() * per_thread;
        let Some(limit) = self.max_memory else {
            return Ok((available_memory() as usize / 4 * 3).saturating_sub(working));
        };
        let threads = parallel::threads();
        (limit as usize).checked_sub(working).ok_or(Error::MemoryLimit {
            dim,
            threads,
            needed: working,
        })
    }

    /// Refuses a job that holds its inputs in memory `copies` times over, if it cannot have that
    /// much. Inputs whose rows are not yet counted pass.
    pub fn require_memory(inputs: impl IntoIterator<Item = Shape>, copies: f64) -> Result<()> {
        let values: usize =
            inputs.into_iter().map(|shape| shape.rows.unwrap_or(0) * shape.dim).sum();
        let needed = ((values * size_of::<f32>()) as f64 * copies) as u64 + PROGRAM_BYTES as u64;
        let available = available_memory();
        require!(needed <= available, Error::OutOfMemory { needed, available });
        Ok(())
    }
}
