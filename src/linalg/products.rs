//! Matrix products, on faer's kernels. Each call runs on one thread; the callers bring more.

use faer::{Accum, MatMut, MatRef, Par, linalg::matmul::matmul, traits::RealField};
use ndarray::{Array2, ArrayRef2, Axis, LinalgScalar};

use crate::{Result, parallel};

/// Rows a task in parallel products. Fixed, so that rounding is the same on any thread count.
const TILE_ROWS: usize = 1024;
/// The bytes along each side of a piece of the right factor, which then stays in the L2 cache.
/// At 1,024 dimensions, that makes a product a fifth faster.
const PIECE_BYTES: usize = 1536;

/// `f32` or `f64`.
pub(crate) trait Real: LinalgScalar + RealField + Into<f64> + Default + Send + Sync {
    fn narrow(value: f64) -> Self;
}

impl Real for f32 {
    fn narrow(value: f64) -> Self {
        value as f32
    }
}

impl Real for f64 {
    fn narrow(value: f64) -> Self {
        value
    }
}

/// The transpose of a matrix, since faer's kernels are for column-major ones.
fn transposed<T>(matrix: &ArrayRef2<T>) -> MatRef<'_, T> {
    let (rows, columns) = matrix.dim();
    let strides = matrix.strides();
    // SAFETY: the pointer, shape and strides are those of the array, which stays borrowed.
    unsafe { MatRef::from_raw_parts(matrix.as_ptr(), columns, rows, strides[1], strides[0]) }
}

fn transposed_mut<T>(matrix: &mut ArrayRef2<T>) -> MatMut<'_, T> {
    let (rows, columns) = matrix.dim();
    let (down, across) = (matrix.strides()[0], matrix.strides()[1]);
    // SAFETY: as above, and the borrow is exclusive.
    unsafe { MatMut::from_raw_parts_mut(matrix.as_mut_ptr(), columns, rows, across, down) }
}

/// `sum += a · b`.
pub(crate) fn add_product<T: Real>(sum: &mut ArrayRef2<T>, a: &ArrayRef2<T>, b: &ArrayRef2<T>) {
    let (mut sum, a, b) = (transposed_mut(sum), transposed(a), transposed(b));
    let pieces = |length: usize| {
        let size = length
            .div_ceil(length.div_ceil(PIECE_BYTES / size_of::<T>()).max(1))
            .next_multiple_of(48);
        (0..length).step_by(size.max(1)).map(move |start| (start, size.min(length - start)))
    };
    for (inner, depth) in pieces(b.ncols()) {
        for (column, width) in pieces(b.nrows()) {
            let (piece, rows) = (b.submatrix(column, inner, width, depth), a.subrows(inner, depth));
            matmul(
                sum.as_mut().subrows_mut(column, width),
                Accum::Add,
                piece,
                rows,
                T::one(),
                Par::Seq,
            );
        }
    }
}

/// The kernels that products use on this processor.
pub(crate) fn kernel_name() -> &'static str {
    cfg_select! {
        target_arch = "x86_64" => {
            if is_x86_feature_detected!("avx512f") {
                "AVX-512"
            } else if is_x86_feature_detected!("avx2") && is_x86_feature_detected!("fma") {
                "AVX2"
            } else {
                "portable"
            }
        }
        target_arch = "aarch64" => { "NEON" }
        _ => { "portable" }
    }
}

/// `a · b`, row-major.
pub(crate) fn product<T: Real>(a: &ArrayRef2<T>, b: &ArrayRef2<T>) -> Array2<T> {
    let mut result = Array2::zeros((a.nrows(), b.ncols()));
    add_product(&mut result, a, b);
    result
}

/// `a · b` on all threads, for a tall `a`.
pub(crate) fn par_product<T: Real>(a: &ArrayRef2<T>, b: &ArrayRef2<T>) -> Result<Array2<T>> {
    let mut result = Array2::zeros((a.nrows(), b.ncols()));
    let tile_rows = a.nrows().div_ceil(8).clamp(64, TILE_ROWS);
    let tiles = a.axis_chunks_iter(Axis(0), tile_rows);
    parallel::map(
        tiles.zip(result.axis_chunks_iter_mut(Axis(0), tile_rows)),
        |(tile, mut out)| {
            add_product(&mut out, &tile, b);
            Ok(())
        },
    )?;
    Ok(result)
}

/// `aᵀ · b` on all threads, for tall `a` and `b`, summed in f64.
pub(crate) fn cross_product<T: Real>(a: &ArrayRef2<T>, b: &ArrayRef2<T>) -> Result<Array2<f64>> {
    let mut sum = Array2::zeros((a.ncols(), b.ncols()));
    parallel::ordered(
        a.axis_chunks_iter(Axis(0), TILE_ROWS).zip(b.axis_chunks_iter(Axis(0), TILE_ROWS)),
        |(a, b)| Ok(product(&a.t(), &b)),
        |part| {
            sum.zip_mut_with(&part, |sum, &part| *sum += part.into());
            Ok(())
        },
    )?;
    Ok(sum)
}
