//! Sums over all rows: gathered a block at a time, and merged in block order.

use ndarray::{Array1, Array2, ArrayRef2, Axis};

use super::{scatter::Scatter, spectrum::root_mean_square, transform::widen};
use crate::{
    Error, Result,
    error::require,
    linalg::{
        Eigen, Leading,
        gram::Precision,
        rows::{Inner, flat, flat_mut, squared_length, vectorized},
    },
    parallel,
};

/// The rows that are summed at once. Fixed, so that no result depends on threads or on the format.
pub(crate) const BLOCK_ROWS: usize = 512;
/// From this block on, there are enough rows for rounding errors to average out.
const FIRST_AVERAGED_BLOCK: usize = 32;

/// How much a stage needs to know, from the cheapest up.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Detail {
    Mean,
    /// A Gram matrix from f32 products: enough for the few strongest directions.
    RoughGram,
    /// One from f64 products at first, and f32 once their rounding averages out: enough for a
    /// subspace. At 768 dimensions, that takes a third off the fit.
    Gram,
    /// A Gram matrix from f64 products: enough for all of them.
    ExactGram,
}

/// What the threads of a pass share.
pub(crate) struct Gatherer {
    dim: usize,
    detail: Detail,
    scatter: Scatter,
}

/// The sums of one block.
pub(crate) struct BlockSums {
    rows: usize,
    mean: Array1<f64>,
    energy: f64,
    /// The block itself, while there may be so few rows that their Gram matrix would be a detour.
    kept: Option<Array2<f32>>,
}

/// The sums of the blocks so far.
#[derive(Default)]
pub(crate) struct Totals {
    blocks: usize,
    rows: usize,
    mean: Option<Array1<f64>>,
    energy: f64,
    kept: Vec<BlockSums>,
}

impl Gatherer {
    pub fn new(dim: usize, detail: Detail) -> Self {
        Self { dim, detail, scatter: Scatter::new(if detail == Detail::Mean { 0 } else { dim }) }
    }

    pub fn gather(&self, block: &ArrayRef2<f32>, index: usize) -> Result<BlockSums> {
        let mut mean = Array1::zeros(self.dim);
        let energy = sum_rows(flat(block), flat_mut(&mut mean));
        require!(energy.is_finite(), Error::Overflow);
        mean /= block.nrows().max(1) as f64;
        let mut sums = BlockSums { rows: block.nrows(), mean, energy, kept: None };
        if self.detail == Detail::Mean || block.is_empty() {
            self.scatter.skip(index);
        } else if 2 * (index * BLOCK_ROWS + block.nrows()) <= self.dim {
            self.scatter.skip(index);
            sums.kept = Some(block.to_owned());
        } else {
            self.add(block, &sums, index);
        }
        Ok(sums)
    }

    fn add(&self, block: &ArrayRef2<f32>, sums: &BlockSums, index: usize) {
        // Only f64 can tell rows on a line from rows that leave it slightly.
        let precision = match (self.detail, index < FIRST_AVERAGED_BLOCK) {
            _ if starts_on_a_line(block, &sums.mean) => Precision::Double,
            (Detail::ExactGram, _) | (Detail::Gram, true) => Precision::Double,
            (Detail::Gram, false) | (Detail::Mean | Detail::RoughGram, true) => Precision::Single,
            (Detail::Mean | Detail::RoughGram, false) => Precision::Averaged { seed: index },
        };
        self.scatter.add(index, block, &sums.mean, sums.energy, precision);
    }

    pub fn finish(self, totals: Totals) -> Result<Moments> {
        let Totals { blocks, rows, mean, energy, kept } = totals;
        let mean = mean.filter(|_| rows > 0).ok_or(Error::Empty("rows"))?;
        let kept: Vec<_> =
            kept.iter().filter_map(|sums| Some((sums.kept.as_ref()?, sums))).collect();
        let second = if kept.iter().map(|(block, _)| block.nrows()).sum::<usize>() == rows {
            let views: Vec<_> = kept.iter().map(|(block, _)| block.view()).collect();
            Second::Rows(widen(&ndarray::concatenate(Axis(0), &views).expect("one width")))
        } else {
            parallel::map(kept.into_iter().zip(blocks..), |((block, sums), index)| {
                self.add(block, sums, index);
                Ok(())
            })?;
            Second::Scatter(self.scatter.finish())
        };
        Ok(Moments { rows, mean, energy, second })
    }
}

