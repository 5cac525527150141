//! Sums over all rows: gathered a block at a time, and merged in block order.

use ndarray::{Array1, Array2, ArrayRef2};

use super::spectrum::root_mean_square;
use crate::{
    Error, Result,
    error::require,
    linalg::{
        Eigen, Leading, Real,
        rows::{flat, flat_mut, squared_length, vectorized},
        upper_gram,
    },
};

/// How much a stage needs to know, from the cheapest up.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Detail {
    Mean,
    /// A Gram matrix from f32 products: enough for the few strongest directions.
    RoughGram,
    /// A Gram matrix from f64 products: enough for all of them.
    ExactGram,
}

/// The first and second moments of one block.
pub(crate) struct BlockMoments {
    rows: usize,
    mean: Array1<f64>,
    energy: f64,
    scatter: Scatter,
}

/// The upper triangle of the block's Gram matrix. Centring on its own mean before squaring keeps
/// the digits of spaces whose rows all point one way.
enum Scatter {
    Skipped,
    /// Of the rows as they are, where their mean is short and their squares are in range.
    Uncentered(Array2<f32>),
    /// Of centred rows that were multiplied by `scale`, a power of two that keeps squares in range.
    Rough {
        upper: Array2<f32>,
        scale: f64,
    },
    Exact(Array2<f64>),
}

impl BlockMoments {
    pub fn of(block: &ArrayRef2<f32>, detail: Detail) -> Result<Self> {
        let mut mean = Array1::zeros(block.ncols());
        let energy = sum_rows(flat(block), flat_mut(&mut mean));
        require!(energy.is_finite(), Error::Overflow);
        mean /= block.nrows() as f64;
        let is_tame = (1e-12..1e24).contains(&energy)
            && 4.0 * block.nrows() as f64 * mean.dot(&mean) < energy;
        let exact = || Scatter::Exact(gram_of(center_exact(flat(block), flat(&mean)), block));
        let scatter = match detail {
            Detail::Mean => Scatter::Skipped,
            // Only f64 can tell rows on a line from rows that leave it slightly.
            Detail::RoughGram if starts_on_a_line(block, &mean) => exact(),
            Detail::RoughGram if is_tame => Scatter::Uncentered(upper_gram(block)),
            Detail::RoughGram => {
                let scale = (-(energy.log2() / 2.0).round().clamp(-120.0, 120.0)).exp2();
                let center = mean.mapv(|value| (value * scale) as f32);
                let centered = center_rough(flat(block), scale as f32, flat(&center));
                Scatter::Rough { upper: gram_of(centered, block), scale }
            }
            Detail::ExactGram => exact(),
        };
        Ok(Self { rows: block.nrows(), mean, energy, scatter })
    }
}

/// Whether the first rows lie on one line through `mean`.
fn starts_on_a_line(block: &ArrayRef2<f32>, mean: &Array1<f64>) -> bool {
    let rows: Vec<_> =
        block.rows().into_iter().take(4).map(|row| row.mapv(f64::from) - mean).collect();
    rows.array_windows().all(|[a, b]| a.dot(b).powi(2) >= 0.99 * a.dot(a) * b.dot(b))
}

fn gram_of<T: Real>(values: Vec<T>, shaped_like: &ArrayRef2<f32>) -> Array2<T> {
    upper_gram(&Array2::from_shape_vec(shaped_like.dim(), values).expect("the same size"))
}

/// The first and second moments of a matrix A.
#[derive(Debug, Clone)]
pub(crate) struct Moments {
    pub rows: usize,
    pub mean: Array1<f64>,
    /// ‖A‖²_F.
    pub energy: f64,
    /// The upper triangle of the Gram matrix about the mean; empty for [`Detail::Mean`].
    scatter: Array2<f64>,
}

impl Moments {
    pub fn new(dim: usize, detail: Detail) -> Self {
        let side = if detail == Detail::Mean { 0 } else { dim };
        Self {
            rows: 0,
            mean: Array1::zeros(dim),
            energy: 0.0,
            scatter: Array2::zeros((side, side)),
        }
    }

