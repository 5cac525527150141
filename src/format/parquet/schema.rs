//! What a Parquet file's columns hold, and the schema of the file that takes its place.

use std::sync::Arc;

use arrow_ipc::writer::{DictionaryTracker, IpcDataGenerator, IpcWriteOptions};
use arrow_schema::{DataType, Field, Schema};
use base64::{Engine, prelude::BASE64_STANDARD};
use parquet::{
    basic::{ConvertedType, LogicalType, Repetition, Type as Physical},
    errors::Result,
    file::metadata::KeyValue,
    schema::types::{ColumnDescriptor, Type, TypePtr},
};

use super::file::ParquetFile;
use crate::{
    Dtype,
    format::columns::{Column, Kind},
};

const PANDAS: &str = "pandas";
const ARROW_SCHEMA: &str = "ARROW:schema";
/// Notes that repeat each column's type, and would contradict a vector of another type or width.
const TYPE_NOTES: [&str; 2] = ["huggingface", "org.apache.spark.sql.parquet.row.metadata"];

pub(super) fn columns(file: &ParquetFile) -> Vec<Column> {
    let fields = file.schema().root_schema().get_fields().iter().enumerate();
    let column = |(index, field): (usize, &TypePtr)| {
        let leaves = file.leaves(index);
        let leaf = (leaves.len() == 1).then(|| file.schema().column(leaves.start));
        let is_list =
            field.is_primitive() || field.get_basic_info().converted_type() == ConvertedType::LIST;
        let kind = match leaf.map(|leaf| (leaf.max_rep_level(), kind_of(&leaf))) {
            Some((0, kind)) if field.is_primitive() => kind,
            Some((1, Kind::Fractions | Kind::Serials)) if is_list => Kind::Lists,
            _ => Kind::Nested,
        };
        Column { name: Some(field.name().into()), kind }
    };
    fields.map(column).collect()
}

fn kind_of(leaf: &ColumnDescriptor) -> Kind {
    use ConvertedType as C;
    match (leaf.physical_type(), leaf.logical_type_ref(), leaf.converted_type()) {
        (Physical::FLOAT | Physical::DOUBLE, ..) | (_, Some(LogicalType::Float16), _) => {
            Kind::Fractions
        }
        (Physical::INT32 | Physical::INT64, None, C::NONE)
        | (.., C::INT_8 | C::INT_16 | C::INT_32 | C::INT_64)
        | (.., C::UINT_8 | C::UINT_16 | C::UINT_32 | C::UINT_64) => Kind::Serials,
        (.., C::UTF8 | C::ENUM) => Kind::Text,
        _ => Kind::Other,
    }
}

pub(super) fn text_field(name: &str) -> Result<TypePtr> {
    let field = Type::primitive_type_builder(name, Physical::BYTE_ARRAY);
    let field =
        field.with_repetition(Repetition::REQUIRED).with_logical_type(Some(LogicalType::String));
    field.build().map(Arc::new)
}

/// The definition level of a value in [`list_field`].
pub(super) const DEFINED: i16 = 3;

/// A list in the standard three levels, nullable as other writers make it.
pub(super) fn list_field(name: &str, dtype: Dtype) -> Result<TypePtr> {
    let element = |physical| Type::primitive_type_builder("element", physical);
    let element = match dtype {
        Dtype::F32 => element(Physical::FLOAT),
        Dtype::F16 => element(Physical::FIXED_LEN_BYTE_ARRAY)
            .with_length(2)
            .with_logical_type(Some(LogicalType::Float16)),
        Dtype::I8 => element(Physical::INT32).with_converted_type(ConvertedType::INT_8),
        Dtype::Bits => element(Physical::INT32).with_converted_type(ConvertedType::UINT_8),
    };
    let list = Type::group_type_builder("list").with_repetition(Repetition::REPEATED);
    let list = list.with_fields(vec![Arc::new(element.build()?)]).build()?;
    let field = Type::group_type_builder(name).with_repetition(Repetition::OPTIONAL);
    let field = field.with_logical_type(Some(LogicalType::List)).with_fields(vec![Arc::new(list)]);
    field.build().map(Arc::new)
}

