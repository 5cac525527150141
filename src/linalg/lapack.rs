//! LAPACK's symmetric eigensolvers, which ndarray-linalg does not wrap.
//!
//! They give the values in ascending order, and the vectors as rows.

use std::ffi::{c_char, c_int};

use ndarray::{Array1, Array2, ArrayRef2, s};

use super::{openblas, rows::flat_mut};
use crate::{Error, Result};

/// Which of the largest eigenpairs to find.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Leading {
    /// Those whose value exceeds this.
    Above(f64),
    /// This many, or all if there are fewer.
    First(usize),
}

/// All eigenvalues, and with `job` V the vectors too.
pub(super) fn syevd(gram: &ArrayRef2<f64>, job: u8) -> Result<(Array1<f64>, Array2<f64>)> {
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

/// The leading eigenpairs.
pub(super) fn syevr(gram: &ArrayRef2<f64>, wanted: Leading) -> Result<(Array1<f64>, Array2<f64>)> {
    let (dim, ceiling) = (gram.nrows(), 2.0 * gram.diag().sum());
    let (range, floor, count) = match wanted {
        Leading::Above(floor) if floor < ceiling => (b'V', floor, dim),
        Leading::First(count @ 1..) => (b'I', 0.0, count.min(dim)),
        _ => return Ok((Array1::zeros(0), Array2::zeros((0, dim)))),
    };
    let (mut values, mut vectors) = (Array1::zeros(dim), Array2::zeros((dim, dim)));
    let mut input = gram.as_standard_layout().into_owned();
    let mut support = vec![0; 2 * dim];
    let (n, first, mut found) = (blas_int(dim), blas_int(dim + 1 - count), 0);
    with_workspace(|work, work_len, int_work, int_work_len, info| {
        // SAFETY: the matrices are n × n, `values` holds n, `support` 2n, and
        // `with_workspace` passes work arrays with their lengths.
        unsafe {
            lapack_sys::dsyevr_(
                &(b'V' as c_char),
                &(range as c_char),
                &(b'L' as c_char),
                &n,
                input.as_mut_ptr(),
                &n,
                &floor,
                &ceiling,
                &first,
                &n,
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
    let found = found as usize;
    Ok((values.slice_move(s![..found]), vectors.slice_move(s![..found, ..])))
}

/// A symmetric matrix as Q T Qᵀ, where Q is a product of reflections I − τ v vᵀ.
pub(super) struct Tridiagonal {
    pub diagonal: Array1<f64>,
    pub off_diagonal: Vec<f64>,
    /// Row i holds the i-th v from column i + 2 on. Before that, v is zeros and then a one.
    pub reflectors: Array2<f64>,
    /// Each reflection's τ.
    pub factors: Vec<f64>,
}

pub(super) fn sytrd(gram: &ArrayRef2<f64>) -> Result<Tridiagonal> {
    let (dim, n) = (gram.nrows(), blas_int(gram.nrows()));
    let mut reflectors = gram.as_standard_layout().into_owned();
    let mut diagonal = Array1::zeros(dim);
    let (mut off_diagonal, mut factors) = (vec![0.0; dim - 1], vec![0.0; dim - 1]);
    with_workspace(|work, work_len, _, _, info| {
        // SAFETY: the matrix is n × n, `diagonal` holds n and the other two n − 1, and
        // `with_workspace` passes a work array with its length.
        unsafe {
            lapack_sys::dsytrd_(
                &(b'L' as c_char),
                &n,
                reflectors.as_mut_ptr(),
                &n,
                diagonal.as_mut_ptr(),
                off_diagonal.as_mut_ptr(),
                factors.as_mut_ptr(),
                work,
                work_len,
                info,
            );
        }
    })?;
    Ok(Tridiagonal { diagonal, off_diagonal, reflectors, factors })
}

/// All eigenpairs of a tridiagonal matrix.
pub(super) fn stedc(
    mut diagonal: Array1<f64>,
    mut off_diagonal: Vec<f64>,
) -> Result<(Array1<f64>, Array2<f64>)> {
    let (dim, n) = (off_diagonal.len() + 1, blas_int(off_diagonal.len() + 1));
    let (values, mut vectors) = (&mut flat_mut(&mut diagonal)[..dim], Array2::zeros((dim, dim)));
    with_workspace(|work, work_len, int_work, int_work_len, info| {
        // SAFETY: `values` holds n, `off_diagonal` n − 1 and `vectors` n × n, and
        // `with_workspace` passes work arrays with their lengths.
        unsafe {
            lapack_sys::dstedc_(
                &(b'I' as c_char),
                &n,
                values.as_mut_ptr(),
                off_diagonal.as_mut_ptr(),
                vectors.as_mut_ptr(),
                &n,
                work,
                work_len,
                int_work,
                int_work_len,
                info,
            );
        }
    })?;
    Ok((diagonal, vectors))
}

/// Calls a LAPACK routine twice: to ask how much workspace it wants, then to work.
fn with_workspace(
    mut routine: impl FnMut(*mut f64, &c_int, *mut c_int, &c_int, &mut c_int),
) -> Result<()> {
    let _lapack = openblas::enter()?;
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

fn blas_int(size: usize) -> c_int {
    c_int::try_from(size).expect("matrix sides are limited far below 2^31")
}
