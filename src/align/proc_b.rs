//! `proc-b`: bootstrapped Procrustes (Glavaš et al. 2019), in its one-round form.
//!
//! The dictionary is filled up to 10,000 lines with the mutual nearest neighbours (i, j) of the
//! lowest i + j, and the map is fitted again.

use std::collections::BTreeMap;

use ndarray::{Array2, s};

use super::{Alignment, Problem, procrustes};
use crate::{
    Lexicon, Pipeline, Progress, Result,
    linalg::rows::gather,
    search::Index,
    space::{lexicon::distinct, transform::Step},
};

const FULL_DICTIONARY: usize = 10_000;

pub(super) fn align(problem: &Problem, lexicon: &Lexicon) -> Result<Alignment> {
    let (x, y) = problem.sides()?;
    let mut extended = lexicon.clone();
    let wanted = FULL_DICTIONARY.saturating_sub(lexicon.pairs.len() + lexicon.skipped);
    if wanted > 0 {
        let (mut unit_x, unit_y) = problem.sides_under(Pipeline::known("L"))?;
        unit_x.transform.extend([Step::linear(&procrustes(&x, &y, &lexicon.pairs)?), Step::Unit]);
        let (sources, targets) = (unit_x.head(usize::MAX)?, unit_y.head(usize::MAX)?);
        extended.pairs.extend(first_mutual_pairs(&sources, &targets, wanted, problem.progress)?);
    }
    let map = procrustes(&x, &y, &extended.pairs)?;
    Ok(problem.solved(x.mapped(&map), y.transform))
}

/// A pair with i + j < T has i < T. So only the first T sources are searched, and only their
/// choices are searched back; T grows until enough pairs lie below it.
fn first_mutual_pairs(
    x: &Array2<f32>,
    y: &Array2<f32>,
    wanted: usize,
    progress: &dyn Progress,
) -> Result<Vec<(usize, usize)>> {
    let (sources, targets) = (Index::new(x.view())?, Index::new(y.view())?);
    let (mut forward, mut backward) = (Vec::new(), BTreeMap::new());
    let mut bound = 2 * wanted;
    loop {
        let new_rows = x.slice(s![forward.len()..bound.min(x.nrows()), ..]);
        let search = targets.search().tracked("searching", new_rows.nrows(), progress);
        forward.extend(search.top(&new_rows, 1)?.iter().map(|best| best[0].row));
        let mut pairs: Vec<_> =
            forward.iter().copied().enumerate().filter(|(i, j)| i + j < bound).collect();

        let unsearched = pairs.iter().map(|pair| pair.1).filter(|j| !backward.contains_key(j));
        let (unsearched, _) = distinct(&unsearched.collect::<Vec<_>>());
        let search = sources.search().tracked("searching back", unsearched.len(), progress);
        let found = search.top(&gather(y, &unsearched), 1)?;
        backward.extend(unsearched.into_iter().zip(found.iter().map(|best| best[0].row)));

        pairs.retain(|(i, j)| backward[j] == *i);
        if pairs.len() >= wanted || bound >= x.nrows() + y.nrows() {
            pairs.sort_by_key(|&(i, j)| (i + j, i));
            pairs.truncate(wanted);
            return Ok(pairs);
        }
        bound += bound.div_ceil(8).max(256);
    }
}
