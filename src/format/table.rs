//! `csv` and `tsv`: a row a line, with or without a header row and a first column of labels.
//!
//! ```text
//! ,0,1,2
//! the,0.418,0.24968,-0.41242
//! ",",0.013441,0.23682,-0.16899
//! ```

use std::collections::HashSet;

use csv_core::{ReadFieldResult, Terminator};

use super::{
    Format,
    chunk::{Fault, Opened},
    layout::{Line, MAX_TITLES, Sample, commonest, decimal_mark},
    lines::{Framing, LineReader, RowParser},
    parse_number::{is_number, parse_clean, parse_fields},
    source::Source,
};
use crate::{Progress, Result, display::counted};

/// How spreadsheets, R and pandas write a missing value.
const MISSING: [&[u8]; 6] = [b"", b"NA", b"N/A", b"#N/A", b"NULL", b"null"];

type Cells = Vec<Vec<u8>>;

/// Opens a table. `header` and `labels` override what the first lines suggest.
pub(super) fn open(
    mut source: Source,
    sample: &Sample,
    separator: u8,
    (header, labels): (Option<bool>, Option<bool>),
    progress: &dyn Progress,
) -> Result<Opened> {
    let mut splitter = Splitter::new(separator);
    let mut records: Vec<(Line, Cells)> =
        sample.lines().into_iter().map(|line| (line, splitter.cells(line.text))).collect();
    records.retain(|(_, cells)| !cells.is_empty());
    let has_numbers = |cells: &&Cells| cells.last().is_some_and(|cell| is_number(cell));
    let widths = records.iter().map(|(_, cells)| cells).filter(has_numbers).map(Vec::len);
    let width = commonest(widths)
        .ok_or_else(|| source.error("no row ends in a number, so these are not embeddings"))?;

    // Excel's "sep=;" line is one. A header may lack one cell, but no more.
    let is_title = |cells: &Cells| {
        cells.len() + 1 < width
            && cells.iter().filter(|cell| is_number(cell)).count() * 2 < cells.len()
    };
    let titles = records.iter().take(MAX_TITLES).take_while(|(_, cells)| is_title(cells)).count();
    if titles > 0 {
        progress.note(&format!(
            "{}: skipped {} above the table",
            source.name,
            counted(titles, "line")
        ));
    }
    let (top_line, top) = &records[titles];
    let has_header = header.unwrap_or_else(|| is_header(top, width));
    let rows: Vec<&Cells> =
        records[titles + usize::from(has_header)..].iter().map(|(_, cells)| cells).collect();
    let unnamed_first_column = has_header && (top[0].is_empty() || top.len() + 1 == width);
    let has_words = match labels {
        Some(labels) => labels,
        None if unnamed_first_column => true,
        None => first_column_holds_labels(&rows).ok_or_else(|| {
            let cause = "the first column may be labels or part of the vectors\n  say which with --labels or --no-labels";
            sample.error(*top_line, cause)
        })?,
    };
    let dim = width - usize::from(has_words);
    let point = decimal_mark(
        rows.iter().flat_map(|cells| cells.iter().skip(width - dim).take(50).map(Vec::as_slice)),
    );

    let (start, first_number) = if has_header {
        (top_line.next, top_line.number + 1)
    } else {
        (top_line.start, top_line.number)
    };
    source.skip(start as u64)?;
    let framing = Framing {
        // In a bare matrix, a row of empty cells is a row of missing values.
        blank: Some(if has_words { separator } else { b' ' }),
        // Tabs with no header may be GloVe text, where a quote is just a word.
        quoted_breaks: has_header || separator != b'\t',
    };
    let mut reader = LineReader::new(source, framing, first_number);
    let new_parser = move || Parser { separator, point, has_words, splitter: None };
    let next_chunk = Box::new(move |rows| reader.next_chunk(rows, dim, new_parser));
    let format = if separator == b'\t' { Format::Tsv } else { Format::Csv };
    Ok(Opened { format, rows: None, dim, has_words, next_chunk })
}

fn is_header(top: &Cells, width: usize) -> bool {
    let counts_up = |cells: &[Vec<u8>]| {
        cells.iter().zip(0..).all(|(cell, n)| *cell == n.to_string().as_bytes())
    };
    let is_name = |cell: &Vec<u8>| !is_number(cell) && !MISSING.contains(&cell.as_slice());
    let names = top.iter().skip(usize::from(width > 1)).filter(|cell| is_name(cell)).count();
    let is_fraction = |cell: &Vec<u8>| is_number(cell) && !is_integer(cell);
    if top.iter().skip(1).filter(|cell| is_fraction(cell)).count() > top.len() / 2 {
        // Mostly measurements: a damaged first row must not vanish as a header.
        return false;
    }
    names > 0
        || top[0].is_empty()
        || top.len() + 1 == width
        || counts_up(top)
        // pandas, with a named index.
        || (top.len() > 2 && is_name(&top[0]) && counts_up(&top[1..]))
}

fn is_integer(cell: &[u8]) -> bool {
    let digits = cell.strip_prefix(b"-").unwrap_or(cell);
    !digits.is_empty() && digits.iter().all(u8::is_ascii_digit)
}

/// `None` if it is ambiguous.
fn first_column_holds_labels(rows: &[&Cells]) -> Option<bool> {
    let column: Vec<&[u8]> = rows.iter().map(|cells| cells[0].as_slice()).collect();
    let (numbers, others): (Vec<&[u8]>, Vec<&[u8]>) =
        column.iter().partition(|cell| is_number(cell));
    if !others.is_empty() {
        let fractions = numbers.iter().filter(|cell| !is_integer(cell)).count();
        let is_damaged_measurement = fractions > others.len() && fractions > 2;
        return (!is_damaged_measurement).then_some(true);
    }
    let like_row_numbers = column.len() > 1
        && column.iter().all(|cell| is_integer(cell))
        && column.iter().collect::<HashSet<_>>().len() == column.len()
        && rows.iter().any(|cells| !cells[1..].iter().all(|cell| is_integer(cell)));
    (!like_row_numbers).then_some(false)
}

