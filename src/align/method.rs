//! The list of methods, and what there is to know of each.

use std::{fmt, str::FromStr};

use super::{
    Alignment, Problem, Settings, adv, cca, contrastive, dlv, proc_b, procrustes, rcsls,
    self_learning, vecmap, wp,
};
use crate::{
    Embeddings, Error, Lexicon, Pipeline, Progress, Remedy, Result,
    error::{find_named, require},
    space::lexicon::distinct,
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
    /// Adversarial training and refinement, with no dictionary.
    Adv,
    /// Gromov-Wasserstein transport between two bare matrices. It gives rows and no transforms,
    /// so it runs through [`scot::align`](super::scot::align).
    Scot,
}

pub(crate) struct Description {
    name: &'static str,
    solver: Solver,
    /// The method's own normalization of both sides.
    preprocessing: &'static str,
    keeps_target: bool,
    /// Its default learning rate.
    rate: Option<f64>,
    /// Whether it whitens the dictionary's rows, which takes as many as there are dimensions.
    pub whitens: bool,
    pub finds_pairs: Finds,
}

enum Solver {
    FromPairs(fn(&Problem, &Lexicon) -> Result<Alignment>),
    FromAnyPairs(fn(&Problem, Option<&Lexicon>) -> Result<Alignment>),
    FromNothing(fn(&Problem) -> Result<Alignment>),
    Coupling,
}

/// How many of the pairs that a method ends with are its own finds.
#[derive(PartialEq)]
pub(crate) enum Finds {
    None,
    Some,
    All,
}

impl Description {
    pub fn induces(&self) -> bool {
        self.finds_pairs == Finds::All
    }
}

impl Method {
    /// Every method.
    pub const ALL: [Self; 11] = [
        Self::Proc,
        Self::ProcB,
        Self::Cca,
        Self::VecMap,
        Self::Rcsls,
        Self::Contrastive,
        Self::SelfLearning,
        Self::Dlv,
        Self::Wp,
        Self::Adv,
        Self::Scot,
    ];

    #[rustfmt::skip] // A table.
    pub(crate) fn describe(self) -> Description {
        use Solver::{Coupling, FromAnyPairs, FromNothing, FromPairs};
        let (name, solver, preprocessing, keeps_target, whitens, finds_pairs, rate) = match self {
            Self::Proc =>         ("proc",          FromPairs(procrustes::align),       "None",  true,  false, Finds::None, None),
            Self::ProcB =>        ("proc-b",        FromPairs(proc_b::align),           "None",  true,  false, Finds::Some, None),
            Self::Cca =>          ("cca",           FromPairs(cca::align),              "None",  false, true,  Finds::None, None),
            Self::VecMap =>       ("vecmap",        FromPairs(vecmap::align),           "L+C+L", false, true,  Finds::None, None),
            Self::Rcsls =>        ("rcsls",         FromPairs(rcsls::align),            "L",     true,  false, Finds::None, Some(25.0)),
            Self::Contrastive =>  ("contrastive",   FromPairs(contrastive::align),      "L+C+L", false, true,  Finds::None, Some(3.0)),
            Self::SelfLearning => ("self-learning", FromAnyPairs(self_learning::align), "L+C+L", false, false, Finds::All,  None),
            Self::Dlv =>          ("dlv",           FromPairs(dlv::align),              "L+C",   false, false, Finds::All,  None),
            Self::Wp =>           ("wp",            FromNothing(wp::align),             "L+C+L", false, false, Finds::All,  Some(500.0)),
            Self::Adv =>          ("adv",           FromNothing(adv::align),            "None",  true,  false, Finds::All,  Some(0.1)),
            Self::Scot =>         ("scot",          Coupling,                           "L",     false, false, Finds::All,  None),
        };
        Description { name, solver, preprocessing, keeps_target, rate, whitens, finds_pairs }
    }

    /// What users call it.
    pub fn name(self) -> &'static str {
        self.describe().name
    }

    /// Whether it cannot run without a dictionary.
    pub fn needs_dictionary(self) -> bool {
        matches!(self.describe().solver, Solver::FromPairs(_))
    }

    /// Whether it has any use for one.
    pub fn takes_dictionary(self) -> bool {
        matches!(self.describe().solver, Solver::FromPairs(_) | Solver::FromAnyPairs(_))
    }

    /// Whether it leaves the target as it is, so that several sources can share one.
    pub fn keeps_target(self) -> bool {
        self.describe().keeps_target
    }

    /// Its own normalization of both sides.
    pub fn preprocessing(self) -> Pipeline {
        Pipeline::known(self.describe().preprocessing)
    }

    /// Its default learning rate, if it has one.
    pub fn default_rate(self) -> Option<f64> {
        self.describe().rate
    }

    /// Whether it works in steps.
    pub fn iterates(self) -> bool {
        self.describe().induces() || self.default_rate().is_some()
    }

    /// Looks for a dictionary with fewer distinct words than a side has dimensions. That is an
    /// error for the methods that whiten, and a doubt for those that rely on the dictionary alone.
    pub(crate) fn examine(
        self,
        lexicon: &Lexicon,
        dims: [usize; 2],
        progress: &dyn Progress,
    ) -> Result<()> {
        for (side, rows, dim) in
            [("source", lexicon.sources(), dims[0]), ("target", lexicon.targets(), dims[1])]
        {
            let words = distinct(&rows).0.len();
            if words < dim && !self.describe().induces() {
                let shortage = Error::TooFewWords { side, words, dim };
                require!(
                    !self.describe().whitens,
                    shortage.about(format!("too few pairs for {self}"))
                );
                progress.advise(
                    &format!("{shortage}, so part of the map is arbitrary"),
                    Remedy::SelfLearning,
                );
                break;
            }
        }
        Ok(())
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
        require!(source.rows() > 0 && target.rows() > 0, Error::Empty("rows to align"));
        if let Some(rate) = settings.rate {
            require!(
                rate.is_finite() && rate > 0.0,
                Error::out_of_range("the rate", "a number above 0", rate)
            );
        }
        let settings = Settings { rate: settings.rate.or(self.default_rate()), ..*settings };
        let problem = Problem::new(source, target, self.preprocessing(), &settings, progress);
        let lexicon = lexicon.filter(|lexicon| !lexicon.pairs.is_empty());
        if let Some(lexicon) = lexicon {
            self.examine(lexicon, [source.dim(), target.dim()], progress)?;
        }
        let needs = |missing| Error::Needs { subject: self.name(), missing };
        match self.describe().solver {
            Solver::FromPairs(solve) => solve(&problem, lexicon.ok_or(needs("a dictionary"))?),
            Solver::FromAnyPairs(solve) => solve(&problem, lexicon),
            Solver::FromNothing(solve) => solve(&problem),
            Solver::Coupling => {
                Err(needs("a job that takes moved rows, since it has no transform"))
            }
        }
    }
}

impl FromStr for Method {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        find_named("method", name, &Self::ALL, |method| [method.name()])
    }
}

impl fmt::Display for Method {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

impl serde::Serialize for Method {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.name())
    }
}
