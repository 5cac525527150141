//! What travels with rows. Streams and stores cut it and keep it, and never look inside.

use super::Vocab;

/// One string of bytes a row in each part that is there.
#[derive(Debug, Clone, Default, PartialEq)]
pub(crate) struct Payload {
    /// Words, or a table's labels.
    pub words: Option<Vocab>,
    /// A table's other columns, encoded by the format that read them.
    pub columns: Option<Vocab>,
}

impl From<Option<Vocab>> for Payload {
    fn from(words: Option<Vocab>) -> Self {
        Self { words, columns: None }
    }
}

impl Payload {
    fn parts(&self) -> [Option<&Vocab>; 2] {
        [self.words.as_ref(), self.columns.as_ref()]
    }

    fn from_parts([words, columns]: [Option<Vocab>; 2]) -> Self {
        Self { words, columns }
    }

    pub fn select(&self, rows: impl Iterator<Item = usize> + Clone) -> Self {
        let select = |part: &Vocab| rows.clone().map(|row| part.word(row)).collect();
        Self::from_parts(self.parts().map(|part| part.map(select)))
    }

    pub fn append(&mut self, later: &Self) {
        for (own, later) in [&mut self.words, &mut self.columns].into_iter().zip(later.parts()) {
            if let Some(later) = later {
                own.get_or_insert_default().extend(later.iter());
            }
        }
    }

    pub fn memory(&self) -> usize {
        self.parts().into_iter().flatten().map(Vocab::memory).sum()
    }

    /// For each part: its number of rows, and then each row after its length.
    pub fn to_bytes(&self) -> Vec<u8> {
        let mut bytes = Vec::new();
        for part in self.parts() {
            bytes.extend(part.map_or(0, Vocab::len).to_ne_bytes());
            for row in part.into_iter().flat_map(Vocab::iter) {
                bytes.extend(row.len().to_ne_bytes());
                bytes.extend_from_slice(row);
            }
        }
        bytes
    }

    /// Reads what [`Self::to_bytes`] wrote.
    pub fn from_bytes(mut bytes: &[u8]) -> Self {
        fn number(bytes: &mut &[u8]) -> Option<usize> {
            Some(usize::from_ne_bytes(bytes.split_off(..size_of::<usize>())?.try_into().ok()?))
        }
        Self::from_parts(std::array::from_fn(|_| {
            let rows = number(&mut bytes).filter(|&rows| rows > 0)?;
            (0..rows).map(|_| number(&mut bytes).and_then(|size| bytes.split_off(..size))).collect()
        }))
    }
}
