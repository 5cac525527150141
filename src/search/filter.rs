//! A fast filter for dot products: 8-bit values, 16-bit sums, and a proven bound on the error.
//!
//! AVX2 does four times as many such products a cycle as `f32` ones. The vectors are scaled so
//! that a whole dot product fits in 16 bits; partial sums may wrap, which cancels in the end.

use ndarray::{ArrayRef2, Axis};

use super::kernels::{Block, GROUP, Kernel, PANEL};
use crate::{
    Result,
    linalg::rows::{dot, flat, vectorized},
    parallel,
};

/// Added to query values, since the instruction takes one unsigned operand.
const OFFSET: i16 = 128;
/// The most that a vector's length may be: its square fits in 16 bits.
const MAX_LENGTH: f32 = 181.0;
/// The most that two paired values may add up to in size, before rounding. Their products with
/// two unsigned bytes then add up within 16 bits, where the instruction would saturate.
const MAX_PAIR: f32 = 126.0;

/// How a set of rows was rounded. Lengths are in the rows' own units.
#[derive(Clone, Copy)]
struct Rounding {
    scale: f32,
    longest: f32,
}

impl Rounding {
    fn new(dim: usize, (longest, largest_pair): (f32, f32)) -> Self {
        // Rounding can lengthen a vector by half the diagonal of the unit cube.
        let room = MAX_LENGTH - 0.5 * (dim as f32).sqrt() - 0.1;
        let scale = (room / longest).min(MAX_PAIR / largest_pair);
        Self { scale: if scale.is_finite() { scale } else { 1.0 }, longest }
    }
}

/// The rows to search, packed for the kernel.
pub(crate) struct Targets {
    /// For each panel and each pair of columns: the two values of each of its rows.
    values: Vec<[[i8; 2]; PANEL]>,
    /// For each panel: the sums to start from, which cancel `OFFSET`.
    starts: Vec<[i16; PANEL]>,
    rows: usize,
    rounding: Rounding,
    largest_error: f32,
}

impl Targets {
    pub fn new(rows: &ArrayRef2<f32>) -> Result<Self> {
        const TILE: usize = 32 * PANEL;
        let (dim, pairs) = (rows.ncols(), padded_pairs(rows.ncols()));
        let tiles = || rows.axis_chunks_iter(Axis(0), TILE);
        let extents = parallel::map(tiles(), |tile| Ok(extent(flat(&tile), dim)))?;
        let widest =
            extents.into_iter().fold((0.0_f32, 0.0_f32), |a, b| (a.0.max(b.0), a.1.max(b.1)));
        let rounding = Rounding::new(dim, widest);

        let panels = rows.nrows().div_ceil(PANEL);
        let (mut values, mut starts) =
            (vec![[[0; 2]; PANEL]; panels * pairs], vec![[0; PANEL]; panels]);
        let outputs = values.chunks_mut(TILE / PANEL * pairs).zip(starts.chunks_mut(TILE / PANEL));
        let errors = parallel::map(tiles().zip(outputs), |(tile, (values, starts))| {
            let (mut rounded, mut largest_error) = (vec![[0; 2]; pairs], 0.0_f32);
            for (index, row) in flat(&tile).chunks_exact(dim).enumerate() {
                let (panel, lane) = (index / PANEL, index % PANEL);
                let (error, sum) = round_row(row, rounding.scale, &mut rounded);
                values[panel * pairs..]
                    .iter_mut()
                    .zip(&rounded)
                    .for_each(|(slot, &pair)| slot[lane] = pair);
                starts[panel][lane] = sum.wrapping_mul(-OFFSET);
                largest_error = largest_error.max(error);
            }
            Ok(largest_error)
        })?;
        let largest_error = errors.into_iter().fold(0.0, f32::max);
        Ok(Self { values, starts, rows: rows.nrows(), rounding, largest_error })
    }

    /// Calls `hit(query, target, least)` for every pair whose dot product, less the target's
    /// penalty, may reach the query's floor, and for a few others. The pair's true score is at
    /// least `least`. `hit` returns the query's new floor. Each query's targets come in order.
    pub fn filter(
        &self,
        queries: &ArrayRef2<f32>,
        penalties: Option<&[f32]>,
        floors: &[f32],
        hit: impl FnMut(usize, usize, f32) -> f32,
    ) {
        self.filter_with(Kernel::best(), queries, penalties, floors, hit);
    }

