//! The pipeline language.
//!
//! ```text
//! pipeline  = "None" | ["I" [parameter] "-"] stage {("+" | ",") stage}
//! stage     = name [parameter]
//! parameter = "(" name "=" number ")"
//! ```

use std::str::FromStr;

use super::{DEFAULT_ITERATIONS, Pipeline, Stage};
use crate::{Error, Result, display::quote, error::require};

const MAX_ITERATIONS: usize = 1_000;
/// A lower cap would lie within the rounding noise of the input.
const MIN_BETA: f64 = 1e-6;

/// Values for the parameters that a pipeline's text leaves out.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Overrides {
    /// β for every `SN` that names none.
    pub beta: Option<f64>,
    /// Rounds for an `I-` that names none.
    pub iterations: Option<usize>,
}

impl Pipeline {
    /// Parses pipelines with shared overrides. An override that none of them uses is an error.
    pub fn parse_all(texts: &[impl AsRef<str>], overrides: Overrides) -> Result<Vec<Self>> {
        let mut parser = Parser { overrides, unused: overrides, is_stored: false };
        let pipelines = texts.iter().map(|text| parser.pipeline(text.as_ref()));
        let pipelines = pipelines.collect::<Result<_>>()?;
        let Overrides { beta, iterations } = parser.unused;
        require!(beta.is_none(), "--beta has no effect: no SN stage is left without its own beta");
        require!(
            iterations.is_none(),
            "--iterations has no effect: only a pipeline that starts with I- repeats"
        );
        Ok(pipelines)
    }
}

impl FromStr for Pipeline {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        Parser::default().pipeline(text)
    }
}

impl TryFrom<String> for Pipeline {
    type Error = Error;

    fn try_from(text: String) -> Result<Self> {
        Parser { is_stored: true, ..Parser::default() }.pipeline(&text)
    }
}

#[derive(Default)]
struct Parser {
    overrides: Overrides,
    unused: Overrides,
    /// A stored reference must open, whatever β it was made with.
    is_stored: bool,
}

impl Parser {
    fn pipeline(&mut self, text: &str) -> Result<Pipeline> {
        let text = text.trim();
        if text.eq_ignore_ascii_case("none") {
            return Ok(Pipeline::none());
        }
        let (iterations, stages) = match split_outside_brackets(text, &['-']).split_first() {
            Some((prefix, [_, ..])) if name_of(prefix).eq_ignore_ascii_case("i") => {
                (Some(self.iterations(prefix)?), &text[prefix.len() + 1..])
            }
            _ => (None, text),
        };
        let stages = split_outside_brackets(stages, &['+', ',']);
        let stages = stages.iter().map(|stage| self.stage(stage)).collect::<Result<_>>()?;
        Ok(Pipeline { stages, iterations })
    }

    fn iterations(&mut self, prefix: &str) -> Result<usize> {
        let value = parameter_of(prefix, Some("iterations"))?.unwrap_or_else(|| {
            self.unused.iterations = None;
            self.overrides.iterations.unwrap_or(DEFAULT_ITERATIONS) as f64
        });
        whole("iterations", value, MAX_ITERATIONS)
    }

    fn stage(&mut self, text: &str) -> Result<Stage> {
        let name = name_of(text);
        let is_named = |stage: &Stage| stage.names().iter().any(|n| n.eq_ignore_ascii_case(name));
        let stage = Stage::ALL.into_iter().find(is_named).ok_or_else(|| {
            let known = Stage::ALL.map(|stage| stage.names()[0]).join(", ");
            let name = quote(name.as_bytes());
            Error::Invalid(format!("unknown stage {name}\n  the stages are {known}"))
        })?;
        let mut value = parameter_of(text, stage.parameter().map(|(name, _)| name))?;
        if value.is_none() && matches!(stage, Stage::SpecNorm { .. }) {
            (value, self.unused.beta) = (self.overrides.beta, None);
        }
        let Some(value) = value else { return Ok(stage) };
        Ok(match stage {
            Stage::PcaRemoval { .. } => Stage::PcaRemoval { k: whole("k", value, crate::MAX_DIM)? },
            Stage::TopSingularValues { .. } => {
                Stage::TopSingularValues { k: whole("k", value, crate::MAX_DIM)? }
            }
            Stage::GeoMedian { .. } => {
                Stage::GeoMedian { tolerance: positive("tolerance", value)? }
            }
            _ => {
                let beta = positive("beta", value)?;
                require!(
                    beta >= MIN_BETA || self.is_stored,
                    "beta must be at least {MIN_BETA:e}, not {beta:e}"
                );
                Stage::SpecNorm { beta }
            }
        })
    }
}

