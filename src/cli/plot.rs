//! Pictures of spectra: a figure, and characters for a terminal.

use std::sync::Arc;

use kuva::prelude::*;
use rgb::RGB8;
use textplots::{Chart, ColorPlot, LabelBuilder, LabelFormat};

use super::{
    bars::{Group, bars, height_of},
    figure::{Panel, PanelRow, arrange, colour, legend, literal},
};
use crate::study::stats::{Pair, Report, Space};

/// Their 496 pairs are as many labelled groups of bars as fit in a picture.
pub const MAX_FILES: usize = 32;
/// In pixels.
const SPECTRA_HEIGHT: f64 = 380.0;
/// The factor by which the log axis reaches past the curves, to keep them off the frame.
const HEADROOM: f64 = 1.25;
/// A longer label, in characters, leaves too little room for bars in a third of the width.
const MAX_NARROW_LABEL: usize = 24;
/// A longer name, in characters, would overprint the next panel's.
const MAX_NAME: usize = 30;

/// Each file's spectra, above bars of the statistics in the paper's Figure 2. A pipeline has one
/// colour throughout.
pub fn figure(report: &Report) -> Figure {
    let files = report.by_file();
    // Four panels look better as a square.
    let across = if files.len() == 4 { 2 } else { 3 };
    let spectra_row = |files: &[&[Space]]| PanelRow {
        panels: files.iter().map(|spaces| spectra(spaces, report)).collect(),
        height: SPECTRA_HEIGHT,
    };
    let rows = files.chunks(across).map(spectra_row).chain(bar_rows(report)).collect();

    arrange(rows, legend(files[0].iter().map(|space| space.pipeline.clone())))
}

/// A chart in braille dots for each file: its singular values over η, on a log scale.
pub fn for_terminal(report: &Report) -> String {
    // The terminal's own red, green, yellow, blue, magenta and cyan.
    let terminal_colour = |index: usize| {
        let bits = [1, 2, 4, 3, 5, 6][index % 6];
        RGB8::new(205 * (bits & 1), 205 * (bits >> 1 & 1), 205 * (bits >> 2))
    };
    let chart = |spaces: &[Space]| {
        let curves: Vec<Vec<(f32, f32)>> = spaces
            .iter()
            .map(|space| {
                points(space).into_iter().map(|(x, y)| (x as f32, y.log10() as f32)).collect()
            })
            .collect();
        let heights = || curves.iter().flatten().map(|point| point.1);
        let (low, high) = (heights().fold(-0.3, f32::min), heights().fold(0.3, f32::max));
        let shapes: Vec<_> = curves.iter().map(|curve| textplots::Shape::Lines(curve)).collect();
        let mut chart =
            Chart::new_with_y_range(140, 40, 1.0, spaces[0].dim.max(2) as f32, low, high);
        let mut chart = chart
            .x_label_format(LabelFormat::Custom(Box::new(|x| format!("{x:.0}"))))
            .y_label_format(LabelFormat::Custom(Box::new(|y| format!("{:.3}", 10_f32.powf(y)))));
        let mut legend = String::new();
        for (index, (shape, space)) in shapes.iter().zip(spaces).enumerate() {
            let colour @ RGB8 { r, g, b } = terminal_colour(index);
            chart = chart.linecolorplot(shape, colour);
            legend += &format!("  \x1b[38;2;{r};{g};{b}m━\x1b[0m {}", space.pipeline);
        }
        chart.axis();
        chart.figures();
        format!("{}: σ/η by direction, log scale, dotted at 1{legend}\n{chart}\n", spaces[0].file)
    };
    report.by_file().into_iter().map(chart).collect()
}

/// Each non-zero singular value over η, with its position from 1.
fn points(space: &Space) -> Vec<(f64, f64)> {
    let eta = space.spectrum.root_mean_square();
    let values = space.spectrum.values().iter().take_while(|&&value| value > 0.0);
    (1..).map(f64::from).zip(values.map(|value| value / eta)).collect()
}

