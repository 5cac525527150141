//! `proc`: the orthogonal map that best carries each source word onto its translation.

use ndarray::{Array2, ArrayRef2};

use super::{Alignment, Problem};
use crate::{
    Lexicon, Result,
    lexicon::distinct,
    linalg::rows::gather,
    linalg::{cross_product, polar},
};

pub(super) fn align(problem: &Problem, lexicon: &Lexicon) -> Result<Alignment> {
    let (x, y) = problem.sides("None")?;
    if let Some(shortage) = shortage(problem, lexicon) {
        let advice =
            "so part of the map is arbitrary; -m self-learning suits a dictionary this small";
        problem.progress.note(&format!("{shortage}, {advice}"));
    }
    let map = x.procrustes(&y, lexicon)?;
    Ok(problem.solved(x.mapped(&map), y.transform))
}

/// polar(AᵀB), where A and B stack the pairs' rows. The products are `f32`, which suits rows of
/// about unit length.
pub(crate) fn procrustes(
    x: &ArrayRef2<f32>,
    y: &ArrayRef2<f32>,
    pairs: &[(usize, usize)],
) -> Result<Array2<f64>> {
    let (sources, targets): (Vec<_>, Vec<_>) = pairs.iter().copied().unzip();
    polar(&cross_product(&gather(x, &sources), &gather(y, &targets))?)
}

/// Says so if the dictionary has fewer distinct words than a side has dimensions.
pub(super) fn shortage(problem: &Problem, lexicon: &Lexicon) -> Option<String> {
    let sides = [
        ("source", lexicon.sources(), problem.source.dim()),
        ("target", lexicon.targets(), problem.target.dim()),
    ];
    sides.into_iter().find_map(|(side, rows, dim)| {
        let words = distinct(&rows).0.len();
        (words < dim).then(|| {
            format!("the dictionary has {words} distinct {side} words for {dim} dimensions")
        })
    })
}
