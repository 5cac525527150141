//! `jsonl`: an object a line. A JSON array of such objects, or one object from label to vector,
//! is read too.
//!
//! ```text
//! {"id": "cat", "vector": [0.5, -0.25], "year": 2020}
//! ```

mod parser;
mod records;

use std::{
    collections::BTreeMap,
    io::{self, BufReader},
    sync::Arc,
};

use self::{
    parser::{Keys, Parser, entries, unquoted},
    records::{Framing, Records},
};
use super::{
    Format,
    chunk::{NextChunk, Opened},
    columns::{Column, Columns, Kind, Wishes},
    fields::{
        layout::{Sample, commonest},
        lines::{self, LineReader, Lines},
        list,
        write_number::NumberWriter,
    },
    io::source::Source,
    sink::{Body, Header, Sink},
    table::{Layout, Table, around, before_and_after, carried},
};
use crate::{Batches, Error, Result, display::escape, stream::PAYLOAD_BYTES};

const SAMPLE_RECORDS: usize = 100;
/// One object whose only key holds one of these is a row, and not a word with its vector.
const VECTOR_NAMES: [&str; 3] = ["vec", "emb", "values"];

/// Whether text starts like JSON, and not like a row whose word is a bracket.
pub(super) fn is_json(head: &[u8]) -> bool {
    let head = head.trim_ascii_start();
    let object = head.strip_prefix(b"[").unwrap_or(head).trim_ascii_start();
    let Some(body) = object.strip_prefix(b"{") else { return false };
    let mut keys = serde_json::Deserializer::from_slice(body).into_iter::<String>();
    let has_key = keys.next().is_some_and(|key| key.is_ok());
    has_key && body[keys.byte_offset()..].trim_ascii_start().starts_with(b":")
}

fn sample_of(head: &[u8], framing: Framing) -> (Vec<Vec<u8>>, io::Result<()>) {
    let mut records = Records::new(head, framing);
    let mut sample = Vec::new();
    while sample.len() < SAMPLE_RECORDS {
        match records.next_record() {
            Ok(Some((_, record))) => sample.push(record),
            outcome => return (sample, outcome.map(drop)),
        }
    }
    (sample, Ok(()))
}

/// Whether the text is, as far as it goes, one object whose values are all lists.
fn is_map(head: &[u8]) -> bool {
    let (records, outcome) = sample_of(head, Framing::Map);
    let pairs: Vec<_> = records.iter().filter_map(|record| entries(record).ok()).collect();
    let is_row =
        matches!(&pairs[..], [only] if VECTOR_NAMES.iter().any(|name| only[0].1.contains(name)));
    let lengths: Vec<_> = pairs.iter().map(|pair| list::length(pair[1].1.as_bytes())).collect();
    outcome.err().is_none_or(|error| error.kind() == io::ErrorKind::UnexpectedEof)
        && !is_row
        && pairs.first().is_some_and(|first| first[1].1.starts_with('['))
        && 2 * lengths.iter().flatten().count() > lengths.len()
}

pub(super) fn open(mut source: Source, wishes: Wishes) -> Result<Opened> {
    let name = source.name.clone();
    let (framing, sample) = sample(&mut source, wishes.column.is_none())?;
    let sample: Vec<_> = sample.iter().filter_map(|record| entries(record).ok()).collect();
    let mut values: Vec<(&str, Vec<&str>)> = Vec::new();
    let mut places = BTreeMap::new();
    for (key, value) in sample.iter().flatten() {
        let place = *places.entry(key).or_insert(values.len());
        if place == values.len() {
            values.push((key, Vec::new()));
        }
        values[place].1.push(value);
    }
    if values.is_empty() {
        return Err(source.error("the JSON does not start with a whole object that has keys"));
    }
    let column = |(key, values): &(&str, Vec<&str>)| Column {
        name: Some((*key).into()),
        kind: kind_of(values),
    };
    let columns = Columns { place: &name, all: values.iter().map(column).collect() };
    let choice = columns.choose(wishes)?;
    let lengths =
        values[choice.vector[0]].1.iter().filter_map(|value| list::length(unquoted(value)));
    let dim = if choice.is_list { commonest(lengths).unwrap_or(0) } else { choice.vector.len() };
    let keys = Arc::new(Keys::new(&values, &choice));

    let new_parser = move || {
        let keys = Arc::clone(&keys);
        move || Parser::new(keys)
    };
    let next_chunk: NextChunk = match framing {
        None => {
            let framing = lines::Framing { blank: Some(b' '), ..lines::Framing::default() };
            let mut reader = LineReader::new(source, framing, 1);
            Box::new(move |rows| reader.next_chunk(rows, dim, new_parser()))
        }
        Some(framing) => {
            let (mut records, name) = (Records::new(BufReader::new(source), framing), name.clone());
            Box::new(move |rows| {
                Ok(next_lines(&mut records, rows, dim, &name)?.into_chunk(dim, new_parser()))
            })
        }
    };
    Ok(Opened {
        table: Some(Table::new(&columns, &choice, Layout::Json)),
        unread: framing.map(|_| "its layout, since JSON is written an object a line".into()),
        ..Opened::new(Format::Jsonl, None, dim, choice.label.is_some(), next_chunk)
    })
}

