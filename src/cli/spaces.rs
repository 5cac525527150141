//! Loading whole spaces and their dictionaries, for the commands that search them.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use super::{Console, args::ReadArgs};
use crate::{
    Dictionary, Embeddings, Lexicon, Progress, display,
    eval::{Metric, Translator},
    format,
    format::Input,
    study::{Pairs, Training},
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
    swap: bool,
    read: &ReadArgs,
    console: &Console,
) -> Result<Vec<Dictionary>> {
    ensure!(
        paths.is_empty() || paths.len() == sources,
        "give {flag} once for each source, in their order: there are {sources} of those and {} of these",
        paths.len()
    );
    paths.iter().map(|path| read_dictionary(path, swap, read, console)).collect()
}

pub fn read_dictionary(
    path: &Path,
    swap: bool,
    read: &ReadArgs,
    console: &Console,
) -> Result<Dictionary> {
    let dictionary = format::read_dictionary_with(path, read.repair)?;
    if let Some(header) = &dictionary.header {
        console.note(&format!("{}: skipped {header} as column names", dictionary.name));
    }
    Ok(if swap { dictionary.swapped() } else { dictionary })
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

    /// Reorder the 30 nearest targets, by weights that are learned from these training pairs
    #[arg(long, value_name = "TRAIN", conflicts_with = "csls")]
    pub rerank: Option<PathBuf>,

    /// Read dictionaries backwards: the target word comes first
    #[arg(long)]
    pub swap: bool,
}

impl AlignedArgs {
    /// Loads the spaces, and looks up any test pairs in them.
    pub fn translator(
        &self,
        test: Option<&Dictionary>,
        read: &ReadArgs,
        console: &Console,
    ) -> Result<(Translator, Lexicon)> {
        let train = self
            .rerank
            .as_ref()
            .map(|path| read_dictionary(path, self.swap, read, console))
            .transpose()?;
        let mut spaces = load(&[self.source.clone(), self.target.clone()], true, read, console)?;
        let (target, source) = spaces.pop().zip(spaces.pop()).context("two spaces")?;
        let training = train.map_or(Training::None, Training::Dictionary);
        let Pairs { train, test } = Pairs::new(&training, test, &source, &target, console)?;
        let metric = metric(self.csls, train.is_some());
        Ok((
            Translator::with_pairs(source, target, metric, train.as_ref(), console)?,
            test.unwrap_or_default(),
        ))
    }
}

fn metric(csls: bool, reranks: bool) -> Metric {
    match (csls, reranks) {
        (_, true) => Metric::Reranked,
        (true, _) => Metric::Csls,
        _ => Metric::Cosine,
    }
}

/// How the commands that align read their dictionaries and rank their test pairs.
#[derive(clap::Args)]
pub struct RankingArgs {
    /// Rank test pairs by CSLS, and not by cosine
    #[arg(long)]
    csls: bool,

    /// Reorder each test word's 30 nearest targets, by weights learned from the training pairs
    #[arg(long, conflicts_with = "csls")]
    rerank: bool,

    /// Read dictionaries backwards: the target word comes first
    #[arg(long)]
    pub swap: bool,
}

impl RankingArgs {
    pub fn metric(&self) -> Metric {
        metric(self.csls, self.rerank)
    }
}

pub fn note_if_unaligned(
    (source, target): (&Path, &Path),
    translator: &Translator,
    console: &Console,
) -> Result<()> {
    if translator.seems_unaligned()? {
        console.note(&format!(
                "{} and {} do not seem to be aligned: words find no nearer targets than by chance; run `specnorm align` first",
                display::path(source),
                display::path(target)
            ));
    }
    Ok(())
}
