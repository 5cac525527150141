//! Eigenpairs of Gram matrices, each set checked against its input.

use ndarray::{Array1, Array2, ArrayRef2, s};

use super::{
    krylov,
    lapack::{Leading, syevd, syevr},
    products::product,
    reflectors,
    verify::{check_residual, ensure_small, prepare},
};
use crate::Result;

/// From this side on, a single call to LAPACK is no longer the quickest way.
const WIDE: usize = 640;

/// Eigenpairs of a Gram matrix, largest first. They are also its SVD, which LAPACK's
/// symmetric solvers find several times as fast as its general one.
pub(crate) struct Eigen {
    pub values: Array1<f64>,
    /// One direction a column, its largest entry positive.
    pub vectors: Array2<f64>,
    /// Where the vectors span only a subspace: a basis of it that starts with the first axes.
    pub axes: Option<Array2<f64>>,
}

impl Eigen {
    /// All eigenpairs.
    pub fn of(gram: &ArrayRef2<f64>) -> Result<Self> {
        prepare(gram)?;
        Self::from_ascending(gram, all_pairs(gram)?)
    }

    /// The leading eigenpairs, which is much cheaper when they are few.
    pub fn leading(gram: &ArrayRef2<f64>, wanted: Leading) -> Result<Self> {
        prepare(gram)?;
        let found = if gram.nrows() < WIDE { None } else { krylov::leading(gram, wanted)? };
        // Finding only the wanted pairs makes I-C+SN+L 23% faster on 1,300 × 300.
        let mut pairs = found.map_or_else(|| syevr(gram, wanted), Ok)?;
        // Asked for some of several equal values, LAPACK may find too few and not say so.
        if let Leading::First(count) = wanted
            && pairs.0.len() < count.min(gram.nrows())
        {
            let ((values, rows), first) = (all_pairs(gram)?, gram.nrows().saturating_sub(count));
            pairs = (values.slice_move(s![first..]), rows.slice_move(s![first.., ..]));
        }
        Self::from_ascending(gram, pairs)
    }

    /// The eigenvalues alone.
    pub fn values_of(gram: &ArrayRef2<f64>) -> Result<Array1<f64>> {
        prepare(gram)?;
        let (values, _) = syevd(gram, b'N')?;
        let trace = gram.diag().sum();
        ensure_small(values.sum() - trace, trace)?;
        Ok(values.iter().rev().map(|value| value.max(0.0)).collect())
    }

    fn from_ascending(
        gram: &ArrayRef2<f64>,
        (values, rows): (Array1<f64>, Array2<f64>),
    ) -> Result<Self> {
        let mut vectors =
            rows.slice(s![..;-1, ..]).as_standard_layout().into_owned().reversed_axes();
        fix_signs(&mut vectors);
        let values: Array1<f64> = values.iter().rev().copied().collect();
        check_residual(gram, &vectors, &values, &vectors)?;
        Ok(Self { values: values.mapv(|value| value.max(0.0)), vectors, axes: None })
    }

    /// The matrix V f(Λ) Vᵀ.
    pub fn map(&self, f: impl Fn(f64) -> f64) -> Array2<f64> {
        // Outside the vectors' span, the eigenvalue is zero.
        let outside = if self.axes.is_some() { f(0.0) } else { 0.0 };
        let mut matrix =
            product(&(&self.vectors * &(self.values.mapv(f) - outside)), &self.vectors.t());
        matrix.diag_mut().map_inplace(|value| *value += outside);
        matrix
    }
}

/// Makes each column's largest entry positive, so that no sign depends on LAPACK.
pub(super) fn fix_signs(vectors: &mut Array2<f64>) {
    for mut vector in vectors.columns_mut() {
        let largest = vector.fold(0.0_f64, |a, &b| if b.abs() > a.abs() { b } else { a });
        vector *= largest.signum();
    }
}

/// Values in ascending order, with their vectors as rows.
fn all_pairs(gram: &ArrayRef2<f64>) -> Result<(Array1<f64>, Array2<f64>)> {
    if gram.nrows() < WIDE { syevd(gram, b'V') } else { reflectors::all_pairs(gram) }
}

#[cfg(test)]
mod tests {
    use super::{super::Svd, *};

    #[test]
    fn the_symmetric_solvers_agree_with_the_general_svd() {
        let a = Array2::from_shape_fn((40, 9), |(i, j)| ((i * i + 7 * j * j + i * j) as f64).sin());
        let (svd, gram) = (Svd::of(&a).unwrap(), product(&a.t(), &a));
        let all = Eigen::of(&gram).unwrap();
        let top =
            Eigen::leading(&gram, Leading::Above((all.values[2] + all.values[3]) / 2.0)).unwrap();
        let first = Eigen::leading(&gram, Leading::First(3)).unwrap();
        assert_eq!((top.values.len(), first.values.len()), (3, 3));
        for i in 0..3 {
            assert!((all.values[i].sqrt() - svd.values[i]).abs() < 1e-10);
            assert!((top.vectors.column(i).dot(&svd.v.column(i)).abs() - 1.0).abs() < 1e-10);
            assert!((top.vectors.column(i).dot(&first.vectors.column(i)) - 1.0).abs() < 1e-10);
        }
    }
}
