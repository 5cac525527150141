//! FOSCTTM (Liu et al. 2019): the fraction of samples closer than the true match.

use std::ops::Range;

use ndarray::{Array2, Axis, s};

use crate::{
    Embeddings, Error, Result,
    error::require,
    linalg::{
        product,
        rows::{dot, flat, lane_sum, vectorized},
    },
    parallel,
    space::transform::{narrow, widen},
};

/// The time is quadratic in the rows.
const MAX_ROWS: usize = 100_000;
/// Distances are found by matrix products of this many rows a side, and in f64 where those are in doubt.
const TILE: usize = 192;

/// The score of two matrices in one space. 0 is perfect, 0.5 chance. Rows match by label where both
/// hold the same labels, and else by position.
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
    let reordered = same_labels(a, b).map(|order| b.select(&order));
    let b = reordered.as_ref().unwrap_or(b);
    let own: Vec<_> = a.each_row().zip(b.each_row()).map(|(a, b)| squared_distance(a, b)).collect();
    let (x, y, scale) = centered(a, b);
    let squares =
        |side: &Array2<f32>| Vec::from_iter(flat(side).chunks(dim).map(|row| dot(row, row)));
    let (x_squares, y_squares) = (squares(&x), squares(&y));
    let rough_own: Vec<_> = own.iter().map(|own| (own * scale * scale) as f32).collect();
    // A bound on the error of an f32 distance, as a share of the two squared lengths.
    let doubt = (dim + 8) as f32 * f32::EPSILON;

    let counts = parallel::map((0..rows).step_by(TILE), |top| {
        let tile = |first: usize| s![first..rows.min(first + TILE), ..];
        let mut count = 0;
        for left in (0..rows).step_by(TILE) {
            let products = product(&x.slice(tile(top)), &y.slice(tile(left)).t());
            for (i, products) in (top..).zip(flat(&products).chunks(products.ncols())) {
                let roughly = |at: Range<usize>| {
                    let columns = left + at.start..left + at.end;
                    rough_halves(
                        &products[at],
                        (x_squares[i], rough_own[i]),
                        &y_squares[columns.clone()],
                        &rough_own[columns],
                        doubt,
                    )
                };
                let exactly = |j: usize| {
                    let distance =
                        squared_distance(flat(&a.vectors.row(i)), flat(&b.vectors.row(j)));
                    let halves =
                        |own: f64| usize::from(distance < own) + usize::from(distance <= own);
                    if i == j { 0 } else { halves(own[i]) + halves(own[j]) }
                };
                let one_by_one = |at| roughly(at..at + 1).unwrap_or_else(|| exactly(left + at));
                count += roughly(0..products.len())
                    .unwrap_or_else(|| (0..products.len()).map(one_by_one).sum());
            }
        }
        Ok(count)
    })?;
    Ok(counts.iter().sum::<usize>() as f64 / (4 * rows * (rows - 1)) as f64)
}

/// Both sides about the first one's mean, and the factor that brought their values within 1.
fn centered(a: &Embeddings, b: &Embeddings) -> (Array2<f32>, Array2<f32>, f64) {
    let mean =
        a.vectors.fold_axis(Axis(0), 0.0, |sum, &value| sum + f64::from(value)) / a.rows() as f64;
    let offsets = |side: &Embeddings| widen(&side.vectors) - &mean;
    let largest = |side| {
        offsets(side).fold(f64::from(f32::MIN_POSITIVE), |largest, value| value.abs().max(largest))
    };
    let scale = largest(a).max(largest(b)).recip();
    (narrow(&(offsets(a) * scale)), narrow(&(offsets(b) * scale)), scale)
}

vectorized! {
    /// Twice the number of own distances that one row's distances fall below, unless rounding
    /// could decide any. `row` is its squared length and its own distance.
    fn rough_halves(products: &[f32], row: (f32, f32), squares: &[f32], own: &[f32], doubt: f32) -> Option<usize> {
        let (mut closer, mut doubtful) = (0_u32, 0_u32);
        for ((product, square), &own) in products.iter().zip(squares).zip(own) {
            let distance = row.0 + square - 2.0 * product;
            let margin = doubt * (row.0 + square) + f32::MIN_POSITIVE.sqrt();
            closer += u32::from(distance < row.1) + u32::from(distance < own);
            doubtful |= u32::from((distance - row.1).abs() <= margin) | u32::from((distance - own).abs() <= margin);
        }
        (doubtful == 0).then_some(2 * closer as usize)
    }

    fn squared_distance(a: &[f32], b: &[f32]) -> f64 {
        lane_sum::<8, _, _, _>(a, b, |a, b| (f64::from(a) - f64::from(b)).powi(2))
    }
}

/// Each row's place in `b`, if the two have the same distinct labels.
fn same_labels(a: &Embeddings, b: &Embeddings) -> Option<Vec<usize>> {
    let (own, other) = a.words().zip(b.words())?;
    let place = |(row, word)| other.find_exact(word).filter(|_| own.find_exact(word) == Some(row));
    own.iter().enumerate().map(place).collect()
}
