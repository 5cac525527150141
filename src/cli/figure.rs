//! Lays out rows of panels, and writes them to an SVG or PNG file.

use std::path::Path;

use anyhow::{Result, anyhow, bail};
use kuva::{
    backend::{png::PngBackend, svg::SvgBackend},
    plot::legend::{LegendEntry, LegendShape},
    prelude::*,
};

use crate::{
    display,
    format::{AtomicFile, Guard},
};

/// Rows of one, two and three panels all divide this grid evenly.
const GRID_COLUMNS: usize = 6;
const COLUMN_WIDTH: f64 = 200.0;
/// With less, the legend touches the edge of the picture.
const PADDING: f64 = 20.0;

pub type Panel = (Vec<Plot>, Layout);

/// One to three panels side by side.
pub struct PanelRow {
    pub panels: Vec<Panel>,
    pub height: f64,
}

/// The rows from top to bottom, with one legend for all of them.
pub fn arrange(rows: Vec<PanelRow>, legend: Vec<LegendEntry>) -> Figure {
    let mut figure =
        Figure::new(rows.len(), GRID_COLUMNS).with_cell_size(COLUMN_WIDTH, COLUMN_WIDTH);
    let mut structure = Vec::new();
    for (index, row) in rows.iter().enumerate() {
        let cells: Vec<_> = (index * GRID_COLUMNS..(index + 1) * GRID_COLUMNS).collect();
        structure.extend(cells.chunks(GRID_COLUMNS / row.panels.len()).map(<[_]>::to_vec));
        figure = figure.with_row_height(index, row.height);
    }
    let (plots, layouts) = rows.into_iter().flat_map(|row| row.panels).unzip();
    figure
        .with_padding(PADDING)
        .with_structure(structure)
        .with_plots(plots)
        .with_layouts(layouts)
        .with_shared_legend_right_top()
        .with_shared_legend_entries(legend)
}

/// An entry for each series, in its colour.
pub fn legend(labels: impl Iterator<Item = String>) -> Vec<LegendEntry> {
    let entry = |(index, label)| LegendEntry {
        label,
        color: colour(index),
        shape: LegendShape::Rect,
        dasharray: None,
    };
    labels.enumerate().map(entry).collect()
}

/// The colour of a series. Colours repeat only after both palettes are used up.
pub fn colour(series: usize) -> String {
    let palettes = [Palette::category10(), Palette::tol_muted()];
    let colours: Vec<_> = palettes.iter().flat_map(Palette::colors).collect();
    colours[series % colours.len()].clone()
}

/// Keeps a user's text from being read as a formula.
pub fn literal(text: &str) -> String {
    text.replace('$', "\\$")
}

/// Created before the work, so that a bad path is refused at once.
pub struct FigureFile {
    file: AtomicFile,
    is_png: bool,
}

impl FigureFile {
    pub fn create(path: &Path, guard: &mut Guard) -> Result<Self> {
        let is_png = match path.extension().map(|extension| extension.to_ascii_lowercase()) {
            Some(extension) if extension == "png" => true,
            Some(extension) if extension == "svg" => false,
            _ => bail!("{}: --plot writes .svg or .png", display::path(path)),
        };
        Ok(Self { file: guard.file(path)?, is_png })
    }

    pub fn write(self, figure: Figure) -> Result<()> {
        let scene = figure.render();
        let bytes = match self.is_png {
            true => PngBackend::new().render_scene(&scene).map_err(|cause| anyhow!(cause))?,
            false => SvgBackend::new().render_scene(&scene).into_bytes(),
        };
        Ok(self.file.with(&bytes)?.commit()?)
    }
}
