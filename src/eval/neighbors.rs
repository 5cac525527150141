//! Neighbours kept: the share of the ten nearest rows before a change that are among the ten
//! nearest after it. It measures faithfulness, and not quality.

use rand::{SeedableRng, seq::IndexedRandom};
use rand_chacha::ChaCha8Rng;
use serde::Serialize;

use super::{mean_and_error, retrieval::nearest};
use crate::{Embeddings, Error, Lexicon, Progress, Result, error::require, search::is_zero};

const NEIGHBORS: usize = 10;
/// Enough for a standard error under 0.01.
const SAMPLED_ROWS: usize = 1_000;

/// The score of a changed space.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct NeighborsKept {
    /// The mean share, from 0 to 1.
    pub kept: f64,
    /// Its standard error.
    pub kept_standard_error: Option<f64>,
    /// The rows whose neighbours were compared.
    pub evaluated: usize,
}

impl NeighborsKept {
    /// Compares the neighbours of 1,000 random rows. The widths may differ.
    pub fn new(
        before: &Embeddings,
        after: &Embeddings,
        seed: u64,
        progress: &dyn Progress,
    ) -> Result<Self> {
        let pairs = Lexicon::paired(before, after)?;
        for (side, space) in [("the first file", before), ("the second file", after)] {
            require!(
                pairs.pairs.len() == space.rows(),
                Error::mismatch(
                    "row",
                    (side, space.rows()),
                    ("the list of distinct labels in both", pairs.pairs.len())
                )
                .about("the files must hold the same items")
            );
        }
        let rows = Neighborhoods::sample(before, seed)?;
        let find = |space: Embeddings| {
            Neighborhoods::new(&space.select(&rows), Queries::Rows(&rows), space, progress)
        };
        Ok(Self::of(&find(before.clone())?.kept_in(&find(after.select(&pairs.targets()))?)))
    }

    pub(crate) fn of(shares: &[f64]) -> Self {
        let (kept, kept_standard_error) = mean_and_error(shares);
        Self { kept, kept_standard_error, evaluated: shares.len() }
    }
}

/// What the queries are to the searched space.
#[derive(Clone, Copy)]
pub(crate) enum Queries<'a> {
    Separate,
    /// They stand for these rows, each of which is left out of its own search.
    Rows(&'a [usize]),
}

/// Each query's nearest rows.
pub(crate) struct Neighborhoods(Vec<Vec<usize>>);

impl Neighborhoods {
    /// Random rows to serve as queries. A zero row has no neighbours, so it is none of them.
    pub fn sample(space: &Embeddings, seed: u64) -> Result<Vec<usize>> {
        let rows = space.each_row().enumerate().filter(|(_, row)| !is_zero(row));
        let rows: Vec<_> = rows.map(|(index, _)| index).collect();
        // With fewer, every row is a neighbour of every other, whatever the change.
        require!(
            rows.len() > NEIGHBORS + 1,
            Error::Needs {
                subject: "comparing ten neighbours",
                missing: "at least 12 rows that are not zero"
            }
        );
        Ok(rows
            .choose_multiple(&mut ChaCha8Rng::seed_from_u64(seed), SAMPLED_ROWS)
            .copied()
            .collect())
    }

    pub fn new(
        queries: &Embeddings,
        kind: Queries,
        space: Embeddings,
        progress: &dyn Progress,
    ) -> Result<Self> {
        let mut lists = nearest(queries.clone(), space, NEIGHBORS + 1, progress)?;
        for (index, list) in lists.iter_mut().enumerate() {
            if let Queries::Rows(rows) = kind {
                list.retain(|&row| row != rows[index]);
            }
            list.truncate(NEIGHBORS);
        }
        Ok(Self(lists))
    }

    /// For each query that is not zero, the share of these neighbours that `after` has too.
    pub fn kept_in(&self, after: &Self) -> Vec<f64> {
        let share = |(before, after): (&Vec<usize>, &Vec<usize>)| {
            before.iter().filter(|row| after.contains(row)).count() as f64 / before.len() as f64
        };
        self.0.iter().zip(&after.0).filter(|(before, _)| !before.is_empty()).map(share).collect()
    }
}
