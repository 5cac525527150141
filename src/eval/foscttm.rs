//! FOSCTTM (Liu et al. 2019): the fraction of samples closer than the true match.

use crate::{
    Embeddings, Error, Result,
    error::require,
    linalg::rows::{lane_sum, vectorized},
    parallel,
};

/// The time is quadratic in the rows.
const MAX_ROWS: usize = 100_000;

/// The score of two matrices in one space whose rows match by position. 0 is perfect, 0.5 chance.
/// A row that is exactly as close as the true match counts half.
pub fn foscttm(a: &Embeddings, b: &Embeddings) -> Result<f64> {
    let (rows, dim) = a.vectors.dim();
    for (unit, own, other) in [("row", rows, b.rows()), ("dimension", dim, b.dim())] {
        require!(
            own == other,
            Error::mismatch(unit, ("the first matrix", own), ("the second", other))
        );
    }
    require!(rows > 1, Error::Needs { subject: "FOSCTTM", missing: "at least two rows" });
    require!(rows <= MAX_ROWS, Error::TooManyRows { job: "FOSCTTM", limit: MAX_ROWS });
    let own: Vec<_> = a.each_row().zip(b.each_row()).map(|(a, b)| squared_distance(a, b)).collect();
    let halves =
        |distance: f64, own: f64| usize::from(distance < own) + usize::from(distance <= own);
    let counts = parallel::map(a.each_row().zip(&own).enumerate(), |(index, (row, &row_own))| {
        let others = b.each_row().zip(&own).enumerate().filter(|(other, _)| *other != index);
        let counts = others.map(|(_, (other, &other_own))| {
            let distance = squared_distance(row, other);
            halves(distance, row_own) + halves(distance, other_own)
        });
        Ok(counts.sum::<usize>())
    })?;
    Ok(counts.iter().sum::<usize>() as f64 / (4 * rows * (rows - 1)) as f64)
}

vectorized! {
    fn squared_distance(a: &[f32], b: &[f32]) -> f64 {
        lane_sum::<8, _, _, _>(a, b, |a, b| (f64::from(a) - f64::from(b)).powi(2))
    }
}
