//! Sums over all rows: gathered a block at a time, and merged in block order.

use ndarray::{Array1, Array2, ArrayRef1, ArrayRef2};

use crate::{
    Error, Result,
    error::require,
    linalg::{
        Real,
        rows::{flat, flat_mut, lane_sum, squared_length, vectorized},
        upper_gram,
    },
    transform::OVERFLOW,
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

/// The upper triangle of the Gram matrix about the block's own mean. Centring before squaring
/// keeps the digits of spaces whose rows all point one way.
enum Scatter {
    Skipped,
    /// Of rows that were multiplied by `scale`, a power of two that keeps squares in range.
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
        require!(energy.is_finite(), "{OVERFLOW}");
        mean /= block.nrows() as f64;
        let scatter = match detail {
            Detail::Mean => Scatter::Skipped,
            Detail::RoughGram => {
                let scale = (-(energy.log2() / 2.0).round().clamp(-120.0, 120.0)).exp2();
                let center = mean.mapv(|value| (value * scale) as f32);
                let centered = center_rough(flat(block), scale as f32, flat(&center));
                Scatter::Rough { upper: gram_of(centered, block), scale }
            }
            Detail::ExactGram => {
                Scatter::Exact(gram_of(center_exact(flat(block), flat(&mean)), block))
            }
        };
        Ok(Self { rows: block.nrows(), mean, energy, scatter })
    }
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
        let (sum, weight) = (flat_mut(&mut self.scatter), self.rows as f64 * share);
        match &block.scatter {
            Scatter::Skipped => {}
            Scatter::Rough { upper, scale } => {
                merge_scatter(sum, flat(upper), scale.powi(-2), flat(&gap), weight);
            }
            Scatter::Exact(upper) => merge_scatter(sum, flat(upper), 1.0, flat(&gap), weight),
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

/// How the rows lie around a point.
#[derive(Debug, Clone)]
pub(crate) struct Pull {
    /// The sum of the unit vectors from the point to every row that is not on it.
    pub resultant: Array1<f64>,
    /// The sum of those rows' inverse distances.
    pub weight: f64,
    pub rows: usize,
    pub rows_on_point: usize,
    pub nearest: Vec<f32>,
    pub nearest_distance: f64,
    pub farthest_distance: f64,
}

impl Pull {
    pub fn new(dim: usize) -> Self {
        Self {
            resultant: Array1::zeros(dim),
            weight: 0.0,
            rows: 0,
            rows_on_point: 0,
            nearest: Vec::new(),
            nearest_distance: f64::INFINITY,
            farthest_distance: 0.0,
        }
    }

    pub fn of(block: &ArrayRef2<f32>, point: &ArrayRef1<f64>) -> Self {
        let mut pull = Self { rows: block.nrows(), ..Self::new(point.len()) };
        gather_pull(&mut pull, flat(block), flat(point));
        pull
    }

    pub fn add(&mut self, block: Self) {
        self.resultant += &block.resultant;
        self.weight += block.weight;
        self.rows += block.rows;
        self.rows_on_point += block.rows_on_point;
        self.farthest_distance = self.farthest_distance.max(block.farthest_distance);
        if block.nearest_distance < self.nearest_distance {
            (self.nearest, self.nearest_distance) = (block.nearest, block.nearest_distance);
        }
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

    /// `sum += factor · part + weight · gap gapᵀ`, in the upper triangle.
    fn merge_scatter<T: Real>(sum: &mut [f64], part: &[T], factor: f64, gap: &[f64], weight: f64) {
        let rows = sum.chunks_exact_mut(gap.len()).zip(part.chunks_exact(gap.len()));
        for (i, (sum, part)) in rows.enumerate() {
            let row_weight = weight * gap[i];
            for ((sum, &part), gap) in sum[i..].iter_mut().zip(&part[i..]).zip(&gap[i..]) {
                *sum += factor * part.into() + row_weight * gap;
            }
        }
    }

    fn gather_pull(pull: &mut Pull, values: &[f32], point: &[f64]) {
        for row in values.chunks_exact(point.len()) {
            let square = |value: f32, at: f64| (f64::from(value) - at) * (f64::from(value) - at);
            let distance = lane_sum::<16, _, _, _>(row, point, square).sqrt();
            pull.farthest_distance = pull.farthest_distance.max(distance);
            if distance < pull.nearest_distance {
                (pull.nearest, pull.nearest_distance) = (row.to_vec(), distance);
            }
            if distance == 0.0 {
                pull.rows_on_point += 1;
                continue;
            }
            let weight = distance.recip();
            pull.weight += weight;
            for ((sum, &value), at) in flat_mut(&mut pull.resultant).iter_mut().zip(row).zip(point) {
                *sum += weight * (f64::from(value) - at);
            }
        }
    }
}
