//! Word similarity: Spearman's ρ between cosines and human scores.

use serde::Serialize;

use crate::{Embeddings, Result, SimilaritySet, linalg::rows::Inner};

/// One data set's score.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Similarity {
    /// The set's name.
    pub name: String,
    /// The rank correlation, unless either side has fewer than two different values.
    pub spearman: Option<f64>,
    /// The pairs that were scored. Repeated pairs all count.
    pub evaluated: usize,
    /// The pairs with an unknown word.
    pub skipped: usize,
    /// Each scored pair's pseudo-value: their mean is ρ, and their spread gives its standard error.
    #[serde(skip)]
    pub(crate) each_pair: Vec<f64>,
}

impl Similarity {
    /// Scores embeddings on a set.
    pub fn new(embeddings: &Embeddings, set: &SimilaritySet) -> Result<Self> {
        let words = embeddings.require_words()?;
        let row = |word| words.find(word).map(|row| embeddings.vectors.row(row).mapv(f64::from));
        let known = set.pairs.iter().filter_map(|(a, b, score)| {
            let (a, b) = (row(a)?, row(b)?);
            Some((a.inner(&b) / (a.inner(&a) * b.inner(&b)).sqrt().max(f64::MIN_POSITIVE), *score))
        });
        let (cosines, scores): (Vec<_>, Vec<_>) = known.unzip();
        let (evaluated, spearman) = (cosines.len(), spearman(&cosines, &scores));
        Ok(Self {
            name: set.name.clone(),
            spearman,
            evaluated,
            skipped: set.pairs.len() - evaluated,
            each_pair: pseudo_values(&cosines, &scores, spearman.unwrap_or(0.0)),
        })
    }

    /// The unweighted mean over the sets that have a score.
    pub fn mean(sets: &[Self]) -> Option<f64> {
        let scores: Vec<_> = sets.iter().filter_map(|set| set.spearman).collect();
        (!scores.is_empty()).then(|| super::mean_and_error(&scores).0)
    }
}

/// Pearson's correlation of the ranks.
fn spearman(a: &[f64], b: &[f64]) -> Option<f64> {
    let (a, b) = (centered_ranks(a), centered_ranks(b));
    let dot = |x: &[f64], y: &[f64]| x.iter().zip(y).map(|(x, y)| x * y).sum::<f64>();
    Some(dot(&a, &b) / (dot(&a, &a) * dot(&b, &b)).sqrt()).filter(|rho| rho.is_finite())
}

/// ρ plus each pair's influence on it.
fn pseudo_values(a: &[f64], b: &[f64], rho: f64) -> Vec<f64> {
    let standardized = |values: &[f64]| {
        let ranks = centered_ranks(values);
        let spread =
            (ranks.iter().map(|rank| rank * rank).sum::<f64>() / ranks.len() as f64).sqrt();
        ranks.into_iter().map(move |rank| rank / spread.max(f64::MIN_POSITIVE))
    };
    standardized(a)
        .zip(standardized(b))
        .map(|(a, b)| rho + a * b - rho * (a * a + b * b) / 2.0)
        .collect()
}

/// Tied values share the mean of their positions.
fn centered_ranks(values: &[f64]) -> Vec<f64> {
    let mut sorted = values.to_vec();
    sorted.sort_unstable_by(f64::total_cmp);
    let rank = |value: &f64| {
        let first_plus_end = sorted.partition_point(|other| other < value)
            + sorted.partition_point(|other| other <= value);
        (first_plus_end as f64 - values.len() as f64) / 2.0
    };
    values.iter().map(rank).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ties_share_their_rank() {
        // Ranks (1, 2.5, 2.5, 4) against (1, 2, 3, 4): 4.5 / √(4.5 · 5).
        let rho = spearman(&[1.0, 2.0, 2.0, 9.0], &[1.0, 2.0, 3.0, 4.0]).unwrap();
        assert!((rho - 0.9_f64.sqrt()).abs() < 1e-12);
        assert_eq!(spearman(&[1.0, 1.0], &[1.0, 2.0]), None);
    }
}
