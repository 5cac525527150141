//! `vec` and `glove`: a word and D numbers a line, under an `N D` header or none.
//!
//! ```text
//! 2 3
//! the 0.418 0.24968 -0.41242
//! new york 0.013441 0.23682 -0.16899
//! ```

use std::sync::atomic::{AtomicUsize, Ordering};

use super::{
    Format,
    chunk::{Fault, Opened},
    fields::{
        layout::{Line, Sample, decimal_mark, is_space, usual_width, words},
        lines::{Framing, LineReader, RowParser},
        parse_number::{is_number, parse_clean, parse_fields},
        write_number::NumberWriter,
    },
    io::source::Source,
    sink::{Body, Header, Sink},
};
use crate::{Batches, Remedy, Result, display::counted};

/// Opens text under a header of `rows` and `dim`.
pub(super) fn open_vec(
    source: Source,
    sample: &Sample,
    header: Line,
    (rows, dim): (usize, usize),
) -> Result<Opened> {
    let lines: Vec<_> =
        sample.lines().into_iter().filter(|line| line.start > header.start).collect();
    if dim != 1
        && lines.iter().all(|line| words(line.text).nth(2).is_none())
        && usual_width(&lines, b' ') == 1
    {
        let cause = format!("this header says {dim} numbers a row, but the rows have 1");
        return Err(sample.error(header, cause).with(Remedy::Glove));
    }
    let is_sparse = |line: &Line| {
        let pair = words(line.text)
            .skip(1)
            .last()
            .and_then(|last| str::from_utf8(last).ok()?.split_once(':'));
        pair.is_some_and(|(index, value)| {
            index.parse::<usize>().is_ok() && is_number(value.as_bytes())
        })
    };
    if !lines.is_empty() && lines.iter().all(is_sparse) {
        let cause = "these are sparse vectors, as index:value pairs\n  save them as a dense matrix";
        return Err(sample.error(lines[0], cause));
    }
    let opened = open(source, &lines, (header.next, header.number + 1), (rows, dim), true)?;
    Ok(Opened { format: Format::Vec, rows: Some(rows), ..opened })
}

/// Opens text with no header. Its first field is a word, unless all are numbers with a fraction
/// among them, or `labels` says otherwise.
pub(super) fn open_glove(
    source: Source,
    sample: &Sample,
    header: Option<bool>,
    labels: Option<bool>,
) -> Result<Opened> {
    let all = sample.lines();
    let lines = &all[usize::from(header == Some(true))..];
    let first_fields = || lines.iter().filter_map(|line| words(line.text).next());
    let is_fraction = |field: &[u8]| field.contains(&b'.') || field.contains(&b',');
    let has_words = labels
        .unwrap_or_else(|| !(first_fields().all(is_number) && first_fields().any(is_fraction)));
    let dim = match lines.first() {
        Some(line) if has_words && tab_ends_word(lines) => words(after_tab(line.text)).count(),
        _ => usual_width(lines, b' ') + usize::from(!has_words),
    };
    if dim == 0 || lines.is_empty() {
        return Err(sample.no_rows(all[0]));
    }
    let opened = open(source, lines, (lines[0].start, lines[0].number), (0, dim), has_words)?;
    Ok(Opened { format: if has_words { Format::Glove } else { Format::Tsv }, ..opened })
}

fn after_tab(line: &[u8]) -> &[u8] {
    memchr::memchr(b'\t', line).map_or(&[], |at| &line[at + 1..])
}

/// Whether every line is a title, a tab, and as many numbers with spaces between them.
pub(super) fn tab_ends_word(lines: &[Line]) -> bool {
    let count = |line: &Line| {
        let numbers = after_tab(trim_end(line.text));
        (!numbers.contains(&b'\t') && words(numbers).all(is_number)).then(|| words(numbers).count())
    };
    let first = lines.first().and_then(count).filter(|&count| count > 1);
    first.is_some() && lines.iter().all(|line| count(line) == first)
}

fn open(
    mut source: Source,
    sample: &[Line],
    (start, first_number): (usize, u64),
    (promised, dim): (usize, usize),
    has_words: bool,
) -> Result<Opened> {
    let point = decimal_mark(sample.iter().flat_map(|line| words(line.text).skip(1).take(50)));
    source.skip(start as u64)?;
    let mut reader = LineReader::new(
        source,
        Framing { blank: Some(b' '), quoted_breaks: None, promised },
        first_number,
    );
    let parser = Parser { point, has_words, tab_ends_word: has_words && tab_ends_word(sample) };
    let next_chunk = Box::new(move |rows| reader.next_chunk(rows, dim, move || parser));
    Ok(Opened::new(Format::Glove, None, dim, has_words, next_chunk))
}

