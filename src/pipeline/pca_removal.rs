//! `PR`: project out the top k principal directions (Mu and Viswanath 2018).

use ndarray::{Array1, s};

use crate::{Result, error::require, linalg::Eigen, moments::Moments, transform::Step};

/// `centered` are the moments after `C`, which is the first half of this stage.
pub(super) fn fit(centered: &Moments, k: usize, rounding_level: f64) -> Result<Step> {
    let Eigen { values, vectors } = Eigen::of(&centered.gram()?)?;
    require!(
        k + 1 < centered.rows && values.get(k).is_some_and(|next| next.sqrt() > rounding_level),
        "PR(k={k}) would remove every direction that the rows have"
    );
    Ok(Step::scale_directions(&vectors.slice(s![.., ..k]), &Array1::zeros(k)))
}
