//! The one set of rules that picks the vector and the label from a table's columns.

use std::collections::BTreeMap;

use crate::{Error, Remedy, Result, display::quote};

/// The names of a label, best first. A name that ends in `_id` comes after them.
const LABELS: [&str; 5] = ["word", "id", "_id", "qid", "docid"];
/// What pandas calls its index when it writes it, or has read it back as a column.
const INDEXES: [&str; 4] = ["", "__index_level_0__", "unnamed: 0", "index"];
/// The last part of a name that stands for no coordinate.
const NO_COORDINATE: [&str; 9] =
    ["id", "uid", "idx", "index", "label", "labels", "class", "target", "rowid"];
const NAMES_SHOWN: usize = 8;
pub(super) const EITHER: &str = "the first column may be labels or part of the vectors";

/// What a column holds.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Kind {
    Lists,
    Fractions,
    /// Whole numbers that could as well be ids or classes.
    Serials,
    Integers,
    Text,
    /// Dates, flags and the like.
    Other,
    Nested,
}

pub(super) struct Column {
    /// `None` where the table has no header.
    pub name: Option<String>,
    pub kind: Kind,
}

/// What the user has said about the columns.
#[derive(Clone, Copy, Default)]
pub(super) struct Wishes<'a> {
    pub column: Option<&'a str>,
    pub id: Option<&'a str>,
    /// Whether the first column is the label.
    pub labels: Option<bool>,
}

#[derive(Debug, Clone)]
pub(super) struct Choice {
    /// One column of lists, or a column for each coordinate.
    pub vector: Vec<usize>,
    pub is_list: bool,
    pub label: Option<usize>,
}

impl Kind {
    fn is_numeric(self) -> bool {
        matches!(self, Self::Fractions | Self::Serials | Self::Integers)
    }
}

impl Column {
    fn lowered(&self) -> Option<String> {
        self.name.as_deref().map(|name| name.trim().to_lowercase())
    }

    /// How good a label its name makes it; lower is better.
    fn label_rank(&self) -> Option<usize> {
        let name = self.lowered().filter(|_| !matches!(self.kind, Kind::Lists | Kind::Nested))?;
        let rank = LABELS.iter().position(|label| *label == name);
        rank.or(name.ends_with("_id").then_some(LABELS.len()))
    }

    fn is_index(&self) -> bool {
        self.kind != Kind::Lists
            && self.lowered().is_some_and(|name| INDEXES.contains(&name.as_str()))
    }

    fn is_named_as_no_coordinate(&self) -> bool {
        let name = self.lowered().unwrap_or_default();
        let last_part = name.rsplit(['_', ' ', '.']).next().unwrap_or_default();
        let is_camel_case = self.name.as_deref().is_some_and(|name| {
            let stem = name.strip_suffix("Id").or(name.strip_suffix("ID"));
            stem.is_some_and(|stem| stem.ends_with(char::is_lowercase))
        });
        NO_COORDINATE.contains(&last_part)
            || is_camel_case
            || self.label_rank().is_some()
            || self.is_index()
    }
}

/// A name's prefix, and the number at its end.
pub(super) fn split_number(name: &str) -> Option<(&str, usize)> {
    let prefix = name.trim_end_matches(|c: char| c.is_ascii_digit());
    Some((prefix, name[prefix.len()..].parse().ok()?))
}

/// The columns of a table, and what messages call the table.
pub(super) struct Columns<'a> {
    pub place: &'a str,
    pub all: Vec<Column>,
}

