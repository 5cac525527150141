//! `csv` and `tsv`: a row a line, with or without a header row and a first column of labels.
//!
//! ```text
//! ,0,1,2
//! the,0.418,0.24968,-0.41242
//! ",",0.013441,0.23682,-0.16899
//! ```

mod carried;
mod header;
pub(super) mod layout;

use std::sync::{
    Arc,
    atomic::{AtomicUsize, Ordering},
};

use self::layout::TableLayout;
use super::{
    Format,
    chunk::{Fault, NextChunk, Opened},
    columns::Wishes,
    fields::{
        cells::{self, LabelWriter, Splitter},
        layout::Sample,
        lines::{Framing, LineReader, RowParser},
        parse_number::{is_number, parse_clean, parse_fields},
        write_number::NumberWriter,
    },
    formula,
    io::source::Source,
    sink::{Body, Header, Sink},
    table::{Layout, Table},
};
use crate::{Batches, Progress, Remedy, Result, display::counted};

/// Opens a table. `header` says whether it has one, where the user did.
pub(super) fn open(
    mut source: Source,
    sample: &Sample,
    separator: u8,
    header: Option<bool>,
    wishes: Wishes,
    progress: &dyn Progress,
) -> Result<Opened> {
    let layout = TableLayout::of(sample, separator, header, wishes, progress)?;
    let TableLayout { ref columns, ref choice, dim, point, .. } = layout;
    let (has_words, width) = (choice.label.is_some(), columns.all.len());
    source.skip(layout.start as u64)?;
    // In a bare matrix, a row of empty cells is not blank but a row of missing values.
    let blank = Some(if has_words { separator } else { b' ' });
    let framing = Framing { blank, quoted_breaks: Some(separator), ..Framing::default() };
    let mut reader = LineReader::new(source, framing, layout.first_number);

    let is_matrix = !choice.is_list
        && choice.label.is_none_or(|label| label == 0)
        && dim + usize::from(has_words) == width;
    let format = match separator {
        b'\t' if is_matrix && has_words && layout.header.is_none() => Format::Glove,
        b'\t' => Format::Tsv,
        _ => Format::Csv,
    };
    if is_matrix {
        let new_parser = move || Parser { separator, point, has_words, splitter: None };
        let next_chunk = Box::new(move |rows| reader.next_chunk(rows, dim, new_parser));
        let name = |&index: &usize| columns.all[index].name.clone().unwrap_or_default();
        let coordinates: Vec<_> = choice.vector.iter().map(name).collect();
        let has_names =
            coordinates.iter().any(|name| !name.is_empty() && !is_number(name.as_bytes()));
        let named = Layout::Named { label: choice.label.as_ref().map(name), coordinates };
        let table = has_names.then(|| Table::new(columns, choice, named));
        return Ok(Opened { table, ..Opened::new(format, None, dim, has_words, next_chunk) });
    }
    let table =
        Table::new(columns, choice, Layout::Delimited(carried::describe(&layout, separator)));
    let choice = Arc::new(layout.choice);
    let next_chunk: NextChunk = Box::new(move |rows| {
        let choice = Arc::clone(&choice);
        reader.next_chunk(rows, dim, move || carried::Parser::new(choice, width, separator, point))
    });
    Ok(Opened { table: Some(table), ..Opened::new(format, None, dim, has_words, next_chunk) })
}

/// Reads rows of nothing but coordinates, after any label.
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

pub(super) fn write(rows: Batches, separator: u8, sink: &mut Sink) -> Result<usize> {
    if let Some(table) = sink.table.clone()
        && let Layout::Delimited(layout) = &table.layout
    {
        return carried::write(rows, layout, sink);
    }
    let options = sink.options;
    let header = Header::Fixed(header::of_matrix(rows.shape(), separator, sink.table.as_deref()));
    let escaped = AtomicUsize::new(0);
    let count = sink.write_rows(
        rows,
        header,
        |word| cells::holds(word, separator),
        |batch| {
            let labels = LabelWriter::new(separator);
            Ok(Body::Bytes(NumberWriter::new(separator, options.precision).lines(
                &batch,
                |word, out| {
                    if options.raw_labels || !formula::needs_escape(word) {
                        return labels.write(word, out);
                    }
                    escaped.fetch_add(1, Ordering::Relaxed);
                    labels.write(&[b"'", word].concat(), out);
                },
            )))
        },
    )?;
    if let escaped @ 1.. = escaped.into_inner() {
        let (name, labels) = (sink.file.name(), counted(escaped, "label"));
        let note = format!(
            "{name}: {labels} got a leading apostrophe, so that no spreadsheet runs a formula"
        );
        sink.progress.advise(&note, Remedy::RawLabels);
    }
    Ok(count)
}