/// A file's name without its folder, unless another file shares it. A long one loses its middle.
fn short_name(space: &Space, report: &Report) -> String {
    fn base(file: &str) -> &str {
        file.rsplit('/').next().unwrap_or(file)
    }
    let name = base(&space.file);
    let clashes = |other: &Space| other.file != space.file && base(&other.file) == name;
    let name = if report.spaces.iter().any(clashes) { &space.file } else { name };
    let mut letters: Vec<_> = name.chars().collect();
    if letters.len() > MAX_NAME {
        letters.splice(MAX_NAME / 2..=letters.len() - MAX_NAME / 2, ['…']);
    }
    literal(&String::from_iter(letters))
}

/// One file's spectra, on the same scale as every other file's.
fn spectra(spaces: &[Space], report: &Report) -> Panel {
    let dim = spaces[0].dim as f64;
    let mut plots = Vec::new();
    for (index, space) in spaces.iter().enumerate() {
        let points = points(space);
        if points.is_empty() {
            continue;
        }
        plots.push(Plot::Line(LinePlot::new().with_color(colour(index)).with_data(points)));
        let cap = LinePlot::new().with_color("gray").with_stroke_width(1.0).with_dashed();
        plots.push(Plot::Line(cap.with_data([(1.0, beta(space)), (dim, beta(space))])));
    }
    let heights = || report.spaces.iter().flat_map(points).map(|point| point.1);
    let lowest = heights().fold(1.0, f64::min);
    let highest = heights().chain(report.spaces.iter().map(beta)).fold(1.0, f64::max);
    let layout = Layout::auto_from_plots(&plots)
        .with_title(short_name(&spaces[0], report))
        .with_x_label("direction")
        .with_y_label("σ/η (dashed: the cap β)")
        .with_log_y()
        .with_y_tick_format(TickFormat::Custom(Arc::new(|tick| (tick as f32).to_string())))
        .with_y_axis_min(lowest / HEADROOM)
        .with_y_axis_max(highest * HEADROOM)
        .with_x_axis_min(0.0)
        .with_x_axis_max(dim);
    (plots, layout)
}

fn beta(space: &Space) -> f64 {
    space.cap() / space.spectrum.root_mean_square()
}

fn bar_rows(report: &Report) -> Vec<PanelRow> {
    let file_group = |spaces: &[Space]| Group {
        label: short_name(&spaces[0], report),
        values: spaces.iter().map(|space| space.effective_condition_number).collect(),
    };
    let pair_groups = |value: fn(&Pair) -> Option<f64>| {
        let name = |index: usize| short_name(&report.spaces[index], report);
        let group = |pairs: Vec<&Pair>| Group {
            label: format!("{} – {}", name(pairs[0].a), name(pairs[0].b)),
            values: pairs.into_iter().map(value).collect(),
        };
        report.by_pair_of_files().into_iter().map(group).collect()
    };
    let mut charts: Vec<(&str, Vec<Group>)> = vec![
        ("Effective condition number", report.by_file().into_iter().map(file_group).collect()),
        ("Joint effective condition number", pair_groups(|pair| pair.econd_hm)),
        ("Singular value gap", pair_groups(|pair| pair.singular_value_gap)),
    ];
    charts.retain(|(_, groups)| !groups.is_empty());

    let mut groups = charts.iter().flat_map(|(_, groups)| groups);
    let is_narrow = groups.all(|group| group.label.chars().count() <= MAX_NARROW_LABEL);
    let row = |charts: &[(&str, Vec<Group>)]| PanelRow {
        panels: charts.iter().map(|(title, groups)| bars(title, groups)).collect(),
        height: charts.iter().map(|(_, groups)| height_of(groups)).fold(0.0, f64::max),
    };
    charts.chunks(if is_narrow { 3 } else { 1 }).map(row).collect()
}
