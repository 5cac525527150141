//! One result, shown as an aligned table, CSV, Markdown or JSON.

use anyhow::Result;
use comfy_table::{CellAlignment, presets};
use serde::Serialize;

use super::Console;
use crate::display::thousands;

#[derive(clap::Args)]
#[command(next_help_heading = "Report")]
#[group(multiple = false)]
pub struct ReportArgs {
    /// Print JSON
    #[arg(long)]
    pub json: bool,

    /// Print CSV
    #[arg(long)]
    pub csv: bool,

    /// Print Markdown tables
    #[arg(long)]
    pub markdown: bool,
}

impl ReportArgs {
    /// Whether the output is for a person at a terminal.
    pub fn is_plain(&self) -> bool {
        !(self.json || self.csv || self.markdown)
    }

    /// Prints `result`, or the `tables` that were made of it.
    pub fn print(
        &self,
        result: &impl Serialize,
        tables: &[Table],
        console: &Console,
    ) -> Result<()> {
        let tables = tables.iter().filter(|table| !table.rows.is_empty());
        let text = if self.json {
            json(result)?
        } else if self.csv {
            csv(&tables.collect::<Vec<_>>(), b',')?
        } else {
            tables.map(|table| table.render(self.markdown)).collect::<Vec<_>>().join("\n")
        };
        Ok(console.print(&text)?)
    }
}

pub fn json(result: &impl Serialize) -> Result<String> {
    Ok(serde_json::to_string_pretty(result)? + "\n")
}

#[derive(Clone)]
pub enum Cell {
    /// Already escaped for a terminal.
    Text(String),
    Count(usize),
    /// Shown with five significant digits.
    Number(f64),
    /// Shown with four decimals.
    Score(f64),
    Missing,
}

impl From<&str> for Cell {
    fn from(text: &str) -> Self {
        Self::Text(text.into())
    }
}

impl From<usize> for Cell {
    fn from(count: usize) -> Self {
        Self::Count(count)
    }
}

impl From<f64> for Cell {
    fn from(number: f64) -> Self {
        Self::Number(number)
    }
}

impl<T: Into<Cell>> From<Option<T>> for Cell {
    fn from(value: Option<T>) -> Self {
        value.map_or(Self::Missing, T::into)
    }
}

impl Cell {
    pub fn score(value: Option<f64>) -> Self {
        value.map_or(Self::Missing, Self::Score)
    }

    fn for_people(&self, markdown: bool) -> String {
        match self {
            Self::Text(text) if markdown => {
                let special = |c| "\\`*_[]<>|&~$".contains(c);
                text.chars()
                    .flat_map(|c| special(c).then_some('\\').into_iter().chain([c]))
                    .collect()
            }
            Self::Text(text) => text.clone(),
            Self::Count(count) => thousands(*count),
            Self::Number(number) => significant(*number),
            Self::Score(score) => format!("{score:.4}"),
            Self::Missing => "-".into(),
        }
    }

    fn for_csv(&self) -> String {
        match self {
            // A spreadsheet would run such text as a formula.
            Self::Text(text) if text.starts_with(['=', '+', '-', '@']) => format!("'{text}"),
            Self::Text(text) => text.clone(),
            Self::Count(count) => count.to_string(),
            Self::Number(number) | Self::Score(number) => number.to_string(),
            Self::Missing => String::new(),
        }
    }
}

fn significant(number: f64) -> String {
    match number.abs() {
        size if size < 1e15 && size.fract() == 0.0 => number.to_string(),
        size if (1e-3..1e7).contains(&size) => {
            format!("{number:.*}", (4.0 - (size * 1.000_005).log10().floor()).max(0.0) as usize)
        }
        _ => format!("{number:.2e}"),
    }
}

/// A row is a list of (column name, cell). Every row of a table has the same columns.
pub type Row = Vec<(&'static str, Cell)>;

pub struct Table {
    rows: Vec<Row>,
}

impl FromIterator<Row> for Table {
    fn from_iter<I: IntoIterator<Item = Row>>(rows: I) -> Self {
        Self { rows: rows.into_iter().collect() }
    }
}

impl Table {
    pub fn delimited(&self, separator: u8) -> Result<String> {
        if self.rows.is_empty() { Ok(String::new()) } else { csv(&[self], separator) }
    }

    pub fn render(&self, markdown: bool) -> String {
        let Some(first) = self.rows.first() else { return String::new() };
        let mut table = comfy_table::Table::new();
        table.load_preset(if markdown { presets::ASCII_MARKDOWN } else { presets::NOTHING });
        table.set_header(first.iter().map(|(name, _)| heading(name)));
        table.add_rows(
            self.rows.iter().map(|row| row.iter().map(|(_, cell)| cell.for_people(markdown))),
        );
        for (column, (_, cell)) in table.column_iter_mut().zip(first) {
            if !matches!(cell, Cell::Text(_)) {
                column.set_cell_alignment(CellAlignment::Right);
            }
            if !markdown {
                column.set_padding((0, 2));
            }
        }
        table.trim_fmt() + "\n"
    }
}

/// A column's name for people. In CSV it is the JSON key.
fn heading(key: &str) -> String {
    let short = match key {
        "effective_rank" => "eff. rank",
        "effective_condition_number" => "eff. cond.",
        "numeric_rank" => "num. rank",
        "condition_number" => "cond.",
        "min_row_length" => "shortest",
        "max_row_length" => "longest",
        "mean_cosine" => "mean cos",
        "zero_rows" => "zeros",
        "repeated_words" => "repeats",
        "case_collisions" => "by case",
        "singular_value_gap" => "gap",
        _ if key.ends_with("standard_error") => "±",
        _ => key,
    };
    short.replace("_at_", "@").replace('_', " ")
}

/// CSV holds one table, so several share one header, each leaving the others' columns empty.
fn csv(tables: &[&Table], separator: u8) -> Result<String> {
    let rows = || tables.iter().flat_map(|table| &table.rows);
    let mut names = Vec::new();
    for (name, _) in rows().flatten() {
        if !names.contains(name) {
            names.push(*name);
        }
    }
    let mut writer = csv::WriterBuilder::new().delimiter(separator).from_writer(Vec::new());
    writer.write_record(&names)?;
    for row in rows() {
        let cell =
            |name| row.iter().find(|(column, _)| column == name).map(|(_, cell)| cell.for_csv());
        writer.write_record(names.iter().map(|name| cell(name).unwrap_or_default()))?;
    }
    Ok(String::from_utf8(writer.into_inner()?)?)
}
