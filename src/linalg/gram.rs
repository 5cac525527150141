//! The Gram matrix of a block of rows about a centre, a tile at a time.
//!
//! The centred rows are packed into panels of columns. Two panels and their tile fit in the L2
//! cache at any width, and no d × d matrix is ever made for a block.

use std::ops::Range;

use faer::{
    Accum, MatMut, MatRef, Par,
    linalg::matmul::triangular::{BlockStructure, matmul},
};
use ndarray::ArrayRef2;

use super::{
    Real, gram_i16,
    rows::{flat, vectorized},
};

/// Columns a panel.
pub(super) const PANEL: usize = 144;
/// The bytes of each column that a kernel call sums over, so that its operand stays in L1.
const DEPTH_BYTES: usize = 1024;

/// The arithmetic of a block's products.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Precision {
    Double,
    Single,
    /// Single, or 16 bits where that is faster. The seed varies the rounding between blocks.
    Averaged {
        seed: usize,
    },
}

/// Row-major products of two panels' columns. On the diagonal, only the upper triangle counts.
pub(crate) enum Tile {
    Double(Vec<f64>),
    /// The values are the products times `scale`, which keeps them in range.
    Single {
        values: Vec<f32>,
        scale: f64,
    },
}

/// The rows and columns of each tile of the upper triangle.
pub(crate) fn tiles(dim: usize) -> impl Iterator<Item = [Range<usize>; 2]> {
    panel_pairs(dim).map(move |pair| pair.map(|panel| columns(panel, dim)))
}

fn panel_pairs(dim: usize) -> impl Iterator<Item = [usize; 2]> {
    let panels = dim.div_ceil(PANEL);
    (0..panels).flat_map(move |i| (i..panels).map(move |j| [i, j]))
}

fn columns(panel: usize, dim: usize) -> Range<usize> {
    panel * PANEL..dim.min((panel + 1) * PANEL)
}

/// Hands on each tile in the order of [`tiles`]. `energy` is the sum of the block's squares.
pub(crate) fn for_each_tile(
    block: &ArrayRef2<f32>,
    center: &[f64],
    energy: f64,
    precision: Precision,
    mut visit: impl FnMut(Tile),
) {
    let dim = center.len();
    // A power of two, so that scaling rounds nothing.
    let factor = (-(energy.log2() / 2.0).round().clamp(-120.0, 120.0)).exp2();
    let single = |values| Tile::Single { values, scale: factor * factor };
    match precision {
        Precision::Averaged { seed } if gram_i16::is_faster() => {
            let strips = gram_i16::Strips::new(flat(block), center, factor, seed);
            tiles(dim).for_each(|[rows, columns]| visit(single(strips.tile(rows, columns))));
        }
        Precision::Single | Precision::Averaged { .. } => {
            float_tiles(flat(block), center, factor).for_each(|values| visit(single(values)));
        }
        Precision::Double => {
            float_tiles(flat(block), center, 1.0).map(Tile::Double).for_each(visit)
        }
    }
}

fn float_tiles<T: Real + From<f32>>(
    values: &[f32],
    center: &[f64],
    factor: f64,
) -> impl Iterator<Item = Vec<T>> {
    let (dim, rows) = (center.len(), values.len() / center.len());
    let center: Vec<_> = center.iter().map(|value| T::narrow(value * factor)).collect();
    let pack = |panel| pack(values, &center, T::narrow(factor), columns(panel, dim));
    let panels: Vec<_> = (0..dim.div_ceil(PANEL)).map(pack).collect();
    panel_pairs(dim).map(move |[i, j]| {
        let [left, right] = [j, i]
            .map(|at| MatRef::from_column_major_slice(&panels[at], columns(at, dim).len(), rows));
        let mut tile = vec![T::zero(); left.nrows() * right.nrows()];
        let whole = BlockStructure::Rectangular;
        let wanted = if i == j { BlockStructure::TriangularLower } else { whole };
        for start in (0..rows).step_by(DEPTH_BYTES / size_of::<T>()) {
            let depth = (DEPTH_BYTES / size_of::<T>()).min(rows - start);
            let sum = MatMut::from_column_major_slice_mut(&mut tile, left.nrows(), right.nrows());
            let (left, right) =
                (left.subcols(start, depth), right.subcols(start, depth).transpose());
            matmul(sum, wanted, Accum::Add, left, whole, right, whole, T::one(), Par::Seq);
        }
        tile
    })
}

vectorized! {
    /// Some columns of every row, scaled and centred.
    fn pack<T: Real + From<f32>>(values: &[f32], center: &[T], factor: T, columns: Range<usize>) -> Vec<T> {
        let mut panel = Vec::with_capacity(values.len() / center.len() * columns.len());
        for row in values.chunks_exact(center.len()) {
            let pairs = row[columns.clone()].iter().zip(&center[columns.clone()]);
            panel.extend(pairs.map(|(&value, &center)| <T as From<f32>>::from(value) * factor - center));
        }
        panel
    }
}

#[cfg(test)]
mod tests {
    use ndarray::{Array2, Axis};

    use super::*;

    #[test]
    fn every_precision_gives_the_products_of_the_centred_columns() {
        for (rows, dim) in [(1, 1), (77, 150), (512, 301)] {
            let value = |(i, j)| ((i * i + 7 * j * j + i * j) as f32).sin() * (j + 1) as f32 + 3.0;
            let block = Array2::from_shape_fn((rows, dim), value);
            let exact = block.mapv(f64::from);
            let mean = exact.mean_axis(Axis(0)).unwrap();
            let expected = (&exact - &mean).t().dot(&(&exact - &mean));
            for (precision, tolerance) in [
                (Precision::Double, 1e-12),
                (Precision::Single, 2e-6),
                (Precision::Averaged { seed: 5 }, 5e-5),
            ] {
                let mut places = tiles(dim);
                for_each_tile(&block, flat(&mean), exact.pow2().sum(), precision, |tile| {
                    let [own, other] = places.next().unwrap();
                    let values = match tile {
                        Tile::Double(values) => values,
                        Tile::Single { values, scale } => {
                            values.iter().map(|&value| f64::from(value) / scale).collect()
                        }
                    };
                    let entries = own.flat_map(|i| other.clone().map(move |j| (i, j))).zip(values);
                    for ((i, j), found) in entries.filter(|((i, j), _)| i <= j) {
                        let size = (expected[(i, i)] * expected[(j, j)]).sqrt();
                        assert!(
                            (found - expected[(i, j)]).abs() <= tolerance * size,
                            "{precision:?} at {i}, {j}"
                        );
                    }
                });
                assert!(places.next().is_none());
            }
        }
    }
}
