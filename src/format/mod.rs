//! Reading and writing files: embeddings, transforms, dictionaries and similarity sets.
//!
//! Input is recognised by content and output by extension. The path `-` is standard input or
//! output.

mod archive;
mod atomic;
mod cells;
mod chunk;
mod commit;
mod detect;
mod dictionary;
mod encoder;
mod formula;
mod guard;
mod gzip;
mod layout;
mod lines;
mod matrix;
mod npy;
mod parse_number;
mod paths;
mod pipe;
mod plain_file;
mod reader;
mod recognize;
mod repair;
mod safetensors;
mod sidecar;
mod source;
mod table;
mod table_layout;
mod text;
mod transform;
mod word2vec;
mod write_number;
mod writer;

use std::{fmt, path::Path, str::FromStr};

pub use atomic::{AtomicFile, abandon_unfinished_files};
pub use commit::Written;
pub use dictionary::{read_dictionary, read_similarity_set};
pub use guard::Guard;
pub use reader::{Input, ZeroRows, open};
pub use recognize::ReadOptions;
pub use sidecar::sidecar_path;
pub use transform::{read_transform, transform_bytes};
pub use writer::{Output, WriteOptions};

use crate::{Embeddings, Error, Result, Silent};

/// Reads a whole file of any format, with default options.
pub fn load(path: impl AsRef<Path>) -> Result<Embeddings> {
    open(path.as_ref(), &ReadOptions::default(), &Silent)?.batches.collect()
}

/// Writes a file atomically, in the format of its extension or else as `vec`.
pub fn save(path: impl AsRef<Path>, embeddings: &Embeddings) -> Result<()> {
    let output = Output::create(path.as_ref(), &WriteOptions::default(), Format::Vec)?;
    output.write(embeddings.into(), &Silent)?.commit()
}

/// A small text file's name and content. `kind` is what the limit of `mebibytes` is for.
pub(crate) fn read_text(
    path: &Path,
    mebibytes: u64,
    kind: &'static str,
) -> Result<(String, Vec<u8>)> {
    let mut source = source::Source::raw(path)?.into_text()?.limited(mebibytes, kind)?;
    let mut bytes = Vec::new();
    source.append_to(&mut bytes, usize::MAX)?;
    Ok((source.name, bytes))
}

/// A file format for embeddings.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Format {
    /// fastText and word2vec text.
    Vec,
    /// The same, with no header.
    Glove,
    /// word2vec binary.
    Word2vec,
    /// A NumPy array.
    Npy,
    /// One tensor of a safetensors file.
    Safetensors,
    /// Comma- or semicolon-separated values.
    Csv,
    /// Tab-separated values.
    Tsv,
}

impl Format {
    /// Every format.
    pub const ALL: [Self; 7] = [
        Self::Vec,
        Self::Glove,
        Self::Word2vec,
        Self::Npy,
        Self::Safetensors,
        Self::Csv,
        Self::Tsv,
    ];

    /// The name that `--from` and `--to` take.
    pub fn name(self) -> &'static str {
        match self {
            Self::Vec => "vec",
            Self::Glove => "glove",
            Self::Word2vec => "word2vec",
            Self::Npy => "npy",
            Self::Safetensors => "safetensors",
            Self::Csv => "csv",
            Self::Tsv => "tsv",
        }
    }

    /// The extension that stands for it.
    pub fn extension(self) -> &'static str {
        if self == Self::Word2vec { "bin" } else { self.name() }
    }

    fn is_text(self) -> bool {
        matches!(self, Self::Vec | Self::Glove | Self::Csv | Self::Tsv)
    }

    fn has_sidecar(self) -> bool {
        matches!(self, Self::Npy | Self::Safetensors)
    }
}

impl FromStr for Format {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        let known = Self::ALL.into_iter().find(|format| format.name().eq_ignore_ascii_case(name));
        known.ok_or_else(|| Error::Invalid(format!("unknown format {name:?}")))
    }
}

impl fmt::Display for Format {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}
