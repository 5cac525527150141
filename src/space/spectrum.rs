//! Singular values and the statistics made of them.

use ndarray::Array1;

use crate::linalg::rows::Inner;

/// The d singular values of an n × d matrix, largest first. Those at rounding level are zero.
#[derive(Debug, Clone, PartialEq)]
pub struct Spectrum {
    values: Array1<f64>,
    rows: usize,
}

impl Spectrum {
    pub(crate) fn from_squares(squares: &Array1<f64>, rows: usize, rounding_level: f64) -> Self {
        let values = squares.mapv(|square| square.sqrt());
        let values = values.mapv(|value| if value > rounding_level { value } else { 0.0 });
        Self { values, rows }
    }

    /// σ₁ ≥ … ≥ σ_d.
    pub fn values(&self) -> &Array1<f64> {
        &self.values
    }

    /// The number of rows of the matrix.
    pub fn rows(&self) -> usize {
        self.rows
    }

    /// η = √(‖A‖²_F / min(n, d)). `SN` caps singular values at βη.
    pub fn root_mean_square(&self) -> f64 {
        root_mean_square(self.values.inner(&self.values), self.rows, self.values.len())
    }

    /// exp(−Σ pᵢ ln pᵢ) with pᵢ = σᵢ / Σσ. Like the other statistics, `None` for a zero matrix.
    pub fn effective_rank(&self) -> Option<f64> {
        let total = self.values.sum();
        let shares = self.non_zero().map(|value| value / total);
        (total > 0.0).then(|| (-shares.map(|share| share * share.ln()).sum::<f64>()).exp())
    }

    /// σ₁ / σ_⌊effective rank⌋.
    pub fn effective_condition_number(&self) -> Option<f64> {
        self.ratio_to(self.effective_rank()?.max(1.0) as usize)
    }

    /// σ₁ / σ_d, or `None` if the matrix is rank-deficient.
    pub fn condition_number(&self) -> Option<f64> {
        self.ratio_to(self.values.len())
    }

    /// ‖A‖²_F / σ₁².
    pub fn numeric_rank(&self) -> Option<f64> {
        self.non_zero().next().map(|largest| self.values.inner(&self.values) / largest.powi(2))
    }

    /// Σ (ln σᵢ − ln σ′ᵢ)² over the indices where both are non-zero, and how many those are.
    pub fn gap(&self, other: &Self) -> (f64, usize) {
        let terms = self.non_zero().zip(other.non_zero()).map(|(a, b)| (a / b).ln().powi(2));
        terms.fold((0.0, 0), |(sum, count), term| (sum + term, count + 1))
    }

    fn non_zero(&self) -> impl Iterator<Item = f64> {
        self.values.iter().copied().take_while(|&value| value > 0.0)
    }

    fn ratio_to(&self, position: usize) -> Option<f64> {
        self.non_zero().nth(position - 1).map(|value| self.values[0] / value)
    }
}

/// η from ‖A‖²_F. A small matrix has only min(n, d) singular values to average over.
pub(crate) fn root_mean_square(energy: f64, rows: usize, dim: usize) -> f64 {
    (energy / rows.min(dim) as f64).sqrt()
}
