//! The pipeline language.
//!
//! ```text
//! pipeline   = "None" | ["I" [parameters] "-"] stage {("+" | ",") stage}
//! stage      = name [parameters]
//! parameters = "(" name "=" number {"," name "=" number} ")"
//! ```

use std::str::FromStr;

use super::{
    Pipeline, Term,
    parameters::{Parameter, Parameters, name_of},
    stages::STAGES,
};
use crate::{
    Error, Result,
    display::quote,
    error::{find_named, require},
};

const DEFAULT_ITERATIONS: usize = 5;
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
        let mut parser = Parser { overrides, unused: overrides };
        let pipelines = texts.iter().map(|text| parser.pipeline(text.as_ref()));
        let pipelines: Vec<_> = pipelines.collect::<Result<_>>()?;
        for beta in pipelines.iter().flat_map(|pipeline| &pipeline.terms).filter_map(Term::beta) {
            require!(
                beta >= MIN_BETA,
                Error::out_of_range("beta", "at least 1e-6", format!("{beta:e}"))
            );
        }
        let unused = |option, why| Error::inapplicable(option, format!("has no effect: {why}"));
        let Overrides { beta, iterations } = parser.unused;
        require!(beta.is_none(), unused("beta", "no SN stage is left without its own beta"));
        require!(
            iterations.is_none(),
            unused("iterations", "only a pipeline that starts with I- repeats")
        );
        Ok(pipelines)
    }
}

impl FromStr for Pipeline {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        Ok(Self::parse_all(&[text], Overrides::default())?.remove(0))
    }
}

/// Reads a stored pipeline, which must open whatever β it was made with.
impl TryFrom<String> for Pipeline {
    type Error = Error;

    fn try_from(text: String) -> Result<Self> {
        Parser::default().pipeline(&text)
    }
}

#[derive(Default)]
struct Parser {
    overrides: Overrides,
    unused: Overrides,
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
        let terms = stages.iter().map(|stage| self.term(stage)).collect::<Result<_>>()?;
        let pipeline = Pipeline { terms, iterations };
        if let Some(early) =
            pipeline.terms.iter().rev().skip(1).find(|term| term.stage.must_be_last())
        {
            let expected = format!("{} may only end a pipeline", early.name);
            return Err(Error::Syntax { text: quote(text.as_bytes()), expected });
        }
        let expected = "I- repeats nothing, since its first stage runs only once".into();
        let text = quote(text.as_bytes());
        require!(
            iterations.is_none() || pipeline.terms[0].stage.repeats(),
            Error::Syntax { text, expected }
        );
        Ok(pipeline)
    }

    fn iterations(&mut self, prefix: &str) -> Result<Parameter> {
        let fallback = self.overrides.iterations.map(|count| ("iterations", count as f64));
        let mut parameters = Parameters::parse(prefix, fallback)?;
        parameters.whole("iterations", Some(DEFAULT_ITERATIONS), MAX_ITERATIONS)?;
        self.unused.iterations.take_if(|_| parameters.fallback.is_none());
        Ok(parameters.finish()?[0])
    }

    fn term(&mut self, text: &str) -> Result<Term> {
        let definition = find_named("stage", name_of(text), STAGES, |stage| stage.names)?;
        let mut parameters =
            Parameters::parse(text, self.overrides.beta.map(|beta| ("beta", beta)))?;
        let stage = (definition.parse)(&mut parameters)?.into();
        self.unused.beta.take_if(|_| parameters.fallback.is_none());
        Ok(Term { name: definition.names[0], parameters: parameters.finish()?, stage })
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
