//! Writes Parquet: the vectors as lists, beside their labels or the input's other columns.

use std::{
    io,
    sync::{
        Arc,
        mpsc::{self, SyncSender},
    },
    thread,
};

use bytes::Bytes;
use parquet::{
    basic::Compression,
    data_type::{ByteArray, ByteArrayType, FixedLenByteArrayType, FloatType, Int32Type},
    errors::Result as ParquetResult,
    file::{
        properties::{EnabledStatistics, WriterProperties},
        writer::{SerializedColumnWriter, SerializedFileWriter},
    },
    schema::types::{ColumnPath, Type, TypePtr},
};

use super::{
    file::{ParquetFile, damaged, guarded},
    leaf::{self, Leaf},
    schema::{self, DEFINED, NewVector},
};
use crate::{
    Batches, Dtype, Embeddings, Error, Result, Vocab,
    display::quote,
    format::{
        columns::free_vector_name,
        sink::Sink,
        table::{Layout, carried},
    },
    linalg::rows::flat,
};

/// A row group is gathered in memory, up to this many bytes of vectors.
const GROUP_BYTES: usize = 12 << 20;
/// The rows of another column that are copied at once.
const COPIED_ROWS: usize = 256;

/// Where a leaf column's values come from.
enum Origin {
    Vectors,
    Labels,
    /// A column of the input, and how many of its rows have been read.
    Copy(Box<dyn Leaf>, usize),
}

struct Plan {
    fields: Vec<TypePtr>,
    origins: Vec<Origin>,
    vector_name: String,
}

pub(in crate::format) fn write(rows: Batches, sink: &mut Sink) -> Result<usize> {
    let (shape, dtype) = (rows.shape(), sink.dtype);
    let (name, table) = (sink.file.name().to_owned(), sink.table.clone());
    let input = match table.as_deref().map(|table| &table.layout) {
        Some(Layout::Parquet { file, vector }) => Some((file, vector)),
        _ => None,
    };
    // Only the input's columns can be damaged.
    let blamed = input.map_or(&name[..], |(file, _)| file.name());
    let mut properties = WriterProperties::builder().set_compression(Compression::SNAPPY);
    let plan = match input {
        Some((file, replaced)) => {
            let name = vector_name(file, replaced);
            let vector =
                NewVector { replaced, name: &name, length: dtype.elements(shape.dim), dtype };
            properties = properties.set_key_value_metadata(Some(vector.notes(file)));
            guarded(blamed, || Plan::like(file, &vector))?
        }
        None => guarded(blamed, || Plan::fresh(shape.has_words, dtype))?,
    };
    // Floats neither repeat nor compress, and nobody filters by their range. Bytes are stored as
    // INT32, and only a dictionary makes them small.
    let path = ColumnPath::new(vec![plan.vector_name, "list".into(), "element".into()]);
    let properties = properties
        .set_column_compression(path.clone(), Compression::UNCOMPRESSED)
        .set_column_dictionary_enabled(path.clone(), matches!(dtype, Dtype::I8 | Dtype::Bits))
        .set_column_statistics_enabled(path, EnabledStatistics::None);
    let file = guarded(blamed, || {
        let schema = Type::group_type_builder("schema").with_fields(plan.fields).build()?;
        SerializedFileWriter::new(SinkWriter(sink), Arc::new(schema), Arc::new(properties.build()))
    })?;
    let mut writer = Writer { file, origins: plan.origins, dtype };

    let check = |batch: &Embeddings| {
        let mut words = batch.words().into_iter().flat_map(Vocab::iter);
        if input.is_some() {
            carried(batch)?;
        } else if let Some(word) = words.find(|word| str::from_utf8(word).is_err()) {
            return Err(Error::content(
                &name,
                format!("parquet cannot hold {}, which is not UTF-8", quote(word)),
            ));
        }
        dtype.check(flat(&batch.vectors)).map_err(|error| error.about(&name))
    };
    // Encoding is serial. On a thread of its own, it lets the others make the next group meanwhile.
    let (sender, groups) = mpsc::sync_channel::<Vec<Embeddings>>(0);
    let count = thread::scope(|scope| {
        let encode = || {
            guarded(blamed, || groups.into_iter().try_for_each(|group| writer.write_group(&group)))
        };
        let encoder =
            thread::Builder::new().spawn_scoped(scope, encode).map_err(Error::io(&name))?;
        let count = send_groups(rows, check, sender);
        encoder.join().expect("panics are caught").and(count)
    })?;
    guarded(blamed, || writer.file.close())?;
    Ok(count)
}

/// Gathers checked batches into row groups, and returns the number of rows.
fn send_groups(
    rows: Batches,
    check: impl Fn(&Embeddings) -> Result<()> + Sync,
    sender: SyncSender<Vec<Embeddings>>,
) -> Result<usize> {
    // If the encoder has stopped, its own error is the one that is reported.
    let send = |group| sender.send(group).map_err(|_| Error::Cancelled);
    let mut group = Vec::new();
    let (mut count, mut size) = (0, 0);
    rows.consume(
        |batch, _| check(&batch).map(|()| batch),
        |batch| {
            count += batch.rows();
            size += size_of_val(flat(&batch.vectors)) + batch.words().map_or(0, Vocab::text_size);
            group.push(batch);
            if size >= GROUP_BYTES {
                size = 0;
                send(std::mem::take(&mut group))?;
            }
            Ok(())
        },
    )?;
    if !group.is_empty() {
        send(group)?;
    }
    Ok(count)
}

