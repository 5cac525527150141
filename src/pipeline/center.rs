//! `C`: subtract the mean row.

use crate::{Result, error::require, moments::Moments, spectrum::ROUNDING, transform::Step};

pub(super) fn fit(moments: &Moments) -> Result<Step> {
    require_spread(moments)?;
    Ok(Step::subtract(&moments.mean))
}

/// Refuses rows of which centring would leave only rounding noise.
pub(super) fn require_spread(moments: &Moments) -> Result<()> {
    let cause = if moments.rows == 1 { "there is only one row" } else { "the rows are all alike" };
    require!(
        moments.centered_energy() > ROUNDING.powi(2) * moments.energy,
        "centring would leave only rounding noise: {cause} at this stage\n  \
         to normalize a few vectors, `specnorm fit` on a whole vocabulary and `specnorm apply` to them"
    );
    Ok(())
}
