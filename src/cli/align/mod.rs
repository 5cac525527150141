//! `align`: the options, and the path from input files to output files.

mod report;

use std::{num::NonZeroUsize, path::PathBuf};

use anyhow::{Result, ensure};

use super::{
    Console, Status,
    args::{ReadArgs, RecipeArgs, WriteArgs, positive},
    folder::Folder,
    method_args::{MethodArgs, method_names},
    spaces::{RankingArgs, collect, ensure_words, read_dictionaries},
};
use crate::{
    Progress, Silent,
    align::{Method, Settings},
    display,
    eval::Metric,
    format::{AtomicFile, Guard, Input, Output, Written, transform_bytes},
    study::{AlignJob, Mapping, Pairs, Side, Training, Tunable},
};

const HELP: &str = "\
Methods:
  proc           the best rotation; as quick as reading the files
  cca, vecmap    rotations after whitening; as quick, and both sides move
  proc-b         proc on a dictionary that it extends; for about 1,000 pairs
  rcsls          a linear map trained for retrieval
  contrastive    the most accurate, given a thousand pairs or more
  self-learning  from 25 pairs, from --identical words, or from nothing
  dlv            proc alternated with one-to-one matching
  wp             Wasserstein Procrustes; takes no dictionary
  adv            adversarial training; takes no dictionary; the slowest
  scot           two bare matrices of up to 5,000 rows and any widths

Examples:
  specnorm align en.vec de.vec -d train.tsv -o aligned/ --test test.tsv
  specnorm align fr.vec de.vec en.vec -d fr-en.tsv -d de-en.tsv -o aligned/
  specnorm align en.vec de.vec -m self-learning -o aligned/
  specnorm align new.npy old.npy --paired --keep-target -o bridge/";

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

    /// Both files embed the same items: pair rows by label if both have labels, else by position
    #[arg(long, conflicts_with_all = ["dictionaries", "identical"])]
    paired: bool,

    /// Leave the target's rows as they are, so that an index of them stays valid
    #[arg(long, conflicts_with = "tune")]
    keep_target: bool,

    /// The method
    #[arg(short, long, default_value = "proc", ignore_case = true, hide_possible_values = true,
        value_parser = method_names(true))]
    method: Method,

    /// The folder to write into
    #[arg(short, long, value_name = "DIR", required_unless_present = "tests")]
    output: Option<PathBuf>,

    /// Score on these pairs, as `eval bli` does. One for each source
    #[arg(long = "test", value_name = "FILE")]
    tests: Vec<PathBuf>,

    /// Normalize each side with this first (see `specnorm normalize --help`) [default: I-C+SN+L,
    /// or C+L for the source with --keep-target, or None for adv and scot]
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

    #[command(flatten, next_help_heading = "Scoring")]
    ranking: RankingArgs,
    #[command(flatten)]
    steps: MethodArgs,
    #[command(flatten)]
    recipe: RecipeArgs,
    #[command(flatten)]
    read: ReadArgs,
    #[command(flatten)]
    write: WriteArgs,
}

/// Where one side's results go.
struct Destination {
    vectors: Output,
    transform: AtomicFile,
    transform_path: PathBuf,
}

impl Destination {
    fn write(
        self,
        side: &Side,
        mapping: &Mapping,
        job: &AlignJob,
        console: &Console,
    ) -> Result<Written> {
        match mapping {
            Mapping::Transform(map) => {
                let mut written = self.vectors.write(map.stream((&side.rows).into())?, console)?;
                let (whole, notes) = side.followed_by(map, job)?;
                written.add(self.transform.with(&transform_bytes(&whole, notes))?);
                Ok(written)
            }
            Mapping::Rows(rows) => {
                let mut written = self.vectors.write(rows.as_ref().into(), console)?;
                // An earlier method's transform would not give these rows.
                written.remove(self.transform_path);
                Ok(written)
            }
        }
    }
}

