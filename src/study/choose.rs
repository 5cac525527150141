//! Scores pipelines on the user's own data, and recommends one.

use std::collections::HashSet;

use serde::Serialize;

use crate::{
    Batches, Dtype, Embeddings, Error, Fitted, Judgements, Progress, Recipe, Result, SimilaritySet,
    error::require,
    eval::{Gain, Neighborhoods, Queries, Retrieval, Similarity, mean_and_error},
    progress::Muted,
    space::vocab::lower_case,
};

/// Of a larger corpus, this many rows are drawn, beside those that the evidence names.
const SAMPLE_ROWS: usize = 20_000;

/// What candidates are scored by.
#[derive(Debug, Clone)]
pub enum Evidence {
    /// nDCG@10 of these queries.
    Judgements(Embeddings, Judgements),
    /// Spearman's ρ on this set.
    Similarity(SimilaritySet),
    /// The neighbours kept of these queries, or else of random rows.
    Neighbors(Option<Embeddings>),
}

/// All the scores, and the recommendation.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Choice {
    /// The candidates, in the order given.
    pub results: Vec<Candidate>,
    /// The recommended pipeline.
    pub best: String,
    /// `ndcg_at_10`, `spearman` or `neighbors_kept`.
    pub measure: &'static str,
    /// The vectors as they came.
    pub untouched: Candidate,
    /// The queries or pairs behind each score.
    pub evaluated: usize,
    /// The rows that were fitted on and searched.
    pub rows_used: usize,
    /// The rows of the corpus.
    pub rows: usize,
    /// The recommended recipe, and its fit.
    #[serde(skip)]
    pub winner: (Recipe, Fitted),
}

/// One pipeline's size and score.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Candidate {
    /// The pipeline.
    pub pipeline: String,
    /// The size of a row.
    pub bytes: usize,
    /// The score.
    pub score: f64,
    /// The score above that of the untouched vectors.
    #[serde(flatten)]
    pub gain: Gain,
}

/// A candidate with what it takes to compare and to save it.
struct Trial<'a> {
    candidate: Candidate,
    each_score: Vec<f64>,
    recipe: &'a Recipe,
    fitted: Fitted,
}

impl Choice {
    /// Among the recipes within `budget` bytes a row and one standard error of the top score,
    /// recommends the smallest, and then the simplest.
    pub fn new(
        corpus: Batches,
        recipes: &[Recipe],
        evidence: &Evidence,
        budget: Option<usize>,
        progress: &dyn Progress,
    ) -> Result<Self> {
        let seed = recipes.first().ok_or(Error::Empty("pipelines to choose from"))?.seed;
        for Recipe { pipeline, .. } in recipes {
            pipeline.output_dim(corpus.shape().dim).map_err(|error| error.about(pipeline))?;
        }
        let named = evidence.named_rows();
        let corpus = corpus.reborrow().tracked("reading", progress);
        let (corpus, rows) = corpus
            .sample(SAMPLE_ROWS, seed, |id| !named.is_empty() && named.contains(&lower_case(id)))?;
        let mut scorer = Scorer { evidence, own_queries: Vec::new(), untouched: None };
        if let Evidence::Neighbors(_) = evidence {
            scorer.own_queries = Neighborhoods::sample(&corpus, seed)?;
        }
        let baseline = scorer.score(corpus.clone(), evidence.queries().cloned(), progress)?;
        let describe = |pipeline: String, bytes, each_score: &[f64]| Candidate {
            pipeline,
            bytes,
            score: mean_and_error(each_score).0,
            gain: Gain::between(each_score, &baseline),
        };

        progress.begin("choosing", Some(recipes.len()));
        let mut trials = Vec::new();
        for recipe in recipes {
            let pipeline = recipe.pipeline.to_string();
            progress.status(&pipeline);
            let (fitted, changed) = recipe
                .normalize_muted(&corpus, progress)
                .map_err(|error| error.about(&pipeline))?;
            let queries =
                evidence.queries().map(|queries| fitted.transform.apply(queries)).transpose()?;
            let bytes = fitted.transform.dtype().row_bytes(changed.dim());
            let each_score = scorer.score(changed, queries, &Muted(progress))?;
            trials.push(Trial {
                candidate: describe(pipeline, bytes, &each_score),
                each_score,
                recipe,
                fitted,
            });
            progress.proceed(1)?;
        }
        let best = recommend(&trials, budget.unwrap_or(usize::MAX))?;
        Ok(Self {
            results: trials.iter().map(|trial| trial.candidate.clone()).collect(),
            best: best.candidate.pipeline.clone(),
            measure: evidence.measure(),
            untouched: describe("None".into(), Dtype::F32.row_bytes(corpus.dim()), &baseline),
            evaluated: baseline.len(),
            rows_used: corpus.rows(),
            rows,
            winner: (best.recipe.clone(), best.fitted.clone()),
        })
    }

