//! Compares a build with its reference, and says in plain words how they differ.

use super::{
    misplaced::Misplaced,
    outcome::Deviation,
    probe::{COSINE_STEP, Probe, ProbeKey, RowSample},
    stats::Space,
};
use crate::display::{counted, thousands};

// What a new training run may change. docs/spectra.md says how these were chosen.
const RETRAINED_ROWS: f64 = 0.1;
const RETRAINED_LENGTH: f64 = 0.25;
const RETRAINED_SPECTRUM: f64 = 0.2;
const RETRAINED_GONE: f64 = 0.02;
const RETRAINED_MISPLACED: f64 = 0.15;
const RETRAINED_STRETCH: f64 = 0.08;
/// Zero or equal rows may double, and grow by this share of all rows.
const RETRAINED_EQUAL_ROWS: f64 = 0.001;
/// Rounding in another basis can split or join a few of the rows that were equal.
const ROUNDED_EQUAL_ROWS: f64 = 0.05;

/// How far a file may be from its reference.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Tolerance {
    /// The same vectors, up to rotation, row order and this relative error.
    Relative(f64),
    /// A new training run of the same model.
    Retrained,
}

/// One way in which a file differs by more than is allowed.
pub(super) struct Cause {
    pub sentence: String,
    pub deviations: Vec<Deviation>,
}

/// The figures of a reference's space.
pub(super) struct Figures<'a> {
    pub rows: usize,
    pub dim: usize,
    pub zero_rows: Option<usize>,
    pub singular_values: &'a [f64],
    pub rounding_level: f64,
}

impl Cause {
    fn unless_allowed(deviation: Deviation, sentence: String) -> Option<Self> {
        (!deviation.is_allowed()).then(|| Self { sentence, deviations: vec![deviation] })
    }

    fn of_count(name: &str, counts: [usize; 2], allowed: f64, sentence: &str) -> Option<Self> {
        let [expected, found] = counts;
        let before = if expected == 0 { "none".into() } else { thousands(expected) };
        let deviation = Deviation::new(name, expected as f64, found as f64, allowed);
        Self::unless_allowed(deviation, format!("{sentence}; the reference had {before}"))
    }
}

impl Tolerance {
    fn choose(self, relative: impl FnOnce(f64) -> f64, retrained: f64) -> f64 {
        match self {
            Self::Relative(rtol) => relative(rtol),
            Self::Retrained => retrained,
        }
    }

    /// How many more zero or equal rows are allowed.
    fn for_equal_rows(self, expected: usize, rows: usize) -> f64 {
        let retrained = expected as f64 + RETRAINED_EQUAL_ROWS * rows as f64;
        self.choose(|_| ROUNDED_EQUAL_ROWS * expected as f64, retrained)
    }
}

impl Figures<'_> {
    pub fn dimensions(&self, found: &Space) -> Option<Cause> {
        let sentence = format!("the shape differs: {}", counted(found.dim, "dimension"));
        Cause::of_count("dimensions", [self.dim, found.dim], 0.0, &sentence)
    }

    pub fn row_count(&self, found: &Space, tolerance: Tolerance) -> Option<Cause> {
        let allowed = tolerance.choose(|_| 0.0, RETRAINED_ROWS * self.rows as f64);
        let sentence = format!("the shape differs: {}", counted(found.rows, "row"));
        Cause::of_count("rows", [self.rows, found.rows], allowed, &sentence)
    }

    pub fn zero_rows(&self, found: &Space, tolerance: Tolerance) -> Option<Cause> {
        let expected = self.zero_rows.filter(|&expected| found.zero_rows > expected)?;
        let verb = if found.zero_rows == 1 { "is" } else { "are" };
        let sentence = format!("{} {verb} zero", counted(found.zero_rows, "row"));
        let allowed = tolerance.for_equal_rows(expected, self.rows);
        Cause::of_count("zero rows", [expected, found.zero_rows], allowed, &sentence)
    }

    fn typical_length(&self) -> f64 {
        let energy: f64 = self.singular_values.iter().map(|value| value * value).sum();
        (energy / self.rows as f64).sqrt()
    }

    pub fn length(&self, found: &Space, tolerance: Tolerance) -> Option<Cause> {
        let (expected, found) = (self.typical_length(), found.typical_length());
        let ratio = found / expected;
        let sentence = match ratio {
            0.9..1.0 => format!("the rows are {:.2}% shorter", 100.0 * (1.0 - ratio)),
            1.0..1.1 => format!("the rows are {:.2}% longer", 100.0 * (ratio - 1.0)),
            1.1.. => format!("the rows are {ratio:.1} times as long"),
            _ => format!("the rows are {ratio:.3} times as long"),
        };
        let allowed = expected * tolerance.choose(|rtol| rtol, RETRAINED_LENGTH);
        Cause::unless_allowed(Deviation::new("row length", expected, found, allowed), sentence)
    }

    pub fn spectrum(&self, found: &Space, tolerance: Tolerance) -> Option<Cause> {
        let eta = found.spectrum.root_mean_square();
        let expected_eta =
            self.typical_length() * (self.rows as f64 / self.dim.min(self.rows) as f64).sqrt();
        let level = self.rounding_level;
        let compare = |((&expected, &found), position): ((&f64, &f64), usize)| {
            let quantity = format!("singular value {position}");
            match tolerance {
                // A value on the edge of the rounding level may have been zeroed on one side only.
                Tolerance::Relative(rtol) if expected.min(found) <= level => {
                    Deviation::new(quantity, expected, found, level * (1.0 + rtol))
                }
                Tolerance::Relative(rtol) => {
                    Deviation::new(quantity, expected, found, rtol * expected)
                }
                Tolerance::Retrained => {
                    let expected = expected / expected_eta;
                    let allowed = RETRAINED_SPECTRUM * expected.max(1.0);
                    Deviation::new(quantity + " / η", expected, found / eta, allowed)
                }
            }
        };
        let values = self.singular_values.iter().zip(found.spectrum.values()).zip(1..);
        let mut deviations: Vec<_> = values.map(compare).collect();
        deviations.retain(|deviation| !deviation.is_allowed());
        let sentence = format!(
            "the spectrum has changed: {} of {} off by more than {}",
            deviations.len(),
            counted(self.dim, "singular value"),
            tolerance.choose(|rtol| rtol, RETRAINED_SPECTRUM)
        );
        (!deviations.is_empty()).then_some(Cause { sentence, deviations })
    }
}

