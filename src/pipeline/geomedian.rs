//! `GeoMediaN`: subtract the geometric median, then `L`.
//!
//! The median is where the unit vectors towards all rows cancel, so the result has both unit
//! rows and zero mean. Weiszfeld's iteration finds it, with the step of Vardi and Zhang (2000)
//! wherever an iterate is itself a row.

use ndarray::Array1;

use super::center::require_spread;
use crate::{Progress, Result, display::counted, moments::Moments, pull::Pull, transform::Step};

const MAX_STEPS: usize = 1_000;

/// Stops once the mean of the resulting rows is no longer than `tolerance`, whatever their scale.
pub(super) fn fit(
    moments: &Moments,
    tolerance: f64,
    progress: &dyn Progress,
    mut pull_at: impl FnMut(&Array1<f64>) -> Result<Pull>,
) -> Result<[Step; 2]> {
    require_spread(moments)?;
    let mut point = moments.mean.clone();
    let mut tried_rows = Vec::new();
    let mut zeroed = 0;
    for step in 1..=MAX_STEPS {
        let pull = pull_at(&point)?;
        let force = pull.resultant.dot(&pull.resultant).sqrt();
        let excess = force - pull.rows_on_point as f64;
        if excess <= tolerance * pull.rows as f64 {
            zeroed = pull.rows_on_point;
            break;
        }
        if step == MAX_STEPS {
            progress.note(&format!(
                "GeoMediaN stopped short of its tolerance of {tolerance:e}: after {}, the mean row has length {:.1e}",
                counted(step, "step"),
                force / pull.rows as f64
            ));
            break;
        }
        // The iteration only creeps towards a median that is a row, so try a close row outright.
        let harmonic_mean = pull.rows as f64 / pull.weight;
        // Many copies of the row pull the harmonic mean down with them.
        let is_close =
            pull.nearest_distance < f64::max(0.1 * harmonic_mean, 1e-6 * pull.farthest_distance);
        if is_close && !tried_rows.contains(&pull.nearest) {
            let row = pull.nearest.iter().map(|&value| f64::from(value)).collect();
            let at_row = pull_at(&row)?;
            if at_row.resultant.dot(&at_row.resultant).sqrt() <= at_row.rows_on_point as f64 {
                point = row;
                zeroed = at_row.rows_on_point;
                break;
            }
            tried_rows.push(pull.nearest);
        }
        point.scaled_add(excess / force / pull.weight, &pull.resultant);
    }
    if zeroed > 0 {
        progress.note(&format!("GeoMediaN zeroed {} on the median", counted(zeroed, "row")));
    }
    Ok([Step::subtract(&point), Step::Unit])
}
