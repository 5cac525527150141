use std::path::PathBuf;

use anyhow::Result;

use crate::{
    Lexicon, Progress,
    cli::{
        Console,
        args::ReadArgs,
        spaces::{AlignedArgs, note_if_unaligned, read_dictionary},
        table::{Cell, ReportArgs, Table},
    },
    display::{counted, escape},
    eval::{Bli, Translator},
};

/// A MAP this high is proof enough that two spaces were aligned.
const ALIGNED_MAP: f64 = 0.1;

/// Bilingual lexicon induction: MAP and P@k of a test dictionary, among all targets
///
/// --csls compares every source with every target once, so it takes far longer than cosine.
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    spaces: AlignedArgs,

    /// The test pairs
    #[arg(short, long, value_name = "FILE")]
    dictionary: PathBuf,

    /// Write each line whose translation is not first: word, translation, rank, first choice
    #[arg(long, value_name = "FILE")]
    errors: Option<PathBuf>,

    #[command(flatten)]
    report: ReportArgs,
    #[command(flatten)]
    read: ReadArgs,
}

impl Args {
    pub fn run(self, console: &Console) -> Result<()> {
        let dictionary = read_dictionary(&self.dictionary, self.spaces.swap, &self.read, console)?;
        let mut guard = self.read.guard(
            [&self.spaces.source, &self.spaces.target, &self.dictionary]
                .into_iter()
                .chain(&self.spaces.rerank),
        )?;
        let errors_file = self.errors.map(|path| guard.file(&path)).transpose()?;
        let (translator, test) = self.spaces.translator(Some(&dictionary), &self.read, console)?;
        let scores = Bli::new(&translator, &test, console)?;
        if scores.map < ALIGNED_MAP {
            note_if_unaligned((&self.spaces.source, &self.spaces.target), &translator, console)?;
        }
        if let Some(file) = errors_file {
            file.with(errors(&translator, &test, &scores, console)?.delimited(b'\t')?.as_bytes())?
                .commit()?;
        }
        self.report.print(&scores, &[bli_table(&scores, console)], console)?;
        console.close(&format!("scored {}", counted(scores.evaluated, "pair")));
        Ok(())
    }
}

/// Both conventions, by name. Ties get a note, since they are a sign of a collapsed space.
pub fn bli_table(scores: &Bli, console: &Console) -> Table {
    if scores.tied > 0 {
        let lines = counted(scores.tied, "line");
        console.note(&format!(
            "on {lines}, another target has exactly the translation's score; ties take their mean rank"
        ));
    }
    let row =
        |unit: &str, map, error, precisions: [f64; 3], evaluated: usize, skipped: Option<usize>| {
            vec![
                ("counted", unit.into()),
                ("by", scores.metric.name().into()),
                ("map", Cell::score(map)),
                ("map_standard_error", Cell::score(error)),
                ("p_at_1", Cell::Score(precisions[0])),
                ("p_at_5", Cell::Score(precisions[1])),
                ("p_at_10", Cell::Score(precisions[2])),
                ("evaluated", evaluated.into()),
                ("skipped", skipped.into()),
                ("coverage", Cell::score(skipped.map(|_| scores.coverage))),
            ]
        };
    let (lines, words) = (scores, &scores.by_word);
    let per_line = [lines.p_at_1, lines.p_at_5, lines.p_at_10];
    Table::from_iter([
        row(
            "per line",
            Some(lines.map),
            lines.map_standard_error,
            per_line,
            lines.evaluated,
            Some(lines.skipped),
        ),
        row(
            "per word",
            None,
            None,
            [words.p_at_1, words.p_at_5, words.p_at_10],
            words.evaluated,
            None,
        ),
    ])
}

fn errors(
    translator: &Translator,
    test: &Lexicon,
    scores: &Bli,
    console: &Console,
) -> Result<Table> {
    let (from, to) = (translator.source().require_words()?, translator.target().require_words()?);
    let misses: Vec<_> =
        test.pairs.iter().zip(&scores.ranks).filter(|(_, rank)| **rank > 1.0).collect();
    let choices = translator.nearest(
        &misses.iter().map(|(pair, _)| pair.0).collect::<Vec<_>>(),
        1,
        console,
    )?;
    let rows = misses.into_iter().zip(choices).map(|((&(source, target), &rank), choice)| {
        vec![
            ("word", Cell::Text(escape(from.word(source)))),
            ("translation", Cell::Text(escape(to.word(target)))),
            ("rank", Cell::Text(rank.to_string())),
            ("first_choice", Cell::Text(escape(to.word(choice[0].row)))),
        ]
    });
    Ok(rows.collect())
}
