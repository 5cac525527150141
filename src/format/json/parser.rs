//! Takes one JSON object apart into its label, its vector, and what stands around that.

use std::{collections::BTreeMap, sync::Arc};

use memchr::memmem;
use serde_json::value::RawValue;

use crate::{
    Vocab,
    display::escape,
    format::{
        chunk::Fault,
        columns::{Choice, free_vector_name},
        fields::{lines::RowParser, list, parse_number::parse_fields},
        table::around,
    },
};

/// An object's keys and values, in their order.
type Entries<'a> = Vec<(String, &'a str)>;

pub(super) fn entries(record: &[u8]) -> serde_json::Result<Entries<'_>> {
    let object: BTreeMap<String, &RawValue> = serde_json::from_slice(record)?;
    let mut entries: Entries = object.into_iter().map(|(key, value)| (key, value.get())).collect();
    entries.sort_unstable_by_key(|(_, value)| value.as_ptr());
    Ok(entries)
}

/// Some programs write a list as a string.
pub(super) fn unquoted(value: &str) -> &[u8] {
    value.trim_matches('"').as_bytes()
}

pub(super) struct Keys {
    /// Each with its place in the vector.
    vector: BTreeMap<String, usize>,
    is_list: bool,
    /// The key that the vector is written under.
    written: String,
    label: Option<String>,
}

impl Keys {
    pub fn new(columns: &[(&str, Vec<&str>)], choice: &Choice) -> Self {
        let name = |index: usize| columns[index].0.to_owned();
        let written = if choice.is_list {
            name(choice.vector[0])
        } else {
            free_vector_name(|name| columns.iter().any(|(key, _)| *key == name))
        };
        let vector = choice.vector.iter().map(|&index| name(index)).zip(0..).collect();
        Self { vector, is_list: choice.is_list, written, label: choice.label.map(name) }
    }
}

pub(super) struct Parser {
    keys: Arc<Keys>,
    columns: Vocab,
}

impl Parser {
    pub fn new(keys: Arc<Keys>) -> Self {
        Self { keys, columns: Vocab::default() }
    }

    /// Reads a plain list of numbers into `row`, and returns the record with that list emptied.
    /// The JSON parser then need not scan the digits, which makes reading three times as fast.
    fn take_vector(&self, record: &[u8], row: &mut [f32]) -> Option<Vec<u8>> {
        let key = self.keys.written.as_bytes();
        let list_after = |at: usize| {
            record[at + key.len()..].strip_prefix(b"\":")?.trim_ascii_start().strip_prefix(b"[")
        };
        let rest =
            memmem::find_iter(record, key).find_map(list_after).filter(|_| self.keys.is_list)?;
        let (items, after) = rest.split_at(memchr::memchr(b']', rest)?);
        let start = record.len() - rest.len();
        let emptied = [&record[..start], after].concat();
        // The same key may stand in a nested object.
        let is_own = |(name, value): &(String, &str)| {
            *name == self.keys.written && value.as_ptr() == &raw const emptied[start - 1]
        };
        (entries(&emptied).ok()?.iter().any(is_own) && list::parse_plain(items, row))
            .then_some(emptied)
    }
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
        let emptied = self.take_vector(&padded[..length], row);
        let entries = entries(emptied.as_deref().unwrap_or(&padded[..length]));
        let mut vector = vec![&b""[..]; self.keys.vector.len()];
        let (mut before, mut after) = (b"{".to_vec(), Vec::new());
        let mut is_past_vector = false;
        for (key, value) in entries.iter().flatten() {
            if let Some(&place) = self.keys.vector.get(key) {
                vector[place] = unquoted(value);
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
            true if emptied.is_some() => Ok(()),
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
