//! Where a format's writer puts its bytes: encoded and compressed in parallel, stored in order.

use std::{
    io::{self, Seek, Write},
    path::Path,
    sync::Arc,
};

use ndarray::Array2;

use super::{AtomicFile, Format, sidecar, table::Table};
use crate::{
    Batches, Dtype, Embeddings, Error, Progress, Result, Vocab, display::quote, linalg::rows::flat,
};

/// Longer words would break the limit on lines.
const MAX_WORD: usize = 1 << 20;

/// How to write a file.
#[derive(Debug, Clone, Copy, Default)]
pub struct WriteOptions {
    /// The format, where the extension must not decide.
    pub format: Option<Format>,
    /// Decimals in text. `None`: the shortest digits that read back as the same `f32`.
    pub precision: Option<usize>,
    /// Write CSV and TSV labels as they are, also those that a spreadsheet would run as formulas.
    pub raw_labels: bool,
    /// How `npy`, `safetensors` and `parquet` store values. `None`: as the rows call for.
    pub dtype: Option<Dtype>,
}

#[derive(Debug, Clone, Copy)]
pub(super) enum Compression {
    Gzip,
    Zstd,
}

impl Compression {
    /// What a file's name says: how it is compressed, and the extension under that, in lower case.
    pub fn split(path: &Path) -> (Option<Self>, String) {
        let extension =
            |path: &Path| path.extension().unwrap_or_default().to_string_lossy().to_lowercase();
        let compression = match extension(path).as_str() {
            "gz" => Self::Gzip,
            "zst" | "zstd" => Self::Zstd,
            other => return (None, other.into()),
        };
        (Some(compression), extension(&path.with_extension("")))
    }
}

/// A piece of a file. A matrix is written from where it lies, without a copy.
pub(super) enum Body {
    Bytes(Vec<u8>),
    Values(Array2<f32>),
}

impl Body {
    fn bytes(&self) -> &[u8] {
        match self {
            Self::Bytes(bytes) => bytes,
            Self::Values(values) => bytemuck::cast_slice(flat(values)),
        }
    }

    /// Compresses the piece on its own. Both formats allow such pieces to follow one another.
    fn pack(self, compression: Option<Compression>) -> io::Result<Self> {
        match compression.filter(|_| !self.bytes().is_empty()) {
            None => Ok(self),
            Some(Compression::Gzip) => {
                // Digits have few repeats to find, so higher levels gain little for much time.
                let mut encoder =
                    flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::new(2));
                encoder.write_all(self.bytes())?;
                encoder.finish().map(Self::Bytes)
            }
            Some(Compression::Zstd) => {
                let mut compressor = zstd::bulk::Compressor::new(1)?;
                compressor.include_checksum(true)?;
                compressor.compress(self.bytes()).map(Self::Bytes)
            }
        }
    }
}

/// What comes before the rows.
pub(super) enum Header<'a> {
    Fixed(Vec<u8>),
    /// Made from the number of rows.
    Counting(&'a (dyn Fn(usize) -> Vec<u8> + Sync)),
}

pub(super) struct Sink<'a> {
    pub file: AtomicFile,
    /// The sidecar, for a matrix that has words.
    pub words: Option<AtomicFile>,
    pub format: Format,
    pub compression: Option<Compression>,
    pub options: WriteOptions,
    pub dtype: Dtype,
    /// The input's table, if its other columns are to be written.
    pub table: Option<Arc<Table>>,
    /// For a format with no mark of its own: whether the first bytes would be read back as it.
    pub is_recognized: Option<&'a (dyn Fn(Vec<u8>) -> bool + Sync)>,
    pub progress: &'a dyn Progress,
}

impl Sink<'_> {
    /// For a format that lays out its own file.
    pub fn write_bytes(&mut self, bytes: &[u8]) -> Result<()> {
        if self.compression.is_none() {
            return self.file.write(bytes);
        }
        let packed = Body::Bytes(bytes.to_vec()).pack(self.compression);
        self.file.write(packed.map_err(Error::io(self.file.name()))?.bytes())
    }

    /// Writes the header and then what `encode` makes of each batch, and returns the number of
    /// rows. `holds` says whether the format would give a word back unchanged.
    pub fn write_rows(
        &mut self,
        rows: Batches,
        header: Header,
        holds: impl Fn(&[u8]) -> bool + Sync,
        encode: impl Fn(Embeddings) -> Result<Body> + Sync,
    ) -> Result<usize> {
        let Self { format, compression, is_recognized, .. } = *self;
        let (name, with_words) = (self.file.name().to_owned(), self.words.is_some());
        let pack = |body: Body| body.pack(compression).map_err(Error::io(&name));
        let header_for = |count| match &header {
            Header::Fixed(bytes) => bytes.clone(),
            Header::Counting(make) => make(count),
        };
        let promised = rows.shape().rows;
        let mut spool = None;
        if promised.is_none() && matches!(header, Header::Counting(_)) {
            let folder = self.file.folder().map_or_else(std::env::temp_dir, Path::to_owned);
            spool = Some(tempfile::tempfile_in(folder).map_err(Error::io(&name))?);
        }

        let mut count = 0;
        rows.consume(
            |batch, first_row| {
                let words = || batch.words().into_iter().flat_map(Vocab::iter);
                let opens_file = first_row == 0 && (with_words || format == Format::Glove);
                let marked = words().next().filter(|word| opens_file && starts_with_mark(word));
                if let Some(word) = marked.or(words().find(|word| !holds(word) || word.len() > MAX_WORD)) {
                    let cause = format!("{format} would not give back the word {} unchanged", quote(word));
                    return Err(Error::content(&name, cause + "\n  csv and tsv hold the widest range of words"));
                }
                let (rows, lines) = (batch.rows(), batch.words().filter(|_| with_words).map(sidecar::lines));
                let body = encode(batch)?;
                let start = || [&header_for(rows), body.bytes()].concat();
                if first_row == 0 && is_recognized.is_some_and(|check| !check(start())) {
                    let cause = format!("as {format}, the first rows would pass for another format, and not read back unchanged");
                    return Err(Error::content(&name, cause));
                }
                Ok((rows, lines, pack(body)?))
            },
            |(rows, lines, body)| {
                // The header waits for the first good rows, so that a refusal writes nothing to a pipe.
                if count == 0 && spool.is_none() {
                    self.file.write(pack(Body::Bytes(header_for(promised.unwrap_or(0))))?.bytes())?;
                }
                count += rows;
                if let (Some(file), Some(lines)) = (&mut self.words, lines) {
                    file.write(&lines)?;
                }
                if let Some(spool) = &mut spool {
                    return spool.write_all(body.bytes()).map_err(Error::io(&name));
                }
                // btrfs does not compress reserved space, which matters for text.
                if !format.is_text() {
                    self.file.reserve(body.bytes().len());
                }
                self.file.write(body.bytes())
            },
        )?;
        if let Some(mut spool) = spool.filter(|_| count > 0) {
            self.file.write(pack(Body::Bytes(header_for(count)))?.bytes())?;
            spool.rewind().map_err(Error::io(&name))?;
            self.file.copy_from(&mut spool)?;
        }
        Ok(count)
    }
}

/// Whether a word at the start of a file would be taken for a byte-order mark.
fn starts_with_mark(word: &[u8]) -> bool {
    matches!(word, [0xef, 0xbb, 0xbf, ..] | [0xff, 0xfe, ..] | [0xfe, 0xff, ..])
}
