//! Writes translations as they are found, as lines or as one JSON object.

use std::{
    io::{IsTerminal, stdout},
    path::Path,
};

use anyhow::Result;
use serde_json::json;

use crate::{Vocab, display::escape, eval::Neighbor, format::AtomicFile};

const JSON_OPENING: &str = "{\n  \"words\": [";

pub struct Printer<'a> {
    from: &'a Vocab,
    to: &'a Vocab,
    output: AtomicFile,
    is_terminal: bool,
    as_json: bool,
    has_entries: bool,
    unknown: Vec<String>,
}

impl<'a> Printer<'a> {
    pub fn new(from: &'a Vocab, to: &'a Vocab, as_json: bool) -> Result<Self> {
        Ok(Self {
            from,
            to,
            output: AtomicFile::create(Path::new("-"))?,
            is_terminal: stdout().is_terminal(),
            as_json,
            has_entries: false,
            unknown: Vec::new(),
        })
    }

    pub fn targets(&self) -> usize {
        self.to.len()
    }

    /// JSON lists the unknown words at its end.
    pub fn add_unknown(&mut self, word: &[u8]) {
        if self.as_json {
            self.unknown.push(escape(word));
        }
    }

    pub fn print(&mut self, rows: &[usize], found: &[Vec<Neighbor>]) -> Result<()> {
        let mut text = Vec::new();
        for (&row, list) in rows.iter().zip(found) {
            let word = self.from.word(row);
            match self.as_json {
                true => self.add_entry(word, list, &mut text),
                false => self.add_lines(word, list, &mut text),
            }
            self.has_entries = true;
        }
        Ok(self.output.write(&text)?)
    }

    pub fn finish(mut self) -> Result<()> {
        if self.as_json {
            let opening = if self.has_entries { "" } else { JSON_OPENING };
            let end = format!("{opening}\n  ],\n  \"unknown\": {}\n}}\n", json!(self.unknown));
            self.output.write(end.as_bytes())?;
        }
        Ok(())
    }

    fn add_entry(&self, word: &[u8], list: &[Neighbor], text: &mut Vec<u8>) {
        let translations = list.iter().map(|one| {
            json!({ "word": escape(self.to.word(one.row)), "score": one.score }).to_string()
        });
        let entry = format!(
            "{}\n    {{\"word\":{},\"translations\":[{}]}}",
            if self.has_entries { "," } else { JSON_OPENING },
            json!(escape(word)),
            translations.collect::<Vec<_>>().join(",")
        );
        text.extend(entry.bytes());
    }

    fn add_lines(&self, word: &[u8], list: &[Neighbor], text: &mut Vec<u8>) {
        for one in list {
            let score = format!("{:.4}\n", one.score).into_bytes();
            text.extend([self.cell(word), self.cell(self.to.word(one.row)), score].join(&b'\t'));
        }
    }

    /// In a file, words keep their bytes, so that an exported dictionary finds them again.
    fn cell(&self, word: &[u8]) -> Vec<u8> {
        if self.is_terminal || word.iter().any(u8::is_ascii_control) {
            escape(word).into_bytes()
        } else if word.starts_with(b"\"") {
            let doubled = word.split(|&byte| byte == b'"').collect::<Vec<_>>().join(&b"\"\""[..]);
            [b"\"", &doubled[..], b"\""].concat()
        } else {
            word.to_vec()
        }
    }
}
