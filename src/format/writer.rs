//! Writes a stream of batches to a file: encoded and compressed in parallel, stored in order.

use std::{
    fs::File,
    io::{self, Seek, Write},
    path::{Path, PathBuf},
};

use super::{
    AtomicFile, Format, Written,
    encoder::{Body, Encoder},
    sidecar::sidecar_places,
};
use crate::{Batches, Error, Progress, Result, display, error::require};

/// How to write a file.
#[derive(Debug, Clone, Copy, Default)]
pub struct WriteOptions {
    /// The format, where the extension must not decide.
    pub format: Option<Format>,
    /// Decimals in text. `None`: the shortest digits that read back as the same `f32`.
    pub precision: Option<usize>,
    /// Write CSV and TSV labels as they are, also those that a spreadsheet would run as formulas.
    pub raw_labels: bool,
}

/// A file that is ready to be written.
#[derive(Debug)]
pub struct Output {
    file: AtomicFile,
    encoder: Encoder,
    compression: Option<Compression>,
    /// Where the words of a matrix go, and any other place where a reader would look for them.
    /// Empty for a pipe or a device.
    sidecars: Vec<PathBuf>,
}

/// Extensions that other programs expect their own format behind.
const FOREIGN: [&str; 27] = [
    "7z", "arrow", "bvecs", "bz2", "faiss", "fbin", "feather", "fvecs", "gguf", "h5", "hdf5",
    "ivecs", "json", "jsonl", "lz4", "mat", "npz", "onnx", "parquet", "pickle", "pkl", "pt", "pth",
    "tar", "xlsx", "xz", "zip",
];

impl Output {
    /// Checks the path and the options. `fallback` is the format for an unknown extension.
    pub fn create(path: &Path, options: &WriteOptions, fallback: Format) -> Result<Self> {
        let extension =
            |path: &Path| path.extension().unwrap_or_default().to_string_lossy().to_lowercase();
        let compression = match extension(path).as_str() {
            "gz" => Some(Compression::Gzip),
            "zst" | "zstd" => Some(Compression::Zstd),
            _ => None,
        };
        let inner =
            extension(&if compression.is_some() { path.with_extension("") } else { path.into() });
        let named = Format::ALL.into_iter().find(|format| format.extension() == inner);
        require!(
            !FOREIGN.contains(&inner.as_str()) || options.format.is_some(),
            "cannot write .{inner}\n  the formats are .{}, and .gz or .zst after any of them compresses it",
            Format::ALL.map(Format::extension).join(", .")
        );
        let format = options.format.or(named).unwrap_or(fallback);
        require!(
            format.is_text() || options.precision.is_none(),
            "--precision is for text, and the output is {format}"
        );
        let mut file = AtomicFile::create(path)?;
        if !format.is_text() || compression.is_some() {
            file = file.for_binary()?;
        }
        let has_sidecar = format.has_sidecar() && file.folder().is_some();
        let sidecars = if has_sidecar { sidecar_places(path) } else { Vec::new() };
        let encoder = Encoder {
            format,
            precision: options.precision,
            escapes_formulas: matches!(format, Format::Csv | Format::Tsv) && !options.raw_labels,
            for_terminal: file.is_terminal(),
        };
        Ok(Self { file, encoder, compression, sidecars })
    }

    /// Whether the rows go straight to a pipe or a device, where they cannot be taken back.
    pub fn is_direct(&self) -> bool {
        self.file.folder().is_none()
    }

    pub(super) fn sidecars(&self) -> &[PathBuf] {
        &self.sidecars
    }

    /// The format that will be written.
    pub fn format(&self) -> Format {
        self.encoder.format
    }

    /// Writes all the rows.
    pub fn write(mut self, batches: Batches, progress: &dyn Progress) -> Result<Written> {
        let (shape, format) = (batches.shape(), self.encoder.format);
        let name = self.file.name().to_owned();
        if format.has_sidecar() && shape.has_words && self.sidecars.is_empty() {
            progress.note(&format!(
                "{name}: the words are not written, since {format} keeps them in a second file"
            ));
        } else if self.encoder.needs_words() && !shape.has_words {
            progress
                .note(&format!("{name}: the input has no words, so the rows are numbered from 0"));
        }
        let mut words = self
            .sidecars
            .first()
            .filter(|_| shape.has_words)
            .map(|path| AtomicFile::create(path))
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
        let mut notable = 0;
        batches.reborrow().tracked("writing", progress).consume(
            |first_row, batch| {
                let refused = |cause| Error::content(&name, cause);
                let lines = with_words
                    .then(|| encoder.sidecar_lines(&batch, first_row))
                    .transpose()
                    .map_err(refused)?;
                let count = (batch.rows(), encoder.notable_words(&batch));
                let body = encoder.body(batch, first_row).map_err(refused)?;
                Ok((count, lines, pack(compression, body).map_err(Error::io(&name))?))
            },
            |((count, notable_here), lines, body)| {
                rows += count;
                notable += notable_here;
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
        if notable > 0 {
            progress.note(&format!("{name}: {}", encoder.remark(notable)));
        }
        let mut written = Written::default();
        written.rows = rows;
        for stale in self.sidecars.into_iter().skip(usize::from(with_words)) {
            if stale.exists() {
                let stale = display::path(&stale);
                progress.note(&format!("{stale} is removed, since it lists an old matrix's words"));
            }
            written.remove(stale);
        }
        for file in words.into_iter().chain([self.file]) {
            written.add(file);
        }
        Ok(written)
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