    fn filter_with(
        &self,
        kernel: Kernel,
        queries: &ArrayRef2<f32>,
        penalties: Option<&[f32]>,
        floors: &[f32],
        mut hit: impl FnMut(usize, usize, f32) -> f32,
    ) {
        let packed = Queries::new(queries, self, kernel);
        let unit = f64::from(packed.scale) * f64::from(self.rounding.scale);
        // Penalties are counted from the smallest and rounded down, so they only let more through.
        let least_penalty =
            penalties.map_or(0.0, |all| all.iter().copied().fold(f32::INFINITY, f32::min));
        let mut whole_penalties = vec![[0; PANEL]; self.starts.len()];
        for (whole, penalty) in
            whole_penalties.as_flattened_mut().iter_mut().zip(penalties.unwrap_or_default())
        {
            *whole = (f64::from(penalty - least_penalty) * unit) as i16;
        }
        let whole_floor = |query: usize, floor: f32| {
            (f64::from(floor + least_penalty - packed.error_bounds[query]) * unit - 2.0) as i16
        };
        let mut whole_floors = vec![[i16::MAX; GROUP]; floors.len().div_ceil(GROUP)];
        for (query, &floor) in floors.iter().enumerate() {
            whole_floors[query / GROUP][query % GROUP] = whole_floor(query, floor);
        }

        let (pairs, per_unit) = (padded_pairs(queries.ncols()), unit.recip() as f32);
        let mut scores = [[0; PANEL]; GROUP];
        for (panel, values) in self.values.chunks_exact(pairs).enumerate() {
            for (group, queries) in packed.values.chunks_exact(pairs).enumerate() {
                let (starts, penalties_here) = (&self.starts[panel], &whole_penalties[panel]);
                let block = Block {
                    values,
                    starts,
                    penalties: penalties_here,
                    queries,
                    floors: whole_floors[group],
                };
                let passing = kernel.score(&block, &mut scores);
                for (member, mut lanes) in passing.into_iter().enumerate() {
                    let query = group * GROUP + member;
                    while lanes != 0 {
                        let lane = lanes.trailing_zeros() as usize;
                        lanes &= lanes - 1;
                        let target = panel * PANEL + lane;
                        if query < floors.len() && target < self.rows {
                            let penalty = penalties.map_or(0.0, |all| all[target]);
                            let estimate = f32::from(scores[member][lane]) * per_unit;
                            let least = estimate - packed.error_bounds[query] - penalty;
                            whole_floors[group][member] =
                                whole_floor(query, hit(query, target, least));
                        }
                    }
                }
            }
        }
    }
}

/// An even number, since some kernels take two pairs at once.
fn padded_pairs(dim: usize) -> usize {
    dim.div_ceil(2).next_multiple_of(2)
}

struct Queries {
    /// For each group and each pair of columns: the four bytes that the kernel broadcasts.
    values: Vec<[[u8; 4]; GROUP]>,
    scale: f32,
    /// The most by which each query's rounded dot products can be off.
    error_bounds: Vec<f32>,
}

impl Queries {
    fn new(rows: &ArrayRef2<f32>, targets: &Targets, kernel: Kernel) -> Self {
        let (dim, pairs) = (rows.ncols(), padded_pairs(rows.ncols()));
        let Rounding { scale, longest } = Rounding::new(dim, extent(flat(rows), dim));
        let mut values = vec![[[0; 4]; GROUP]; rows.nrows().div_ceil(GROUP) * pairs];
        let (mut rounded, mut error_bounds) = (vec![[0; 2]; pairs], Vec::new());
        for (index, row) in flat(rows).chunks_exact(dim).enumerate() {
            let (error, _) = round_row(row, scale, &mut rounded);
            let slots = values[index / GROUP * pairs..].as_chunks_mut::<2>().0;
            for (slots, two) in slots.iter_mut().zip(rounded.as_flattened().as_chunks::<4>().0) {
                let [first, second] =
                    kernel.spread(two.map(|value| (i16::from(value) + OFFSET) as u8));
                (slots[0][index % GROUP], slots[1][index % GROUP]) = (first, second);
            }
            // Cauchy and Schwarz on each side's rounding error, and slack for `f32` sums.
            let (target_length, target_error) = (targets.rounding.longest, targets.largest_error);
            let bound = error * (target_length + target_error) + longest * target_error;
            error_bounds.push(bound + 1e-4 * longest * target_length);
        }
        Self { values, scale, error_bounds }
    }
}

