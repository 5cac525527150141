//! Exact nearest neighbours by dot product, in tiles. No n × n matrix is ever stored.
//!
//! An 8-bit filter with a proven error bound discards almost every pair, and the rest are scored
//! in `f32`. So results are those of a full `f32` search, with ties going to the lowest row.

use std::{cmp::Ordering, collections::BinaryHeap};

use ndarray::{ArrayRef2, ArrayView2, Axis};

use super::filter::Targets;
use crate::{
    Progress, Result, Silent,
    linalg::{
        Real,
        rows::{dot, flat},
    },
    parallel,
};

/// The neighbourhood size of CSLS (Conneau et al. 2018).
pub(crate) const CSLS_NEIGHBORS: usize = 10;
const TILE_QUERIES: usize = 128;

/// A row, and how well it matches a query.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Neighbor {
    /// The row's index.
    pub row: usize,
    /// Its score: higher is nearer.
    pub score: f32,
}

/// Each query's neighbours, best first.
pub(crate) type Neighbors = Vec<Vec<Neighbor>>;

/// Where one target stands among all of them.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) struct Rank {
    /// 1, plus the number of higher scores, plus half the number of other equal ones. It is
    /// infinite for a zero query, which is near to nothing.
    pub position: f64,
    /// Whether another target has exactly its score.
    pub tied: bool,
}

impl Rank {
    /// From the numbers of higher scores and of equal ones, which include its own.
    pub fn new(above: usize, equal: usize) -> Self {
        let others = equal.saturating_sub(1);
        Self { position: (1 + above) as f64 + others as f64 / 2.0, tied: others > 0 }
    }
}

/// Rows that are ready to be searched.
pub(crate) struct Index<'a> {
    rows: ArrayView2<'a, f32>,
    packed: Targets,
}

impl<'a> Index<'a> {
    pub fn new(rows: ArrayView2<'a, f32>) -> Result<Self> {
        Ok(Self { packed: Targets::new(&rows)?, rows })
    }

    pub fn search(&self) -> Search<'_> {
        Search {
            rows: flat(&self.rows),
            packed: &self.packed,
            penalties: None,
            hints: &[],
            progress: &Silent,
        }
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Search<'a> {
    rows: &'a [f32],
    packed: &'a Targets,
    penalties: Option<&'a [f32]>,
    hints: &'a [Vec<Neighbor>],
    progress: &'a dyn Progress,
}

impl<'a> Search<'a> {
    /// Subtracts a penalty from each target's scores.
    pub fn penalized(self, penalties: Option<&'a [f32]>) -> Self {
        Self { penalties, ..self }
    }

    /// Likely neighbours of each query, such as the last step's. They only make the search faster.
    pub fn hinted(self, hints: &'a [Vec<Neighbor>]) -> Self {
        Self { hints, ..self }
    }

    /// Starts a task on `progress` that counts `queries`.
    pub fn tracked(self, task: &str, queries: usize, progress: &'a dyn Progress) -> Self {
        progress.begin(task, Some(queries));
        Self { progress, ..self }
    }

    /// The `k` best targets of each query.
    pub fn top(self, queries: &ArrayRef2<f32>, k: usize) -> Result<Neighbors> {
        self.top_each(queries, |_| k)
    }

    /// The best targets of each query, `k(query)` of them.
    pub fn top_each(
        self,
        queries: &ArrayRef2<f32>,
        k: impl Fn(usize) -> usize + Sync,
    ) -> Result<Neighbors> {
        let lists = self.scan(queries, |index, query| {
            let k = k(index).clamp(1, self.rows.len() / query.len());
            let hints = self.hints.get(index).filter(|hints| hints.len() >= k);
            let mut scores: Vec<_> =
                hints.into_iter().flatten().map(|hint| self.score(query, hint.row)).collect();
            scores.sort_unstable_by(|a, b| b.total_cmp(a));
            Best {
                k,
                found: BinaryHeap::with_capacity(k),
                floor: scores.get(k - 1).copied().unwrap_or(f32::MIN),
            }
        })?;
        Ok(lists.into_iter().map(Best::into_sorted).collect())
    }

    /// The rank of each query's own target.
    pub fn ranks(self, queries: &ArrayRef2<f32>, targets: &[usize]) -> Result<Vec<Rank>> {
        let start = |index, query: &[f32]| Counter {
            score: self.score(query, targets[index]),
            above: 0,
            equal: 0,
        };
        let rank = |(counter, query): (Counter, &[f32])| {
            if is_zero(query) {
                return Rank { position: f64::INFINITY, tied: false };
            }
            Rank::new(counter.above, counter.equal)
        };
        let counters = self.scan(queries, start)?.into_iter();
        Ok(counters.zip(flat(queries).chunks_exact(queries.ncols())).map(rank).collect())
    }

    fn score(&self, query: &[f32], target: usize) -> f32 {
        let row = &self.rows[target * query.len()..][..query.len()];
        dot(query, row) - self.penalties.map_or(0.0, |penalties| penalties[target])
    }

