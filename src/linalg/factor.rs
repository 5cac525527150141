//! LAPACK factorizations of small f64 matrices, each checked against its input.

use std::ffi::{c_char, c_int};

use ndarray::{Array1, Array2, ArrayRef1, ArrayRef2, Axis, s};
use ndarray_linalg::{JobSvd, SVDDC};

use super::blas::{blas_int, product, use_one_thread};
use crate::{Error, Result, error::require};

/// A thin singular value decomposition `u · diag(values) · vᵀ`, largest value first.
pub(crate) struct Svd {
    pub u: Array2<f64>,
    pub values: Array1<f64>,
    pub v: Array2<f64>,
}

impl Svd {
    pub fn of(matrix: &ArrayRef2<f64>) -> Result<Self> {
        prepare(matrix)?;
        let Ok((Some(u), values, Some(vt))) = matrix.to_owned().svddc(JobSvd::Some) else {
            return Err(Error::Numerical("LAPACK's SVD did not converge".into()));
        };
        let v = vt.reversed_axes();
        check_residual(matrix, &u, &values, &v)?;
        Ok(Self { u, values, v })
    }
}

/// The orthogonal factor U Vᵀ of a matrix: the rotation or reflection nearest to it.
pub(crate) fn polar(matrix: &ArrayRef2<f64>) -> Result<Array2<f64>> {
    // M (MᵀM)^(−1/2) takes half the time of an SVD, and is as good unless M is nearly singular.
    let gram = Eigen::of(&product(&matrix.t(), matrix))?;
    if gram.values.iter().all(|&value| value > 1e-7 * gram.values[0]) {
        return Ok(product(matrix, &gram.map(|value| value.sqrt().recip())));
    }
    let Svd { u, v, .. } = Svd::of(matrix)?;
    Ok(product(&u, &v.t()))
}

/// Eigenpairs of a Gram matrix, largest first. They are also its SVD, which LAPACK's
/// symmetric solvers find several times as fast as its general one.
pub(crate) struct Eigen {
    pub values: Array1<f64>,
    /// One direction a column, its largest entry positive.
    pub vectors: Array2<f64>,
}

impl Eigen {
    /// All eigenpairs.
    pub fn of(gram: &ArrayRef2<f64>) -> Result<Self> {
        let (values, vectors) = syevd(gram, b'V')?;
        Self::from_ascending(gram, &values, &vectors)
    }

    /// The eigenvalues alone.
    pub fn values_of(gram: &ArrayRef2<f64>) -> Result<Array1<f64>> {
        let (values, _) = syevd(gram, b'N')?;
        let trace = gram.diag().sum();
        ensure_small(values.sum() - trace, trace)?;
        Ok(values.iter().rev().map(|value| value.max(0.0)).collect())
    }

    /// The eigenpairs whose value exceeds `floor`, which is cheaper when they are few.
    pub fn above(gram: &ArrayRef2<f64>, floor: f64) -> Result<Self> {
        prepare(gram)?;
        let dim = gram.nrows();
        let ceiling = 2.0 * gram.diag().sum();
        let (mut values, mut vectors) = (Array1::zeros(dim), Array2::zeros((dim, dim)));
        let mut input = gram.as_standard_layout().into_owned();
        let mut support = vec![0; 2 * dim];
        let (n, mut found) = (blas_int(dim), 0);
        if floor < ceiling {
            with_workspace(|work, work_len, int_work, int_work_len, info| {
                // SAFETY: the matrices are n × n, `values` holds n, `support` 2n, and
                // `with_workspace` passes work arrays with their lengths.
                unsafe {
                    lapack_sys::dsyevr_(
                        &(b'V' as c_char),
                        &(b'V' as c_char),
                        &(b'L' as c_char),
                        &n,
                        input.as_mut_ptr(),
                        &n,
                        &floor,
                        &ceiling,
                        &0,
                        &0,
                        &0.0,
                        &mut found,
                        values.as_mut_ptr(),
                        vectors.as_mut_ptr(),
                        &n,
                        support.as_mut_ptr(),
                        work,
                        work_len,
                        int_work,
                        int_work_len,
                        info,
                    );
                }
            })?;
        }
        let found = found as usize;
        Self::from_ascending(gram, &values.slice(s![..found]), &vectors.slice(s![..found, ..]))
    }

    /// LAPACK's column-major eigenvectors arrive as the rows of a row-major array.
    fn from_ascending(
        gram: &ArrayRef2<f64>,
        values: &ArrayRef1<f64>,
        rows: &ArrayRef2<f64>,
    ) -> Result<Self> {
        let mut rows = rows.slice(s![..;-1, ..]).as_standard_layout().into_owned();
        for mut row in rows.rows_mut() {
            let largest = row.fold(0.0_f64, |a, &b| if b.abs() > a.abs() { b } else { a });
            row *= largest.signum();
        }
        let values: Array1<f64> = values.iter().rev().copied().collect();
        let vectors = rows.reversed_axes();
        check_residual(gram, &vectors, &values, &vectors)?;
        Ok(Self { values: values.mapv(|value| value.max(0.0)), vectors })
    }

