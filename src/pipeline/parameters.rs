//! The named numbers in a stage's brackets.

use std::fmt;

use crate::{Error, Result, display::quote, error::require};

/// What a stage's text gives, and what the stage has asked for so far.
pub(super) struct Parameters<'a> {
    text: &'a str,
    given: Vec<(&'a str, f64)>,
    /// A value for a parameter that the text leaves out. It is taken when it is used.
    pub fallback: Option<(&'static str, f64)>,
    resolved: Vec<Parameter>,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) struct Parameter {
    pub name: &'static str,
    pub value: f64,
    is_default: bool,
}

pub(super) fn name_of(text: &str) -> &str {
    text.split_once('(').map_or(text, |(name, _)| name).trim()
}

impl<'a> Parameters<'a> {
    /// Reads `name` or `name(key=number, …)`.
    pub fn parse(text: &'a str, fallback: Option<(&'static str, f64)>) -> Result<Self> {
        let mut parameters =
            Self { text: text.trim(), given: Vec::new(), fallback, resolved: Vec::new() };
        if let Some((_, brackets)) = parameters.text.split_once('(') {
            let pair = |text: &'a str| {
                let (key, value) = text.split_once('=')?;
                Some((key.trim(), value.trim().parse().ok()?))
            };
            let given =
                brackets.strip_suffix(')').and_then(|inside| inside.split(',').map(pair).collect());
            // No stage asks for a nameless one, so `finish` refuses it, once the right names are known.
            parameters.given = Option::unwrap_or(given, vec![("", f64::NAN)]);
        }
        Ok(parameters)
    }

    pub fn has(&self, name: &str) -> bool {
        self.given.iter().any(|(key, _)| key.eq_ignore_ascii_case(name))
    }

    pub fn positive(&mut self, name: &'static str, default: Option<f64>) -> Result<f64> {
        let place = self.given.iter().position(|(key, _)| key.eq_ignore_ascii_case(name));
        let value = match place {
            Some(place) => Some(self.given.remove(place).1),
            None => self.fallback.take_if(|(key, _)| *key == name).map(|(_, value)| value),
        };
        let value = value.or(default).ok_or_else(|| self.expected(&[name]))?;
        require!(
            value.is_finite() && value > 0.0,
            Error::out_of_range(name, "a number above 0", value)
        );
        self.resolved.push(Parameter { name, value, is_default: Some(value) == default });
        Ok(value)
    }

    pub fn whole(
        &mut self,
        name: &'static str,
        default: Option<usize>,
        most: usize,
    ) -> Result<usize> {
        let value = self.positive(name, default.map(|value| value as f64))?;
        let allowed = format_args!("a whole number up to {most}");
        require!(
            value.fract() == 0.0 && value <= most as f64,
            Error::out_of_range(name, allowed, value)
        );
        Ok(value as usize)
    }

    /// Refuses anything that the stage did not ask for.
    pub fn finish(self) -> Result<Vec<Parameter>> {
        let names: Vec<_> = self.resolved.iter().map(|parameter| parameter.name).collect();
        require!(self.given.is_empty(), self.expected(&names));
        Ok(self.resolved)
    }

    fn expected(&self, names: &[&str]) -> Error {
        let stage = name_of(self.text);
        let expected = match names {
            [] => format!("{stage} takes no parameter"),
            _ => format!("write {stage}({}=NUMBER)", names.join("=NUMBER, ")),
        };
        Error::Syntax { text: quote(self.text.as_bytes()), expected }
    }
}

/// Writes a name and its brackets. `{:#}` spells out default values too.
pub(super) fn write(f: &mut fmt::Formatter, name: &str, parameters: &[Parameter]) -> fmt::Result {
    let shown = parameters.iter().filter(|parameter| f.alternate() || !parameter.is_default);
    let shown: Vec<_> =
        shown.map(|Parameter { name, value, .. }| format!("{name}={value}")).collect();
    if shown.is_empty() { f.write_str(name) } else { write!(f, "{name}({})", shown.join(",")) }
}
