//! `proc`: the orthogonal map that best carries each source word onto its translation.

use ndarray::Array2;

use super::{Alignment, Problem, problem::Side};
use crate::{
    Lexicon, Result,
    linalg::{Rows, procrustes},
    space::transform::widen,
};

pub(super) fn align(problem: &Problem, lexicon: &Lexicon) -> Result<Alignment> {
    let (x, y) = problem.sides()?;
    let map = procrustes(&x, &y, &lexicon.pairs)?;
    Ok(problem.solved(x.mapped(&map), y.transform))
}

/// A side's rows may have any scale, so their products are `f64`.
impl Rows for Side<'_> {
    type Value = f64;
    fn stack(&self, rows: &[usize]) -> Result<Array2<f64>> {
        Ok(widen(&self.rows(rows)?))
    }
}
