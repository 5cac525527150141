//! Whether an alignment is of any use, from its training pairs and from its structure.

use serde::Serialize;

use super::{Structure, TrainingFit, dictionary_check::DictionaryCheck};
use crate::{
    Embeddings, Result,
    align::{Alignment, Method},
};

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
}

impl Verdict {
    /// Either kind of evidence is enough: self-learning outgrows a dictionary too small for `proc`.
    pub(super) fn new(
        method: Method,
        alignment: &Alignment,
        (source, target): (&Embeddings, &Embeddings),
        check: Option<&DictionaryCheck>,
    ) -> Result<Self> {
        let is_confirmed = check.is_some_and(|check| check.passed);
        let mut findings = Vec::from_iter(check.map(|check| (check.passed, check.reason.clone())));
        let mut structure = None;
        if method.induces() || (method.finds_pairs() && !is_confirmed) {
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
        })
    }
}
