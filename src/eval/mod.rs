//! Translation between aligned spaces, and the scores of alignments and embeddings.

mod bli;
mod classify;
mod foscttm;
mod logistic;
mod neighbors;
mod rerank;
mod retrieval;
mod search;
mod similarity;
mod translate;
mod unaligned;

pub use bli::{Bli, ByWord};
pub use classify::Classification;
pub use foscttm::foscttm;
pub use neighbors::NeighborsKept;
pub(crate) use neighbors::{Neighborhoods, Queries};
pub use retrieval::Retrieval;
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

/// By how much one score exceeds another of the same items.
#[derive(Debug, Clone, Copy, Default, serde::Serialize)]
#[non_exhaustive]
pub struct Gain {
    /// The difference of the means.
    pub gain: Option<f64>,
    /// Its standard error, paired by item.
    pub gain_standard_error: Option<f64>,
}

impl Gain {
    pub(crate) fn between(own: &[f64], other: &[f64]) -> Self {
        let differences: Vec<_> = own.iter().zip(other).map(|(own, other)| own - other).collect();
        let (gain, gain_standard_error) = mean_and_error(&differences);
        Self { gain: Some(gain), gain_standard_error }
    }
}
