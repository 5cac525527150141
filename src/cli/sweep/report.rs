//! What `sweep` says of its results.

use crate::{
    cli::table::{Cell, Heading, Table},
    eval::Metric,
    study::Sweep,
};

/// The metric, unless it is the paper's cosine.
pub fn ranking(sweep: &Sweep) -> Option<&'static str> {
    let metric = sweep.results.first()?.scores.metric;
    (metric != Metric::Cosine).then(|| metric.name())
}

/// A row for each pipeline and method, a column for each language pair, and their mean.
pub fn pairs_as_columns(sweep: &Sweep, names: &[String]) -> Table {
    let rows = sweep.means.iter().map(|mean| {
        let mut row = vec![
            (Heading::from("pipeline"), mean.pipeline.as_str().into()),
            ("method".into(), mean.method.into()),
        ];
        row.extend(ranking(sweep).map(|by| ("by".into(), by.into())));
        row.extend(
            names
                .iter()
                .zip(&mean.each_map)
                .map(|(name, &map)| (Heading::Text(name.clone()), Cell::Score(map))),
        );
        row.push(("mean".into(), Cell::Score(mean.map)));
        row
    });
    rows.collect()
}

pub fn row_for_each_result(sweep: &Sweep) -> Table {
    let results = sweep.results.iter().map(|result| {
        let mut row = vec![
            ("source", result.source.as_str().into()),
            ("pipeline", result.pipeline.as_str().into()),
            ("method", result.method.into()),
            ("map", Cell::Score(result.scores.map)),
            ("map_standard_error", Cell::score(result.scores.map_standard_error)),
            ("p_at_1", Cell::Score(result.scores.p_at_1)),
            ("evaluated", result.scores.evaluated.into()),
            ("skipped", result.scores.skipped.into()),
            ("gain", Cell::score(result.gain.gain)),
            ("gain_standard_error", Cell::score(result.gain.gain_standard_error)),
        ];
        row.extend(ranking(sweep).map(|by| ("by", by.into())));
        row
    });
    results.collect()
}

pub fn sign_tests(sweep: &Sweep) -> Table {
    let sign_tests = sweep.sign_tests.iter().map(|test| {
        vec![
            ("pipeline", test.pipeline.as_str().into()),
            ("method", test.method.into()),
            ("wins", test.wins.into()),
            ("language_pairs", test.language_pairs.into()),
            ("p", test.p.into()),
        ]
    });
    sign_tests.collect()
}
