//! `proc`: the orthogonal map that best carries each source word onto its translation.

use ndarray::{Array2, ArrayRef2};

use super::{Alignment, Problem};
use crate::{
    Lexicon, Result,
    linalg::rows::gather,
    linalg::{cross_product, polar},
};

pub(super) fn align(problem: &Problem, lexicon: &Lexicon) -> Result<Alignment> {
    let (x, y) = problem.sides("None")?;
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
