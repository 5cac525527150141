//! The sums of Weiszfeld's iteration: the unit vectors from a point to all rows, added a block at a time.

use ndarray::{Array1, ArrayRef1, ArrayRef2};

use crate::linalg::rows::{Inner, flat, flat_mut, lane_sum, vectorized};

/// How the rows lie around a point.
#[derive(Debug, Clone)]
pub(crate) struct WeiszfeldSums {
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

impl WeiszfeldSums {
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
        let mut sums = Self { rows: block.nrows(), ..Self::new(point.len()) };
        add_rows(&mut sums, flat(block), flat(point));
        sums
    }

    /// The length of the resultant.
    pub fn force(&self) -> f64 {
        self.resultant.inner(&self.resultant).sqrt()
    }

    /// Whether a row is far nearer than the others. Many copies of it would pull the harmonic
    /// mean distance down with them, so the farthest counts too.
    pub fn is_near_a_row(&self) -> bool {
        let harmonic_mean = self.rows as f64 / self.weight;
        self.nearest_distance < f64::max(0.1 * harmonic_mean, 1e-6 * self.farthest_distance)
    }

    /// Counts a row at this distance, and returns its weight.
    #[inline(always)]
    fn weigh(&mut self, row: &[f32], distance: f64) -> f64 {
        self.farthest_distance = self.farthest_distance.max(distance);
        if distance < self.nearest_distance {
            (self.nearest, self.nearest_distance) = (row.to_vec(), distance);
        }
        let weight = if distance == 0.0 { 0.0 } else { distance.recip() };
        self.rows_on_point += usize::from(distance == 0.0);
        self.weight += weight;
        weight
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
    fn add_rows(sums: &mut WeiszfeldSums, values: &[f32], point: &[f64]) {
        let dim = point.len();
        let mut offsets = vec![0.0; 4 * dim];
        // Four rows at a time overlap their square roots, and share the stores to the sum.
        for rows in values.chunks(4 * dim) {
            let mut weights = [0.0; 4];
            let rows = rows.chunks_exact(dim).zip(offsets.chunks_exact_mut(dim));
            for ((row, offset), weight) in rows.zip(&mut weights) {
                offset.iter_mut().zip(row).zip(point).for_each(|((to, &value), at)| *to = f64::from(value) - at);
                *weight = sums.weigh(row, lane_sum::<16, _, _, _>(offset, offset, |a, _| a * a).sqrt());
            }
            let [a, b, c, d] = [0, 1, 2, 3].map(|row| &offsets[row * dim..][..dim]);
            for (i, sum) in flat_mut(&mut sums.resultant)[..dim].iter_mut().enumerate() {
                *sum += (weights[0] * a[i] + weights[1] * b[i]) + (weights[2] * c[i] + weights[3] * d[i]);
            }
        }
    }
}
