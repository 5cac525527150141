//! Delimited text that has other columns than a label and coordinates, or its vector in one cell.

use std::sync::Arc;

use super::{header, layout::TableLayout};
use crate::{
    Batches, Result, Vocab,
    format::{
        chunk::Fault,
        columns::Choice,
        fields::{
            cells::Splitter, lines::RowParser, list, parse_number::parse_fields,
            write_number::NumberWriter,
        },
        sink::{Body, Header, Sink},
        table::{Delimited, VectorCells, around, before_and_after, carried},
    },
};

pub(super) struct Parser {
    choice: Arc<Choice>,
    width: usize,
    separator: u8,
    point: u8,
    splitter: Splitter,
    columns: Vocab,
}

impl Parser {
    pub fn new(choice: Arc<Choice>, width: usize, separator: u8, point: u8) -> Self {
        let splitter = Splitter::new(separator);
        Self { choice, width, separator, point, splitter, columns: Vocab::default() }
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
        let mut cells = Vec::with_capacity(self.width);
        self.splitter.for_each(&padded[..length], |written, cell| {
            if self.choice.label == Some(cells.len()) {
                word.extend_from_slice(cell);
            }
            cells.push(written);
        });
        while cells.len() > self.width && cells.last().is_some_and(|cell| cell.is_empty()) {
            cells.pop();
        }
        self.columns.push(&without_vector(&cells, &self.choice, self.separator));
        if cells.len() != self.width {
            let (found, width) = (cells.len(), self.width);
            return Err(Fault::Damaged(format!(
                "has {found} cells, but the table has {width} columns"
            )));
        } else if cells.iter().any(|cell| cell.contains(&b'\n') && !cell.ends_with(b"\"")) {
            return Err(Fault::Damaged(
                "has a stray quote, which joins it with later lines".into(),
            ));
        }
        let mut vector = self.choice.vector.iter().map(|&index| unquoted(cells[index]));
        match self.choice.is_list {
            true => list::parse(vector.next().unwrap_or_default(), row),
            false => parse_fields(vector, self.point, row),
        }
    }

    fn has_words(&self) -> bool {
        self.choice.label.is_some()
    }

    fn into_columns(self) -> Option<Vocab> {
        Some(self.columns)
    }
}

fn unquoted(cell: &[u8]) -> &[u8] {
    match cell.trim_ascii() {
        [b'"', inner @ .., b'"'] => inner.trim_ascii(),
        cell => cell,
    }
}

/// The other cells as they are written, before and after the vector's first one.
fn without_vector(cells: &[&[u8]], choice: &Choice, separator: u8) -> Vec<u8> {
    let (mut before, mut after) = (Vec::new(), Vec::new());
    for (index, cell) in cells.iter().enumerate() {
        if index < choice.vector[0] {
            before.extend_from_slice(cell);
            before.push(separator);
        } else if choice.vector.binary_search(&index).is_err() {
            after.push(separator);
            after.extend_from_slice(cell);
        }
    }
    around(&before, &after)
}

/// How to write the table again.
pub(super) fn describe(layout: &TableLayout, separator: u8) -> Delimited {
    let TableLayout { columns, choice, header, example, .. } = layout;
    let mut names = Vec::new();
    if let Some(header) = header {
        Splitter::new(separator).for_each(header.text, |written, _| names.push(written));
        if names.len() + 1 == columns.all.len() {
            names.insert(0, b"");
        }
        names.resize(columns.all.len(), b"");
    }
    let vector = if choice.is_list {
        VectorCells::List {
            name: names.get(choice.vector[0]).copied().unwrap_or_default().to_vec(),
            between: if example.contains(&b',') { b',' } else { b' ' },
            has_brackets: list::inside_brackets(example).is_some(),
        }
    } else {
        VectorCells::Coordinates(
            choice
                .vector
                .iter()
                .map(|&index| columns.all[index].name.clone().unwrap_or_default())
                .collect(),
        )
    };
    let header = header.map(|_| without_vector(&names, choice, separator));
    Delimited { separator, header, vector }
}

pub(super) fn write(rows: Batches, table: &Delimited, sink: &mut Sink) -> Result<usize> {
    let precision = sink.options.precision;
    let (names, between, [opening, closing]) = match table.vector {
        VectorCells::List { ref name, between, has_brackets } => {
            let marks = match (has_brackets, between == table.separator) {
                (true, _) => ["\"[", "]\""],
                (false, true) => ["\"", "\""],
                (false, false) => ["", ""],
            };
            (name.clone(), between, marks)
        }
        VectorCells::Coordinates(ref names) => (
            header::line(&header::coordinates(names, rows.shape()), table.separator),
            table.separator,
            ["", ""],
        ),
    };
    let header = table.header.as_deref().map(before_and_after);
    let header = header.map(|(before, after)| [before, &names, after, b"\n"].concat());
    sink.write_rows(
        rows,
        Header::Fixed(header.unwrap_or_default()),
        |_| true,
        |batch| {
            let mut numbers = NumberWriter::new(between, precision);
            let mut out = Vec::new();
            for (row, others) in batch.each_row().zip(carried(&batch)?.iter()) {
                let (before, after) = before_and_after(others);
                out.extend([before, opening.as_bytes()].concat());
                numbers.write_list(row, &mut out);
                out.extend([closing.as_bytes(), after, b"\n"].concat());
            }
            Ok(Body::Bytes(out))
        },
    )
}
