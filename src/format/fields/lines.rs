//! Cuts text into chunks of whole lines, and decodes them with a format's row parser.

use std::ops::Range;

use super::{
    cells::{closes_quote, opens_quote},
    parse_number::PADDING,
};
use crate::{
    Error, Result, Vocab,
    format::{
        chunk::{Chunk, Decoded, Fault},
        io::source::Source,
    },
    stream::PAYLOAD_BYTES,
};

pub(in crate::format) const BARE_CARRIAGE_RETURNS: &str =
    "the lines end in a carriage return alone\n  convert them: tr '\\r' '\\n'";

pub(crate) const MAX_LINE: usize = 16 << 20;

/// How records differ from plain lines.
#[derive(Clone, Copy, Default)]
pub(crate) struct Framing {
    /// Lines of nothing but these bytes and white space are skipped. `None` keeps every line.
    pub blank: Option<u8>,
    /// A table's separator, if a line break inside a quoted cell does not end the record.
    pub quoted_breaks: Option<u8>,
    /// The rows that a header promises. If some are missing, a last line without its end is cut.
    pub promised: usize,
}

pub(crate) struct LineReader {
    source: Source,
    framing: Framing,
    /// Read, but part of the next chunk.
    carry: Vec<u8>,
    next_number: u64,
    last_size: usize,
    at_end: bool,
}

pub(crate) struct Lines {
    /// Followed by `PADDING` spare bytes.
    bytes: Vec<u8>,
    /// Without their line ends.
    ranges: Vec<Range<usize>>,
    numbers: Vec<u64>,
    ending: Ending,
}

#[derive(PartialEq)]
enum Ending {
    Newline,
    /// The file ends on the last line, which is whole if it parses.
    Open,
    /// The file broke off in the last line.
    Cut,
}

impl LineReader {
    pub fn new(source: Source, framing: Framing, first_number: u64) -> Self {
        let carry = Vec::new();
        Self { source, framing, carry, next_number: first_number, last_size: 0, at_end: false }
    }

    /// Up to `wanted` lines, and fewer if they are far longer than `dim` numbers. None at the end.
    pub fn next_lines(&mut self, wanted: usize, dim: usize) -> Result<Lines> {
        const LONGEST_USUAL_NUMBER: usize = 28;
        let most_bytes = |rows: usize| PAYLOAD_BYTES + rows * dim * LONGEST_USUAL_NUMBER;
        let step = (self.last_size / 16).max(16 << 10);
        let mut bytes = Vec::with_capacity(self.last_size + 4 * step);
        bytes.append(&mut self.carry);
        let mut lines =
            Lines { bytes, ranges: Vec::new(), numbers: Vec::new(), ending: Ending::Newline };
        let (mut start, mut searched) = (0, 0);
        let mut record = Record::default();
        let mut is_paused = false;
        while lines.ranges.len() < wanted
            && (start < most_bytes(lines.ranges.len()) || lines.ranges.is_empty())
        {
            let found = memchr::memchr(b'\n', &lines.bytes[searched..]).map(|at| searched + at);
            let end = found.unwrap_or(lines.bytes.len());
            if end - start > MAX_LINE {
                return Err(too_long(&format!("{}:{}", self.source.name, self.next_number)));
            }
            if let Some(separator) = self.framing.quoted_breaks.filter(|_| found.is_some()) {
                record.is_open = match record.breaks {
                    0 => opens_quote(&lines.bytes[start..end], separator),
                    _ => !closes_quote(&lines.bytes[start + record.last_line..end], separator),
                };
            }
            searched = found.map_or(end, |end| end + 1);
            if found.is_some() && record.is_open {
                (record.breaks, record.last_line) = (record.breaks + 1, searched - start);
            } else if found.is_some() || (self.at_end && start < end) {
                if self.keep(&mut lines, start..end) && found.is_none() {
                    let is_cut = self.source.is_cut() || self.framing.promised > lines.ranges.len();
                    lines.ending = if is_cut { Ending::Cut } else { Ending::Open };
                }
                self.next_number += 1 + std::mem::take(&mut record).breaks;
                start = searched;
            } else if self.at_end || (is_paused && !lines.ranges.is_empty()) {
                break;
            } else {
                // Forget skipped lines, so that endless blank ones take no memory.
                let skipped = lines.ranges.last().map_or(0, |last| last.end)..start;
                (start, searched) = (skipped.start, searched - skipped.len());
                lines.bytes.drain(skipped);
                let size = lines.bytes.len();
                let count = self.last_size.saturating_sub(size + step).max(step).max(size / 16);
                lines.bytes.resize(size + count, 0);
                let has_rows = !lines.ranges.is_empty() && start == size;
                let may_stop = |new: &[u8]| new.last().map_or(has_rows, |&last| last == b'\n');
                let got;
                (got, is_paused) =
                    self.source.fill_until_pause(&mut lines.bytes[size..], may_stop)?;
                lines.bytes.truncate(size + got);
                self.at_end = got < count && !is_paused;
            }
        }
        self.carry.extend_from_slice(&lines.bytes[start..]);
        self.framing.promised = self.framing.promised.saturating_sub(lines.ranges.len());
        self.last_size = start;
        lines.bytes.resize(start + PADDING, 0);
        Ok(lines)
    }

