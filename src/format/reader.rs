//! Opens a file of any format as a stream of checked batches.

use std::{
    num::NonZeroUsize,
    path::{Path, PathBuf},
    sync::{
        Arc, Mutex,
        atomic::{AtomicBool, Ordering},
    },
};

use super::{
    Format, Words,
    chunk::{Decoded, Fault, NextChunk, Opened},
    formula,
    io::{commit::hold_commits, source::Source},
    recognize,
    recognize::ReadOptions,
    repair::Repairs,
    sidecar,
    sidecar::Sidecar,
    sink::Compression,
    table::Table,
};
use crate::{
    Batches, Dtype, Embeddings, Error, MAX_DIM, Progress, Remedy, Result, Shape, display,
    display::{counted, quote, thousands},
    parallel::lock,
    stream::{BATCH_ROWS, Job, ZeroRows},
};

const MAX_ROWS: usize = u32::MAX as usize;

/// An open file.
pub struct Input<'a> {
    /// The format that it turned out to have.
    pub format: Format,
    /// Its rows.
    pub batches: Batches<'a>,
    pub(super) path: PathBuf,
    /// The word list of a bare matrix.
    pub(super) words_path: Option<PathBuf>,
    /// What else the file holds, in words.
    pub(super) unread: Option<String>,
    pub(super) table: Option<Arc<Table>>,
}

impl<'a> Input<'a> {
    /// Which columns of a table are read, in words, unless it is a plain matrix.
    pub fn columns_used(&self) -> Option<&str> {
        self.table.as_deref().map(|table| table.summary.as_str())
    }

    /// The columns of a table that are neither vector nor label, in words, if there are any.
    pub fn other_columns(&self) -> Option<&str> {
        self.table.as_deref()?.others.as_deref()
    }

    /// Leaves a table's other columns behind, for a job that does not write them.
    pub fn without_columns(self) -> Self {
        let shape = self.batches.shape();
        let batches = self.batches.map(shape, |mut batch, _| {
            batch.payload.columns = None;
            Ok(batch)
        });
        Self { batches, table: None, ..self }
    }

    /// Starts to count the rows that are all zero, as they are read.
    pub fn count_zero_rows(self) -> (Self, ZeroRows) {
        let (batches, zero_rows) = self.batches.count_zero_rows(&display::path(&self.path));
        (Self { batches, ..self }, zero_rows)
    }
}

/// Opens a file and reads its header. The rows are read as the stream is consumed.
pub fn open<'a>(
    path: &Path,
    options: &ReadOptions,
    progress: &'a dyn Progress,
) -> Result<Input<'a>> {
    // Opening a pipe can wait for ever, which must not hold up others.
    let is_pipe = path == "-" || path.metadata().is_ok_and(|file| !file.is_file());
    let _no_commits = if is_pipe { None } else { hold_commits(path) };
    let (compression, extension) = Compression::split(path);
    let unmarked = Format::of_extension(&extension)
        .filter(|format| matches!(format, Format::Fvecs | Format::Fbin));
    let options = &ReadOptions { format: options.format.or(unmarked), ..options.clone() };
    let source = match options.live_dim {
        // Their first count may be spelled like the mark of gzip.
        _ if unmarked.is_some() && compression.is_none() => Source::raw(path),
        Some(dim) => Source::live(path, dim),
        None => Source::open(path),
    }?;
    let (name, cut) = (source.name.clone(), source.cut_flag());
    let opened = recognize::open(source, options, progress)?;
    check_limits(&opened).map_err(|cause| Error::content(&name, cause))?;

    let Opened { format, rows, dim, has_words, holds_bytes, next_chunk, restart, unread, table } =
        opened;
    if holds_bytes && options.bits.is_none() {
        return Err(
            Error::content(name, "uint8 values may be packed bits or numbers").with(Remedy::Bits)
        );
    }
    let words_path = match &options.vocab {
        None if format.words() == Words::InSidecar && path != "-" => sidecar::find(path, progress)?,
        given => given.clone(),
    };
    if has_words && words_path.is_some() {
        return Err(Error::inapplicable(
            "vocab",
            format!("is for a bare matrix, but {name} has words"),
        ));
    }
    if let Some(path) = options.vocab.as_deref().filter(|path| path.is_file()) {
        sidecar::refuse_columns(path)?;
    }
    let limit = options
        .max_vocab
        .map(NonZeroUsize::get)
        .filter(|&limit| options.repair || rows.is_none_or(|rows| limit < rows));
    let shape = Shape {
        rows: rows.filter(|_| !options.repair).map(|rows| limit.unwrap_or(rows)),
        dim,
        has_words: has_words || words_path.is_some(),
        is_rotated: false,
        dtype: Dtype::F32,
        buffer_bytes: format.buffer_bytes(),
    };
    let repairs = options.repair.then(Mutex::default);
    let file = Arc::new(File {
        name,
        format,
        rows,
        dim,
        repairs,
        progress,
        may_be_empty: options.may_be_empty,
        has_words: shape.has_words,
        unescapes: matches!(format, Format::Csv | Format::Tsv) && has_words && !options.raw_labels,
    });
    let sidecar_path = words_path.clone();
    let stream = move |next_chunk| {
        let sidecar = sidecar_path.as_deref().map(Sidecar::open).transpose()?;
        let (file, cut) = (Some(Arc::clone(&file)), Arc::clone(&cut));
        Ok(Reader { file, next_chunk, sidecar, cut, limit, rows_read: 0 })
    };
    let mut batches = Batches::new(shape, stream(next_chunk)?);
    // Repairs must be reported only once, and a pipe gives its words only once.
    let can_repeat =
        !options.repair && words_path.as_ref().is_none_or(|path| path != "-" && path.is_file());
    if let Some(restart) = restart.filter(|_| can_repeat) {
        batches = batches.with_restart(move || match stream(restart()) {
            Ok(reader) => Box::new(reader),
            Err(error) => Box::new([Job::failed(error)].into_iter()),
        });
    }
    if holds_bytes && options.bits == Some(true) {
        batches = batches.unpack_bits().map_err(|error| error.about(display::path(path)))?;
    }
    let unread =
        unread.or(limit.map(|limit| format!("any rows after the first {}", thousands(limit))));
    Ok(Input { format, batches, path: path.into(), words_path, unread, table })
}