#[derive(Clone, Copy)]
struct Parser {
    point: u8,
    has_words: bool,
    tab_ends_word: bool,
}

impl RowParser for Parser {
    fn parse(
        &mut self,
        padded: &[u8],
        length: usize,
        word: &mut Vec<u8>,
        row: &mut [f32],
    ) -> Result<(), Fault> {
        let line = trim_end(&padded[..length]);
        if let Some(gap @ 1..) = memchr::memchr2(b' ', b'\t', line) {
            let start = if self.has_words { gap + 1 } else { 0 };
            // The last separator, since a tab may follow the word and spaces the numbers.
            let separator = line.iter().rfind(|&&byte| is_space(byte)).copied().unwrap_or(b' ');
            if parse_clean(&padded[start..], line.len() - start, separator, self.point, row) {
                word.extend_from_slice(&line[..gap]);
                return Ok(());
            }
        }
        self.parse_carefully(line, word, row)
    }

    fn has_words(&self) -> bool {
        self.has_words
    }
}

impl Parser {
    /// The last D fields are the vector, if no field between the first and them is a number.
    fn parse_carefully(
        self,
        line: &[u8],
        word: &mut Vec<u8>,
        row: &mut [f32],
    ) -> Result<(), Fault> {
        let numbers = after_tab(line);
        if self.tab_ends_word && words(numbers).count() == row.len() {
            word.extend_from_slice(&line[..line.len() - numbers.len() - 1]);
            return parse_fields(words(numbers), self.point, row);
        }
        let fields: Vec<_> = words(line).collect();
        if self.has_words
            && fields.len() == row.len()
            && line.first().copied().is_some_and(is_space)
        {
            return Err(Fault::Damaged("has no word before its numbers, or only a space".into()));
        }
        let least = usize::from(self.has_words);
        let word_fields = fields.len().saturating_sub(row.len());
        let extra = fields.get(least..word_fields);
        if extra.is_none_or(|extra| extra.iter().any(|field| is_number(field) || !self.has_words)) {
            word.extend_from_slice(fields.first().copied().unwrap_or_default());
            let rest = fields.iter().skip(least);
            let found = rest.clone().filter(|field| is_number(field)).count();
            return Err(Fault::Count {
                found: if found == row.len() { rest.count() } else { found },
            });
        }
        if let [first, .., last] | [first @ last] = fields[..word_fields] {
            let offset = |field: &[u8]| field.as_ptr().addr() - line.as_ptr().addr();
            word.extend_from_slice(&line[offset(first)..offset(last) + last.len()]);
        }
        parse_fields(fields[word_fields..].iter().copied(), self.point, row)
    }
}

fn trim_end(line: &[u8]) -> &[u8] {
    &line[..line.len()
        - line.iter().rev().take_while(|&&byte| is_space(byte) || byte == b'\r').count()]
}

pub(super) fn write(rows: Batches, sink: &mut Sink) -> Result<usize> {
    let (dim, precision) = (rows.shape().dim, sink.options.precision);
    let counts = |rows| header(rows, dim);
    let header = if sink.format == Format::Vec {
        Header::Counting(&counts)
    } else {
        Header::Fixed(Vec::new())
    };
    let spaced = AtomicUsize::new(0);
    let count = sink.write_rows(rows, header, holds, |batch| {
        Ok(Body::Bytes(NumberWriter::new(b' ', precision).lines(&batch, |word, out| {
            if word.iter().copied().any(is_space) {
                spaced.fetch_add(1, Ordering::Relaxed);
            }
            out.extend_from_slice(word);
        })))
    })?;
    if let spaced @ 1.. = spaced.into_inner() {
        let (name, words) = (sink.file.name(), counted(spaced, "word"));
        sink.progress.note(&format!(
            "{name}: {words} with a space; fastText and gensim misread such a file"
        ));
    }
    Ok(count)
}

pub(super) fn header(rows: usize, dim: usize) -> Vec<u8> {
    format!("{rows} {dim}\n").into_bytes()
}

/// Whether the parser above would give this word back unchanged.
pub(super) fn holds(word: &[u8]) -> bool {
    let is_solid = |edge: Option<&u8>| edge.is_some_and(|&byte| !is_space(byte));
    is_solid(word.first())
        && is_solid(word.last())
        && !word.contains(&b'\n')
        && !words(word).skip(1).any(is_number)
}
