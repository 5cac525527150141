//! The words of a bare matrix, one a line, in a file of their own.

use std::path::{Path, PathBuf};

use super::{
    lines::{Framing, LineReader},
    source::Source,
};
use crate::{Error, Result, Vocab, batches::BATCH_ROWS, display::counted};

/// Where a matrix's words are: `x.npy.vocab` for `x.npy`.
pub fn sidecar_path(matrix: &Path) -> PathBuf {
    matrix.with_added_extension("vocab")
}

/// Whether a word survives as a line.
pub(super) fn holds(word: &[u8]) -> bool {
    !word.contains(&b'\n') && !word.ends_with(b"\r")
}

pub(super) struct Sidecar {
    name: String,
    reader: LineReader,
    words_read: usize,
}

impl Sidecar {
    pub fn open(path: &Path) -> Result<Self> {
        let source = Source::raw(path)?.into_text()?;
        let name = source.name.clone();
        Ok(Self { name, reader: LineReader::new(source, Framing::default(), 1), words_read: 0 })
    }

    /// The next `count` words of a matrix of `rows`, if that is known.
    pub fn next_words(&mut self, count: usize, rows: Option<usize>) -> Result<Vocab> {
        let words: Vocab = self.reader.next_lines(count)?.iter().map(|(_, word)| word).collect();
        self.words_read += words.len();
        if words.len() < count {
            return Err(self.mismatch(rows.map_or("more rows".into(), |rows| counted(rows, "row"))));
        }
        Ok(words)
    }

    /// Checks that there are `rows` words in all. Blank lines may follow them.
    pub fn finish(&mut self, rows: usize) -> Result<()> {
        loop {
            let lines = self.reader.next_lines(BATCH_ROWS)?;
            if lines.iter().next().is_none() {
                break;
            }
            if let Some((number, _)) = lines
                .iter()
                .filter(|&(number, word)| !word.is_empty() || number as usize <= rows)
                .last()
            {
                self.words_read = number as usize;
            }
        }
        if self.words_read == rows { Ok(()) } else { Err(self.mismatch(counted(rows, "row"))) }
    }

    fn mismatch(&self, rows: String) -> Error {
        let words = counted(self.words_read, "word");
        Error::content(&self.name, format!("it lists {words}, but the matrix has {rows}"))
    }
}
