//! `SSVZ`: keep the top k singular values and zero the rest.

use super::{Definition, Fitting, Needs, Stage};
use crate::{
    MAX_DIM, Result,
    linalg::Leading,
    space::{moments::Detail, transform::Step},
};

pub(super) const DEFINITION: Definition = Definition {
    names: &["SSVZ"],
    summary: "keep only the top singular values: SSVZ(k=40)",
    parse: |given| Ok(Box::new(TopValues { k: given.whole("k", Some(40), MAX_DIM)? })),
};

#[derive(Debug)]
struct TopValues {
    k: usize,
}

impl Stage for TopValues {
    fn needs(&self) -> Needs {
        Needs::Moments(Detail::ExactGram)
    }

    fn fit(&self, rows: &mut Fitting) -> Result<()> {
        let moments = rows.moments()?;
        let energy = moments.energy;
        let top = moments.leading(Leading::First(self.k))?;
        rows.noise().follow(energy, top.values.sum(), 1.0);
        rows.push(Step::linear(&top.vectors));
        rows.push(Step::linear(&top.vectors.t()));
        Ok(())
    }
}
