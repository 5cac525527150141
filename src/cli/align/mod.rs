//! `align`: the options, and the path from input files to output files.

mod report;
mod scot;

use std::{num::NonZeroUsize, path::PathBuf};

use anyhow::{Result, ensure};
use clap::builder::PossibleValuesParser;
use specnorm::{
    Batches, Dictionary, Embeddings, Fitted, Lexicon, Recipe, Resources, Transform,
    align::{Method, Settings},
    display,
    eval::{Bli, Metric},
    format::{AtomicFile, Guard, Input, Output, Written, transform_bytes},
    study::{self, Diagnosis, Tunable},
};

use super::{
    Console, Status,
    args::{ReadArgs, RecipeArgs, WriteArgs, positive},
    folder::Folder,
    method_args::MethodArgs,
    spaces::{collect, ensure_words, look_up, note_doubt, read_dictionaries},
};
use report::Aligned;

const HELP: &str = "\
Methods:
  proc           the best rotation; as quick as reading the files
  cca, vecmap    rotations after whitening; as quick, and both sides move
  proc-b         proc on a dictionary that it extends; for about 1,000 pairs
  rcsls          a linear map trained for retrieval
  contrastive    the most accurate, given some thousands of pairs
  self-learning  from 25 pairs, from --identical words, or from nothing
  dlv            proc alternated with one-to-one matching
  wp             Wasserstein Procrustes; takes no dictionary; the slowest
  scot           two bare matrices of up to 5,000 rows and any widths

Examples:
  specnorm align en.vec de.vec -d train.tsv -o aligned/ --test test.tsv
  specnorm align fr.vec de.vec en.vec -d fr-en.tsv -d de-en.tsv -o aligned/
  specnorm align en.vec de.vec -m self-learning -o aligned/";

/// Normalize two or more spaces and align them; exit 1 if the alignment failed
///
/// The folder gets each side's vectors under its input's name, and beside each a .transform that
/// includes the normalization, for `specnorm apply`. Rows should come most frequent first.
#[derive(clap::Args)]
#[command(after_help = HELP)]
pub struct Args {
    /// One or more sources, then the target
    #[arg(required = true, num_args = 2.., value_name = "SPACE")]
    files: Vec<PathBuf>,

    /// Training pairs: a source word and a target word a line. One for each source
    #[arg(short, long = "dictionary", value_name = "FILE")]
    dictionaries: Vec<PathBuf>,

    /// Train on the words that both vocabularies spell alike
    #[arg(long, conflicts_with = "dictionaries")]
    identical: bool,

    /// The method
    #[arg(short, long, default_value = "proc", ignore_case = true, hide_possible_values = true,
        value_parser = PossibleValuesParser::new(Method::ALL.map(Method::name).into_iter().chain(["scot"])))]
    method: String,

    /// The folder to write into
    #[arg(short, long, value_name = "DIR", required_unless_present = "tests")]
    output: Option<PathBuf>,

    /// Score on these pairs, as `eval bli` does. One for each source
    #[arg(long = "test", value_name = "FILE")]
    tests: Vec<PathBuf>,

    /// Normalize each side with this first (see `specnorm normalize --help`) [default: I-C+SN+L,
    /// or None for scot]
    #[arg(short, long)]
    pipeline: Option<String>,

    /// Choose --beta, --fit-rows and --rate, where not given, on held-out training pairs
    #[arg(long)]
    tune: bool,

    /// Print JSON
    #[arg(long)]
    json: bool,

    /// Rows that each row is linked to [default: a fifth of the rows, at most 50]
    #[arg(long, value_name = "K", help_heading = "scot")]
    neighbors: Option<NonZeroUsize>,

    /// The weight of the entropy [default: 0.001]
    #[arg(long, value_parser = positive, help_heading = "scot")]
    epsilon: Option<f64>,

    #[command(flatten)]
    steps: MethodArgs,
    #[command(flatten)]
    recipe: RecipeArgs,
    #[command(flatten)]
    read: ReadArgs,
    #[command(flatten)]
    write: WriteArgs,
}

/// One input, normalized.
struct Side {
    fitted: Fitted,
    rows: Embeddings,
}

