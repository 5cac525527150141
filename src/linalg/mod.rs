//! Every BLAS and LAPACK call, the vector kernels.
#![allow(unsafe_code)]

mod blas;
mod eigen;
mod krylov;
mod lapack;
mod reflectors;
pub(crate) mod rows;
mod svd;
mod verify;

pub use blas::blas_version;
#[cfg(feature = "cli")]
pub(crate) use blas::stop_blas_threads;
pub(crate) use blas::{Real, add_product, cross_product, par_product, product, upper_gram};
pub(crate) use eigen::Eigen;
pub(crate) use lapack::Leading;
pub(crate) use svd::{Svd, polar};
