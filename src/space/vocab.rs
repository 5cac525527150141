//! Words, as bytes.

use std::sync::OnceLock;

use hashbrown::HashTable;
use twox_hash::XxHash3_64;

/// A list of words in one arena. Words are any bytes, and may repeat.
#[derive(Debug, Clone, Default)]
pub struct Vocab {
    bytes: Vec<u8>,
    ends: Vec<usize>,
    /// Built at the first look-up; normalizing never needs them.
    exact: OnceLock<HashTable<usize>>,
    lowered: OnceLock<Box<Vocab>>,
}

impl Vocab {
    /// The number of words.
    pub fn len(&self) -> usize {
        self.ends.len()
    }

    /// Whether there are no words.
    pub fn is_empty(&self) -> bool {
        self.ends.is_empty()
    }

    /// The word of a row.
    ///
    /// # Panics
    /// If there is no such row.
    pub fn word(&self, row: usize) -> &[u8] {
        let start = row.checked_sub(1).map_or(0, |previous| self.ends[previous]);
        &self.bytes[start..self.ends[row]]
    }

    /// The words in order.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = &[u8]> {
        (0..self.len()).map(|row| self.word(row))
    }

    /// Adds a word at the end.
    pub fn push(&mut self, word: &[u8]) {
        self.bytes.extend_from_slice(word);
        self.ends.push(self.bytes.len());
        self.exact.take();
        self.lowered.take();
    }

    /// The first row with exactly this word.
    pub(crate) fn find_exact(&self, word: &[u8]) -> Option<usize> {
        let index = self.exact.get_or_init(|| {
            let mut index = HashTable::with_capacity(self.len());
            for (row, word) in self.iter().enumerate() {
                let same = |&other: &usize| self.word(other) == word;
                index
                    .entry(XxHash3_64::oneshot(word), same, |&row| {
                        XxHash3_64::oneshot(self.word(row))
                    })
                    .or_insert(row);
            }
            index
        });
        index.find(XxHash3_64::oneshot(word), |&row| self.word(row) == word).copied()
    }

    /// The first row with this word as written, else lower-cased, else in any letter case.
    pub fn find(&self, word: &[u8]) -> Option<usize> {
        self.find_exact(word).or_else(|| {
            let word = lower_case(word);
            let lowered = || Box::new(self.iter().map(lower_case).collect());
            self.find_exact(&word).or_else(|| self.lowered.get_or_init(lowered).find_exact(&word))
        })
    }

    /// The bytes of all words together.
    pub(crate) fn text_size(&self) -> usize {
        self.bytes.len()
    }

    pub(crate) fn memory(&self) -> usize {
        self.bytes.capacity() + size_of_val(&*self.ends)
    }
}

/// Full Unicode lower-casing; bytes that are not UTF-8 stay.
pub(crate) fn lower_case(word: &[u8]) -> Vec<u8> {
    let mut lowered = Vec::with_capacity(word.len());
    for chunk in word.utf8_chunks() {
        lowered.extend_from_slice(chunk.valid().to_lowercase().as_bytes());
        lowered.extend_from_slice(chunk.invalid());
    }
    lowered
}

impl PartialEq for Vocab {
    fn eq(&self, other: &Self) -> bool {
        self.ends == other.ends && self.bytes == other.bytes
    }
}

impl<W: AsRef<[u8]>> Extend<W> for Vocab {
    fn extend<I: IntoIterator<Item = W>>(&mut self, words: I) {
        words.into_iter().for_each(|word| self.push(word.as_ref()));
    }
}

impl<W: AsRef<[u8]>> FromIterator<W> for Vocab {
    fn from_iter<I: IntoIterator<Item = W>>(words: I) -> Self {
        let mut vocab = Self::default();
        vocab.extend(words);
        vocab
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn look_up_prefers_the_exact_word_then_lower_case_then_any_case() {
        let vocab: Vocab = ["Maus", "maus", "ÄPFEL", "maus"].into_iter().collect();
        let found = ["Maus", "maus", "MAUS", "Äpfel", "hund"].map(|w| vocab.find(w.as_bytes()));
        assert_eq!(found, [Some(0), Some(1), Some(1), Some(2), None]);
    }
}
