//! The orthogonal map that best carries paired rows onto each other.

use ndarray::{Array2, ArrayBase, Data, Ix2};

use super::{Real, cross_product, polar, rows::gather};
use crate::Result;

/// polar(AᵀB), where A and B stack the pairs' rows.
pub(crate) fn procrustes<R: Rows>(x: &R, y: &R, pairs: &[(usize, usize)]) -> Result<Array2<f64>> {
    const PAIRS_AT_ONCE: usize = 1 << 14;
    let mut sum = cross_product(&x.stack(&[])?, &y.stack(&[])?)?;
    for pairs in pairs.chunks(PAIRS_AT_ONCE) {
        let (sources, targets): (Vec<_>, Vec<_>) = pairs.iter().copied().unzip();
        sum += &cross_product(&x.stack(&sources)?, &y.stack(&targets)?)?;
    }
    polar(&sum)
}

/// Where a pair's rows come from.
pub(crate) trait Rows {
    type Value: Real;
    fn stack(&self, rows: &[usize]) -> Result<Array2<Self::Value>>;
}

/// For rows of about unit length, which `f32` products suit.
impl<S: Data<Elem = f32>> Rows for ArrayBase<S, Ix2> {
    type Value = f32;
    fn stack(&self, rows: &[usize]) -> Result<Array2<f32>> {
        Ok(gather(self, rows))
    }
}
