//! The nearest words in another space, by cosine or CSLS.

use ndarray::{Array2, s};
use serde::Serialize;

use crate::{
    Embeddings, Lexicon, Progress, Result,
    error::require,
    lexicon::distinct,
    linalg::rows::gather,
    neighbors::{CSLS_NEIGHBORS, Index, Neighbor, Neighbors, Rank, csls_penalties},
};

/// How targets are ranked.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Metric {
    /// By cosine.
    Cosine,
    /// By twice the cosine, less each word's mean cosine with its 10 nearest words on the other
    /// side. This discounts hubs, which are near to everything.
    Csls,
}

impl Metric {
    /// `cosine` or `csls`.
    pub fn name(self) -> &'static str {
        if self == Self::Csls { "csls" } else { "cosine" }
    }
}

/// Two aligned spaces, ready to be searched.
#[derive(Debug)]
pub struct Translator {
    source: Embeddings,
    target: Embeddings,
    metric: Metric,
}

impl Translator {
    /// Takes the spaces, and scales their rows to length 1.
    pub fn new(source: Embeddings, target: Embeddings, metric: Metric) -> Result<Self> {
        let (from, to) = (source.dim(), target.dim());
        require!(
            from == to,
            "the source has {from} dimensions and the target {to}\n  align them first"
        );
        require!(source.rows() > 0 && target.rows() > 0, "there are no rows to search");
        Ok(Self { source: source.into_unit()?, target: target.into_unit()?, metric })
    }

    /// The source space, with unit rows.
    pub fn source(&self) -> &Embeddings {
        &self.source
    }

    /// The target space, with unit rows.
    pub fn target(&self) -> &Embeddings {
        &self.target
    }

    /// The `k` best targets of each source row, best first.
    pub fn nearest(
        &self,
        rows: &[usize],
        k: usize,
        progress: &dyn Progress,
    ) -> Result<Vec<Vec<Neighbor>>> {
        nearest(&self.source.vectors, &self.target.vectors, self.metric, rows, k, progress)
    }

    /// The best target of each source row, if that row is in turn the target's best source.
    pub fn mutual(&self, rows: &[usize], progress: &dyn Progress) -> Result<Vec<Option<Neighbor>>> {
        let forward: Vec<_> = self.nearest(rows, 1, progress)?.iter().map(|list| list[0]).collect();
        let (targets, places) = distinct(&forward.iter().map(|best| best.row).collect::<Vec<_>>());
        let backward = nearest(
            &self.target.vectors,
            &self.source.vectors,
            self.metric,
            &targets,
            1,
            progress,
        )?;
        let pairs = rows.iter().zip(forward).zip(places);
        Ok(pairs
            .map(|((&row, best), place)| (backward[place][0].row == row).then_some(best))
            .collect())
    }

    pub(super) fn metric(&self) -> Metric {
        self.metric
    }

    /// Where each pair's target stands among all targets.
    pub(super) fn ranks(&self, lexicon: &Lexicon, progress: &dyn Progress) -> Result<Vec<Rank>> {
        let mut penalties = None;
        if self.metric == Metric::Csls {
            let sources = Index::new(self.source.vectors.view())?;
            let search = sources.search().tracked("finding hubs", self.target.rows(), progress);
            penalties = Some(csls_penalties(&search.top(&self.target.vectors, CSLS_NEIGHBORS)?));
        }
        let targets = Index::new(self.target.vectors.view())?;
        let search = targets.search().penalized(penalties.as_deref()).tracked(
            "ranking",
            lexicon.pairs.len(),
            progress,
        );
        search.ranks(&gather(&self.source.vectors, &lexicon.sources()), &lexicon.targets())
    }
}

fn nearest(
    source: &Array2<f32>,
    target: &Array2<f32>,
    metric: Metric,
    rows: &[usize],
    k: usize,
    progress: &dyn Progress,
) -> Result<Neighbors> {
    let (queries, targets) = (gather(source, rows), Index::new(target.view())?);
    let plain = |k| targets.search().tracked("searching", rows.len(), progress).top(&queries, k);
    if metric == Metric::Cosine {
        return plain(k);
    }
    let around = plain(CSLS_NEIGHBORS)?;
    let mut lists = top_by_csls(source, target, &targets, &queries, k, progress)?;
    for (list, own_penalty) in lists.iter_mut().zip(csls_penalties(&around)) {
        list.iter_mut().for_each(|one| one.score = 2.0 * (one.score - own_penalty));
    }
    Ok(lists)
}

/// A target's exact penalty takes a search of all sources, and most targets never come near the
/// top. So each starts with a lower bound, from a few sources, and gets its exact penalty only
/// when the bound would let it in. Once the top `k` are all exact, nothing else can pass them.
fn top_by_csls(
    source: &Array2<f32>,
    target: &Array2<f32>,
    targets: &Index,
    queries: &Array2<f32>,
    k: usize,
    progress: &dyn Progress,
) -> Result<Neighbors> {
    const FEW_SOURCES: usize = 2_048;
    let few = Index::new(source.slice(s![..source.nrows().min(FEW_SOURCES), ..]))?;
    let search = few.search().tracked("finding hubs", target.nrows(), progress);
    let mut penalties = csls_penalties(&search.top(target, CSLS_NEIGHBORS)?);
    let mut is_exact = vec![source.nrows() <= FEW_SOURCES; target.nrows()];
    let sources = Index::new(source.view())?;

    let mut lists = vec![Vec::new(); queries.nrows()];
    let (mut open, mut depth): (Vec<_>, _) = ((0..queries.nrows()).collect(), k.saturating_add(8));
    while !open.is_empty() {
        let search =
            targets.search().penalized(Some(&penalties)).tracked("searching", open.len(), progress);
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
        let search = sources.search().tracked("finding hubs", wanted.len(), progress);
        let exact = csls_penalties(&search.top(&gather(target, &wanted), CSLS_NEIGHBORS)?);
        for (row, penalty) in wanted.into_iter().zip(exact) {
            (penalties[row], is_exact[row]) = (penalty, true);
        }
        depth = depth.saturating_mul(2);
    }
    Ok(lists)
}