impl Totals {
    pub fn add(&mut self, block: BlockSums) {
        self.blocks += 1;
        self.rows += block.rows;
        self.energy += block.energy;
        let mean = self.mean.get_or_insert_with(|| Array1::zeros(block.mean.len()));
        let gap = &block.mean - &*mean;
        mean.scaled_add(block.rows as f64 / self.rows.max(1) as f64, &gap);
        if block.kept.is_some() {
            self.kept.push(block);
        }
    }
}

/// Whether the first rows lie on one line through `mean`.
fn starts_on_a_line(block: &ArrayRef2<f32>, mean: &Array1<f64>) -> bool {
    const SQUARED_COSINE: f64 = 0.99;
    let rows: Vec<_> =
        block.rows().into_iter().take(4).map(|row| row.mapv(f64::from) - mean).collect();
    rows.array_windows()
        .all(|[a, b]| a.inner(b).powi(2) >= SQUARED_COSINE * a.inner(a) * b.inner(b))
}

/// The first and second moments of a matrix A.
#[derive(Debug, Clone)]
pub(crate) struct Moments {
    pub rows: usize,
    pub mean: Array1<f64>,
    /// ‖A‖²_F.
    pub energy: f64,
    second: Second,
}

#[derive(Debug, Clone)]
enum Second {
    /// The upper triangle of the Gram matrix about the mean; empty for [`Detail::Mean`].
    Scatter(Array2<f64>),
    /// A itself, which has at most half as many rows as columns.
    Rows(Array2<f64>),
}

impl Moments {
    /// ‖A‖²_F after centring.
    pub fn centered_energy(&self) -> f64 {
        (self.energy - self.rows as f64 * self.mean.inner(&self.mean)).max(0.0)
    }

    /// The moments that the rows have once their mean is subtracted.
    pub fn centered(mut self) -> Self {
        if let Second::Rows(rows) = &mut self.second {
            *rows -= &self.mean;
        }
        Self { energy: self.centered_energy(), mean: Array1::zeros(self.mean.len()), ..self }
    }

    /// η, the root mean square of the singular values.
    pub fn eta(&self) -> f64 {
        root_mean_square(self.energy, self.rows, self.mean.len())
    }

    /// All d squared singular values.
    pub fn squares(self) -> Result<Array1<f64>> {
        match self.second {
            Second::Rows(rows) => Eigen::values_of_rows(&rows),
            Second::Scatter(upper) => Eigen::values_of(&gram(upper, &self.mean, self.rows)),
        }
    }

    /// The squared singular values, and the right singular vectors.
    pub fn eigen(self) -> Result<Eigen> {
        match self.second {
            Second::Rows(rows) => Eigen::of_rows(&rows),
            Second::Scatter(upper) => Eigen::of(&gram(upper, &self.mean, self.rows)),
        }
    }

    /// The largest of those, which is much cheaper when they are few.
    pub fn leading(self, wanted: Leading) -> Result<Eigen> {
        match self.second {
            Second::Rows(rows) => Eigen::leading_of_rows(&rows, wanted),
            Second::Scatter(upper) => Eigen::leading(&gram(upper, &self.mean, self.rows), wanted),
        }
    }
}

/// AᵀA, from the upper triangle of the Gram matrix about the mean.
fn gram(mut scatter: Array2<f64>, mean: &Array1<f64>, rows: usize) -> Array2<f64> {
    for i in 0..mean.len() {
        for j in i..mean.len() {
            scatter[(i, j)] += rows as f64 * (mean[i] * mean[j]);
            scatter[(j, i)] = scatter[(i, j)];
        }
    }
    scatter
}

vectorized! {
    /// Adds the rows to `sum` and returns the sum of all squares.
    fn sum_rows(values: &[f32], sum: &mut [f64]) -> f64 {
        let dim = sum.len();
        let mut energy = 0.0;
        // Two rows at a time halve the stores, and are still in cache for their squares.
        for rows in values.chunks(2 * dim) {
            match rows.split_at(dim) {
                (a, []) => sum.iter_mut().zip(a).for_each(|(sum, &a)| *sum += f64::from(a)),
                (a, b) => sum.iter_mut().zip(a).zip(b).for_each(|((sum, &a), &b)| *sum += f64::from(a) + f64::from(b)),
            }
            energy += squared_length(rows);
        }
        energy
    }
}
