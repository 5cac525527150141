use std::{num::NonZeroUsize, path::PathBuf};

use anyhow::{Result, ensure};
use quick_junit::{NonSuccessKind, TestCase, TestCaseStatus, TestSuite};

use super::{
    Console, Status,
    args::{MemoryArgs, ReadArgs, positive},
    stats::{finish, measure},
    table::{Table, json},
};
use crate::{
    Pipeline, Recipe, display,
    display::counted,
    format::{AtomicFile, Guard},
    study::{
        check::{Outcome, ProbeKey, Reference, RowSample, Sampler, Tolerance},
        stats::{Report, Space},
    },
};

/// Check a file against a reference, or for a property; exit 1 if it fails
///
/// A reference is saved `stats --json` output. Each pipeline in it is run again with the stored
/// parameters. A file as it is takes one streaming pass.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  specnorm stats de.vec --json > reference.json
  specnorm check de.vec --reference reference.json --junit report.xml
  specnorm check new.vec --reference reference.json --retrained
  specnorm check de.vec --unit --centered --max-condition 10")]
#[command(group = clap::ArgGroup::new("what").required(true).multiple(true))]
pub struct Args {
    /// The embeddings
    file: PathBuf,

    /// Compare the shape, the spectrum and which word has which vector with this reference
    #[arg(long, value_name = "FILE", group = "what")]
    reference: Option<PathBuf>,

    /// Allow what a new training run of the same model changes
    #[arg(long, requires = "reference", conflicts_with = "update")]
    retrained: bool,

    /// With --update, let the reference hold which vector is in which row
    #[arg(long, requires = "reference")]
    by_row: bool,

    /// Require rows of length 1, within --rtol
    #[arg(long, group = "what")]
    unit: bool,

    /// Require a mean row no longer than --rtol times a typical row
    #[arg(long, group = "what")]
    centered: bool,

    /// Require a condition number of at most X
    #[arg(long, value_name = "X", group = "what", value_parser = positive)]
    max_condition: Option<f64>,

    /// The relative tolerance, below 1; with --retrained, only of --unit and --centered
    #[arg(long, value_name = "X", default_value_t = 1e-3)]
    rtol: f64,

    /// Rewrite the reference from the file, or create it, instead of comparing
    #[arg(long, requires = "reference", conflicts_with_all = ["unit", "centered", "max_condition", "junit", "json"])]
    update: bool,

    /// Also write a JUnit XML report
    #[arg(long, value_name = "FILE")]
    junit: Option<PathBuf>,

    /// Print JSON
    #[arg(long)]
    json: bool,

    #[command(flatten)]
    read: ReadArgs,
    #[command(flatten)]
    pub memory: MemoryArgs,
}

impl Args {
    pub(super) fn run(mut self, console: &Console) -> Result<Status> {
        ensure!(
            self.junit.as_ref().is_none_or(|path| path != "-"),
            "--junit needs a file, since the results go to standard output"
        );
        let name = display::path(&self.file);
        // A missing input is trouble that the report must hold, so it is not refused here.
        let inputs = self.reference.iter().filter(|_| !self.update).chain([&self.file]);
        let inputs = inputs.chain(&self.read.vocab).filter(|path| *path == "-" || path.is_file());
        let mut guard = Guard::reading(inputs)?;
        let written = self.junit.as_ref().or(self.reference.as_ref().filter(|_| self.update));
        let written = written.map(|path| guard.file(path)).transpose()?;
        if self.update {
            let (_, spaces, sample) = self.measure(console)?;
            let pipelines = counted(spaces.len(), "pipeline");
            commit(written, &json(&Report::new(vec![spaces]).with_probe(&sample))?)?;
            console.close(&format!("updated the reference for {pipelines}"));
            return Ok(Status::Fine);
        }

        let outcomes = self.outcomes(console);
        commit(written, &junit(&name, &outcomes)?)?;
        let outcomes = outcomes?;
        let passed = outcomes.iter().all(|outcome| outcome.passed);
        let text = match self.json {
            true => {
                json(&serde_json::json!({ "file": name, "passed": passed, "checks": outcomes }))?
            }
            false => outcomes.iter().map(describe).collect(),
        };
        console.print_verdict(&text, passed)?;
        Ok(Status::of(passed))
    }

    fn outcomes(&mut self, console: &Console) -> Result<Vec<Outcome>> {
        let as_it_is = self.as_it_is();
        let (reference, spaces, sample) = self.measure(console)?;
        let mut outcomes = Vec::new();
        if let Some(reference) = reference {
            let tolerance =
                if self.retrained { Tolerance::Retrained } else { Tolerance::Relative(self.rtol) };
            outcomes = reference.compare(&spaces[..reference.recipes().len()], &sample, tolerance);
        }
        if let Some(space) = spaces.iter().find(|space| space.recipe == as_it_is) {
            outcomes.extend(self.unit.then(|| Outcome::unit(space, self.rtol)));
            outcomes.extend(self.centered.then(|| Outcome::centered(space, self.rtol)));
            outcomes.extend(self.max_condition.map(|limit| Outcome::max_condition(space, limit)));
        }
        Ok(outcomes)
    }