    fn scan<C: Collector>(
        self,
        queries: &ArrayRef2<f32>,
        start: impl Fn(usize, &[f32]) -> C + Sync,
    ) -> Result<Vec<C>> {
        let tiles = queries.axis_chunks_iter(Axis(0), TILE_QUERIES).enumerate();
        let tiles = parallel::map(tiles, |(number, tile)| {
            let rows: Vec<_> = flat(&tile).chunks_exact(tile.ncols()).collect();
            let indices = number * TILE_QUERIES..;
            let mut collectors: Vec<_> =
                indices.zip(&rows).map(|(index, row)| start(index, row)).collect();
            let floors: Vec<_> = collectors.iter().map(C::floor).collect();
            self.packed.filter(&tile, self.penalties, &floors, |query, target, least| {
                collectors[query].offer(target, least, || self.score(rows[query], target));
                collectors[query].floor()
            });
            self.progress.proceed(rows.len())?;
            Ok(collectors)
        })?;
        Ok(tiles.into_iter().flatten().collect())
    }
}

/// Gathers one query's result.
trait Collector: Send {
    /// Scores below this are of no interest.
    fn floor(&self) -> f32;
    /// A target whose score is at least `least`, and exactly `score()`.
    fn offer(&mut self, target: usize, least: f32, score: impl FnOnce() -> f32);
}

/// Orders neighbours best first: by falling score, and then by row.
#[derive(PartialEq)]
struct BestFirst(Neighbor);

impl Eq for BestFirst {}

impl Ord for BestFirst {
    fn cmp(&self, other: &Self) -> Ordering {
        let by_score = other.0.score.partial_cmp(&self.0.score).unwrap_or(Ordering::Equal);
        by_score.then(self.0.row.cmp(&other.0.row))
    }
}

impl PartialOrd for BestFirst {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

struct Best {
    k: usize,
    /// The worst is on top, so that replacing it takes log k steps.
    found: BinaryHeap<BestFirst>,
    floor: f32,
}

impl Best {
    fn into_sorted(self) -> Vec<Neighbor> {
        let mut found = self.found.into_vec();
        found.sort_unstable();
        found.into_iter().map(|one| one.0).collect()
    }
}

impl Collector for Best {
    fn floor(&self) -> f32 {
        self.floor
    }

    fn offer(&mut self, row: usize, _: f32, score: impl FnOnce() -> f32) {
        let score = score();
        if score >= self.floor {
            let offered = BestFirst(Neighbor { row, score });
            if self.found.len() < self.k {
                self.found.push(offered);
            } else if let Some(mut worst) = self.found.peek_mut()
                && offered < *worst
            {
                *worst = offered;
            }
            if self.found.len() == self.k {
                self.floor = self.found.peek().map_or(self.floor, |worst| worst.0.score);
            }
        }
    }
}

struct Counter {
    score: f32,
    above: usize,
    equal: usize,
}

impl Collector for Counter {
    fn floor(&self) -> f32 {
        self.score
    }

    fn offer(&mut self, _: usize, least: f32, score: impl FnOnce() -> f32) {
        let score = if least > self.score { least } else { score() };
        self.above += usize::from(score > self.score);
        self.equal += usize::from(score == self.score);
    }
}

/// Whether a row has no direction.
pub(crate) fn is_zero(row: &[f32]) -> bool {
    row.iter().all(|&value| value == 0.0)
}

/// Half the mean of a row's scores with its nearest rows on the other side. Taking that off a
/// target's cosines ranks targets as CSLS does.
pub(crate) fn csls_penalty<T: Real>(nearest: impl ExactSizeIterator<Item = T>) -> T {
    let count = T::narrow(2.0 * nearest.len() as f64);
    nearest.fold(T::zero(), T::add) / count
}

pub(crate) fn csls_penalties(neighbors: &[Vec<Neighbor>]) -> Vec<f32> {
    neighbors.iter().map(|list| csls_penalty(list.iter().map(|one| one.score))).collect()
}

/// The mean of each query's best score.
pub(crate) fn mean_best_score(neighbors: &[Vec<Neighbor>]) -> f64 {
    neighbors.iter().map(|list| f64::from(list[0].score)).sum::<f64>() / neighbors.len() as f64
}

#[cfg(test)]
mod tests {
    use ndarray::Array2;
    use rand::{Rng, SeedableRng};
    use rand_chacha::ChaCha8Rng;

    use super::*;

    #[test]
    fn searches_equal_a_full_sort_with_ties_penalties_and_hints() {
        let mut random = ChaCha8Rng::seed_from_u64(1);
        let mut rows =
            |count| Array2::from_shape_fn((count, 37), |_| random.random_range(-1.0..1.0_f32));
        let (queries, distinct) = (rows(131), rows(400));
        let targets = distinct.select(Axis(0), &(0..500).map(|row| row % 400).collect::<Vec<_>>());
        let penalties: Vec<f32> = (0..500).map(|row| (row % 4) as f32 * 0.5).collect();
        let index = Index::new(targets.view()).unwrap();
        let (hints, search) =
            (index.search().top(&queries, 9).unwrap(), index.search().penalized(Some(&penalties)));
        let gold: Vec<_> = (0..131).map(|query| query * 3).collect();
        let (top, ranks) =
            (search.top(&queries, 7).unwrap(), search.ranks(&queries, &gold).unwrap());
        assert_eq!(search.hinted(&hints).top(&queries, 7).unwrap(), top);

        for (number, query) in flat(&queries).chunks(37).enumerate() {
            let mut all: Vec<_> =
                (0..500).map(|row| Neighbor { row, score: search.score(query, row) }).collect();
            let own = all[gold[number]].score;
            all.sort_by(|a, b| b.score.total_cmp(&a.score));
            assert_eq!(top[number], all[..7]);
            let above = all.iter().filter(|other| other.score > own).count();
            let tied = gold[number] < 100;
            let position = above as f64 + if tied { 1.5 } else { 1.0 };
            assert_eq!(ranks[number], Rank { position, tied });
        }
    }
}
