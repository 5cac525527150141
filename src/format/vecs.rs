//! The formats of nearest-neighbour benchmarks, both of little-endian `f32` and with no signature.
//!
//! `fvecs` has each row after its width as an `i32`. `fbin` has the rows and the width as two
//! `u32`, and then the rows.

use super::{
    Format,
    chunk::{Chunk, Decoded, NextChunk, Opened},
    io::source::Source,
    matrix::{self, Element, Matrix},
    sidecar,
    sink::{Body, Header, Sink},
};
use crate::{Batches, Error, Result};

fn counts<const N: usize>(source: &mut Source) -> Result<[usize; N]> {
    let counts = source.peek(4 * N)?.as_chunks().0.first_chunk::<N>().copied();
    let counts =
        counts.ok_or_else(|| source.error("the file is empty, or ends inside its header"))?;
    Ok(counts.map(|bytes| u32::from_le_bytes(bytes) as usize))
}

pub(super) fn open_fbin(mut source: Source) -> Result<Opened> {
    let [rows, dim] = counts(&mut source)?;
    let start = source.skip(8)?;
    let matrix =
        Matrix { format: Format::Fbin, rows, dim, element: Element::F32, big_endian: false, start };
    Ok(matrix.open_row_major(source, false))
}

pub(super) fn open_fvecs(mut source: Source) -> Result<Opened> {
    let [dim] = counts(&mut source)?;
    let row_size = 4 * (dim as u64 + 1);
    let size = source.plain_file().map(|file| file.size());
    let rows = size.map(|size| size.div_ceil(row_size) as usize);
    let name = source.name.clone();
    // Each row's width is read as one more value.
    let matrix = Matrix {
        format: Format::Fvecs,
        rows: rows.unwrap_or(0),
        dim: dim + 1,
        element: Element::F32,
        big_endian: false,
        start: 0,
    };
    let mut wide_chunk = matrix.open_row_major(source, false).next_chunk;
    let next_chunk: NextChunk = Box::new(move |wanted| {
        let (Chunk { rows, decode }, name) = (wide_chunk(wanted)?, name.clone());
        Ok(Chunk { rows, decode: Box::new(move || without_widths(decode()?, dim, &name)) })
    });
    Ok(Opened::new(Format::Fvecs, rows, dim, false, next_chunk))
}

fn without_widths(wide: Decoded, dim: usize, name: &str) -> Result<Decoded> {
    let mut values = Vec::with_capacity(wide.values.len());
    for (row, position) in wide.values.chunks_exact(dim + 1).zip(&wide.positions) {
        // No later row can be found after this one, so repairing cannot help.
        if row[0].to_bits() as usize != dim {
            let cause =
                format!("this row's width is {}, but the first one's is {dim}", row[0].to_bits());
            return Err(Error::content(format!("{name}: byte {position}"), cause));
        }
        values.extend_from_slice(&row[1..]);
    }
    let is_cut = wide.is_cut();
    Ok(Decoded::binary(None, values, wide.positions, is_cut))
}

pub(super) fn write_fbin(rows: Batches, sink: &mut Sink) -> Result<usize> {
    matrix::write(
        rows,
        |rows, dim, _| [rows, dim].map(|count| (count as u32).to_le_bytes()).concat(),
        sink,
    )
}

pub(super) fn write_fvecs(rows: Batches, sink: &mut Sink) -> Result<usize> {
    sink.write_rows(rows, Header::Fixed(Vec::new()), sidecar::holds, |batch| {
        let mut out = Vec::new();
        for row in batch.each_row() {
            out.extend((row.len() as u32).to_le_bytes());
            matrix::write_values(row, &mut out);
        }
        Ok(Body::Bytes(out))
    })
}
