//! `BITS`: keep only each value's sign.

use super::{Definition, Fitting, Needs, Stage};
use crate::{Result, space::transform::Step};

pub(super) const DEFINITION: Definition = Definition {
    names: &["BITS", "binary"],
    summary: "keep the signs, a bit a value; only at the end",
    parse: |_| Ok(Box::new(Bits)),
};

#[derive(Debug)]
struct Bits;

impl Stage for Bits {
    fn needs(&self) -> Needs {
        Needs::Nothing
    }

    fn fit(&self, rows: &mut Fitting) -> Result<()> {
        rows.push(Step::Sign);
        Ok(())
    }

    fn repeats(&self) -> bool {
        false
    }

    fn must_be_last(&self) -> bool {
        true
    }
}
