//! The eigenpairs of AᵀA where A has far fewer rows than columns, in time that follows the rows.

use ndarray::{Array1, Array2, ArrayRef2, s};
use ndarray_linalg::QR;

use super::{Eigen, Leading, openblas, par_product, product};
use crate::{Error, Result};

impl Eigen {
    /// For n rows, the 2n pairs within the span of the rows and the first n axes. Every other
    /// value is zero, and turning to these vectors moves nothing outside that span.
    pub fn of_rows(rows: &ArrayRef2<f64>) -> Result<Self> {
        Self::within(rows, rows.nrows())
    }

    pub fn leading_of_rows(rows: &ArrayRef2<f64>, wanted: Leading) -> Result<Self> {
        let spare = match wanted {
            Leading::First(count) => count.min(rows.ncols()).saturating_sub(rows.nrows()),
            Leading::Above(_) => 0,
        };
        let Self { values, vectors, .. } = Self::within(rows, spare)?;
        let count = match wanted {
            Leading::First(count) => count.min(values.len()),
            Leading::Above(floor) => values.iter().filter(|&&value| value > floor).count(),
        };
        Ok(Self {
            values: values.slice_move(s![..count]),
            vectors: vectors.slice_move(s![.., ..count]),
            axes: None,
        })
    }

    pub fn values_of_rows(rows: &ArrayRef2<f64>) -> Result<Array1<f64>> {
        let mut values = Array1::zeros(rows.ncols());
        values
            .slice_mut(s![..rows.nrows()])
            .assign(&Self::values_of(&par_product(rows, &rows.t())?)?);
        Ok(values)
    }

    /// The pairs within the span of the rows and the first `count` axes.
    fn within(rows: &ArrayRef2<f64>, count: usize) -> Result<Self> {
        let rest =
            openblas::enter().map(|_lapack| rows.slice(s![.., count..]).t().to_owned().qr())?;
        let (rest, _) =
            rest.map_err(|error| Error::Numerical(format!("LAPACK's QR failed: {error}")))?;
        let mut axes = Array2::zeros((rows.ncols(), count + rest.ncols()));
        axes.slice_mut(s![..count, ..count]).diag_mut().fill(1.0);
        axes.slice_mut(s![count.., count..]).assign(&rest);

        let reduced = par_product(rows, &axes)?;
        let Self { values, vectors, .. } = Self::of(&product(&reduced.t(), &reduced))?;
        let mut vectors = par_product(&axes, &vectors)?;
        super::eigen::fix_signs(&mut vectors);
        Ok(Self { values, vectors, axes: Some(axes) })
    }
}
