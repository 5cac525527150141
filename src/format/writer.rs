//! Writes a stream of batches to a file: encoded and compressed in parallel, stored in order.

use std::{
    fs::File,
    io::{self, Seek, Write},
    path::{Path, PathBuf},
};

use super::{
    AtomicFile, Format,
    encoder::{Body, Encoder},
    sidecar_path,
};
use crate::{Batches, Error, Progress, Result, error::require};

/// How to write a file.
#[derive(Debug, Clone, Copy, Default)]
pub struct WriteOptions {
    /// The format, where the extension must not decide.
    pub format: Option<Format>,
    /// Decimals in text. `None`: the shortest digits that read back as the same `f32`.
    pub precision: Option<usize>,
}

/// A file that is ready to be written.
#[derive(Debug)]
pub struct Output {
    file: AtomicFile,
    encoder: Encoder,
    compression: Option<Compression>,
    /// Where the words of a matrix go, unless the file is a pipe or a device.
    sidecar: Option<PathBuf>,
}

/// Files that are complete, and take their names when committed.
#[derive(Debug, Default)]
#[must_use = "the files vanish unless they are committed"]
pub struct Written {
    /// The number of rows in them.
    pub rows: usize,
    files: Vec<AtomicFile>,
    stale: Vec<PathBuf>,
}

impl Written {
    /// Adds files to be committed together with these.
    pub fn add(&mut self, other: impl Into<Self>) {
        let other = other.into();
        self.rows += other.rows;
        self.files.extend(other.files);
        self.stale.extend(other.stale);
    }

    /// Removes an outdated file, if it exists, when these are committed.
    pub fn remove(&mut self, stale: PathBuf) {
        self.stale.push(stale);
    }

    /// Gives the files their names.
    pub fn commit(self) -> Result<()> {
        AtomicFile::commit_all(self.files, &self.stale)
    }
}

impl From<AtomicFile> for Written {
    fn from(file: AtomicFile) -> Self {
        Self { files: vec![file], ..Self::default() }
    }
}

impl Output {
    /// Checks the path and the options. `fallback` is the format for an unknown extension.
    pub fn create(path: &Path, options: &WriteOptions, fallback: Format) -> Result<Self> {
        let extension =
            |path: &Path| path.extension().unwrap_or_default().to_string_lossy().to_lowercase();
        let compression = match extension(path).as_str() {
            "gz" => Some(Compression::Gzip),
            "zst" | "zstd" => Some(Compression::Zstd),
            other @ ("zip" | "bz2" | "xz" | "npz") => {
                return Err(Error::Invalid(format!(
                    "cannot write .{other}; end the name in .gz or .zst to compress"
                )));
            }
            _ => None,
        };
        let inner =
            extension(&if compression.is_some() { path.with_extension("") } else { path.into() });
        let named = Format::ALL.into_iter().find(|format| format.extension() == inner);
        let format = options.format.or(named).unwrap_or(fallback);
        require!(
            format.is_text() || options.precision.is_none(),
            "--precision is for text, and the output is {format}"
        );
        let file = AtomicFile::create(path)?;
        let sidecar = (format.has_sidecar() && file.folder().is_some()).then(|| sidecar_path(path));
        Ok(Self {
            file,
            encoder: Encoder { format, precision: options.precision },
            compression,
            sidecar,
        })
    }

    /// The format that will be written.
    pub fn format(&self) -> Format {
        self.encoder.format
    }

    /// Writes all the rows.
    pub fn write(mut self, batches: Batches, progress: &dyn Progress) -> Result<Written> {
        let (shape, format) = (batches.shape(), self.encoder.format);
        let name = self.file.name().to_owned();
        if format.has_sidecar() && shape.has_words && self.sidecar.is_none() {
            progress.note(&format!(
                "{name}: the words are not written, since {format} keeps them in a second file"
            ));
        } else if self.encoder.needs_words() && !shape.has_words {
            progress
                .note(&format!("{name}: the input has no words, so the rows are numbered from 0"));
        }
        let mut words = self
            .sidecar
            .as_deref()
            .filter(|_| shape.has_words)
            .map(AtomicFile::create)
            .transpose()?;
        let mut spool = None;
        if shape.rows.is_none() && self.encoder.counts_rows() {
            let folder = self.file.folder().map_or_else(std::env::temp_dir, Path::to_owned);
            spool = Some(tempfile::tempfile_in(folder).map_err(Error::io(&name))?);
        }
        let (encoder, compression, with_words) = (self.encoder, self.compression, words.is_some());
        let header = |rows| {
            pack(compression, Body::Bytes(encoder.header(rows, shape))).map_err(Error::io(&name))
        };
        // Held back until the first rows are good, so that a refusal writes nothing to a pipe.
        let mut waiting_header =
            spool.is_none().then(|| header(shape.rows.unwrap_or(0))).transpose()?;

        let mut rows = 0;
        batches.reborrow().tracked("writing", progress).consume(
            |first_row, batch| {
                let refused = |cause| Error::content(&name, cause);
                let lines = with_words
                    .then(|| encoder.sidecar_lines(&batch, first_row))
                    .transpose()
                    .map_err(refused)?;
                let count = batch.rows();
                let body = encoder.body(batch, first_row).map_err(refused)?;
                Ok((count, lines, pack(compression, body).map_err(Error::io(&name))?))
            },
            |(count, lines, body)| {
                rows += count;
                words.iter_mut().zip(lines).try_for_each(|(file, lines)| file.write(&lines))?;
                waiting_header.take().map_or(Ok(()), |header| self.file.write(header.bytes()))?;
                match &mut spool {
                    Some(spool) => spool.write_all(body.bytes()).map_err(Error::io(&name)),
                    None => {
                        // Text goes without, since btrfs does not compress reserved space.
                        if !format.is_text() {
                            self.file.reserve(body.bytes().len());
                        }
                        self.file.write(body.bytes())
                    }
                }
            },
        )?;
        require!(rows > 0, "{name}: there are no rows to write");
        if let Some(mut spool) = spool {
            self.file.write(header(rows)?.bytes())?;
            File::rewind(&mut spool).map_err(Error::io(&name))?;
            self.file.copy_from(&mut spool)?;
        }
        let stale = self.sidecar.filter(|_| words.is_none()).into_iter().collect();
        Ok(Written { rows, files: words.into_iter().chain([self.file]).collect(), stale })
    }
}

#[derive(Debug, Clone, Copy)]
enum Compression {
    Gzip,
    Zstd,
}

/// Compresses a piece on its own. Both formats allow such pieces to follow one another.
fn pack(compression: Option<Compression>, body: Body) -> io::Result<Body> {
    match compression {
        _ if body.bytes().is_empty() => Ok(body),
        None => Ok(body),
        Some(Compression::Gzip) => {
            // Digits have few repeats to find, so higher levels gain little for much time.
            let mut encoder =
                flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::new(2));
            encoder.write_all(body.bytes())?;
            encoder.finish().map(Body::Bytes)
        }
        Some(Compression::Zstd) => {
            let mut compressor = zstd::bulk::Compressor::new(1)?;
            compressor.include_checksum(true)?;
            compressor.compress(body.bytes()).map(Body::Bytes)
        }
    }
}
