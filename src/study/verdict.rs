//! Whether an alignment is of any use, from its training pairs and from its structure.

use serde::Serialize;

use super::{Structure, TrainingFit, dictionary_check::DictionaryCheck};
use crate::{
    Embeddings, Result,
    align::{Alignment, Finds, Method, scot::Coupled},
};

/// A smaller space has too little structure to judge by.
const FEWEST_ROWS: usize = 100;

/// The decision, and the evidence for it.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Verdict {
    /// False if the map is useless.
    pub worked: bool,
    /// Why, in words.
    pub reason: String,
    /// The evidence of the training pairs, if there are enough.
    #[serde(flatten)]
    pub training: Option<TrainingFit>,
    /// The evidence that needs no dictionary, for a method that finds pairs of its own.
    #[serde(flatten)]
    pub structure: Option<Structure>,
    /// The evidence of a coupling.
    #[serde(flatten)]
    pub coupling: Option<Distortion>,
}

/// See [`Coupled`].
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Distortion {
    /// Of the coupling.
    pub distortion: f64,
    /// Of one with an unrelated target.
    pub chance: f64,
}

impl From<&Coupled> for Verdict {
    fn from(coupled: &Coupled) -> Self {
        let (kept, chance) = (coupled.compared_distortion, coupled.chance_distortion);
        let reason = format!(
            "the coupling keeps {kept:.2} of the distortion; with an unrelated target, {chance:.2}"
        );
        let coupling = Some(Distortion { distortion: coupled.distortion, chance });
        Self { worked: coupled.worked(), reason, training: None, structure: None, coupling }
    }
}

impl Verdict {
    /// Either kind of evidence is enough: self-learning outgrows a dictionary too small for `proc`.
    pub(super) fn new(
        method: Method,
        alignment: &Alignment,
        (source, target): (&Embeddings, &Embeddings),
        check: Option<&DictionaryCheck>,
    ) -> Result<Self> {
        let describe = method.describe();
        let is_thin = check.is_some_and(|check| check.is_thin)
            && source.rows().min(target.rows()) >= FEWEST_ROWS;
        // What thin pairs seem to confirm, only the structure can show.
        let conclusive = check.filter(|check| !(is_thin && check.passed));
        let is_confirmed = conclusive.is_some_and(|check| check.passed);
        let mut findings =
            Vec::from_iter(conclusive.map(|check| (check.passed, check.reason.clone())));
        let mut structure = None;
        if describe.induces()
            || (!is_confirmed && (describe.finds_pairs != Finds::None || conclusive.is_none()))
        {
            let found = structure.insert(Structure::new(alignment, source, target)?);
            let (agreement, chance) = (100.0 * found.agreement, 100.0 * found.chance);
            let reason = format!(
                "{agreement:.0}% of frequent words keep their nearest neighbour; a wrong alignment gives {chance:.0}%"
            );
            findings.push((found.is_kept, reason));
        }
        let worked = findings.iter().any(|(passed, _)| *passed);
        let deciding = findings.into_iter().filter(|(passed, _)| *passed == worked);
        Ok(Self {
            worked,
            reason: deciding.map(|(_, reason)| reason).collect::<Vec<_>>().join("; "),
            training: check.and_then(|check| check.training.clone()),
            structure,
            coupling: None,
        })
    }
}
