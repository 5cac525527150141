//! `PR`: project out the top k principal directions (Mu and Viswanath 2018).

use ndarray::{Array1, s};

use super::Noise;
use crate::{
    Result,
    error::require,
    linalg::{Eigen, Leading},
    moments::Moments,
    transform::Step,
};

/// `centered` are the moments after `C`, which is the first half of this stage.
pub(super) fn fit(centered: Moments, k: usize, noise: &mut Noise) -> Result<Step> {
    let (rows, energy) = (centered.rows, centered.energy);
    let Eigen { values, vectors } = Eigen::leading(&centered.into_gram()?, Leading::First(k + 1))?;
    require!(
        k + 1 < rows && values.get(k).is_some_and(|next| next.sqrt() > noise.level(energy)),
        "PR(k={k}) would remove every direction that the rows have"
    );
    let removed = values.slice(s![..k]).sum();
    noise.follow(energy, values[k].max(energy - removed), 1.0);
    Ok(Step::scale_directions(&vectors.slice(s![.., ..k]), &Array1::zeros(k)))
}
