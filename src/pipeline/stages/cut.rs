//! `CUT`: keep the first columns, which a Matryoshka model is trained to put the most into.

use super::{Definition, Fitting, Needs, Stage};
use crate::{Error, MAX_DIM, Result, error::require, space::transform::Step};

pub(super) const DEFINITION: Definition = Definition {
    names: &["CUT", "truncate"],
    summary: "keep the first columns: CUT(k=128)",
    parse: |given| Ok(Box::new(Cut { k: given.whole("k", None, MAX_DIM)? })),
};

#[derive(Debug)]
struct Cut {
    k: usize,
}

impl Stage for Cut {
    fn needs(&self) -> Needs {
        Needs::Nothing
    }

    fn fit(&self, rows: &mut Fitting) -> Result<()> {
        rows.push(Step::Cut(self.width(rows.width())?));
        Ok(())
    }

    fn repeats(&self) -> bool {
        false
    }

    fn width(&self, width: usize) -> Result<usize> {
        narrowed(width, self.k)
    }
}

/// `k`, if there are that many columns to keep.
pub(super) fn narrowed(width: usize, k: usize) -> Result<usize> {
    require!(k <= width, Error::out_of_range("k", format!("at most the {width} dimensions"), k));
    Ok(k)
}
