//! Learns from the first records of delimited text where its rows start and what its columns hold.

use std::collections::HashSet;

use crate::{
    Progress, Remedy, Result,
    display::counted,
    format::{
        columns::{Choice, Column, Columns, EITHER, Kind, Wishes},
        fields::{
            cells::{Cells, Splitter},
            layout::{Line, MAX_TITLES, Sample, commonest, decimal_mark, words},
            list,
            parse_number::is_number,
        },
    },
};

/// How spreadsheets, R and pandas write a missing value.
pub(in crate::format) const MISSING: [&[u8]; 9] =
    [b"", b"NA", b"N/A", b"n/a", b"#N/A", b"NULL", b"null", b"None", b"[]"];

pub(super) struct TableLayout<'a> {
    pub columns: Columns<'a>,
    pub choice: Choice,
    pub header: Option<Line<'a>>,
    pub dim: usize,
    /// The decimal mark.
    pub point: u8,
    /// A cell of the first column of the vector.
    pub example: Vec<u8>,
    /// Where the rows start: a byte offset, and a line number.
    pub start: usize,
    pub first_number: u64,
}

fn records<'a>(sample: &'a Sample, separator: u8) -> (Vec<Line<'a>>, Vec<Cells>) {
    let mut splitter = Splitter::new(separator);
    let lines = sample.join_quoted(&sample.lines(), separator);
    let records = lines.iter().map(|line| splitter.cells(line.text)).collect();
    (lines, records)
}

/// Whether, under this separator, most records have a vector in one cell.
pub(in crate::format) fn has_list_column(sample: &Sample, separator: u8) -> bool {
    let (_, records) = records(sample, separator);
    // A bare list must be a cell among others, and must not be the rest of `1,000 0.5 0.25`.
    let is_list = |cell: &[u8], cells: &Cells| {
        let starts_with_fraction = || words(cell).next().is_some_and(|first| first.contains(&b'.'));
        let is_marked = list::inside_brackets(cell).is_some();
        (is_marked || (cells.len() > 1 && starts_with_fraction())) && list::length(cell).is_some()
    };
    let with_list = records.iter().filter(|cells| cells.iter().any(|cell| is_list(cell, cells)));
    3 * with_list.count() > records.len()
}

/// How many numbers most records have under this separator, wherever they stand.
pub(in crate::format) fn numbers_in_a_row(sample: &Sample, separator: u8) -> usize {
    let (_, records) = records(sample, separator);
    let numbers = |cells: &Cells| cells.iter().skip(1).filter(|cell| is_number(cell)).count();
    commonest(records.iter().map(numbers)).unwrap_or(0)
}

/// Whether a line is the header that pandas gives a labelled matrix: `,0,1,2`.
pub(in crate::format) fn is_default_header(line: &[u8], separator: u8) -> bool {
    let cells = Splitter::new(separator).cells(line);
    cells.len() > 1 && cells[0].is_empty() && numbers_columns(&cells, 0)
}

