//! The body of an `npy` file or a tensor: nothing but numbers, in one of a few types.

use std::os::unix::fs::FileExt;

use bytemuck::{cast_slice, cast_slice_mut};
use half::{bf16, f16, slice::HalfFloatSliceExt};
use ndarray::ArrayView2;

use super::{
    Format,
    chunk::{Chunk, Decoded, Opened},
    source::Source,
};
use crate::{Error, Result};

#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Element {
    F16,
    Bf16,
    F32,
    F64,
}

impl Element {
    fn size(self) -> usize {
        match self {
            Self::F16 | Self::Bf16 => 2,
            Self::F32 => 4,
            Self::F64 => 8,
        }
    }

    /// Decodes a file's bytes. They come in `f32` storage, which the usual type then keeps.
    /// An odd number of two-byte values gives one spare value.
    pub fn decode(self, mut raw: Vec<f32>, big_endian: bool) -> Vec<f32> {
        if big_endian != cfg!(target_endian = "big") {
            cast_slice_mut::<_, u8>(&mut raw)
                .chunks_exact_mut(self.size())
                .for_each(<[u8]>::reverse);
        }
        match self {
            Self::F32 => raw,
            Self::F16 => widen::<f16>(&raw),
            Self::Bf16 => widen::<bf16>(&raw),
            Self::F64 => {
                let values = cast_slice::<_, [u8; 8]>(&raw).iter();
                values.map(|&bytes| f64::from_ne_bytes(bytes) as f32).collect()
            }
        }
    }
}

fn widen<Half: bytemuck::Pod>(raw: &[f32]) -> Vec<f32>
where
    [Half]: HalfFloatSliceExt,
{
    let mut values = vec![0.0; 2 * raw.len()];
    cast_slice::<_, Half>(raw).convert_to_f32_slice(&mut values);
    values
}

/// What a header says of the matrix that follows it.
#[derive(Debug, Clone, Copy)]
pub(super) struct Matrix {
    pub format: Format,
    pub rows: usize,
    pub dim: usize,
    pub element: Element,
    pub big_endian: bool,
    /// The offset of the first value in the file.
    pub start: u64,
}

/// Gives a chunk's bytes, in the storage that [`Element::decode`] takes.
type Fetch = Box<dyn FnOnce() -> Result<Vec<f32>> + Send>;

impl Matrix {
    /// Opens rows that follow one another. With `bounded`, other data may come after them.
    pub fn open_row_major(self, mut source: Source, bounded: bool) -> Opened {
        let (mut done, row_size) = (0, self.dim * self.element.size());
        self.opened(move |mut wanted| {
            if bounded {
                wanted = wanted.min(self.rows - done);
            }
            if wanted == 0 {
                // A checksum comes at the very end of a compressed stream.
                source.skip(u64::MAX)?;
            }
            let start = self.start + (done * row_size) as u64;
            let (size, fetch) = self.claim(&mut source, start, wanted)?;
            let rows = size.div_ceil(row_size);
            done += rows;
            let decode = move || {
                let mut values = self.element.decode(fetch()?, self.big_endian);
                values.truncate(rows * self.dim);
                let positions = (0..rows).map(|row| start + (row * row_size) as u64).collect();
                Ok(Decoded::binary(None, values, positions, size < rows * row_size))
            };
            Ok(Chunk { rows, decode: Box::new(decode) })
        })
    }

    /// Takes up to `rows` rows, which begin at `start`, off the source, and counts their bytes.
    /// A stream must be read now. A file is left to the threads, which read it side by side.
    fn claim(self, source: &mut Source, start: u64, rows: usize) -> Result<(usize, Fetch)> {
        let wanted = rows * self.dim * self.element.size();
        let Some(file) = source.shared_file() else {
            let mut raw = self.buffer(rows);
            let size = source.fill(&mut cast_slice_mut(&mut raw)[..wanted])?;
            return Ok((size, Box::new(|| Ok(raw))));
        };
        let (size, name) = (source.skip(wanted as u64)? as usize, source.name.clone());
        let fetch = move || {
            let mut raw = self.buffer(rows);
            file.read_exact_at(&mut cast_slice_mut(&mut raw)[..size], start)
                .map_err(Error::io(name))?;
            Ok(raw)
        };
        Ok((size, Box::new(fetch)))
    }

    /// Opens a matrix stored column after column, and gathers each chunk from all the columns.
    pub fn open_column_major(self, source: Source) -> Result<Opened> {
        let (name, size) = (source.name.clone(), self.element.size());
        let (file, start) = source.into_file(self.start).map_err(Error::io(&name))?;
        let found = file.metadata().map_err(Error::io(&name))?.len().saturating_sub(start);
        let expected =
            (self.rows as u64).saturating_mul(self.dim as u64).saturating_mul(size as u64);
        if found != expected {
            let cause = format!(
                "the header calls for {expected} bytes of values, but there are {found}\n  \
                 the download may be incomplete"
            );
            return Err(Error::content(name, cause));
        }
        let mut done = 0;
        Ok(self.opened(move |wanted| {
            let rows = wanted.min(self.rows - done);
            let mut raw = self.buffer(rows);
            let columns = cast_slice_mut::<_, u8>(&mut raw).chunks_mut((rows * size).max(1));
            for (column, bytes) in columns.take(self.dim).enumerate() {
                let offset = start + ((column * self.rows + done) * size) as u64;
                file.read_exact_at(bytes, offset).map_err(Error::io(&name))?;
            }
            let positions =
                (done..done + rows).map(|row| self.start + (row * size) as u64).collect();
            done += rows;
            let decode = move || {
                let columns = self.element.decode(raw, self.big_endian);
                let columns =
                    ArrayView2::from_shape((self.dim, rows), &columns).expect("enough values");
                let values =
                    columns.t().as_standard_layout().into_owned().into_raw_vec_and_offset().0;
                Ok(Decoded::binary(None, values, positions, false))
            };
            Ok(Chunk { rows, decode: Box::new(decode) })
        }))
    }

    fn buffer(self, rows: usize) -> Vec<f32> {
        vec![0.0; (rows * self.dim * self.element.size()).div_ceil(size_of::<f32>())]
    }

    fn opened(self, next_chunk: impl FnMut(usize) -> Result<Chunk> + Send + 'static) -> Opened {
        let Self { format, rows, dim, .. } = self;
        Opened { format, rows: Some(rows), dim, has_words: false, next_chunk: Box::new(next_chunk) }
    }
}

/// The value whose bytes in memory are those of `value` in a file.
pub(super) fn little_endian(value: f32) -> f32 {
    f32::from_ne_bytes(value.to_le_bytes())
}

/// Appends little-endian `f32`.
pub(super) fn write_values(values: &[f32], out: &mut Vec<u8>) {
    let start = out.len();
    out.resize(start + size_of_val(values), 0);
    for (bytes, value) in out[start..].as_chunks_mut().0.iter_mut().zip(values) {
        *bytes = value.to_le_bytes();
    }
}
