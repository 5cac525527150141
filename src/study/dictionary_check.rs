//! What the training pairs say of an alignment. The yardstick is `proc`, which is quick to fit
//! again, so the method itself never is.

use serde::Serialize;

use super::{FOLDS, first_targets, score_among, thinned};
use crate::{
    DEFAULT_SEED, Embeddings, Lexicon, Result, Silent,
    align::{Alignment, Bridge, Method, Settings},
    display::counted,
    eval::Bli,
    space::lexicon::distinct,
};

/// Fewer source words than this leave none to hold out.
const FEWEST_WORDS: usize = 10;
/// Further folds are held out until this many pairs are scored, so that luck does not decide.
const ENOUGH_HELD_OUT: usize = 50;
/// A lower MAP is useless.
const USEFUL_MAP: f64 = 0.1;
/// Among few targets a MAP must be twice that of chance, but it never needs to be above this.
const ALWAYS_USEFUL_MAP: f64 = 0.75;
/// The share of `proc`'s MAP on the training pairs that a map must reach. It is low because `proc`
/// overfits them, while a method that finds its own pairs leaves them behind.
const LEAST_SHARE_OF_PROC: f64 = 1.0 / 3.0;

/// The score of `proc` on pairs that it was not fitted on. It ranks among the dictionary's targets
/// and the first 20,000 rows, so it is higher than a score among all.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct HeldOut {
    /// The mean reciprocal rank.
    pub map: f64,
    /// The share of pairs whose translation ranks first.
    pub p_at_1: f64,
    /// The number of pairs, which is at most 2,000.
    pub pairs: usize,
    /// The number of targets that it ranks among.
    pub targets: usize,
}

/// Scores on up to 2,000 training pairs, among the same targets as [`HeldOut`].
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct TrainingFit {
    /// The MAP of the alignment itself.
    pub training_map: f64,
    /// The MAP of `proc`.
    pub proc_training_map: f64,
}

pub(super) struct DictionaryCheck {
    pub passed: bool,
    /// Whether the pairs are so few that a good score on them says little of other words.
    pub is_thin: bool,
    pub reason: String,
    pub held_out: Option<HeldOut>,
    pub training: Option<TrainingFit>,
}

impl DictionaryCheck {
    pub fn new(
        method: Method,
        alignment: &Alignment,
        spaces: (&Embeddings, &Embeddings),
        lexicon: &Lexicon,
        bridge: Option<Bridge>,
    ) -> Result<Self> {
        let words = distinct(&lexicon.sources()).0.len();
        let dim = spaces.0.dim().min(spaces.1.dim());
        if words < FEWEST_WORDS.min(dim) {
            let reason = format!(
                "the usable pairs have {}, too few for {}",
                counted(words, "source word"),
                counted(dim, "dimension")
            );
            return Ok(Self {
                passed: false,
                is_thin: false,
                reason,
                held_out: None,
                training: None,
            });
        }

        let targets: Vec<_> =
            lexicon.targets().into_iter().chain(first_targets(spaces.1)).collect();
        let scorer = Scorer { spaces, bridge, targets: distinct(&targets).0 };
        let held_out = (words >= FEWEST_WORDS).then(|| scorer.held_out(lexicon)).transpose()?;
        let own = scorer.score(alignment, lexicon)?.map;
        let proc = match method {
            Method::Proc => own,
            _ => scorer.score(&scorer.proc(lexicon)?, lexicon)?.map,
        };

        let useful = USEFUL_MAP.max(2.0 * chance_map(scorer.targets.len())).min(ALWAYS_USEFUL_MAP);
        let (what, map) =
            held_out.as_ref().map_or(("training", own), |score| ("held-out", score.map));
        let (passed, reason) = if map < useful {
            let advice = "the dictionary may be too small, or not be for these files";
            (false, format!("{what} pairs score MAP {map:.2}, under {useful:.2}, so {advice}"))
        } else if own < LEAST_SHARE_OF_PROC * proc {
            (
                false,
                format!("this map scores MAP {own:.2} on the training pairs, and proc {proc:.2}"),
            )
        } else {
            (
                true,
                format!(
                    "this map scores MAP {own:.2} on the training pairs, and proc {map:.2} on {what} pairs"
                ),
            )
        };
        let training = Some(TrainingFit { training_map: own, proc_training_map: proc });
        // A rotation needs about d/2 words to reach others, and whitening overfits up to 1.5 d.
        let enough = if method.describe().whitens { dim + dim / 2 } else { dim / 2 };
        let is_thin = words < enough.max(FEWEST_WORDS);
        Ok(Self { passed, is_thin, reason, held_out, training })
    }
}

/// The MAP of a random ranking. Among a few dozen targets it is near [`USEFUL_MAP`].
fn chance_map(targets: usize) -> f64 {
    (1..=targets).map(|rank| (rank as f64).recip()).sum::<f64>() / targets as f64
}

struct Scorer<'a> {
    spaces: (&'a Embeddings, &'a Embeddings),
    /// The form that `proc` takes where the target is kept.
    bridge: Option<Bridge>,
    targets: Vec<usize>,
}

impl Scorer<'_> {
    fn proc(&self, pairs: &Lexicon) -> Result<Alignment> {
        let (source, target) = self.spaces;
        match self.bridge {
            Some(bridge) => bridge.fit(source, target, pairs),
            None => Method::Proc.align(source, target, Some(pairs), &Settings::default(), &Silent),
        }
    }

    fn score(&self, alignment: &Alignment, pairs: &Lexicon) -> Result<Bli> {
        score_among(
            alignment,
            self.spaces.0,
            self.spaces.1,
            &thinned(pairs),
            self.targets.iter().copied(),
            &Silent,
        )
    }

    fn held_out(&self, lexicon: &Lexicon) -> Result<HeldOut> {
        let mut ranks = Vec::new();
        for (kept, held_out) in lexicon.folds(FOLDS, DEFAULT_SEED) {
            ranks.extend(self.score(&self.proc(&kept)?, &held_out)?.ranks);
            if ranks.len() >= ENOUGH_HELD_OUT {
                break;
            }
        }
        ranks.truncate(super::QUICK_PAIRS);
        let pairs = ranks.len();
        Ok(HeldOut {
            map: ranks.iter().map(|rank| rank.recip()).sum::<f64>() / pairs as f64,
            p_at_1: ranks.iter().filter(|&&rank| rank <= 1.0).count() as f64 / pairs as f64,
            pairs,
            targets: self.targets.len(),
        })
    }
}
