//! The system's OpenBLAS, which serves only for LAPACK.
//!
//! Its serial build has no locks, and its OpenMP build counts threads for each caller. So one
//! caller at a time enters it, and asks for one thread while it is inside.

use std::{
    ffi::{CStr, c_char, c_int},
    sync::{Mutex, MutexGuard},
};

use openblas_src as _;

use crate::{Error, Result, error::require, parallel::lock, sys};

/// OpenBLAS maps a buffer of up to this size at its first call, and tries for ever if it cannot.
const BUFFER_BYTES: usize = 136 << 20;

/// Whether OpenBLAS has been entered before, and so has its buffer.
static ENTERED: Mutex<bool> = Mutex::new(false);

// SAFETY: these are the declarations of OpenBLAS's cblas.h, and none has a precondition.
unsafe extern "C" {
    safe fn openblas_set_num_threads(threads: c_int);
    safe fn openblas_get_num_threads() -> c_int;
    safe fn openblas_get_config() -> *const c_char;
}

/// The right to call LAPACK.
pub(super) struct Turn {
    _one_caller: MutexGuard<'static, bool>,
    threads: c_int,
}

/// Others in the process, such as NumPy, may share this OpenBLAS.
impl Drop for Turn {
    fn drop(&mut self) {
        openblas_set_num_threads(self.threads);
    }
}

pub(super) fn enter() -> Result<Turn> {
    let mut entered = lock(&ENTERED);
    require!(*entered || sys::can_map(BUFFER_BYTES), Error::AddressSpace { needed: BUFFER_BYTES });
    *entered = true;
    let threads = openblas_get_num_threads();
    openblas_set_num_threads(1);
    Ok(Turn { _one_caller: entered, threads })
}

/// The OpenBLAS build in use, and the kernel that it chose for this processor.
pub fn blas_version() -> String {
    let _one_caller = lock(&ENTERED);
    // SAFETY: OpenBLAS returns a NUL-terminated string in a static buffer.
    unsafe { CStr::from_ptr(openblas_get_config()) }.to_string_lossy().into_owned()
}
