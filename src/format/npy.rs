//! NumPy's `npy`: a magic string, a header that gives type, order and shape, then the values.

use npyz::{DType, Endianness, NpyHeader, Order, TypeChar, WriterBuilder};

use super::{
    Format,
    chunk::Opened,
    io::source::Source,
    matrix,
    matrix::{Element, Matrix},
    sink::Sink,
};
use crate::{Batches, Dtype, Result, display::escape};

/// NumPy's own limit.
const MAX_HEADER: usize = 10_000;

pub(super) fn open(mut source: Source) -> Result<Opened> {
    let (header, start) =
        read_header(source.peek(MAX_HEADER + 12)?).map_err(|cause| source.error(cause))?;
    let plain = match header.dtype() {
        DType::Plain(plain) => Some(plain),
        _ => None,
    };
    let element = match plain.as_ref().map(|plain| (plain.type_char(), plain.size_field())) {
        Some((TypeChar::Uint, 1)) => Element::U8,
        Some((TypeChar::Int, 1)) => Element::I8,
        Some((TypeChar::Float, 2)) => Element::F16,
        Some((TypeChar::Float, 4)) => Element::F32,
        Some((TypeChar::Float, 8)) => Element::F64,
        _ => {
            let dtype = escape(header.dtype().descr().as_bytes());
            return Err(source.error(format!("the array's type is {dtype}\n  {SAVE_AS_FLOAT}")));
        }
    };
    let (rows, dim) = match *header.shape() {
        [rows, dim] => (rows, dim),
        [dim] => (1, dim),
        ref shape => {
            return Err(
                source.error(format!("the array's shape is {shape:?}, not rows × dimensions"))
            );
        }
    };
    let big_endian = plain.is_some_and(|plain| plain.endianness() == Endianness::Big);
    let start = source.skip(start as u64)?;
    let matrix = Matrix {
        format: Format::Npy,
        rows: rows as usize,
        dim: dim as usize,
        element,
        big_endian,
        start,
    };
    match header.order() {
        Order::C => Ok(matrix.open_row_major(source, false)),
        Order::Fortran => matrix.open_column_major(source),
    }
}

const SAVE_AS_FLOAT: &str = "save a plain matrix, as int8, float16, float32 or float64";

/// The header and its length. The parser trusts the stated length and nests without limit.
fn read_header(head: &[u8]) -> Result<(NpyHeader, usize), String> {
    let length = match *head {
        [_, _, _, _, _, _, 1, _, a, b, ..] => 10 + usize::from(u16::from_le_bytes([a, b])),
        [_, _, _, _, _, _, _, _, a, b, c, d, ..] => 12 + u32::from_le_bytes([a, b, c, d]) as usize,
        _ => usize::MAX,
    };
    let bytes = head
        .get(..length)
        .ok_or("the npy header is cut short, or over the limit of 10,000 bytes")?;
    if bytes.iter().skip(10).filter(|byte| b"([{".contains(byte)).count() > 4 {
        return Err(format!("the array has named fields\n  {SAVE_AS_FLOAT}"));
    }
    let header = NpyHeader::from_reader(bytes).map_err(|_| "the npy header is damaged")?;
    Ok((header, length))
}

pub(super) fn write(rows: Batches, sink: &mut Sink) -> Result<usize> {
    matrix::write(rows, header, sink)
}

fn header(rows: usize, dim: usize, dtype: Dtype) -> Vec<u8> {
    let name = match dtype {
        Dtype::F32 => "<f4",
        Dtype::F16 => "<f2",
        Dtype::I8 => "|i1",
        Dtype::Bits => "|u1",
    };
    let dtype = DType::Plain(name.parse().expect("a valid type"));
    let options =
        npyz::WriteOptions::new_header_only().dtype(dtype).shape(&[rows as u64, dim as u64]);
    options.writer(Vec::new()).write_header_only().expect("a Vec takes every write")
}
