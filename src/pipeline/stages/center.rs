//! `C`: subtract the mean row.

use super::{Definition, Fitting, Needs, Stage};
use crate::{
    Error, Result,
    error::require,
    space::{Noise, moments::Moments, transform::Step},
};

pub(super) const DEFINITION: Definition = Definition {
    names: &["C", "center"],
    summary: "subtract the mean row",
    parse: |_| Ok(Box::new(Center)),
};

#[derive(Debug)]
pub(super) struct Center;

impl Stage for Center {
    fn needs(&self) -> Needs {
        Needs::Shift
    }

    fn fit(&self, rows: &mut Fitting) -> Result<()> {
        let moments = moments_to_centre(rows)?;
        rows.push(Step::subtract(&moments.mean));
        rows.remember(moments.centered());
        Ok(())
    }

    fn centres(&self) -> bool {
        true
    }
}

/// Refuses rows of which centring would leave only rounding noise.
pub(super) fn moments_to_centre(rows: &mut Fitting) -> Result<Moments> {
    let moments = rows.moments()?;
    let (before, after) = (moments.energy, moments.centered_energy());
    require!(after.sqrt() > Noise::FRESH.level(before), Error::NoSpread { rows: moments.rows });
    rows.noise().follow(before, after, 1.0);
    Ok(moments)
}
