//! The words of a bare matrix, one a line, in a file of their own.

use std::{
    fs,
    path::{Path, PathBuf},
};

use super::{
    lines::{Framing, LineReader},
    paths::{Identity, follow_links},
    source::Source,
};
use crate::{
    Error, Progress, Result, Vocab,
    batches::BATCH_ROWS,
    display::{self, counted},
};

/// Where a matrix's words are: `x.npy.vocab` for `x.npy`, or for a symbolic link to it.
pub fn sidecar_path(matrix: &Path) -> PathBuf {
    follow_links(matrix).with_added_extension("vocab")
}

/// [`sidecar_path`], and then the place beside a link. Caches that link to files named by their
/// hash keep the words there.
pub(super) fn sidecar_places(matrix: &Path) -> Vec<PathBuf> {
    let mut places = vec![sidecar_path(matrix), matrix.with_added_extension("vocab")];
    places.dedup_by_key(|place| Identity::of(place));
    places
}

/// The word list that belongs to a matrix, if there is one.
pub(super) fn find(matrix: &Path, progress: &dyn Progress) -> Result<Option<PathBuf>> {
    let name = display::path(matrix);
    let mut places = sidecar_places(matrix);
    places.retain(|place| place.exists());
    if let [first, second] = &places[..]
        && fs::read(first).ok() != fs::read(second).ok()
    {
        let (first, second) = (display::path(first), display::path(second));
        let cause = format!("{first} and {second} list different words\n  choose one with --vocab");
        return Err(Error::content(name, cause));
    }
    if places.is_empty()
        && let Some(orphan) = orphan(matrix)
    {
        let orphan = display::path(&orphan);
        progress.note(&format!(
            "{name}: it is read without words; if {orphan} lists them, pass --vocab {orphan}"
        ));
    }
    Ok(places.into_iter().next())
}

/// A word list that compressing or unpacking the matrix would have left under its old name.
fn orphan(matrix: &Path) -> Option<PathBuf> {
    const COMPRESSED: [&str; 3] = ["gz", "zst", "zip"];
    let old_names = match matrix.extension() {
        Some(last) if COMPRESSED.iter().any(|known| last == *known) => {
            vec![matrix.with_extension("")]
        }
        _ => COMPRESSED.iter().map(|last| matrix.with_added_extension(last)).collect(),
    };
    old_names.iter().map(|name| sidecar_path(name)).find(|words| words.exists())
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
