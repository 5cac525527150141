//! The SVD of a small f64 matrix, checked against its input.

use ndarray::{Array1, Array2, ArrayRef2};
use ndarray_linalg::{JobSvd, SVDDC};
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use rand_distr::StandardNormal;

use super::{
    Eigen, openblas,
    products::product,
    verify::{check_residual, prepare},
};
use crate::{Error, Result};

/// A thin singular value decomposition `u · diag(values) · vᵀ`, largest value first.
pub(crate) struct Svd {
    pub u: Array2<f64>,
    pub values: Array1<f64>,
    pub v: Array2<f64>,
}

impl Svd {
    pub fn of(matrix: &ArrayRef2<f64>) -> Result<Self> {
        prepare(matrix)?;
        let factors = openblas::enter().map(|_lapack| matrix.to_owned().svddc(JobSvd::Some))?;
        let Ok((Some(u), values, Some(vt))) = factors else {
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

/// A uniformly random orthogonal matrix: the orthogonal factor of a Gaussian one.
pub(crate) fn random_rotation(dim: usize, seed: u64) -> Result<Array2<f64>> {
    let mut random = ChaCha8Rng::seed_from_u64(seed);
    polar(&Array2::from_shape_simple_fn((dim, dim), || random.sample(StandardNormal)))
}
