//! `W`: scale each singular direction by (η/σ)^α, and zero those at rounding level.

use super::{Definition, Fitting, Needs, Stage};
use crate::{
    Error, Result,
    error::require,
    linalg::rows::Inner,
    space::{moments::Detail, transform::Step},
};

pub(super) const DEFINITION: Definition = Definition {
    names: &["W", "whiten"],
    summary: "even out the singular values: W(alpha=1)",
    parse: |given| {
        let alpha = given.positive("alpha", Some(1.0))?;
        require!(
            alpha <= MAX_ALPHA,
            Error::out_of_range("alpha", format!("at most {MAX_ALPHA}"), alpha)
        );
        Ok(Box::new(Whiten { alpha }))
    },
};

/// A higher power of the weakest direction's factor may leave the range of `f32`.
const MAX_ALPHA: f64 = 4.0;

#[derive(Debug)]
pub(super) struct Whiten {
    pub alpha: f64,
}

impl Stage for Whiten {
    fn needs(&self) -> Needs {
        Needs::Moments(Detail::ExactGram)
    }

    fn fit(&self, rows: &mut Fitting) -> Result<()> {
        let moments = rows.moments()?;
        let (energy, eta) = (moments.energy, moments.eta());
        let level = rows.noise().level(energy);
        let eigen = moments.eigen()?;
        let factor = |square: f64| {
            if square.sqrt() > level { (eta / square.sqrt()).powf(self.alpha) } else { 0.0 }
        };
        let squared_factors = eigen.values.mapv(factor).pow2();
        let typical_factor = (squared_factors.sum() / rows.width() as f64).sqrt();
        rows.noise().follow(energy, squared_factors.inner(&eigen.values), typical_factor);
        rows.push(Step::linear(&eigen.map(factor)));
        Ok(())
    }
}
