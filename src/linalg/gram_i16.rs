//! Gram tiles from 16-bit integers, of which AVX2 and VNNI multiply twice as many as floats.
//! That makes I-C+SN+L from npy to npy 23% faster at 300 dimensions and 11% at 1,024 with AVX2,
//! and 30% and 23% with VNNI.
//!
//! Each column is scaled so that its square just fits in 32 bits, which bounds every product of
//! two. Rounding then errs by 1e-4 of a value, differently in each block. So over thousands of
//! rows the errors average out, to below those that `f32` rows have anyway.

use std::ops::Range;

use bytemuck::cast;

use super::rows::vectorized;

/// Columns that are multiplied together.
const STRIP: usize = 16;
/// Rows that share their scales. Two strips of them fill half of the L1 cache.
const DEPTH: usize = 256;
/// Below √2³¹ by more than rounding can lengthen a column.
const LENGTH: f32 = 46_000.0;
/// Beyond this, an outlier would not fit in 16 bits.
const LARGEST: f32 = 32_000.0;

/// Each column's values in two rows, side by side as the instruction takes them.
type Pairs = [[i16; 2]; STRIP];

/// Whether this beats faer's kernels here. With AVX-512 but no VNNI, those are as wide.
pub(super) fn is_faster() -> bool {
    super::kernel_name() == "AVX2" || has_vnni()
}

fn has_vnni() -> bool {
    cfg_select! {
        target_arch = "x86_64" => { is_x86_feature_detected!("avx512vnni") }
        _ => { false }
    }
}

/// A block's rounded rows, as runs of [`DEPTH`].
pub(super) struct Strips(Vec<Run>);

struct Run {
    /// Strip after strip.
    pairs: Vec<Pairs>,
    /// What a whole number stands for in each column.
    units: Vec<f32>,
}

impl Strips {
    pub fn new(values: &[f32], center: &[f64], factor: f64, seed: usize) -> Self {
        let center: Vec<_> = center.iter().map(|value| (value * factor) as f32).collect();
        // Steps of the golden ratio never repeat, so copies of a block round unlike each other.
        let dither = 1.0 - (seed as f64 * 0.618_033_988_749_895).fract() as f32 / 32.0;
        let runs = values.chunks(DEPTH * center.len());
        Self(runs.map(|rows| round(rows, &center, factor as f32, dither)).collect())
    }

    /// The row-major products of two ranges of columns, which start at multiples of [`STRIP`].
    pub fn tile(&self, own: Range<usize>, other: Range<usize>) -> Vec<f32> {
        let mut tile = vec![0.0; own.len() * other.len()];
        for Run { pairs, units } in &self.0 {
            let depth = pairs.len() / (units.len() / STRIP);
            let strip = |column: usize| &pairs[column / STRIP * depth..][..depth];
            for i in own.clone().step_by(STRIP) {
                for j in (other.start.max(i)..other.end).step_by(STRIP) {
                    let height = STRIP.min(own.end - i);
                    let products = multiply(strip(i), strip(j), height, &units[i..], &units[j..]);
                    for (row, products) in products[..height].iter().enumerate() {
                        let sums = &mut tile[(i + row - own.start) * other.len()..]
                            [j - other.start..other.len()];
                        sums.iter_mut().zip(products).for_each(|(sum, product)| *sum += product);
                    }
                }
            }
        }
        tile
    }
}

vectorized! {
    fn round(values: &[f32], center: &[f32], factor: f32, dither: f32) -> Run {
        // Adding this leaves the nearest integer in the low bits.
        const ROUNDER: f32 = 1.5 * (1 << 23) as f32;
        let (dim, width) = (center.len(), center.len().next_multiple_of(STRIP));
        let (mut squares, mut largest) = (vec![0.0_f32; width], vec![0_u32; width]);
        for row in values.chunks_exact(dim) {
            for (((square, largest), value), center) in squares.iter_mut().zip(&mut largest).zip(row).zip(center) {
                let value = value * factor - center;
                *square += value * value;
                // Non-negative floats order as their bits do, and integers vectorize.
                *largest = (*largest).max(value.abs().to_bits());
            }
        }
        let unit = |(square, largest): (&f32, u32)| (square.sqrt() / LENGTH).max(f32::from_bits(largest) / LARGEST).max(1e-18) / dither;
        let units: Vec<_> = squares.iter().zip(largest).map(unit).collect();
        let scales: Vec<_> = units.iter().map(|unit| unit.recip()).collect();

        let depth = (values.len() / dim).div_ceil(2);
        let mut pairs = vec![[[0; 2]; STRIP]; width / STRIP * depth];
        let mut both = vec![0_u32; width];
        for (index, rows) in values.chunks(2 * dim).enumerate() {
            let (first, second) = rows.split_at(dim);
            let whole = |value: f32, center: f32, scale: f32| ((value * factor - center) * scale + ROUNDER).to_bits();
            for (((slot, &value), &center), &scale) in both.iter_mut().zip(first).zip(center).zip(&scales) {
                *slot = whole(value, center, scale) & 0xffff;
            }
            for (((slot, &value), &center), &scale) in both.iter_mut().zip(second).zip(center).zip(&scales) {
                *slot |= whole(value, center, scale) << 16;
            }
            for (strip, &slots) in both.as_chunks::<STRIP>().0.iter().enumerate() {
                pairs[strip * depth + index] = cast(slots);
            }
        }
        Run { pairs, units }
    }
}

