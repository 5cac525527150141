//! Every BLAS and LAPACK call, the vector kernels, and all unsafe code.
#![allow(unsafe_code)]

mod blas;
mod factor;
pub(crate) mod quantized;
pub(crate) mod rows;

pub use blas::blas_version;
pub(crate) use blas::{Real, add_product, cross_product, lower_gram, par_product, product};
pub(crate) use factor::{Eigen, Svd, polar};
