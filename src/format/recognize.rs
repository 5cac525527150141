//! Decides which format a file has, and hands it to that format's reader.

use std::{num::NonZeroUsize, path::PathBuf};

use super::{
    Format,
    chunk::Opened,
    columns::Wishes,
    csv::{
        self,
        layout::{has_list_column, is_default_header, numbers_in_a_row},
    },
    detect,
    fields::{
        cells::opens_quote,
        layout::{Line, Sample, best_separator, find_header, usual_width, words},
        lines::BARE_CARRIAGE_RETURNS,
        parse_number::is_number,
    },
    io::source::Source,
    json, npy, parquet, safetensors, text, vecs, word2vec,
};
use crate::{Error, Progress, Remedy, Result, display::counted};

const SEPARATORS: &[u8] = b"\t;,";
/// Room for a JSON object's first key.
const JSON_HEAD: usize = 4096;

/// How to read a file. The defaults suit every ordinary one.
#[derive(Debug, Clone, Default)]
pub struct ReadOptions {
    /// The format, where the content must not decide.
    pub format: Option<Format>,
    /// Read only the first rows.
    pub max_vocab: Option<NonZeroUsize>,
    /// Accept a wrong row count and drop bad rows, with a note for each kind.
    pub repair: bool,
    /// The words of a bare matrix, one a line.
    pub vocab: Option<PathBuf>,
    /// The tensor to read from a safetensors file.
    pub tensor: Option<String>,
    /// The column of a table that holds the vectors, or a range of columns as `FIRST:LAST`.
    pub column: Option<String>,
    /// The column of a table that holds the labels.
    pub id: Option<String>,
    /// Whether a table's first row is a header.
    pub header: Option<bool>,
    /// Whether a table's first column holds labels.
    pub labels: Option<bool>,
    /// Whether a uint8 matrix holds packed bits, and not numbers.
    pub bits: Option<bool>,
    /// Keep the apostrophe before a CSV or TSV label that would be a formula without it.
    pub raw_labels: bool,
    /// Accept a file whose header says 0 rows and that has none, as shards may.
    pub may_be_empty: bool,
    /// Hand on the lines of a pipe whenever it pauses, once they have shown this dimension.
    pub live_dim: Option<usize>,
}

impl ReadOptions {
    fn wishes(&self) -> Wishes<'_> {
        Wishes { column: self.column.as_deref(), id: self.id.as_deref(), labels: self.labels }
    }
}

pub(super) fn open(
    source: Source,
    options: &ReadOptions,
    progress: &dyn Progress,
) -> Result<Opened> {
    let name = source.name.clone();
    let opened = open_any(source, options, progress)?;
    let is_table =
        matches!(opened.format, Format::Csv | Format::Tsv | Format::Parquet | Format::Jsonl);
    let unheeded = options.column.as_ref().map(|_| "column").or(options.id.as_ref().map(|_| "id"));
    match unheeded.filter(|_| !is_table) {
        Some(option) => Err(Error::inapplicable(
            option,
            format!("is for tables, and {name} is {}", opened.format),
        )),
        None => Ok(opened),
    }
}

fn open_any(mut source: Source, options: &ReadOptions, progress: &dyn Progress) -> Result<Opened> {
    let head = source.peek(detect::HEAD)?;
    let (format, impostor) =
        (options.format.or(detect::binary_format(head)), detect::impostor(head));
    if options.tensor.is_some() && format != Some(Format::Safetensors) {
        return Err(Error::inapplicable(
            "tensor",
            format!("is for safetensors files, and {} is not one", source.name),
        ));
    }
    match (format, impostor) {
        (Some(Format::Npy), _) => npy::open(source),
        (Some(Format::Safetensors), _) => safetensors::open(source, options.tensor.as_deref()),
        (Some(Format::Parquet), _) => parquet::open(source, options.wishes()),
        (Some(Format::Fvecs), None) => vecs::open_fvecs(source),
        (Some(Format::Fbin), _) => vecs::open_fbin(source),
        (_, Some(impostor)) => Err(source.error(impostor)),
        _ => open_lines(source.into_text()?, options, progress),
    }
}

