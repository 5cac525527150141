//! `translate`: the options, and the path from words to their translations.

mod printer;
mod queries;

use std::{
    ffi::OsString,
    io::{self, IsTerminal},
    num::NonZeroUsize,
    path::Path,
};

use anyhow::{Result, ensure};
use printer::Printer;
use queries::Queries;

use super::{
    Console,
    args::ReadArgs,
    spaces::{AlignedArgs, note_if_unaligned},
};
use crate::{
    Progress, Silent,
    display::{counted, quote},
    eval::Searcher,
};

/// Queries are answered in chunks of at most this many rows and translations, to bound the memory.
const CHUNK_ROWS: usize = 8_192;
const CHUNK_TRANSLATIONS: usize = 1 << 20;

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

    /// The words [default: one a line from standard input, answered as they come]
    #[arg(value_name = "WORD")]
    words: Vec<OsString>,

    /// Translations for each word [default: 5, or 1 with --all]
    #[arg(short, value_name = "N", conflicts_with = "mutual")]
    k: Option<NonZeroUsize>,

    /// Translate every source word
    #[arg(long, conflicts_with = "words")]
    all: bool,

    /// Keep only pairs that are each other's first choice
    #[arg(long, conflicts_with = "rerank")]
    mutual: bool,

    /// Print JSON
    #[arg(long)]
    json: bool,

    #[command(flatten)]
    read: ReadArgs,
}

impl Args {
    pub fn run(self, console: &Console) -> Result<()> {
        let reads_input = self.words.is_empty() && !self.all;
        ensure!(
            !reads_input
                || ![&self.spaces.source, &self.spaces.target]
                    .iter()
                    .any(|path| *path == Path::new("-")),
            "name the words, since standard input holds a space"
        );
        ensure!(
            !self.spaces.swap || self.spaces.rerank.is_some(),
            "--swap has no effect without --rerank"
        );
        let (translator, _) = self.spaces.translator(None, &self.read, console)?;
        let (from, to) =
            (translator.source().require_words()?, translator.target().require_words()?);
        note_if_unaligned((&self.spaces.source, &self.spaces.target), &translator, console)?;
        let has_direction =
            |row: &usize| translator.source().vectors().row(*row).iter().any(|&value| value != 0.0);
        let mut searcher = translator.searcher();
        let mut printer = Printer::new(from, to, self.json)?;
        if self.all {
            let rows = Vec::from_iter((0..from.len()).filter(has_direction));
            if rows.len() < from.len() {
                console.note(&format!("skipped {}", counted(from.len() - rows.len(), "zero row")));
            }
            self.answer(&rows, &mut searcher, &mut printer, console)?;
            return printer.finish();
        }

        let mut queries = Queries::new(&self.words);
        let mut has_known_word = false;
        // Clears the progress bar, which would hide the prompt.
        console.print("")?;
        while let Some(words) = queries.next_batch()? {
            let mut rows = Vec::new();
            for word in words {
                if let Some(row) = from.find(&word).filter(has_direction) {
                    rows.push(row);
                } else {
                    console.note(&format!(
                        "{} is not in the source vocabulary, or its row is zero",
                        quote(&word)
                    ));
                    printer.add_unknown(&word);
                }
            }
            has_known_word |= !rows.is_empty();
            self.answer(&rows, &mut searcher, &mut printer, console)?;
        }
        ensure!(has_known_word || queries.is_typed(), "there is no known word to translate");
        printer.finish()
    }

    fn answer(
        &self,
        rows: &[usize],
        searcher: &mut Searcher,
        printer: &mut Printer,
        console: &Console,
    ) -> Result<()> {
        let k = self.k.map_or(if self.all { 1 } else { 5 }, NonZeroUsize::get);
        let chunk_rows = (CHUNK_TRANSLATIONS / k.min(printer.targets())).clamp(1, CHUNK_ROWS);
        // A bar for the whole job would be drawn among the results on a terminal.
        let (whole, each): (&dyn Progress, &dyn Progress) = match rows.len() > chunk_rows {
            true if !io::stdout().is_terminal() => (console, &Silent),
            _ => (&Silent, console),
        };
        whole.begin("translating", Some(rows.len()));
        for rows in rows.chunks(chunk_rows) {
            let found = match self.mutual {
                true => searcher.mutual(rows, each)?.into_iter().map(Vec::from_iter).collect(),
                false => searcher.nearest(rows, k, each)?,
            };
            if io::stdout().is_terminal() {
                console.print("")?;
            }
            printer.print(rows, &found)?;
            whole.advance(rows.len());
        }
        Ok(console.print("")?)
    }
}
