//! Retrieval: how high the documents rank that were judged relevant, counted as `trec_eval` does.

use std::collections::{BTreeMap, HashSet};

use serde::Serialize;

use super::mean_and_error;
use crate::{
    Dtype, Embeddings, Error, Judgements, Progress, Result,
    display::{counted, quote},
    error::require,
    linalg::rows::flat,
    search::{Index, is_zero},
};

/// Means over the queries that have a judgement, each from 0 to 1.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Retrieval {
    /// Σ grade / log₂(1 + rank) of the first ten, over that of the best possible order.
    pub ndcg_at_10: f64,
    /// The share of relevant documents among the first ten.
    pub recall_at_10: f64,
    /// The share among the first hundred.
    pub recall_at_100: f64,
    /// 1 / rank of the first relevant document, or 0 past the tenth.
    pub mrr_at_10: f64,
    /// The queries that were scored.
    pub evaluated: usize,
    /// The queries that lack a judgement or a row.
    pub skipped: usize,
    /// The standard error of `ndcg_at_10`.
    pub ndcg_standard_error: Option<f64>,
    /// The nDCG of each scored query.
    #[serde(skip)]
    pub each_ndcg: Vec<f64>,
}

impl Retrieval {
    /// Ranks all documents for each judged query. Ids are labels, or else row numbers from 0.
    pub fn new(
        documents: Embeddings,
        queries: &Embeddings,
        judgements: &Judgements,
        progress: &dyn Progress,
    ) -> Result<Self> {
        let judged = (0..queries.rows())
            .filter_map(|row| Some((row, judgements.grades.get(&*queries.id(row))?)));
        let (rows, grades): (Vec<_>, Vec<_>) = judged.unzip();
        if rows.is_empty() {
            return Err(no_match(judgements, "queries", judgements.grades.keys().next(), queries));
        }
        note_absent(&documents, &grades, judgements, progress)?;
        let found: HashSet<_> = rows.iter().map(|&row| queries.id(row)).collect();

        let ids: crate::Vocab = (0..documents.rows()).map(|row| documents.id(row)).collect();
        let rankings = nearest(queries.select(&rows), documents, 100, progress)?;
        let score = |(ranking, grades): (&Vec<usize>, _)| {
            score_query(ranking.iter().map(|&row| ids.word(row)), grades)
        };
        let scores: Vec<_> = rankings.iter().zip(grades).map(score).collect();
        let [each_ndcg, recalls_at_10, recalls_at_100, reciprocal_ranks] =
            [0, 1, 2, 3].map(|measure| Vec::from_iter(scores.iter().map(|scores| scores[measure])));
        let (ndcg_at_10, ndcg_standard_error) = mean_and_error(&each_ndcg);
        Ok(Self {
            ndcg_at_10,
            recall_at_10: mean_and_error(&recalls_at_10).0,
            recall_at_100: mean_and_error(&recalls_at_100).0,
            mrr_at_10: mean_and_error(&reciprocal_ranks).0,
            evaluated: rows.len(),
            skipped: queries.rows() - rows.len() + judgements.grades.len() - found.len(),
            ndcg_standard_error,
            each_ndcg,
        })
    }
}

type Grades = BTreeMap<Vec<u8>, f64>;

/// nDCG@10, recall@10, recall@100 and MRR@10. Rows that share an id are found only once.
fn score_query<'a>(ranking: impl Iterator<Item = &'a [u8]>, grades: &Grades) -> [f64; 4] {
    let mut seen = HashSet::new();
    let grade_of =
        |id| grades.get(id).filter(|_| seen.insert(id)).map_or(0.0, |grade| grade.max(0.0));
    let found: Vec<_> = ranking.map(grade_of).collect();
    let mut ideal: Vec<_> = grades.values().copied().filter(|&grade| grade > 0.0).collect();
    if ideal.is_empty() {
        return [0.0; 4];
    }
    ideal.sort_by(|a, b| b.total_cmp(a));
    let dcg = |grades: &[f64]| -> f64 {
        grades.iter().zip(1..=10).map(|(grade, rank)| grade / f64::from(1 + rank).log2()).sum()
    };
    let recall = |depth| {
        found.iter().take(depth).filter(|&&grade| grade > 0.0).count() as f64 / ideal.len() as f64
    };
    let first = found.iter().take(10).position(|&grade| grade > 0.0);
    [
        dcg(&found) / dcg(&ideal),
        recall(10),
        recall(100),
        first.map_or(0.0, |place| 1.0 / (place + 1) as f64),
    ]
}

/// Judged documents that are missing lower every score, so they get a note.
fn note_absent(
    documents: &Embeddings,
    grades: &[&Grades],
    judgements: &Judgements,
    progress: &dyn Progress,
) -> Result<()> {
    let mut absent: HashSet<&[u8]> =
        grades.iter().flat_map(|grades| grades.keys()).map(Vec::as_slice).collect();
    let judged = absent.len();
    for row in 0..documents.rows() {
        absent.remove(&*documents.id(row));
    }
    require!(
        absent.len() < judged,
        no_match(judgements, "documents", grades[0].keys().next(), documents)
    );
    if !absent.is_empty() {
        let (name, absent) = (&judgements.name, counted(absent.len(), "document"));
        progress.note(&format!("{name}: it judges {absent} with no row, which no query can find"));
    }
    Ok(())
}

fn no_match(
    judgements: &Judgements,
    kind: &str,
    example: Option<&Vec<u8>>,
    rows: &Embeddings,
) -> Error {
    let Some(example) = example.filter(|_| rows.rows() > 0) else {
        return Error::Empty("judgements to score");
    };
    let cause = format!(
        "none of its {kind} has a row\n  it has ids like {}, and the {kind} like {}",
        quote(example),
        quote(&rows.id(0))
    );
    Error::content(&judgements.name, cause)
}

/// Each query's `k` nearest rows by cosine, with ties going to the lower row. A zero query has none.
pub(super) fn nearest(
    queries: Embeddings,
    space: Embeddings,
    k: usize,
    progress: &dyn Progress,
) -> Result<Vec<Vec<usize>>> {
    require!(
        queries.dim() == space.dim(),
        Error::mismatch("dimension", ("each query", queries.dim()), ("each document", space.dim()))
    );
    // Bits all have one length, and only as integers do equal scores come out equal.
    let comparable = |rows: Embeddings| match Dtype::Bits.check(flat(&rows.vectors)) {
        Ok(()) => Ok(rows),
        Err(_) => rows.into_unit(),
    };
    let (queries, space) = (comparable(queries)?, comparable(space)?);
    let index = Index::new(space.vectors.view())?;
    let lists =
        index.search().tracked("searching", queries.rows(), progress).top(&queries.vectors, k)?;
    let lists = lists.into_iter().zip(queries.each_row());
    Ok(lists
        .map(
            |(list, query)| {
                if is_zero(query) { Vec::new() } else { list.iter().map(|one| one.row).collect() }
            },
        )
        .collect())
}
