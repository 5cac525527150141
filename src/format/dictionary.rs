//! Dictionaries and similarity sets: two words a line, and for similarity a score.
//!
//! Fields are separated by a tab, or by spaces, a comma or a semicolon where the file has no tab.

use std::path::Path;

use super::{
    csv::layout::MISSING,
    detect,
    fields::{
        cells::Splitter,
        layout::words,
        lines::{BARE_CARRIAGE_RETURNS, Framing, LineReader},
        parse_number::{is_number, number},
    },
    io::source::Source,
};
use crate::{
    Dictionary, Error, Remedy, Result, SimilaritySet,
    display::{counted, quote, thousands},
    stream::BATCH_ROWS,
};

/// Ten times the English-German dictionary of MUSE. Each line takes about 100 bytes of memory.
const MAX_LINES: usize = 1_000_000;
/// Room for that many pairs of long words, after unpacking.
const MAX_MEBIBYTES: u64 = 64;
/// Far more than two phrases need. A line of one-letter cells takes 16 times its size when split.
const MAX_LINE_BYTES: usize = 65_536;
const KIND: &str = "a file of word pairs";

/// What the first two cells of a header row say, give or take case, digits and punctuation.
const COLUMN_NAMES: [&str; 13] = [
    "source",
    "target",
    "src",
    "tgt",
    "trg",
    "word",
    "translation",
    "sourceword",
    "targetword",
    "srcword",
    "tgtword",
    "lang",
    "w",
];

/// Reads word pairs. Further columns after a tab, or of scores, are ignored.
pub fn read_dictionary(path: impl AsRef<Path>) -> Result<Dictionary> {
    read_dictionary_with(path.as_ref(), false)
}

/// The same. With `repair`, a line that is no pair counts as one of unknown words.
pub fn read_dictionary_with(path: &Path, repair: bool) -> Result<Dictionary> {
    let (name, has_separator, records) = read_records(path, 2)?;
    let mut header = None;
    let mut pairs = Vec::new();
    let mut usual_width = None;
    for (index, (line, cells)) in records.enumerate() {
        if index == 0 && is_header(&cells) {
            header = Some(quote(&cells.join(&b' ')));
            usual_width = Some(cells.len());
            continue;
        }
        let is_scored = cells.iter().skip(2).all(|cell| score_in(cell).is_some());
        let has_columns = has_separator && usual_width.is_none_or(|width| cells.len() <= width);
        if cells.len() >= 2 && !cells[0].is_empty() && (is_scored || has_columns) {
            pairs.push((cells[0].clone(), cells[1].clone()));
        } else if repair {
            pairs.push((cells.join(&b' '), b"\n".to_vec()));
        } else {
            return Err(misshapen(&name, line, &cells, "two words").with(Remedy::DropRows));
        }
        usual_width.get_or_insert(cells.len());
    }
    Ok(Dictionary { name, header, pairs })
}

/// Reads word pairs with human scores. Among more than three columns, the words are the first two
/// of text, and the score is the first number after them.
pub fn read_similarity_set(path: impl AsRef<Path>) -> Result<SimilaritySet> {
    let (name, _, records) = read_records(path.as_ref(), 3)?;
    let mut records = records.peekable();
    records.next_if(|(_, cells)| is_header_above_scores(cells));
    let mut pairs = Vec::new();
    let mut layout = None;
    for (line, cells) in records {
        let (first, score, width) = *layout.get_or_insert_with(|| similarity_columns(&cells));
        if cells.len() != width || score >= width {
            return Err(misshapen(&name, line, &cells, "two words and a score"));
        }
        let Some(value) = score_in(&cells[score]) else {
            let cause =
                format!("{} stands where a score belongs\n  remove the line", quote(&cells[score]));
            return Err(Error::content(format!("{name}:{line}"), cause));
        };
        pairs.push((cells[first].clone(), cells[first + 1].clone(), value));
    }
    let stem = path.as_ref().file_stem().map(|stem| crate::display::path(stem.as_ref()));
    Ok(SimilaritySet { name: stem.unwrap_or(name), pairs })
}

