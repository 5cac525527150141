//! Bilingual lexicon induction: how high each word's known translations rank.

use serde::Serialize;

use super::{Gain, Metric, Translator, mean_and_error};
use crate::{Error, Lexicon, Progress, Result, error::require, space::lexicon::distinct};

/// Scores per dictionary line, as Glavaš et al. (2019) and the paper count them: every line is a
/// query, and a word's other translations stay in the ranking. Shares run from 0 to 1.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Bli {
    /// The mean reciprocal rank, which the literature calls MAP.
    pub map: f64,
    /// The share of lines whose translation ranks first.
    pub p_at_1: f64,
    /// The share within the first 5.
    pub p_at_5: f64,
    /// The share within the first 10.
    pub p_at_10: f64,
    /// The lines that were scored.
    pub evaluated: usize,
    /// The lines with an unknown word.
    pub skipped: usize,
    /// The share of lines that were scored.
    pub coverage: f64,
    /// The standard error of `map`.
    pub map_standard_error: Option<f64>,
    /// Lines whose translation ties with another target. Tied targets share their mean rank.
    pub tied: usize,
    /// How targets were ranked.
    pub metric: Metric,
    /// The same ranks, counted per source word.
    pub by_word: ByWord,
    /// The rank of each scored line's translation, from 1. It is infinite if the source row is zero.
    #[serde(skip)]
    pub ranks: Vec<f64>,
}

/// Scores per source word, as MUSE and VecMap count them: any of its translations is a hit.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct ByWord {
    /// The share of words with a translation that ranks first.
    pub p_at_1: f64,
    /// The share with one within the first 5.
    pub p_at_5: f64,
    /// The share with one within the first 10.
    pub p_at_10: f64,
    /// The source words that were scored.
    pub evaluated: usize,
}

impl Bli {
    /// Ranks every pair's target among all targets.
    pub fn new(translator: &Translator, test: &Lexicon, progress: &dyn Progress) -> Result<Self> {
        require!(!test.pairs.is_empty(), Error::Empty("pairs to score"));
        let found = translator.ranks(test, progress)?;
        let ranks: Vec<_> = found.iter().map(|rank| rank.position).collect();
        let (words, places) = distinct(&test.sources());
        let mut best = vec![f64::INFINITY; words.len()];
        places.iter().zip(&ranks).for_each(|(&word, &rank)| best[word] = best[word].min(rank));

        let (map, map_standard_error) = mean_and_error(&reciprocals(&ranks));
        let [p_at_1, p_at_5, p_at_10] = precisions(&best);
        let by_word = ByWord { p_at_1, p_at_5, p_at_10, evaluated: words.len() };
        let [p_at_1, p_at_5, p_at_10] = precisions(&ranks);
        Ok(Self {
            map,
            p_at_1,
            p_at_5,
            p_at_10,
            evaluated: ranks.len(),
            skipped: test.skipped,
            coverage: ranks.len() as f64 / (ranks.len() + test.skipped) as f64,
            map_standard_error,
            tied: found.iter().filter(|rank| rank.tied).count(),
            metric: translator.metric(),
            by_word,
            ranks,
        })
    }

    /// By how much `map` exceeds that of `other`, which scored the same lines.
    pub(crate) fn gain_over(&self, other: &Self) -> Gain {
        Gain::between(&reciprocals(&self.ranks), &reciprocals(&other.ranks))
    }
}

fn reciprocals(ranks: &[f64]) -> Vec<f64> {
    ranks.iter().map(|rank| rank.recip()).collect()
}

fn precisions(ranks: &[f64]) -> [f64; 3] {
    let within = |k: f64| ranks.iter().filter(|&&rank| rank <= k).count();
    [1.0, 5.0, 10.0].map(|k| within(k) as f64 / ranks.len() as f64)
}
