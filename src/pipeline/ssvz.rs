//! `SSVZ`: keep the top k singular values and zero the rest.

use super::Noise;
use crate::{
    Result,
    linalg::{Eigen, Leading},
    moments::Moments,
    transform::Step,
};

pub(super) fn fit(moments: Moments, k: usize, noise: &mut Noise) -> Result<[Step; 2]> {
    let energy = moments.energy;
    let top = Eigen::leading(&moments.into_gram()?, Leading::First(k))?;
    noise.follow(energy, top.values.sum(), 1.0);
    Ok([Step::linear(&top.vectors), Step::linear(&top.vectors.t())])
}
