//! The quoting rules of delimited text, in both directions.

use csv_core::{ReadFieldResult, Terminator};

use super::parse_number::is_number;

pub(crate) type Cells = Vec<Vec<u8>>;

/// Whether a line starts a quoted cell that goes on in the next. A first cell does not if the line
/// already ends like a row: its quote is a word, from a program that does no quoting.
pub(crate) fn opens_quote(line: &[u8], separator: u8) -> bool {
    let last_cell = || memchr::memrchr(separator, line).map(|at| line[at + 1..].trim_ascii());
    match open_quote(line, separator, None) {
        Some(0) => !last_cell().is_some_and(is_number),
        opened => opened.is_some(),
    }
}

/// Whether a line that starts inside a quoted cell ends outside any.
pub(crate) fn closes_quote(line: &[u8], separator: u8) -> bool {
    open_quote(line, separator, Some(0)).is_none()
}

/// Where the quoted cell starts that is open at the end of the line. Quotes within it come in twos.
fn open_quote(line: &[u8], separator: u8, mut opened: Option<usize>) -> Option<usize> {
    let mut quotes = memchr::memchr_iter(b'"', line).peekable();
    while let Some(at) = quotes.next() {
        if opened.is_none() {
            opened = (at == 0 || line[at - 1] == separator).then_some(at);
        } else if quotes.next_if_eq(&(at + 1)).is_none() {
            opened = None;
        }
    }
    opened
}

/// Whether a label comes back as it is. Only one of several lines may not.
pub(crate) fn holds(label: &[u8], separator: u8) -> bool {
    memchr::memchr(b'\n', label).is_none_or(|end| {
        let first_line = label[..end].iter().map(|&byte| if byte == b'"' { b'x' } else { byte });
        opens_quote(&[b'"'].into_iter().chain(first_line).collect::<Vec<_>>(), separator)
    })
}

/// Splits a record into unquoted cells.
pub(crate) struct Splitter {
    separator: u8,
    reader: csv_core::Reader,
}

impl Splitter {
    pub fn new(separator: u8) -> Self {
        let mut builder = csv_core::ReaderBuilder::new();
        Self {
            separator,
            reader: builder.delimiter(separator).terminator(Terminator::Any(b'\n')).build(),
        }
    }

    /// The cells, without the empty ones at the end and with numbers trimmed.
    pub fn cells(&mut self, record: &[u8]) -> Cells {
        let mut cells = self.quoted_cells(record);
        let raw = record.split(|&byte| byte == self.separator);
        // A first field that only starts with a quote is a word from a file without quoting.
        if let Some(first @ [b'"', rest @ ..]) = raw.clone().next()
            && (cells.len() == 1 || (cells.len() == raw.clone().count() && !rest.ends_with(b"\"")))
            && first.len() < record.len()
            && !(cells.len() == 1 && record.ends_with(b"\""))
        {
            cells = raw.map(<[u8]>::to_vec).collect();
        }
        for cell in cells.iter_mut().skip(1) {
            *cell = cell.trim_ascii().to_vec();
        }
        cells.truncate(cells.iter().rposition(|cell| !cell.is_empty()).map_or(0, |last| last + 1));
        cells
    }

    fn quoted_cells(&mut self, record: &[u8]) -> Cells {
        let mut cells = Vec::new();
        self.for_each(record, |_, cell| cells.push(cell.to_vec()));
        cells
    }

    /// Visits each cell: as it is written, and unquoted.
    pub fn for_each<'a>(&mut self, record: &'a [u8], mut visit: impl FnMut(&'a [u8], &[u8])) {
        self.reader.reset();
        // A fresh reader would drop a byte-order mark, which here is part of a word.
        self.reader.read_field(b"\n", &mut [0]);
        let mut buffer = vec![0; record.len() + 1];
        let (mut start, mut end) = (0, 0);
        let mut length = 0;
        loop {
            let (result, read, written) =
                self.reader.read_field(&record[end..], &mut buffer[length..]);
            end += read;
            length += written;
            match result {
                ReadFieldResult::InputEmpty => {}
                ReadFieldResult::Field { record_end } => {
                    visit(&record[start..end - usize::from(!record_end)], &buffer[..length]);
                    (start, length) = (end, 0);
                }
                ReadFieldResult::End | ReadFieldResult::OutputFull => return,
            }
        }
    }
}

/// Writes labels, quoted where they need it.
pub(crate) struct LabelWriter(csv_core::Writer);

impl LabelWriter {
    pub fn new(separator: u8) -> Self {
        Self(csv_core::WriterBuilder::new().delimiter(separator).build())
    }

    pub fn write(&self, label: &[u8], out: &mut Vec<u8>) {
        if !self.0.should_quote(label) {
            return out.extend_from_slice(label);
        }
        let mut escaped = vec![0; 2 * label.len()];
        let (_, _, length) = csv_core::quote(label, &mut escaped, b'"', b'\\', true);
        out.extend([b"\"", &escaped[..length], b"\""].concat());
    }
}
