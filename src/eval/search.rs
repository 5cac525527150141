//! Searches between two aligned spaces that keep their indexes from one query to the next.

use std::cell::OnceCell;

use ndarray::{Array2, s};

use super::{
    Metric, Translator,
    rerank::{CANDIDATES, Hubs},
};
use crate::{
    Progress, Result,
    linalg::rows::gather,
    search::{CSLS_NEIGHBORS, Index, Neighbor, Neighbors, csls_penalties},
    space::lexicon::distinct,
};

/// The first bounds on CSLS penalties come from this many rows, which is quick.
const BOUNDING_ROWS: usize = 2_048;
/// Candidates past the `k` wanted, since exact penalties push some of those down.
const EXTRA_CANDIDATES: usize = 8;

/// Answers one batch of queries after another. [`super::Translator::searcher`] makes one.
pub struct Searcher<'a> {
    source: Space<'a>,
    target: Space<'a>,
    translator: &'a Translator,
    hubs: Option<Hubs<'a>>,
    source_penalties: Option<Penalties>,
    target_penalties: Option<Penalties>,
}

impl<'a> Searcher<'a> {
    pub(super) fn new(translator: &'a Translator) -> Self {
        Self {
            source: Space { rows: translator.source().vectors(), index: OnceCell::new() },
            target: Space { rows: translator.target().vectors(), index: OnceCell::new() },
            translator,
            hubs: None,
            source_penalties: None,
            target_penalties: None,
        }
    }

    /// The `k` best targets of each source row, best first.
    pub fn nearest(
        &mut self,
        rows: &[usize],
        k: usize,
        progress: &dyn Progress,
    ) -> Result<Vec<Vec<Neighbor>>> {
        let forward = Direction {
            from: &self.source,
            to: &self.target,
            metric: self.translator.metric(),
            progress,
        };
        let Some(reranker) = &self.translator.reranker else {
            return forward.nearest(rows, k, &mut self.target_penalties);
        };
        let mut lists = forward.nearest(rows, k.max(CANDIDATES), &mut None)?;
        let hubs = match &mut self.hubs {
            Some(hubs) => hubs,
            None => self.hubs.insert(Hubs::new(self.source.rows, reranker.hub_rows())?),
        };
        hubs.find(self.target.rows, &lists, progress)?;
        reranker.reorder(
            (self.translator.source(), self.translator.target()),
            hubs,
            rows,
            &mut lists,
        )?;
        lists.iter_mut().for_each(|list| list.truncate(k));
        Ok(lists)
    }

    /// The best target of each source row, if that row is in turn the target's best source.
    /// Under reranking, the way back is by cosine.
    pub fn mutual(
        &mut self,
        rows: &[usize],
        progress: &dyn Progress,
    ) -> Result<Vec<Option<Neighbor>>> {
        let choices: Vec<_> = self.nearest(rows, 1, progress)?.iter().map(|list| list[0]).collect();
        let (targets, places) = distinct(&choices.iter().map(|best| best.row).collect::<Vec<_>>());
        let backward = Direction {
            from: &self.target,
            to: &self.source,
            metric: self.translator.metric(),
            progress,
        };
        let returns = backward.nearest(&targets, 1, &mut self.source_penalties)?;
        let pairs = rows.iter().zip(choices).zip(places);
        Ok(pairs
            .map(|((&row, best), place)| (returns[place][0].row == row).then_some(best))
            .collect())
    }
}

/// Unit rows, and their index once a search has needed it.
struct Space<'a> {
    rows: &'a Array2<f32>,
    index: OnceCell<Index<'a>>,
}

impl<'a> Space<'a> {
    fn index(&self) -> Result<&Index<'a>> {
        if let Some(index) = self.index.get() {
            return Ok(index);
        }
        let index = Index::new(self.rows.view())?;
        Ok(self.index.get_or_init(|| index))
    }
}

/// Each row's CSLS penalty, or a lower bound on it.
struct Penalties {
    values: Vec<f32>,
    is_exact: Vec<bool>,
}

struct Direction<'s, 'a> {
    from: &'s Space<'a>,
    to: &'s Space<'a>,
    metric: Metric,
    progress: &'s dyn Progress,
}

impl Direction<'_, '_> {
    fn nearest(
        &self,
        rows: &[usize],
        k: usize,
        known: &mut Option<Penalties>,
    ) -> Result<Neighbors> {
        let queries = gather(self.from.rows, rows);
        let search = self.to.index()?.search().tracked("searching", rows.len(), self.progress);
        if self.metric != Metric::Csls {
            return search.top(&queries, k);
        }
        let own_penalties = csls_penalties(&search.top(&queries, CSLS_NEIGHBORS)?);
        let penalties = match known {
            Some(penalties) => penalties,
            None => known.insert(self.lower_bounds()?),
        };
        let mut lists = self.top_by_csls(&queries, k, penalties)?;
        for (list, own_penalty) in lists.iter_mut().zip(own_penalties) {
            list.iter_mut().for_each(|one| one.score = 2.0 * (one.score - own_penalty));
        }
        Ok(lists)
    }

    fn lower_bounds(&self) -> Result<Penalties> {
        let (from, to) = (self.from.rows, self.to.rows);
        let few = Index::new(from.slice(s![..from.nrows().min(BOUNDING_ROWS), ..]))?;
        let search = few.search().tracked("finding hubs", to.nrows(), self.progress);
        Ok(Penalties {
            values: csls_penalties(&search.top(to, CSLS_NEIGHBORS)?),
            is_exact: vec![from.nrows() <= BOUNDING_ROWS; to.nrows()],
        })
    }

    /// A target's exact penalty takes a search of all sources, and most targets never come near
    /// the top. So each gets its exact penalty only when its lower bound would let it in. Once the
    /// top `k` are all exact, nothing else can pass them.
    fn top_by_csls(
        &self,
        queries: &Array2<f32>,
        k: usize,
        penalties: &mut Penalties,
    ) -> Result<Neighbors> {
        let Penalties { values, is_exact } = penalties;
        let mut lists = vec![Vec::new(); queries.nrows()];
        let mut open: Vec<_> = (0..queries.nrows()).collect();
        let mut depth = k.saturating_add(EXTRA_CANDIDATES);
        while !open.is_empty() {
            let search = self.to.index()?.search().penalized(Some(values));
            let search = search.tracked("searching", open.len(), self.progress);
            let mut wanted = Vec::new();
            let mut found = search.top(&gather(queries, &open), depth)?.into_iter();
            open.retain(|&query| {
                let list = found.next().unwrap_or_default();
                let is_settled = list.iter().take(k).all(|one| is_exact[one.row]);
                if is_settled {
                    lists[query] = list.into_iter().take(k).collect();
                } else {
                    wanted.extend(list.iter().map(|one| one.row).filter(|&row| !is_exact[row]));
                }
                !is_settled
            });
            let (wanted, _) = distinct(&wanted);
            let search =
                self.from.index()?.search().tracked("finding hubs", wanted.len(), self.progress);
            let exact =
                csls_penalties(&search.top(&gather(self.to.rows, &wanted), CSLS_NEIGHBORS)?);
            for (row, penalty) in wanted.into_iter().zip(exact) {
                values[row] = penalty;
                is_exact[row] = true;
            }
            depth = depth.saturating_mul(2);
        }
        Ok(lists)
    }
}
