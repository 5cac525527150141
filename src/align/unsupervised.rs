//! VecMap's start without a dictionary.
//!
//! A word's similarities to the other words of its language, once sorted, do not depend on the
//! axes or on the order of the words. Translations have similar such profiles.

use ndarray::{Array2, ArrayRef2, ArrayView2, Axis, s};

use super::cca::Whitening;
use crate::{
    Progress, Result,
    linalg::{
        par_product, product,
        rows::{flat_mut, unit},
    },
    parallel,
    search::{CSLS_NEIGHBORS, csls_penalty},
    space::transform::widen,
};

pub(super) const ROWS: usize = 4_000;

/// The best match of each of the first rows, in both directions. Profiles are so alike that this
/// needs dense f64 scores, where the usual search would filter out nothing.
pub(super) fn first_pairs(
    x: &ArrayRef2<f32>,
    y: &ArrayRef2<f32>,
    progress: &dyn Progress,
) -> Result<Vec<(usize, usize)>> {
    progress.begin("starting", None);
    let rows = ROWS.min(x.nrows()).min(y.nrows());
    let scores = par_product(
        &profiles(&x.slice(s![..rows, ..]))?,
        &profiles(&y.slice(s![..rows, ..]))?.t(),
    )?;
    let backward = best_by_csls(scores.t())?.into_iter().enumerate().map(|(j, i)| (i, j));
    Ok(best_by_csls(scores.view())?.into_iter().enumerate().chain(backward).collect())
}

/// The sorted rows of the square root of X Xᵀ, under unit, centre, unit.
fn profiles(x: &ArrayRef2<f32>) -> Result<Array2<f64>> {
    let x = widen(x);
    let mut profiles = par_product(&product(&x, &Whitening::new(&x)?.power(-0.5)), &x.t())?;
    parallel::map(flat_mut(&mut profiles).chunks_mut(x.nrows()), |row| {
        row.sort_unstable_by(f64::total_cmp);
        Ok(())
    })?;
    unit(flat_mut(&mut profiles), x.nrows());
    profiles -= &(profiles.sum_axis(Axis(0)) / x.nrows() as f64);
    unit(flat_mut(&mut profiles), x.nrows());
    Ok(profiles)
}

fn best_by_csls(scores: ArrayView2<f64>) -> Result<Vec<usize>> {
    let k = CSLS_NEIGHBORS.min(scores.nrows());
    let penalties = parallel::map(scores.axis_iter(Axis(1)), |column| {
        let mut column = column.to_vec();
        column.select_nth_unstable_by(k - 1, |a, b| b.total_cmp(a));
        Ok(csls_penalty(column[..k].iter().copied()))
    })?;
    parallel::map(scores.axis_iter(Axis(0)), |row| {
        let costs = penalties.iter().zip(row).map(|(penalty, score)| penalty - score).enumerate();
        Ok(costs.min_by(|a, b| a.1.total_cmp(&b.1)).map_or(0, |(best, _)| best))
    })
}