/// The formats that start with a line of text.
fn open_lines(
    mut source: Source,
    options: &ReadOptions,
    progress: &dyn Progress,
) -> Result<Opened> {
    if options
        .format
        .map_or(json::is_json(source.peek(JSON_HEAD)?), |format| format == Format::Jsonl)
    {
        return json::open(source, options.wishes());
    }
    let mut sample = Sample::of(&mut source)?;
    if sample.lines().iter().any(|line| SEPARATORS.iter().any(|&by| opens_quote(line.text, by)))
        && options.live_dim.is_none()
    {
        sample = Sample::of_long_records(&mut source)?;
    }
    let lines = sample.lines();
    let Some(&first) = lines.first() else {
        let cause = if source.is_cut() {
            "the compressed stream breaks off at its start"
        } else {
            "the file is empty"
        };
        return Err(source.error(cause));
    };
    let is_object = |line: &Line| json::is_json(line.text) && line.text.ends_with(b"}");
    if options.format.is_none()
        && 2 * lines.iter().filter(|line| is_object(line)).count() >= lines.len()
    {
        return json::open(source, options.wishes());
    }
    if lines.len() == 1 && first.text.iter().filter(|&&byte| byte == b'\r').count() > 1 {
        return Err(source.error(BARE_CARRIAGE_RETURNS));
    }
    let wants_header = matches!(options.format, Some(Format::Vec | Format::Word2vec));
    let may_have_header =
        wants_header || (options.format.is_none() && options.header != Some(false));
    if let Some((header, shape)) = find_header(&lines).filter(|_| may_have_header) {
        let titles = lines.iter().filter(|line| line.start < header.start).count();
        if titles > 0 {
            progress.note(&format!(
                "{}: skipped {} above the header",
                source.name,
                counted(titles, "line")
            ));
        }
        return match options
            .format
            .map_or_else(|| sample.is_binary_after(header), |format| !format.is_text())
        {
            true => word2vec::open(source, header, shape),
            false => text::open_vec(source, &sample, header, shape),
        };
    }
    if wants_header {
        return Err(sample.error(first, "this is not a header of two counts").with(Remedy::Glove));
    }
    let separator = match options.format {
        Some(Format::Glove) => None,
        Some(Format::Tsv) => Some(b'\t'),
        Some(_) => table_separator(&sample, options, SEPARATORS).or(Some(b',')),
        None => table_separator(&sample, options, b"\t; ,"),
    };
    match separator {
        Some(separator) => {
            csv::open(source, &sample, separator, options.header, options.wishes(), progress)
        }
        None => text::open_glove(source, &sample, options.header, options.labels),
    }
}

/// The candidate that separates a table's cells, or `None` for words and numbers between spaces.
fn table_separator(sample: &Sample, options: &ReadOptions, candidates: &[u8]) -> Option<u8> {
    let lines = sample.lines();
    let is_plain = options.column.is_none() && options.id.is_none();
    if is_plain && text::tab_ends_word(&lines) {
        return None;
    }
    let separators = SEPARATORS.iter().copied();
    let by_header = separators.clone().find(|&by| is_default_header(lines[0].text, by));
    let by_list = || separators.clone().find(|&by| has_list_column(sample, by));
    if let Some(separator) = by_header.or_else(by_list) {
        return Some(separator);
    }
    let is_quoted =
        |name: &[u8]| name.len() > 2 && name.starts_with(b"\"") && name.ends_with(b"\"");
    let is_one_column = lines.last().is_some_and(|line| is_number(line.text.trim_ascii()));
    // Text at the end of each row hides the numbers before it.
    let runs: Vec<_> = separators.map(|by| (by, numbers_in_a_row(sample, by))).collect();
    let widest = runs.iter().map(|&(_, run)| run).max().unwrap_or(0);
    let hidden = runs.iter().find(|&&(_, run)| widest > 0 && run == widest).map(|&(by, _)| by);
    match best_separator(&lines, candidates) {
        Some(b' ') if widest > usual_width(&lines, b' ') + 1 => hidden,
        // R's write.table quotes the names in its header.
        Some(b' ') => words(lines[0].text).all(is_quoted).then_some(b' '),
        None => hidden.or(is_one_column.then_some(b',')),
        found => found,
    }
}
