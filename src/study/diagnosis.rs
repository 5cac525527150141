//! Whether an alignment worked, told without a test dictionary.

use serde::Serialize;

use super::{FOLDS, QUICK_TARGETS, Verdict, score_fold};
use crate::{
    DEFAULT_SEED, Embeddings, Lexicon, Result, Silent,
    align::{Alignment, Method, Settings},
    display::escape,
    eval::Metric,
};

/// A held-out score needs at least this many pairs in all.
const FEWEST_PAIRS: usize = 10;
/// Sample words are taken at these shares of the first rows, past the function words.
const SAMPLES: [f64; 5] = [0.1, 0.2, 0.4, 0.6, 0.8];
const SAMPLE_ROWS: usize = 10_000;

/// What can be said of an alignment from its own inputs.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Diagnosis {
    /// The training pairs that were in both vocabularies.
    pub pairs_used: usize,
    /// The training pairs that were not.
    pub pairs_skipped: usize,
    /// A score on training pairs that an extra fit did not see.
    pub held_out: Option<HeldOut>,
    /// For the methods that induce their own pairs.
    pub verdict: Option<Verdict>,
    /// A few words and their nearest targets.
    pub samples: Vec<Translation>,
}

/// The score of `proc`, fitted on four fifths of the dictionary, on the other fifth. It ranks
/// among the first 20,000 rows, so it is higher than a score among all.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct HeldOut {
    /// The mean reciprocal rank.
    pub map: f64,
    /// The share of pairs whose translation ranks first.
    pub p_at_1: f64,
    /// The number of pairs.
    pub pairs: usize,
    /// The number of first targets that it ranks among.
    pub targets: usize,
}

/// A word and its nearest target, escaped for display.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Translation {
    /// The source word.
    pub source: String,
    /// The target word.
    pub target: String,
}

impl Diagnosis {
    /// Examines the result of `method` on these spaces and this training lexicon.
    pub fn new(
        method: Method,
        alignment: &Alignment,
        (source, target): (&Embeddings, &Embeddings),
        lexicon: Option<&Lexicon>,
    ) -> Result<Self> {
        let fold = lexicon
            .filter(|lexicon| lexicon.pairs.len() >= FEWEST_PAIRS)
            .map(|lexicon| lexicon.folds(FOLDS, DEFAULT_SEED).remove(0));
        let held_out = fold.filter(|(kept, _)| !kept.pairs.is_empty()).map(|fold| {
            let proc = |kept: &Lexicon| {
                Method::Proc.align(source, target, Some(kept), &Settings::default(), &Silent)
            };
            let score = score_fold((source, target), &fold, proc)?;
            Ok(HeldOut {
                map: score.map,
                p_at_1: score.p_at_1,
                pairs: score.evaluated,
                targets: QUICK_TARGETS.min(target.rows()),
            })
        });
        Ok(Self {
            pairs_used: lexicon.map_or(0, |lexicon| lexicon.pairs.len()),
            pairs_skipped: lexicon.map_or(0, |lexicon| lexicon.skipped),
            held_out: held_out.transpose()?,
            verdict: method
                .induces()
                .then(|| Verdict::new(alignment, source, target))
                .transpose()?,
            samples: samples(alignment, source, target)?,
        })
    }

    /// False if the verdict is that the alignment failed.
    pub fn worked(&self) -> bool {
        self.verdict.as_ref().is_none_or(|verdict| verdict.worked)
    }
}

fn samples(
    alignment: &Alignment,
    source: &Embeddings,
    target: &Embeddings,
) -> Result<Vec<Translation>> {
    let (Some(from), Some(to)) = (source.words(), target.words()) else { return Ok(Vec::new()) };
    let rows = SAMPLES.map(|share| (share * source.rows().min(SAMPLE_ROWS) as f64) as usize);
    let translator =
        alignment.translator(&source.select(&rows), &target.head(QUICK_TARGETS), Metric::Cosine)?;
    let found = translator.nearest(&Vec::from_iter(0..rows.len()), 1, &Silent)?;
    let translation = |(row, best): (usize, Vec<crate::eval::Neighbor>)| Translation {
        source: escape(from.word(row)),
        target: escape(to.word(best[0].row)),
    };
    Ok(rows.into_iter().zip(found).map(translation).collect())
}