impl Columns<'_> {
    pub fn choose(&self, wishes: Wishes) -> Result<Choice> {
        let named_label = wishes.id.map(|name| self.find(name)).transpose()?;
        let named_label = named_label.or((wishes.labels == Some(true)).then_some(0));
        if let Some(label) = named_label
            && matches!(self.all[label].kind, Kind::Lists | Kind::Nested)
        {
            return Err(
                self.error(format!("{} is nested, so it holds no labels", self.name(label)))
            );
        }
        let vector = match wishes.column {
            Some(name) => self.named_vector(name)?,
            None => self.likely_vector(named_label, wishes.labels == Some(false))?,
        };
        let is_list = self.all[vector[0]].kind == Kind::Lists;
        let likely_label = || self.likely_label(&vector).filter(|_| wishes.labels != Some(false));
        let label = named_label.or_else(likely_label);
        if let Some(label) = label.filter(|label| vector.contains(label)) {
            return Err(self.error(format!("{} cannot be both label and vector", self.name(label))));
        }
        Ok(Choice { vector, is_list, label })
    }

    fn matching(&self, holds: impl Fn(usize, &Column) -> bool) -> Vec<usize> {
        (0..self.all.len()).filter(|&index| holds(index, &self.all[index])).collect()
    }

    /// Columns without names go by their number, from 1.
    fn find(&self, name: &str) -> Result<usize> {
        let found = self.matching(|index, column| match &column.name {
            Some(own) if !own.is_empty() => own == name,
            _ => name.parse() == Ok(index + 1),
        });
        match found[..] {
            [only] => Ok(only),
            _ => Err(self.error(format!(
                "there is {} column {}\n  the columns are {}",
                if found.is_empty() { "no" } else { "more than one" },
                quote(name.as_bytes()),
                self.list(&self.matching(|_, _| true))
            ))),
        }
    }

    fn named_vector(&self, name: &str) -> Result<Vec<usize>> {
        let vector: Vec<_> = match (self.find(name), name.split_once(':')) {
            (Err(_), Some((first, last))) => (self.find(first)?..=self.find(last)?).collect(),
            (found, _) => vec![found?],
        };
        match vector[..] {
            [] => Err(self.error("the range of columns runs backwards")),
            [only] if self.all[only].kind == Kind::Lists => Ok(vector),
            _ => self.all_numeric(vector),
        }
    }

    fn likely_vector(&self, label: Option<usize>, first_is_data: bool) -> Result<Vec<usize>> {
        let lists = self.matching(|_, column| column.kind == Kind::Lists);
        if lists.len() > 1 {
            let cause = format!("{} all hold lists of numbers", self.list(&lists));
            return Err(self.error(cause).with(Remedy::Column));
        } else if let [only] = lists[..] {
            let is_doubtful =
                self.all[only].lowered().is_some_and(|name| NO_COORDINATE.contains(&name.as_str()));
            return if is_doubtful { Err(self.doubt(&lists)) } else { Ok(lists) };
        }
        let numeric = self.matching(|index, column| {
            let is_coordinate = column.kind.is_numeric() && !column.is_named_as_no_coordinate();
            Some(index) != label && (is_coordinate || (index == 0 && first_is_data))
        });
        let mut fractions = numeric.clone();
        fractions.retain(|&index| self.all[index].kind == Kind::Fractions);
        if let Some(run) = self.numbered_run(&fractions, label).filter(|_| !first_is_data) {
            return self.all_numeric(run);
        }
        match numeric.first() {
            None => Err(self.error(format!(
                "no column holds a vector or its coordinates\n  the columns are {}",
                self.list(&self.matching(|_, _| true))
            ))),
            Some(0)
                if self.all[0].kind == Kind::Serials && !first_is_data && !fractions.is_empty() =>
            {
                Err(self.error(EITHER).with(Remedy::Labels))
            }
            Some(_) if self.may_be_metadata(&numeric, !fractions.is_empty()) => {
                Err(self.doubt(&numeric))
            }
            Some(_) => Ok(numeric),
        }
    }

    /// Whether a few numbers stand beside a column that may hold the vector in a form that is not read.
    fn may_be_metadata(&self, numeric: &[usize], has_fractions: bool) -> bool {
        const FEW: usize = 8;
        let has_nested = self.all.iter().any(|column| column.kind == Kind::Nested);
        let has_others = self.all.len() > numeric.len() + 1;
        numeric.len() < FEW
            && (has_nested || (has_others && (numeric.len() == 1 || !has_fractions)))
    }

    fn doubt(&self, guess: &[usize]) -> Error {
        let (guess, all) = (self.list(guess), self.list(&self.matching(|_, _| true)));
        self.error(format!("it is doubtful that the vector is {guess}\n  the columns are {all}"))
            .with(Remedy::Column)
    }

    fn all_numeric(&self, vector: Vec<usize>) -> Result<Vec<usize>> {
        match vector.iter().find(|&&index| !self.all[index].kind.is_numeric()) {
            Some(&other) => {
                Err(self
                    .error(format!("{} holds neither numbers nor lists of them", self.name(other))))
            }
            None => Ok(vector),
        }
    }

    /// The columns named by one prefix and a running number, if all of `fractions` are among them.
    fn numbered_run(&self, fractions: &[usize], label: Option<usize>) -> Option<Vec<usize>> {
        let split = |index: usize| split_number(self.all[index].name.as_deref()?);
        let (prefix, _) = split(*fractions.first()?)?;
        let run: BTreeMap<usize, usize> = (0..self.all.len())
            .filter_map(|index| Some((index, split(index).filter(|part| part.0 == prefix)?.1)))
            .collect();
        let mut numbers: Vec<_> = run.values().copied().collect();
        numbers.sort_unstable();
        let counts_up = numbers[0] <= 1 && numbers.windows(2).all(|pair| pair[0] + 1 == pair[1]);
        // A frame that was saved with its default names may have its words at either end.
        let ends = [run.keys().next().copied(), run.keys().last().copied()];
        let is_coordinate = |index: &usize| {
            Some(*index) != label
                && !(self.all[*index].kind == Kind::Text && ends.contains(&Some(*index)))
        };
        (counts_up && fractions.iter().all(|index| run.contains_key(index)))
            .then(|| run.into_keys().filter(is_coordinate).collect())
    }

    fn likely_label(&self, vector: &[usize]) -> Option<usize> {
        let others = self.matching(|index, _| vector.binary_search(&index).is_err());
        let others = || others.iter().map(|&index| (index, &self.all[index]));
        let by_name =
            others().filter_map(|(index, column)| Some((column.label_rank()?, index))).min();
        let by_content = || {
            let text = others().find(|(_, column)| column.kind == Kind::Text);
            text.or_else(|| others().find(|(_, column)| column.is_index())).map(|(index, _)| index)
        };
        by_name.map(|(_, index)| index).or_else(by_content)
    }

    /// Which columns were used, in words.
    pub fn summary(&self, choice: &Choice) -> String {
        let vector = match choice.vector[..] {
            [first, .., last] => format!("{} to {}", self.name(first), self.name(last)),
            _ => self.list(&choice.vector),
        };
        match choice.label {
            Some(label) => format!("vectors from {vector}, labels from {}", self.name(label)),
            None => format!("vectors from {vector}, and no labels"),
        }
    }

    /// The columns that are neither vector nor label, in words, if there are any.
    pub fn others(&self, choice: &Choice) -> Option<String> {
        let others = self.matching(|index, _| {
            Some(index) != choice.label && choice.vector.binary_search(&index).is_err()
        });
        (!others.is_empty()).then(|| self.list(&others))
    }

    fn name(&self, index: usize) -> String {
        match &self.all[index].name {
            Some(name) if !name.is_empty() => quote(name.as_bytes()),
            _ => format!("column {}", index + 1),
        }
    }

    fn list(&self, indices: &[usize]) -> String {
        let names: Vec<_> =
            indices.iter().take(NAMES_SHOWN).map(|&index| self.name(index)).collect();
        names.join(", ") + if indices.len() > NAMES_SHOWN { ", …" } else { "" }
    }

    fn error(&self, cause: impl std::fmt::Display) -> Error {
        Error::content(self.place, cause)
    }
}

/// The name of the list that coordinates become: `vector`, with underscores until it is free.
pub(super) fn free_vector_name(is_taken: impl Fn(&str) -> bool) -> String {
    let mut name = "vector".to_owned();
    while is_taken(&name) {
        name.push('_');
    }
    name
}
