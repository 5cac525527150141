//! The words of a bare matrix, one a line, in a file of their own.

use std::{
    fs,
    path::{Path, PathBuf},
};

use super::{
    fields::lines::{Framing, LineReader},
    io::{
        paths::{Identity, follow_links},
        source::Source,
    },
};
use crate::{
    Error, Progress, Remedy, Result, Vocab, display, display::counted, stream::BATCH_ROWS,
};

/// Where a matrix's words are: `x.npy.vocab` for `x.npy`, or for a symbolic link to it.
pub fn sidecar_path(matrix: &Path) -> PathBuf {
    follow_links(matrix).with_added_extension("vocab")
}

/// [`sidecar_path`], and then the place beside a link. Caches that link to files named by their
/// hash keep the words there.
pub(super) fn sidecar_places(matrix: &Path) -> Vec<PathBuf> {
    let (own, beside_link) = (sidecar_path(matrix), matrix.with_added_extension("vocab"));
    let is_same = own == beside_link || Identity::of(&own) == Identity::of(&beside_link);
    if is_same { vec![own] } else { vec![own, beside_link] }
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
        let cause = format!("{first} and {second} list different words");
        return Err(Error::content(name, cause).with(Remedy::Vocab("FILE".into())));
    }
    if places.is_empty()
        && let Some(orphan) = orphan(matrix)
    {
        let orphan = display::path(&orphan);
        let note = format!("{name}: it is read without words, though {orphan} may list them");
        progress.advise(&note, Remedy::Vocab(orphan));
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

/// Refuses a list whose first lines all have a second column, as SentencePiece and TensorBoard write.
pub(super) fn refuse_columns(path: &Path) -> Result<()> {
    let mut sidecar = Sidecar::open(path)?;
    let lines = sidecar.next_words(BATCH_ROWS)?;
    if lines.len() > 1 && lines.iter().all(|line| line.contains(&b'\t')) {
        let cause = "the lines have more columns than the word, after a tab\n  \
                     keep the first with `cut -f1`, and remove any header line";
        return Err(Error::content(sidecar.name, cause));
    }
    Ok(())
}

/// Whether a word survives as a line.
pub(super) fn holds(word: &[u8]) -> bool {
    !word.contains(&b'\n') && !word.ends_with(b"\r")
}

pub(super) fn lines(words: &Vocab) -> Vec<u8> {
    words.iter().flat_map(|word| [word, b"\n"]).flatten().copied().collect()
}

pub(super) struct Sidecar {
    name: String,
    reader: LineReader,
    lines_read: usize,
    last_word: usize,
}

impl Sidecar {
    pub fn open(path: &Path) -> Result<Self> {
        let source = Source::raw(path)?.into_text()?;
        let name = source.name.clone();
        Ok(Self {
            name,
            reader: LineReader::new(source, Framing::default(), 1),
            lines_read: 0,
            last_word: 0,
        })
    }

    /// Up to `count` more words: fewer if they are long, and none at the end.
    pub fn next_words(&mut self, count: usize) -> Result<Vocab> {
        let words: Vocab = self.reader.next_lines(count, 0)?.iter().map(|(_, word)| word).collect();
        for word in words.iter() {
            self.lines_read += 1;
            if !word.is_empty() {
                self.last_word = self.lines_read;
            }
        }
        Ok(words)
    }

    /// Checks that there are `rows` words in all. Blank lines may follow them.
    pub fn finish(&mut self, rows: usize) -> Result<()> {
        while !self.next_words(BATCH_ROWS)?.is_empty() {}
        let count = self.lines_read.min(rows).max(self.last_word);
        let (words, matrix) = (counted(count, "word"), counted(rows, "row"));
        let cause = format!("it lists {words}, but the matrix has {matrix}");
        if count == rows { Ok(()) } else { Err(Error::content(&self.name, cause)) }
    }
}
