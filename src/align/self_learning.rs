//! `self-learning`: VecMap's loop (Artetxe, Labaka and Agirre, ACL 2018).
//!
//! It alternates between fitting a rotation to a dictionary and inducing a dictionary from the
//! rotation. The long random search that escapes poor optima runs on few words; the vocabulary
//! then grows in stages, each of which converges in a few steps.

use ndarray::{Array2, ArrayRef2, s};
use rand::Rng;
use rand_chacha::ChaCha8Rng;

use super::{
    Alignment, Problem,
    problem::{Best, Outcome},
    procrustes, unsupervised,
    vecmap::final_maps,
};
use crate::{
    Lexicon, Result,
    linalg::{par_product, rows::gather},
    search::{CSLS_NEIGHBORS, Index, Neighbors, csls_penalties, mean_best_score},
    space::{lexicon::distinct, transform::narrow},
};

/// The vocabulary sizes before the last.
const STAGES: [usize; 2] = [4_000, 10_000];
const FINAL_ROWS: usize = 20_000;
/// The share of scores that the random search keeps at first. It doubles whenever it stalls.
const FIRST_KEEP: f64 = 0.1;
const PATIENCE: usize = 30;
/// A smaller gain in the mean best cosine is no progress.
const LEAST_GAIN: f64 = 1e-4;

pub(super) fn align(problem: &Problem, seed: Option<&Lexicon>) -> Result<Alignment> {
    let (source, target) = problem.sides()?;
    let final_rows = problem.search_rows(FINAL_ROWS);
    let (x, y) = (source.head(final_rows)?, target.head(final_rows)?);
    let mut map = match seed {
        Some(seed) => procrustes(&source, &target, &seed.pairs)?,
        None => procrustes(&x, &y, &unsupervised::first_pairs(&x, &y, problem.progress)?)?,
    };

    let mut random = problem.random();
    let mut keep = FIRST_KEEP;
    let mut pairs = Vec::new();
    let mut scored_map = map.clone();
    let largest = x.nrows().max(y.nrows());
    for rows in STAGES.into_iter().filter(|&rows| rows < largest).chain([largest]) {
        let (x, y) =
            (x.slice(s![..rows.min(x.nrows()), ..]), y.slice(s![..rows.min(y.nrows()), ..]));
        let mut induction = Induction::default();
        let mut induce = |map: &Array2<f64>, keep| {
            induction.step(&par_product(&x, &narrow(map))?, &y, keep, &mut random)
        };
        // The best map so far, and its pairs unless the random search drew them.
        let mut best = Best::new((map.clone(), None));
        let mut is_done = false;
        let (mut level, mut last_gain) = (f64::MIN, 0);
        problem.iterate("self-learning", x.nrows(), problem.steps(usize::MAX), |step| {
            let (induced, objective) = induce(&map, keep)?;
            let judged = std::mem::replace(&mut map, procrustes(&x, &y, &induced)?);
            best.offer(objective, (judged, (keep >= 1.0).then_some(induced)));
            if objective > level + LEAST_GAIN {
                (level, last_gain) = (objective, step);
            }
            is_done = keep >= 1.0 && last_gain < step;
            if step - last_gain > PATIENCE {
                (keep, last_gain) = (f64::min(1.0, 2.0 * keep), step);
            }
            Ok(Outcome { objective, is_done })
        })?;
        keep = 1.0;
        if !is_done {
            // The stage was cut short, so its last step may still have been a gain.
            let (induced, objective) = induce(&map, keep)?;
            best.offer(objective, (map, Some(induced)));
        }
        problem.record_kept(best.score);
        let (best_map, best_pairs) = best.map;
        pairs = best_pairs.map_or_else(|| induce(&best_map, keep).map(|(pairs, _)| pairs), Ok)?;
        map = procrustes(&x, &y, &pairs)?;
        scored_map = best_map;
        if problem.is_out_of_time() {
            break;
        }
    }

    let (sources, targets): (Vec<_>, Vec<_>) = pairs.into_iter().unzip();
    if distinct(&sources).0.len() < 2 * x.ncols() || distinct(&targets).0.len() < 2 * y.ncols() {
        // Whitening so few words would amplify noise.
        return Ok(problem.solved(source.mapped(&scored_map), target.transform));
    }
    let [source_map, target_map] = final_maps(&gather(&x, &sources), &gather(&y, &targets))?;
    Ok(problem.solved(source.mapped(&source_map), target.mapped(&target_map)))
}

/// Induces dictionaries by CSLS in both directions. Each step's neighbours speed up the next.
#[derive(Default)]
pub(crate) struct Induction {
    forward: Neighbors,
    backward: Neighbors,
}

impl Induction {
    /// A partner for every row of `x`, then for every row of `y`, and the mean best cosine.
    /// Each score takes part with probability `keep`.
    pub fn step(
        &mut self,
        x: &ArrayRef2<f32>,
        y: &ArrayRef2<f32>,
        keep: f64,
        random: &mut ChaCha8Rng,
    ) -> Result<(Vec<(usize, usize)>, f64)> {
        let (sources, targets) = (Index::new(x.view())?, Index::new(y.view())?);
        self.forward = targets.search().hinted(&self.forward).top(x, CSLS_NEIGHBORS)?;
        self.backward = sources.search().hinted(&self.backward).top(y, CSLS_NEIGHBORS)?;
        let mut choose = |queries: &ArrayRef2<f32>,
                          index: &Index,
                          own: &Neighbors,
                          other: &Neighbors| {
            // The best score to survive is the g-th best, for a geometric g: one draw a row.
            let draw = |_| (1..).find(|_| random.random_bool(keep)).unwrap_or(1);
            let depths: Vec<usize> = (0..queries.nrows()).map(draw).collect();
            let penalties = csls_penalties(other);
            let lists = index
                .search()
                .penalized(Some(&penalties))
                .hinted(own)
                .top_each(queries, |row| depths[row])?;
            Ok(lists.iter().map(|list| list[list.len() - 1].row).enumerate().collect::<Vec<_>>())
        };
        let mut pairs = choose(x, &targets, &self.forward, &self.backward)?;
        pairs.extend(
            choose(y, &sources, &self.backward, &self.forward)?.into_iter().map(|(j, i)| (i, j)),
        );
        Ok((pairs, (mean_best_score(&self.forward) + mean_best_score(&self.backward)) / 2.0))
    }
}