    fn as_it_is(&self) -> Recipe {
        Recipe { max_vocab: self.read.max_vocab, ..Pipeline::none().into() }
    }

    /// The reference, and the file under each of its recipes and then, if needed, as it is.
    fn measure(&mut self, console: &Console) -> Result<(Option<Reference>, Vec<Space>, RowSample)> {
        ensure!((0.0..1.0).contains(&self.rtol), "--rtol must be at least 0 and below 1");
        let stored = self.reference.as_ref().filter(|path| !self.update || path.exists());
        let reference = stored.map(Reference::read).transpose()?;
        let stored_key = reference.as_ref().and_then(Reference::probe_key);
        ensure!(
            !self.retrained || stored_key.is_some(),
            "--retrained needs a reference of version 2\n  run --update on the file that it was made from"
        );
        ensure!(
            !self.by_row || self.update || stored_key == Some(ProbeKey::Row),
            "the reference was not made with --by-row\n  run --by-row --update on the file that it was made from"
        );
        let key = if self.by_row { ProbeKey::Row } else { stored_key.unwrap_or(ProbeKey::Label) };
        let mut recipes = reference.as_ref().map(Reference::recipes).unwrap_or_default();
        recipes
            .iter_mut()
            .for_each(|recipe| recipe.max_vocab = self.read.max_vocab.or(recipe.max_vocab));
        let probed_rows = widest_cut(&recipes);
        let as_it_is = self.as_it_is();
        let needs_as_it_is =
            self.unit || self.centered || self.max_condition.is_some() || recipes.is_empty();
        if needs_as_it_is && !recipes.contains(&as_it_is) {
            recipes.push(as_it_is);
        }
        // Rows beyond every recipe's cut are not read at all.
        self.read.max_vocab = widest_cut(&recipes);
        let resources = self.memory.resources(console)?;
        let sampler = Sampler::new(key, probed_rows, &resources);
        let watcher = (self.update || stored_key.is_some()).then_some(&sampler);
        let spaces = measure(
            &self.file,
            &self.read.options(0, 1)?,
            &recipes,
            self.update,
            watcher,
            &resources,
            console,
        )?;
        Ok((reference, spaces, finish(&sampler, console)?))
    }
}

/// The most rows that any of the recipes takes, unless one takes all.
fn widest_cut(recipes: &[Recipe]) -> Option<NonZeroUsize> {
    let cuts: Option<Vec<_>> = recipes.iter().map(|recipe| recipe.max_vocab).collect();
    cuts?.into_iter().max()
}

fn commit(file: Option<AtomicFile>, text: &str) -> crate::Result<()> {
    file.map_or(Ok(()), |file| file.with(text.as_bytes())?.commit())
}

fn describe(outcome: &Outcome) -> String {
    let mark = if outcome.passed { "\x1b[32mok\x1b[0m    " } else { "\x1b[31mFAILED\x1b[0m" };
    let details: String =
        deviations(outcome).lines().map(|line| format!("       {line}\n")).collect();
    format!("{mark} {}: {}\n{details}", outcome.name, outcome.summary)
}

fn deviations(outcome: &Outcome) -> String {
    let rows = outcome.deviations.iter().map(|deviation| {
        vec![
            ("worst", deviation.quantity.as_str().into()),
            ("expected", deviation.expected.into()),
            ("found", deviation.found.into()),
            ("allowed_difference", deviation.allowed.into()),
        ]
    });
    rows.collect::<Table>().render(false)
}

fn junit(file: &str, outcomes: &Result<Vec<Outcome>>) -> Result<String> {
    let mut suite = TestSuite::new(file);
    if let Err(error) = outcomes {
        let mut status = TestCaseStatus::non_success(NonSuccessKind::Error);
        status.set_message(format!("{error:#}"));
        suite.add_test_case(TestCase::new("check", status));
    }
    for outcome in outcomes.iter().flatten() {
        let mut status = TestCaseStatus::success();
        if !outcome.passed {
            status = TestCaseStatus::non_success(NonSuccessKind::Failure);
            status.set_message(&outcome.summary).set_description(deviations(outcome));
        }
        let mut case = TestCase::new(&outcome.name, status);
        case.set_classname(file);
        suite.add_test_case(case);
    }
    let mut report = quick_junit::Report::new("specnorm check");
    report.add_test_suite(suite);
    Ok(report.to_string()?)
}
