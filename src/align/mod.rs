//! Aligners. Each finds a [`Transform`] for both sides that puts them into one space.
//!
//! Rows are taken to be in order of frequency, since several methods use only the first ones.

mod cca;
mod contrastive;
mod dlv;
mod matching;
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

use std::{fmt, num::NonZeroUsize, str::FromStr, time::Duration};

use problem::Problem;
pub(crate) use procrustes::procrustes;
pub(crate) use self_learning::Induction;

use crate::{
    DEFAULT_SEED, Embeddings, Error, Lexicon, Progress, Result, Transform, error::require,
    lexicon::distinct,
};

/// A way to align two spaces of words. `docs/alignment.md` says which to pick.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Method {
    /// The best rotation (orthogonal Procrustes).
    Proc,
    /// Procrustes again, on a dictionary extended by mutual nearest neighbours.
    ProcB,
    /// Canonical correlation analysis, as Glavaš et al. run it.
    Cca,
    /// Supervised VecMap: whiten, rotate, re-weight, de-whiten.
    VecMap,
    /// A linear map trained on a relaxed CSLS loss.
    Rcsls,
    /// VecMap, refined against each pair's nearest wrong words.
    Contrastive,
    /// VecMap's loop, from a small dictionary or none.
    SelfLearning,
    /// Procrustes alternated with a one-to-one matching.
    Dlv,
    /// Wasserstein Procrustes, with no dictionary.
    Wp,
}

impl Method {
    /// Every method.
    pub const ALL: [Self; 9] = [
        Self::Proc,
        Self::ProcB,
        Self::Cca,
        Self::VecMap,
        Self::Rcsls,
        Self::Contrastive,
        Self::SelfLearning,
        Self::Dlv,
        Self::Wp,
    ];

    /// The name that `-m` takes.
    pub fn name(self) -> &'static str {
        match self {
            Self::Proc => "proc",
            Self::ProcB => "proc-b",
            Self::Cca => "cca",
            Self::VecMap => "vecmap",
            Self::Rcsls => "rcsls",
            Self::Contrastive => "contrastive",
            Self::SelfLearning => "self-learning",
            Self::Dlv => "dlv",
            Self::Wp => "wp",
        }
    }

    /// Whether it cannot run without a dictionary.
    pub fn needs_dictionary(self) -> bool {
        !matches!(self, Self::SelfLearning | Self::Wp)
    }

    /// Whether it leaves the target as it is, so that several sources can share one.
    pub fn keeps_target(self) -> bool {
        matches!(self, Self::Proc | Self::ProcB | Self::Rcsls)
    }

    /// Whether it learns from pairs that it finds itself, and so can go astray.
    pub fn induces(self) -> bool {
        matches!(self, Self::SelfLearning | Self::Dlv | Self::Wp)
    }

    /// Whether any of the pairs that it is fitted on are its own finds.
    pub(crate) fn finds_pairs(self) -> bool {
        self.induces() || self == Self::ProcB
    }

    /// Its default learning rate, if it has one.
    pub fn default_rate(self) -> Option<f64> {
        match self {
            Self::Rcsls => Some(rcsls::RATE),
            Self::Contrastive => Some(contrastive::RATE),
            Self::Wp => Some(wp::RATE),
            _ => None,
        }
    }

    /// Whether it works in steps, and so heeds every field of [`Settings`] but the rate.
    pub fn iterates(self) -> bool {
        self.induces() || self.default_rate().is_some()
    }

    /// Looks for a dictionary with fewer distinct words than a side has dimensions. That is an
    /// error for the methods that whiten, and a doubt for those that rely on the dictionary alone.
    pub(crate) fn examine(
        self,
        lexicon: &Lexicon,
        source: &Embeddings,
        target: &Embeddings,
    ) -> Result<Option<String>> {
        let sides = [
            ("source", lexicon.sources(), source.dim()),
            ("target", lexicon.targets(), target.dim()),
        ];
        let counts = sides.map(|(side, rows, dim)| (side, distinct(&rows).0.len(), dim));
        let short = counts.into_iter().find(|(_, words, dim)| words < dim && !self.induces());
        let Some((side, words, dim)) = short else { return Ok(None) };
        let shortage =
            format!("the dictionary has {words} distinct {side} words for {dim} dimensions");
        let advice = "-m self-learning suits a dictionary this small";
        let whitens = matches!(self, Self::Cca | Self::VecMap | Self::Contrastive);
        require!(!whitens, "{shortage}, which is too few for {self}\n  {advice}");
        Ok(Some(format!("{shortage}, so part of the map is arbitrary; {advice}")))
    }

    /// Aligns `source` with `target`.
    pub fn align(
        self,
        source: &Embeddings,
        target: &Embeddings,
        lexicon: Option<&Lexicon>,
        settings: &Settings,
        progress: &dyn Progress,
    ) -> Result<Alignment> {
        require!(source.rows() > 0 && target.rows() > 0, "there are no rows to align");
        let problem = Problem::new(source, target, settings, progress);
        let lexicon = lexicon.filter(|lexicon| !lexicon.pairs.is_empty());
        if let Some(doubt) =
            lexicon.map(|lexicon| self.examine(lexicon, source, target)).transpose()?.flatten()
        {
            progress.note(&doubt);
        }
        match (self, lexicon) {
            (Self::Proc, Some(lexicon)) => procrustes::align(&problem, lexicon),
            (Self::ProcB, Some(lexicon)) => proc_b::align(&problem, lexicon),
            (Self::Cca, Some(lexicon)) => cca::align(&problem, lexicon),
            (Self::VecMap, Some(lexicon)) => vecmap::align(&problem, lexicon),
            (Self::Rcsls, Some(lexicon)) => rcsls::align(&problem, lexicon),
            (Self::Contrastive, Some(lexicon)) => contrastive::align(&problem, lexicon),
            (Self::Dlv, Some(lexicon)) => dlv::align(&problem, lexicon),
            (Self::SelfLearning, lexicon) => self_learning::align(&problem, lexicon),
            (Self::Wp, _) => wp::align(&problem),
            (_, None) => Err(Error::Invalid(format!("{self} needs a dictionary"))),
        }
    }
}

impl FromStr for Method {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        let known = Self::ALL.into_iter().find(|method| method.name().eq_ignore_ascii_case(name));
        known.ok_or_else(|| Error::Invalid(format!("unknown method {name:?}")))
    }
}

impl fmt::Display for Method {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

/// The settings of the methods that work in steps. `None` is each method's own default.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Settings {
    /// The learning rate of `rcsls`, `contrastive` and `wp`.
    pub rate: Option<f64>,
    /// How many steps: all of `rcsls` and `contrastive`, the first epoch's of `wp`, and the most
    /// at each vocabulary size for `self-learning` and `dlv`.
    pub steps: Option<NonZeroUsize>,
    /// How many of each side's first rows to search.
    pub search_rows: Option<NonZeroUsize>,
    /// The seed of every random choice.
    pub seed: u64,
    /// Stop after the step in which this much time has passed, with the best map so far.
    pub time_limit: Option<Duration>,
}

impl Default for Settings {
    fn default() -> Self {
        Self { rate: None, steps: None, search_rows: None, seed: DEFAULT_SEED, time_limit: None }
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
