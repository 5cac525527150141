//! `align -m scot`, which has no dictionary and no transform.

use std::num::NonZeroUsize;

use anyhow::{Context, Result, ensure};
use specnorm::{Progress, Recipe, align::scot, display, format::Written};

use super::{
    Args, Side,
    report::{tell_effort, verdict_line},
};
use crate::cli::{Console, Status, folder::Folder, table::json};

pub fn run(args: &Args, recipe: &Recipe, console: &Console) -> Result<Status> {
    ensure!(args.files.len() == 2, "scot aligns one source with one target");
    ensure!(
        !args.has_training_pairs() && args.tests.is_empty() && !args.tune,
        "scot takes no -d, --identical, --test or --tune\n  score its result with `specnorm eval foscttm`"
    );
    let settings = args.steps.settings(&[], recipe.seed)?;
    let mut guard = args.guard()?;
    let (inputs, zero_rows) = args.read.open_all(&args.files, 0.0, console)?;
    let folder = Folder::create(
        args.output.as_deref().context("scot needs -o DIR")?,
        &args.files,
        args.write.to,
    )?;
    let (mut sides, mut outputs) = (Vec::new(), Vec::new());
    for ((input, path), output) in inputs.into_iter().zip(&args.files).zip(&folder.outputs) {
        outputs.push(guard.output(output, &args.write.options(&args.read), input.format)?);
        // One row past the limit is enough to refuse a file that has no header.
        let rows = input.batches.take(NonZeroUsize::new(scot::MAX_ROWS + 1)).collect()?;
        scot::check_rows(rows.rows()).with_context(|| display::path(path))?;
        sides.push(Side::new((&rows).into(), recipe, console)?.rows);
    }

    if recipe.pipeline.moves_origin() {
        zero_rows.iter().for_each(|count| count.note_moved(console));
    }
    let epsilon = args.epsilon.unwrap_or(scot::DEFAULT_EPSILON);
    let coupled = scot::align(&sides[0], &sides[1], args.neighbors, epsilon, &settings, console)?;
    let mut written = Written::default();
    // An earlier method's transforms would not give these rows.
    folder.transforms().for_each(|transform| written.remove(transform));
    for (output, rows) in outputs.into_iter().zip([&coupled.source, &coupled.target]) {
        written.add(output.write(rows.into(), console)?);
    }
    written.commit()?;

    tell_effort(&coupled.effort, console);
    console.note("scot moves the rows that it is given and has no transform, so none is written");
    let (worked, distortion, chance) =
        (coupled.worked(), coupled.compared_distortion, coupled.chance_distortion);
    let text = if args.json {
        let verdict = serde_json::json!({ "worked": worked, "distortion": coupled.distortion, "chance": chance });
        json(&serde_json::json!({ "method": "scot", "verdict": verdict }))?
    } else {
        let evidence = format!(
            "the coupling keeps {distortion:.2} of the distortion; with an unrelated target, {chance:.2}"
        );
        let limit = "\n          this cannot show that the right rows are matched: a mirrored match fits as well";
        verdict_line(worked, "shapes match", &evidence) + if worked { limit } else { "" } + "\n"
    };
    console.print_verdict(&text, worked)?;
    console.close("aligned with scot");
    Ok(Status::of(worked))
}
