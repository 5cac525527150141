//! A Parquet file whose footer has been read and checked.

use std::{
    cell::Cell,
    fmt,
    io::{self, BufReader, Read},
    panic::{self, AssertUnwindSafe},
    sync::{Arc, Once},
};

use bytes::Bytes;
use parquet::{
    errors::{ParquetError, Result as ParquetResult},
    file::{
        metadata::{ParquetMetaData, ParquetMetaDataReader},
        reader::{ChunkReader, Length},
    },
    schema::types::SchemaDescriptor,
};

use crate::{
    Error, Result,
    display::escape,
    format::io::{plain_file::PlainFile, source::Source},
};

/// Parsed, a footer takes many times its size.
const MAX_FOOTER: u32 = 64 << 20;

pub(in crate::format) struct ParquetFile {
    pub(super) bytes: Arc<FileBytes>,
    pub(super) metadata: ParquetMetaData,
    pub(super) rows: usize,
    /// The top-level field of each leaf column.
    fields: Vec<usize>,
}

impl ParquetFile {
    pub(super) fn open(source: Source) -> Result<Self> {
        let name = source.name.clone();
        let (file, _) = source.into_file(0).map_err(Error::io(&name))?;
        let mut tail = [0; 8];
        if let Some(start) = file.size().checked_sub(8) {
            file.read([(&mut tail[..], start)])?;
        }
        let [a, b, c, d, b'P', b'A', b'R', b'1'] = tail else {
            return Err(Error::content(
                name,
                "the Parquet footer is missing\n  the download may be incomplete",
            ));
        };
        if u32::from_le_bytes([a, b, c, d]) > MAX_FOOTER {
            return Err(Error::content(name, "the Parquet footer is over the limit of 64 MiB"));
        }
        let bytes = Arc::new(FileBytes(file));
        guarded(&name, || {
            let metadata = ParquetMetaDataReader::new().parse_and_finish(&*bytes)?;
            let rows = count_rows(&metadata, bytes.len())
                .ok_or_else(|| damaged("its footer promises more than the file holds"))?;
            let schema = metadata.file_metadata().schema_descr();
            let fields =
                (0..schema.num_columns()).map(|leaf| schema.get_column_root_idx(leaf)).collect();
            Ok(Self { bytes, metadata, rows, fields })
        })
    }

    pub(super) fn name(&self) -> &str {
        &self.bytes.0.name
    }

    pub(super) fn schema(&self) -> &SchemaDescriptor {
        self.metadata.file_metadata().schema_descr()
    }

    /// The leaf columns under a top-level field.
    pub(super) fn leaves(&self, field: usize) -> std::ops::Range<usize> {
        let start_of = |field| self.fields.partition_point(|&other| other < field);
        start_of(field)..start_of(field + 1)
    }
}

impl fmt::Debug for ParquetFile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

/// The rows, if the row groups add up to them and lie within the file.
fn count_rows(metadata: &ParquetMetaData, size: u64) -> Option<usize> {
    let mut rows = 0_usize;
    for group in metadata.row_groups() {
        rows = rows.checked_add(group.num_rows().try_into().ok()?)?;
        for chunk in group.columns() {
            let start = chunk.dictionary_page_offset().unwrap_or(chunk.data_page_offset());
            let length = u64::try_from(chunk.compressed_size()).ok()?;
            u64::try_from(start).ok()?.checked_add(length).filter(|&end| end <= size)?;
        }
    }
    (usize::try_from(metadata.file_metadata().num_rows()) == Ok(rows)).then_some(rows)
}

pub(super) fn damaged(cause: &str) -> ParquetError {
    ParquetError::General(cause.into())
}

/// Catches a panic without its report. Any other panic is reported as before.
fn catch_quietly<T>(work: impl FnOnce() -> T) -> Option<T> {
    thread_local!(static IS_CATCHING: Cell<bool> = const { Cell::new(false) });
    static HOOK: Once = Once::new();
    HOOK.call_once(|| {
        let report = panic::take_hook();
        panic::set_hook(Box::new(move |panic| {
            if !IS_CATCHING.get() {
                report(panic);
            }
        }));
    });
    let was_catching = IS_CATCHING.replace(true);
    let outcome = panic::catch_unwind(AssertUnwindSafe(work));
    IS_CATCHING.set(was_catching);
    outcome.ok()
}

/// Runs the library, which panics on some damaged pages, and words its errors.
pub(super) fn guarded<T>(name: &str, work: impl FnOnce() -> ParquetResult<T>) -> Result<T> {
    let outcome = catch_quietly(work).unwrap_or_else(|| Err(damaged("a page is damaged")));
    outcome.map_err(|error| {
        let cause = match error {
            ParquetError::External(inner) => match inner.downcast::<Error>() {
                Ok(own) => return *own,
                Err(inner) => match inner.downcast::<io::Error>() {
                    Ok(cause) => {
                        let other = |cause| Error::Io { file: name.into(), cause };
                        return (*cause).downcast::<Error>().unwrap_or_else(other);
                    }
                    Err(other) => other.to_string(),
                },
            },
            ParquetError::General(cause) => cause,
            other => other.to_string(),
        };
        Error::content(name, format!("cannot read this Parquet file: {}", escape(cause.as_bytes())))
    })
}

pub(super) struct FileBytes(Arc<PlainFile>);

pub(super) struct FileCursor {
    file: Arc<PlainFile>,
    offset: u64,
}

impl Length for FileBytes {
    fn len(&self) -> u64 {
        self.0.size()
    }
}

impl ChunkReader for FileBytes {
    type T = BufReader<FileCursor>;

    fn get_read(&self, offset: u64) -> ParquetResult<Self::T> {
        Ok(BufReader::new(FileCursor { file: Arc::clone(&self.0), offset }))
    }

    fn get_bytes(&self, start: u64, length: usize) -> ParquetResult<Bytes> {
        if start.saturating_add(length as u64) > self.len() {
            return Err(damaged("a page lies beyond the end of the file"));
        }
        let mut bytes = vec![0; length];
        self.0
            .read([(&mut bytes[..], start)])
            .map_err(|error| ParquetError::External(error.into()))?;
        Ok(bytes.into())
    }
}

impl Read for FileCursor {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.file.size().saturating_sub(self.offset).min(buffer.len() as u64) as usize;
        self.file.read([(&mut buffer[..count], self.offset)]).map_err(io::Error::other)?;
        self.offset += count as u64;
        Ok(count)
    }
}
