//! `jsonl`: an object a line. A JSON array of such objects, or one object from label to vector,
//! is read too.
//!
//! ```text
//! {"id": "cat", "vector": [0.5, -0.25], "year": 2020}
//! ```

mod records;

use std::{
    collections::BTreeMap,
    io::{self, BufReader},
    sync::Arc,
};

use serde_json::value::RawValue;

use self::records::{Framing, Records};
use super::{
    Format,
    chunk::{Fault, NextChunk, Opened},
    columns::{Choice, Column, Columns, Kind, Wishes},
    fields::{
        layout::{Sample, commonest},
        lines::{self, LineReader, Lines, RowParser},
        list,
        parse_number::parse_fields,
        write_number::NumberWriter,
    },
    io::source::Source,
    sink::{Body, Header, Sink},
    table::{Layout, Table, around, before_and_after, carried},
};
use crate::{Batches, Error, Result, Vocab, display::escape, stream::PAYLOAD_BYTES};

const SAMPLE_RECORDS: usize = 100;
/// One object with one such key is a row, and not a word with its vector.
const VECTOR_NAMES: [&str; 3] = ["vector", "embedding", "values"];

/// An object's keys and values, in their order.
type Entries<'a> = Vec<(String, &'a str)>;

fn entries(record: &[u8]) -> serde_json::Result<Entries<'_>> {
    let object: BTreeMap<String, &RawValue> = serde_json::from_slice(record)?;
    let mut entries: Entries = object.into_iter().map(|(key, value)| (key, value.get())).collect();
    entries.sort_unstable_by_key(|(_, value)| value.as_ptr());
    Ok(entries)
}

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
        matches!(&pairs[..], [only] if VECTOR_NAMES.contains(&only[0].1.trim_matches('"')));
    let lengths: Vec<_> = pairs.iter().map(|pair| list::length(pair[1].1.as_bytes())).collect();
    outcome.err().is_none_or(|error| error.kind() == io::ErrorKind::UnexpectedEof)
        && !is_row
        && pairs.first().is_some_and(|first| first[1].1.starts_with('['))
        && 2 * lengths.iter().flatten().count() > lengths.len()
}

pub(super) fn open(mut source: Source, wishes: Wishes) -> Result<Opened> {
    let name = source.name.clone();
    let (framing, sample) = sample(&mut source)?;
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
        values[choice.vector[0]].1.iter().filter_map(|value| list::length(value.as_bytes()));
    let dim = if choice.is_list { commonest(lengths).unwrap_or(0) } else { choice.vector.len() };
    let keys = Arc::new(Keys::new(&values, &choice));

    let new_parser = move || {
        let keys = Arc::clone(&keys);
        move || Parser { keys, columns: Vocab::default() }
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
fn sample(source: &mut Source) -> Result<(Option<Framing>, Vec<Vec<u8>>)> {
    /// Room for several records, where the whole file is one line.
    const HEAD: usize = 2 << 20;
    let head = source.peek(HEAD)?;
    let first_line =
        head.trim_ascii_start().split(|&byte| byte == b'\n').next().unwrap_or_default();
    let framing = if first_line.starts_with(b"[") {
        Framing::Array
    } else if is_map(head) {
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
    let is_list = |value: &&str| value.starts_with('[') && list::length(value.as_bytes()).is_some();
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

struct Keys {
    /// Each with its place in the vector.
    vector: BTreeMap<String, usize>,
    is_list: bool,
    /// The key that the vector is written under.
    written: String,
    label: Option<String>,
}

impl Keys {
    fn new(columns: &[(&str, Vec<&str>)], choice: &Choice) -> Self {
        let name = |index: usize| columns[index].0.to_owned();
        let mut written = if choice.is_list { name(choice.vector[0]) } else { "vector".into() };
        while !choice.is_list && columns.iter().any(|(key, _)| *key == written) {
            written.push('_');
        }
        let vector = choice.vector.iter().map(|&index| name(index)).zip(0..).collect();
        Self { vector, is_list: choice.is_list, written, label: choice.label.map(name) }
    }
}

struct Parser {
    keys: Arc<Keys>,
    columns: Vocab,
}

fn write_key(key: &str, out: &mut Vec<u8>) {
    serde_json::to_writer(&mut *out, key).expect("a Vec takes every write");
    out.push(b':');
}

impl RowParser for Parser {
    fn parse(
        &mut self,
        padded: &[u8],
        length: usize,
        word: &mut Vec<u8>,
        row: &mut [f32],
    ) -> Result<(), Fault> {
        let entries = entries(&padded[..length]);
        let mut vector = vec![&b""[..]; self.keys.vector.len()];
        let (mut before, mut after) = (b"{".to_vec(), Vec::new());
        let mut is_past_vector = false;
        for (key, value) in entries.iter().flatten() {
            if let Some(&place) = self.keys.vector.get(key) {
                vector[place] = value.as_bytes();
                is_past_vector = true;
                continue;
            }
            if self.keys.label.as_ref() == Some(key) && *value != "null" {
                let text = serde_json::from_str::<String>(value);
                word.extend_from_slice(text.as_deref().unwrap_or(value).as_bytes());
            }
            let mut entry = Vec::new();
            write_key(key, &mut entry);
            entry.extend_from_slice(value.as_bytes());
            match is_past_vector {
                true => after.extend([b",", &entry[..]].concat()),
                false => before.extend([&entry[..], b","].concat()),
            }
        }
        write_key(&self.keys.written, &mut before);
        after.push(b'}');
        self.columns.push(&around(&before, &after));
        if let Err(error) = entries {
            let cause = error.to_string().replace(" at line 1 column", " at column");
            return Err(Fault::Damaged(format!(
                "is not a JSON object: {}",
                escape(cause.as_bytes())
            )));
        }
        match self.keys.is_list {
            true => list::parse(vector[0], row),
            false => parse_fields(vector.into_iter(), b'.', row),
        }
    }

    fn has_words(&self) -> bool {
        self.keys.label.is_some()
    }

    fn into_columns(self) -> Option<Vocab> {
        Some(self.columns)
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
