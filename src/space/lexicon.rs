//! Word pairs, and the rows that they stand for.

use std::collections::BTreeMap;

use rand::{SeedableRng, seq::SliceRandom};
use rand_chacha::ChaCha8Rng;

use crate::{
    Embeddings, Error, Remedy, Result, Vocab,
    display::{counted, thousands},
    error::require,
};

/// Source and target words, as a file lists them.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Dictionary {
    /// What messages call it.
    pub name: String,
    /// The first line, quoted, if it was skipped as column names.
    pub header: Option<String>,
    /// One pair a line. Pairs may repeat.
    pub pairs: Vec<(Vec<u8>, Vec<u8>)>,
}

impl Dictionary {
    /// The same pairs, from target to source.
    pub fn swapped(self) -> Self {
        Self { pairs: self.pairs.into_iter().map(|(from, to)| (to, from)).collect(), ..self }
    }
}

/// Pairs of words, each with the similarity that people gave it.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct SimilaritySet {
    /// What results call it.
    pub name: String,
    /// Two words and their score.
    pub pairs: Vec<(Vec<u8>, Vec<u8>, f64)>,
}

/// Texts with their classes.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Examples {
    /// What messages call them.
    pub name: String,
    /// A class, and a text or else a premise and a hypothesis.
    pub lines: Vec<(String, Vec<String>)>,
}

/// How relevant documents are to queries.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Judgements {
    /// What messages call them.
    pub name: String,
    /// For each query's id, the grade of each judged document's id. A grade above 0 is relevant.
    pub grades: BTreeMap<Vec<u8>, BTreeMap<Vec<u8>, f64>>,
}

/// A list of (source row, target row) pairs. Repeated pairs count twice.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Lexicon {
    /// The pairs, in the dictionary's order.
    pub pairs: Vec<(usize, usize)>,
    /// The dictionary lines that had a word outside the vocabularies.
    pub skipped: usize,
}

impl Lexicon {
    /// Looks a dictionary's words up. It is an error if none match, or if the columns are swapped.
    pub fn new(dictionary: &Dictionary, source: &Vocab, target: &Vocab) -> Result<Self> {
        require!(
            !dictionary.pairs.is_empty(),
            Error::content(&dictionary.name, "it lists no pairs")
        );
        let look_up = |source: &Vocab, target: &Vocab| -> Vec<_> {
            let pairs = dictionary.pairs.iter();
            pairs.filter_map(|(from, to)| source.find(from).zip(target.find(to))).collect()
        };
        let pairs = look_up(source, target);
        let lines = dictionary.pairs.len();
        let refusal = |cause: String| Err(Error::content(&dictionary.name, cause));
        let swapped = if 2 * pairs.len() < lines { look_up(target, source).len() } else { 0 };
        if swapped > 2 * pairs.len() {
            return refusal(format!(
                "only {} of {} are in the vocabularies, but {} would be with the columns swapped\n  \
                 swap the columns, or the source and the target",
                thousands(pairs.len()),
                counted(lines, "pair"),
                thousands(swapped)
            )).map_err(|error| error.with(Remedy::Swap));
        } else if pairs.is_empty() {
            return refusal(format!(
                "none of its {} is in both vocabularies",
                counted(lines, "pair")
            ));
        }
        Ok(Self { skipped: lines - pairs.len(), pairs })
    }

    /// One pair for every word that both vocabularies spell alike.
    pub fn identical(source: &Vocab, target: &Vocab) -> Result<Self> {
        let first_rows =
            source.iter().enumerate().filter(|&(row, word)| source.find_exact(word) == Some(row));
        let pairs: Vec<_> =
            first_rows.filter_map(|(row, word)| Some((row, target.find_exact(word)?))).collect();
        require!(!pairs.is_empty(), Error::Empty("words that both vocabularies spell alike"));
        Ok(Self { pairs, skipped: 0 })
    }

    /// Pairs of row numbers, which must lie within the spaces.
    pub fn of_rows(
        pairs: Vec<(usize, usize)>,
        source: &Embeddings,
        target: &Embeddings,
    ) -> Result<Self> {
        for (row, space) in pairs.iter().flat_map(|&(from, to)| [(from, source), (to, target)]) {
            require!(
                row < space.rows(),
                Error::out_of_range("a pair's row", format!("below {}", space.rows()), row)
            );
        }
        Ok(pairs.into())
    }

    /// Pairs the rows of the same items: by label where both sides have labels, and else by position.
    pub fn paired(source: &Embeddings, target: &Embeddings) -> Result<Self> {
        if let Some((own, other)) =
            source.words().zip(target.words()).filter(|(own, other)| own != other)
        {
            return Self::identical(own, other)
                .map_err(|_| Error::Empty("labels that both files have"));
        }
        require!(
            source.rows() == target.rows(),
            Error::mismatch(
                "row",
                ("the first file", source.rows()),
                ("the second", target.rows())
            )
            .about("without labels on both sides, rows are paired by position")
        );
        Ok(Vec::from_iter((0..source.rows()).map(|row| (row, row))).into())
    }

    /// The source row of each pair.
    pub fn sources(&self) -> Vec<usize> {
        self.pairs.iter().map(|pair| pair.0).collect()
    }

    /// The target row of each pair.
    pub fn targets(&self) -> Vec<usize> {
        self.pairs.iter().map(|pair| pair.1).collect()
    }

    /// Holds out the quarter of the source words that have the last rows. They are the most like
    /// the words that a dictionary lacks.
    pub(crate) fn split_off_rarest(&self) -> (Self, Self) {
        let (words, _) = distinct(&self.sources());
        let first_rare = words.get(words.len() - words.len() / 4).copied().unwrap_or(usize::MAX);
        let (kept, held_out): (Vec<_>, Vec<_>) =
            self.pairs.iter().partition(|pair| pair.0 < first_rare);
        (kept.into(), held_out.into())
    }

    /// Splits into `count` (kept, held out) folds by source word, so that no word is on both sides.
    pub(crate) fn folds(&self, count: usize, seed: u64) -> Vec<(Self, Self)> {
        let (mut words, positions) = distinct(&self.sources());
        let mut order: Vec<_> = (0..words.len()).collect();
        order.shuffle(&mut ChaCha8Rng::seed_from_u64(seed));
        words.iter_mut().zip(order).for_each(|(fold, place)| *fold = place % count);
        let part = |fold: usize, held_out: bool| {
            let chosen = self
                .pairs
                .iter()
                .zip(&positions)
                .filter(|&(_, &word)| (words[word] == fold) == held_out);
            chosen.map(|(&pair, _)| pair).collect::<Vec<_>>().into()
        };
        (0..count).map(|fold| (part(fold, false), part(fold, true))).collect()
    }
}

impl From<Vec<(usize, usize)>> for Lexicon {
    fn from(pairs: Vec<(usize, usize)>) -> Self {
        Self { pairs, skipped: 0 }
    }
}

/// The distinct rows in ascending order, and where each given row is among them.
pub(crate) fn distinct(rows: &[usize]) -> (Vec<usize>, Vec<usize>) {
    let mut unique = rows.to_vec();
    unique.sort_unstable();
    unique.dedup();
    let positions = rows.iter().map(|row| unique.partition_point(|other| other < row)).collect();
    (unique, positions)
}
