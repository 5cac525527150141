//! `SN`: cap every singular value at β times their root mean square.

use crate::{
    Result,
    linalg::{Eigen, Leading},
    moments::Moments,
    spectrum::root_mean_square,
    transform::Step,
};

/// The step, and how many values it caps. With `rotate`, it also turns to the principal axes;
/// without, only the few capped directions need to be found and touched.
pub(super) fn fit(moments: Moments, beta: f64, rotate: bool) -> Result<(Option<Step>, usize)> {
    let cap = beta * root_mean_square(moments.energy, moments.rows, moments.mean.len());
    let gram = moments.into_gram()?;
    let eigen =
        if rotate { Eigen::of(&gram)? } else { Eigen::leading(&gram, Leading::Above(cap * cap))? };

    let sigmas = eigen.values.sqrt();
    let factors = sigmas.mapv(|sigma| if sigma > cap { cap / sigma } else { 1.0 });
    let capped = sigmas.iter().filter(|&&sigma| sigma > cap).count();
    let step = if rotate {
        Some(Step::linear(&(eigen.vectors * &factors)))
    } else {
        (capped > 0).then(|| Step::scale_directions(&eigen.vectors, &factors))
    };
    Ok((step, capped))
}
