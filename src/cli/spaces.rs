//! Loading whole spaces and their dictionaries, for the commands that search them.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use super::{Console, args::ReadArgs};
use crate::{
    Dictionary, Embeddings, Progress, display,
    eval::{Metric, Translator},
    format,
    format::Input,
};

/// Refuses a bare matrix before anything is loaded.
pub fn ensure_words(paths: &[PathBuf], inputs: &[Input]) -> Result<()> {
    for (path, input) in paths.iter().zip(inputs) {
        ensure!(
            input.batches.shape().has_words,
            "{0}: this matrix has no words\n  list them, one a line, in {0}.vocab",
            display::path(path)
        );
    }
    Ok(())
}

/// Opens all the files, checks them, and only then loads them.
pub fn load(
    paths: &[PathBuf],
    needs_words: bool,
    read: &ReadArgs,
    console: &Console,
) -> Result<Vec<Embeddings>> {
    let (inputs, _) = read.open_all(paths, 1.3, console)?;
    if needs_words {
        ensure_words(paths, &inputs)?;
    }
    collect(inputs.into_iter().map(Input::without_columns).collect(), console)
}

/// Loads files that are already open.
pub fn collect(inputs: Vec<Input>, console: &Console) -> Result<Vec<Embeddings>> {
    let loaded = inputs
        .into_iter()
        .map(|input| input.batches.reborrow().tracked("reading", console).collect());
    Ok(loaded.collect::<Result<_, _>>()?)
}

/// One dictionary for each of `sources`, or none at all.
pub fn read_dictionaries(
    paths: &[PathBuf],
    sources: usize,
    flag: &str,
    read: &ReadArgs,
    console: &Console,
) -> Result<Vec<Dictionary>> {
    ensure!(
        paths.is_empty() || paths.len() == sources,
        "give {flag} once for each source, in their order: there are {sources} of those and {} of these",
        paths.len()
    );
    paths.iter().map(|path| read_dictionary(path, read, console)).collect()
}

pub fn read_dictionary(path: &Path, read: &ReadArgs, console: &Console) -> Result<Dictionary> {
    let dictionary = format::read_dictionary_with(path, read.repair)?;
    if let Some(header) = &dictionary.header {
        console.note(&format!("{}: skipped {header} as column names", dictionary.name));
    }
    Ok(dictionary)
}

/// Two aligned spaces.
#[derive(clap::Args)]
pub struct AlignedArgs {
    /// The source embeddings, already aligned with the target
    pub source: PathBuf,

    /// The target embeddings
    pub target: PathBuf,

    /// Rank by CSLS, which discounts words that are near to everything, and not by cosine
    #[arg(long)]
    csls: bool,
}

impl AlignedArgs {
    pub fn note_if_unaligned(&self, translator: &Translator, console: &Console) -> Result<()> {
        if translator.seems_unaligned()? {
            console.note(&format!(
                "{} and {} do not seem to be aligned: words find no nearer targets than by chance; run `specnorm align` first",
                display::path(&self.source),
                display::path(&self.target)
            ));
        }
        Ok(())
    }

    pub fn translator(&self, read: &ReadArgs, console: &Console) -> Result<Translator> {
        let mut spaces = load(&[self.source.clone(), self.target.clone()], true, read, console)?;
        let (target, source) = spaces.pop().zip(spaces.pop()).context("two spaces")?;
        Ok(Translator::new(source, target, if self.csls { Metric::Csls } else { Metric::Cosine })?)
    }
}
