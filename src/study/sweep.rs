//! Scores every normalization under every method, as the paper's tables do.

use std::collections::{BTreeMap, btree_map::Entry};

use serde::Serialize;

use super::{AlignJob, Pairs, doubts};
use crate::{
    Embeddings, Error, Progress, Recipe, Result,
    align::{Method, Settings},
    eval::{Bli, Gain, Metric, mean_and_error},
    progress::Muted,
};

/// Two of a sweep's spaces, and their dictionaries.
#[derive(Debug, Clone)]
pub struct LanguagePair {
    /// The source's place among the spaces.
    pub source: usize,
    /// The target's place.
    pub target: usize,
    /// The pairs to align on, and those to score on.
    pub pairs: Pairs,
}

/// What a sweep tries on every language pair.
#[derive(Debug, Clone, Copy)]
pub struct Grid<'a> {
    /// The normalizations. Each is compared with the first.
    pub recipes: &'a [Recipe],
    /// The methods.
    pub methods: &'a [Method],
    /// Their settings.
    pub settings: Settings,
    /// How test pairs are ranked.
    pub metric: Metric,
}

/// All the scores of a sweep.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Sweep {
    /// By pipeline, then by language pair, then by method.
    pub results: Vec<SweepResult>,
    /// The mean over the language pairs, by pipeline and then by method.
    pub means: Vec<Mean>,
    /// Each later pipeline against the first, if there are several language pairs.
    pub sign_tests: Vec<SignTest>,
}

/// One pipeline and one method, over all language pairs.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Mean {
    /// The pipeline.
    pub pipeline: String,
    /// The method.
    pub method: &'static str,
    /// The mean MAP.
    pub map: f64,
    /// The MAP of each language pair.
    #[serde(skip)]
    pub each_map: Vec<f64>,
}

/// One language pair under one pipeline and one method.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct SweepResult {
    /// The source's name.
    pub source: String,
    /// The target's name.
    pub target: String,
    /// The pipeline.
    pub pipeline: String,
    /// The method.
    pub method: &'static str,
    /// The scores, among all targets.
    #[serde(flatten)]
    pub scores: Bli,
    /// The MAP above that of the first pipeline, with the same source and method.
    #[serde(flatten)]
    pub gain: Gain,
}

/// The paper's one-tailed binomial test. Pairs that share a language make it optimistic.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct SignTest {
    /// The pipeline that is compared with the first.
    pub pipeline: String,
    /// The method.
    pub method: &'static str,
    /// The language pairs on which it has the higher MAP. A tie is no win.
    pub wins: usize,
    /// All language pairs.
    pub language_pairs: usize,
    /// The chance of as many wins by tossing a coin.
    pub p: f64,
}

impl Sweep {
    /// Normalizes each named space once a recipe, and aligns and scores each pair with each method.
    pub fn run(
        spaces: &[(String, Embeddings)],
        pairs: &[LanguagePair],
        grid: Grid,
        progress: &dyn Progress,
    ) -> Result<Self> {
        let Grid { recipes, methods, settings, metric } = grid;
        examine(spaces, pairs, grid, progress)?;
        progress.begin("sweeping", Some(recipes.len() * pairs.len() * methods.len()));
        let mut sweep = Self { results: Vec::new(), means: Vec::new(), sign_tests: Vec::new() };
        for recipe in recipes {
            let pipeline = recipe.pipeline.to_string();
            let start = sweep.results.len();
            let mut normalized = BTreeMap::new();
            for (index, pair) in pairs.iter().enumerate() {
                normalized.retain(|space, _| {
                    pairs[index..].iter().any(|later| [later.source, later.target].contains(space))
                });
                for space in [pair.source, pair.target] {
                    if let Entry::Vacant(place) = normalized.entry(space) {
                        place.insert(recipe.normalize_muted(&spaces[space].1, progress)?.1);
                    }
                }
                let [source, target] = [pair.source, pair.target].map(|space| &spaces[space].0);
                for &method in methods {
                    progress.status(&format!("{source} with {pipeline} and {method}"));
                    let job = AlignJob {
                        method,
                        recipe: recipe.clone(),
                        keep_target: false,
                        metric,
                        settings,
                    };
                    let (x, y) = (&normalized[&pair.source], &normalized[&pair.target]);
                    let (_, scores) =
                        job.fit_and_score(x, y, &pair.pairs, usize::MAX, &Muted(progress))?;
                    let scores = scores.ok_or(Error::Empty("pairs to score"))?;
                    let first = sweep.results.get(sweep.results.len() - start);
                    sweep.results.push(SweepResult {
                        source: source.clone(),
                        target: target.clone(),
                        pipeline: pipeline.clone(),
                        method: method.name(),
                        gain: first
                            .map(|first| scores.gain_over(&first.scores))
                            .unwrap_or_default(),
                        scores,
                    });
                    progress.advance(1);
                }
            }
            sweep.summarize(start, &pipeline, methods);
        }
        Ok(sweep)
    }

    /// Adds the means and tests of one pipeline, whose results begin at `start`.
    fn summarize(&mut self, start: usize, pipeline: &str, methods: &[Method]) {
        for (index, method) in methods.iter().map(|method| method.name()).enumerate() {
            let results = || self.results.iter().skip(start + index).step_by(methods.len());
            let each_map: Vec<_> = results().map(|result| result.scores.map).collect();
            let language_pairs = each_map.len();
            if start > 0 && language_pairs > 1 {
                let wins = results().filter(|result| result.gain.gain > Some(0.0)).count();
                let p = binomial_tail(wins, language_pairs);
                self.sign_tests.push(SignTest {
                    pipeline: pipeline.into(),
                    method,
                    wins,
                    language_pairs,
                    p,
                });
            }
            self.means.push(Mean {
                pipeline: pipeline.into(),
                method,
                map: mean_and_error(&each_map).0,
                each_map,
            });
        }
    }
}

/// Raises every doubt and refusal that the inputs allow, before long work.
fn examine(
    spaces: &[(String, Embeddings)],
    pairs: &[LanguagePair],
    grid: Grid,
    progress: &dyn Progress,
) -> Result<()> {
    let mut widths = Vec::new();
    for (name, space) in spaces {
        doubts::note(name, doubts::order(space), progress);
        let mut widest = 0;
        for Recipe { pipeline, .. } in grid.recipes {
            widest = pipeline
                .output_dim(space.dim())
                .map_err(|error| error.about(pipeline))?
                .max(widest);
        }
        widths.push(widest);
    }
    for pair in pairs {
        let train = pair.pairs.train.as_ref().ok_or(Error::Empty("pairs to align on"))?;
        for method in grid.methods {
            let dims = [widths[pair.source], widths[pair.target]];
            method
                .examine(train, dims, progress)
                .map_err(|error| error.about(&spaces[pair.source].0))?;
        }
    }
    Ok(())
}

/// 2⁻ⁿ Σ C(n, i) over i from `wins` to n.
fn binomial_tail(wins: usize, n: usize) -> f64 {
    let chances = (0..=n).scan(0.5_f64.powi(n as i32), |chance, i| {
        Some(std::mem::replace(chance, *chance * (n - i) as f64 / (i + 1) as f64))
    });
    chances.skip(wins).sum()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_binomial_test_gives_the_papers_values() {
        for (wins, p) in [(18, 0.0925), (21, 0.00627), (25, 1.37e-5), (28, 3.73e-9), (0, 1.0)] {
            assert!((binomial_tail(wins, 28) / p - 1.0).abs() < 2e-3, "{wins}");
        }
    }
}
