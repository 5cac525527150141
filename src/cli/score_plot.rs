//! Pictures of scores.

use std::sync::Arc;

use kuva::prelude::*;

use super::{
    bars::{Group, bars, height_of},
    figure::{PanelRow, arrange, colour, legend, literal},
};
use crate::study::{Choice, Mean, Sweep};

const HEIGHT: f64 = 520.0;

pub fn measure_name(choice: &Choice) -> &'static str {
    match choice.measure {
        "ndcg_at_10" => "nDCG@10",
        "spearman" => "Spearman's ρ",
        _ => "neighbours kept",
    }
}

/// A dot for each candidate. The recommended one is larger.
pub fn against_bytes(choice: &Choice) -> Figure {
    let candidates = || [&choice.untouched].into_iter().chain(&choice.results);
    let dots = candidates().enumerate().map(|(index, candidate)| {
        let size = if candidate.pipeline == choice.best { 10.0 } else { 6.0 };
        let dot = ScatterPlot::new().with_data([(candidate.bytes as f64, candidate.score)]);
        Plot::Scatter(dot.with_color(colour(index)).with_size(size))
    });
    let plots: Vec<_> = dots.collect();
    let sizes = || candidates().map(|candidate| candidate.bytes as f64);
    let layout = Layout::auto_from_plots(&plots)
        .with_title(format!("Recommended: {}", choice.best))
        .with_x_label("bytes a row")
        .with_y_label(measure_name(choice))
        .with_log_x()
        .with_x_tick_format(TickFormat::Custom(Arc::new(|tick| (tick as f32).to_string())))
        .with_x_axis_min(sizes().fold(f64::MAX, f64::min) / 2.0)
        .with_x_axis_max(sizes().fold(0.0, f64::max) * 2.0);
    let row = PanelRow { panels: vec![(plots, layout)], height: HEIGHT };
    arrange(vec![row], legend(candidates().map(|candidate| candidate.pipeline.clone())))
}

/// A group of bars for each language pair, and one for their mean.
pub fn by_language_pair(title: &str, sweep: &Sweep, names: &[String]) -> Figure {
    let group = |name: &str, map: &dyn Fn(&Mean) -> f64| Group {
        label: literal(name),
        values: sweep.means.iter().map(map).map(Some).collect(),
    };
    let mut groups: Vec<_> = names
        .iter()
        .enumerate()
        .map(|(index, name)| group(name, &|mean| mean.each_map[index]))
        .collect();
    if names.len() > 1 {
        groups.push(group("mean", &|mean| mean.map));
    }
    let row = PanelRow { panels: vec![bars(title, &groups)], height: height_of(&groups) };
    arrange(
        vec![row],
        legend(sweep.means.iter().map(|mean| format!("{}, {}", mean.pipeline, mean.method))),
    )
}
