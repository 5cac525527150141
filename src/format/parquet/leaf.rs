//! One leaf column of any physical type, read a few rows at a time across its row groups.

use std::sync::Arc;

use half::f16;
use parquet::{
    basic::{ConvertedType, Type as Physical},
    column::reader::ColumnReaderImpl,
    data_type::{
        AsBytes, BoolType, ByteArrayType, DataType, DoubleType, FixedLenByteArrayType, FloatType,
        Int32Type, Int64Type, Int96Type,
    },
    errors::Result,
    file::{serialized_reader::SerializedPageReader, writer::SerializedColumnWriter},
    schema::types::ColumnDescPtr,
};

use super::file::{ParquetFile, damaged};
use crate::Vocab;

pub(super) trait Leaf: Send {
    fn read(&mut self, rows: usize) -> Result<Box<dyn Piece>>;
}

/// Some rows of a leaf column.
pub(super) trait Piece: Send {
    /// The values that are not null.
    fn numbers(&self) -> Vec<f32>;
    /// For each row, its number of entries, and how many of them are not null.
    fn lengths(&self) -> Vec<(usize, usize)>;
    /// Each row as text; a null is empty.
    fn labels(&self) -> Vocab;
    fn write(&self, column: &mut SerializedColumnWriter) -> Result<()>;
}

pub(super) fn open(file: &Arc<ParquetFile>, index: usize) -> Box<dyn Leaf> {
    fn typed<T: Value>(file: &Arc<ParquetFile>, index: usize) -> Box<dyn Leaf> {
        let file = Arc::clone(file);
        Box::new(TypedLeaf::<T> { file, index, next_group: 0, left_in_group: 0, reader: None })
    }
    let open = match file.schema().column(index).physical_type() {
        Physical::BOOLEAN => typed::<BoolType>,
        Physical::INT32 => typed::<Int32Type>,
        Physical::INT64 => typed::<Int64Type>,
        Physical::INT96 => typed::<Int96Type>,
        Physical::FLOAT => typed::<FloatType>,
        Physical::DOUBLE => typed::<DoubleType>,
        Physical::BYTE_ARRAY => typed::<ByteArrayType>,
        Physical::FIXED_LEN_BYTE_ARRAY => typed::<FixedLenByteArrayType>,
    };
    open(file, index)
}

/// A physical type. Unsigned integers are stored in the bits of signed ones.
trait Value: DataType {
    fn number(_: &Self::T, _is_unsigned: bool) -> f32 {
        f32::NAN
    }

    fn label(value: &Self::T, _is_unsigned: bool) -> Vec<u8> {
        value.to_string().into_bytes()
    }
}

impl Value for BoolType {}
impl Value for Int96Type {}

macro_rules! integer_value {
    ($type:ty) => {
        impl Value for $type {
            fn number(value: &Self::T, is_unsigned: bool) -> f32 {
                if is_unsigned { value.cast_unsigned() as f32 } else { *value as f32 }
            }

            fn label(value: &Self::T, is_unsigned: bool) -> Vec<u8> {
                let digits =
                    if is_unsigned { value.cast_unsigned().to_string() } else { value.to_string() };
                digits.into_bytes()
            }
        }
    };
}
integer_value!(Int32Type);
integer_value!(Int64Type);

impl Value for FloatType {
    fn number(value: &f32, _: bool) -> f32 {
        *value
    }
}

impl Value for DoubleType {
    fn number(value: &f64, _: bool) -> f32 {
        *value as f32
    }
}

impl Value for ByteArrayType {
    fn label(value: &Self::T, _: bool) -> Vec<u8> {
        value.as_bytes().to_vec()
    }
}

impl Value for FixedLenByteArrayType {
    fn number(value: &Self::T, _: bool) -> f32 {
        value.as_bytes().try_into().map_or(f32::NAN, |bytes| f16::from_le_bytes(bytes).to_f32())
    }

    /// Hexadecimal, and with a UUID's hyphens if it is as long as one.
    fn label(value: &Self::T, _: bool) -> Vec<u8> {
        let mut text: String = value.as_bytes().iter().map(|byte| format!("{byte:02x}")).collect();
        if text.len() == 32 {
            [20, 16, 12, 8].into_iter().for_each(|at| text.insert(at, '-'));
        }
        text.into_bytes()
    }
}

