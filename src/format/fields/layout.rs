//! Looks at the first lines of a text file to learn how it is laid out.

use std::collections::BTreeMap;

use super::{
    cells::{closes_quote, opens_quote},
    lines::{MAX_LINE, too_long},
    parse_number::{is_number, number},
};
use crate::{Error, Result, format::io::source::Source};

const SAMPLE_LINES: usize = 100;
/// Past this size, a few long lines are sample enough.
const SAMPLE_BYTES: usize = 2 << 20;
/// The most title or comment lines that may stand above a header.
pub(crate) const MAX_TITLES: usize = 10;

/// The start of a file.
pub(crate) struct Sample {
    pub name: String,
    bytes: Vec<u8>,
    most_lines: usize,
}

/// A line that is not blank.
#[derive(Clone, Copy)]
pub(crate) struct Line<'a> {
    pub text: &'a [u8],
    pub number: u64,
    /// Where it starts in the file, and where the next line does.
    pub start: usize,
    pub next: usize,
}

impl Sample {
    /// Peeks at whole lines, and leaves them unread.
    pub fn of(source: &mut Source) -> Result<Self> {
        Self::of_lines(source, SAMPLE_LINES + MAX_TITLES)
    }

    /// A sample that is long enough for records of hundreds of lines each.
    pub fn of_long_records(source: &mut Source) -> Result<Self> {
        Self::of_lines(source, 200 * SAMPLE_LINES)
    }

    fn of_lines(source: &mut Source, most_lines: usize) -> Result<Self> {
        let name = source.name.clone();
        let mut size = 64 << 10;
        loop {
            let head = source.peek(size)?;
            let ends = memchr::memchr_iter(b'\n', head).take(most_lines + 1);
            let (count, end) = ends.fold((0, 0), |(count, _), end| (count + 1, end + 1));
            let has_text = !head[..end].trim_ascii().is_empty();
            let is_enough = count > most_lines || (count > 2 && end > SAMPLE_BYTES);
            let end = if is_enough && has_text {
                end
            } else if head.len() < size {
                head.len()
            } else if size <= MAX_LINE {
                size = (size * 4).min(MAX_LINE + (1 << 20));
                continue;
            } else if head.len() - end > MAX_LINE && !looks_binary(head) {
                return Err(too_long(&format!("{name}:{}", count + 1)));
            } else {
                memchr::memrchr(b'\n', head).filter(|&end| end > 64).unwrap_or(head.len())
            };
            return Ok(Self { name, bytes: head[..end].to_vec(), most_lines });
        }
    }

    pub fn lines(&self) -> Vec<Line<'_>> {
        let mut next = 0;
        let lines =
            self.bytes.split_inclusive(|&byte| byte == b'\n').zip(1..).map(|(line, number)| {
                next += line.len();
                let ending = line.iter().rev().take_while(|byte| b"\r\n".contains(byte)).count();
                Line { text: &line[..line.len() - ending], number, start: next - line.len(), next }
            });
        lines.filter(|line| words(line.text).next().is_some()).take(self.most_lines).collect()
    }

    /// Joins the lines of each record that has a line break in a quoted cell.
    pub fn join_quoted<'a>(&'a self, lines: &[Line<'a>], separator: u8) -> Vec<Line<'a>> {
        let (mut records, mut is_open) = (Vec::<Line>::new(), false);
        for &line in lines {
            if let Some(record) = records.last_mut().filter(|_| is_open) {
                (record.text, record.next) =
                    (&self.bytes[record.start..line.start + line.text.len()], line.next);
                is_open = !closes_quote(line.text, separator);
            } else {
                records.push(line);
                is_open = opens_quote(line.text, separator);
            }
        }
        // The sample may end inside a record.
        records
            .truncate((records.len() - usize::from(is_open)).clamp(1, SAMPLE_LINES + MAX_TITLES));
        records
    }

    /// Why a file in which no rows were found is refused.
    pub fn no_rows(&self, line: Line) -> Error {
        let cause = if has_control(&self.bytes) {
            "this is a binary file, in none of the formats that specnorm reads\n  export the matrix with numpy.save"
        } else {
            "no row ends in a number, so these are not embeddings\n  a word or label must come first, and only numbers after it"
        };
        self.error(line, cause)
    }

    /// Whether what follows `header` is binary vectors rather than lines of text.
    pub fn is_binary_after(&self, header: Line) -> bool {
        let lines: Vec<_> =
            self.lines().into_iter().filter(|line| line.start > header.start).collect();
        let is_row = |line: &&Line| words(line.text).skip(1).last().is_some_and(is_number);
        let body = &self.bytes[header.next..];
        2 * lines.iter().filter(is_row).count() < lines.len()
            && (has_control(body) || str::from_utf8(body).is_err())
    }

    pub fn error(&self, line: Line, cause: impl std::fmt::Display) -> Error {
        Error::content(format!("{}:{}", self.name, line.number), cause)
    }
}

