//! What a spectrum cannot see: which label goes with which vector, and rows that repeat.
//!
//! The labels with the smallest hashes are a sample that does not depend on row order. Each one's
//! cosines with the first few of them, the anchors, do not depend on rotation.

use std::{
    collections::{BTreeMap, btree_map::Entry},
    num::NonZeroUsize,
    sync::Mutex,
};

use ndarray::Array2;
use serde::{Deserialize, Serialize};
use twox_hash::XxHash3_64;

use crate::{
    Batches, Embeddings, Resources, Result, linalg::rows::unit, parallel::lock, stream::Sorter,
};

/// A share of the vocabulary is then known to about 2%, and the probe takes under 50 KB.
const LABELS: usize = 512;
/// More labels are sampled than stored, so that a vocabulary that grew still covers the probe.
const SAMPLED: usize = LABELS * 5 / 4;
const ANCHORS: usize = 32;
/// A cosine is stored as one signed byte.
pub(super) const COSINE_STEP: f64 = 1.0 / 127.0;

/// What names a row.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum ProbeKey {
    /// Its word or label. The rows of a bare matrix then go unnamed.
    Label,
    /// Its number.
    Row,
}

/// The stored form: for each label's hash, its cosines with the anchors. Both are in hexadecimal.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct Probe {
    pub by: ProbeKey,
    pub commonest_row: usize,
    cosines: BTreeMap<String, String>,
}

/// Takes a [`RowSample`] from a stream while something else consumes it.
pub struct Sampler {
    by: ProbeKey,
    limit: usize,
    rows: Mutex<BTreeMap<u64, SampledRow>>,
    /// A hash of each row's values, beside its number.
    row_keys: Mutex<Sorter>,
}

struct SampledRow {
    number: usize,
    /// `None` if several rows have the label: which comes first depends on the order.
    direction: Option<Vec<f32>>,
}

/// The rows of a file that a reference's probe is made from, or compared with.
pub struct RowSample {
    by: ProbeKey,
    rows: BTreeMap<u64, SampledRow>,
    pub(super) commonest_row: usize,
}

/// A probe's labels, looked up in another file.
pub(super) struct Overlap {
    pub labels: usize,
    pub gone: usize,
    /// Where the others are in that file.
    pub row_numbers: Vec<usize>,
    /// Their cosines with those anchors that remain, in the probe and in that file.
    pub expected: Array2<f64>,
    pub found: Array2<f64>,
}

impl Sampler {
    /// A sampler for one file, or for its first `max_vocab` rows.
    pub fn new(by: ProbeKey, max_vocab: Option<NonZeroUsize>, resources: &Resources) -> Self {
        let limit = max_vocab.map_or(usize::MAX, NonZeroUsize::get);
        Self { by, limit, rows: Mutex::default(), row_keys: Mutex::new(Sorter::new(resources)) }
    }

    /// The same rows. Reading them more than once changes nothing.
    pub fn watch<'a>(&'a self, rows: Batches<'a>) -> Batches<'a> {
        let shape = rows.shape();
        rows.map(shape, |batch, first_row| {
            self.sample_labels(&batch, first_row);
            self.hash_rows(&batch, first_row)?;
            Ok(batch)
        })
    }

    fn sample_labels(&self, batch: &Embeddings, first_row: usize) {
        let hashes: Vec<u64> = match (self.by, batch.words()) {
            (ProbeKey::Label, None) => return,
            (ProbeKey::Label, Some(words)) => words.iter().map(XxHash3_64::oneshot).collect(),
            (ProbeKey::Row, _) => (first_row as u64..)
                .take(batch.rows())
                .map(|number| XxHash3_64::oneshot(&number.to_le_bytes()))
                .collect(),
        };
        let mut rows = lock(&self.rows);
        for ((hash, vector), number) in
            hashes.into_iter().zip(batch.each_row()).zip(first_row..self.limit)
        {
            if rows.len() == SAMPLED && rows.last_key_value().is_some_and(|last| hash > *last.0) {
                continue;
            }
            match rows.entry(hash) {
                Entry::Occupied(known) if known.get().number == number => {}
                Entry::Occupied(known) => known.into_mut().direction = None,
                Entry::Vacant(place) => {
                    let mut direction = vector.to_vec();
                    unit(&mut direction, vector.len());
                    place.insert(SampledRow { number, direction: Some(direction) });
                }
            }
            if rows.len() > SAMPLED {
                rows.pop_last();
            }
        }
    }

