//! `vecmap`: the supervised mode of VecMap (Artetxe, Labaka and Agirre 2018).

use ndarray::{Array2, ArrayRef2};

use super::{
    Alignment, Problem,
    cca::{Canonical, Whitening},
};
use crate::{Lexicon, Result, linalg::product};

pub(super) fn align(problem: &Problem, lexicon: &Lexicon) -> Result<Alignment> {
    let (x, y) = problem.sides()?;
    let [source_map, target_map] =
        final_maps(&x.rows(&lexicon.sources())?, &y.rows(&lexicon.targets())?)?;
    Ok(problem.solved(x.mapped(&source_map), y.mapped(&target_map)))
}

/// For each side: whiten, rotate, weight by the root of the canonical correlations, and undo
/// that side's own whitening. `a` and `b` stack the pairs' rows.
pub(super) fn final_maps(a: &ArrayRef2<f32>, b: &ArrayRef2<f32>) -> Result<[Array2<f64>; 2]> {
    let Canonical { svd, source, target } = Canonical::new(a, b)?;
    let map = |whitening: &Whitening, rotation: &Array2<f64>| {
        let weighted = product(&whitening.power(-0.5), &(rotation * &svd.values.sqrt()));
        product(&weighted, &product(&rotation.t(), &product(&whitening.power(0.5), rotation)))
    };
    Ok([map(&source, &svd.u), map(&target, &svd.v)])
}
