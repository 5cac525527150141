//! Decides from a table's first rows whether it has a header and labels.

use std::collections::HashSet;

use super::fields::{
    cells::{Cells, Splitter},
    layout::{MAX_TITLES, Sample, commonest, decimal_mark, words},
    parse_number::is_number,
};
use crate::{Progress, Remedy, Result, display::counted};

/// How spreadsheets, R and pandas write a missing value.
const MISSING: [&[u8]; 6] = [b"", b"NA", b"N/A", b"#N/A", b"NULL", b"null"];

pub(super) struct TableLayout {
    pub has_header: bool,
    pub has_words: bool,
    pub dim: usize,
    /// The decimal mark.
    pub point: u8,
    /// Where the rows start: a byte offset, and a line number.
    pub start: usize,
    pub first_number: u64,
}

impl TableLayout {
    pub fn of(
        sample: &Sample,
        separator: u8,
        (header, labels): (Option<bool>, Option<bool>),
        progress: &dyn Progress,
    ) -> Result<Self> {
        let mut splitter = Splitter::new(separator);
        let lines = sample.join_quoted(&sample.lines(), separator);
        let records: Vec<Cells> = lines.iter().map(|line| splitter.cells(line.text)).collect();
        let ends_in_number = |cells: &&Cells| cells.last().is_some_and(|cell| is_number(cell));
        let Some(mut width) = commonest(records.iter().filter(ends_in_number).map(Vec::len)) else {
            return Err(sample.error(lines[0], NO_NUMBERS));
        };

        // Excel's "sep=;" line is one. A header may lack one cell, but no more.
        let is_title = |cells: &&Cells| {
            let numbers = cells.iter().filter(|cell| is_number(cell)).count();
            cells.is_empty() || (cells.len() + 1 < width && 2 * numbers < cells.len())
        };
        let titles = records.iter().take_while(is_title).count();
        if titles > MAX_TITLES {
            return Err(sample
                .error(lines[0], format!("more than {MAX_TITLES} lines stand above the table")));
        } else if titles > 0 {
            progress.note(&format!(
                "{}: skipped {} above the table",
                sample.name,
                counted(titles, "line")
            ));
        }
        let (top_line, top) = (lines[titles], &records[titles]);
        let has_header = header.unwrap_or_else(|| is_header(top, width, &records[titles + 1..]));
        if has_header {
            width = width.max(top.len());
            if header.is_none()
                && top[1..].iter().any(|cell| is_number(cell))
                && !numbers_columns(top, 0)
            {
                let note = format!("{}: line {} is read as a header", sample.name, top_line.number);
                progress.advise(&note, Remedy::Header(false));
            }
        }

        let rows: Vec<_> = records[titles + usize::from(has_header)..]
            .iter()
            .filter(|cells| !cells.is_empty())
            .collect();
        let has_words = match labels {
            Some(labels) => labels,
            None if has_header && (top[0].is_empty() || top.len() + 1 == width) => true,
            None => first_column_holds_labels(&rows)
                .map_err(|cause| sample.error(top_line, cause).with(Remedy::Labels))?,
        };
        let dim = width - usize::from(has_words);
        let numbers = rows.iter().flat_map(|cells| cells.iter().skip(width - dim).take(50));
        let (start, first_number) = if has_header {
            (top_line.next, top_line.number + 1)
        } else {
            (top_line.start, top_line.number)
        };
        Ok(Self {
            has_header,
            has_words,
            dim,
            point: decimal_mark(numbers.map(Vec::as_slice)),
            start,
            first_number,
        })
    }
}

pub(super) const NO_NUMBERS: &str = "no row ends in a number, so these are not embeddings\n  a word or label must come first, and only numbers after it";

fn is_header(top: &Cells, width: usize, below: &[Cells]) -> bool {
    if !top[0].is_empty() && top.iter().any(|cell| is_fraction(cell)) {
        // A damaged first row must not vanish as a header.
        return false;
    }
    let is_short_row =
        is_name(&top[0]) && top.len() > 1 && top[1..].iter().all(|cell| is_number(cell));
    let above_fractions = || below.iter().flatten().any(|cell| is_fraction(cell));
    top.iter().skip(usize::from(width > 1)).any(|cell| is_name(cell))
        || top[0].is_empty()
        || (top.len() + 1 == width && !is_short_row)
        || numbers_columns(top, 0)
        || (top.len() > 3 && numbers_columns(top, 1) && above_fractions())
}

/// Whether the cells count up from `first`, perhaps after the name of a column of labels.
fn numbers_columns(top: &Cells, first: usize) -> bool {
    let has_label = top[0].is_empty() || (top.len() > 2 && is_name(&top[0]));
    top[usize::from(has_label)..]
        .iter()
        .zip(first..)
        .all(|(cell, number)| *cell == number.to_string().as_bytes())
}

fn first_column_holds_labels(rows: &[&Cells]) -> Result<bool, &'static str> {
    const EITHER: &str = "the first column may be labels or part of the vectors";
    let column: Vec<&[u8]> = rows.iter().map(|cells| cells[0].as_slice()).collect();
    let others = column.iter().filter(|cell| !is_number(cell)).count();
    if others > 0 {
        let holds_a_value = |label: &&[u8]| words(label).skip(1).last().is_some_and(is_fraction);
        if 2 * column.iter().copied().filter(holds_a_value).count() > column.len() {
            return Err("the labels end in numbers, so the file seems to mix two separators");
        }
        let fractions = column.iter().filter(|cell| is_fraction(cell)).count();
        return if fractions > others.max(2) { Err(EITHER) } else { Ok(true) };
    }
    let like_row_numbers = column.len() > 1
        && !column.iter().any(|cell| is_fraction(cell))
        && column.iter().collect::<HashSet<_>>().len() == column.len()
        && rows.iter().copied().flatten().any(|cell| is_fraction(cell));
    if like_row_numbers { Err(EITHER) } else { Ok(false) }
}

fn is_name(cell: &[u8]) -> bool {
    !is_number(cell) && !MISSING.contains(&cell)
}

/// A number that is not written as an integer.
fn is_fraction(cell: &[u8]) -> bool {
    is_number(cell) && !cell.strip_prefix(b"-").unwrap_or(cell).iter().all(u8::is_ascii_digit)
}