/// The products of the first `height` columns of one strip with all of another.
#[cfg_attr(not(target_arch = "x86_64"), expect(unused_variables))]
fn multiply(
    own: &[Pairs],
    other: &[Pairs],
    height: usize,
    own_units: &[f32],
    other_units: &[f32],
) -> [[f32; STRIP]; STRIP] {
    #[cfg(target_arch = "x86_64")]
    if has_vnni() {
        // SAFETY: the processor has AVX-512 VNNI.
        return unsafe { multiply_vnni(own, other, own_units, other_units) };
    } else if is_x86_feature_detected!("avx2") {
        // SAFETY: the processor has AVX2.
        return unsafe { multiply_avx2(own, other, height, own_units, other_units) };
    }
    unreachable!("strips are made only where they are faster")
}

#[cfg(target_arch = "x86_64")]
#[target_feature(enable = "avx2")]
fn multiply_avx2(
    own: &[Pairs],
    other: &[Pairs],
    height: usize,
    own_units: &[f32],
    other_units: &[f32],
) -> [[f32; STRIP]; STRIP] {
    use std::arch::x86_64::*;

    /// Four rows of sums fill half of the registers.
    const ROWS: usize = 4;
    let mut products = [[0.0; STRIP]; STRIP];
    for first in (0..STRIP).step_by(ROWS).take(height.div_ceil(ROWS)) {
        let mut sums = [[_mm256_setzero_si256(); 2]; ROWS];
        for (own, &other) in own.iter().zip(other) {
            let other: [__m256i; 2] = cast(other);
            for (sums, &pair) in sums.iter_mut().zip(&own[first..first + ROWS]) {
                let pair = _mm256_set1_epi32(cast(pair));
                sums[0] = _mm256_add_epi32(sums[0], _mm256_madd_epi16(pair, other[0]));
                sums[1] = _mm256_add_epi32(sums[1], _mm256_madd_epi16(pair, other[1]));
            }
        }
        for (row, sums) in (first..).zip(sums) {
            let (sums, units): ([i32; STRIP], _) = (cast(sums), &other_units[..STRIP]);
            products[row] =
                std::array::from_fn(|column| sums[column] as f32 * own_units[row] * units[column]);
        }
    }
    products
}

#[cfg(target_arch = "x86_64")]
#[target_feature(enable = "avx512vnni")]
fn multiply_vnni(
    own: &[Pairs],
    other: &[Pairs],
    own_units: &[f32],
    other_units: &[f32],
) -> [[f32; STRIP]; STRIP] {
    use std::arch::x86_64::*;

    let mut sums = [_mm512_setzero_si512(); STRIP];
    for (own, &other) in own.iter().zip(other) {
        for (sum, &pair) in sums.iter_mut().zip(own) {
            *sum = _mm512_dpwssd_epi32(*sum, cast(other), _mm512_set1_epi32(cast(pair)));
        }
    }
    let units: [f32; STRIP] = other_units[..STRIP].try_into().expect("a whole strip");
    let mut products = [[0.0; STRIP]; STRIP];
    for ((products, sum), &unit) in products.iter_mut().zip(sums).zip(&own_units[..STRIP]) {
        *products = cast(_mm512_mul_ps(
            _mm512_mul_ps(_mm512_cvtepi32_ps(sum), _mm512_set1_ps(unit)),
            cast(units),
        ));
    }
    products
}