fn check_limits(opened: &Opened) -> Result<(), String> {
    if opened.dim == 0 {
        return Err("the vectors have no dimensions".into());
    }
    let over = |count: usize, noun, limit| {
        format!("{} are more than the limit of {}", counted(count, noun), thousands(limit))
    };
    match opened.rows {
        _ if opened.dim > MAX_DIM => Err(over(opened.dim, "dimension", MAX_DIM)),
        Some(rows) if rows > MAX_ROWS => Err(over(rows, "row", MAX_ROWS)),
        _ => Ok(()),
    }
}

/// The serial half of reading: cuts chunks, and checks the count at the end.
struct Reader<'a> {
    /// `None` once the stream has ended.
    file: Option<Arc<File<'a>>>,
    next_chunk: NextChunk,
    sidecar: Option<Sidecar>,
    cut: Arc<AtomicBool>,
    limit: Option<usize>,
    rows_read: usize,
}

impl<'a> Iterator for Reader<'a> {
    type Item = Job<'a>;

    fn next(&mut self) -> Option<Job<'a>> {
        let file = self.file.take()?;
        self.next_job(file).unwrap_or_else(|error| Some(Job::failed(error)))
    }
}

impl<'a> Reader<'a> {
    fn next_job(&mut self, file: Arc<File<'a>>) -> Result<Option<Job<'a>>> {
        let first_row = self.rows_read;
        let left_in_block = BATCH_ROWS - first_row % BATCH_ROWS;
        let mut wanted =
            self.limit.map_or(left_in_block, |limit| left_in_block.min(limit - first_row));
        if wanted == 0 {
            // Only the whole count shows that the first words belong to the first rows.
            if let (Some(sidecar), Some(rows)) = (&mut self.sidecar, file.rows) {
                sidecar.finish(rows)?;
            }
            return Ok(None);
        }
        let words = self.sidecar.as_mut().map(|sidecar| sidecar.next_words(wanted)).transpose()?;
        if let Some(words) = words.as_ref().filter(|words| !words.is_empty()) {
            wanted = words.len();
        }
        let chunk = (self.next_chunk)(wanted)?;
        if chunk.rows == 0 {
            return self.finish(&file).map(|()| None);
        }
        self.rows_read += chunk.rows;
        if let Some(sidecar) = &mut self.sidecar
            && words.as_ref().is_some_and(|words| words.is_empty())
        {
            sidecar.finish(file.rows.unwrap_or(0).max(self.rows_read))?;
        }
        // Bare rows may be numbered later, so the stream must know at once how many are kept.
        let recounts = file.repairs.is_some() && !file.has_words;
        self.file = Some(Arc::clone(&file));
        let run = move || {
            let decoded = (chunk.decode)().map_err(|error| file.name_in(error))?;
            let words = words.map(|words| words.iter().take(chunk.rows).collect());
            file.accept(Decoded { words: words.or(decoded.words), ..decoded }, first_row)
        };
        let mut job = Job::new(chunk.rows, run);
        if recounts {
            let batch = (job.run)()?;
            job = Job::new(batch.rows(), || Ok(batch));
        }
        Ok(Some(Job { continues: left_in_block < BATCH_ROWS, ..job }))
    }

    fn finish(&mut self, file: &File) -> Result<()> {
        let (found, cut) = (self.rows_read, self.cut.load(Ordering::Relaxed));
        let rows = counted(found, "row");
        let problem = match file.rows {
            Some(promised) if found == 0 && promised > 0 => {
                let cause =
                    format!("there is only a header, which says {}", counted(promised, "row"));
                return Err(Error::content(
                    &file.name,
                    cause + "\n  the download may be incomplete",
                ));
            }
            Some(0) if found == 0 && file.may_be_empty => return Ok(()),
            _ if found == 0 => {
                return Err(Error::content(&file.name, "there is only a header, and no rows"));
            }
            Some(promised) if promised != found => {
                format!(
                    "the header says {}, but the file has {}",
                    counted(promised, "row"),
                    thousands(found)
                )
            }
            _ if cut => format!("the compressed stream breaks off after {rows}"),
            _ => return self.sidecar.as_mut().map_or(Ok(()), |sidecar| sidecar.finish(found)),
        };
        if file.repairs.is_some() {
            file.progress.note(&format!("{}: {problem}", file.name));
            return Ok(());
        }
        let reason = match file.rows {
            Some(promised) if found > promised => {
                "files may have been joined, or the header is stale"
            }
            _ => "the download may be incomplete",
        };
        Err(Error::content(&file.name, format!("{problem}\n  {reason}"))
            .with(Remedy::KeepRows(rows)))
    }
}

/// The parallel half: judges decoded rows.
struct File<'a> {
    name: String,
    format: Format,
    rows: Option<usize>,
    dim: usize,
    repairs: Option<Mutex<Repairs>>,
    progress: &'a dyn Progress,
    may_be_empty: bool,
    has_words: bool,
    unescapes: bool,
}

