//! All eigenpairs of a wide symmetric matrix, with the last step on all threads.
//!
//! LAPACK reduces the matrix to a tridiagonal one by reflections, solves that, and reflects the
//! vectors back. Doing that here makes I-C+SN+L 13% faster on 5,000 × 2,048.

use ndarray::{Array1, Array2, ArrayRef2, Axis, s};

use super::{
    lapack::{Tridiagonal, stedc, sytrd},
    products::{add_product, product},
};
use crate::{Result, parallel};

/// Reflections that are applied as one product.
const GROUP: usize = 128;
/// Vectors a task. Fixed, so that rounding is the same on any thread count.
const TILE_ROWS: usize = 256;

/// Values in ascending order, with their vectors as rows.
pub(super) fn all_pairs(gram: &ArrayRef2<f64>) -> Result<(Array1<f64>, Array2<f64>)> {
    let Tridiagonal { diagonal, off_diagonal, reflectors, factors } = sytrd(gram)?;
    let (values, mut vectors) = stedc(diagonal, off_diagonal)?;
    for (group, factors) in factors.chunks(GROUP).enumerate().rev() {
        let (first, count) = (group * GROUP, factors.len());
        let mut normals = reflectors.slice(s![first..first + count, first + 1..]).to_owned();
        for (index, mut normal) in normals.rows_mut().into_iter().enumerate() {
            normal.slice_mut(s![..index]).fill(0.0);
            normal[index] = 1.0;
        }
        let duals = product(&wy_factor(&normals, factors), &normals);
        let mut touched = vectors.slice_mut(s![.., first + 1..]);
        parallel::map(touched.axis_chunks_iter_mut(Axis(0), TILE_ROWS), |mut tile| {
            let components = product(&tile, &duals.t());
            add_product(&mut tile, &components, &normals);
            Ok(())
        })?;
    }
    Ok((values, vectors))
}

/// The M for which x + x (M V)ᵀ V is the row x after the reflections I − τᵢ vᵢᵀvᵢ, last one first.
fn wy_factor(normals: &ArrayRef2<f64>, factors: &[f64]) -> Array2<f64> {
    let overlaps = product(normals, &normals.t());
    let mut wy_factor = Array2::zeros(overlaps.dim());
    for (index, factor) in factors.iter().enumerate().rev() {
        let mut row =
            product(&overlaps.slice(s![index..=index, ..]), &wy_factor).remove_axis(Axis(0));
        row[index] += 1.0;
        wy_factor.row_mut(index).scaled_add(-factor, &row);
    }
    wy_factor
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_vectors_are_orthonormal_and_rebuild_the_matrix() {
        let dim = 2 * GROUP + 9;
        let a =
            Array2::from_shape_fn((200, dim), |(i, j)| ((i * i + 7 * j * j + i * j) as f64).sin());
        let gram = product(&a.t(), &a);
        let (values, vectors) = all_pairs(&gram).unwrap();
        let rebuilt = product(&(&vectors.t() * &values), &vectors);
        let overlaps = product(&vectors, &vectors.t());
        assert!((rebuilt - gram).iter().all(|error| error.abs() < 1e-9));
        assert!((overlaps - Array2::<f64>::eye(dim)).iter().all(|error| error.abs() < 1e-12));
    }
}
