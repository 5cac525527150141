//! FOSCTTM (Liu et al. 2019): the fraction of samples closer than the true match.

use crate::{
    Embeddings, Result,
    error::require,
    linalg::rows::{lane_sum, vectorized},
    parallel,
};

/// The time is quadratic in the rows.
const MAX_ROWS: usize = 100_000;

/// The score of two matrices in one space whose rows match by position. 0 is perfect, 0.5 chance.
pub fn foscttm(a: &Embeddings, b: &Embeddings) -> Result<f64> {
    let (rows, dim) = a.vectors.dim();
    require!(
        a.vectors.dim() == b.vectors.dim(),
        "FOSCTTM needs two matrices of one shape, not {rows} × {dim} and {} × {}",
        b.rows(),
        b.dim()
    );
    require!((2..=MAX_ROWS).contains(&rows), "FOSCTTM takes 2 to {MAX_ROWS} rows, not {rows}");
    let own: Vec<_> = a.each_row().zip(b.each_row()).map(|(a, b)| squared_distance(a, b)).collect();
    let closer = parallel::map(a.each_row().zip(&own), |(row, row_own)| {
        let distances = b.each_row().map(|other| squared_distance(row, other));
        let counts = distances.zip(&own).map(|(distance, other_own)| {
            usize::from(distance < *row_own) + usize::from(distance < *other_own)
        });
        Ok(counts.sum::<usize>())
    })?;
    Ok(closer.iter().sum::<usize>() as f64 / (2 * rows * (rows - 1)) as f64)
}

vectorized! {
    fn squared_distance(a: &[f32], b: &[f32]) -> f64 {
        lane_sum::<8, _, _, _>(a, b, |a, b| (f64::from(a) - f64::from(b)).powi(2))
    }
}