impl File<'_> {
    /// Adds the file's name to a place that lacks it.
    fn name_in(&self, mut error: Error) -> Error {
        if let Error::Content { place, .. } = &mut error
            && !place.starts_with(&self.name)
        {
            *place = format!("{}: {place}", self.name);
        }
        error
    }

    /// What a row's position counts.
    fn unit(&self) -> &'static str {
        match self.format {
            Format::Parquet => "row",
            format if format.is_text() => "line",
            _ => "byte",
        }
    }

    fn accept(&self, mut decoded: Decoded, first_row: usize) -> Result<Embeddings> {
        if let Some(words) = decoded.words.as_mut().filter(|_| self.unescapes) {
            *words = words.iter().map(formula::unescape).collect();
        }
        match (&self.repairs, decoded.faults.first()) {
            (Some(repairs), _) => Ok(lock(repairs).salvage(decoded, self.dim)),
            (None, Some((row, fault))) => Err(self.explain(&decoded, *row, first_row + row, fault)),
            (None, None) => Ok(decoded.take_rows(self.dim)),
        }
    }

    fn explain(&self, decoded: &Decoded, row: usize, rows_before: usize, fault: &Fault) -> Error {
        let position = decoded.positions[row];
        let (place, here) = match self.format.is_text() {
            true => (format!("{}:{position}", self.name), "on this line"),
            false => (format!("{}: {} {position}", self.name, self.unit()), "in this row"),
        };
        let subject = match &decoded.words {
            Some(words) if !words.word(row).is_empty() => quote(words.word(row)),
            _ => format!("row {}", thousands(rows_before + 1)),
        };
        let norm = if self.rows.is_some() && self.format != Format::Parquet {
            "the header says"
        } else {
            "the other rows have"
        };
        let cause = format!("{subject} {}", fault.describe(&format!("{norm} {}", self.dim)));
        let error = |remark: &str| Error::content(&place, format!("{cause}{remark}"));
        match fault {
            Fault::Cut(_) => {
                let of = self.rows.map_or(String::new(), |rows| format!(" of {}", thousands(rows)));
                error(&format!("\n  the file ends {here}, so the download may be incomplete"))
                    .with(Remedy::KeepRows(counted(rows_before, "whole row") + &of))
            }
            Fault::Count { found } if *found > self.dim && decoded.columns.is_none() => {
                error("\n  two lines may have run together, or the word holds a number")
                    .with(Remedy::DropRows)
            }
            Fault::NotANumber { text, .. }
                if rows_before == 0
                    && position == 1
                    && !text.is_empty()
                    && decoded.columns.is_none() =>
            {
                error("").with(Remedy::Header(true))
            }
            Fault::BrokenWord => error("\n  the header's dimension may be wrong"),
            _ => error("").with(Remedy::DropRows),
        }
    }
}

/// The account of repairs is complete only when the last chunk, on whichever thread, is done.
impl Drop for File<'_> {
    fn drop(&mut self) {
        let unit = self.unit();
        for repairs in self.repairs.iter() {
            lock(repairs)
                .report(unit)
                .for_each(|line| self.progress.note(&format!("{}: {line}", self.name)));
        }
    }
}
