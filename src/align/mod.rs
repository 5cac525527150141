//! Aligners. Each finds a [`Transform`] for both sides that puts them into one space.
//!
//! Rows are taken to be in order of frequency, since several methods use only the first ones.

mod adv;
mod bridge;
mod cca;
mod contrastive;
mod discriminator;
mod dlv;
mod matching;
mod method;
mod problem;
mod proc_b;
mod procrustes;
mod rcsls;
pub mod scot;
mod self_learning;
mod sinkhorn;
mod unsupervised;
mod vecmap;
mod wp;

use std::{num::NonZeroUsize, time::Duration};

pub use bridge::Bridge;
pub(crate) use method::Finds;
pub use method::Method;
use problem::Problem;
pub(crate) use self_learning::Induction;

use crate::{DEFAULT_SEED, Error, Result, Transform, error::require, linalg::procrustes};

/// The settings of the methods that work in steps. `None` is each method's own default.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Settings {
    /// The learning rate of `rcsls`, `contrastive`, `wp` and `adv`.
    pub rate: Option<f64>,
    /// How many steps: all of `rcsls` and `contrastive`, the first epoch's of `wp`, each
    /// epoch's of `adv`, and the most
    /// at each vocabulary size for `self-learning` and `dlv`.
    pub steps: Option<NonZeroUsize>,
    /// How many of each side's first rows to search.
    pub search_rows: Option<NonZeroUsize>,
    /// The seed of every random choice.
    pub seed: u64,
    /// Stop after the step in which this much time has passed, with the best map so far.
    pub time_limit: Option<Duration>,
    /// The rounds of self-learning in `contrastive`.
    pub rounds: Option<usize>,
    /// The width of the two hidden layers of the discriminator in `adv`.
    pub hidden: Option<NonZeroUsize>,
    /// The rows that `scot` links each row to: by default a fifth of them, and at most 50.
    pub neighbors: Option<NonZeroUsize>,
    /// The weight of the entropy in `scot`.
    pub epsilon: Option<f64>,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            rate: None,
            steps: None,
            search_rows: None,
            seed: DEFAULT_SEED,
            time_limit: None,
            rounds: None,
            hidden: None,
            neighbors: None,
            epsilon: None,
        }
    }
}

impl Settings {
    /// Refuses a setting that none of the methods would heed.
    pub fn refuse_idle_options(&self, methods: &[Method]) -> Result<()> {
        let iterates = methods.iter().any(|method| method.iterates());
        let has_rate = methods.iter().any(|method| method.default_rate().is_some());
        let searches = iterates && methods != [Method::Scot];
        for (option, is_given, is_heeded, why) in [
            ("rate", self.rate.is_some(), has_rate, "only rcsls, contrastive, wp and adv have one"),
            ("steps", self.steps.is_some(), iterates, "this method takes one step"),
            ("time_limit", self.time_limit.is_some(), iterates, "this method takes one step"),
            ("search_rows", self.search_rows.is_some(), searches, "this method uses all rows"),
            (
                "rounds",
                self.rounds.is_some(),
                methods.contains(&Method::Contrastive),
                "it is for contrastive",
            ),
            ("hidden", self.hidden.is_some(), methods.contains(&Method::Adv), "it is for adv"),
        ] {
            require!(
                is_heeded || !is_given,
                Error::inapplicable(option, format!("has no effect: {why}"))
            );
        }
        Ok(())
    }
}

/// A transform for each side. Their results are comparable by cosine.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Alignment {
    /// For the source's rows.
    pub source: Transform,
    /// For the target's rows.
    pub target: Transform,
    /// The steps of a method that works in steps: one entry for each vocabulary size.
    pub effort: Vec<Effort>,
}

/// The steps that were taken at one vocabulary size.
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub struct Effort {
    /// The number of source rows searched.
    pub rows: usize,
    /// The number of steps.
    pub steps: usize,
    /// Their time in all.
    pub time: Duration,
    /// The method's objective for the map that it kept.
    pub objective: f64,
}
