//! `L`: divide each row by its length.

use super::{Definition, Fitting, Needs, Stage};
use crate::{Result, space::transform::Step};

pub(super) const DEFINITION: Definition = Definition {
    names: &["L", "unit"],
    summary: "divide each row by its length",
    parse: |_| Ok(Box::new(Unit)),
};

#[derive(Debug)]
struct Unit;

impl Stage for Unit {
    fn needs(&self) -> Needs {
        Needs::Nothing
    }

    fn fit(&self, rows: &mut Fitting) -> Result<()> {
        rows.push(Step::Unit);
        Ok(())
    }
}
