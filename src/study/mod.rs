//! Whole jobs, which combine normalizing, aligning and scoring.

mod align_job;
mod bridge;
mod candidates;
mod causes;
pub mod check;
mod choose;
mod diagnosis;
mod dictionary_check;
mod doubts;
mod misplaced;
mod outcome;
mod probe;
pub mod stats;
mod structure;
mod sweep;
mod tune;
mod verdict;

pub use align_job::{AlignJob, Aligned, Mapping, Pairs, Side, Training};
pub use bridge::BridgeChoice;
pub use candidates::candidates;
pub use choose::{Candidate, Choice, Evidence};
pub use diagnosis::{Diagnosis, Translation};
pub use dictionary_check::{HeldOut, TrainingFit};
pub use structure::Structure;
pub use sweep::{Grid, LanguagePair, Mean, SignTest, Sweep, SweepResult};
pub use tune::Tunable;
pub use verdict::{Distortion, Verdict};

use crate::{
    Embeddings, Lexicon, Progress, Result,
    align::Alignment,
    eval::{Bli, Metric, Translator},
    space::lexicon::distinct,
};

/// Quick scores rank among this many of the first targets.
const QUICK_TARGETS: usize = 20_000;
/// A fifth of a dictionary is held out at a time.
const FOLDS: usize = 5;
/// Quick scores take at most this many pairs, which gives a standard error of about 0.01.
const QUICK_PAIRS: usize = 2_000;

impl Alignment {
    /// Both spaces, mapped and ready to be searched.
    pub fn translator(
        &self,
        source: &Embeddings,
        target: &Embeddings,
        metric: Metric,
    ) -> Result<Translator> {
        Translator::new(self.source.apply(source)?, self.target.apply(target)?, metric)
    }
}

/// Scores `test` by cosine among the rows in `targets` and its own, mapping no others.
fn score_among(
    alignment: &Alignment,
    source: &Embeddings,
    target: &Embeddings,
    test: &Lexicon,
    targets: impl Iterator<Item = usize>,
    progress: &dyn Progress,
) -> Result<Bli> {
    let candidates: Vec<_> = test.targets().into_iter().chain(targets).collect();
    let (candidates, target_places) = distinct(&candidates);
    let (queries, source_places) = distinct(&test.sources());
    let selected = (candidates.len() < target.rows()).then(|| target.select(&candidates));
    let target = selected.as_ref().unwrap_or(target);
    let translator = alignment.translator(&source.select(&queries), target, Metric::Cosine)?;
    let pairs = source_places.into_iter().zip(target_places).collect();
    Bli::new(&translator, &Lexicon { pairs, skipped: test.skipped }, progress)
}

fn first_targets(target: &Embeddings) -> std::ops::Range<usize> {
    0..QUICK_TARGETS.min(target.rows())
}

/// At most [`QUICK_PAIRS`] of the pairs, evenly spaced.
fn thinned(lexicon: &Lexicon) -> Lexicon {
    let (all, count) = (lexicon.pairs.len(), lexicon.pairs.len().min(QUICK_PAIRS));
    (0..count).map(|index| lexicon.pairs[index * all / count]).collect::<Vec<_>>().into()
}
