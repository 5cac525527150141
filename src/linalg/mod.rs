//! Every BLAS and LAPACK call, the vector kernels, and all unsafe code.
#![allow(unsafe_code)]

mod blas;
mod eigen;
mod krylov;
mod lapack;
pub(crate) mod quantized;
mod reflectors;
pub(crate) mod rows;
mod svd;
mod verify;

pub(crate) use blas::{Real, add_product, cross_product, par_product, product, upper_gram};
pub use blas::{blas_version, stop_blas_threads};
pub(crate) use eigen::Eigen;
pub(crate) use lapack::Leading;
pub(crate) use svd::{Svd, polar};
