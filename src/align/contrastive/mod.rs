//! `contrastive`: VecMap's two maps, from a dictionary that self-learning has extended, refined
//! against each pair's nearest wrong words (after stage C1 of Li, Liu, Collier, Korhonen and
//! Vulić 2022).

mod extend;
mod refine;

use super::{Alignment, Problem, vecmap::final_maps};
use crate::{Lexicon, Result};

/// Added pairs enter the loss only to fill a smaller dictionary up to this size.
const FULL_DICTIONARY: usize = 5_000;

pub(super) fn align(problem: &Problem, given: &Lexicon) -> Result<Alignment> {
    let (x, y) = problem.sides()?;
    let added = extend::added_pairs(problem, (&x, &y), given)?;
    let with_added =
        |count: usize| Lexicon::from([&given.pairs, &added[..count.min(added.len())]].concat());
    let all = with_added(usize::MAX);
    let start = final_maps(&x.rows(&all.sources())?, &y.rows(&all.targets())?)?;
    let in_loss = with_added(FULL_DICTIONARY.saturating_sub(given.pairs.len()));
    let [source_map, target_map] = refine::refine(problem, (&x, &y), &in_loss, start)?;
    Ok(problem.solved(x.mapped(&source_map), y.mapped(&target_map)))
}