fn split_outside_brackets<'a>(text: &'a str, separators: &[char]) -> Vec<&'a str> {
    let mut inside = false;
    let is_separator = |c| {
        inside = c == '(' || (inside && c != ')');
        !inside && separators.contains(&c)
    };
    text.split(is_separator).collect()
}

fn name_of(term: &str) -> &str {
    term.split_once('(').map_or(term, |(name, _)| name).trim()
}

/// The value in a term's brackets, which must be given for the parameter `expected`.
fn parameter_of(term: &str, expected: Option<&str>) -> Result<Option<f64>> {
    let Some((_, brackets)) = term.trim().split_once('(') else { return Ok(None) };
    let (name, shown) = (name_of(term), quote(term.trim().as_bytes()));
    let Some(expected) = expected else {
        return Err(Error::Invalid(format!("cannot read {shown}: {name} takes no parameter")));
    };
    let value = (brackets.strip_suffix(')').and_then(|inside| inside.split_once('=')))
        .filter(|(key, _)| key.trim().eq_ignore_ascii_case(expected))
        .and_then(|(_, value)| value.trim().parse().ok());
    require!(value.is_some(), "cannot read {shown}: write {name}({expected}=NUMBER)");
    Ok(value)
}

fn positive(name: &str, value: f64) -> Result<f64> {
    require!(value.is_finite() && value > 0.0, "{name} must be a number above 0, not {value}");
    Ok(value)
}

fn whole(name: &str, value: f64, most: usize) -> Result<usize> {
    require!(
        value.fract() == 0.0 && (1.0..=most as f64).contains(&value),
        "{name} must be a whole number from 1 to {most}, not {value}"
    );
    Ok(value as usize)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spellings_resolve_and_print_back() {
        for (text, printed) in [
            ("none", "None"),
            ("i-center, SpecNorm ,UNIT", "I-C+SN+L"),
            ("I(iterations=3)-pca-removal(k=2)+L", "I(iterations=3)-PR(k=2)+L"),
            (
                "C+SN(beta=1e+0)+geomedian(tolerance=1e-3)",
                "C+SN(beta=1)+GeoMediaN(tolerance=0.001)",
            ),
            ("ssv+ssvz(K = 40)", "SSV+SSVZ"),
        ] {
            let pipeline: Pipeline = text.parse().unwrap();
            assert_eq!(pipeline.to_string(), printed);
            assert_eq!(format!("{pipeline:#}").parse::<Pipeline>().unwrap(), pipeline);
        }
    }

    #[test]
    fn nonsense_is_refused() {
        for text in ["", "I-", "C+", "X", "C(k=1)", "SN(k=2)", "SN(beta=0)", "SN(beta=nan)"] {
            assert!(text.parse::<Pipeline>().is_err(), "{text}");
        }
        for text in ["PR(k=1.5)", "PR(k=0)", "PR(k=1", "C+None", "C+I-L", "I(iterations=0)-C"] {
            assert!(text.parse::<Pipeline>().is_err(), "{text}");
        }
    }

    #[test]
    fn an_override_fills_only_what_the_text_leaves_out() {
        let beta = Overrides { beta: Some(3.0), iterations: None };
        let pipelines = Pipeline::parse_all(&["SN(beta=2)+SN", "C"], beta).unwrap();
        assert_eq!(format!("{:#}", pipelines[0]), "SN(beta=2)+SN(beta=3)");
        assert!(Pipeline::parse_all(&["SN(beta=2)"], beta).is_err());
        assert!(
            Pipeline::parse_all(&["SN"], Overrides { beta: None, iterations: Some(2) }).is_err()
        );
    }
}
