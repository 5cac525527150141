//! The closed list of stages.

use std::fmt;

use crate::moments::Detail;

/// `SN` caps singular values at this multiple of their root mean square, unless told otherwise.
pub const DEFAULT_BETA: f64 = 2.0;

#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Stage {
    Center,
    Unit,
    PcaRemoval { k: usize },
    GeoMedian { tolerance: f64 },
    SpecNorm { beta: f64 },
    SameSingularValues,
    TopSingularValues { k: usize },
}

impl Stage {
    /// Every stage, with its default parameter.
    pub const ALL: [Self; 7] = [
        Self::Center,
        Self::Unit,
        Self::PcaRemoval { k: 1 },
        Self::GeoMedian { tolerance: 1e-7 },
        Self::SpecNorm { beta: DEFAULT_BETA },
        Self::SameSingularValues,
        Self::TopSingularValues { k: 40 },
    ];

    /// The short name, then the long one if there is one.
    pub fn names(self) -> &'static [&'static str] {
        match self {
            Self::Center => &["C", "center"],
            Self::Unit => &["L", "unit"],
            Self::PcaRemoval { .. } => &["PR", "pca-removal"],
            Self::GeoMedian { .. } => &["GeoMediaN"],
            Self::SpecNorm { .. } => &["SN", "specnorm"],
            Self::SameSingularValues => &["SSV"],
            Self::TopSingularValues { .. } => &["SSVZ"],
        }
    }

    pub fn parameter(self) -> Option<(&'static str, f64)> {
        match self {
            Self::PcaRemoval { k } | Self::TopSingularValues { k } => Some(("k", k as f64)),
            Self::GeoMedian { tolerance } => Some(("tolerance", tolerance)),
            Self::SpecNorm { beta } => Some(("beta", beta)),
            Self::Center | Self::Unit | Self::SameSingularValues => None,
        }
    }

    /// The moments that the stage is fitted from.
    pub fn needs(self) -> Option<Detail> {
        match self {
            Self::Unit => None,
            Self::Center | Self::GeoMedian { .. } => Some(Detail::Mean),
            Self::PcaRemoval { k: 1 } => Some(Detail::RoughGram),
            // A cap below the root mean square reaches into the weak directions.
            Self::SpecNorm { beta } if beta >= 1.0 => Some(Detail::RoughGram),
            _ => Some(Detail::ExactGram),
        }
    }
}

impl fmt::Display for Stage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.names()[0])?;
        match self.parameter() {
            Some((name, value)) if f.alternate() || !Self::ALL.contains(self) => {
                write!(f, "({name}={value})")
            }
            _ => Ok(()),
        }
    }
}
