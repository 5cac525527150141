//! Tells from a probe which words are on other vectors than before, and where in the file.

use ndarray::{Array2, Axis};

use super::probe::Overlap;
use crate::linalg::rows::Inner;

/// A word is in place if its cosines are nearer to its own stored ones than to all but this share
/// of the other words'. A word on another's vector passes that test as rarely.
const CHANCE: f64 = 0.1;
/// An anchor counts if its cosines agree with the stored ones this well, beside the best anchor.
const SOUND_ANCHOR: f64 = 0.6;
/// A stretch of the file is to blame where more than this share of its words are misplaced.
const BLAMED_DENSITY: f64 = 0.6;

/// Fewer probed words in a row can be misplaced by chance.
const SHORTEST_STRETCH: usize = 5;

/// The probed words that seem to be on other vectors.
pub(super) struct Misplaced {
    /// Their share of all words.
    pub share: f64,
    /// The stretch that holds the most of them: its first and last row, and its share of the words.
    pub stretch: Option<(usize, usize, f64)>,
}

impl Misplaced {
    pub fn of(overlap: &Overlap) -> Self {
        let anchors = sound_anchors(&overlap.expected, &overlap.found);
        let expected = centred(&overlap.expected.select(Axis(1), &anchors), Axis(0));
        let found = centred(&overlap.found.select(Axis(1), &anchors), Axis(0));
        let words = found.nrows();
        let is_misplaced = |word: usize| {
            let distance = |other: usize| -> f64 {
                let pairs = found.row(word).into_iter().zip(expected.row(other));
                pairs.map(|(found, expected)| (found - expected).powi(2)).sum()
            };
            let own = distance(word);
            let nearer = (0..words).filter(|&other| distance(other) < own).count();
            nearer as f64 > CHANCE * words as f64
        };
        let mut by_row: Vec<_> =
            (0..words).map(|word| (overlap.row_numbers[word], is_misplaced(word))).collect();
        by_row.sort_unstable();
        let count = by_row.iter().filter(|(_, is_misplaced)| *is_misplaced).count();
        let share = count as f64 / words.max(1) as f64 / (1.0 - CHANCE);
        Self { share: share.min(1.0), stretch: worst_stretch(&by_row) }
    }
}

fn centred(cosines: &Array2<f64>, along: Axis) -> Array2<f64> {
    match cosines.mean_axis(along) {
        Some(mean) => cosines - &mean.insert_axis(along),
        None => cosines.clone(),
    }
}

/// An anchor that is itself misplaced would spoil every word's cosines.
fn sound_anchors(expected: &Array2<f64>, found: &Array2<f64>) -> Vec<usize> {
    // A word's mean cosine agrees for any anchor, so it is taken out.
    let [expected, found] = [expected, found].map(|all| centred(&centred(all, Axis(1)), Axis(0)));
    let correlation = |anchor: usize| {
        let [a, b] = [&expected, &found].map(|all| all.column(anchor).to_owned());
        a.inner(&b) / (a.inner(&a) * b.inner(&b)).sqrt().max(f64::MIN_POSITIVE)
    };
    let correlations: Vec<f64> = (0..found.ncols()).map(correlation).collect();
    let best = correlations.iter().copied().fold(f64::MIN, f64::max);
    let least = best.min(SOUND_ANCHOR * best);
    (0..found.ncols()).filter(|&anchor| correlations[anchor] >= least).collect()
}

/// The run with the largest excess of misplaced words (Kadane's algorithm).
fn worst_stretch(by_row: &[(usize, bool)]) -> Option<(usize, usize, f64)> {
    let mut worst = None;
    let mut largest_excess = 0.0;
    let mut excess = 0.0;
    let mut start = 0;
    for (index, &(row, is_misplaced)) in by_row.iter().enumerate() {
        excess += f64::from(is_misplaced) - BLAMED_DENSITY;
        if excess <= 0.0 {
            (excess, start) = (0.0, index + 1);
        } else if excess > largest_excess && index + 1 - start >= SHORTEST_STRETCH {
            largest_excess = excess;
            worst = Some((by_row[start].0, row, (index + 1 - start) as f64 / by_row.len() as f64));
        }
    }
    worst
}
