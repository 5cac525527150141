//! Cuts JSON that is not one object a line into records: an array of objects, objects that are
//! spread over lines, or one object from label to vector.

use std::io::{self, BufRead, Read};

use serde::Deserialize;
use serde_json::value::RawValue;

use crate::format::fields::lines::MAX_LINE;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Framing {
    Objects,
    Array,
    Map,
}

pub(super) struct Records<R> {
    reader: R,
    framing: Framing,
    has_begun: bool,
    has_ended: bool,
    pub line: u64,
}

impl<R: BufRead> Records<R> {
    pub fn new(reader: R, framing: Framing) -> Self {
        Self { reader, framing, has_begun: false, has_ended: false, line: 1 }
    }

    /// The next object, as one line, with the number of the line where it starts.
    pub fn next_record(&mut self) -> io::Result<Option<(u64, Vec<u8>)>> {
        if self.has_ended || !self.is_at_record()? {
            self.has_ended = true;
            return Ok(None);
        }
        let line = self.line;
        if self.framing != Framing::Map {
            return Ok(Some((line, self.value()?)));
        }
        let label = self.value()?;
        self.expect(b':')?;
        Ok(Some((
            line,
            [&b"{\"id\":"[..], &label[..], b",\"vector\":", &self.value()?[..], b"}"].concat(),
        )))
    }

    fn is_at_record(&mut self) -> io::Result<bool> {
        let [opening, closing] = match self.framing {
            Framing::Objects => return Ok(self.peek()?.is_some()),
            Framing::Array => *b"[]",
            Framing::Map => *b"{}",
        };
        if self.has_begun && self.peek()? == Some(closing) {
            self.reader.consume(1);
            return match self.peek()? {
                Some(_) => {
                    Err(io::Error::other("more follows the JSON value; files may have been joined"))
                }
                None => Ok(false),
            };
        }
        self.expect(if self.has_begun { b',' } else { opening })?;
        self.has_begun = true;
        self.peek().map(|_| true)
    }

    /// The next byte that is not white space.
    fn peek(&mut self) -> io::Result<Option<u8>> {
        loop {
            match self.reader.fill_buf()?.first().copied() {
                Some(byte) if byte.is_ascii_whitespace() => self.line += u64::from(byte == b'\n'),
                other => return Ok(other),
            }
            self.reader.consume(1);
        }
    }

    fn expect(&mut self, byte: u8) -> io::Result<()> {
        match self.peek()? {
            Some(found) if found == byte => self.reader.consume(1),
            Some(_) => return Err(io::Error::other(format!("expected `{}`", char::from(byte)))),
            None => return Err(io::ErrorKind::UnexpectedEof.into()),
        }
        Ok(())
    }

    fn value(&mut self) -> io::Result<Vec<u8>> {
        let mut limited = (&mut self.reader).take(MAX_LINE as u64);
        let value =
            Box::<RawValue>::deserialize(&mut serde_json::Deserializer::from_reader(&mut limited));
        if limited.limit() == 0 {
            return Err(io::Error::other("this record is longer than the limit of 16 MiB"));
        }
        let mut text = value?.get().as_bytes().to_vec();
        self.line += memchr::memchr_iter(b'\n', &text).count() as u64;
        // JSON has line breaks only between tokens.
        text.retain(|byte| !b"\r\n".contains(byte));
        Ok(text)
    }
}
