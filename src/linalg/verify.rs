//! Checks before and after a factorization. Some BLAS builds are wrong on newer processors.

use ndarray::{ArrayRef1, ArrayRef2, Axis};

use super::product;
use crate::{Error, Result, error::require};

pub(super) fn prepare(matrix: &ArrayRef2<f64>) -> Result<()> {
    require!(matrix.iter().all(|value| value.is_finite()), Error::Overflow);
    Ok(())
}

/// Checks M V = U Σ along one mixture of the columns, which costs no matrix product.
pub(super) fn check_residual(
    matrix: &ArrayRef2<f64>,
    u: &ArrayRef2<f64>,
    values: &ArrayRef1<f64>,
    v: &ArrayRef2<f64>,
) -> Result<()> {
    if values.is_empty() {
        return Ok(());
    }
    let residual = product(matrix, &v.sum_axis(Axis(1)).insert_axis(Axis(1)))
        - product(u, &values.view().insert_axis(Axis(1)));
    let largest = values.fold(0.0_f64, |largest, value| largest.max(value.abs()));
    ensure_small(residual.fold(0.0, |sum, value| sum + value.abs()), largest * u.nrows() as f64)
}

pub(super) fn ensure_small(error: f64, scale: f64) -> Result<()> {
    if error.abs() <= 1e-9 * scale {
        return Ok(());
    }
    Err(Error::Numerical("a LAPACK factorization does not reproduce its input".into()))
}

#[cfg(test)]
mod tests {
    use ndarray::{Array2, array};

    use super::*;

    #[test]
    fn a_wrong_factorization_is_caught() {
        let (matrix, identity) = (array![[2.0, 0.0], [0.0, 1.0]], Array2::eye(2));
        assert!(check_residual(&matrix, &identity, &array![2.0, 1.0], &identity).is_ok());
        assert!(check_residual(&matrix, &identity, &array![2.0, 1.001], &identity).is_err());
    }
}
