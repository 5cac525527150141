//! `Q8`: round to 8-bit integers, under one scale that takes the largest value to 127.

use super::{Definition, Fitting, Needs, Stage};
use crate::{
    Error, Result,
    error::require,
    linalg::rows::{flat, largest_magnitude},
    space::transform::Step,
};

pub(super) const DEFINITION: Definition = Definition {
    names: &["Q8", "int8"],
    summary: "round to a byte a value; only at the end",
    parse: |_| Ok(Box::new(Int8)),
};

#[derive(Debug)]
struct Int8;

impl Stage for Int8 {
    fn needs(&self) -> Needs {
        Needs::Pass
    }

    fn fit(&self, rows: &mut Fitting) -> Result<()> {
        let mut largest = 0.0_f32;
        rows.pass(
            |block, _| Ok(largest_magnitude(flat(block))),
            |of_block| largest = largest.max(of_block),
        )?;
        require!(largest.is_finite(), Error::Overflow);
        rows.push(Step::Round { scale: (127.0 / largest).min(f32::MAX) });
        Ok(())
    }

    fn repeats(&self) -> bool {
        false
    }

    fn must_be_last(&self) -> bool {
        true
    }
}
