//! Reads the vectors and labels of a Parquet file.

use std::sync::Arc;

use parquet::basic::ConvertedType;

use super::{
    file::{ParquetFile, damaged, guarded},
    leaf::{self, Piece},
    schema,
};
use crate::{
    Error, Result,
    display::quote,
    format::{
        Format,
        chunk::{Chunk, Decoded, Fault, NextChunk, Opened},
        columns::{Choice, Columns, Kind, Wishes},
        fields::{layout::commonest, list},
        io::source::Source,
        table::{Layout, Table},
    },
};

/// The commonest length of a list among this many rows is the dimension.
const SAMPLE_ROWS: usize = 100;

pub(in crate::format) fn open(source: Source, wishes: Wishes) -> Result<Opened> {
    let file = Arc::new(ParquetFile::open(source)?);
    let columns = Columns { place: file.name(), all: schema::columns(&file) };
    let choice = columns.choose(wishes)?;
    if !choice.is_list && wishes.column.is_none() {
        refuse_lists_in_text(&file, &columns)?;
    }
    let dim =
        if choice.is_list { list_length(&file, choice.vector[0])? } else { choice.vector.len() };
    let layout = Layout::Parquet { file: Arc::clone(&file), vector: choice.vector.clone() };
    let element = file.schema().column(file.leaves(choice.vector[0]).start).converted_type();
    Ok(Opened {
        holds_bytes: choice.is_list && element == ConvertedType::UINT_8,
        table: Some(Table::new(&columns, &choice, layout)),
        ..Opened::new(
            Format::Parquet,
            Some(file.rows),
            dim,
            choice.label.is_some(),
            chunks(&file, &choice, dim),
        )
    })
}

/// Vectors that were saved as strings must not lose their place to some other column of numbers.
fn refuse_lists_in_text(file: &Arc<ParquetFile>, columns: &Columns) -> Result<()> {
    for (field, column) in
        columns.all.iter().enumerate().filter(|(_, column)| column.kind == Kind::Text)
    {
        let mut leaf = leaf::open(file, file.leaves(field).start);
        let texts = guarded(file.name(), || Ok(leaf.read(file.rows.min(SAMPLE_ROWS))?.labels()))?;
        let lists =
            texts.iter().filter(|text| text.contains(&b'.') && list::length(text).is_some());
        if 2 * lists.count() > texts.len() {
            let name = quote(column.name.as_deref().unwrap_or_default().as_bytes());
            let cause = format!(
                "{name} holds its vectors as strings\n  save them as lists of numbers, or the table as CSV"
            );
            return Err(Error::content(file.name(), cause));
        }
    }
    Ok(())
}

fn list_length(file: &Arc<ParquetFile>, field: usize) -> Result<usize> {
    let mut leaf = leaf::open(file, file.leaves(field).start);
    let mut left = file.rows;
    guarded(file.name(), || {
        while left > 0 {
            let rows = left.min(SAMPLE_ROWS);
            let lengths =
                leaf.read(rows)?.lengths().into_iter().filter(|&(_, defined)| defined > 0);
            if let Some(length) = commonest(lengths.map(|(entries, _)| entries)) {
                return Ok(length);
            }
            left -= rows;
        }
        // Any width suits a file with no rows.
        if file.rows == 0 { Ok(1) } else { Err(damaged("every vector is null or empty")) }
    })
}

fn chunks(file: &Arc<ParquetFile>, choice: &Choice, dim: usize) -> NextChunk {
    let open = |field: &usize| leaf::open(file, file.leaves(*field).start);
    let mut vector: Vec<_> = choice.vector.iter().map(open).collect();
    let mut label = choice.label.as_ref().map(open);
    let file = Arc::clone(file);
    let mut done = 0;
    Box::new(move |wanted| {
        let rows = done..file.rows.min(done + wanted);
        done = rows.end;
        let (pieces, labels) = guarded(file.name(), || {
            let pieces: Result<Vec<_>, _> =
                vector.iter_mut().map(|leaf| leaf.read(rows.len())).collect();
            Ok((pieces?, label.as_mut().map(|leaf| leaf.read(rows.len())).transpose()?))
        })?;
        let (count, file) = (rows.len(), Arc::clone(&file));
        let decode = move || {
            guarded(file.name(), || {
                let (values, mut faults) = gather(&pieces, count, dim);
                let positions = rows.clone().map(|row| row as u64 + 1).collect();
                let mut decoded = Decoded::binary(None, values, positions, false);
                faults.append(&mut decoded.faults);
                faults.sort_by_key(|(row, _)| *row);
                faults.dedup_by_key(|(row, _)| *row);
                let words = labels.map(|labels| labels.labels());
                let columns = Some(rows.map(usize::to_ne_bytes).collect());
                Ok(Decoded { words, columns, faults, ..decoded })
            })
        };
        Ok(Chunk { rows: count, decode: Box::new(decode) })
    })
}

/// Puts the pieces side by side: one of lists, or one for each coordinate.
fn gather(pieces: &[Box<dyn Piece>], rows: usize, dim: usize) -> (Vec<f32>, Vec<(usize, Fault)>) {
    let width = dim / pieces.len();
    let mut values = Vec::new();
    let mut faults = Vec::new();
    for (index, piece) in pieces.iter().enumerate() {
        let (numbers, lengths) = (piece.numbers(), piece.lengths());
        if width == dim && lengths == vec![(dim, dim); rows] {
            return (numbers, faults);
        }
        values.resize(rows * dim, 0.0);
        let mut rest = &numbers[..];
        for (row, (entries, defined)) in lengths.into_iter().enumerate() {
            let own = rest.split_off(..defined).unwrap_or_default();
            let fault = match defined {
                0 if width == dim => Fault::Damaged("has no vector".into()),
                _ if defined < entries => Fault::Damaged("has a null in its vector".into()),
                _ if entries != width => Fault::Count { found: entries },
                _ => {
                    values[row * dim + index..][..width].copy_from_slice(own);
                    continue;
                }
            };
            faults.push((row, fault));
        }
    }
    (values, faults)
}