    fn keep(&self, lines: &mut Lines, range: Range<usize>) -> bool {
        let line = &lines.bytes[range.clone()];
        let is_blank = |blank| line.iter().all(|&byte| byte == blank || b" \t\r".contains(&byte));
        if self.framing.blank.is_some_and(is_blank) {
            return false;
        }
        let returns = line.iter().rev().take_while(|&&byte| byte == b'\r').count();
        lines.ranges.push(range.start..range.end - returns);
        lines.numbers.push(self.next_number);
        true
    }

    /// The next chunk, to be decoded by a parser that `new_parser` makes on the decoding thread.
    pub fn next_chunk<P: RowParser>(
        &mut self,
        wanted: usize,
        dim: usize,
        new_parser: impl FnOnce() -> P + Send + 'static,
    ) -> Result<Chunk> {
        Ok(self.next_lines(wanted, dim)?.into_chunk(dim, new_parser))
    }
}

/// The record being scanned.
#[derive(Default)]
struct Record {
    /// Whether a quoted cell of it goes on in the next line.
    is_open: bool,
    /// Where in it its last line starts.
    last_line: usize,
    breaks: u64,
}

pub(crate) fn too_long(place: &str) -> Error {
    Error::content(place, "this line is longer than the limit of 16 MiB")
}

/// Turns one line into a word and a vector.
pub(crate) trait RowParser {
    /// Reads `padded[..length]`, which `PADDING` more bytes follow. Sets the word even on a fault.
    fn parse(
        &mut self,
        padded: &[u8],
        length: usize,
        word: &mut Vec<u8>,
        row: &mut [f32],
    ) -> Result<(), Fault>;

    fn has_words(&self) -> bool;

    /// A table's other columns, for each row that was parsed.
    fn into_columns(self) -> Option<Vocab>
    where
        Self: Sized,
    {
        None
    }
}

impl Lines {
    /// Records that were cut some other way, each with the number of its first line.
    pub fn of(records: Vec<(u64, Vec<u8>)>) -> Self {
        let mut lines = Self {
            bytes: Vec::new(),
            ranges: Vec::new(),
            numbers: Vec::new(),
            ending: Ending::Newline,
        };
        for (number, record) in records {
            lines.ranges.push(lines.bytes.len()..lines.bytes.len() + record.len());
            lines.numbers.push(number);
            lines.bytes.extend(record);
        }
        lines.bytes.extend([0; PADDING]);
        lines
    }

    pub fn into_chunk<P: RowParser>(
        self,
        dim: usize,
        new_parser: impl FnOnce() -> P + Send + 'static,
    ) -> Chunk {
        let rows = self.ranges.len();
        Chunk { rows, decode: Box::new(move || Ok(self.decode(dim, new_parser()))) }
    }

    /// Each line with its number.
    pub fn iter(&self) -> impl Iterator<Item = (u64, &[u8])> {
        self.numbers
            .iter()
            .zip(&self.ranges)
            .map(|(&number, range)| (number, &self.bytes[range.clone()]))
    }

    fn decode(self, dim: usize, mut parser: impl RowParser) -> Decoded {
        let (mut words, mut word) = (Vocab::default(), Vec::new());
        let mut values = vec![0.0; self.ranges.len() * dim];
        let mut faults = Vec::new();
        for (index, (range, row)) in
            self.ranges.iter().zip(values.chunks_exact_mut(dim)).enumerate()
        {
            word.clear();
            let mut fault =
                parser.parse(&self.bytes[range.start..], range.len(), &mut word, row).err();
            words.push(&word);
            let ends_early = |fault: &Fault| match *fault {
                Fault::Count { found } => found < dim,
                Fault::NotANumber { column, .. } => column + 1 == dim,
                _ => false,
            };
            let is_cut = self.ending == Ending::Cut
                || (self.ending == Ending::Open && fault.as_ref().is_some_and(ends_early));
            if is_cut && index + 1 == self.ranges.len() {
                fault = Some(Fault::Cut(fault.map(Box::new)));
            }
            faults.extend(fault.map(|fault| (index, fault)));
        }
        Decoded {
            words: parser.has_words().then_some(words),
            columns: parser.into_columns(),
            values,
            positions: self.numbers,
            faults,
        }
    }
}
