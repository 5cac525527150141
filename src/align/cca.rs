//! `cca`: canonical correlation analysis (Faruqui and Dyer 2014), as Glavaš et al. (2019) run it.
//!
//! With U S Vᵀ the SVD of the whitened cross moment, the outputs are X U and Y V. Unlike textbook
//! CCA they are not whitened, which is the form behind the published scores.

use ndarray::{Array2, ArrayRef2};

use super::{Alignment, Problem};
use crate::{
    Error, Lexicon, Result,
    error::require,
    linalg::{Eigen, Svd, cross_product, product},
    space::{Noise, transform::widen},
};

pub(super) fn align(problem: &Problem, lexicon: &Lexicon) -> Result<Alignment> {
    let (x, y) = problem.sides()?;
    let Canonical { svd, .. } =
        Canonical::new(&x.rows(&lexicon.sources())?, &y.rows(&lexicon.targets())?)?;
    Ok(problem.solved(x.mapped(&svd.u), y.mapped(&svd.v)))
}

/// The SVD of (AᵀA)^(−1/2) AᵀB (BᵀB)^(−1/2), and each side's whitening.
pub(super) struct Canonical {
    pub svd: Svd,
    pub source: Whitening,
    pub target: Whitening,
}

impl Canonical {
    pub fn new(a: &ArrayRef2<f32>, b: &ArrayRef2<f32>) -> Result<Self> {
        let (a, b) = (widen(a), widen(b));
        let (source, target) = (Whitening::new(&a)?, Whitening::new(&b)?);
        require!(
            a.ncols().min(b.ncols()) == 1 || source.rank().min(target.rank()) > 1,
            Error::Needs {
                subject: "aligning",
                missing: "a dictionary whose words do not all lie along one direction"
            }
        );
        let whitened =
            product(&product(&source.power(-0.5), &cross_product(&a, &b)?), &target.power(-0.5));
        Ok(Self { svd: Svd::of(&whitened)?, source, target })
    }
}

/// Powers of AᵀA.
pub(super) struct Whitening(Eigen);

impl Whitening {
    pub fn new(a: &ArrayRef2<f64>) -> Result<Self> {
        Eigen::of(&cross_product(a, a)?).map(Self)
    }

    /// Directions that the rows lack, as after `PR`, get weight 0 and not an inverse of noise.
    pub fn power(&self, exponent: f64) -> Array2<f64> {
        self.0.map(|value| if self.is_real(value) { value.powf(exponent) } else { 0.0 })
    }

    fn rank(&self) -> usize {
        self.0.values.iter().filter(|&&value| self.is_real(value)).count()
    }

    fn is_real(&self, eigenvalue: f64) -> bool {
        eigenvalue.sqrt() > Noise::FRESH.level(self.0.values.sum())
    }
}
