//! `SSVZ`: keep the top k singular values and zero the rest.

use ndarray::s;

use crate::{Result, linalg::Eigen, moments::Moments, transform::Step};

pub(super) fn fit(moments: &Moments, k: usize) -> Result<[Step; 2]> {
    let directions = Eigen::of(&moments.gram()?)?.vectors;
    let top = directions.slice(s![.., ..k.min(directions.ncols())]);
    Ok([Step::linear(&top), Step::linear(&top.t())])
}