    /// Merges a block in, by the pairwise update of Chan, Golub and LeVeque.
    pub fn add(&mut self, block: &BlockMoments) {
        let gap = &block.mean - &self.mean;
        let share = block.rows as f64 / (self.rows + block.rows) as f64;
        let sum = flat_mut(&mut self.scatter);
        let between = (self.rows as f64 * share, flat(&gap));
        let own_mean = |weight: f64| (weight, flat(&block.mean));
        match &block.scatter {
            Scatter::Skipped => {}
            Scatter::Uncentered(upper) => {
                merge_scatter(sum, flat(upper), 1.0, [between, own_mean(-(block.rows as f64))])
            }
            Scatter::Rough { upper, scale } => {
                merge_scatter(sum, flat(upper), scale.powi(-2), [between, own_mean(0.0)])
            }
            Scatter::Exact(upper) => merge_scatter(sum, flat(upper), 1.0, [between, own_mean(0.0)]),
        }
        self.mean.scaled_add(share, &gap);
        self.rows += block.rows;
        self.energy += block.energy;
    }

    /// ‖A‖²_F after centring.
    pub fn centered_energy(&self) -> f64 {
        (self.energy - self.rows as f64 * self.mean.dot(&self.mean)).max(0.0)
    }

    /// The moments that the rows have once their mean is subtracted.
    pub fn centered(self) -> Self {
        Self { energy: self.centered_energy(), mean: Array1::zeros(self.mean.len()), ..self }
    }

    /// η, the root mean square of the singular values.
    pub fn eta(&self) -> f64 {
        root_mean_square(self.energy, self.rows, self.mean.len())
    }

    /// The squared singular values, and the right singular vectors.
    pub fn eigen(self) -> Result<Eigen> {
        Eigen::of(&self.into_gram()?)
    }

    /// The largest of those, which is much cheaper when they are few.
    pub fn leading(self, wanted: Leading) -> Result<Eigen> {
        Eigen::leading(&self.into_gram()?, wanted)
    }

    /// AᵀA, checked against the squares that were summed without BLAS.
    pub fn into_gram(self) -> Result<Array2<f64>> {
        let (mut gram, mean, rows) = (self.scatter, &self.mean, self.rows as f64);
        for i in 0..mean.len() {
            for j in i..mean.len() {
                gram[(i, j)] += rows * (mean[i] * mean[j]);
                gram[(j, i)] = gram[(i, j)];
            }
        }
        if (gram.diag().sum() - self.energy).abs() <= 1e-2 * self.energy {
            return Ok(gram);
        }
        Err(Error::Numerical("a Gram matrix does not match the sum of its rows' squares".into()))
    }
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

    fn center_rough(values: &[f32], scale: f32, center: &[f32]) -> Vec<f32> {
        let mut centered = Vec::with_capacity(values.len());
        for row in values.chunks_exact(center.len()) {
            centered.extend(row.iter().zip(center).map(|(value, center)| value * scale - center));
        }
        centered
    }

    fn center_exact(values: &[f32], center: &[f64]) -> Vec<f64> {
        let mut centered = Vec::with_capacity(values.len());
        for row in values.chunks_exact(center.len()) {
            centered.extend(row.iter().zip(center).map(|(&value, center)| f64::from(value) - center));
        }
        centered
    }

    /// `sum += factor · part + α a aᵀ + β b bᵀ`, in the upper triangle.
    fn merge_scatter<T: Real>(sum: &mut [f64], part: &[T], factor: f64, outer: [(f64, &[f64]); 2]) {
        let [(alpha, a), (beta, b)] = outer;
        let rows = sum.chunks_exact_mut(a.len()).zip(part.chunks_exact(a.len()));
        for (i, (sum, part)) in rows.enumerate() {
            let (alpha, beta) = (alpha * a[i], beta * b[i]);
            for ((sum, &part), (a, b)) in sum[i..].iter_mut().zip(&part[i..]).zip(a[i..].iter().zip(&b[i..])) {
                *sum += factor * part.into() + alpha * a + beta * b;
            }
        }
    }
}