/// The column that takes the place of a file's `replaced` fields.
pub(super) struct NewVector<'a> {
    pub replaced: &'a [usize],
    pub name: &'a str,
    pub length: usize,
    pub dtype: Dtype,
}

impl NewVector<'_> {
    /// The items, with `new` in place of the first that is replaced, and without the others.
    pub fn splice<T: Clone>(&self, items: &[T], new: T) -> Vec<T> {
        let kept = items
            .iter()
            .enumerate()
            .filter(|(index, _)| self.replaced.binary_search(index).is_err());
        let mut kept: Vec<_> = kept.map(|(_, item)| item.clone()).collect();
        kept.insert(self.replaced[0], new);
        kept
    }

    /// The file's notes, made true of the new vector.
    pub fn notes(&self, file: &ParquetFile) -> Vec<KeyValue> {
        let notes = file.metadata.file_metadata().key_value_metadata().into_iter().flatten();
        let kept = notes.filter(|note| !TYPE_NOTES.contains(&note.key.as_str()));
        let update = |note: &KeyValue| match note.key.as_str() {
            ARROW_SCHEMA => Some(KeyValue::new(
                note.key.clone(),
                self.arrow_schema(note.value.as_ref()?, file)?,
            )),
            PANDAS => {
                Some(KeyValue::new(note.key.clone(), self.pandas_note(note.value.as_ref()?)?))
            }
            _ => Some(note.clone()),
        };
        kept.filter_map(update).collect()
    }

    /// pandas notes that its columns are named by integers, which the new one is not.
    fn pandas_note(&self, text: &str) -> Option<String> {
        if self.replaced.len() == 1 {
            return Some(text.into());
        }
        let mut note: serde_json::Map<_, _> = serde_json::from_str(text).ok()?;
        note.insert("column_indexes".into(), serde_json::json!([]));
        serde_json::to_string(&note).ok()
    }

    /// Arrow's readers take time zones, categories and fixed widths from this note.
    fn arrow_schema(&self, encoded: &str, file: &ParquetFile) -> Option<String> {
        let bytes = BASE64_STANDARD.decode(encoded).ok()?;
        let mut schema = arrow_ipc::convert::try_schema_from_ipc_buffer(&bytes).ok()?;
        if schema.fields.len() != file.schema().root_schema().get_fields().len() {
            return None;
        }
        let element = match self.dtype {
            Dtype::F32 => DataType::Float32,
            Dtype::F16 => DataType::Float16,
            Dtype::I8 => DataType::Int8,
            Dtype::Bits => DataType::UInt8,
        };
        let element = Arc::new(Field::new("element", element, true));
        let list = match schema.field(self.replaced[0]).data_type() {
            DataType::FixedSizeList(..) => DataType::FixedSizeList(element, self.length as i32),
            DataType::LargeList(_) => DataType::LargeList(element),
            _ => DataType::List(element),
        };
        for note in TYPE_NOTES {
            schema.metadata.remove(note);
        }
        if let Some(note) = schema.metadata.get(PANDAS).and_then(|note| self.pandas_note(note)) {
            schema.metadata.insert(PANDAS.to_owned(), note);
        }
        let fields = self.splice(&schema.fields, Arc::new(Field::new(self.name, list, true)));
        let (schema, options) =
            (Schema::new_with_metadata(fields, schema.metadata), IpcWriteOptions::default());
        let message = IpcDataGenerator::default().schema_to_bytes_with_dictionary_tracker(
            &schema,
            &mut DictionaryTracker::new(true),
            &options,
        );
        let mut bytes = Vec::new();
        arrow_ipc::writer::write_message(&mut bytes, message, &options).ok()?;
        Some(BASE64_STANDARD.encode(bytes))
    }
}
