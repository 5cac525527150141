//! The types in which values are stored.

use std::str::FromStr;

use half::{f16, slice::HalfFloatSliceExt};

use crate::{Embeddings, Error, Result, error::find_named, linalg::rows::flat};

/// How a value is stored. In memory it is always an `f32`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Dtype {
    /// A 32-bit float.
    F32,
    /// A 16-bit float.
    F16,
    /// A whole number from −128 to 127.
    I8,
    /// 1 or −1, packed eight to a byte, the first in the highest bit.
    Bits,
}

impl FromStr for Dtype {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        find_named("dtype", name, &Self::ALL, |dtype| [dtype.name()])
    }
}

impl Dtype {
    /// Every type.
    pub const ALL: [Self; 4] = [Self::F32, Self::F16, Self::I8, Self::Bits];

    /// What users call it.
    pub fn name(self) -> &'static str {
        match self {
            Self::F32 => "f32",
            Self::F16 => "f16",
            Self::I8 => "i8",
            Self::Bits => "bits",
        }
    }

    /// The size of a row of `dim` values.
    pub fn row_bytes(self, dim: usize) -> usize {
        match self {
            Self::F32 => 4 * dim,
            Self::F16 => 2 * dim,
            Self::I8 => dim,
            Self::Bits => dim.div_ceil(8),
        }
    }

    /// The elements of the stored array that a row of `dim` values takes.
    pub fn elements(self, dim: usize) -> usize {
        if self == Self::Bits { self.row_bytes(dim) } else { dim }
    }

    /// Refuses a value that this type cannot hold.
    pub(crate) fn check(self, values: &[f32]) -> Result<()> {
        let mut values = values.iter().copied();
        let (quantity, allowed, beyond) = match self {
            Self::F32 => return Ok(()),
            Self::F16 => (
                "a value in f16",
                "within ±65,504",
                values.find(|value| value.abs() > f16::MAX.to_f32()),
            ),
            Self::I8 => (
                "a value in int8",
                "whole and within ±127",
                values.find(|&value| f32::from(value as i8) != value),
            ),
            Self::Bits => ("a bit", "1 or -1", values.find(|value| value.abs() != 1.0)),
        };
        beyond.map_or(Ok(()), |value| Err(Error::out_of_range(quantity, allowed, value)))
    }

    /// The rows, little-endian.
    pub fn encode(self, rows: &Embeddings) -> Vec<u8> {
        let values = flat(&rows.vectors);
        match self {
            Self::F32 => values.iter().flat_map(|value| value.to_le_bytes()).collect(),
            Self::F16 => {
                let mut halves = vec![f16::ZERO; values.len()];
                halves.convert_from_f32_slice(values);
                halves.into_iter().flat_map(f16::to_le_bytes).collect()
            }
            Self::I8 => values.iter().map(|&value| (value as i8).cast_unsigned()).collect(),
            Self::Bits => rows.each_row().flat_map(|row| row.chunks(8).map(pack)).collect(),
        }
    }
}

fn pack(signs: &[f32]) -> u8 {
    signs.iter().enumerate().map(|(place, &sign)| u8::from(sign > 0.0) << (7 - place)).sum()
}

/// Turns each value, which is a byte, into its eight signs.
pub(crate) fn unpack_bits(bytes: Embeddings) -> Embeddings {
    let signs = |&byte: &f32| {
        [128, 64, 32, 16, 8, 4, 2, 1].map(|bit| if byte as u8 & bit > 0 { 1.0 } else { -1.0 })
    };
    let values = flat(&bytes.vectors).iter().flat_map(signs).collect();
    let dim = 8 * bytes.dim();
    Embeddings::from_values(bytes.payload, values, dim)
}
