//! Chooses a bridge on held-out pairs, by the neighbours that it keeps in the untouched target.

use serde::Serialize;

use super::{FOLDS, first_targets, thinned};
use crate::{
    Embeddings, Error, Lexicon, Progress, Result,
    align::Bridge,
    error::require,
    eval::{Neighborhoods, NeighborsKept, Queries},
    space::lexicon::distinct,
};

/// Fewer pairs leave too few to hold out.
const FEWEST_PAIRS: usize = 20;

/// The bridge that did best, and how well.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct BridgeChoice {
    /// Its kind.
    pub kind: Bridge,
    /// Of a held-out item's neighbours in the target, the share that its mapped source row finds.
    #[serde(flatten)]
    pub neighbors: NeighborsKept,
}

impl BridgeChoice {
    pub(super) fn new(
        source: &Embeddings,
        target: &Embeddings,
        pairs: &Lexicon,
        seed: u64,
        progress: &dyn Progress,
    ) -> Result<Self> {
        require!(
            distinct(&pairs.sources()).0.len() >= FEWEST_PAIRS,
            Error::Needs {
                subject: "keeping the target",
                missing: "at least 20 pairs, to hold some out"
            }
        );
        let (kept, held_out) = pairs.folds(FOLDS, seed).swap_remove(0);
        let held_out = thinned(&held_out);
        let (rows, places) =
            distinct(&Vec::from_iter(held_out.targets().into_iter().chain(first_targets(target))));
        let own_rows = Queries::Rows(&places[..held_out.pairs.len()]);
        let search = |queries: &Embeddings| {
            Neighborhoods::new(queries, own_rows, target.select(&rows), progress)
        };
        let wanted = search(&target.select(&held_out.targets()))?;

        let mut choices = Vec::new();
        for kind in Bridge::ALL {
            let queries = kind
                .fit(source, target, &kept)?
                .source
                .apply(&source.select(&held_out.sources()))?;
            choices.push(Self {
                kind,
                neighbors: NeighborsKept::of(&wanted.kept_in(&search(&queries)?)),
            });
        }
        // The first is the safest, so another must beat it by more than noise.
        let first = &choices[0].neighbors;
        let bar = first.kept + first.kept_standard_error.unwrap_or(0.0);
        let winner = choices.iter().position(|choice| choice.neighbors.kept > bar);
        Ok(choices.swap_remove(winner.unwrap_or(0)))
    }
}
