//! Chooses settings on pairs held out of the training dictionary. No test dictionary enters here.

use std::num::NonZeroUsize;

use super::{AlignJob, FOLDS, Pairs, QUICK_TARGETS, thinned};
use crate::{
    Embeddings, Error, Lexicon, Progress, Recipe, Result,
    align::{Method, Settings},
    error::require,
    eval::Metric,
    progress::Muted,
};

const BETAS: [f64; 6] = [1.0, 1.25, 1.5, 1.75, 2.0, 3.0];
const FIT_ROWS: [usize; 2] = [50_000, 20_000];
/// Multiples of a method's default rate.
const RATE_FACTORS: [f64; 3] = [1.0, 0.4, 2.0];
const FEWEST_HELD_OUT: usize = 10;

/// Which settings are open to tuning. The others stay as they are given.
#[derive(Debug, Clone, Copy)]
pub struct Tunable<'a> {
    /// The pipeline's text, to tune β in each `SN` that names none there.
    pub beta_in: Option<&'a str>,
    /// How many rows the normalization is fitted on.
    pub fit_rows: bool,
    /// The method's learning rate.
    pub rate: bool,
}

impl AlignJob {
    /// Chooses the normalization by five-fold cross-validation of `proc`, which is quick, and then
    /// the rate by running the method on one fold. The spaces are not yet normalized.
    pub fn tuned(
        &self,
        source: &Embeddings,
        target: &Embeddings,
        train: &Lexicon,
        tunable: Tunable,
        progress: &dyn Progress,
    ) -> Result<Self> {
        let folds = train.folds(FOLDS, self.settings.seed);
        require!(
            folds.iter().all(|(_, held_out)| held_out.pairs.len() >= FEWEST_HELD_OUT),
            Error::Needs {
                subject: "tuning",
                missing: "a dictionary of at least 50 words, to hold some out"
            }
        );
        let folds: Vec<_> = folds
            .into_iter()
            .map(|(kept, held_out)| Pairs { train: Some(kept), test: Some(thinned(&held_out)) })
            .collect();
        let score =
            |job: &Self, folds: &[Pairs]| {
                let (x, y) = (
                    job.recipe.normalize_muted(source, progress)?.1,
                    job.recipe.normalize_muted(target, progress)?.1,
                );
                let mut sum = 0.0;
                for fold in folds {
                    let (_, scores) = Self { metric: Metric::Cosine, ..job.clone() }
                        .fit_and_score(&x, &y, fold, QUICK_TARGETS, &Muted(progress))?;
                    sum += scores.map_or(0.0, |scores| scores.map);
                }
                Ok(sum / folds.len() as f64)
            };

        let recipes = candidate_recipes(&self.recipe, tunable, source.rows().max(target.rows()));
        let jobs = recipes.into_iter().map(|recipe| Self { method: Method::Proc, recipe, ..*self });
        let recipe = best("tuning", jobs.collect(), progress, |job| score(job, &folds))?.recipe;
        let job = Self { recipe, ..*self };
        let Some(rate) = self.method.default_rate().filter(|_| tunable.rate) else {
            return Ok(job);
        };
        let at = |factor| Self {
            settings: Settings { rate: Some(rate * factor), ..job.settings },
            ..job.clone()
        };
        best("tuning rate", RATE_FACTORS.map(at).into(), progress, |job| score(job, &folds[..1]))
    }
}

/// The given recipe comes first, so that it wins a tie.
fn candidate_recipes(given: &Recipe, tunable: Tunable, rows: usize) -> Vec<Recipe> {
    let cuts = FIT_ROWS
        .into_iter()
        .filter(|&cut| cut < rows && tunable.fit_rows && given.pipeline.needs_fitting());
    let mut recipes = Vec::new();
    for fit_rows in [given.fit_rows].into_iter().chain(cuts.map(NonZeroUsize::new)) {
        let others =
            BETAS.iter().filter_map(|&beta| given.pipeline.with_open_beta(tunable.beta_in?, beta));
        for pipeline in [given.pipeline.clone()]
            .into_iter()
            .chain(others.filter(|other| *other != given.pipeline))
        {
            recipes.push(Recipe { pipeline, fit_rows, ..given.clone() });
        }
    }
    recipes
}

fn best<T>(
    task: &str,
    mut candidates: Vec<T>,
    progress: &dyn Progress,
    score: impl Fn(&T) -> Result<f64>,
) -> Result<T> {
    progress.begin(task, Some(candidates.len()));
    let (mut best, mut best_score) = (0, f64::MIN);
    for (index, candidate) in candidates.iter().enumerate() {
        let score = score(candidate)?;
        if score > best_score {
            (best, best_score) = (index, score);
        }
        progress.status(&format!("best held-out MAP {best_score:.4}"));
        progress.advance(1);
    }
    Ok(candidates.swap_remove(best))
}