impl<'a> TableLayout<'a> {
    pub fn of(
        sample: &'a Sample,
        separator: u8,
        header: Option<bool>,
        wishes: Wishes,
        progress: &dyn Progress,
    ) -> Result<Self> {
        let (lines, records) = records(sample, separator);
        let has_numbers = |cells: &&Cells| {
            let mut values = cells.iter().rev().take((cells.len().max(2)) - 1);
            values.any(|cell| is_number(cell)) || cells.iter().any(|cell| is_list(cell))
        };
        let Some(mut width) = commonest(records.iter().filter(has_numbers).map(Vec::len)) else {
            return Err(sample.no_rows(lines[0]));
        };

        // Excel's "sep=;" line is one. A header may lack one cell, but no more.
        let is_title = |cells: &&Cells| {
            let numbers = cells.iter().filter(|cell| is_number(cell)).count();
            let is_short = cells.len() + 1 < width && 2 * numbers < cells.len();
            cells.is_empty()
                || (is_short && !cells.iter().any(|cell| is_list(cell)))
                || cells[0].starts_with(b"sep=")
        };
        let titles = records.iter().take_while(is_title).count().min(records.len() - 1);
        if titles > MAX_TITLES {
            let cause = format!("more than {MAX_TITLES} lines stand above the table");
            return Err(sample.error(lines[0], cause));
        } else if titles > 0 {
            let lines = counted(titles, "line");
            progress.note(&format!("{}: skipped {lines} above the table", sample.name));
        }
        let (top_line, top) = (lines[titles], &records[titles]);
        let has_header = header.unwrap_or_else(|| is_header(top, width, &records[titles + 1..]));
        if has_header {
            width = width.max(top.len());
            let is_doubtful = top.iter().skip(1).all(|cell| is_number(cell)) && top.len() > 1;
            if header.is_none() && is_doubtful && !numbers_columns(top, 0) {
                let note = format!("{}: line {} is read as a header", sample.name, top_line.number);
                progress.advise(&note, Remedy::Header(false));
            }
        }

        let rows = records[titles + usize::from(has_header)..].iter();
        let rows: Vec<_> = rows.filter(|cells| !cells.is_empty()).collect();
        let cells_of = |index: usize| -> Vec<&[u8]> {
            rows.iter().map(|cells| cells.get(index).map_or(&[][..], Vec::as_slice)).collect()
        };
        let mut all = Vec::new();
        for index in 0..width {
            // R leaves out the header's first cell.
            let cell = (index + top.len()).checked_sub(width).map_or(&[][..], |at| &top[at]);
            // Only in the first place does an empty name stand for an index.
            let is_named = has_header && (index == 0 || !cell.is_empty());
            let name = is_named.then(|| String::from_utf8_lossy(cell).into_owned());
            let cells = cells_of(index);
            let is_open = index == 0 && wishes.labels.is_none() && wishes.id.is_none();
            let mut kind = kind_of(&cells, has_header);
            if is_open && kind != Kind::Lists && name.as_deref() != Some("") {
                kind = first_kind(&cells, kind)
                    .map_err(|cause| sample.error(top_line, cause).with(Remedy::Labels))?;
            }
            all.push(Column { name, kind });
        }
        let columns = Columns { place: &sample.name, all };
        let choice = columns.choose(wishes)?;

        let first_cells = cells_of(choice.vector[0]);
        let lengths = || first_cells.iter().filter_map(|cell| list::length(cell));
        let dim =
            if choice.is_list { commonest(lengths()).unwrap_or(0) } else { choice.vector.len() };
        if choice.is_list
            && first_cells.iter().any(|cell| cell.windows(3).any(|dots| dots == b"..."))
        {
            let cause = "NumPy cut the vectors short with \"...\", so their values are lost\n  \
                         save the table again, from lists: vector.tolist()";
            return Err(sample.error(top_line, cause));
        }
        let numbers = choice.vector.iter().take(50).flat_map(|&index| cells_of(index));
        let example = first_cells.iter().find(|cell| is_list(cell)).map(|cell| cell.to_vec());
        Ok(Self {
            point: decimal_mark(numbers),
            example: example.unwrap_or_default(),
            header: has_header.then_some(top_line),
            start: if has_header { top_line.next } else { top_line.start },
            first_number: top_line.number + u64::from(has_header),
            columns,
            choice,
            dim,
        })
    }
}

fn is_header(top: &Cells, width: usize, below: &[Cells]) -> bool {
    if top.is_empty() {
        return false;
    } else if !top[0].is_empty() && top.iter().any(|cell| is_fraction(cell) || is_list(cell)) {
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

/// A column with only a few words in it is one of numbers, so that those cells are reported.
fn kind_of(cells: &[&[u8]], has_header: bool) -> Kind {
    let count = |holds: &dyn Fn(&[u8]) -> bool| cells.iter().filter(|cell| holds(cell)).count();
    let present = count(&|cell| !MISSING.contains(&cell));
    // The ends of a list that was split at its commas are damaged numbers, and not text.
    let is_text = |cell: &[u8]| {
        let inner = cell.strip_prefix(b"[").or(cell.strip_suffix(b"]"));
        is_name(cell) && !inner.is_some_and(is_number)
    };
    let texts = count(&is_text);
    if 2 * count(&is_list) > present {
        Kind::Lists
    } else if 2 * texts > present && (has_header || (texts == cells.len() && texts > 1)) {
        Kind::Text
    } else if count(&is_fraction) > 0 {
        Kind::Fractions
    } else {
        let distinct = cells.iter().collect::<HashSet<_>>().len();
        let least = if has_header { cells.len().max(2) } else { 2 };
        if distinct >= least { Kind::Serials } else { Kind::Integers }
    }
}

/// The first column holds labels as soon as one cell of it is not a number.
fn first_kind(cells: &[&[u8]], kind: Kind) -> Result<Kind, &'static str> {
    let others = cells.iter().filter(|cell| !is_number(cell)).count();
    if others == 0 {
        return Ok(kind);
    }
    let holds_a_value = |label: &&&[u8]| words(label).skip(1).last().is_some_and(is_fraction);
    if 2 * cells.iter().filter(holds_a_value).count() > cells.len() {
        return Err("the labels end in numbers, so the file seems to mix two separators");
    }
    let fractions = cells.iter().filter(|cell| is_fraction(cell)).count();
    if fractions > others.max(2) { Err(EITHER) } else { Ok(Kind::Text) }
}

fn is_name(cell: &[u8]) -> bool {
    !is_number(cell) && !MISSING.contains(&cell)
}

/// Without brackets it takes a fraction: `2020 2021` is text.
fn is_list(cell: &[u8]) -> bool {
    let is_marked = || list::inside_brackets(cell).is_some() || cell.contains(&b'.');
    !is_number(cell) && is_marked() && list::length(cell).is_some()
}

/// A number that is not written as an integer.
fn is_fraction(cell: &[u8]) -> bool {
    is_number(cell) && !cell.strip_prefix(b"-").unwrap_or(cell).iter().all(u8::is_ascii_digit)
}
