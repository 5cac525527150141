//! Entropic optimal transport between uniform distributions (Cuturi 2013).

use ndarray::{Array1, Array2};

use crate::{
    Result,
    linalg::rows::{flat, flat_mut, lane_sum, vectorized},
    parallel,
};

const MAX_SWEEPS: usize = 1_000;
/// Entries a task, fixed so that sums do not depend on the threads.
const TILE: usize = 1 << 17;
/// A scaling beyond this has reached the end of the floats' range.
const MAX_SCALING: f64 = 1e100;

#[derive(Clone, Copy)]
pub(super) struct Sinkhorn {
    /// The weight of the entropy.
    pub epsilon: f64,
    /// The sum of the whole plan.
    pub mass: f64,
    /// Stop once the column sums are this close to theirs, in Euclidean length.
    pub tolerance: f64,
}

impl Sinkhorn {
    /// Turns costs into the plan diag(u) exp(−cost/ε) diag(v).
    pub fn plan(self, costs: Array2<f64>) -> Result<Array2<f64>> {
        let mut potentials = Array1::zeros(costs.ncols());
        self.plan_from(costs, &mut potentials)
    }

    /// The same, starting from ε ln v of a similar problem, and leaving this one's in its place.
    pub fn plan_from(
        self,
        mut matrix: Array2<f64>,
        potentials: &mut Array1<f64>,
    ) -> Result<Array2<f64>> {
        let (rows, columns) = matrix.dim();
        let tile = (TILE / columns).max(1) * columns;
        let (row_mass, column_mass) = (self.mass / rows as f64, self.mass / columns as f64);
        parallel::map(flat_mut(&mut matrix).chunks_mut(tile), |rows| {
            rows.chunks_exact_mut(columns)
                .for_each(|row| to_kernel(row, flat(potentials), self.epsilon));
            Ok(())
        })?;

        let mut v = Array1::ones(columns);
        for _ in 0..MAX_SWEEPS {
            let parts = parallel::map(flat(&matrix).chunks(tile), |rows| {
                Ok(column_sums(rows, flat(&v), row_mass))
            })?;
            let sums = parts
                .into_iter()
                .fold(Array1::<f64>::zeros(columns), |sum, part| sum + Array1::from(part));
            if (&sums * &v - column_mass).pow2().sum().sqrt() < self.tolerance {
                break;
            }
            v = sums.mapv(|sum| (column_mass / sum).clamp(MAX_SCALING.recip(), MAX_SCALING));
        }
        parallel::map(flat_mut(&mut matrix).chunks_mut(tile), |rows| {
            rows.chunks_exact_mut(columns).for_each(|row| to_plan(row, flat(&v), row_mass));
            Ok(())
        })?;
        potentials.scaled_add(self.epsilon, &v.ln());
        Ok(matrix)
    }
}

/// A row's scale is absorbed by u, so its largest entry is made 1, and no row can underflow.
fn to_kernel(row: &mut [f64], potentials: &[f64], epsilon: f64) {
    row.iter_mut().zip(potentials).for_each(|(cost, potential)| *cost -= potential);
    let (least, sharpness) = (row.iter().copied().fold(f64::INFINITY, f64::min), epsilon.recip());
    // The floor keeps products with any scaling out of the slow subnormal range.
    row.iter_mut().for_each(|cost| *cost = ((least - *cost) * sharpness).max(-450.0).exp());
}

vectorized! {
    /// Kᵀu, with u chosen to give each row its mass: both halves of a sweep in one pass.
    fn column_sums(rows: &[f64], v: &[f64], row_mass: f64) -> Vec<f64> {
        let mut sums = vec![0.0; v.len()];
        for row in rows.chunks_exact(v.len()) {
            let u = row_mass / lane_sum::<16, _, _, _>(row, v, |entry, v| entry * v);
            sums.iter_mut().zip(row).for_each(|(sum, entry)| *sum += u * entry);
        }
        sums
    }

    fn to_plan(row: &mut [f64], v: &[f64], row_mass: f64) {
        let u = row_mass / lane_sum::<16, _, _, _>(row, v, |entry, v| entry * v);
        row.iter_mut().zip(v).for_each(|(entry, v)| *entry *= u * v);
    }
}

#[cfg(test)]
mod tests {
    use ndarray::Axis;

    use super::*;

    #[test]
    fn the_plan_has_its_marginals_where_a_plain_kernel_would_underflow() {
        let costs =
            Array2::from_shape_fn((6, 4), |(i, j)| 900.0 + ((i * 3 + j * j) % 5) as f64 * 0.1);
        let plan =
            Sinkhorn { epsilon: 0.1, mass: 12.0, tolerance: 1e-10 }.plan(costs.clone()).unwrap();
        assert!(plan.sum_axis(Axis(1)).iter().all(|sum| (sum - 2.0).abs() < 1e-9));
        assert!(plan.sum_axis(Axis(0)).iter().all(|sum| (sum - 3.0).abs() < 1e-9));
        // The scalings cancel in a cross ratio, which leaves the kernel's.
        let cross = |m: &Array2<f64>| m[(0, 0)] + m[(1, 2)] - m[(0, 2)] - m[(1, 0)];
        assert!((cross(&plan.ln()) + cross(&costs) / 0.1).abs() < 1e-8);
    }
}
