//! What is known of a query and one of its nearest targets, beyond their cosine.

use std::collections::HashMap;

use ndarray::{Array2, s};

use crate::{
    Embeddings, Lexicon, Progress, Result,
    linalg::rows::{dot, flat, gather},
    search::{CSLS_NEIGHBORS, Index, Neighbor},
    space::lexicon::distinct,
};

pub(super) const COUNT: usize = 13;
/// The first two are the cosine and the target's hubness, which together make CSLS.
pub(super) type Features = [f64; COUNT];

/// Longer labels are no words, and comparing them takes quadratic time.
const MAX_LETTERS: usize = 64;

/// The cosines of targets with their nearest sources, each found when it is first needed.
pub(in crate::eval) struct Hubs<'a> {
    sources: Index<'a>,
    known: HashMap<usize, Vec<f32>>,
}

impl<'a> Hubs<'a> {
    pub fn new(sources: &'a Array2<f32>, rows: usize) -> Result<Self> {
        Ok(Self {
            sources: Index::new(sources.slice(s![..rows.min(sources.nrows()), ..]))?,
            known: HashMap::new(),
        })
    }

    pub fn find(
        &mut self,
        targets: &Array2<f32>,
        lists: &[Vec<Neighbor>],
        progress: &dyn Progress,
    ) -> Result<()> {
        let rows =
            lists.iter().flat_map(|list| list.iter().take(super::CANDIDATES)).map(|one| one.row);
        let (new, _) = distinct(&Vec::from_iter(rows.filter(|row| !self.known.contains_key(row))));
        let search = self.sources.search().tracked("finding hubs", new.len(), progress);
        let found = search.top(&gather(targets, &new), CSLS_NEIGHBORS)?;
        let cosines = found.iter().map(|list| list.iter().map(|one| one.score).collect());
        self.known.extend(new.into_iter().zip(cosines));
        Ok(())
    }
}

/// How often the last two letters of source and target words go together in known pairs.
#[derive(Debug, Default)]
pub(super) struct Endings {
    pairs: f64,
    sides: [HashMap<String, f64>; 2],
    together: HashMap<[String; 2], f64>,
}

impl Endings {
    pub fn count(source: &Embeddings, target: &Embeddings, known: &Lexicon) -> Self {
        let mut counts = Self { pairs: known.pairs.len() as f64, ..Self::default() };
        for &(from, to) in &known.pairs {
            let endings = [ending(&spelling(source, from)), ending(&spelling(target, to))];
            for (side, ending) in counts.sides.iter_mut().zip(&endings) {
                *side.entry(ending.clone()).or_default() += 1.0;
            }
            *counts.together.entry(endings).or_default() += 1.0;
        }
        counts
    }

    /// The smoothed pointwise mutual information.
    fn affinity(&self, from: &[char], to: &[char]) -> f64 {
        let endings = [ending(from), ending(to)];
        let alone = |side: usize| self.sides[side].get(&endings[side]).unwrap_or(&0.0);
        let by_chance = alone(0) * alone(1) / self.pairs;
        ((self.together.get(&endings).unwrap_or(&0.0) + 1.0) / (by_chance + 1.0)).ln()
    }
}

fn ending(letters: &[char]) -> String {
    letters[letters.len().saturating_sub(2)..].iter().collect()
}

fn spelling(space: &Embeddings, row: usize) -> Vec<char> {
    let word = space.words().map_or(&[][..], |words| words.word(row));
    String::from_utf8_lossy(word).to_lowercase().chars().take(MAX_LETTERS).collect()
}

/// Everything that features are made from.
pub(super) struct Context<'a, 'h> {
    pub source: &'a Embeddings,
    pub target: &'a Embeddings,
    pub hubs: &'a Hubs<'h>,
    pub endings: &'a Endings,
    /// Whether row numbers stand for frequency.
    pub is_by_frequency: bool,
}

impl Context<'_, '_> {
    /// The features of a query's candidates, which come by falling cosine.
    pub fn features(&self, query: usize, candidates: &[Neighbor]) -> Vec<Features> {
        let from = spelling(self.source, query);
        let vector = |row: usize| {
            &flat(&self.target.vectors)[row * self.target.dim()..][..self.target.dim()]
        };
        let of_candidate = |&Neighbor { row, score }: &Neighbor| {
            let nearest_sources = &self.hubs.known[&row];
            let hubness = nearest_sources.iter().sum::<f32>() / nearest_sources.len() as f32;
            let shortfall = (nearest_sources[0] - score).max(0.0);
            let rivals = nearest_sources.iter().filter(|&&other| other > score).count();
            // A word that resembles all the other candidates tends to be a relative of the translation.
            let others = candidates.iter().filter(|other| other.row != row).take(CSLS_NEIGHBORS);
            let resemblance: f32 = others.map(|other| dot(vector(row), vector(other.row))).sum();
            let rarity = if self.is_by_frequency {
                ((10 + row) as f64 / (10 + query) as f64).ln()
            } else {
                0.0
            };

            let to = spelling(self.target, row);
            let longer = from.len().max(to.len()).max(1) as f64;
            let prefix = from.iter().zip(&to).take_while(|(a, b)| a == b).count();
            [
                score.into(),
                hubness.into(),
                shortfall.into(),
                (rivals as f64).ln_1p(),
                resemblance.into(),
                rarity,
                rarity.abs(),
                1.0 - strsim::generic_levenshtein(&from, &to) as f64 / longer,
                prefix as f64 / longer,
                f64::from(from == to),
                from.len().abs_diff(to.len()) as f64 / longer,
                (to.len().max(1) as f64 / from.len().max(1) as f64).ln(),
                self.endings.affinity(&from, &to),
            ]
        };
        candidates.iter().map(of_candidate).collect()
    }
}
