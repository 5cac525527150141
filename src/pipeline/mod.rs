//! Normalization: the stages, the language that combines them, and the driver that fits them.

mod fitting;
mod parameters;
mod parse;
mod recipe;
mod stages;

use std::{fmt, sync::Arc};

pub use fitting::Fitted;
use parameters::Parameter;
pub use parse::Overrides;
pub use recipe::{DEFAULT_SEED, Recipe};
pub use stages::specnorm::DEFAULT_BETA;
use stages::{Needs, Stage};

use crate::{Result, Shape};

/// A validated list of stages, such as `I-C+SN+L` (the default) or `PR(k=2)+L`.
///
/// It parses from text and prints back to it; `{:#}` spells out the default parameters too.
#[derive(Debug, Clone, PartialEq, serde::Deserialize)]
#[serde(try_from = "String")]
pub struct Pipeline {
    terms: Vec<Term>,
    /// With the prefix `I-`: `L` once, then the stages this many times.
    iterations: Option<Parameter>,
}

/// A stage, and how it is written.
#[derive(Debug, Clone)]
struct Term {
    name: &'static str,
    parameters: Vec<Parameter>,
    stage: Arc<dyn Stage>,
}

impl PartialEq for Term {
    fn eq(&self, other: &Self) -> bool {
        self.name == other.name && self.parameters == other.parameters
    }
}

impl Term {
    fn beta(&self) -> Option<f64> {
        self.parameters.iter().find(|parameter| parameter.name == "beta").map(|beta| beta.value)
    }
}

impl Pipeline {
    /// The pipeline `None`, which changes nothing.
    pub fn none() -> Self {
        Self { terms: Vec::new(), iterations: None }
    }

    /// The names of every stage, short one first, and a line about it.
    pub fn stages() -> impl Iterator<Item = (&'static [&'static str], &'static str)> {
        stages::STAGES.iter().map(|stage| (stage.names, stage.summary))
    }

    /// β of the last `SN` stage, if there is one.
    pub fn beta(&self) -> Option<f64> {
        self.terms.iter().rev().find_map(Term::beta)
    }

    /// Whether any stage learns from the rows.
    pub fn needs_fitting(&self) -> bool {
        self.terms.iter().any(|term| term.stage.needs() != Needs::Nothing)
    }

    /// Whether any stage centres, so that a zero row does not stay zero.
    pub fn moves_origin(&self) -> bool {
        self.terms.iter().any(|term| term.stage.centres())
    }

    /// The most columns that it makes of `dim`, or why it cannot take them.
    pub fn output_dim(&self, dim: usize) -> Result<usize> {
        self.terms.iter().try_fold(dim, |width, term| term.stage.width(width))
    }

    /// How many stages run, counting repeats.
    pub(crate) fn length(&self) -> usize {
        self.unrolled().len()
    }

    /// The most bytes that any stage holds of its own.
    fn working_memory(&self, input: Shape) -> Result<usize> {
        let mut width = input.dim;
        let mut most = 0;
        for Term { stage, .. } in &self.terms {
            most = most.max(stage.working_memory(input.rows.unwrap_or(usize::MAX), width));
            width = stage.width(width)?;
        }
        Ok(most)
    }

    /// This pipeline, which was parsed from `text`, with another β in each `SN` that names none
    /// there. `None` if there is no such stage.
    pub(crate) fn with_open_beta(&self, text: &str, beta: f64) -> Option<Self> {
        let overrides = Overrides { beta: Some(beta), iterations: None };
        let parsed = Self::parse_all(&[text], overrides).ok()?.pop()?;
        Some(Self { iterations: self.iterations, ..parsed })
    }

    /// The stages in the order in which they run.
    fn unrolled(&self) -> Vec<Term> {
        let Some(iterations) = self.iterations else { return self.terms.clone() };
        let repeating = self.terms.iter().take_while(|term| term.stage.repeats()).count();
        let mut terms = Self::known("L").terms;
        for _ in 1..iterations.value as usize {
            terms.extend_from_slice(&self.terms[..repeating]);
        }
        terms.extend_from_slice(&self.terms);
        terms
    }

    /// A pipeline that this crate itself spells.
    pub(crate) fn known(text: &str) -> Self {
        text.parse().expect("a valid pipeline")
    }
}

impl Default for Pipeline {
    fn default() -> Self {
        Self::known("I-C+SN+L")
    }
}

impl fmt::Display for Pipeline {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(iterations) = self.iterations {
            parameters::write(f, "I", &[iterations])?;
            f.write_str("-")?;
        } else if self.terms.is_empty() {
            f.write_str("None")?;
        }
        for (index, term) in self.terms.iter().enumerate() {
            f.write_str(if index == 0 { "" } else { "+" })?;
            parameters::write(f, term.name, &term.parameters)?;
        }
        Ok(())
    }
}

impl serde::Serialize for Pipeline {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(&format_args!("{self:#}"))
    }
}
