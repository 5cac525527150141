//! Matrix products. BLAS runs on one thread a call; the callers bring the parallelism.

use std::{
    ffi::{CStr, c_char, c_int},
    sync::Once,
};

use cblas_sys::{CBLAS_LAYOUT, CBLAS_TRANSPOSE, CBLAS_UPLO};
use ndarray::{Array2, ArrayRef2, Axis, LinalgScalar, linalg::general_mat_mul};
use openblas_src as _;

use crate::{Result, parallel};

/// Rows a task in parallel products. Fixed, so that rounding is the same on any thread count.
const TILE_ROWS: usize = 1024;

// SAFETY: these are the declarations of OpenBLAS's cblas.h, and none has a precondition.
unsafe extern "C" {
    safe fn openblas_set_num_threads(threads: c_int);
    safe fn openblas_get_config() -> *const c_char;
}

pub(super) fn use_one_thread() {
    static ONCE: Once = Once::new();
    ONCE.call_once(|| openblas_set_num_threads(1));
}

/// Ends the threads that OpenBLAS starts when it is loaded. This crate never uses them, and they
/// would spin for a tenth of a second, one on each core.
///
/// For the binary alone, which calls it before anything can be using OpenBLAS.
#[cfg(feature = "cli")]
pub(crate) fn stop_blas_threads() {
    use_one_thread();
    // SAFETY: the name ends in NUL. Only threaded builds have this function, whose type is
    // `int (void)`. OpenBLAS itself calls it before every fork, and restarts threads on demand.
    unsafe {
        let shutdown = libc::dlsym(libc::RTLD_DEFAULT, c"blas_thread_shutdown_".as_ptr());
        let shutdown: Option<unsafe extern "C" fn() -> c_int> = std::mem::transmute(shutdown);
        shutdown.map(|shutdown| shutdown());
    }
}

/// The OpenBLAS build in use, and the kernel that it chose for this processor.
pub fn blas_version() -> String {
    // SAFETY: OpenBLAS returns a NUL-terminated string in a static buffer.
    unsafe { CStr::from_ptr(openblas_get_config()) }.to_string_lossy().into_owned()
}

type Syrk<T> = unsafe extern "C" fn(
    CBLAS_LAYOUT,
    CBLAS_UPLO,
    CBLAS_TRANSPOSE,
    c_int,
    c_int,
    T,
    *const T,
    c_int,
    T,
    *mut T,
    c_int,
);

/// `f32` or `f64`.
pub(crate) trait Real: LinalgScalar + Into<f64> + Default + Send + Sync {
    fn narrow(value: f64) -> Self;
    const SYRK: Syrk<Self>;
}

impl Real for f32 {
    fn narrow(value: f64) -> Self {
        value as f32
    }
    const SYRK: Syrk<Self> = cblas_sys::cblas_ssyrk;
}

impl Real for f64 {
    fn narrow(value: f64) -> Self {
        value
    }
    const SYRK: Syrk<Self> = cblas_sys::cblas_dsyrk;
}

pub(super) fn blas_int(size: usize) -> c_int {
    c_int::try_from(size).expect("matrix sides are limited far below 2^31")
}

/// The upper triangle of AᵀA, at half the cost of a full product. The rest is zero.
pub(crate) fn upper_gram<T: Real>(a: &ArrayRef2<T>) -> Array2<T> {
    use_one_thread();
    let a = a.as_standard_layout();
    let mut gram = Array2::zeros((a.ncols(), a.ncols()));
    let (rows, dim) = (blas_int(a.nrows()), blas_int(a.ncols()));
    // SAFETY: `a` is rows × dim and `gram` is dim × dim, both contiguous and row-major.
    unsafe {
        T::SYRK(
            CBLAS_LAYOUT::CblasRowMajor,
            CBLAS_UPLO::CblasUpper,
            CBLAS_TRANSPOSE::CblasTrans,
            dim,
            rows,
            T::one(),
            a.as_ptr(),
            dim,
            T::one(),
            gram.as_mut_ptr(),
            dim,
        );
    }
    gram
}

/// `sum += a · b`.
pub(crate) fn add_product<T: Real>(sum: &mut ArrayRef2<T>, a: &ArrayRef2<T>, b: &ArrayRef2<T>) {
    use_one_thread();
    general_mat_mul(T::one(), a, b, T::one(), sum);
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
