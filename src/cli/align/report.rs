//! What `align` says of its results.

use anyhow::Result;

use crate::{
    align::Effort,
    cli::{Console, eval::bli_table, table::json},
    display::{counted, thousands},
    study::{AlignJob, Aligned},
};

pub fn render(results: &[Aligned], as_json: bool, console: &Console) -> Result<String> {
    match results {
        [only] if as_json => json(only),
        _ if as_json => json(&serde_json::json!({ "alignments": results })),
        _ => Ok(results
            .iter()
            .map(|result| describe(result, console))
            .collect::<Vec<_>>()
            .join("\n")),
    }
}

fn describe(result: &Aligned, console: &Console) -> String {
    let Aligned { source, target, job: AlignJob { method, recipe, .. }, diagnosis, .. } = result;
    let rate = result.rate.map_or(String::new(), |rate| format!(" at rate {rate}"));
    let fit_rows = recipe
        .fit_rows
        .map_or(String::new(), |rows| format!(" fitted on {}", counted(rows.get(), "row")));
    let mut lines =
        vec![format!("{source} → {target}: {method}{rate}, after {}{fit_rows}", recipe.pipeline)];
    if diagnosis.pairs_used > 0 {
        let (used, all) = (diagnosis.pairs_used, diagnosis.pairs_used + diagnosis.pairs_skipped);
        let share = 100.0 * used as f64 / all as f64;
        lines.push(format!(
            "coverage  {} of {} ({share:.1}%)",
            thousands(used),
            counted(all, "training pair")
        ));
    }
    lines.extend(diagnosis.held_out.iter().map(|score| {
        let (pairs, targets) = (counted(score.pairs, "pair"), thousands(score.targets));
        format!(
            "held out  MAP {:.4}, P@1 {:.4} ({pairs} left out of an extra proc fit, among {targets} targets)",
            score.map, score.p_at_1
        )
    }));
    lines.extend(result.bridge.iter().map(|bridge| {
        let kept = bridge.neighbors.kept;
        format!(
            "bridge    held-out rows keep {kept:.3} of their neighbours in the untouched target"
        )
    }));
    let samples: Vec<_> =
        diagnosis.samples.iter().map(|one| format!("{} → {}", one.source, one.target)).collect();
    lines.extend((!samples.is_empty()).then(|| format!("samples   {}", samples.join(", "))));
    let (outcome, limit) = match (diagnosis.worked(), &diagnosis.verdict.coupling) {
        (false, _) => ("\x1b[31mFAILED", ""),
        (true, None) => ("\x1b[32mworked", ""),
        (true, Some(_)) => {
            ("\x1b[32mshapes match", "; a mirrored match of the rows would fit as well")
        }
    };
    lines.push(format!("verdict   {outcome}\x1b[0m: {}{limit}", diagnosis.verdict.reason));
    let table = result
        .scores
        .as_ref()
        .map(|scores| format!("\n{}", bli_table(scores, console).render(false)));
    lines.join("\n  ") + "\n" + &table.unwrap_or_default()
}

pub fn tell_effort(effort: &[Effort], console: &Console) {
    for Effort { rows, steps, time, objective, .. } in effort {
        let each = time.as_secs_f64() / *steps as f64;
        let (steps, rows) = (counted(*steps, "step"), counted(*rows, "row"));
        console.tell(&format!("{steps} on {rows}, {each:.3} s each; objective {objective:.5}"));
    }
}
