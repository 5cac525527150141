//! Whether an alignment worked, told without a test dictionary.

use serde::Serialize;

use super::{HeldOut, QUICK_TARGETS, Verdict, dictionary_check::DictionaryCheck};
use crate::{
    Embeddings, Lexicon, Result, Silent,
    align::{Alignment, Bridge, Method, scot::Coupled},
    display::escape,
    eval::Metric,
};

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
    /// Whether the map is of any use.
    pub verdict: Verdict,
    /// A few words and their nearest targets.
    pub samples: Vec<Translation>,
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

impl From<&Coupled> for Diagnosis {
    fn from(coupled: &Coupled) -> Self {
        let verdict = coupled.into();
        Self { pairs_used: 0, pairs_skipped: 0, held_out: None, verdict, samples: Vec::new() }
    }
}

impl Diagnosis {
    /// Examines the result of `method` on these spaces and this training lexicon.
    pub fn new(
        method: Method,
        alignment: &Alignment,
        source: &Embeddings,
        target: &Embeddings,
        lexicon: Option<&Lexicon>,
    ) -> Result<Self> {
        Self::with_bridge(method, alignment, (source, target), lexicon, None)
    }

    pub(super) fn with_bridge(
        method: Method,
        alignment: &Alignment,
        spaces: (&Embeddings, &Embeddings),
        lexicon: Option<&Lexicon>,
        bridge: Option<Bridge>,
    ) -> Result<Self> {
        let check =
            lexicon.map(|lexicon| DictionaryCheck::new(method, alignment, spaces, lexicon, bridge));
        let check = check.transpose()?;
        Ok(Self {
            pairs_used: lexicon.map_or(0, |lexicon| lexicon.pairs.len()),
            pairs_skipped: lexicon.map_or(0, |lexicon| lexicon.skipped),
            verdict: Verdict::new(method, alignment, spaces, check.as_ref())?,
            held_out: check.and_then(|check| check.held_out),
            samples: samples(alignment, spaces.0, spaces.1)?,
        })
    }

    /// False if the verdict is that the alignment failed.
    pub fn worked(&self) -> bool {
        self.verdict.worked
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
