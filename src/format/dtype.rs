//! The types in which a binary format stores values.

use half::{f16, slice::HalfFloatSliceExt};

use crate::{Embeddings, Error, Result, linalg::rows::flat};

/// How `npy`, `safetensors` and `parquet` store a value.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Dtype {
    /// A 32-bit float.
    #[default]
    F32,
    /// A 16-bit float.
    F16,
}

impl Dtype {
    /// Refuses a value that this type cannot hold.
    pub(super) fn check(self, values: &[f32]) -> Result<()> {
        let beyond = match self {
            Self::F32 => None,
            Self::F16 => values.iter().find(|value| value.abs() > f16::MAX.to_f32()),
        };
        beyond.map_or(Ok(()), |value| {
            Err(Error::out_of_range("a value in f16", "within ±65,504", value))
        })
    }

    /// The rows, little-endian.
    pub(super) fn encode(self, batch: &Embeddings) -> Vec<u8> {
        let values = flat(&batch.vectors);
        match self {
            Self::F32 => values.iter().flat_map(|value| value.to_le_bytes()).collect(),
            Self::F16 => {
                let mut halves = vec![f16::ZERO; values.len()];
                halves.convert_from_f32_slice(values);
                halves.into_iter().flat_map(f16::to_le_bytes).collect()
            }
        }
    }
}
