//! Chooses settings on pairs held out of the training dictionary. No test dictionary enters here.

use std::num::NonZeroUsize;

use super::{FOLDS, score_fold};
use crate::{
    Embeddings, Lexicon, Progress, Recipe, Result, Silent,
    align::{Method, Settings},
    error::require,
};

const BETAS: [f64; 6] = [1.0, 1.25, 1.5, 1.75, 2.0, 3.0];
const FIT_ROWS: [usize; 2] = [50_000, 20_000];
/// Multiples of a method's default rate.
const RATE_FACTORS: [f64; 3] = [1.0, 0.4, 2.0];
const FEWEST_WORDS: usize = 50;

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

/// The settings that scored best.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Tuned {
    /// The normalization for both sides.
    pub recipe: Recipe,
    /// The method's settings.
    pub settings: Settings,
}

/// Chooses the normalization by five-fold cross-validation of `proc`, which is quick, and then
/// the rate by running `method` on one fold. The spaces are not yet normalized.
pub fn tune(
    (source, target): (&Embeddings, &Embeddings),
    lexicon: &Lexicon,
    (recipe, method, settings): (&Recipe, Method, &Settings),
    tunable: Tunable,
    progress: &dyn Progress,
) -> Result<Tuned> {
    let folds = lexicon.folds(FOLDS, settings.seed);
    require!(
        folds.iter().all(|(_, held_out)| held_out.pairs.len() >= FEWEST_WORDS / FOLDS),
        "--tune needs a dictionary of at least {FEWEST_WORDS} words, to hold some out"
    );
    let normalized =
        |recipe: &Recipe| Ok((recipe.normalize(source)?.1, recipe.normalize(target)?.1));

    let recipes = candidate_recipes(recipe, tunable, source.rows().max(target.rows()));
    let recipe = best("tuning", recipes, progress, |recipe| {
        let (x, y) = normalized(recipe)?;
        let proc = |kept: &Lexicon| Method::Proc.align(&x, &y, Some(kept), settings, &Silent);
        folds.iter().map(|fold| Ok(score_fold((&x, &y), fold, proc)?.map / FOLDS as f64)).sum()
    })?;

    let Some(rate) = method.default_rate().filter(|_| tunable.rate) else {
        return Ok(Tuned { recipe, settings: *settings });
    };
    let (x, y) = normalized(&recipe)?;
    let candidates = RATE_FACTORS.map(|factor| Settings { rate: Some(rate * factor), ..*settings });
    let settings = best("tuning rate", candidates.into(), progress, |settings| {
        let align = |kept: &Lexicon| method.align(&x, &y, Some(kept), settings, &Silent);
        Ok(score_fold((&x, &y), &folds[0], align)?.map)
    })?;
    Ok(Tuned { recipe, settings })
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