impl Probe {
    pub fn equal_rows(
        &self,
        sample: &RowSample,
        rows: usize,
        tolerance: Tolerance,
    ) -> Option<Cause> {
        let (expected, found) = (self.commonest_row, sample.commonest_row);
        let before = if expected > 1 { thousands(expected) } else { "no two alike".into() };
        let sentence = format!(
            "{} are the same vector, as zero rows are after centring; the reference had {before}",
            counted(found, "row")
        );
        let allowed = tolerance.for_equal_rows(expected, rows);
        let deviation = Deviation::new("equal rows", expected as f64, found as f64, allowed);
        Cause::unless_allowed(deviation, sentence).filter(|_| found > expected)
    }

    /// Words that are gone, words on other vectors, and cosines that moved, in that order.
    pub fn words(
        &self,
        sample: &RowSample,
        rows: usize,
        tolerance: Tolerance,
    ) -> [Option<Cause>; 3] {
        let overlap = self.overlap(sample);
        let noun = if self.by == ProbeKey::Row { "rows" } else { "words" };

        let share = overlap.gone as f64 / overlap.labels.max(1) as f64;
        let allowed = tolerance.choose(|_| 0.0, RETRAINED_GONE);
        let gone = Cause::unless_allowed(
            Deviation::new("share of words gone", 0.0, share, allowed),
            match sample.is_empty() {
                true => "the file has no words; the reference had some".into(),
                false => format!("{} of the vocabulary is gone", percent(share)),
            },
        );

        let differences = &overlap.found - &overlap.expected;
        let largest = differences.fold(0.0, |largest: f64, each| largest.max(each.abs()));
        // Half a step more keeps a difference of exactly one step clear of rounding.
        let allowed = tolerance.choose(|rtol| 1.5 * COSINE_STEP + rtol, f64::INFINITY);
        let moved = Cause::unless_allowed(
            Deviation::new("change of a cosine", 0.0, largest, allowed),
            format!("some {noun} have other vectors: cosines differ by up to {largest:.2}"),
        );
        let may_be_misplaced = moved.is_some() || tolerance == Tolerance::Retrained;
        let misplaced = may_be_misplaced.then(|| misplaced(&Misplaced::of(&overlap), rows, noun));
        [gone, misplaced.flatten(), moved]
    }
}

fn misplaced(words: &Misplaced, rows: usize, noun: &str) -> Option<Cause> {
    /// The probe places the ends of a stretch no better than this share of the file.
    const SLACK: f64 = 0.04;
    let (subject, share, allowed) = match words.stretch {
        Some((first, last, share)) if share > RETRAINED_STRETCH => {
            let (start, end) = (first as f64 / rows as f64, last as f64 / rows as f64);
            let subject = match (start < SLACK, end > 1.0 - SLACK) {
                (true, true) => format!("nearly all the {noun}"),
                (true, false) => format!("the first {} of the {noun}", fraction(end)),
                (false, true) => format!("the last {} of the {noun}", fraction(1.0 - start)),
                (false, false) => format!(
                    "the {noun} from about row {} to {}",
                    thousands(first + 1),
                    thousands(last + 1)
                ),
            };
            (subject, share, RETRAINED_STRETCH)
        }
        _ => (format!("{} of the {noun}", percent(words.share)), words.share, RETRAINED_MISPLACED),
    };
    let deviation = Deviation::new("share on other vectors", 0.0, share, allowed);
    Cause::unless_allowed(deviation, format!("{subject} are on other vectors"))
}

fn percent(share: f64) -> String {
    format!("{:.*}%", usize::from(share < 0.01), 100.0 * share)
}

fn fraction(share: f64) -> String {
    let named = [(2.0, "half"), (3.0, "third"), (4.0, "quarter"), (1.5, "two thirds")];
    let name = named.into_iter().find(|(parts, _)| (share - 1.0 / parts).abs() < 0.015);
    name.map_or_else(|| percent(share), |(_, name)| name.into())
}
