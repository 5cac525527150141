//! `R`: a random rotation, which spreads the energy over all coordinates before they are rounded.

use super::{Definition, Fitting, Needs, Stage};
use crate::{Result, linalg::random_rotation, space::transform::Step};

pub(super) const DEFINITION: Definition = Definition {
    names: &["R", "rotate"],
    summary: "rotate at random, so that Q8 loses less",
    parse: |_| Ok(Box::new(Rotate)),
};

#[derive(Debug)]
struct Rotate;

impl Stage for Rotate {
    fn needs(&self) -> Needs {
        Needs::Nothing
    }

    fn fit(&self, rows: &mut Fitting) -> Result<()> {
        rows.push(Step::linear(&random_rotation(rows.width(), rows.seed)?));
        Ok(())
    }

    fn repeats(&self) -> bool {
        false
    }
}
