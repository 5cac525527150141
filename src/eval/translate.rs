//! The nearest words in another space, by cosine or CSLS.

use serde::Serialize;

use super::{
    Searcher,
    rerank::{CANDIDATES, Reranker},
};
use crate::{
    Embeddings, Error, Lexicon, Progress, Result, Silent,
    error::require,
    linalg::rows::gather,
    search::{CSLS_NEIGHBORS, Index, Neighbor, Rank, csls_penalties},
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
    /// The 30 nearest by cosine, reordered by weights that were learned from training pairs.
    Reranked,
}

impl Metric {
    /// `cosine`, `csls` or `reranked`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Cosine => "cosine",
            Self::Csls => "csls",
            Self::Reranked => "reranked",
        }
    }
}

/// Two aligned spaces, ready to be searched.
#[derive(Debug)]
pub struct Translator {
    source: Embeddings,
    target: Embeddings,
    metric: Metric,
    pub(super) reranker: Option<Reranker>,
}

impl Translator {
    /// Takes the spaces, and scales their rows to length 1.
    pub fn new(source: Embeddings, target: Embeddings, metric: Metric) -> Result<Self> {
        Self::with_pairs(source, target, metric, None, &Silent)
    }

    /// The same, with the training pairs that [`Metric::Reranked`] learns from.
    pub fn with_pairs(
        source: Embeddings,
        target: Embeddings,
        metric: Metric,
        train: Option<&Lexicon>,
        progress: &dyn Progress,
    ) -> Result<Self> {
        let (from, to) = (source.dim(), target.dim());
        require!(
            from == to,
            Error::mismatch("dimension", ("the source", from), ("the target", to))
                .about("the spaces are not aligned")
        );
        require!(source.rows() > 0 && target.rows() > 0, Error::Empty("rows to search"));
        let (source, target) = (source.into_unit()?, target.into_unit()?);
        let mut reranker = None;
        if metric == Metric::Reranked {
            let train = train.filter(|train| !train.pairs.is_empty());
            let train =
                train.ok_or(Error::Needs { subject: "reranking", missing: "training pairs" })?;
            reranker = Some(Reranker::learn(&source, &target, train, progress)?);
        }
        Ok(Self { source, target, metric, reranker })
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
        self.searcher().nearest(rows, k, progress)
    }

    /// The best target of each source row, if that row is in turn the target's best source.
    pub fn mutual(&self, rows: &[usize], progress: &dyn Progress) -> Result<Vec<Option<Neighbor>>> {
        self.searcher().mutual(rows, progress)
    }

    /// For many searches, which then share their indexes.
    pub fn searcher(&self) -> Searcher<'_> {
        Searcher::new(self)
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
        let mut ranks =
            search.ranks(&gather(&self.source.vectors, &lexicon.sources()), &lexicon.targets())?;
        if self.metric == Metric::Reranked {
            let near: Vec<_> = ranks
                .iter_mut()
                .zip(&lexicon.pairs)
                .filter(|(rank, _)| rank.position <= CANDIDATES as f64)
                .collect();
            let lists = self.nearest(
                &Vec::from_iter(near.iter().map(|(_, pair)| pair.0)),
                CANDIDATES,
                progress,
            )?;
            for ((rank, &(_, right)), list) in near.into_iter().zip(lists) {
                let Some(own) = list.iter().find(|one| one.row == right) else { continue };
                let above = list.iter().filter(|other| other.score > own.score).count();
                *rank =
                    Rank::new(above, list.iter().filter(|other| other.score == own.score).count());
            }
        }
        Ok(ranks)
    }
}
