//! Reranking: orders a query's nearest targets by a weighted sum of features, after Karan, Vulić,
//! Korhonen and Glavaš (2020). The weights come from training pairs alone.

mod features;
mod weights;

pub(super) use self::features::Hubs;
use self::features::{Context, Endings, Features};
use crate::{
    DEFAULT_SEED, Embeddings, Lexicon, Progress, Result,
    linalg::{par_product, procrustes, rows::gather, softmax},
    parallel,
    search::{Index, Neighbor},
    space::transform::narrow,
};

/// Later ranks stay as they are.
pub(super) const CANDIDATES: usize = 30;
/// Among rows in order of frequency, hubness is measured against this many sources.
const FREQUENT_SOURCES: usize = 30_000;
/// Plenty for thirteen weights.
const MAX_LISTS: usize = 2_500;

#[derive(Debug)]
pub(super) struct Reranker {
    weights: Features,
    endings: Endings,
    is_by_frequency: bool,
}

impl Reranker {
    /// Learns from a quarter of the pairs, under a Procrustes map that is fitted on the rest, so
    /// that they are no easier than new words. Both spaces have unit rows.
    pub fn learn(
        source: &Embeddings,
        target: &Embeddings,
        train: &Lexicon,
        progress: &dyn Progress,
    ) -> Result<Self> {
        let is_by_frequency = favours_first_rows(train.sources(), source)
            && favours_first_rows(train.targets(), target);
        let (kept, mut held_out) = if is_by_frequency {
            train.split_off_rarest()
        } else {
            train.folds(4, DEFAULT_SEED).swap_remove(0)
        };
        held_out.pairs.truncate(MAX_LISTS);
        let mut reranker = Self {
            weights: weights::CSLS,
            endings: Endings::count(source, target, &kept),
            is_by_frequency,
        };
        if !kept.pairs.is_empty() {
            let map = narrow(&procrustes(&source.vectors, &target.vectors, &kept.pairs)?);
            let pool =
                source.vectors.slice(ndarray::s![..reranker.hub_rows().min(source.rows()), ..]);
            let mapped = par_product(&pool, &map)?;
            let queries = par_product(&gather(&source.vectors, &held_out.sources()), &map)?;
            let nearest = Index::new(target.vectors.view())?
                .search()
                .tracked("learning", queries.nrows(), progress)
                .top(&queries, CANDIDATES)?;
            let mut hubs = Hubs::new(&mapped, usize::MAX)?;
            hubs.find(&target.vectors, &nearest, progress)?;
            let context = reranker.context(source, target, &hubs);
            let list = |(&(query, right), candidates): (&(usize, usize), &Vec<Neighbor>)| {
                let right = candidates.iter().position(|one| one.row == right)?;
                Some((context.features(query, candidates), right))
            };
            reranker.weights = weights::learn(&Vec::from_iter(
                held_out.pairs.iter().zip(&nearest).filter_map(list),
            ));
        }
        if reranker.weights == weights::CSLS {
            progress.note(
                "on the training pairs, nothing clearly beats CSLS, so reranking follows that",
            );
        }
        Ok(Self { endings: Endings::count(source, target, train), ..reranker })
    }

    /// How many of the first sources hubness is measured against.
    pub fn hub_rows(&self) -> usize {
        if self.is_by_frequency { FREQUENT_SOURCES } else { usize::MAX }
    }

    fn context<'a, 'h>(
        &'a self,
        source: &'a Embeddings,
        target: &'a Embeddings,
        hubs: &'a Hubs<'h>,
    ) -> Context<'a, 'h> {
        Context {
            source,
            target,
            hubs,
            endings: &self.endings,
            is_by_frequency: self.is_by_frequency,
        }
    }

    /// Reorders the start of each query's list, which comes by cosine. Each score becomes the
    /// probability of being the translation, and 0 past the candidates.
    pub fn reorder(
        &self,
        (source, target): (&Embeddings, &Embeddings),
        hubs: &Hubs,
        queries: &[usize],
        lists: &mut [Vec<Neighbor>],
    ) -> Result<()> {
        let context = self.context(source, target, hubs);
        parallel::map(queries.iter().zip(lists), |(&query, list)| {
            let count = CANDIDATES.min(list.len());
            let (candidates, later) = list.split_at_mut(count);
            let features = context.features(query, candidates);
            let mut scores: Vec<_> =
                features.iter().map(|features| weights::score(&self.weights, features)).collect();
            softmax(&mut scores);
            candidates.iter_mut().zip(scores).for_each(|(one, score)| one.score = score as f32);
            candidates.sort_by(|a, b| b.score.total_cmp(&a.score));
            later.iter_mut().for_each(|one| one.score = 0.0);
            Ok(())
        })?;
        Ok(())
    }
}

/// Dictionaries list frequent words. So if most of these rows are early, the order is by frequency.
fn favours_first_rows(rows: Vec<usize>, space: &Embeddings) -> bool {
    let early = (space.rows() / 5).min(FREQUENT_SOURCES);
    let is_alphabetical = space.words().is_some_and(|words| words.iter().is_sorted());
    !is_alphabetical && 2 * rows.iter().filter(|&&row| row < early).count() > rows.len()
}
