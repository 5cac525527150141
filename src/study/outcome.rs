//! The result of a check, and the checks that need no reference.

use serde::Serialize;

use super::stats::Space;

const DEVIATIONS_SHOWN: usize = 5;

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
    pub(super) fn new(
        quantity: impl Into<String>,
        expected: f64,
        found: f64,
        allowed: f64,
    ) -> Self {
        Self { quantity: quantity.into(), expected, found, allowed }
    }

    /// False for NaN too.
    pub(super) fn is_allowed(&self) -> bool {
        (self.found - self.expected).abs() <= self.allowed
    }

    fn severity(&self) -> f64 {
        (self.found - self.expected).abs() / self.allowed
    }
}

impl Outcome {
    pub(super) fn new(name: &str, summary: String, mut deviations: Vec<Deviation>) -> Self {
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
