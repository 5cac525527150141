//! Sorts more keys than fit in memory: sorted runs go to disk, and are merged at the end.

use std::{cmp::Reverse, collections::BinaryHeap};

use super::{Resources, spill::Spill};
use crate::Result;

/// Keys that are read back from a run at once.
const WINDOW: usize = 256;

pub(crate) struct Sorter {
    keys: Vec<u128>,
    run_length: usize,
    /// Where each run starts in the spill file.
    runs: Vec<u64>,
    spill: Spill,
}

impl Sorter {
    pub fn new(resources: &Resources) -> Self {
        // Under a limit, a run must fit beside the rows, in the program's own share.
        let run_length = if resources.max_memory.is_some() { 1 << 17 } else { 1 << 24 };
        Self {
            keys: Vec::new(),
            run_length,
            runs: Vec::new(),
            spill: Spill::new(&resources.spill_dir),
        }
    }

    pub fn push(&mut self, key: u128) -> Result<()> {
        self.keys.push(key);
        if self.keys.len() == self.run_length {
            self.keys.sort_unstable();
            self.runs.push(self.spill.append(bytemuck::cast_slice(&self.keys))?);
            self.keys.clear();
        }
        Ok(())
    }

    /// Visits the keys in ascending order.
    pub fn for_each(&mut self, mut visit: impl FnMut(u128)) -> Result<()> {
        self.keys.sort_unstable();
        let mut windows = vec![Vec::new(); self.runs.len()];
        let mut key_at = |run: usize, index: usize| -> Result<Option<u128>> {
            let Some(start) = self.runs.get(run) else { return Ok(self.keys.get(index).copied()) };
            if index == self.run_length {
                return Ok(None);
            } else if index.is_multiple_of(WINDOW) {
                windows[run] =
                    self.spill.read(WINDOW, start + (index * size_of::<u128>()) as u64)?;
            }
            Ok(Some(windows[run][index % WINDOW]))
        };
        let mut heads = BinaryHeap::new();
        for run in 0..=self.runs.len() {
            heads.extend(key_at(run, 0)?.map(|key| Reverse((key, run, 0))));
        }
        while let Some(Reverse((key, run, index))) = heads.pop() {
            visit(key);
            heads.extend(key_at(run, index + 1)?.map(|key| Reverse((key, run, index + 1))));
        }
        Ok(())
    }
}