/// A first line whose score is missing or damaged must not pass for column names.
pub(super) fn is_header_above_scores(cells: &[Vec<u8>]) -> bool {
    let is_name = |cell: &Vec<u8>| {
        let has_letter = String::from_utf8_lossy(cell).contains(char::is_alphabetic);
        has_letter && !is_number(cell) && !MISSING.contains(&&cell[..]) && !cell.ends_with(b"!")
    };
    cells.len() >= 3
        && cells[2..].iter().any(is_name)
        && cells.iter().all(|cell| score_in(cell).is_none())
}

/// The columns of the first word and of the score, and the number of columns, going by one row.
fn similarity_columns(cells: &[Vec<u8>]) -> (usize, usize, usize) {
    let is_score = |index: &usize| score_in(&cells[*index]).is_some();
    let first = (0..cells.len().saturating_sub(2)).find(|index| !is_score(index)).unwrap_or(0);
    let score = (first + 2..cells.len()).find(is_score).unwrap_or(first + 2);
    (first, score, cells.len())
}

/// Visits each line that is not blank, with its number.
fn for_each_line(source: Source, mut visit: impl FnMut(u64, &[u8]) -> Result<()>) -> Result<()> {
    let (name, cut) = (source.name.clone(), source.cut_flag());
    let framing = Framing { blank: Some(b' '), ..Framing::default() };
    let mut reader = LineReader::new(source.into_text()?, framing, 1);
    loop {
        let lines = reader.next_lines(BATCH_ROWS, 0)?;
        if cut.load(std::sync::atomic::Ordering::Relaxed) {
            return Err(Error::content(
                name,
                "the compressed stream breaks off\n  the download may be incomplete",
            ));
        }
        if lines.iter().next().is_none() {
            return Ok(());
        }
        lines.iter().try_for_each(|(number, line)| visit(number, line))?;
    }
}

/// The lines that are not comments, each with its number.
fn read_entries(source: Source, columns: usize) -> Result<Vec<(u64, Vec<u8>)>> {
    let name = source.name.clone();
    let mut lines = Vec::new();
    for_each_line(source.limited(MAX_MEBIBYTES, KIND)?, |number, line| {
        if is_comment(line, columns) || (number == 1 && line.starts_with(b"sep=")) {
            return Ok(());
        }
        if line.len() > MAX_LINE_BYTES {
            let limit = counted(MAX_LINE_BYTES, "byte");
            let cause = format!("this line is longer than the limit of {limit} for {KIND}");
            return Err(Error::content(format!("{name}:{number}"), cause));
        }
        if lines.len() == MAX_LINES {
            let limit = thousands(MAX_LINES);
            let cause = format!("this is longer than the limit of {limit} lines for {KIND}");
            return Err(Error::content(&name, cause));
        }
        lines.push((number, line.to_vec()));
        Ok(())
    })?;
    Ok(lines)
}

/// A line's number and its cells.
type Record = (u64, Vec<Vec<u8>>);

