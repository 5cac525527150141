//! `SSV`: set every non-zero singular value to their root mean square.

use super::{Definition, Fitting, Needs, Stage};
use crate::{
    Result,
    linalg::rows::Inner,
    space::{moments::Detail, transform::Step},
};

pub(super) const DEFINITION: Definition = Definition {
    names: &["SSV"],
    summary: "make all singular values equal",
    parse: |_| Ok(Box::new(SameValues)),
};

#[derive(Debug)]
struct SameValues;

impl Stage for SameValues {
    fn needs(&self) -> Needs {
        Needs::Moments(Detail::ExactGram)
    }

    fn fit(&self, rows: &mut Fitting) -> Result<()> {
        let moments = rows.moments()?;
        let (energy, eta) = (moments.energy, moments.eta());
        let level = rows.noise().level(energy);
        let eigen = moments.eigen()?;
        let factor = |square: f64| if square.sqrt() > level { eta / square.sqrt() } else { 0.0 };
        let squared_factors = eigen.values.mapv(factor).pow2();
        let typical_factor = (squared_factors.sum() / rows.width() as f64).sqrt();
        rows.noise().follow(energy, squared_factors.inner(&eigen.values), typical_factor);
        rows.push(Step::linear(&eigen.map(factor)));
        Ok(())
    }
}
