//! `GeoMediaN`: subtract the geometric median, then `L`.
//!
//! The median is where the unit vectors towards all rows cancel, so the result has both unit
//! rows and zero mean. Weiszfeld's iteration finds it, with the step of Vardi and Zhang (2000)
//! wherever an iterate is itself a row.

use ndarray::Array1;

use super::{Definition, Fitting, Needs, Stage, center::moments_to_centre};
use crate::{
    Result,
    display::counted,
    space::{transform::Step, weiszfeld::WeiszfeldSums},
};

pub(super) const DEFINITION: Definition = Definition {
    names: &["GeoMediaN"],
    summary: "subtract the geometric median, then L",
    parse: |given| Ok(Box::new(GeoMedian { tolerance: given.positive("tolerance", Some(1e-7))? })),
};

const MAX_STEPS: usize = 1_000;

#[derive(Debug)]
struct GeoMedian {
    /// The length of the resulting rows' mean at which to stop.
    tolerance: f64,
}

impl Stage for GeoMedian {
    fn needs(&self) -> Needs {
        Needs::Rows
    }

    fn fit(&self, rows: &mut Fitting) -> Result<()> {
        let mut point = moments_to_centre(rows)?.mean;
        let mut tried_rows = Vec::new();
        let mut zeroed = 0;
        for step in 1..=MAX_STEPS {
            let sums = sums_at(&point, rows)?;
            let excess = sums.force() - sums.rows_on_point as f64;
            if excess <= self.tolerance * sums.rows as f64 {
                zeroed = sums.rows_on_point;
                break;
            } else if step == MAX_STEPS {
                let length = sums.force() / sums.rows as f64;
                rows.note(&format!(
                    "GeoMediaN stopped short of its tolerance: the mean row has length {length:.1e}"
                ));
                break;
            }
            // The iteration only creeps towards a median that is a row, so try a close row outright.
            if sums.is_near_a_row() && !tried_rows.contains(&sums.nearest) {
                let row = sums.nearest.iter().map(|&value| f64::from(value)).collect();
                let at_row = sums_at(&row, rows)?;
                if at_row.force() <= at_row.rows_on_point as f64 {
                    point = row;
                    zeroed = at_row.rows_on_point;
                    break;
                }
                tried_rows.push(sums.nearest.clone());
            }
            point.scaled_add(excess / sums.force() / sums.weight, &sums.resultant);
        }
        if zeroed > 0 {
            rows.note(&format!("GeoMediaN zeroed {} on the median", counted(zeroed, "row")));
        }
        rows.push(Step::subtract(&point));
        rows.push(Step::Unit);
        Ok(())
    }

    fn centres(&self) -> bool {
        true
    }
}

fn sums_at(point: &Array1<f64>, rows: &mut Fitting) -> Result<WeiszfeldSums> {
    let mut sums = WeiszfeldSums::new(point.len());
    rows.pass(|block, _| Ok(WeiszfeldSums::of(block, point)), |part| sums.add(part))?;
    Ok(sums)
}
