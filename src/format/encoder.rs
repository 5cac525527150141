//! Turns batches into a format's bytes, and refuses words that it would not give back.

use std::{collections::BTreeMap, io::Cursor};

use ndarray::Array2;

use super::{
    Format, ReadOptions,
    cells::{self, LabelWriter},
    formula, matrix, npy, recognize, safetensors, sidecar,
    source::Source,
    table, text, word2vec,
    write_number::NumberWriter,
};
use crate::{
    Embeddings, Shape, Silent, Vocab,
    display::{counted, escape, quote},
    linalg::rows::flat,
};

/// Longer words would break the limit on lines.
const MAX_WORD: usize = 1 << 20;

#[derive(Debug, Clone, Copy)]
pub(super) struct Encoder {
    pub format: Format,
    pub precision: Option<usize>,
    pub escapes_formulas: bool,
    pub for_terminal: bool,
}

/// A piece of a file. A matrix is written from where it lies, without a copy.
pub(super) enum Body {
    Bytes(Vec<u8>),
    Values(Array2<f32>),
}

impl Body {
    pub fn bytes(&self) -> &[u8] {
        match self {
            Self::Bytes(bytes) => bytes,
            Self::Values(values) => bytemuck::cast_slice(flat(values)),
        }
    }
}

impl Encoder {
    pub fn needs_words(self) -> bool {
        matches!(self.format, Format::Vec | Format::Glove | Format::Word2vec)
    }

    pub fn counts_rows(self) -> bool {
        !matches!(self.format, Format::Glove | Format::Csv | Format::Tsv)
    }

    pub fn header(self, rows: usize, Shape { dim, has_words, .. }: Shape) -> Vec<u8> {
        match self.format {
            Format::Vec | Format::Word2vec => text::header(rows, dim),
            Format::Glove => Vec::new(),
            Format::Npy => npy::header(rows, dim),
            Format::Safetensors => {
                safetensors::header(vec![("embeddings".into(), vec![rows, dim])], BTreeMap::new())
            }
            Format::Csv | Format::Tsv => table::header(dim, has_words, self.separator()),
        }
    }

    pub fn body(self, batch: Embeddings, first_row: usize) -> Result<Body, String> {
        if self.format.has_sidecar() {
            return Ok(Body::Values(batch.vectors.mapv_into(matrix::little_endian)));
        }
        self.rows(&batch, first_row).map(Body::Bytes)
    }

    fn rows(self, batch: &Embeddings, first_row: usize) -> Result<Vec<u8>, String> {
        let bytes_per_value = if self.format.is_text() { 13 } else { 4 };
        let mut out = Vec::with_capacity(batch.rows() * (bytes_per_value * batch.dim() + 32));

        let numbered: Option<Vocab> = (self.needs_words() && batch.words.is_none())
            .then(|| (first_row..first_row + batch.rows()).map(|row| row.to_string()).collect());
        let words = batch.words().or(numbered.as_ref());
        words.into_iter().flat_map(Vocab::iter).try_for_each(|word| self.check(word))?;

        let mut numbers = NumberWriter::new(self.separator(), self.precision);
        let labels = LabelWriter::new(self.separator());
        for (index, row) in batch.each_row().enumerate() {
            let (word, start) = (words.map(|words| words.word(index)), out.len());
            match word {
                Some(word) if self.format == Format::Word2vec => {
                    word2vec::write_row(word, row, &mut out);
                    continue;
                }
                Some(word) if self.for_terminal => out.extend_from_slice(escape(word).as_bytes()),
                Some(word) if self.escapes_formulas && formula::needs_escape(word) => {
                    labels.write(&[b"'", word].concat(), &mut out);
                }
                Some(word) if self.needs_words() => out.extend_from_slice(word),
                Some(word) => labels.write(word, &mut out),
                None => {}
            }
            numbers.write(row, &mut out);
            if word.is_none() {
                out.remove(start);
            }
            out.push(b'\n');
        }
        if first_row == 0 && matches!(self.format, Format::Glove | Format::Word2vec) {
            self.check_start(batch, &out)?;
        }
        Ok(out)
    }

    /// How many words [`Self::remark`] is about.
    pub fn notable_words(self, batch: &Embeddings) -> usize {
        let is_notable = |word: &&[u8]| match self.format {
            Format::Vec | Format::Glove => word.contains(&b' ') || word.contains(&b'\t'),
            _ => self.escapes_formulas && formula::needs_escape(word),
        };
        batch.words().into_iter().flat_map(Vocab::iter).filter(is_notable).count()
    }

    pub fn remark(self, count: usize) -> String {
        if self.escapes_formulas {
            let labels = counted(count, "label");
            format!(
                "{labels} got a leading apostrophe, so that no spreadsheet runs a formula; --raw-labels turns this off"
            )
        } else {
            let words = counted(count, "word");
            format!(
                "{words} with a space; fastText and gensim misread such a file, so give them one without"
            )
        }
    }

    pub fn sidecar_lines(self, batch: &Embeddings, first_row: usize) -> Result<Vec<u8>, String> {
        let mut lines = Vec::new();
        for word in batch.words().into_iter().flat_map(Vocab::iter) {
            self.check(word)?;
            if first_row == 0 && lines.is_empty() && starts_with_mark(word) {
                return Err(self.refusal(word));
            }
            lines.extend_from_slice(word);
            lines.push(b'\n');
        }
        Ok(lines)
    }

    fn separator(self) -> u8 {
        match self.format {
            Format::Csv => b',',
            Format::Tsv => b'\t',
            _ => b' ',
        }
    }

    fn check(self, word: &[u8]) -> Result<(), String> {
        let holds = match self.format {
            Format::Vec | Format::Glove => text::holds(word),
            Format::Word2vec => word2vec::holds(word),
            Format::Npy | Format::Safetensors => sidecar::holds(word),
            Format::Csv | Format::Tsv => cells::holds(word, self.separator()),
        };
        if holds && word.len() <= MAX_WORD { Ok(()) } else { Err(self.refusal(word)) }
    }

    /// These formats have no mark of their own, so odd first rows can pass for another one.
    fn check_start(self, batch: &Embeddings, bytes: &[u8]) -> Result<(), String> {
        let shape = Shape { rows: None, dim: batch.dim(), has_words: true };
        let start = [&self.header(batch.rows(), shape), bytes].concat();
        let has_mark = starts_with_mark(&start);
        let source = Source::new(String::new(), Cursor::new(start)).unpacked();
        let opened =
            source.and_then(|source| recognize::open(source, &ReadOptions::default(), &Silent));
        if !has_mark
            && opened.is_ok_and(|opened| (opened.format, opened.dim) == (self.format, shape.dim))
        {
            return Ok(());
        }
        Err(format!(
            "as {}, the first rows would pass for another format, and not read back unchanged",
            self.format
        ))
    }

    fn refusal(self, word: &[u8]) -> String {
        format!(
            "{} would not give back the word {} unchanged\n  csv and tsv hold the widest range of words",
            self.format,
            quote(word)
        )
    }
}

/// Whether a word at the start of a file would be taken for a byte-order mark.
fn starts_with_mark(word: &[u8]) -> bool {
    matches!(word, [0xef, 0xbb, 0xbf, ..] | [0xff, 0xfe, ..] | [0xfe, 0xff, ..])
}