    /// Whether the recommendation loses more than a standard error, and saves nothing for it.
    pub fn is_worse_than_untouched(&self) -> bool {
        self.results.iter().any(|Candidate { pipeline, bytes, gain, .. }| {
            *pipeline == self.best
                && *bytes >= self.untouched.bytes
                && gain.gain.map(|gain| -gain) > gain.gain_standard_error
        })
    }
}

fn recommend<'t, 'a>(trials: &'t [Trial<'a>], budget: usize) -> Result<&'t Trial<'a>> {
    let fitting = || trials.iter().filter(|trial| trial.candidate.bytes <= budget);
    let top = fitting().max_by(|a, b| a.candidate.score.total_cmp(&b.candidate.score));
    let smallest = trials.iter().map(|trial| trial.candidate.bytes).min().unwrap_or(0);
    let top = top.ok_or_else(|| {
        Error::out_of_range(
            "the budget",
            format!("at least the {smallest} bytes of the smallest candidate"),
            budget,
        )
    })?;
    let close = fitting().filter(|trial| {
        let Gain { gain: lead, gain_standard_error: error } =
            Gain::between(&top.each_score, &trial.each_score);
        lead <= error.or(Some(0.0))
    });
    let cost = |trial: &Trial| (trial.candidate.bytes, trial.recipe.pipeline.length());
    let by_cost = |a: &&Trial, b: &&Trial| {
        cost(a).cmp(&cost(b)).then(b.candidate.score.total_cmp(&a.candidate.score))
    };
    Ok(close.min_by(by_cost).unwrap_or(top))
}

impl Evidence {
    fn measure(&self) -> &'static str {
        match self {
            Self::Judgements(..) => "ndcg_at_10",
            Self::Similarity(_) => "spearman",
            Self::Neighbors(_) => "neighbors_kept",
        }
    }

    fn queries(&self) -> Option<&Embeddings> {
        match self {
            Self::Judgements(queries, _) => Some(queries),
            Self::Similarity(_) => None,
            Self::Neighbors(queries) => queries.as_ref(),
        }
    }

    /// The ids that a sample must keep, in lower case.
    fn named_rows(&self) -> HashSet<Vec<u8>> {
        match self {
            Self::Judgements(_, judgements) => judgements
                .grades
                .values()
                .flat_map(|grades| grades.keys())
                .map(|id| lower_case(id))
                .collect(),
            Self::Similarity(set) => {
                set.pairs.iter().flat_map(|(a, b, _)| [lower_case(a), lower_case(b)]).collect()
            }
            Self::Neighbors(_) => HashSet::new(),
        }
    }
}

struct Scorer<'a> {
    evidence: &'a Evidence,
    /// The rows that stand in where there are no queries.
    own_queries: Vec<usize>,
    /// The neighbours in the first space that was scored.
    untouched: Option<Neighborhoods>,
}

impl Scorer<'_> {
    /// A score for each query or pair.
    fn score(
        &mut self,
        corpus: Embeddings,
        queries: Option<Embeddings>,
        progress: &dyn Progress,
    ) -> Result<Vec<f64>> {
        let (queries, kind) = match queries {
            Some(queries) => (queries, Queries::Separate),
            None => (corpus.select(&self.own_queries), Queries::Rows(&self.own_queries)),
        };
        match self.evidence {
            Evidence::Judgements(_, judgements) => {
                Ok(Retrieval::new(corpus, &queries, judgements, progress)?.each_ndcg)
            }
            Evidence::Similarity(set) => {
                let similarity = Similarity::new(&corpus, set)?;
                require!(
                    similarity.evaluated > 2,
                    Error::content(&set.name, "fewer than three of its pairs have both their rows")
                );
                Ok(similarity.each_pair)
            }
            Evidence::Neighbors(_) => {
                let found = Neighborhoods::new(&queries, kind, corpus, progress)?;
                let kept = self.untouched.as_ref().unwrap_or(&found).kept_in(&found);
                require!(!kept.is_empty(), Error::Empty("queries that are not zero"));
                self.untouched.get_or_insert(found);
                Ok(kept)
            }
        }
    }
}
