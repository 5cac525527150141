//! What a format's reader hands on: chunks of rows, cut in order and decoded in parallel.

use std::sync::Arc;

use super::{Format, table::Table};
use crate::{
    Embeddings, Result, Vocab,
    display::{counted, quote},
    linalg::rows::all_finite,
    space::Payload,
};

/// A file whose header has been read.
pub(super) struct Opened {
    pub format: Format,
    /// The header's count, which the rows may yet contradict.
    pub rows: Option<usize>,
    pub dim: usize,
    pub has_words: bool,
    /// Whether the values are uint8, and so either numbers or packed bits.
    pub holds_bytes: bool,
    pub next_chunk: NextChunk,
    /// Starts the chunks anew, where reading them again costs no more than keeping them.
    pub restart: Option<Box<dyn Fn() -> NextChunk + Send + Sync>>,
    /// What else the file holds, in words.
    pub unread: Option<String>,
    /// Set if the rows carry a table's other columns.
    pub table: Option<Arc<Table>>,
}

impl Opened {
    pub fn new(
        format: Format,
        rows: Option<usize>,
        dim: usize,
        has_words: bool,
        next_chunk: NextChunk,
    ) -> Self {
        Self {
            format,
            rows,
            dim,
            has_words,
            holds_bytes: false,
            next_chunk,
            restart: None,
            unread: None,
            table: None,
        }
    }
}

/// Cuts off up to so many rows. A chunk of none is the end.
pub(super) type NextChunk = Box<dyn FnMut(usize) -> Result<Chunk> + Send>;

pub(super) struct Chunk {
    pub rows: usize,
    pub decode: Box<dyn FnOnce() -> Result<Decoded> + Send>,
}

/// A chunk's rows. Bad ones keep their place, and are listed in `faults` in order.
pub(super) struct Decoded {
    pub words: Option<Vocab>,
    pub columns: Option<Vocab>,
    pub values: Vec<f32>,
    /// Each row's line number in text, and its byte offset in a binary format.
    pub positions: Vec<u64>,
    pub faults: Vec<(usize, Fault)>,
}

impl Decoded {
    pub fn is_cut(&self) -> bool {
        matches!(self.faults.last(), Some((_, Fault::Cut(_))))
    }

    /// All the rows, bad ones too.
    pub fn take_rows(&mut self, dim: usize) -> Embeddings {
        let payload = Payload { words: self.words.take(), columns: self.columns.take() };
        Embeddings::from_values(payload, std::mem::take(&mut self.values), dim)
    }

    /// Rows of a binary format, the last of them perhaps `cut` short.
    pub fn binary(words: Option<Vocab>, values: Vec<f32>, positions: Vec<u64>, cut: bool) -> Self {
        let mut faults = Vec::new();
        let rows = positions.len();
        if !all_finite(&values) {
            for (row, values) in values.chunks(values.len() / rows).enumerate() {
                if let Some(column) = values.iter().position(|value| !value.is_finite()) {
                    let text = values[column].to_string().into_bytes();
                    faults.push((row, Fault::NotFinite { column, text }));
                }
            }
        }
        let broken = words
            .iter()
            .flat_map(Vocab::iter)
            .enumerate()
            .filter(|(_, word)| word.contains(&b'\n'));
        faults.extend(broken.map(|(row, _)| (row, Fault::BrokenWord)));
        faults.sort_by_key(|(row, _)| *row);
        faults.dedup_by_key(|(row, _)| *row);
        if cut {
            faults.retain(|(row, _)| row + 1 < rows);
            faults.push((rows - 1, Fault::Cut(None)));
        }
        Self { words, columns: None, values, positions, faults }
    }
}

/// What is wrong with a row.
#[derive(Debug)]
pub(super) enum Fault {
    Count {
        found: usize,
    },
    NotANumber {
        column: usize,
        text: Vec<u8>,
    },
    NotFinite {
        column: usize,
        text: Vec<u8>,
    },
    /// A binary word with a line break in it, which shows that rows are cut in the wrong places.
    BrokenWord,
    /// Any other fault, as the predicate of a sentence.
    Damaged(String),
    /// The file ends inside this row, which may show as another fault.
    Cut(Option<Box<Fault>>),
}

impl Fault {
    /// The predicate of a sentence about the row. `expected` says how many numbers belong in it.
    pub fn describe(&self, expected: &str) -> String {
        match self {
            Self::Count { found } => format!("has {}, but {expected}", counted(*found, "number")),
            Self::NotANumber { column, text } if text.is_empty() => {
                format!("has no value in column {} of its vector", column + 1)
            }
            Self::NotANumber { column, text } => {
                format!(
                    "has {} in column {} of its vector, where a number belongs",
                    quote(text),
                    column + 1
                )
            }
            Self::NotFinite { column, text } => format!(
                "has {} in column {} of its vector, which is not a finite 32-bit number",
                quote(text),
                column + 1
            ),
            Self::BrokenWord => "holds a line break, so it is not a word".into(),
            Self::Damaged(predicate) => predicate.clone(),
            Self::Cut(Some(fault)) => fault.describe(expected),
            Self::Cut(None) => "is cut short".into(),
        }
    }

    /// The kind of fault, to follow "rows".
    pub fn kind(&self) -> &'static str {
        match self {
            Self::Count { .. } => "with too few or too many numbers",
            Self::NotANumber { .. } => "with text where a number belongs",
            Self::NotFinite { .. } => "with a value that is not finite",
            Self::BrokenWord => "with a line break in the word",
            Self::Damaged(_) => "with a missing or damaged part",
            Self::Cut(_) => "cut short by the end of the file",
        }
    }
}
