//! `SN`: cap every singular value at β times their root mean square.

use super::{Definition, Fitting, Needs, Stage};
use crate::{
    Result,
    linalg::{Leading, rows::Inner},
    space::{moments::Detail, transform::Step},
};

pub(super) const DEFINITION: Definition = Definition {
    names: &["SN", "specnorm"],
    summary: "cap the singular values: SN(beta=2)",
    parse: |given| Ok(Box::new(SpecNorm { beta: given.positive("beta", Some(DEFAULT_BETA))? })),
};

/// `SN` caps singular values at this multiple of their root mean square, unless told otherwise.
pub const DEFAULT_BETA: f64 = 2.0;

#[derive(Debug)]
struct SpecNorm {
    beta: f64,
}

impl SpecNorm {
    /// A cap below the root mean square reaches into the weak directions.
    fn may_cap_all(&self) -> bool {
        self.beta < 1.0
    }
}

impl Stage for SpecNorm {
    fn needs(&self) -> Needs {
        Needs::Moments(if self.may_cap_all() { Detail::ExactGram } else { Detail::RoughGram })
    }

    /// Unless it turns to the principal axes, only the few capped directions are found and touched.
    fn fit(&self, rows: &mut Fitting) -> Result<()> {
        let moments = rows.moments()?;
        let (energy, cap) = (moments.energy, self.beta * moments.eta());
        let level = rows.noise().level(energy);
        let needs_all = rows.may_rotate || self.may_cap_all();
        let eigen = if needs_all {
            moments.eigen()?
        } else {
            moments.leading(Leading::Above(cap * cap))?
        };

        // Noise shrinks with the weakest real direction, or it would outgrow it.
        let weakest = eigen.values.iter().map(|square| square.sqrt()).rfind(|&sigma| sigma > level);
        let floor = weakest.filter(|_| self.may_cap_all()).map_or(cap, |weakest| weakest.max(cap));
        let factor = |square: f64| if floor > 0.0 { cap / square.sqrt().max(floor) } else { 1.0 };
        let factors = eigen.values.mapv(factor);
        let untouched = if needs_all { 0.0 } else { energy - eigen.values.sum() };
        rows.noise().follow(energy, untouched + factors.pow2().inner(&eigen.values), factor(0.0));

        let capped = eigen.values.iter().filter(|square| square.sqrt() > cap.max(level)).count();
        rows.fitted.capped.push(capped);
        if rows.may_rotate {
            rows.push(Step::turn(&eigen, factor));
        } else if needs_all {
            rows.push(Step::linear(&eigen.map(factor)));
        } else if capped > 0 {
            rows.push(Step::scale_directions(&eigen.vectors, &factors));
        }
        Ok(())
    }
}
