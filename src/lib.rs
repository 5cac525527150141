//! Normalize, shrink, inspect, align and score embeddings.
//!
//! Data flows one way: a file becomes [`Batches`] or [`Embeddings`], a [`Recipe`] or an aligner
//! fits a [`Transform`] to them, and the transformed rows go back to a file.
//!
//! ```
//! use specnorm::{Recipe, format};
//!
//! let raw = format::load("data/en.vec")?;
//! let (fitted, normalized) = Recipe::default().normalize(&raw)?; // I-C+SN+L
//!
//! // The transform puts any later rows into the same space.
//! assert_eq!(fitted.transform.apply(&raw)?, normalized);
//! # Ok::<(), specnorm::Error>(())
//! ```
//!
//! Work runs on rayon's current thread pool, and gives the same result on any number of threads.
#![warn(missing_docs)]

pub mod align;
/// The command line. It is public for the programs that start it, and not part of the interface.
#[cfg(feature = "cli")]
#[doc(hidden)]
pub mod cli;
pub mod display;
pub mod eval;
pub mod format;
pub mod study;

mod error;
mod linalg;
mod parallel;
mod pipeline;
mod progress;
mod search;
mod space;
mod stream;
mod sys;

pub use error::{Error, Remedy, Result};
pub use linalg::blas_version;
/// The version of `ndarray` whose arrays this crate takes and gives.
pub use ndarray;
pub use parallel::MAX_THREADS;
pub use pipeline::{DEFAULT_BETA, DEFAULT_SEED, Fitted, Overrides, Pipeline, Recipe};
pub use progress::{Progress, Silent};
pub use space::{
    Dictionary, Dtype, Embeddings, Examples, Judgements, Lexicon, MAX_DIM, SimilaritySet, Spectrum,
    Transform, Vocab,
};
pub use stream::{Batches, Resources, Shape};
pub use study::{check, stats};
