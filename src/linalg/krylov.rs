//! The few leading eigenpairs of a wide Gram matrix G, by the block Lanczos method.
//!
//! LAPACK first reduces all of G, on one thread and at the speed of memory. This needs only
//! products of G with a few hundred vectors, and then proves that it has missed no eigenvalue.
//! It makes I-C+SN+L 56% faster on 5,000 × 2,048.

use ndarray::{Array1, Array2, ArrayRef2, Axis, s};
use ndarray_linalg::{CholeskyInplace, UPLO};
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::{
    lapack::{Leading, syevd},
    openblas,
    products::{add_product, par_product, product},
};
use crate::{Result, linalg::rows::Inner};

/// Vectors that are multiplied by G at once.
const BLOCK: usize = 8;
/// The largest ‖Gv − λv‖ to accept, as a share of λ.
const TOLERANCE: f64 = 1e-10;

/// Values in ascending order with their vectors as rows, or `None` where LAPACK would do better.
pub(super) fn leading(
    gram: &ArrayRef2<f64>,
    wanted: Leading,
) -> Result<Option<(Array1<f64>, Array2<f64>)>> {
    let dim = gram.nrows();

    let mut random = ChaCha8Rng::seed_from_u64(0);
    let mut block = Array2::from_shape_simple_fn((BLOCK, dim), || random.random_range(-1.0..1.0));
    // The rows of `basis` are orthonormal, and `images` is `basis` · G.
    let (mut basis, mut images) = (Array2::zeros((0, dim)), Array2::zeros((0, dim)));
    let (mut next_check, limit) = (16 * BLOCK, dim / 2);
    while next_check <= limit && orthonormalize(&mut block, &basis) {
        basis.append(Axis(0), block.view()).expect("the same width");
        block = par_product(gram, &block.t())?.t().as_standard_layout().into_owned();
        images.append(Axis(0), block.view()).expect("the same width");
        if basis.nrows() < next_check {
            continue;
        }
        next_check += next_check / 4;

        let (values, ritz_weights) = syevd(&product(&basis, &images.t()), b'V')?;
        let (count, floor) = match wanted {
            Leading::Above(floor) => (values.iter().filter(|&&value| value > floor).count(), floor),
            Leading::First(count) => (count, values[values.len().saturating_sub(count.max(1))]),
        };
        if count > limit / 4 {
            break;
        }
        let Some(first) = values.len().checked_sub(count) else { continue };
        let (values, ritz_weights) =
            (values.slice_move(s![first..]), ritz_weights.slice(s![first.., ..]));
        let vectors = product(&ritz_weights, &basis);
        let scaled = &vectors * &values.view().insert_axis(Axis(1));
        let residuals = product(&ritz_weights, &images) - &scaled;
        let mut pairs = residuals.rows().into_iter().zip(&values);
        if pairs.all(|(residual, value)| residual.inner(&residual).sqrt() <= TOLERANCE * value)
            && is_rest_below(floor, gram, &vectors, &scaled)?
        {
            return Ok(Some((values, vectors)));
        }
    }
    Ok(None)
}

/// Makes the rows orthonormal, and orthogonal to `basis`. False if they bring nothing new.
fn orthonormalize(block: &mut Array2<f64>, basis: &ArrayRef2<f64>) -> bool {
    // The second round removes what rounding left, so it should barely shorten a row.
    for least_length in [0.0, 0.5] {
        let components = -product(block, &basis.t());
        add_product(block, &components, basis);
        for index in 0..block.nrows() {
            let (earlier, mut later) = block.view_mut().split_at(Axis(0), index);
            let mut row = later.row_mut(0);
            for other in earlier.rows() {
                let component = row.inner(&other);
                row.scaled_add(-component, &other);
            }
            let length = row.inner(&row).sqrt();
            if !(length.is_normal() && length > least_length) {
                return false;
            }
            row /= length;
        }
    }
    true
}

/// Whether all other eigenvalues are below `floor`. Just then is floor · I − (G − VᵀΛV) positive
/// definite, and has a Cholesky factor. `scaled` is ΛV.
fn is_rest_below(
    floor: f64,
    gram: &ArrayRef2<f64>,
    vectors: &ArrayRef2<f64>,
    scaled: &ArrayRef2<f64>,
) -> Result<bool> {
    let mut margin = -gram;
    add_product(&mut margin, &vectors.t(), scaled);
    margin.diag_mut().map_inplace(|value| *value += floor);
    // Column-major is LAPACK's own order, which saves a transposition.
    openblas::enter().map(|_lapack| margin.reversed_axes().cholesky_inplace(UPLO::Lower).is_ok())
}

#[cfg(test)]
mod tests {
    use super::*;

    const DIM: usize = 640;

    /// A matrix with these leading values, over a bulk between 0 and 1, and its eigenvectors.
    fn gram_with(leading: &[f64]) -> (Array2<f64>, Array2<f64>) {
        let value = |i: usize| leading.get(i).copied().unwrap_or(i as f64 / DIM as f64);
        let normal = Array1::from_shape_fn(DIM, |i| (i as f64 + 0.5).sin()).insert_axis(Axis(0));
        let reflection =
            Array2::eye(DIM) - product(&normal.t(), &normal) * (2.0 / normal.pow2().sum());
        (product(&(&reflection * &Array1::from_shape_fn(DIM, value)), &reflection), reflection)
    }

    #[test]
    fn it_finds_the_leading_pairs_and_no_others() {
        let (gram, truth) = gram_with(&[900.0, 30.0, 2.01, 1.99]);
        for wanted in [Leading::Above(2.0), Leading::First(3)] {
            let (values, vectors) = leading(&gram, wanted).unwrap().unwrap();
            assert_eq!(values.len(), 3);
            for (index, expected) in [2.01, 30.0, 900.0].into_iter().enumerate() {
                assert!((values[index] - expected).abs() < 1e-10);
                assert!((vectors.row(index).dot(&truth.row(2 - index)).abs() - 1.0).abs() < 1e-12);
            }
        }
        assert!(leading(&gram, Leading::Above(901.0)).unwrap().unwrap().0.is_empty());
    }

    #[test]
    fn a_value_repeated_more_often_than_a_block_is_long_is_never_cut_short() {
        let (gram, _) = gram_with(&[50.0; 10 * BLOCK]);
        let found = leading(&gram, Leading::Above(2.0)).unwrap();
        assert!(found.is_none_or(|(values, _)| values.len() == 10 * BLOCK));
    }

    #[test]
    fn a_zero_matrix_is_left_to_lapack() {
        assert!(leading(&Array2::zeros((DIM, DIM)), Leading::First(1)).unwrap().is_none());
    }
}
