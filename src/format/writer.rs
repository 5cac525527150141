//! Chooses an output's format, and hands the rows to that format's writer.

use std::{
    io::Cursor,
    path::{Path, PathBuf},
    sync::Arc,
};

use super::{
    AtomicFile, Format, Input, ReadOptions, Words, WriteOptions, Written, csv,
    io::source::Source,
    json, npy, parquet, recognize, safetensors,
    sidecar::sidecar_places,
    sink::{Compression, Sink},
    table::Table,
    text, vecs, word2vec,
};
use crate::{
    Batches, Dtype, Error, Progress, Result, Shape, Silent,
    display::{self, escape},
    error::require,
};

/// Extensions behind which other programs expect a format of their own.
const FOREIGN: &str = "arrow bvecs ckpt faiss feather gguf h5 h5ad hdf5 ivecs joblib mat onnx pickle pkl \
    pt pth sqlite xls xlsx";
/// Those of archives, which may hold more than the vectors.
const ARCHIVES: &str = "7z bz2 lz4 npz tar tgz xz zip";

/// A file that is ready to be written.
#[derive(Debug)]
pub struct Output {
    file: AtomicFile,
    format: Format,
    options: WriteOptions,
    compression: Option<Compression>,
    table: Option<Arc<Table>>,
    /// Where the words of a matrix go, and any other place where a reader would look for them.
    /// Empty for a pipe or a device.
    pub(super) sidecars: Vec<PathBuf>,
}

impl Output {
    /// Checks the path and the options. `fallback` is the format for an unknown extension.
    pub fn create(path: &Path, options: &WriteOptions, fallback: Format) -> Result<Self> {
        let (compression, inner) = Compression::split(path);
        let is_among = |list: &str| list.split(' ').any(|known| known == inner);
        if is_among(ARCHIVES) || (is_among(FOREIGN) && options.format.is_none()) {
            let known = Format::ALL.map(Format::extension).join(", .");
            let cause = format!(
                "cannot write .{inner}\n  the formats are .{known}; add .gz or .zst to compress"
            );
            return Err(Error::content(display::path(path), cause));
        }
        let format = options.format.or(Format::of_extension(&inner)).unwrap_or(fallback);
        require!(
            format.has_dtypes() || options.dtype.is_none_or(|dtype| dtype == Dtype::F32),
            Error::inapplicable(
                "dtype",
                format!("is for npy, safetensors and parquet, and the output is {format}")
            )
        );
        require!(
            format.is_text() || options.precision.is_none(),
            Error::inapplicable("precision", format!("is for text, and the output is {format}"))
        );
        let mut file = AtomicFile::create(path)?;
        if !format.is_text() || compression.is_some() {
            file = file.for_binary()?;
        }
        let has_sidecar = format.words() == Words::InSidecar && file.folder().is_some();
        let sidecars = if has_sidecar { sidecar_places(path) } else { Vec::new() };
        Ok(Self { file, format, options: *options, compression, table: None, sidecars })
    }

    /// The format that will be written.
    pub fn format(&self) -> Format {
        self.format
    }

    /// Arranges for the other columns of a table to be written with its rows. Where the format
    /// cannot take them, a note names them, and the rows go on without them.
    pub fn carry<'a>(&mut self, mut input: Input<'a>, progress: &dyn Progress) -> Input<'a> {
        input.batches.reserve(self.format.buffer_bytes());
        let Some(table) = &input.table else { return input };
        // Only labels are escaped for a terminal.
        if table.travels_to(self.format) && !self.file.is_terminal() {
            self.table = Some(Arc::clone(table));
            return input;
        }
        self.leave_columns(input, progress)
    }

    /// Drops a table's other columns, with a note that names them.
    pub fn leave_columns<'a>(&self, input: Input<'a>, progress: &dyn Progress) -> Input<'a> {
        if let Some(others) = input.other_columns() {
            progress.note(&format!("{}: it does not get the columns {others}", self.file.name()));
        }
        input.without_columns()
    }

    /// Writes all the rows.
    pub fn write(self, batches: Batches, progress: &dyn Progress) -> Result<Written> {
        let rows =
            self.with_fitting_words(batches.reborrow(), progress).tracked("writing", progress);
        let Self { file, format, mut options, compression, table, mut sidecars } = self;
        let Shape { dim, has_words, dtype, .. } = rows.shape();
        if matches!(dtype, Dtype::I8 | Dtype::Bits) {
            options.precision.get_or_insert(0);
        }
        let words =
            (has_words && !sidecars.is_empty()).then(|| AtomicFile::create(&sidecars.remove(0)));
        let is_recognized = |start| {
            let source = Source::new(String::new(), Cursor::new(start)).unpacked();
            let opened =
                source.and_then(|source| recognize::open(source, &ReadOptions::default(), &Silent));
            opened.is_ok_and(|opened| (opened.format, opened.dim) == (format, dim))
        };
        let mut sink = Sink {
            file,
            words: words.transpose()?,
            format,
            compression,
            options,
            dtype: if format.has_dtypes() { options.dtype.unwrap_or(dtype) } else { Dtype::F32 },
            table,
            is_recognized: None,
            progress,
        };
        if matches!(format, Format::Glove | Format::Word2vec) {
            sink.is_recognized = Some(&is_recognized);
        }
        let mut written = Written::default();
        written.rows = match format {
            Format::Vec | Format::Glove => text::write(rows, &mut sink),
            Format::Word2vec => word2vec::write(rows, &mut sink),
            Format::Npy => npy::write(rows, &mut sink),
            Format::Safetensors => safetensors::write(rows, &mut sink),
            Format::Csv => csv::write(rows, b',', &mut sink),
            Format::Tsv => csv::write(rows, b'\t', &mut sink),
            Format::Parquet => parquet::write(rows, &mut sink),
            Format::Jsonl => json::write(rows, &mut sink),
            Format::Fvecs => vecs::write_fvecs(rows, &mut sink),
            Format::Fbin => vecs::write_fbin(rows, &mut sink),
        }?;
        require!(written.rows > 0, Error::Empty("rows to write").about(sink.file.name()));

        for stale in sidecars {
            if stale.exists() {
                let stale = display::path(&stale);
                progress.note(&format!("{stale} is removed, since it lists an old matrix's words"));
            }
            written.remove(stale);
        }
        for file in sink.words.into_iter().chain([sink.file]) {
            written.add(file);
        }
        Ok(written)
    }

    /// Numbers, drops or escapes the words, as the format and the file call for.
    fn with_fitting_words<'a>(&self, rows: Batches<'a>, progress: &dyn Progress) -> Batches<'a> {
        let (shape, format) = (rows.shape(), self.format);
        let note = |text: &str| progress.note(&format!("{}: {text}", self.file.name()));
        if !shape.has_words && format.words() == Words::Required {
            note("the input has no words, so the rows are numbered from 0");
            rows.numbered()
        } else if shape.has_words && format.words() == Words::InSidecar && self.sidecars.is_empty()
        {
            note(&format!("the words are not written, since {format} keeps them in a second file"));
            rows.bare()
        } else if self.file.is_terminal() {
            rows.map(shape, |mut batch, _| {
                batch.payload.words = batch.words().map(|words| words.iter().map(escape).collect());
                Ok(batch)
            })
        } else {
            rows
        }
    }
}
