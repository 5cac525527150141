//! Experiments that combine normalizing, aligning and scoring.

mod diagnosis;
mod sweep;
mod tune;
mod verdict;

pub use diagnosis::{Diagnosis, HeldOut, Translation};
pub use sweep::{LanguagePair, SignTest, Sweep, SweepResult};
pub use tune::{Tunable, Tuned, tune};
pub use verdict::Verdict;

use crate::{
    Embeddings, Lexicon, Result, Silent,
    align::Alignment,
    eval::{Bli, Metric, Translator},
    lexicon::distinct,
};

/// Quick scores rank among this many of the first targets.
const QUICK_TARGETS: usize = 20_000;
/// A fifth of a dictionary is held out at a time.
const FOLDS: usize = 5;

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

/// Scores `test` by cosine among the first `targets` rows and its own, mapping no others.
fn score_among(
    alignment: &Alignment,
    (source, target): (&Embeddings, &Embeddings),
    test: &Lexicon,
    targets: usize,
) -> Result<Bli> {
    let candidates: Vec<_> =
        test.targets().into_iter().chain(0..targets.min(target.rows())).collect();
    let (candidates, target_places) = distinct(&candidates);
    let (queries, source_places) = distinct(&test.sources());
    let translator = alignment.translator(
        &source.select(&queries),
        &target.select(&candidates),
        Metric::Cosine,
    )?;
    let pairs = source_places.into_iter().zip(target_places).collect();
    Bli::new(&translator, &Lexicon { pairs, skipped: test.skipped }, &Silent)
}

/// Trains `align` without the held-out pairs of a fold, and scores it on them.
fn score_fold(
    spaces: (&Embeddings, &Embeddings),
    (kept, held_out): &(Lexicon, Lexicon),
    align: impl FnOnce(&Lexicon) -> Result<Alignment>,
) -> Result<Bli> {
    score_among(&align(kept)?, spaces, held_out, QUICK_TARGETS)
}