impl Side {
    fn new(input: Batches, recipe: &Recipe, console: &Console) -> Result<Self> {
        let (fitted, rows) = recipe
            .run(input.reborrow(), &Resources { progress: console, ..Resources::default() })?;
        Ok(Self { fitted, rows: rows.tracked("normalizing", console).collect()? })
    }
}

/// Where one side's results go.
struct Destination {
    vectors: Output,
    transform: AtomicFile,
}

impl Destination {
    fn write(
        self,
        side: &Side,
        map: &Transform,
        recipe: &Recipe,
        method: Method,
        console: &Console,
    ) -> Result<Written> {
        let mut written = self.vectors.write(map.stream((&side.rows).into())?, console)?;
        let mut notes = side.fitted.provenance(recipe);
        notes.insert("method".into(), method.to_string());
        written.add(
            self.transform
                .with(&transform_bytes(&side.fitted.transform.clone().then(map)?, notes))?,
        );
        Ok(written)
    }
}

fn identical(source: &Embeddings, target: &Embeddings) -> Result<Lexicon> {
    Ok(Lexicon::identical(source.require_words()?, target.require_words()?)?)
}

impl Args {
    pub fn run(self, console: &Console) -> Result<Status> {
        let recipe = self.recipe.recipe(self.pipeline(), self.read.max_vocab)?;
        let Ok(method) = self.method.parse::<Method>() else {
            return scot::run(&self, &recipe, console);
        };
        let settings = self.steps.settings(&[method], recipe.seed)?;
        self.check_options(method)?;
        let sources = self.files.len() - 1;
        let dictionaries = read_dictionaries(&self.dictionaries, sources, "-d", console)?;
        let tests = read_dictionaries(&self.tests, sources, "--test", console)?;
        let mut guard = self.guard()?;
        let copies = if tests.is_empty() && !method.iterates() { 1.3 } else { 2.3 };
        let (inputs, zero_rows) = self.read.open_all(&self.files, copies, console)?;
        if self.has_training_pairs() || !tests.is_empty() {
            ensure_words(&self.files, &inputs)?;
        }
        let folder = self
            .output
            .as_deref()
            .map(|folder| Folder::create(folder, &self.files, self.write.to))
            .transpose()?;
        let mut destinations = folder
            .as_ref()
            .map_or(Ok(Vec::new()), |folder| self.destinations(folder, &inputs, &mut guard))?;

        let (sides, recipe, settings) = match self.tune {
            true => self.tuned_sides(
                inputs,
                dictionaries.first(),
                (&recipe, method, &settings),
                console,
            )?,
            false => {
                let sides =
                    inputs.into_iter().map(|input| Side::new(input.batches, &recipe, console));
                (sides.collect::<Result<_>>()?, recipe, settings)
            }
        };
        if recipe.pipeline.moves_origin() || !(method.keeps_target() || method == Method::Cca) {
            zero_rows.iter().for_each(|count| count.note_moved(console));
        }
        let target = &sides[sources];
        for (path, side) in self.files.iter().zip(&sides) {
            note_doubt(&display::path(path), study::order_doubt(&side.rows), console);
        }
        let mut lexicons = Vec::new();
        for (index, source) in sides[..sources].iter().enumerate() {
            let train = match (self.identical, dictionaries.get(index)) {
                (_, Some(train)) => Some(look_up(train, &source.rows, &target.rows, console)?),
                (true, None) => Some(identical(&source.rows, &target.rows)?),
                (false, None) => None,
            };
            let test =
                tests.get(index).map(|test| look_up(test, &source.rows, &target.rows, console));
            let test = test.transpose()?;
            if let (Some(train), Some(test), false) = (&train, &test, self.identical) {
                note_doubt(&tests[index].name, study::overlap_doubt(train, test), console);
            }
            lexicons.push((train, test));
        }

        let (mut target_destination, mut destinations) =
            (destinations.pop(), destinations.into_iter());
        let (mut written, mut results) = (Written::default(), Vec::new());
        for ((source, path), (lexicon, test)) in sides.iter().zip(&self.files).zip(lexicons) {
            let spaces = (&source.rows, &target.rows);
            let alignment =
                method.align(spaces.0, spaces.1, lexicon.as_ref(), &settings, console)?;
            let ends = [
                (destinations.next(), source, &alignment.source),
                (target_destination.take(), target, &alignment.target),
            ];
            for (destination, side, map) in ends {
                if let Some(destination) = destination {
                    written.add(destination.write(side, map, &recipe, method, console)?);
                }
            }
            let score = |test| {
                Bli::new(&alignment.translator(spaces.0, spaces.1, Metric::Cosine)?, &test, console)
            };
            results.push(Aligned {
                source: display::path(path),
                target: display::path(&self.files[sources]),
                method: method.name(),
                recipe: recipe.clone(),
                rate: settings.rate.or(method.default_rate()),
                scores: test.map(score).transpose()?,
                diagnosis: Diagnosis::new(method, &alignment, spaces, lexicon.as_ref())?,
            });
            report::tell_effort(&alignment.effort, console);
        }
        written.commit()?;
        let worked = results.iter().all(|result| result.diagnosis.worked());
        console.print_verdict(&report::render(&results, self.json, console)?, worked)?;
        console.close(&format!("aligned with {method}"));
        Ok(Status::of(worked))
    }

