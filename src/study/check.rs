//! Checks a space against a stored reference spectrum, or for a property.
//!
//! A reference is a saved [`Report`](crate::stats::Report) of one file. This is a stored format:
//! every later release must read version 1, which `tests/golden/v1.reference.json` pins.

use std::path::Path;

use serde::{Deserialize, Serialize};

use super::stats::{Space, VERSION};
use crate::{
    Error, Pipeline, Recipe, Remedy, Result,
    display::{counted, escape},
    format,
    space::Noise,
};

const DEVIATIONS_SHOWN: usize = 5;
/// Room for half a million singular values. Parsed, a file takes several times its size.
const MAX_MEBIBYTES: u64 = 16;

/// Read before the rest, whose layout another version may change.
#[derive(Deserialize)]
struct Header {
    version: u64,
}

/// The spectra that one file is expected to have.
#[derive(Debug, Clone, Deserialize)]
pub struct Reference {
    spaces: Vec<Expected>,
}

#[derive(Debug, Clone, Deserialize)]
struct Expected {
    #[serde(default)]
    file: String,
    pipeline: Pipeline,
    recipe: Option<Recipe>,
    rows: usize,
    dim: usize,
    singular_values: Vec<f64>,
    rounding_level: Option<f64>,
}

/// The result of one check.
#[derive(Debug, Clone, Serialize)]
pub struct Outcome {
    /// The pipeline or the property.
    pub name: String,
    /// Whether it held.
    pub passed: bool,
    /// One line about it.
    pub summary: String,
    /// The worst deviations beyond what is allowed.
    pub deviations: Vec<Deviation>,
}

/// A quantity that is not what it should be.
#[derive(Debug, Clone, Serialize)]
pub struct Deviation {
    /// What was compared.
    pub quantity: String,
    /// The value that it should have.
    pub expected: f64,
    /// The value that it has.
    pub found: f64,
    /// The largest difference that passes.
    pub allowed: f64,
}

impl Deviation {
    fn new(quantity: impl Into<String>, expected: f64, found: f64, allowed: f64) -> Self {
        Self { quantity: quantity.into(), expected, found, allowed }
    }

    /// False for NaN too.
    fn is_allowed(&self) -> bool {
        (self.found - self.expected).abs() <= self.allowed
    }

    fn severity(&self) -> f64 {
        (self.found - self.expected).abs() / self.allowed
    }
}

impl Outcome {
    fn new(name: &str, summary: String, mut deviations: Vec<Deviation>) -> Self {
        deviations.retain(|deviation| !deviation.is_allowed());
        deviations.sort_by(|a, b| b.severity().total_cmp(&a.severity()));
        deviations.truncate(DEVIATIONS_SHOWN);
        Self { name: name.into(), passed: deviations.is_empty(), summary, deviations }
    }

    /// Every row has length 1, within `tolerance`.
    pub fn unit(space: &Space, tolerance: f64) -> Self {
        let (shortest, longest) = (space.min_row_length, space.max_row_length);
        let deviations = vec![
            Deviation::new("shortest row", 1.0, shortest, tolerance),
            Deviation::new("longest row", 1.0, longest, tolerance),
        ];
        Self::new("unit", format!("row lengths run from {shortest:.6} to {longest:.6}"), deviations)
    }

    /// The mean row is no longer than `tolerance` times a typical row.
    pub fn centered(space: &Space, tolerance: f64) -> Self {
        let deviation = Deviation::new(
            "length of the mean",
            0.0,
            space.mean_norm,
            tolerance * space.typical_length(),
        );
        Self::new(
            "centered",
            format!("the mean row has length {:.3e}", space.mean_norm),
            vec![deviation],
        )
    }

    /// σ₁ / σ_d is at most `limit`.
    pub fn max_condition(space: &Space, limit: f64) -> Self {
        let found = space.condition_number.unwrap_or(f64::INFINITY);
        let deviation = Deviation::new("condition number", limit.min(found), found, 0.0);
        Self::new(
            "max-condition",
            format!("the condition number is {found:.4}, and the limit {limit}"),
            vec![deviation],
        )
    }
}