    /// The matrix V f(Λ) Vᵀ.
    pub fn map(&self, f: impl Fn(f64) -> f64) -> Array2<f64> {
        product(&(&self.vectors * &self.values.mapv(f)), &self.vectors.t())
    }
}

fn syevd(gram: &ArrayRef2<f64>, job: u8) -> Result<(Array1<f64>, Array2<f64>)> {
    prepare(gram)?;
    let mut matrix = gram.as_standard_layout().into_owned();
    let mut values = Array1::zeros(gram.nrows());
    let n = blas_int(gram.nrows());
    with_workspace(|work, work_len, int_work, int_work_len, info| {
        // SAFETY: `matrix` is n × n, `values` holds n, and `with_workspace` passes work
        // arrays with their lengths.
        unsafe {
            lapack_sys::dsyevd_(
                &(job as c_char),
                &(b'L' as c_char),
                &n,
                matrix.as_mut_ptr(),
                &n,
                values.as_mut_ptr(),
                work,
                work_len,
                int_work,
                int_work_len,
                info,
            );
        }
    })?;
    Ok((values, matrix))
}

/// Calls a LAPACK routine twice: to ask how much workspace it wants, then to work.
fn with_workspace(
    mut routine: impl FnMut(*mut f64, &c_int, *mut c_int, &c_int, &mut c_int),
) -> Result<()> {
    let (mut wanted, mut int_wanted, mut info) = (0.0, 0, 0);
    routine(&mut wanted, &-1, &mut int_wanted, &-1, &mut info);
    if info == 0 {
        let (mut work, mut int_work) = (vec![0.0; wanted as usize], vec![0; int_wanted as usize]);
        let work_len = blas_int(work.len());
        routine(work.as_mut_ptr(), &work_len, int_work.as_mut_ptr(), &int_wanted, &mut info);
    }
    match info {
        0 => Ok(()),
        _ => Err(Error::Numerical(format!("LAPACK's eigensolver failed with status {info}"))),
    }
}

fn prepare(matrix: &ArrayRef2<f64>) -> Result<()> {
    use_one_thread();
    require!(
        matrix.iter().all(|value| value.is_finite()),
        "the values are too large: a product of them overflowed"
    );
    Ok(())
}

/// Checks M V = U Σ along one mixture of the columns, which costs no matrix product.
fn check_residual(
    matrix: &ArrayRef2<f64>,
    u: &ArrayRef2<f64>,
    values: &ArrayRef1<f64>,
    v: &ArrayRef2<f64>,
) -> Result<()> {
    if values.is_empty() {
        return Ok(());
    }
    let residual = matrix.dot(&v.sum_axis(Axis(1))) - u.dot(values);
    let largest = values.fold(0.0_f64, |largest, value| largest.max(value.abs()));
    ensure_small(residual.fold(0.0, |sum, value| sum + value.abs()), largest * u.nrows() as f64)
}

fn ensure_small(error: f64, scale: f64) -> Result<()> {
    if error.abs() <= 1e-9 * scale {
        return Ok(());
    }
    Err(Error::Numerical("a LAPACK factorization does not reproduce its input".into()))
}

#[cfg(test)]
mod tests {
    use ndarray::array;

    use super::*;

    #[test]
    fn the_symmetric_solvers_agree_with_the_general_svd() {
        let a = Array2::from_shape_fn((40, 9), |(i, j)| ((i * i + 7 * j * j + i * j) as f64).sin());
        let (svd, gram) = (Svd::of(&a).unwrap(), product(&a.t(), &a));
        let all = Eigen::of(&gram).unwrap();
        let top = Eigen::above(&gram, (all.values[2] + all.values[3]) / 2.0).unwrap();
        assert_eq!(top.values.len(), 3);
        for i in 0..3 {
            assert!((all.values[i].sqrt() - svd.values[i]).abs() < 1e-10);
            assert!((top.vectors.column(i).dot(&svd.v.column(i)).abs() - 1.0).abs() < 1e-10);
        }
    }

    #[test]
    fn a_wrong_factorization_is_caught() {
        let (matrix, identity) = (array![[2.0, 0.0], [0.0, 1.0]], Array2::eye(2));
        assert!(check_residual(&matrix, &identity, &array![2.0, 1.0], &identity).is_ok());
        assert!(check_residual(&matrix, &identity, &array![2.0, 1.001], &identity).is_err());
    }
}
