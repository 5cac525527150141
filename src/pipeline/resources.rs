//! The memory and disk that a job may use.

use std::path::PathBuf;

use crate::{Progress, Result, Silent, batches::BATCH_ROWS, display, error::require, parallel};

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
    pub(super) fn room_for_rows(&self, dim: usize) -> Result<usize> {
        // Each thread has huge pages of its own, however narrow its batches are.
        let per_thread = (7 << 20) + 40 * BATCH_ROWS * dim + 16 * dim * dim;
        let working = (32 << 20) + 48 * dim * dim + parallel::threads() * per_thread;
        let Some(limit) = self.max_memory else {
            return Ok((available_memory() as usize / 4 * 3).saturating_sub(working));
        };
        require!(
            limit as usize >= working,
            "--max-memory is too small: {dim} dimensions on {} need {}M\n  raise it, or lower --threads",
            display::counted(parallel::threads(), "thread"),
            working.div_ceil(1_000_000)
        );
        Ok(limit as usize - working)
    }
}

fn available_memory() -> u64 {
    let mut system = sysinfo::System::new();
    system.refresh_memory();
    let in_cgroup =
        system.cgroup_limits().map(|limits| limits.total_memory.saturating_sub(limits.rss));
    system.available_memory().min(in_cgroup.unwrap_or(u64::MAX))
}