/// Splits a record into unquoted cells.
pub(super) struct Splitter {
    separator: u8,
    reader: csv_core::Reader,
}

impl Splitter {
    pub fn new(separator: u8) -> Self {
        let mut builder = csv_core::ReaderBuilder::new();
        Self {
            separator,
            reader: builder.delimiter(separator).terminator(Terminator::Any(b'\n')).build(),
        }
    }

    /// The cells, without the empty ones at the end and with numbers trimmed.
    pub fn cells(&mut self, record: &[u8]) -> Cells {
        let mut cells = self.quoted_cells(record);
        let raw = record.split(|&byte| byte == self.separator);
        // A first field that only starts with a quote is a word from a file without quoting.
        if let Some(first @ [b'"', rest @ ..]) = raw.clone().next()
            && (cells.len() == 1 || (cells.len() == raw.clone().count() && !rest.ends_with(b"\"")))
            && first.len() < record.len()
            && !(cells.len() == 1 && record.ends_with(b"\""))
        {
            cells = raw.map(<[u8]>::to_vec).collect();
        }
        for cell in cells.iter_mut().skip(1) {
            *cell = cell.trim_ascii().to_vec();
        }
        cells.truncate(cells.iter().rposition(|cell| !cell.is_empty()).map_or(0, |last| last + 1));
        cells
    }

    fn quoted_cells(&mut self, record: &[u8]) -> Cells {
        self.reader.reset();
        // A fresh reader would drop a byte-order mark, which here is part of a word.
        self.reader.read_field(b"\n", &mut [0]);
        let (mut rest, mut buffer, mut length) = (record, vec![0; record.len() + 1], 0);
        let mut cells = Vec::new();
        loop {
            let (result, read, written) = self.reader.read_field(rest, &mut buffer[length..]);
            (rest, length) = (&rest[read..], length + written);
            match result {
                ReadFieldResult::InputEmpty => {}
                ReadFieldResult::Field { .. } => {
                    cells.push(buffer[..std::mem::take(&mut length)].to_vec())
                }
                ReadFieldResult::End | ReadFieldResult::OutputFull => return cells,
            }
        }
    }
}

struct Parser {
    separator: u8,
    point: u8,
    has_words: bool,
    /// Costly to build, and clean rows never need it.
    splitter: Option<Splitter>,
}

impl Parser {
    /// The label and where the numbers start, if the label has no quote inside it.
    fn plain_label<'a>(&self, line: &'a [u8]) -> Option<(&'a [u8], usize)> {
        match line {
            _ if !self.has_words => Some((b"", 0)),
            [b'"', rest @ ..] => {
                let end = memchr::memchr(b'"', rest)?;
                (rest.get(end + 1) == Some(&self.separator)).then_some((&rest[..end], end + 3))
            }
            _ => memchr::memchr(self.separator, line).map(|end| (&line[..end], end + 1)),
        }
    }
}

impl RowParser for Parser {
    fn parse(
        &mut self,
        padded: &[u8],
        length: usize,
        word: &mut Vec<u8>,
        row: &mut [f32],
    ) -> Result<(), Fault> {
        let line = &padded[..length];
        let unpadded = line.strip_suffix(&[self.separator]).unwrap_or(line);
        if let Some((label, start)) = self.plain_label(unpadded)
            && self.point != self.separator
            && parse_clean(
                &padded[start..],
                unpadded.len() - start,
                self.separator,
                self.point,
                row,
            )
        {
            word.extend_from_slice(label);
            return Ok(());
        }
        let cells = self.splitter.get_or_insert_with(|| Splitter::new(self.separator)).cells(line);
        let (label, numbers) = cells.split_at(usize::from(self.has_words).min(cells.len()));
        word.extend(label.iter().flatten());
        let mut numbers: Vec<_> = numbers.iter().map(|cell| cell.trim_ascii()).collect();
        if self.separator == b'\t' && numbers.len() > row.len() {
            numbers.retain(|cell| !cell.is_empty());
        }
        if numbers.len() != row.len() {
            return Err(Fault::Count { found: numbers.len() });
        }
        parse_fields(numbers.into_iter(), self.point, row)
    }

    fn has_words(&self) -> bool {
        self.has_words
    }
}

/// The header that pandas writes: column numbers, after an empty cell above any labels.
pub(super) fn header(dim: usize, has_words: bool, separator: u8) -> Vec<u8> {
    let names =
        has_words.then(String::new).into_iter().chain((0..dim).map(|column| column.to_string()));
    let line = names.collect::<Vec<_>>().join(&char::from(separator).to_string());
    format!("{line}\n").into_bytes()
}

/// Writes labels, quoted where they need it.
pub(super) struct LabelWriter(csv_core::Writer);

impl LabelWriter {
    pub fn new(separator: u8) -> Self {
        Self(csv_core::WriterBuilder::new().delimiter(separator).build())
    }

    pub fn write(&self, label: &[u8], out: &mut Vec<u8>) {
        if !self.0.should_quote(label) {
            return out.extend_from_slice(label);
        }
        let mut escaped = vec![0; 2 * label.len()];
        let (_, _, length) = csv_core::quote(label, &mut escaped, b'"', b'\\', true);
        out.extend([b"\"", &escaped[..length], b"\""].concat());
    }
}