impl Reference {
    /// Reads a saved report, and refuses any that could not fail a check.
    pub fn read(path: impl AsRef<Path>) -> Result<Self> {
        let (name, bytes) = format::read_text(path.as_ref(), MAX_MEBIBYTES, "a reference")?;
        Self::parse(&bytes).map_err(|cause| Error::content(name, cause).with(Remedy::MakeReference))
    }

    fn parse(bytes: &[u8]) -> Result<Self, String> {
        let unreadable = |error: serde_json::Error| {
            let cause = escape(error.to_string().replace('\n', ";").as_bytes());
            format!("this is not a reference: {cause}")
        };
        let Header { version } = serde_json::from_slice(bytes).map_err(unreadable)?;
        if version != VERSION {
            return Err(format!(
                "the reference has version {version}, and this specnorm reads version {VERSION}"
            ));
        }
        let reference: Self = serde_json::from_slice(bytes).map_err(unreadable)?;
        let first = reference.spaces.first().ok_or("the reference holds no spectrum")?;
        for space in &reference.spaces {
            let values = &space.singular_values;
            if space.file != first.file {
                return Err("the reference covers several files".into());
            } else if space.recipe.as_ref().is_some_and(|recipe| recipe.pipeline != space.pipeline)
            {
                return Err(format!(
                    "the pipeline {} does not match its stored recipe",
                    space.pipeline
                ));
            } else if !values.iter().any(|&value| value > space.rounding_level.unwrap_or(0.0))
                || values.len() != space.dim
                || values.iter().any(|&value| value < 0.0)
            {
                return Err(format!(
                    "{} needs {}, not all zero and none negative",
                    space.pipeline,
                    counted(space.dim, "singular value")
                ));
            }
        }
        Ok(reference)
    }

    /// The normalizations that the reference was made with.
    pub fn recipes(&self) -> Vec<Recipe> {
        let recipe = |space: &Expected| {
            space.recipe.clone().unwrap_or_else(|| space.pipeline.clone().into())
        };
        self.spaces.iter().map(recipe).collect()
    }

    /// Compares the spaces that were measured under [`Self::recipes`].
    ///
    /// # Panics
    /// If there is not one space for each recipe.
    pub fn compare(&self, found: &[Space], rtol: f64) -> Vec<Outcome> {
        assert_eq!(found.len(), self.spaces.len(), "one space for each recipe");
        self.spaces
            .iter()
            .zip(found)
            .map(|(expected, found)| expected.compare(found, rtol))
            .collect()
    }
}

impl Expected {
    fn compare(&self, found: &Space, rtol: f64) -> Outcome {
        if (self.rows, self.dim) != (found.rows, found.dim) {
            let deviations = vec![
                Deviation::new("rows", self.rows as f64, found.rows as f64, 0.0),
                Deviation::new("dimensions", self.dim as f64, found.dim as f64, 0.0),
            ];
            return Outcome::new(&found.pipeline, "the shape differs".into(), deviations);
        }
        // The reference's level: that of a collapsed space would excuse any value.
        let energy = self.singular_values.iter().map(|value| value * value).sum();
        let level = self.rounding_level.unwrap_or(Noise::FRESH.level(energy));
        let values = self.singular_values.iter().zip(found.spectrum.values()).zip(1..);
        let deviations: Vec<_> = values
            .map(|((&expected, &found), position)| {
                // A value on the edge of the rounding level may have been zeroed on one side only.
                let allowed = if expected.min(found) <= level {
                    level * (1.0 + rtol)
                } else {
                    rtol * expected
                };
                Deviation::new(format!("singular value {position}"), expected, found, allowed)
            })
            .collect();
        let total = counted(self.dim, "singular value");
        let summary = match deviations.iter().filter(|deviation| !deviation.is_allowed()).count() {
            0 => format!("{total} within {rtol}"),
            beyond => format!("{beyond} of {total} off by more than {rtol}"),
        };
        Outcome::new(&found.pipeline, summary, deviations)
    }
}
