//! Reading and writing files: embeddings, transforms, dictionaries and similarity sets.
//!
//! Input is recognised by content and output by extension. The path `-` is standard input or
//! output.

mod chunk;
mod columns;
mod csv;
mod detect;
mod dictionary;
mod examples;
mod fields;
mod formula;
mod guard;
mod io;
mod json;
mod judgements;
mod matrix;
mod npy;
mod parquet;
mod reader;
mod recognize;
mod repair;
mod safetensors;
mod sidecar;
mod sink;
mod table;
mod text;
mod transform;
mod vecs;
mod word2vec;
mod writer;

use std::{fmt, path::Path, str::FromStr};

pub use dictionary::{read_dictionary, read_dictionary_with, read_similarity_set};
pub use examples::read_examples;
pub use guard::Guard;
pub use io::{
    atomic::{AtomicFile, abandon_unfinished_files},
    commit::Written,
};
pub use judgements::read_judgements;
pub use reader::{Input, open};
pub use recognize::ReadOptions;
pub use sidecar::sidecar_path;
pub use sink::WriteOptions;
pub use transform::{read_transform, transform_bytes, transform_from_bytes};
pub use writer::Output;

pub use crate::stream::ZeroRows;
use crate::{Embeddings, Error, Result, Silent, error::find_named};

/// Reads a whole file of any format, with default options.
pub fn load(path: impl AsRef<Path>) -> Result<Embeddings> {
    open(path.as_ref(), &ReadOptions::default(), &Silent)?.without_columns().batches.collect()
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
    let mut source = io::source::Source::open(path)?.into_text()?.limited(mebibytes, kind)?;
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
    /// A Parquet table.
    Parquet,
    /// JSON, an object a line.
    Jsonl,
    /// Each row after its width.
    Fvecs,
    /// The rows after their number and width.
    Fbin,
}

impl Format {
    /// Every format.
    pub const ALL: [Self; 11] = [
        Self::Vec,
        Self::Glove,
        Self::Word2vec,
        Self::Npy,
        Self::Safetensors,
        Self::Csv,
        Self::Tsv,
        Self::Parquet,
        Self::Jsonl,
        Self::Fvecs,
        Self::Fbin,
    ];

    /// Its name, whether it is text, and where its words go.
    fn describe(self) -> (&'static str, bool, Words) {
        match self {
            Self::Vec => ("vec", true, Words::Required),
            Self::Glove => ("glove", true, Words::Required),
            Self::Word2vec => ("word2vec", false, Words::Required),
            Self::Npy => ("npy", false, Words::InSidecar),
            Self::Safetensors => ("safetensors", false, Words::InSidecar),
            Self::Csv => ("csv", true, Words::Optional),
            Self::Tsv => ("tsv", true, Words::Optional),
            Self::Parquet => ("parquet", false, Words::Optional),
            Self::Jsonl => ("jsonl", true, Words::Optional),
            Self::Fvecs => ("fvecs", false, Words::InSidecar),
            Self::Fbin => ("fbin", false, Words::InSidecar),
        }
    }

    /// What users call it.
    pub fn name(self) -> &'static str {
        self.describe().0
    }

    /// The extension that stands for it.
    pub fn extension(self) -> &'static str {
        if self == Self::Word2vec { "bin" } else { self.name() }
    }

    fn of_extension(extension: &str) -> Option<Self> {
        let named = Self::ALL.into_iter().find(|format| format.extension() == extension);
        named.or(matches!(extension, "json" | "ndjson").then_some(Self::Jsonl))
    }

    /// Whether it can store values in other types than `f32`.
    pub fn has_dtypes(self) -> bool {
        matches!(self, Self::Npy | Self::Safetensors | Self::Parquet)
    }

    /// The memory that its reader or its writer holds, beyond a few batches.
    fn buffer_bytes(self) -> usize {
        if self == Self::Parquet { parquet::BUFFER_BYTES } else { 0 }
    }

    fn is_text(self) -> bool {
        self.describe().1
    }

    fn words(self) -> Words {
        self.describe().2
    }
}

#[derive(PartialEq)]
enum Words {
    Required,
    Optional,
    InSidecar,
}

impl FromStr for Format {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        find_named("format", name, &Self::ALL, |format| [format.name()])
    }
}

impl fmt::Display for Format {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}