/// How the records are framed, unless they are lines, and the first of them.
fn sample(source: &mut Source, may_be_map: bool) -> Result<(Option<Framing>, Vec<Vec<u8>>)> {
    /// Room for several records, where the whole file is one line.
    const HEAD: usize = 2 << 20;
    let head = source.peek(HEAD)?;
    let first_line =
        head.trim_ascii_start().split(|&byte| byte == b'\n').next().unwrap_or_default();
    let framing = if first_line.starts_with(b"[") {
        Framing::Array
    } else if may_be_map && is_map(head) {
        Framing::Map
    } else if first_line.trim_ascii() == b"{" {
        Framing::Objects
    } else {
        let lines = Sample::of(source)?;
        return Ok((None, lines.lines().iter().map(|line| line.text.to_vec()).collect()));
    };
    Ok((Some(framing), sample_of(head, framing).0))
}

fn next_lines(
    records: &mut Records<BufReader<Source>>,
    rows: usize,
    dim: usize,
    name: &str,
) -> Result<Lines> {
    /// A number, indented on a line of its own.
    const USUAL_NUMBER: usize = 40;
    let mut lines = Vec::new();
    let mut size = 0;
    while lines.len() < rows && size < PAYLOAD_BYTES + lines.len() * dim * USUAL_NUMBER {
        let record = records.next_record().map_err(|error| {
            let cause = match error.kind() {
                io::ErrorKind::UnexpectedEof => {
                    "the JSON breaks off\n  the download may be incomplete".into()
                }
                _ => format!("the JSON is damaged: {}", escape(error.to_string().as_bytes())),
            };
            Error::content(format!("{name}:{}", records.line), cause)
        })?;
        let Some(record) = record else { break };
        size += record.1.len();
        lines.push(record);
    }
    Ok(Lines::of(lines))
}

fn kind_of(values: &[&str]) -> Kind {
    let is_list = |value: &&str| {
        // A short list in a string may well be text, such as the citation "[1, 2]".
        let is_marked = value.starts_with('[') || (value.starts_with("\"[") && value.contains('.'));
        is_marked && list::length(unquoted(value)).is_some()
    };
    match values.iter().find(|value| **value != "null").map(|value| value.as_bytes()[0]) {
        _ if values.iter().any(is_list) => Kind::Lists,
        Some(b'"') => Kind::Text,
        Some(b'[' | b'{') => Kind::Nested,
        Some(b'-' | b'0'..=b'9') if values.iter().any(|value| value.contains(['.', 'e', 'E'])) => {
            Kind::Fractions
        }
        Some(b'-' | b'0'..=b'9') => Kind::Serials,
        _ => Kind::Other,
    }
}

pub(super) fn write(rows: Batches, sink: &mut Sink) -> Result<usize> {
    let (precision, carries) = (sink.options.precision, sink.table.is_some());
    let holds = |word: &[u8]| str::from_utf8(word).is_ok();
    sink.write_rows(rows, Header::Fixed(Vec::new()), holds, |batch| {
        let others = carries.then(|| carried(&batch)).transpose()?;
        let mut numbers = NumberWriter::new(b',', precision);
        let mut out = Vec::new();
        for (index, row) in batch.each_row().enumerate() {
            let own =
                others.is_none().then(|| own_columns(batch.words().map(|words| words.word(index))));
            let text =
                others.map(|others| others.word(index)).or(own.as_deref()).unwrap_or_default();
            let (before, after) = before_and_after(text);
            out.extend([before, b"["].concat());
            numbers.write_list(row, &mut out);
            out.extend([b"]", after, b"\n"].concat());
        }
        Ok(Body::Bytes(out))
    })
}

/// What stands around a vector that comes from another format.
fn own_columns(word: Option<&[u8]>) -> Vec<u8> {
    let id =
        word.map(|word| format!("\"id\":{},", serde_json::json!(String::from_utf8_lossy(word))));
    around(format!("{{{}\"vector\":", id.unwrap_or_default()).as_bytes(), b"}")
}