impl Args {
    pub(super) fn run(self, console: &Console) -> Result<Status> {
        let mut job = self.job()?;
        let sources = self.files.len() - 1;
        let dictionaries = read_dictionaries(
            &self.dictionaries,
            sources,
            "-d",
            self.ranking.swap,
            &self.read,
            console,
        )?;
        let mut trainings: Vec<_> = dictionaries.into_iter().map(Training::Dictionary).collect();
        let otherwise = match (self.paired, self.identical) {
            (true, _) => Training::Paired,
            (_, true) => Training::Identical,
            _ => Training::None,
        };
        trainings.resize(sources, otherwise);
        let tests = read_dictionaries(
            &self.tests,
            sources,
            "--test",
            self.ranking.swap,
            &self.read,
            console,
        )?;
        let mut guard =
            self.read.guard(self.files.iter().chain(&self.dictionaries).chain(&self.tests))?;
        let copies = if tests.is_empty() && !job.method.iterates() { 1.3 } else { 2.0 };
        let (inputs, zero_rows) = self.read.open_all(&self.files, copies, console)?;
        if (self.has_training_pairs() && !self.paired) || !tests.is_empty() {
            ensure_words(&self.files, &inputs)?;
        }
        let folder =
            self.output.as_deref().map(|folder| Folder::create(folder, &self.files, self.write.to));
        let folder = folder.transpose()?;
        let mut destinations = self.destinations(folder.as_ref(), &inputs, &mut guard)?;
        let mut outputs = destinations.iter_mut().map(|destination| &mut destination.vectors);
        let inputs = inputs.into_iter().map(|input| match outputs.next() {
            Some(output) => output.carry(input, console),
            None => input.without_columns(),
        });
        let inputs = inputs.collect();

        let sides = self.sides(inputs, &mut job, &trainings[0], console)?;
        if job.recipe.pipeline.moves_origin() || job.method.preprocessing().moves_origin() {
            zero_rows[..sides.len() - usize::from(self.keep_target)]
                .iter()
                .for_each(|count| count.note_moved(console));
        }
        let target = &sides[sources];
        let mut all_pairs = Vec::new();
        for (index, training) in trainings.iter().enumerate() {
            all_pairs.push(Pairs::new(
                training,
                tests.get(index),
                &sides[index].rows,
                &target.rows,
                console,
            )?);
        }
        let mut results = Vec::new();
        for (source, pairs) in sides.iter().zip(&all_pairs) {
            let result = job.run(source, target, pairs, console)?;
            report::tell_effort(&result.effort, console);
            results.push(result);
        }

        let mut written = Written::default();
        let mappings =
            results.iter().map(|result| &result.mappings[0]).chain([&results[0].mappings[1]]);
        let destinations = destinations.drain(..).zip(self.for_each_file(&job));
        for (((destination, job), side), mapping) in destinations.zip(&sides).zip(mappings) {
            written.add(destination.write(side, mapping, &job, console)?);
        }
        written.commit()?;
        if job.method == Method::Scot {
            console.note(
                "scot moves the rows that it is given and has no transform, so none is written",
            );
        }
        let worked = results.iter().all(|result| result.diagnosis.worked());
        console.print_verdict(&report::render(&results, self.json, console)?, worked)?;
        console.close(&format!("aligned with {}", job.method));
        if results[0].target_moved && self.output.is_some() {
            let warning = format!(
                "{} moved too, so it must be indexed again; -m proc --keep-target would leave it",
                target.name
            );
            // Paired rows are mostly meant for an index that exists.
            if self.paired { console.note(&warning) } else { console.tell(&format!("  {warning}")) }
        }
        Ok(Status::of(worked))
    }

    fn pipeline(&self) -> &str {
        self.pipeline
            .as_deref()
            .unwrap_or(AlignJob::default_pipeline(self.method, self.keep_target))
    }

    fn for_each_file(&self, job: &AlignJob) -> impl Iterator<Item = AlignJob> {
        std::iter::repeat_n(job.clone(), self.files.len() - 1).chain([job.for_target()])
    }

