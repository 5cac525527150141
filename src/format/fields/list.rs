//! A vector in one cell or JSON value: `[0.5, -0.25]`, `{0.5,-0.25}` or `0.5 -0.25`.

use super::parse_number::{PADDING, is_number, number, parse_clean, parse_fields};
use crate::format::chunk::Fault;

/// What stands between the brackets, if there are any.
pub(crate) fn inside_brackets(cell: &[u8]) -> Option<&[u8]> {
    match cell.trim_ascii() {
        [b'[', inner @ .., b']'] | [b'{', inner @ .., b'}'] | [b'(', inner @ .., b')'] => {
            Some(inner)
        }
        _ => None,
    }
}

/// The list's items, and their decimal mark.
pub(crate) fn items(cell: &[u8]) -> (Vec<&[u8]>, u8) {
    let inner = inside_brackets(cell);
    let text = inner.unwrap_or(cell).trim_ascii();
    let spaced = || text.split(u8::is_ascii_whitespace).filter(|item| !item.is_empty());
    if !text.contains(&b',') {
        return (spaced().collect(), b'.');
    }
    let has_decimal_commas = inner.is_none()
        && spaced().nth(1).is_some()
        && spaced().all(|item| !item.ends_with(b",") && number(item, b',').is_some());
    if has_decimal_commas {
        return (spaced().collect(), b',');
    }
    let mut start = 0;
    let ends = memchr::memchr_iter(b',', text).chain([text.len()]);
    (ends.map(|end| text[std::mem::replace(&mut start, end + 1)..end].trim_ascii()).collect(), b'.')
}

/// The number of items, if the cell is a list of numbers, whole or cut short by NumPy.
pub(crate) fn length(cell: &[u8]) -> Option<usize> {
    let (items, _) = items(cell);
    let least = if inside_brackets(cell).is_some() { 1 } else { 2 };
    let numbers = items.iter().filter(|item| is_number(item)).count();
    let is_gap = |item: &&&[u8]| matches!(**item, b"..." | b"null" | b"None");
    (numbers >= least && numbers + items.iter().filter(is_gap).count() == items.len())
        .then_some(items.len())
}

/// The fast path: fills `row` if `items` is just that many numbers between `,` or `, `.
pub(crate) fn parse_plain(items: &[u8], row: &mut [f32]) -> bool {
    let mut padded = [items, &[0; PADDING]].concat();
    let mut length = items.len();
    if memchr::memchr(b' ', items).is_some() {
        length = 1;
        for &[previous, byte] in items.array_windows() {
            padded[length] = byte;
            length += usize::from([previous, byte] != *b", ");
        }
    }
    parse_clean(&padded, length, b',', b'.', row)
}

pub(crate) fn parse(cell: &[u8], row: &mut [f32]) -> Result<(), Fault> {
    if inside_brackets(cell).is_some_and(|items| parse_plain(items, row)) {
        return Ok(());
    }
    let (items, point) = items(cell);
    if matches!(items[..], [] | [b"null"]) {
        return Err(Fault::Damaged("has no vector".into()));
    } else if items.len() != row.len() {
        return Err(Fault::Count { found: items.len() });
    }
    parse_fields(items.into_iter(), point, row)
}
