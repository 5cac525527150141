//! The names above the columns that are written.

use crate::{
    Shape,
    format::{
        columns::split_number,
        fields::cells::LabelWriter,
        formula,
        table::{Layout, Table},
    },
};

/// The input's names, or else the header that pandas writes: column numbers, after an empty cell
/// above any labels.
pub(super) fn of_matrix(shape: Shape, separator: u8, table: Option<&Table>) -> Vec<u8> {
    let (label, names) = match table.map(|table| &table.layout) {
        Some(Layout::Named { label, coordinates: names }) => {
            (label.clone(), coordinates(names, shape))
        }
        _ => (
            shape.has_words.then(String::new),
            (0..shape.dim).map(|column| column.to_string()).collect(),
        ),
    };
    let mut header = line(&Vec::from_iter(label.into_iter().chain(names)), separator);
    header.push(b'\n');
    header
}

/// The input's names while they still hold. Otherwise they are numbered, in its style if it has one.
pub(super) fn coordinates(names: &[String], shape: Shape) -> Vec<String> {
    if let Some(kept) = names.get(..shape.dim).filter(|_| !shape.is_rotated) {
        return kept.to_vec();
    }
    let (prefix, first) =
        split_number(&names[0]).filter(|&(_, first)| first <= 1).unwrap_or(("x", 0));
    (first..first + shape.dim).map(|number| format!("{prefix}{number}")).collect()
}

/// Names as cells, with no line break after them.
pub(super) fn line(names: &[String], separator: u8) -> Vec<u8> {
    let cells = LabelWriter::new(separator);
    let mut line = Vec::new();
    for name in names {
        let escape = if formula::needs_escape(name.as_bytes()) { "'" } else { "" };
        cells.write(format!("{escape}{name}").as_bytes(), &mut line);
        line.push(separator);
    }
    line.pop();
    line
}
