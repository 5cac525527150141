//! The stages. A new one is a file here, and a line in the list below.

use std::fmt::Debug;

use super::{fitting::Fitting, parameters::Parameters};
use crate::{Result, space::moments::Detail};

macro_rules! stages {
    ($($module:ident,)+) => {
        $(pub(super) mod $module;)+
        pub(crate) const STAGES: &[&Definition] = &[$(&$module::DEFINITION),+];
    };
}

stages! {
    center,
    unit,
    specnorm,
    pca_removal,
    geomedian,
    ssv,
    ssvz,
    svd,
    pca,
    cut,
    whiten,
    rotate,
    itq,
    int8,
    bits,
}

/// A stage as the language knows it.
#[derive(Debug)]
pub(crate) struct Definition {
    /// The short name, then any long one.
    pub names: &'static [&'static str],
    pub summary: &'static str,
    pub(super) parse: fn(&mut Parameters) -> Result<Box<dyn Stage>>,
}

/// A stage with its parameters.
pub(super) trait Stage: Debug + Send + Sync {
    fn needs(&self) -> Needs;

    /// Learns from the rows that reach it, and pushes its steps.
    fn fit(&self, rows: &mut Fitting) -> Result<()>;

    /// Whether it subtracts a point, so that a zero row does not stay zero.
    fn centres(&self) -> bool {
        false
    }

    /// Whether the prefix `I-` repeats it. From the first stage that says no, all run once.
    fn repeats(&self) -> bool {
        true
    }

    /// Whether no stage may follow it.
    fn must_be_last(&self) -> bool {
        false
    }

    /// The bytes that it holds of its own, beyond a few d × d matrices.
    fn working_memory(&self, _rows: usize, _width: usize) -> usize {
        0
    }

    /// The most columns that it makes of `width`, or why it cannot take them.
    fn width(&self, width: usize) -> Result<usize> {
        Ok(width)
    }
}

/// What a stage must know of the rows, from the cheapest up.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Needs {
    Nothing,
    /// The mean, by a stage that only shifts. Its pass also serves the stage after it.
    Shift,
    Moments(Detail),
    /// One pass of its own.
    Pass,
    /// The mean, and passes of its own.
    Rows,
}
