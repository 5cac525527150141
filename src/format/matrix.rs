//! The body of an `npy` file or a tensor: nothing but numbers, in one of a few types.

use std::{ops::Range, sync::Arc};

use bytemuck::{cast_slice, cast_slice_mut};
use half::{bf16, f16, slice::HalfFloatSliceExt};

use super::{
    Format,
    chunk::{Chunk, Decoded, NextChunk, Opened},
    io::{plain_file::PlainFile, source::Source},
    sidecar,
    sink::{Body, Header, Sink},
};
use crate::{Batches, Dtype, Error, Result, linalg::rows::flat};

/// About this much of a column-major matrix is read at once.
const STRIPE_BYTES: usize = 3 << 20;

#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Element {
    U8,
    I8,
    F16,
    Bf16,
    F32,
    F64,
}

impl Element {
    fn size(self) -> usize {
        match self {
            Self::U8 | Self::I8 => 1,
            Self::F16 | Self::Bf16 => 2,
            Self::F32 => 4,
            Self::F64 => 8,
        }
    }

    /// Decodes a file's bytes. They come in `f32` storage, which the usual type then keeps.
    /// Smaller types may give a few spare values at the end.
    pub fn decode(self, mut raw: Vec<f32>, big_endian: bool) -> Vec<f32> {
        if big_endian != cfg!(target_endian = "big") {
            cast_slice_mut::<_, u8>(&mut raw)
                .chunks_exact_mut(self.size())
                .for_each(<[u8]>::reverse);
        }
        match self {
            Self::F32 => raw,
            Self::U8 => cast_slice::<_, u8>(&raw).iter().copied().map(f32::from).collect(),
            Self::I8 => cast_slice::<_, i8>(&raw).iter().copied().map(f32::from).collect(),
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

impl Matrix {
    /// Opens rows that follow one another. With `bounded`, other data may come after them.
    pub fn open_row_major(self, mut source: Source, bounded: bool) -> Opened {
        if let Some(file) = source.plain_file() {
            let chunks = move || self.file_chunks(Arc::clone(&file), bounded);
            let opened = self.opened(chunks());
            return Opened { restart: Some(Box::new(chunks)), ..opened };
        }
        self.opened(self.row_chunks(bounded, move |_, size| {
            if size == 0 {
                // A checksum comes at the very end of a compressed stream.
                source.skip(u64::MAX)?;
            }
            let mut raw = buffer(size);
            let got = source.fill(&mut cast_slice_mut(&mut raw)[..size])?;
            Ok((got, || Ok(raw)))
        }))
    }

    /// Leaves the reading to the decoding threads, which do it side by side.
    fn file_chunks(self, file: Arc<PlainFile>, bounded: bool) -> NextChunk {
        self.row_chunks(bounded, move |start, size| {
            let got = file.size().saturating_sub(start).min(size as u64) as usize;
            let file = Arc::clone(&file);
            let fetch = move || {
                let mut raw = buffer(size);
                file.read([(&mut cast_slice_mut(&mut raw)[..got], start)]).map(|()| raw)
            };
            Ok((got, fetch))
        })
    }

    /// `claim` is asked for so many bytes at an offset. It says how many exist, and how to get them.
    fn row_chunks<Fetch: FnOnce() -> Result<Vec<f32>> + Send + 'static>(
        self,
        bounded: bool,
        mut claim: impl FnMut(u64, usize) -> Result<(usize, Fetch)> + Send + 'static,
    ) -> NextChunk {
        let mut done = 0;
        Box::new(move |wanted| {
            let left = self.rows.saturating_sub(done);
            let wanted = if bounded || left > 0 { wanted.min(left) } else { wanted };
            let is_past_end = done == self.rows && self.format == Format::Npy;
            let row_size = self.dim * self.element.size();
            let start = self.start + (done * row_size) as u64;
            let (got, fetch) = claim(start, wanted * row_size)?;
            let rows = got.div_ceil(row_size);
            done += rows;
            let decode = move || {
                let raw = fetch()?;
                if is_past_end && cast_slice::<_, u8>(&raw).starts_with(b"\x93NUMPY") {
                    let cause =
                        "a second npy file starts here\n  join matrices with numpy.concatenate";
                    return Err(Error::content(format!("byte {start}"), cause));
                }
                let mut values = self.element.decode(raw, self.big_endian);
                values.truncate(rows * self.dim);
                let positions = (0..rows).map(|row| start + (row * row_size) as u64).collect();
                Ok(Decoded::binary(None, values, positions, got < rows * row_size))
            };
            Ok(Chunk { rows, decode: Box::new(decode) })
        })
    }

    /// Opens a matrix stored column after column, and gathers each chunk from all the columns.
    pub fn open_column_major(self, source: Source) -> Result<Opened> {
        let (name, size) = (source.name.clone(), self.element.size());
        let (file, start) = source.into_file(self.start).map_err(Error::io(&name))?;
        let found = file.size().saturating_sub(start);
        let expected =
            (self.rows as u64).saturating_mul(self.dim as u64).saturating_mul(size as u64);
        if found != expected {
            let cause = format!(
                "the header calls for {expected} bytes of values, but there are {found}\n  \
                 the download may be incomplete"
            );
            return Err(Error::content(name, cause));
        }
        let (mut stripe, mut held, mut done) = (Arc::new(Vec::new()), 0..0, 0);
        Ok(self.opened(Box::new(move |wanted| {
            let rows = done..self.rows.min(done + wanted);
            if rows.end > held.end {
                // Each column takes a system call, so read for several chunks at once.
                let chunks = (STRIPE_BYTES / (wanted * self.dim * size)).max(1);
                held = done..self.rows.min(done + chunks * wanted);
                stripe = Arc::new(self.read_columns(&file, start, &held)?);
            }
            done = rows.end;
            let (stripe, held, count) = (Arc::clone(&stripe), held.clone(), rows.len());
            let decode = move || {
                let columns = stripe.chunks_exact(held.len()).take(self.dim);
                let values =
                    transpose(columns.map(|column| &column[rows.start - held.start..]), count);
                let positions = rows.map(|row| self.start + (row * size) as u64).collect();
                Ok(Decoded::binary(None, values, positions, false))
            };
            Ok(Chunk { rows: count, decode: Box::new(decode) })
        })))
    }

    /// These rows of every column, one column after another.
    fn read_columns(self, file: &PlainFile, start: u64, rows: &Range<usize>) -> Result<Vec<f32>> {
        let size = self.element.size();
        let mut raw = buffer(rows.len() * self.dim * size);
        let columns = cast_slice_mut::<_, u8>(&mut raw).chunks_mut(rows.len() * size);
        let offset = |column| start + ((column * self.rows + rows.start) * size) as u64;
        file.read(columns.zip((0..self.dim).map(offset)))?;
        Ok(self.element.decode(raw, self.big_endian))
    }

    fn opened(self, next_chunk: NextChunk) -> Opened {
        Opened {
            holds_bytes: self.element == Element::U8,
            ..Opened::new(self.format, Some(self.rows), self.dim, false, next_chunk)
        }
    }
}

/// The first `rows` values of each column, row after row.
fn transpose<'a>(
    columns: impl ExactSizeIterator<Item = &'a [f32]> + Clone,
    rows: usize,
) -> Vec<f32> {
    // A few rows at a time, so that each line of the cache is fetched only once.
    const TILE: usize = 16;
    let (dim, mut values) = (columns.len(), vec![0.0; columns.len() * rows]);
    for (index, tile) in values.chunks_mut(TILE * dim).enumerate() {
        for (at, column) in columns.clone().enumerate() {
            let places = tile[at..].iter_mut().step_by(dim);
            places.zip(&column[index * TILE..]).for_each(|(place, &value)| *place = value);
        }
    }
    values
}

/// Room for `size` bytes, in the storage that [`Element::decode`] takes.
fn buffer(size: usize) -> Vec<f32> {
    vec![0.0; size.div_ceil(size_of::<f32>())]
}

/// Writes little-endian rows, after a header that is made from their number, width and type.
pub(super) fn write(
    rows: Batches,
    header: fn(usize, usize, Dtype) -> Vec<u8>,
    sink: &mut Sink,
) -> Result<usize> {
    let (dim, dtype) = (rows.shape().dim, sink.dtype);
    let header = |rows| header(rows, dtype.elements(dim), dtype);
    sink.write_rows(rows, Header::Counting(&header), sidecar::holds, |batch| {
        if dtype != Dtype::F32 {
            dtype.check(flat(&batch.vectors))?;
            return Ok(Body::Bytes(dtype.encode(&batch)));
        }
        Ok(Body::Values(batch.vectors.mapv_into(|value| f32::from_ne_bytes(value.to_le_bytes()))))
    })
}

/// Appends little-endian `f32`.
pub(super) fn write_values(values: &[f32], out: &mut Vec<u8>) {
    out.extend(values.iter().flat_map(|value| value.to_le_bytes()));
}