// Column j is paired with column j + ⌈d/2⌉, because neighbours are often large together.
vectorized! {
    /// The longest row's length, and the largest sum of two paired sizes.
    fn extent(values: &[f32], dim: usize) -> (f32, f32) {
        let (mut longest, mut largest) = (0.0_f32, 0);
        for row in values.chunks_exact(dim) {
            let (first, second) = row.split_at(dim.div_ceil(2));
            // Non-negative floats order as their bits do, and integers vectorize.
            let sums = first.iter().zip(second).map(|(a, b)| (a.abs() + b.abs()).to_bits());
            largest = sums.fold(largest, u32::max).max(first[first.len() - 1].abs().to_bits());
            longest = longest.max(dot(row, row));
        }
        (longest.sqrt(), f32::from_bits(largest))
    }

    /// Returns the length of the rounding error, and the sum of the rounded values.
    fn round_row(row: &[f32], scale: f32, rounded: &mut [[i8; 2]]) -> (f32, i16) {
        // Adding this leaves the nearest integer in the low bits.
        const ROUNDER: f32 = 1.5 * (1 << 23) as f32;
        let round = |value: f32| (value * scale + ROUNDER).to_bits() as i8;
        let (first, second) = row.split_at(row.len().div_ceil(2));
        rounded[first.len() - 1] = [round(first[first.len() - 1]), 0];
        for ((slot, &a), &b) in rounded.iter_mut().zip(first).zip(second) {
            *slot = [round(a), round(b)];
        }
        let squared_error = crate::linalg::rows::lane_sum::<16, _, _, _>(row, row, |value, _| {
            let error = value * scale - (value * scale + ROUNDER - ROUNDER);
            error * error
        });
        let sum = rounded.as_flattened().iter().fold(0_i16, |sum, &value| sum.wrapping_add(value.into()));
        (squared_error.sqrt() / scale, sum)
    }
}

#[cfg(test)]
mod tests {
    use ndarray::Array2;
    use rand::{Rng, SeedableRng};
    use rand_chacha::ChaCha8Rng;

    use super::*;

    #[test]
    fn all_kernels_keep_every_pair_above_the_floor_and_few_others() {
        let mut random = ChaCha8Rng::seed_from_u64(1);
        for (dim, power) in [(1, 1), (2, 1), (7, 9), (64, 1), (301, 1), (301, 99)] {
            // High powers give spiky rows, which test the limit on pairs.
            let mut rows = |count| {
                Array2::from_shape_fn((count, dim), |_| {
                    random.random_range(-1.0..1.0_f32).powi(power)
                })
            };
            let (queries, targets) = (rows(9), rows(203));
            let penalties: Vec<f32> =
                (0..203).map(|index| (index % 5) as f32 * 0.1 - 0.2).collect();
            let exact = queries.dot(&targets.t()) - ndarray::aview1(&penalties);
            let floors: Vec<f32> = exact
                .rows()
                .into_iter()
                .map(|row| row.fold(f32::MIN, |a, &b| a.max(b)) * 0.8)
                .collect();
            let hits: Vec<_> = Kernel::available()
                .map(|kernel| {
                    let mut hits = Vec::new();
                    Targets::new(&targets).unwrap().filter_with(
                        kernel,
                        &queries,
                        Some(&penalties),
                        &floors,
                        |query, target, least| {
                            assert!(least <= exact[(query, target)]);
                            hits.push((query, target));
                            floors[query]
                        },
                    );
                    hits
                })
                .collect();
            assert!(hits.iter().all(|other| *other == hits[0]));
            assert!(
                exact
                    .indexed_iter()
                    .all(|(pair, &score)| score < floors[pair.0] || hits[0].contains(&pair))
            );
            assert!(
                hits[0].len() < exact.len() / 2,
                "{} of {} at {dim}",
                hits[0].len(),
                exact.len()
            );
        }
    }
}
