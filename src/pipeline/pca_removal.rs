//! `PR`: project out the top k principal directions (Mu and Viswanath 2018).

use ndarray::{Array1, s};

use crate::{
    Result,
    error::require,
    linalg::{Eigen, Leading},
    moments::Moments,
    transform::Step,
};

/// `centered` are the moments after `C`, which is the first half of this stage.
pub(super) fn fit(centered: Moments, k: usize, rounding_level: f64) -> Result<Step> {
    let rows = centered.rows;
    let Eigen { values, vectors } = Eigen::leading(&centered.into_gram()?, Leading::First(k + 1))?;
    require!(
        k + 1 < rows && values.get(k).is_some_and(|next| next.sqrt() > rounding_level),
        "PR(k={k}) would remove every direction that the rows have"
    );
    Ok(Step::scale_directions(&vectors.slice(s![.., ..k]), &Array1::zeros(k)))
}