    fn hash_rows(&self, batch: &Embeddings, first_row: usize) -> Result<()> {
        let hash = |row| u128::from(XxHash3_64::oneshot(bytemuck::cast_slice(row)));
        let hashes: Vec<_> = batch.each_row().map(hash).collect();
        let mut sorter = lock(&self.row_keys);
        for (hash, number) in hashes.into_iter().zip(first_row..self.limit) {
            sorter.push(hash << 64 | number as u128)?;
        }
        Ok(())
    }

    /// The sample, once the stream has been consumed.
    pub fn finish(&self) -> Result<RowSample> {
        let mut commonest_row = 0;
        let mut repeats = 0;
        let mut previous = None;
        lock(&self.row_keys).for_each(|key| {
            match previous.replace(key) {
                Some(before) if before == key => {}
                Some(before) if before >> 64 == key >> 64 => repeats += 1,
                _ => repeats = 1,
            }
            commonest_row = commonest_row.max(repeats);
        })?;
        Ok(RowSample { by: self.by, rows: std::mem::take(&mut lock(&self.rows)), commonest_row })
    }
}

impl RowSample {
    pub(super) fn is_empty(&self) -> bool {
        self.rows.is_empty()
    }

    /// Whether most labels stand on several rows, so that they cannot be probed.
    pub fn has_repeated_labels(&self) -> bool {
        2 * self.rows.values().filter(|row| row.direction.is_none()).count() > self.rows.len()
    }
}

fn stepped_cosine(a: &[f32], b: &[f32]) -> i8 {
    let cosine: f64 = a.iter().zip(b).map(|(&a, &b)| f64::from(a) * f64::from(b)).sum();
    (cosine / COSINE_STEP).round() as i8
}

impl From<&RowSample> for Probe {
    fn from(sample: &RowSample) -> Self {
        let rows = sample.rows.iter().take(LABELS);
        let rows: Vec<_> =
            rows.filter_map(|(hash, row)| Some((hash, row.direction.as_ref()?))).collect();
        let cosines = rows.iter().map(|(hash, direction)| {
            let anchors = rows.iter().take(ANCHORS);
            let digits =
                anchors.map(|(_, anchor)| format!("{:02x}", stepped_cosine(direction, anchor)));
            (format!("{hash:016x}"), digits.collect())
        });
        Self { by: sample.by, commonest_row: sample.commonest_row, cosines: cosines.collect() }
    }
}

impl Probe {
    /// Each label's hash and cosines, or `None` if the stored form is damaged.
    pub fn decode(&self) -> Option<Vec<(u64, Vec<u8>)>> {
        let anchors = self.cosines.len().min(ANCHORS);
        let entry = |(hash, digits): (&String, &String)| {
            let byte = |at: usize| u8::from_str_radix(digits.get(2 * at..2 * at + 2)?, 16).ok();
            let cosines = (0..anchors).map(byte).collect::<Option<_>>()?;
            Some((u64::from_str_radix(hash, 16).ok()?, cosines))
        };
        (self.cosines.len() <= LABELS).then(|| self.cosines.iter().map(entry).collect())?
    }

    pub fn overlap(&self, sample: &RowSample) -> Overlap {
        let mut stored = self.decode().unwrap_or_default();
        // A full sample says nothing about labels with larger hashes.
        if let Some(last) = sample.rows.keys().nth(SAMPLED - 1) {
            stored.retain(|(hash, _)| hash <= last);
        }
        let mut gone = 0;
        let mut kept = Vec::new();
        for (index, (hash, _)) in stored.iter().enumerate() {
            match sample.rows.get(hash) {
                None => gone += 1,
                Some(row) => kept.extend(row.direction.as_ref().map(|to| (index, row.number, to))),
            }
        }
        let anchors = kept.iter().take_while(|(index, ..)| *index < ANCHORS).count();
        let cosines = |steps: &dyn Fn(usize, usize) -> i8| {
            let cosine = |(row, anchor)| f64::from(steps(row, anchor)) * COSINE_STEP;
            Array2::from_shape_fn((kept.len(), anchors), cosine)
        };
        Overlap {
            labels: stored.len(),
            gone,
            row_numbers: kept.iter().map(|(_, number, _)| *number).collect(),
            expected: cosines(&|row, anchor| stored[kept[row].0].1[kept[anchor].0].cast_signed()),
            found: cosines(&|row, anchor| stepped_cosine(kept[row].2, kept[anchor].2)),
        }
    }
}
