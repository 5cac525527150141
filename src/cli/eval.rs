use std::path::PathBuf;

use anyhow::{Result, ensure};
use serde_json::json;

use super::{
    Console,
    args::ReadArgs,
    spaces::{AlignedArgs, load, read_dictionary},
    table::{Cell, ReportArgs, Table},
};
use crate::{
    Lexicon, Progress,
    display::{counted, escape, quote},
    eval,
    eval::{Bli, Similarity, Translator},
    format::read_similarity_set,
    study::{Pairs, Training},
};

/// A MAP this high is proof enough that two spaces were aligned.
const ALIGNED_MAP: f64 = 0.1;

/// Score an alignment or embeddings
#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    score: Score,
}

#[derive(clap::Subcommand)]
enum Score {
    Bli(BliArgs),
    Similarity(SimilarityArgs),
    Foscttm(FoscttmArgs),
}

impl Args {
    pub fn run(self, console: &Console) -> Result<()> {
        match self.score {
            Score::Bli(args) => args.run(console),
            Score::Similarity(args) => args.run(console),
            Score::Foscttm(args) => args.run(console),
        }
    }
}

/// Bilingual lexicon induction: MAP and P@k of a test dictionary, among all targets
///
/// --csls compares every source with every target once, so it takes far longer than cosine.
#[derive(clap::Args)]
struct BliArgs {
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

impl BliArgs {
    fn run(self, console: &Console) -> Result<()> {
        let dictionary = read_dictionary(&self.dictionary, &self.read, console)?;
        let mut guard =
            self.read.guard([&self.spaces.source, &self.spaces.target, &self.dictionary])?;
        let errors_file = self.errors.map(|path| guard.file(&path)).transpose()?;
        let translator = self.spaces.translator(&self.read, console)?;
        let test = Pairs::new(
            &Training::None,
            Some(&dictionary),
            translator.source(),
            translator.target(),
            console,
        )?
        .test
        .unwrap_or_default();
        let scores = Bli::new(&translator, &test, console)?;
        if scores.map < ALIGNED_MAP {
            self.spaces.note_if_unaligned(&translator, console)?;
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

/// Word similarity: Spearman's ρ between cosines and human scores
#[derive(clap::Args)]
struct SimilarityArgs {
    /// The embeddings
    file: PathBuf,

    /// Files of two words and a score a line
    #[arg(required = true, value_name = "SET")]
    sets: Vec<PathBuf>,

    #[command(flatten)]
    report: ReportArgs,
    #[command(flatten)]
    read: ReadArgs,
}

impl SimilarityArgs {
    fn run(self, console: &Console) -> Result<()> {
        let sets: Vec<_> = self.sets.iter().map(read_similarity_set).collect::<Result<_, _>>()?;
        let embeddings = load(&[self.file], true, &self.read, console)?.remove(0);
        let example = sets.iter().flat_map(|set| &set.pairs).next().map(|pair| quote(&pair.0));
        let sets: Vec<_> =
            sets.iter().map(|set| Similarity::new(&embeddings, set)).collect::<Result<_, _>>()?;
        ensure!(
            sets.iter().any(|set| set.evaluated > 0),
            "no pair has both of its words among the embeddings\n  they have words like {}, and the pairs {}",
            quote(embeddings.require_words()?.word(0)),
            example.map_or("have none".into(), |word| format!("like {word}"))
        );
        for set in sets.iter().filter(|set| set.spearman.is_none()) {
            console.note(&format!(
                "{}: too few known pairs to score, so it is not in the mean",
                set.name
            ));
        }
        let mean = Similarity::mean(&sets);
        let row = |name: &str, spearman: Option<f64>, counts: Option<&Similarity>| {
            vec![
                ("set", name.into()),
                ("spearman", Cell::score(spearman)),
                ("evaluated", counts.map(|set| set.evaluated).into()),
                ("skipped", counts.map(|set| set.skipped).into()),
            ]
        };
        let rows = sets
            .iter()
            .map(|set| row(&set.name, set.spearman, Some(set)))
            .chain([row("mean", mean, None)]);
        self.report.print(&json!({ "sets": sets, "mean": mean }), &[rows.collect()], console)
    }
}

/// The fraction of rows closer than the true match: 0 is perfect, 0.5 is chance
#[derive(clap::Args)]
struct FoscttmArgs {
    /// A matrix
    a: PathBuf,

    /// Another in the same space, whose rows match those of A by label if both have the same, or else by position
    b: PathBuf,

    #[command(flatten)]
    report: ReportArgs,
    #[command(flatten)]
    read: ReadArgs,
}

impl FoscttmArgs {
    fn run(self, console: &Console) -> Result<()> {
        let spaces = load(&[self.a, self.b], false, &self.read, console)?;
        let score = eval::foscttm(&spaces[0], &spaces[1])?;
        let table = Table::from_iter([vec![("foscttm", Cell::Score(score))]]);
        self.report.print(&json!({ "foscttm": score }), &[table], console)
    }
}