/// A list keeps its name. Coordinates become one list, under a name that is free.
fn vector_name(file: &ParquetFile, replaced: &[usize]) -> String {
    let fields = file.schema().root_schema().get_fields();
    if let [only] = replaced {
        return fields[*only].name().into();
    }
    free_vector_name(|name| fields.iter().any(|field| field.name() == name))
}

impl Plan {
    fn fresh(has_words: bool, dtype: Dtype) -> ParquetResult<Self> {
        let fields = vec![schema::list_field("vector", dtype)?];
        let mut plan =
            Self { fields, origins: vec![Origin::Vectors], vector_name: "vector".into() };
        if has_words {
            plan.fields.insert(0, schema::text_field("id")?);
            plan.origins.insert(0, Origin::Labels);
        }
        Ok(plan)
    }

    fn like(file: &Arc<ParquetFile>, vector: &NewVector) -> ParquetResult<Self> {
        let old_fields = file.schema().root_schema().get_fields();
        let fields = vector.splice(old_fields, schema::list_field(vector.name, vector.dtype)?);
        let kept: Vec<_> = (0..old_fields.len()).map(Some).collect();
        let mut origins = Vec::new();
        for field in vector.splice(&kept, None) {
            match field {
                Some(field) => origins.extend(
                    file.leaves(field).map(|index| Origin::Copy(leaf::open(file, index), 0)),
                ),
                None => origins.push(Origin::Vectors),
            }
        }
        Ok(Self { fields, origins, vector_name: vector.name.into() })
    }
}

struct SinkWriter<'a, 'b>(&'a mut Sink<'b>);

impl io::Write for SinkWriter<'_, '_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.write_bytes(bytes).map(|()| bytes.len()).map_err(io::Error::other)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

struct Writer<'a, 'b> {
    file: SerializedFileWriter<SinkWriter<'a, 'b>>,
    origins: Vec<Origin>,
    dtype: Dtype,
}

impl Writer<'_, '_> {
    fn write_group(&mut self, batches: &[Embeddings]) -> ParquetResult<()> {
        let numbers = batches.iter().flat_map(|batch| &batch.payload.columns).flat_map(Vocab::iter);
        let source_rows: Vec<_> =
            numbers.filter_map(|number| number.try_into().ok()).map(usize::from_ne_bytes).collect();
        let mut group = self.file.next_row_group()?;
        for origin in &mut self.origins {
            let mut column = group.next_column()?.ok_or_else(|| damaged("a column has no leaf"))?;
            match origin {
                Origin::Vectors => write_vectors(batches, self.dtype, &mut column)?,
                Origin::Labels => {
                    let words = batches.iter().flat_map(Embeddings::words).flat_map(Vocab::iter);
                    let words: Vec<ByteArray> = words.map(|word| word.to_vec().into()).collect();
                    column.typed::<ByteArrayType>().write_batch(&words, None, None)?;
                }
                Origin::Copy(leaf, done) => {
                    copy_rows(leaf.as_mut(), done, &source_rows, &mut column)?
                }
            }
            column.close()?;
        }
        group.close().map(drop)
    }
}

fn write_vectors(
    batches: &[Embeddings],
    dtype: Dtype,
    column: &mut SerializedColumnWriter,
) -> ParquetResult<()> {
    for batch in batches {
        let length = dtype.elements(batch.dim());
        let definitions = vec![DEFINED; batch.rows() * length];
        let mut repetitions = vec![1; definitions.len()];
        repetitions.iter_mut().step_by(length).for_each(|level| *level = 0);
        let (definitions, repetitions) = (Some(&definitions[..]), Some(&repetitions[..]));
        match dtype {
            Dtype::F32 => column.typed::<FloatType>().write_batch(
                flat(&batch.vectors),
                definitions,
                repetitions,
            )?,
            Dtype::I8 | Dtype::Bits => {
                let widen = |byte: u8| {
                    if dtype == Dtype::I8 { byte.cast_signed().into() } else { byte.into() }
                };
                let values: Vec<i32> = dtype.encode(batch).into_iter().map(widen).collect();
                column.typed::<Int32Type>().write_batch(&values, definitions, repetitions)?
            }
            Dtype::F16 => {
                let bytes = Bytes::from(dtype.encode(batch));
                let half = |at| ByteArray::from(bytes.slice(at..at + 2)).into();
                let halves: Vec<_> = (0..bytes.len()).step_by(2).map(half).collect();
                column.typed::<FixedLenByteArrayType>().write_batch(
                    &halves,
                    definitions,
                    repetitions,
                )?
            }
        };
    }
    Ok(())
}

/// Copies the listed rows, which ascend, and passes over those that were dropped.
fn copy_rows(
    leaf: &mut dyn Leaf,
    done: &mut usize,
    rows: &[usize],
    column: &mut SerializedColumnWriter,
) -> ParquetResult<()> {
    for run in rows.chunk_by(|row, next| row + 1 == *next).flat_map(|run| run.chunks(COPIED_ROWS)) {
        while *done < run[0] {
            let dropped = (run[0] - *done).min(COPIED_ROWS);
            leaf.read(dropped)?;
            *done += dropped;
        }
        if *done != run[0] {
            return Err(damaged("its rows cannot be written in another order"));
        }
        leaf.read(run.len())?.write(column)?;
        *done += run.len();
    }
    Ok(())
}