fn has_control(bytes: &[u8]) -> bool {
    bytes.iter().any(|&byte| byte < b' ' && !b"\t\r\n".contains(&byte))
}

/// Whether a stretch is word2vec's binary rows, which may hold no line break at all.
fn looks_binary(head: &[u8]) -> bool {
    let mut lines = head.splitn(2, |&byte| byte == b'\n');
    lines.next().and_then(shape_in).is_some() && lines.next().is_some_and(has_control)
}

pub(crate) fn is_space(byte: u8) -> bool {
    byte == b' ' || byte == b'\t'
}

/// The fields between runs of ASCII spaces and tabs. No other white space separates.
pub(crate) fn words(line: &[u8]) -> impl DoubleEndedIterator<Item = &[u8]> {
    line.split(|&byte| is_space(byte)).filter(|field| !field.is_empty())
}

/// The two counts of an `N D` line. One too large to hold is `usize::MAX`.
pub(crate) fn shape_in(line: &[u8]) -> Option<(usize, usize)> {
    // The column names of a two-column table.
    if line.trim_ascii() == b"0\t1" {
        return None;
    }
    let mut counts = words(line.trim_ascii_end()).map(|field| {
        let digits =
            str::from_utf8(field).ok().filter(|text| text.bytes().all(|b| b.is_ascii_digit()));
        digits.map(|digits| digits.parse().unwrap_or(usize::MAX))
    });
    let shape = (counts.next()??, counts.next()??);
    counts.next().is_none().then_some(shape)
}

/// The `N D` header, if there is one at the top or under a few title lines.
pub(crate) fn find_header<'a>(lines: &[Line<'a>]) -> Option<(Line<'a>, (usize, usize))> {
    let mut top = lines.iter().take(MAX_TITLES + 1).enumerate();
    let (index, shape) = top.find_map(|(index, line)| Some((index, shape_in(line.text)?)))?;
    if index == 0 {
        return Some((lines[0], shape));
    }
    // Further down, two integers may be a row, and the lines above it rows too.
    let width = usual_width(&lines[index + 1..], b' ');
    let is_title = |line: &Line| trailing_numbers(line.text, b' ') < width;
    (width == shape.1 && lines[..index].iter().all(is_title)).then_some((lines[index], shape))
}

/// How many numbers end a line, not counting its first field. A space stands for any white space.
pub(crate) fn trailing_numbers(line: &[u8], separator: u8) -> usize {
    let fields: Vec<_> = match separator {
        b' ' => words(line).collect(),
        _ => line.split(|&byte| byte == separator).map(<[u8]>::trim_ascii).collect(),
    };
    let unquoted = fields.iter().skip(1).rev().skip_while(|field| field.is_empty()).map(|field| {
        field.strip_prefix(b"\"").and_then(|inner| inner.strip_suffix(b"\"")).unwrap_or(field)
    });
    unquoted.take_while(|field| is_number(field)).count()
}

/// The commonest count of trailing numbers, among the lines that have any.
pub(crate) fn usual_width(lines: &[Line], separator: u8) -> usize {
    let widths = lines.iter().take(SAMPLE_LINES).map(|line| trailing_numbers(line.text, separator));
    commonest(widths.filter(|&width| width > 0)).unwrap_or(0)
}

/// The commonest value; among equally common ones, the largest.
pub(crate) fn commonest(values: impl Iterator<Item = usize>) -> Option<usize> {
    let mut counts = BTreeMap::<usize, usize>::new();
    values.for_each(|value| *counts.entry(value).or_default() += 1);
    counts.into_iter().max_by_key(|&(_, count)| count).map(|(value, _)| value)
}

/// The candidate that explains the most numbers; among equals, the first.
pub(crate) fn best_separator(lines: &[Line], candidates: &[u8]) -> Option<u8> {
    let score = |separator| -> usize {
        lines.iter().take(30).map(|line| trailing_numbers(line.text, separator)).sum()
    };
    let scores = candidates.iter().rev().map(|&separator| (separator, score(separator)));
    scores.filter(|&(_, score)| score > 0).max_by_key(|&(_, score)| score).map(|(best, _)| best)
}

/// The decimal mark that most of the fields use.
pub(crate) fn decimal_mark<'a>(fields: impl Iterator<Item = &'a [u8]>) -> u8 {
    let vote =
        |field: &[u8], mark| i64::from(field.contains(&mark) && number(field, mark).is_some());
    let commas: i64 = fields.map(|field| vote(field, b',') - vote(field, b'.')).sum();
    if commas > 0 { b',' } else { b'.' }
}