    fn pipeline(&self) -> &str {
        // scot links rows by the correlation of their coordinates, which normalizing scrambles.
        let default = if self.method.eq_ignore_ascii_case("scot") { "None" } else { "I-C+SN+L" };
        self.pipeline.as_deref().unwrap_or(default)
    }

    fn has_training_pairs(&self) -> bool {
        self.identical || !self.dictionaries.is_empty()
    }

    fn check_options(&self, method: Method) -> Result<()> {
        let (has_pairs, is_one_source) = (self.has_training_pairs(), self.files.len() == 2);
        ensure!(
            self.neighbors.is_none() && self.epsilon.is_none(),
            "--neighbors and --epsilon are for -m scot"
        );
        ensure!(
            has_pairs || !method.needs_dictionary(),
            "{method} needs training pairs\n  pass -d FILE or --identical, or use -m self-learning, which needs none"
        );
        ensure!(
            !has_pairs || method != Method::Wp,
            "wp takes no dictionary\n  -m self-learning can start from one"
        );
        ensure!(
            is_one_source || method.keeps_target(),
            "{method} moves the target, so several sources cannot share it\n  use proc, proc-b or rcsls"
        );
        ensure!(
            !self.tune || (has_pairs && is_one_source),
            "--tune needs one source and its training pairs"
        );
        Ok(())
    }

    fn guard(&self) -> specnorm::Result<Guard> {
        self.read.guard(self.files.iter().chain(&self.dictionaries).chain(&self.tests))
    }

    fn destinations(
        &self,
        folder: &Folder,
        inputs: &[Input],
        guard: &mut Guard,
    ) -> Result<Vec<Destination>> {
        let transforms: Vec<_> = folder.transforms().collect();
        let destination = |((vectors, transform), input): ((&PathBuf, &PathBuf), &Input)| {
            Ok(Destination {
                vectors: guard.output(vectors, &self.write.options(&self.read), input.format)?,
                transform: guard.file(transform)?,
            })
        };
        folder.outputs.iter().zip(&transforms).zip(inputs).map(destination).collect()
    }

    fn tuned_sides(
        &self,
        inputs: Vec<Input<'_>>,
        dictionary: Option<&Dictionary>,
        given: (&Recipe, Method, &Settings),
        console: &Console,
    ) -> Result<(Vec<Side>, Recipe, Settings)> {
        let raw = collect(inputs, console)?;
        let lexicon = match dictionary {
            Some(train) => Lexicon::new(train, raw[0].require_words()?, raw[1].require_words()?)?,
            None => identical(&raw[0], &raw[1])?,
        };
        let tunable = Tunable {
            beta_in: self.recipe.beta.is_none().then(|| self.pipeline()),
            fit_rows: given.0.fit_rows.is_none(),
            rate: self.steps.rate.is_none(),
        };
        let tuned = study::tune((&raw[0], &raw[1]), &lexicon, given, tunable, console)?;
        console.tell(&format!("tuned on held-out training pairs: {:#}", tuned.recipe.pipeline));
        let sides = raw.into_iter().map(|rows| Side::new((&rows).into(), &tuned.recipe, console));
        Ok((sides.collect::<Result<_>>()?, tuned.recipe, tuned.settings))
    }
}
