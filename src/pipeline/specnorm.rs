//! `SN`: cap every singular value at β times their root mean square.

use super::Noise;
use crate::{
    Result,
    linalg::{Eigen, Leading},
    moments::Moments,
    spectrum::root_mean_square,
    transform::Step,
};

/// The step, and how many values it caps. With `rotate`, it also turns to the principal axes;
/// without, only the few capped directions need to be found and touched.
pub(super) fn fit(
    moments: Moments,
    beta: f64,
    rotate: bool,
    noise: &mut Noise,
) -> Result<(Option<Step>, usize)> {
    let (energy, level) = (moments.energy, noise.level(moments.energy));
    let cap = beta * root_mean_square(energy, moments.rows, moments.mean.len());
    let gram = moments.into_gram()?;
    let may_cap_all = beta < 1.0;
    let eigen = if rotate || may_cap_all {
        Eigen::of(&gram)?
    } else {
        Eigen::leading(&gram, Leading::Above(cap * cap))?
    };

    // Noise shrinks with the weakest real direction, or it would outgrow it.
    let weakest = eigen.values.iter().map(|square| square.sqrt()).rfind(|&sigma| sigma > level);
    let floor = weakest.filter(|_| may_cap_all).map_or(cap, |weakest| weakest.max(cap));
    let factor = |square: f64| if floor > 0.0 { cap / square.sqrt().max(floor) } else { 1.0 };
    let factors = eigen.values.mapv(factor);
    let capped = eigen.values.iter().filter(|square| square.sqrt() > cap.max(level)).count();
    let untouched = if factors.len() < gram.nrows() { energy - eigen.values.sum() } else { 0.0 };
    noise.follow(energy, untouched + factors.pow2().dot(&eigen.values), factor(0.0));

    let step = if rotate {
        Some(Step::linear(&(eigen.vectors * &factors)))
    } else if may_cap_all {
        Some(Step::linear(&eigen.map(factor)))
    } else {
        (capped > 0).then(|| Step::scale_directions(&eigen.vectors, &factors))
    };
    Ok((step, capped))
}
