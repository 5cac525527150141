//! Scores every normalization under every method, as the paper's tables do.

use serde::Serialize;

use super::{AlignJob, Pairs, doubts};
use crate::{
    Embeddings, Error, Progress, Recipe, Result,
    align::{Method, Settings},
    eval::{Bli, Gain},
    progress::Muted,
};

/// A source space and its dictionaries into the sweep's target.
#[derive(Debug, Clone)]
pub struct LanguagePair {
    /// What results call the source.
    pub name: String,
    /// Its rows, not yet normalized.
    pub source: Embeddings,
    /// The pairs to align on, and those to score on.
    pub pairs: Pairs,
}

/// All the scores of a sweep.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Sweep {
    /// By pipeline, then by source, then by method.
    pub results: Vec<SweepResult>,
    /// Each later pipeline against the first, if there are several sources.
    pub sign_tests: Vec<SignTest>,
}

/// One source under one pipeline and one method.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct SweepResult {
    /// The source's name.
    pub source: String,
    /// The pipeline.
    pub pipeline: String,
    /// The method.
    pub method: &'static str,
    /// The scores, by cosine among all targets.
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
    /// Normalizes each space once a recipe, and aligns and scores it with each method.
    pub fn run(
        pairs: &[LanguagePair],
        target_name: &str,
        target: &Embeddings,
        recipes: &[Recipe],
        methods: &[Method],
        settings: &Settings,
        progress: &dyn Progress,
    ) -> Result<Self> {
        doubts::note(target_name, doubts::order(target), progress);
        for pair in pairs {
            doubts::note(&pair.name, doubts::order(&pair.source), progress);
            let mut dims = [0; 2];
            for Recipe { pipeline, .. } in recipes {
                for (dim, space) in dims.iter_mut().zip([&pair.source, target]) {
                    *dim = pipeline
                        .output_dim(space.dim())
                        .map_err(|error| error.about(pipeline))?
                        .max(*dim);
                }
            }
            for method in methods {
                let train = pair.pairs.train.as_ref().ok_or(Error::Empty("pairs to align on"))?;
                method.examine(train, dims, progress).map_err(|error| error.about(&pair.name))?;
            }
        }
        let per_recipe = pairs.len() * methods.len();
        progress.begin("sweeping", Some(recipes.len() * per_recipe));
        let (mut results, mut sign_tests) = (Vec::<SweepResult>::new(), Vec::new());
        for recipe in recipes {
            let (pipeline, y) =
                (recipe.pipeline.to_string(), recipe.normalize_muted(target, progress)?.1);
            let start = results.len();
            for pair in pairs {
                let x = recipe.normalize_muted(&pair.source, progress)?.1;
                for method in methods {
                    progress.status(&format!("{} with {pipeline} and {method}", pair.name));
                    let job = AlignJob {
                        method: *method,
                        recipe: recipe.clone(),
                        keep_target: false,
                        settings: *settings,
                    };
                    let (_, scores) =
                        job.fit_and_score(&x, &y, &pair.pairs, usize::MAX, &Muted(progress))?;
                    let scores = scores.ok_or(Error::Empty("pairs to score"))?;
                    let gain = (start > 0)
                        .then(|| scores.gain_over(&results[results.len() - start].scores));
                    results.push(SweepResult {
                        source: pair.name.clone(),
                        pipeline: pipeline.clone(),
                        method: method.name(),
                        scores,
                        gain: gain.unwrap_or_default(),
                    });
                    progress.advance(1);
                }
            }
            for (index, method) in
                methods.iter().enumerate().filter(|_| start > 0 && pairs.len() > 1)
            {
                let of_method = results[start + index..].iter().step_by(methods.len());
                let wins = of_method.filter(|result| result.gain.gain > Some(0.0)).count();
                let (pipeline, p) = (pipeline.clone(), binomial_tail(wins, pairs.len()));
                sign_tests.push(SignTest {
                    pipeline,
                    method: method.name(),
                    wins,
                    language_pairs: pairs.len(),
                    p,
                });
            }
        }
        Ok(Self { results, sign_tests })
    }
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