    fn has_training_pairs(&self) -> bool {
        self.paired || self.identical || !self.dictionaries.is_empty()
    }

    /// Refuses options that the method would not heed.
    fn job(&self) -> Result<AlignJob> {
        let Self { method, neighbors, epsilon, .. } = *self;
        let (has_pairs, is_one_source) = (self.has_training_pairs(), self.files.len() == 2);
        if method == Method::Scot {
            ensure!(
                self.tests.is_empty() && !self.tune && is_one_source,
                "scot takes one source, and no --test or --tune\n  score its result with `specnorm eval foscttm`"
            );
        } else {
            ensure!(
                neighbors.is_none() && epsilon.is_none(),
                "--neighbors and --epsilon are for -m scot"
            );
        }
        ensure!(
            has_pairs || !method.needs_dictionary(),
            "{method} needs training pairs\n  pass -d FILE, --identical or --paired, or use -m self-learning, which needs none"
        );
        ensure!(
            !has_pairs || method.takes_dictionary(),
            "{method} takes no dictionary\n  -m self-learning can start from one"
        );
        ensure!(
            is_one_source || method.keeps_target(),
            "{method} moves the target, so several sources cannot share it\n  use proc, proc-b or rcsls"
        );
        ensure!(
            !self.tune || (has_pairs && is_one_source),
            "--tune needs one source and its training pairs"
        );
        ensure!(!self.keep_target || method == Method::Proc, "--keep-target is for -m proc");
        let metric = self.ranking.metric();
        ensure!(
            metric == Metric::Cosine || !self.tests.is_empty(),
            "--csls and --rerank are for --test; they change no vector\n  `specnorm translate` takes them too"
        );
        ensure!(metric != Metric::Reranked || has_pairs, "--rerank needs training pairs");
        let recipe = self.recipe.recipe(self.pipeline(), self.read.max_vocab)?;
        let settings =
            Settings { neighbors, epsilon, ..self.steps.settings(&[method], recipe.seed)? };
        Ok(AlignJob { method, recipe, keep_target: self.keep_target, metric, settings })
    }

    fn destinations(
        &self,
        folder: Option<&Folder>,
        inputs: &[Input],
        guard: &mut Guard,
    ) -> Result<Vec<Destination>> {
        let mut destinations = Vec::new();
        for (path, input) in folder.into_iter().flat_map(|folder| &folder.outputs).zip(inputs) {
            let vectors = guard.output(path, &self.write.options(&self.read), input.format)?;
            let transform_path = path.with_added_extension("transform");
            destinations.push(Destination {
                vectors,
                transform: guard.file(&transform_path)?,
                transform_path,
            });
        }
        Ok(destinations)
    }

    /// Normalizes every input, after tuning the job if that was asked for.
    fn sides(
        &self,
        inputs: Vec<Input>,
        job: &mut AlignJob,
        training: &Training,
        console: &Console,
    ) -> Result<Vec<Side>> {
        let names = self.files.iter().map(|path| display::path(path));
        if !self.tune {
            let jobs = self.for_each_file(job);
            return names
                .zip(inputs)
                .zip(jobs)
                .map(|((name, input), job)| Ok(job.side(&name, input.batches, console)?))
                .collect();
        }
        let raw = collect(inputs, console)?;
        let train =
            Pairs::new(training, None, &raw[0], &raw[1], &Silent)?.train.unwrap_or_default();
        let tunable = Tunable {
            beta_in: self.recipe.beta.is_none().then(|| self.pipeline()),
            fit_rows: job.recipe.fit_rows.is_none(),
            rate: self.steps.rate.is_none(),
        };
        *job = job.tuned(&raw[0], &raw[1], &train, tunable, console)?;
        console.tell(&format!("tuned on held-out training pairs: {:#}", job.recipe.pipeline));
        names.zip(raw).map(|(name, rows)| Ok(job.side(&name, (&rows).into(), console)?)).collect()
    }
}
