//! Normalize, inspect, align and score word embeddings.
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
pub mod check;
/// Wording that the binary shares with the library. Not part of the interface.
#[doc(hidden)]
pub mod display;
pub mod eval;
pub mod format;
pub mod stats;
pub mod study;
/// Platform calls that the binary shares with the library. Not part of the interface.
#[doc(hidden)]
pub mod sys;

mod batches;
mod embeddings;
mod error;
mod lexicon;
mod linalg;
mod moments;
mod neighbors;
mod parallel;
mod pipeline;
mod progress;
mod pull;
mod spectrum;
mod transform;
mod vocab;

/// The version of `ndarray` whose arrays this crate takes and gives.
pub use ndarray;

pub use batches::{Batches, Shape};
pub use embeddings::{Embeddings, MAX_DIM};
pub use error::{Error, Result};
pub use lexicon::{Dictionary, Lexicon, SimilaritySet};
pub use linalg::blas_version;
#[doc(hidden)]
pub use linalg::stop_blas_threads;
pub use parallel::MAX_THREADS;
pub use pipeline::{
    DEFAULT_BETA, DEFAULT_SEED, Fitted, Overrides, Pipeline, Recipe, Resources, require_memory,
};
pub use progress::{Progress, Silent};
pub use spectrum::Spectrum;
pub use transform::Transform;
pub use vocab::Vocab;
