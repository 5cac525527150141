//! `SSV`: set every non-zero singular value to their root mean square.

use super::Noise;
use crate::{Result, linalg::Eigen, moments::Moments, spectrum::root_mean_square, transform::Step};

pub(super) fn fit(moments: Moments, noise: &mut Noise) -> Result<Step> {
    let (energy, level) = (moments.energy, noise.level(moments.energy));
    let eta = root_mean_square(energy, moments.rows, moments.mean.len());
    let eigen = Eigen::of(&moments.into_gram()?)?;
    let factor = |square: f64| if square.sqrt() > level { eta / square.sqrt() } else { 0.0 };
    let squared_factors = eigen.values.mapv(factor).pow2();
    let typical_factor = squared_factors.mean().unwrap_or(1.0).sqrt();
    noise.follow(energy, squared_factors.dot(&eigen.values), typical_factor);
    Ok(Step::linear(&eigen.map(factor)))
}
