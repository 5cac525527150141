//! One result, shown as an aligned table, CSV, Markdown, LaTeX or JSON.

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

    /// Print LaTeX tables
    #[arg(long)]
    pub latex: bool,
}

impl ReportArgs {
    /// Whether the output is for a person at a terminal.
    pub fn is_plain(&self) -> bool {
        !(self.json || self.csv || self.markdown || self.latex)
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
        } else if self.latex {
            tables.map(Table::latex).collect::<Vec<_>>().join("\n")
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

    fn for_latex(&self) -> String {
        let escape = |c: char| match c {
            '#' | '$' | '%' | '&' | '_' | '{' | '}' => format!("\\{c}"),
            '\\' => "\\textbackslash{}".into(),
            '~' | '^' => format!("\\{c}{{}}"),
            // After a line break, a bracket or a star would be read as its option.
            '[' | '*' => format!("{{{c}}}"),
            '<' | '>' | '|' => format!("${c}$"),
            '±' => "$\\pm$".into(),
            _ => c.into(),
        };
        self.for_people(false).chars().map(escape).collect()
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

/// What a column is called.
#[derive(Clone, PartialEq)]
pub enum Heading {
    /// Its key in JSON and CSV.
    Key(&'static str),
    /// A user's text, already escaped for a terminal.
    Text(String),
}

impl From<&'static str> for Heading {
    fn from(key: &'static str) -> Self {
        Self::Key(key)
    }
}

impl Heading {
    fn for_people(&self) -> Cell {
        match self {
            Self::Key(key) => Cell::Text(heading(key)),
            Self::Text(text) => Cell::Text(text.clone()),
        }
    }

    fn for_csv(&self) -> String {
        match self {
            Self::Key(key) => (*key).into(),
            Self::Text(_) => self.for_people().for_csv(),
        }
    }
}

pub struct Table {
    rows: Vec<Vec<(Heading, Cell)>>,
}

impl<H: Into<Heading>> FromIterator<Vec<(H, Cell)>> for Table {
    fn from_iter<I: IntoIterator<Item = Vec<(H, Cell)>>>(rows: I) -> Self {
        let with_headings =
            |row: Vec<(H, Cell)>| row.into_iter().map(|(name, cell)| (name.into(), cell)).collect();
        Self { rows: rows.into_iter().map(with_headings).collect() }
    }
}

impl Table {
    pub fn delimited(&self, separator: u8) -> Result<String> {
        if self.rows.is_empty() { Ok(String::new()) } else { csv(&[self], separator) }
    }

    /// For a terminal, a table that is too wide comes in parts, which each repeat its first texts.
    pub fn render(&self, markdown: bool) -> String {
        const TERMINAL: usize = 80;
        let Some(first) = self.rows.first() else { return String::new() };
        let names = first.iter().take_while(|(_, cell)| matches!(cell, Cell::Text(_))).count();
        let fits = |columns: &[usize]| {
            markdown
                || self.part(columns, false).lines().all(|line| line.chars().count() <= TERMINAL)
        };
        let mut parts = Vec::new();
        let mut columns = Vec::from_iter(0..names);
        // Beside very long names, splitting would leave a part for each column.
        let can_split = fits(&Vec::from_iter(0..first.len().min(names + 2)));
        for (column, (name, _)) in first.iter().enumerate().skip(names) {
            if can_split && columns.len() > names && !fits(&[&columns[..], &[column]].concat()) {
                // A standard error stays beside its score.
                let is_error = matches!(name, Heading::Key(key) if heading(key) == "±");
                let score =
                    (is_error && columns.len() > names + 1).then(|| columns.pop()).flatten();
                parts.push(self.part(&columns, markdown));
                columns.truncate(names);
                columns.extend(score);
            }
            columns.push(column);
        }
        parts.push(self.part(&columns, markdown));
        parts.join("\n")
    }

    fn part(&self, columns: &[usize], markdown: bool) -> String {
        let first = || columns.iter().map(|&column| &self.rows[0][column]);
        let mut table = comfy_table::Table::new();
        table.load_preset(if markdown { presets::ASCII_MARKDOWN } else { presets::NOTHING });
        table.set_header(first().map(|(name, _)| name.for_people().for_people(markdown)));
        table.add_rows(
            self.rows
                .iter()
                .map(|row| columns.iter().map(|&column| row[column].1.for_people(markdown))),
        );
        for (column, (_, cell)) in table.column_iter_mut().zip(first()) {
            if !matches!(cell, Cell::Text(_)) {
                column.set_cell_alignment(CellAlignment::Right);
            }
            if !markdown {
                column.set_padding((0, 2));
            }
        }
        table.trim_fmt() + "\n"
    }

    fn latex(&self) -> String {
        let line = |cells: Vec<String>| cells.join(" & ") + " \\\\\n";
        let first = &self.rows[0];
        let alignment: String = first
            .iter()
            .map(|(_, cell)| if matches!(cell, Cell::Text(_)) { 'l' } else { 'r' })
            .collect();
        let header = line(first.iter().map(|(name, _)| name.for_people().for_latex()).collect());
        let body: String = self
            .rows
            .iter()
            .map(|row| line(row.iter().map(|(_, cell)| cell.for_latex()).collect()))
            .collect();
        format!(
            "\\begin{{tabular}}{{{alignment}}}\n\\hline\n{header}\\hline\n{body}\\hline\n\\end{{tabular}}\n"
        )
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
        "evaluated" => "scored",
        "coverage" => "cover",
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
            names.push(name.clone());
        }
    }
    let mut writer = csv::WriterBuilder::new().delimiter(separator).from_writer(Vec::new());
    writer.write_record(names.iter().map(Heading::for_csv))?;
    for row in rows() {
        let cell =
            |name| row.iter().find(|(column, _)| column == name).map(|(_, cell)| cell.for_csv());
        writer.write_record(names.iter().map(|name| cell(name).unwrap_or_default()))?;
    }
    Ok(String::from_utf8(writer.into_inner()?)?)
}
