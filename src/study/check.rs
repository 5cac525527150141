//! Checks a file against a stored reference, or for a property.
//!
//! A reference is a saved [`Report`](crate::stats::Report) of one file. This is a stored format:
//! every later release must read each version that `tests/golden` pins. Version 2 added the probe.

use std::path::Path;

use serde::Deserialize;

pub use super::{
    causes::Tolerance,
    outcome::{Deviation, Outcome},
    probe::{ProbeKey, RowSample, Sampler},
};
use super::{
    causes::{Cause, Figures},
    probe::Probe,
    stats::{Space, VERSION},
};
use crate::{
    Error, Pipeline, Recipe, Remedy, Result,
    display::{counted, escape},
    format,
    space::Noise,
};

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
    probe: Option<Probe>,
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
    zero_rows: Option<usize>,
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
        if !(1..=VERSION).contains(&version) {
            return Err(format!(
                "the reference has version {version}, and this specnorm reads up to version {VERSION}"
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
        if reference.probe.as_ref().is_some_and(|probe| probe.decode().is_none()) {
            return Err("the probe is damaged".into());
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

    /// What names the rows in the probe. Version 1 has no probe.
    pub fn probe_key(&self) -> Option<ProbeKey> {
        self.probe.as_ref().map(|probe| probe.by)
    }

    /// Compares the spaces that were measured under [`Self::recipes`], and the sample that was
    /// taken by [`Self::probe_key`].
    ///
    /// # Panics
    /// If there is not one space for each recipe.
    pub fn compare(
        &self,
        found: &[Space],
        sample: &RowSample,
        tolerance: Tolerance,
    ) -> Vec<Outcome> {
        assert_eq!(found.len(), self.spaces.len(), "one space for each recipe");
        let outcome = |(expected, found): (&Expected, &Space)| {
            let causes = self.causes(&expected.figures(), found, sample, tolerance);
            let summary = match (causes.first(), tolerance) {
                (Some(cause), _) => cause.sentence.clone(),
                (None, Tolerance::Retrained) => "as near as a new training run is".into(),
                (None, Tolerance::Relative(rtol)) => {
                    format!("{} within {rtol}", counted(found.dim, "singular value"))
                }
            };
            let deviations = causes.into_iter().take(1).flat_map(|cause| cause.deviations);
            Outcome::new(&found.pipeline, summary, deviations.collect())
        };
        self.spaces.iter().zip(found).map(outcome).collect()
    }

    /// Each difference, with those first that would explain the later ones.
    fn causes(
        &self,
        expected: &Figures,
        found: &Space,
        sample: &RowSample,
        tolerance: Tolerance,
    ) -> Vec<Cause> {
        if let Some(cause) = expected.dimensions(found) {
            return vec![cause];
        }
        let probe = self.probe.as_ref();
        let row_count = expected.row_count(found, tolerance);
        let spectrum = expected.spectrum(found, tolerance);
        let differs = row_count.is_some() || spectrum.is_some();
        // Without a probe, the shape and the spectrum alone decide, and the rest only explains.
        if probe.is_none() && !differs && tolerance != Tolerance::Retrained {
            return Vec::new();
        }
        let [gone, misplaced, moved] =
            probe.map(|probe| probe.words(sample, found.rows, tolerance)).unwrap_or_default();
        let length = expected.length(found, tolerance);
        // A slight change of length is a symptom of nearly anything.
        let (scale, slight_length) = match expected.length(found, Tolerance::Retrained) {
            Some(_) => (length, None),
            None => (None, length),
        };
        // Many equal rows explain misplaced words, and a shift by one row makes two equal ones.
        let equal = probe.and_then(|probe| probe.equal_rows(sample, found.rows, tolerance));
        let (many_equal, few_equal) = if 100 * sample.commonest_row > found.rows.max(200) {
            (equal, None)
        } else {
            (None, equal)
        };
        let causes = [
            expected.zero_rows(found, tolerance).filter(|_| probe.is_some() || differs),
            many_equal,
            gone,
            scale,
            misplaced,
            few_equal,
            row_count,
            moved,
            slight_length.filter(|_| differs),
            spectrum,
        ];
        causes.into_iter().flatten().collect()
    }
}

impl Expected {
    fn figures(&self) -> Figures<'_> {
        let energy = self.singular_values.iter().map(|value| value * value).sum();
        Figures {
            rows: self.rows,
            dim: self.dim,
            zero_rows: self.zero_rows,
            singular_values: &self.singular_values,
            // The reference's level: that of a collapsed space would excuse any value.
            rounding_level: self.rounding_level.unwrap_or(Noise::FRESH.level(energy)),
        }
    }
}
