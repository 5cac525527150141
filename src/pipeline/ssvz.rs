//! `SSVZ`: keep the top k singular values and zero the rest.

use crate::{
    Result,
    linalg::{Eigen, Leading},
    moments::Moments,
    transform::Step,
};

pub(super) fn fit(moments: Moments, k: usize) -> Result<[Step; 2]> {
    let top = Eigen::leading(&moments.into_gram()?, Leading::First(k))?.vectors;
    Ok([Step::linear(&top), Step::linear(&top.t())])
}