/// A file's name, whether anything but spaces separates its cells, and its records, at least one.
/// Lines are split one at a time, so that a file of
/// another kind is refused before it takes much memory.
pub(super) fn read_records(
    path: &Path,
    columns: usize,
) -> Result<(String, bool, impl Iterator<Item = Record> + use<>)> {
    let mut source = Source::open(path)?;
    if let Some(impostor) = detect::impostor(source.peek(detect::HEAD)?) {
        return Err(source.error(impostor));
    }
    let name = source.name.clone();
    let mut lines = read_entries(source, columns)?;
    if let [(_, only)] = &lines[..]
        && only.contains(&b'\r')
    {
        return Err(Error::content(name, BARE_CARRIAGE_RETURNS));
    }
    let separator = separator_of(&lines, columns);
    // A first line that lacks the others' separator, above a header, is a title.
    if let (Some(separator), [(_, title), (_, second), ..]) = (separator, &lines[..])
        && !title.trim_ascii().contains(&separator)
        && is_header(&Splitter::new(separator).cells(second))
    {
        lines.remove(0);
    }
    let mut splitter = separator.map(Splitter::new);
    let split = move |(number, line): (u64, Vec<u8>)| -> Record {
        let cells = match splitter.as_mut().map(|splitter| splitter.cells(line.trim_ascii())) {
            Some(cells) if cells.len() != 1 => {
                cells.iter().map(|cell| cell.trim_ascii().to_vec()).collect()
            }
            _ => words(&line).map(<[u8]>::to_vec).collect(),
        };
        (number, cells)
    };
    let mut records =
        lines.into_iter().map(split).filter(|(_, cells)| !cells.is_empty()).peekable();
    if records.peek().is_none() {
        return Err(Error::content(name, "the file is empty"));
    }
    Ok((name, separator.is_some(), records))
}

/// "#" is also a word, and starts hashtags and word pieces, so a line that is an entry stays.
fn is_comment(line: &[u8], columns: usize) -> bool {
    let fields = if line.contains(&b'\t') {
        line.split(|&byte| byte == b'\t').count()
    } else {
        words(line).count()
    };
    let is_entry =
        fields == columns || (fields == 3 && words(line).last().and_then(score_in).is_some());
    line.starts_with(b"# ") || (line.starts_with(b"#") && !is_entry)
}

/// `None` for spaces.
fn separator_of(lines: &[(u64, Vec<u8>)], columns: usize) -> Option<u8> {
    let mostly = |holds: &dyn Fn(&[u8]) -> bool| {
        2 * lines.iter().filter(|(_, line)| holds(line)).count() > lines.len()
    };
    let is_before_comma = |word: &[u8]| word.len() > 1 && word.ends_with(b",");
    if lines.iter().any(|(_, line)| line.trim_ascii().contains(&b'\t')) {
        Some(b'\t')
    } else if mostly(&|line| words(line).count() == columns && !words(line).any(is_before_comma)) {
        None
    } else {
        [b';', b','].into_iter().find(|byte| mostly(&|line| line.contains(byte)))
    }
}

/// Column names, or two language codes.
fn is_header(cells: &[Vec<u8>]) -> bool {
    const LANGUAGES: &str = "ar cs da de el en es fi fr he hi hr hu id it ja ko nl no pl pt ro ru sv tr uk vi zh \
        english german french spanish italian russian chinese japanese turkish finnish croatian";
    let names: Vec<String> = cells
        .iter()
        .take(2)
        .map(|cell| {
            cell.iter()
                .filter(|byte| !byte.is_ascii_digit() && !b" _-#".contains(byte))
                .map(|byte| char::from(byte.to_ascii_lowercase()))
                .collect()
        })
        .collect();
    let is_language = |name: &String| LANGUAGES.split_whitespace().any(|language| language == name);
    names.len() == 2
        && cells[0] != cells[1]
        && (names.iter().all(|name| COLUMN_NAMES.contains(&name.as_str()))
            || names.iter().all(is_language))
}

pub(super) fn score_in(cell: &[u8]) -> Option<f64> {
    number(cell, b'.')
        .or_else(|| number(cell, b','))
        .filter(|score| score.is_finite())
        .map(f64::from)
}

pub(super) fn misshapen(name: &str, line: u64, cells: &[Vec<u8>], expected: &str) -> Error {
    let (text, fields) = (quote(&cells.join(&b' ')), counted(cells.len(), "field"));
    let cause = format!(
        "expected {expected}, but found {fields}: {text}\n  a line holds nothing else, and words with spaces in them need tabs between the fields"
    );
    Error::content(format!("{name}:{line}"), cause)
}
