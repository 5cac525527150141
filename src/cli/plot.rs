//! Pictures of spectra: SVG, PNG, and characters for a terminal.

use std::path::Path;

use anyhow::{Result, anyhow, bail};
use kuva::{
    backend::{png::PngBackend, svg::SvgBackend},
    prelude::*,
};
use rgb::RGB8;
use specnorm::{
    display,
    format::AtomicFile,
    stats::{Pair, Report, Space},
};
use textplots::{Chart, ColorPlot, LabelBuilder, LabelFormat};

pub struct PlotFile {
    file: AtomicFile,
    is_png: bool,
}

impl PlotFile {
    pub fn create(path: &Path) -> Result<Self> {
        let is_png = match path.extension().map(|extension| extension.to_ascii_lowercase()) {
            Some(extension) if extension == "png" => true,
            Some(extension) if extension == "svg" => false,
            _ => bail!("{}: --plot writes .svg or .png", display::path(path)),
        };
        Ok(Self { file: AtomicFile::create(path)?, is_png })
    }

    /// The spectra, above bars of the statistics in the paper's Figure 2.
    pub fn draw(self, report: &Report) -> Result<()> {
        let (lines, layout) = spectra(report);
        let layout = layout
            .with_title("Singular values (dashed: the cap βη)")
            .with_x_label("direction")
            .with_y_label("σ");
        let mut panels = vec![(lines, layout), condition_bars(report)];
        if !report.pairs.is_empty() {
            panels
                .push(pair_bars(report, "Joint effective condition number", |pair| pair.econd_hm));
            panels.push(pair_bars(report, "Singular value gap", |pair| pair.singular_value_gap));
        }
        let columns = panels.len() - 1;
        let structure = [(0..columns).collect()]
            .into_iter()
            .chain((columns..2 * columns).map(|cell| vec![cell]));
        let (plots, layouts) = panels.into_iter().unzip();
        let figure = Figure::new(2, columns)
            .with_structure(structure.collect())
            .with_plots(plots)
            .with_layouts(layouts);
        let scene = figure
            .with_cell_size(
                1260.0 / columns as f64,
                f64::max(400.0, 24.0 * report.spaces.len() as f64),
            )
            .with_row_height(1, 280.0)
            .render();
        let bytes = match self.is_png {
            true => PngBackend::new().render_scene(&scene).map_err(|cause| anyhow!(cause))?,
            false => SvgBackend::new().render_scene(&scene).into_bytes(),
        };
        Ok(self.file.with(&bytes)?.commit()?)
    }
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
                let eta = space.spectrum.root_mean_square();
                points(space)
                    .into_iter()
                    .map(|(x, y)| (x as f32, (y / eta).log10() as f32))
                    .collect()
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
    report.spaces.chunk_by(|a, b| a.file == b.file).map(chart).collect()
}

/// Each non-zero singular value, with its position from 1.
fn points(space: &Space) -> Vec<(f64, f64)> {
    let values = space.spectrum.values().iter().copied().take_while(|&value| value > 0.0);
    (1..).map(f64::from).zip(values).collect()
}

/// A file's name without its folder, unless another file shares it.
fn short_name<'a>(space: &'a Space, report: &Report) -> &'a str {
    fn base(file: &str) -> &str {
        file.rsplit('/').next().unwrap_or(file)
    }
    let name = base(&space.file);
    let clashes = |other: &Space| other.file != space.file && base(&other.file) == name;
    if report.spaces.iter().any(clashes) { &space.file } else { name }
}

fn colour(index: usize) -> String {
    let palette = Palette::category10();
    palette.colors()[index % palette.len()].clone()
}

/// Keeps a user's text from being read as a formula.
fn literal(text: &str) -> String {
    text.replace('$', "\\$")
}

fn spectra(report: &Report) -> (Vec<Plot>, Layout) {
    let mut plots = Vec::new();
    for (index, space) in report.spaces.iter().enumerate() {
        let points = points(space);
        if points.is_empty() {
            continue;
        }
        let line = LinePlot::new().with_color(colour(index));
        // Past the palette's end, colours repeat and the pattern tells lines apart.
        let line = match index / 10 % 3 {
            0 => line,
            1 => line.with_dotted(),
            _ => line.with_dashdot(),
        };
        let label = literal(&format!("{}, {}", short_name(space, report), space.pipeline));
        plots.push(Plot::Line(line.with_data(points).with_legend(label)));
        let cap = [(1.0, space.cap()), (space.dim as f64, space.cap())];
        let line = LinePlot::new().with_color(colour(index)).with_stroke_width(1.0);
        plots.push(Plot::Line(line.with_data(cap).with_dashed()));
    }
    let widest = report.spaces.iter().map(|space| space.dim).max().unwrap_or(1);
    let layout = Layout::auto_from_plots(&plots)
        .with_log_y()
        .with_legend_entry_limit(48)
        .with_x_axis_min(0.0)
        .with_x_axis_max(widest as f64);
    (plots, layout)
}

fn condition_bars(report: &Report) -> (Vec<Plot>, Layout) {
    let bar = |space: &Space| {
        (
            short_name(space, report).to_owned(),
            space.pipeline.clone(),
            space.effective_condition_number,
        )
    };
    bars("Effective condition number", report.spaces.iter().map(bar).collect())
}

fn pair_bars(
    report: &Report,
    title: &str,
    value: impl Fn(&Pair) -> Option<f64>,
) -> (Vec<Plot>, Layout) {
    let bar = |pair: &Pair| {
        let (a, b) = (&report.spaces[pair.a], &report.spaces[pair.b]);
        (
            format!("{} – {}", short_name(a, report), short_name(b, report)),
            a.pipeline.clone(),
            value(pair),
        )
    };
    bars(title, report.pairs.iter().map(bar).collect())
}

/// A group of bars for each name, with one bar for each pipeline.
fn bars(title: &str, values: Vec<(String, String, Option<f64>)>) -> (Vec<Plot>, Layout) {
    let shades = Palette::tol_muted();
    let groups: Vec<_> = values.chunk_by(|a, b| a.0 == b.0).collect();
    let mut plot = BarPlot::new()
        .with_legend(groups[0].iter().map(|(_, pipeline, _)| pipeline.as_str()).collect());
    for group in &groups {
        let heights = group.iter().map(|(_, _, value)| value.unwrap_or(0.0));
        plot = plot.with_group(literal(&group[0].0), heights.zip(shades.iter()));
    }
    let plots = vec![Plot::Bar(plot)];
    let layout = Layout::auto_from_plots(&plots).with_title(title);
    (plots, layout)
}
