//! The words to translate: the arguments, or the lines of standard input as they arrive.

use std::{
    ffi::OsString,
    io::{self, BufRead, BufReader, IsTerminal, Write},
};

use anyhow::{Context, Result, ensure};
use encoding_rs_io::DecodeReaderBytesBuilder;

/// One read takes up to this much of what has arrived. No word is longer.
const BUFFER: usize = 1 << 20;
const BYTE_ORDER_MARKS: [&[u8]; 3] = [b"\xef\xbb\xbf", b"\xff\xfe", b"\xfe\xff"];

pub struct Queries {
    arguments: Vec<Vec<u8>>,
    is_typed: bool,
    is_at_end: bool,
    input: Option<Box<dyn BufRead>>,
    /// The start of a line whose end has not arrived.
    pending: Vec<u8>,
}

impl Queries {
    /// Standard input is read only if there are no arguments.
    pub fn new(arguments: &[OsString]) -> Self {
        Self {
            arguments: arguments.iter().map(|word| word.as_encoded_bytes().to_vec()).collect(),
            is_typed: arguments.is_empty() && io::stdin().is_terminal(),
            is_at_end: !arguments.is_empty(),
            input: None,
            pending: Vec::new(),
        }
    }

    /// Whether the words come from a terminal.
    pub fn is_typed(&self) -> bool {
        self.is_typed
    }

    /// Waits for input, and returns the whole lines that have arrived. `None` is the end.
    pub fn next_batch(&mut self) -> Result<Option<Vec<Vec<u8>>>> {
        if self.is_at_end {
            return Ok(Some(std::mem::take(&mut self.arguments)).filter(|words| !words.is_empty()));
        }
        self.prompt("word> ");
        self.is_at_end = self.read().context("standard input")? == 0;
        let mut whole = memchr::memrchr(b'\n', &self.pending).map_or(0, |last| last + 1);
        if self.is_at_end {
            whole = self.pending.len();
            self.prompt("\n");
        }
        let lines: Vec<_> = self.pending.drain(..whole).collect();
        ensure!(
            self.pending.len() <= BUFFER,
            "standard input: a line is over 1 MiB long\n  give one word a line"
        );
        let words = lines.split(|&byte| byte == b'\n').map(<[u8]>::trim_ascii);
        Ok(Some(words.filter(|word| !word.is_empty()).map(<[u8]>::to_vec).collect()))
    }

    fn prompt(&self, text: &str) {
        if self.is_typed {
            let _ = io::stderr().write_all(text.as_bytes());
        }
    }

    /// Adds what has arrived to `pending`, and returns its size.
    fn read(&mut self) -> io::Result<usize> {
        let input = match &mut self.input {
            Some(input) => input,
            None => self.input.insert(open_text()?),
        };
        let arrived = input.fill_buf()?;
        let size = arrived.len();
        self.pending.extend(arrived);
        input.consume(size);
        Ok(size)
    }
}

/// Standard input as UTF-8. The decoder waits for three bytes, so only marked text goes through it.
fn open_text() -> io::Result<Box<dyn BufRead>> {
    let mut input = BufReader::with_capacity(BUFFER, io::stdin());
    let start = input.fill_buf()?;
    if start.is_empty() {
        // A terminal reports its end only once.
        return Ok(Box::new(io::empty()));
    }
    if !BYTE_ORDER_MARKS.iter().any(|mark| start.starts_with(mark)) {
        return Ok(Box::new(input));
    }
    let decoder = DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(input);
    Ok(Box::new(BufReader::with_capacity(BUFFER, decoder)))
}
