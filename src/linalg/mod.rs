//! Products, factorizations and vector kernels.
#![allow(unsafe_code)]

mod eigen;
mod few_rows;
pub(crate) mod gram;
mod gram_i16;
mod krylov;
mod lapack;
mod openblas;
mod products;
mod reflectors;
pub(crate) mod rows;
mod svd;
mod verify;

pub(crate) use eigen::Eigen;
pub(crate) use lapack::Leading;
pub use openblas::blas_version;
pub(crate) use products::{Real, add_product, cross_product, kernel_name, par_product, product};
pub(crate) use svd::{Svd, polar, random_rotation};
