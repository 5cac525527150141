//! `SSV`: set every non-zero singular value to their root mean square.

use crate::{Result, linalg::Eigen, moments::Moments, spectrum::root_mean_square, transform::Step};

pub(super) fn fit(moments: Moments, rounding_level: f64) -> Result<Step> {
    let eta = root_mean_square(moments.energy, moments.rows, moments.mean.len());
    let factor = |sigma: f64| if sigma > rounding_level { eta / sigma } else { 0.0 };
    Ok(Step::linear(&Eigen::of(&moments.into_gram()?)?.map(|square| factor(square.sqrt()))))
}
