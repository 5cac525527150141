//! `SSV`: set every non-zero singular value to their root mean square, which is full whitening.

use super::{Definition, whiten::Whiten};

pub(super) const DEFINITION: Definition = Definition {
    names: &["SSV"],
    summary: "make all singular values equal",
    parse: |_| Ok(Box::new(Whiten { alpha: 1.0 })),
};
