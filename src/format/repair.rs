//! Repairing: drops bad rows, and accounts for them.

use std::collections::BTreeMap;

use super::chunk::Decoded;
use crate::{Embeddings, display::counted};

const POSITIONS_SHOWN: usize = 5;

/// What was dropped, by kind: how many rows, and where the first ones were.
#[derive(Default)]
pub(super) struct Repairs {
    dropped: BTreeMap<&'static str, (usize, Vec<u64>)>,
}

impl Repairs {
    /// Records a chunk's faults, and returns its good rows.
    pub fn salvage(&mut self, mut decoded: Decoded, dim: usize) -> Embeddings {
        let all = decoded.take_rows(dim);
        let Decoded { positions, faults, .. } = decoded;
        for (row, fault) in &faults {
            let (count, first) = self.dropped.entry(fault.kind()).or_default();
            *count += 1;
            // Chunks arrive in any order.
            first.push(positions[*row]);
            first.sort_unstable();
            first.truncate(POSITIONS_SHOWN);
        }
        if faults.is_empty() {
            return all;
        }
        let is_good = |row: &usize| faults.binary_search_by_key(row, |(bad, _)| *bad).is_err();
        all.select(&(0..all.rows()).filter(is_good).collect::<Vec<_>>())
    }

    /// A line for each kind of fault. `unit` is what positions count.
    pub fn report(&self, unit: &str) -> impl Iterator<Item = String> {
        self.dropped.iter().map(move |(kind, (count, first))| {
            let positions: Vec<_> = first.iter().map(u64::to_string).collect();
            let plural = if *count == 1 { "" } else { "s" };
            let more = if *count > first.len() { ", …" } else { "" };
            let rows = counted(*count, "row");
            format!("dropped {rows} {kind} ({unit}{plural} {}{more})", positions.join(", "))
        })
    }
}
