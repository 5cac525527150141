use std::{
    ffi::OsString,
    io::{IsTerminal, stdout},
    num::NonZeroUsize,
    path::Path,
};

use anyhow::{Result, ensure};
use serde_json::json;
use specnorm::{
    Progress,
    display::{escape, quote},
    eval::Neighbor,
    format::{AtomicFile, read_words},
};

use super::{Console, args::ReadArgs, spaces::AlignedArgs, table::json};

/// Find words' nearest words in an aligned space
///
/// Prints a word, a translation and its score a line, separated by tabs, which `align -d` reads.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  specnorm translate aligned/en.vec aligned/de.vec dog house -k 5
  specnorm translate aligned/en.vec aligned/de.vec --all --mutual --csls > dictionary.tsv")]
pub struct Args {
    #[command(flatten)]
    spaces: AlignedArgs,

    /// The words [default: one a line from standard input]
    #[arg(value_name = "WORD")]
    words: Vec<OsString>,

    /// Translations for each word [default: 5, or 1 with --all]
    #[arg(short, value_name = "N", conflicts_with = "mutual")]
    k: Option<NonZeroUsize>,

    /// Translate every source word
    #[arg(long, conflicts_with = "words")]
    all: bool,

    /// Keep only pairs that are each other's first choice
    #[arg(long)]
    mutual: bool,

    /// Print JSON
    #[arg(long)]
    json: bool,

    #[command(flatten)]
    read: ReadArgs,
}

impl Args {
    pub fn run(self, console: &Console) -> Result<()> {
        let mut words: Vec<_> =
            self.words.iter().map(|word| word.as_encoded_bytes().to_vec()).collect();
        if words.is_empty() && !self.all {
            ensure!(
                self.spaces.source != Path::new("-") && self.spaces.target != Path::new("-"),
                "name the words, since standard input holds a space"
            );
            words = read_words("-")?;
        }
        let translator = self.spaces.translator(&self.read, console)?;
        let (from, to) =
            (translator.source().require_words()?, translator.target().require_words()?);
        let (mut rows, mut unknown) =
            (Vec::from_iter(0..if self.all { from.len() } else { 0 }), Vec::new());
        for word in &words {
            match from.find(word) {
                Some(row) => rows.push(row),
                None => unknown.push(word),
            }
        }
        unknown.iter().for_each(|word| {
            console.note(&format!("{} is not in the source vocabulary", quote(word)))
        });
        ensure!(!rows.is_empty(), "there is no known word to translate");

        let k = self.k.map_or(if self.all { 1 } else { 5 }, NonZeroUsize::get);
        let found = match self.mutual {
            true => translator.mutual(&rows, console)?.into_iter().map(Vec::from_iter).collect(),
            false => translator.nearest(&rows, k, console)?,
        };
        let entries = rows.iter().zip(&found).map(|(&row, list)| (from.word(row), list));
        if self.json {
            let candidate =
                |one: &Neighbor| json!({ "word": escape(to.word(one.row)), "score": one.score });
            let entries = entries.map(|(word, list)| json!({ "word": escape(word), "translations": Vec::from_iter(list.iter().map(candidate)) }));
            let unknown = Vec::from_iter(unknown.iter().map(|word| escape(word)));
            return Ok(console.print(&json(
                &json!({ "words": Vec::from_iter(entries), "unknown": unknown }),
            )?)?);
        }
        // In a file, words keep their bytes, so that an exported dictionary finds them again.
        let is_terminal = stdout().is_terminal();
        let cell = |word: &[u8]| match is_terminal || word.iter().any(u8::is_ascii_control) {
            true => escape(word).into_bytes(),
            false if word.starts_with(b"\"") => [
                b"\"",
                &word.split(|&byte| byte == b'"').collect::<Vec<_>>().join(&b"\"\""[..])[..],
                b"\"",
            ]
            .concat(),
            false => word.to_vec(),
        };
        let lines = entries.flat_map(|(word, list)| list.iter().map(move |one| (word, one)));
        let text = lines.flat_map(|(word, one)| {
            [cell(word), cell(to.word(one.row)), format!("{:.4}\n", one.score).into_bytes()]
                .join(&b'\t')
        });
        console.print("")?;
        Ok(AtomicFile::create(Path::new("-"))?.write(&text.collect::<Vec<_>>())?)
    }
}
