//! Normalization: the stages, the language that combines them, and the driver that fits them.

mod center;
mod driver;
mod geomedian;
mod noise;
mod parse;
mod pca_removal;
mod recipe;
mod resident;
mod resources;
mod sample;
mod specnorm;
mod ssv;
mod ssvz;
mod stage;
mod store;

use std::fmt;

pub(crate) use noise::Noise;
pub use parse::Overrides;
pub use recipe::{DEFAULT_SEED, Fitted, Recipe};
pub use resources::{Resources, require_memory};
pub use stage::DEFAULT_BETA;
use stage::Stage;
pub(crate) use store::Store;

const DEFAULT_ITERATIONS: usize = 5;

/// A validated list of stages, such as `I-C+SN+L` (the default) or `PR(k=2)+L`.
///
/// It parses from text and prints back to it; `{:#}` spells out the default parameters too.
#[derive(Debug, Clone, PartialEq, serde::Deserialize)]
#[serde(try_from = "String")]
pub struct Pipeline {
    stages: Vec<Stage>,
    /// With the prefix `I-`: `L` once, then the stages this many times.
    iterations: Option<usize>,
}

impl Pipeline {
    /// The pipeline `None`, which changes nothing.
    pub fn none() -> Self {
        Self { stages: Vec::new(), iterations: None }
    }

    /// β of the last `SN` stage, if there is one.
    pub fn beta(&self) -> Option<f64> {
        self.stages.iter().rev().find_map(|stage| match stage {
            Stage::SpecNorm { beta } => Some(*beta),
            _ => None,
        })
    }

    /// Whether any stage learns from the rows.
    pub fn needs_fitting(&self) -> bool {
        self.stages.iter().any(|stage| *stage != Stage::Unit)
    }

    /// Whether any stage centres, so that a zero row does not stay zero.
    pub fn moves_origin(&self) -> bool {
        self.stages.iter().any(|stage| {
            matches!(stage, Stage::Center | Stage::PcaRemoval { .. } | Stage::GeoMedian { .. })
        })
    }

    /// Whether fitting looks at each row only once.
    fn fits_in_one_pass(&self) -> bool {
        let stages = self.unrolled();
        let mut runs = stages.split(|&stage| stage == Stage::Unit).filter(|run| !run.is_empty());
        match (runs.next(), runs.next()) {
            (Some([last] | [Stage::Center, last]), None) => {
                !matches!(last, Stage::GeoMedian { .. })
            }
            _ => false,
        }
    }

    /// This pipeline, which was parsed from `text`, with another β in each `SN` that names none
    /// there. `None` if there is no such stage.
    pub(crate) fn with_open_beta(&self, text: &str, beta: f64) -> Option<Self> {
        let overrides = Overrides { beta: Some(beta), iterations: None };
        let parsed = Self::parse_all(&[text], overrides).ok()?.pop()?;
        Some(Self { iterations: self.iterations, ..parsed })
    }

    fn unrolled(&self) -> Vec<Stage> {
        match self.iterations {
            Some(iterations) => [vec![Stage::Unit], self.stages.repeat(iterations)].concat(),
            None => self.stages.clone(),
        }
    }
}

impl Default for Pipeline {
    fn default() -> Self {
        let stages = vec![Stage::Center, Stage::SpecNorm { beta: DEFAULT_BETA }, Stage::Unit];
        Self { stages, iterations: Some(DEFAULT_ITERATIONS) }
    }
}

impl fmt::Display for Pipeline {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.iterations {
            Some(DEFAULT_ITERATIONS) if !f.alternate() => f.write_str("I-")?,
            Some(iterations) => write!(f, "I(iterations={iterations})-")?,
            None if self.stages.is_empty() => f.write_str("None")?,
            None => {}
        }
        for (index, stage) in self.stages.iter().enumerate() {
            f.write_str(if index == 0 { "" } else { "+" })?;
            stage.fmt(f)?;
        }
        Ok(())
    }
}

impl serde::Serialize for Pipeline {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(&format_args!("{self:#}"))
    }
}
