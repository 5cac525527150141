//! Products, factorizations and vector kernels.
#![allow(unsafe_code)]

mod eigen;
mod few_rows;
pub(crate) mod gram;
mod gram_i16;
mod krylov;
mod lapack;
mod minimize;
mod openblas;
mod procrustes;
mod products;
mod reflectors;
pub(crate) mod rows;
mod svd;
mod verify;

pub(crate) use eigen::Eigen;
pub(crate) use lapack::Leading;
pub(crate) use minimize::{cross_entropy, minimize, softmax};
pub use openblas::blas_version;
pub(crate) use procrustes::{Rows, procrustes};
pub(crate) use products::{Real, add_product, cross_product, kernel_name, par_product, product};
pub(crate) use svd::{Svd, polar, random_rotation};
