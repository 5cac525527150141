//! Self-learning: extends a dictionary by the surest matches among the first rows, but only if
//! that helps pairs which were held out.

use std::collections::HashSet;

use ndarray::Array2;

use crate::{
    Lexicon, Result,
    align::{
        problem::{Problem, Side},
        vecmap::final_maps,
    },
    linalg::{
        par_product,
        rows::{flat_mut, unit},
    },
    search::{CSLS_NEIGHBORS, Index, Neighbor, csls_penalties},
    space::{lexicon::distinct, transform::narrow},
};

const FREQUENT_ROWS: usize = 15_000;
const MOST_ADDED: usize = 4_000;
const ROUNDS: usize = 3;

type Pairs = Vec<(usize, usize)>;

/// The pairs to add, surest first.
pub(super) fn added_pairs(
    problem: &Problem,
    sides: (&Side, &Side),
    given: &Lexicon,
) -> Result<Pairs> {
    let (kept, held_out) = given.split_off_rarest();
    let rounds = problem.settings.rounds.unwrap_or(ROUNDS);
    if rounds == 0 || held_out.pairs.len() < 2 || distinct(&kept.targets()).0.len() < 2 {
        return Ok(Vec::new());
    }
    let rows = problem.search_rows(usize::MAX).min(FREQUENT_ROWS);
    let learner = Learner { sides, sources: sides.0.head(rows)?, targets: sides.1.head(rows)? };
    // The rounds before the last do without the held-out pairs, and are judged by them.
    let trial_rounds = usize::max(1, rounds - 1);
    problem.progress.begin("self-learning", Some(trial_rounds));
    let mut added = Vec::new();
    for _ in 0..trial_rounds {
        if problem.is_out_of_time() {
            return Ok(Vec::new());
        }
        added = learner.matches(&kept, &added)?;
        problem.progress.proceed(1)?;
    }
    if learner.score(&kept, &added, &held_out)? <= learner.score(&kept, &[], &held_out)? {
        return Ok(Vec::new());
    }
    learner.matches(given, if rounds > 1 { &added } else { &[] })
}

struct Learner<'a> {
    sides: (&'a Side<'a>, &'a Side<'a>),
    /// The first rows of each side.
    sources: Array2<f32>,
    targets: Array2<f32>,
}

fn images(rows: &Array2<f32>, map: &Array2<f64>) -> Result<Array2<f32>> {
    let mut images = par_product(rows, &narrow(map))?;
    unit(flat_mut(&mut images), map.ncols());
    Ok(images)
}

impl Learner<'_> {
    fn maps(&self, given: &Lexicon, added: &[(usize, usize)]) -> Result<[Array2<f64>; 2]> {
        let all = Lexicon::from([&given.pairs, added].concat());
        final_maps(&self.sides.0.rows(&all.sources())?, &self.sides.1.rows(&all.targets())?)
    }

    /// The mutual best matches by CSLS, surest first, that share no word with a given pair.
    fn matches(&self, given: &Lexicon, added: &[(usize, usize)]) -> Result<Pairs> {
        let [source_map, target_map] = self.maps(given, added)?;
        let (x, y) = (images(&self.sources, &source_map)?, images(&self.targets, &target_map)?);
        let forward = Index::new(y.view())?.search().top(&x, CSLS_NEIGHBORS)?;
        let backward = Index::new(x.view())?.search().top(&y, CSLS_NEIGHBORS)?;
        let (source_penalties, target_penalties) =
            (csls_penalties(&forward), csls_penalties(&backward));
        // A best match by CSLS that is not among the ten nearest would not be a sure one.
        let best = |nearest: &[Neighbor], penalties: &[f32]| {
            let scores = nearest.iter().map(|one| (one.row, one.score - penalties[one.row]));
            scores
                .reduce(|best, other| if other.1 > best.1 { other } else { best })
                .expect("a neighbour")
        };
        let (given_sources, given_targets): (HashSet<_>, HashSet<_>) =
            given.pairs.iter().copied().unzip();
        let mut matches = Vec::new();
        for (source, nearest) in forward.iter().enumerate() {
            let (target, score) = best(nearest, &target_penalties);
            let is_mutual = best(&backward[target], &source_penalties).0 == source;
            if is_mutual && !given_sources.contains(&source) && !given_targets.contains(&target) {
                matches.push((score - source_penalties[source], (source, target)));
            }
        }
        matches.sort_by(|a, b| b.0.total_cmp(&a.0));
        Ok(matches.into_iter().map(|(_, pair)| pair).take(MOST_ADDED).collect())
    }

    /// The MAP of the held-out pairs, among their own targets and the first ones.
    fn score(&self, kept: &Lexicon, added: &[(usize, usize)], held_out: &Lexicon) -> Result<f64> {
        let [source_map, target_map] = self.maps(kept, added)?;
        let (rows, places) = distinct(&Vec::from_iter(
            held_out.targets().into_iter().chain(0..self.targets.nrows()),
        ));
        let queries = images(&self.sides.0.rows(&held_out.sources())?, &source_map)?;
        let candidates = images(&self.sides.1.rows(&rows)?, &target_map)?;
        let ranks = Index::new(candidates.view())?.search().ranks(&queries, &places)?;
        Ok(ranks.iter().map(|rank| rank.position.recip()).sum::<f64>() / ranks.len() as f64)
    }
}
