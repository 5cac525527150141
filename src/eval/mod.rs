//! Translation between aligned spaces, and the scores of alignments and embeddings.

mod bli;
mod foscttm;
mod search;
mod similarity;
mod translate;
mod unaligned;

pub use bli::{Bli, ByWord};
pub use foscttm::foscttm;
pub use search::Searcher;
pub use similarity::Similarity;
pub use translate::{Metric, Translator};

pub use crate::search::Neighbor;

/// The mean of some values, and its standard error if there are at least two.
pub(crate) fn mean_and_error(values: &[f64]) -> (f64, Option<f64>) {
    let count = values.len() as f64;
    let mean = values.iter().sum::<f64>() / count;
    let squares: f64 = values.iter().map(|value| (value - mean).powi(2)).sum();
    (mean, (count > 1.0).then(|| (squares / (count - 1.0) / count).sqrt()))
}