struct TypedLeaf<T: DataType> {
    file: Arc<ParquetFile>,
    index: usize,
    next_group: usize,
    left_in_group: usize,
    reader: Option<ColumnReaderImpl<T>>,
}

struct TypedPiece<T: DataType> {
    column: ColumnDescPtr,
    rows: usize,
    definitions: Vec<i16>,
    repetitions: Vec<i16>,
    values: Vec<T::T>,
}

impl<T: Value> Leaf for TypedLeaf<T> {
    fn read(&mut self, rows: usize) -> Result<Box<dyn Piece>> {
        let too_few = || damaged("a column has fewer rows than the footer says");
        let column = self.file.schema().column(self.index);
        let (mut definitions, mut repetitions, mut values) = (Vec::new(), Vec::new(), Vec::new());
        let mut left = rows;
        while left > 0 {
            let Some(reader) = self.reader.as_mut().filter(|_| self.left_in_group > 0) else {
                let group =
                    self.file.metadata.row_groups().get(self.next_group).ok_or_else(too_few)?;
                self.next_group += 1;
                self.left_in_group = group.num_rows() as usize;
                let bytes = Arc::clone(&self.file.bytes);
                let pages = SerializedPageReader::new(
                    bytes,
                    group.column(self.index),
                    self.left_in_group,
                    None,
                )?;
                self.reader = Some(ColumnReaderImpl::new(Arc::clone(&column), Box::new(pages)));
                continue;
            };
            let wanted = left.min(self.left_in_group);
            let (read, ..) = reader.read_records(
                wanted,
                Some(&mut definitions),
                Some(&mut repetitions),
                &mut values,
            )?;
            if read == 0 {
                return Err(too_few());
            }
            left -= read;
            self.left_in_group -= read;
        }
        Ok(Box::new(TypedPiece::<T> { column, rows, definitions, repetitions, values }))
    }
}

impl<T: DataType> TypedPiece<T> {
    fn is_unsigned(&self) -> bool {
        matches!(self.column.converted_type(), ConvertedType::UINT_32 | ConvertedType::UINT_64)
    }
}

impl<T: Value> Piece for TypedPiece<T> {
    fn numbers(&self) -> Vec<f32> {
        let is_unsigned = self.is_unsigned();
        self.values.iter().map(|value| T::number(value, is_unsigned)).collect()
    }

    fn lengths(&self) -> Vec<(usize, usize)> {
        let defined = self.column.max_def_level();
        if self.repetitions.is_empty() {
            let is_defined = |row| self.definitions.get(row).is_none_or(|&level| level == defined);
            return (0..self.rows).map(|row| (1, usize::from(is_defined(row)))).collect();
        }
        let width = self.values.len() / self.rows;
        let is_even = self.repetitions.len() == self.values.len()
            && width * self.rows == self.values.len()
            && self.repetitions.iter().step_by(width).all(|&level| level == 0);
        if is_even {
            return vec![(width, width); self.rows];
        }
        let mut definitions = self.definitions.iter();
        let lengths = self.repetitions.chunk_by(|_, &next| next != 0).map(|row| {
            let levels = definitions.by_ref().take(row.len());
            (row.len(), levels.filter(|&&level| level == defined).count())
        });
        lengths.collect()
    }

    fn labels(&self) -> Vocab {
        let mut values = self.values.iter().map(|value| T::label(value, self.is_unsigned()));
        let label =
            |(_, defined)| if defined > 0 { values.next() } else { None }.unwrap_or_default();
        self.lengths().into_iter().map(label).collect()
    }

    fn write(&self, column: &mut SerializedColumnWriter) -> Result<()> {
        let definitions = (self.column.max_def_level() > 0).then_some(&self.definitions[..]);
        let repetitions = (self.column.max_rep_level() > 0).then_some(&self.repetitions[..]);
        column.typed::<T>().write_batch(&self.values, definitions, repetitions).map(drop)
    }
}
