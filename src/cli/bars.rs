//! Groups of bars, with one colour for each place in a group.

use kuva::prelude::*;

use super::figure::{Panel, colour};

// Heights are in pixels. A PNG takes 20 kB of memory for each.
const MAX_BARS_HEIGHT: f64 = 10_000.0;
const BAR_HEIGHT: f64 = 12.0;
const TITLE_AND_AXIS_HEIGHT: f64 = 130.0;

/// A file or a pair of files, with a value for each pipeline.
pub struct Group {
    pub label: String,
    pub values: Vec<Option<f64>>,
}

pub fn height_of(groups: &[Group]) -> f64 {
    let bars_and_gaps: usize = groups.iter().map(|group| group.values.len() + 1).sum();
    TITLE_AND_AXIS_HEIGHT + MAX_BARS_HEIGHT.min(BAR_HEIGHT * bars_and_gaps as f64)
}

/// The bars lie flat, so that each label has a line of its own.
pub fn bars(title: &str, groups: &[Group]) -> Panel {
    let mut plot = BarPlot::new().with_horizontal(true);
    // The library draws from the bottom up.
    for group in groups.iter().rev() {
        let bar = |(index, value): (usize, &Option<f64>)| (value.unwrap_or(0.0), colour(index));
        plot = plot.with_group(&group.label, group.values.iter().enumerate().map(bar).rev());
    }
    let plots = vec![Plot::Bar(plot)];
    let layout = Layout::auto_from_plots(&plots).with_title(title);
    (plots, layout)
}
