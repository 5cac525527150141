//! `f32` to decimal text: the shortest digits that read back the same, or fixed decimals.
//!
//! Below 10 in size, a value times 10¹² is exact in an `f64`. So the digits of many values can
//! be found at once, with vector arithmetic and no branch. The rest go to `zmij` and `std`.

use std::{hint::select_unpredictable as select, io::Write};

use crate::{Embeddings, linalg::rows::vectorized};

const GROUP: usize = 64;
const MAX_DECIMALS: usize = 12;
/// A separator, a sign, a digit, a point and the decimals.
const MAX_LENGTH: usize = 4 + MAX_DECIMALS;
/// Adding this leaves a small number's nearest integer in the low bits of an `f64`.
const ROUNDER: f64 = (1_u64 << 52) as f64;

/// Writes rows of numbers, each number after a separator.
pub(crate) struct NumberWriter {
    separator: u8,
    precision: Option<usize>,
    digits: Digits,
    text: [u8; 2 * GROUP * MAX_LENGTH],
}

/// A group of numbers as text, four characters to a `u32`.
struct Digits {
    /// The separator, any sign, the units digit and the point.
    heads: [u32; GROUP],
    decimals: [[u32; GROUP]; 3],
    /// The whole length, or 0 for a number that needs the general path.
    lengths: [u32; GROUP],
}

impl NumberWriter {
    pub fn new(separator: u8, precision: Option<usize>) -> Self {
        let digits = Digits { heads: [0; GROUP], decimals: [[0; GROUP]; 3], lengths: [0; GROUP] };
        Self { separator, precision, digits, text: [0; _] }
    }

    /// A line for each row: what `label` writes of its word, if it has one, and its numbers.
    pub fn lines(
        &mut self,
        batch: &Embeddings,
        mut label: impl FnMut(&[u8], &mut Vec<u8>),
    ) -> Vec<u8> {
        const USUAL_LENGTH: usize = 13;
        let mut out =
            Vec::with_capacity(USUAL_LENGTH * batch.vectors.len() + batch.payload.memory());
        for (index, row) in batch.each_row().enumerate() {
            let start = out.len();
            if let Some(words) = batch.words() {
                label(words.word(index), &mut out);
            }
            self.write(row, &mut out);
            if batch.words().is_none() {
                out.remove(start);
            }
            out.push(b'\n');
        }
        out
    }

    /// The numbers with separators only between them.
    pub fn write_list(&mut self, row: &[f32], out: &mut Vec<u8>) {
        let start = out.len();
        self.write(row, out);
        out.remove(start);
    }

    pub fn write(&mut self, row: &[f32], out: &mut Vec<u8>) {
        for values in row.chunks(GROUP) {
            match self.precision {
                None => shortest_digits(values, self.separator, &mut self.digits),
                Some(decimals @ 1..=MAX_DECIMALS) => {
                    fixed_digits(values, self.separator, decimals as u32, &mut self.digits);
                }
                Some(_) => self.digits.lengths.fill(0),
            }
            let mut end = 0;
            for (index, value) in values.iter().enumerate().take(GROUP) {
                let Digits { heads, decimals, lengths } = &self.digits;
                if lengths[index] == 0 {
                    out.extend_from_slice(&self.text[..std::mem::take(&mut end)]);
                    self.write_general(*value, out);
                    continue;
                }
                // The remainder changes nothing, but spares the bounds checks.
                let text = &mut self.text[end % (GROUP * MAX_LENGTH)..][..MAX_LENGTH];
                text[..4].copy_from_slice(&heads[index].to_le_bytes());
                let text = &mut text[3 + usize::from(value.is_sign_negative())..];
                for (four, decimals) in decimals.iter().enumerate() {
                    text[4 * four..][..4].copy_from_slice(&decimals[index].to_le_bytes());
                }
                end += lengths[index] as usize;
            }
            out.extend_from_slice(&self.text[..end]);
        }
    }

    #[cold]
    fn write_general(&self, value: f32, out: &mut Vec<u8>) {
        out.push(self.separator);
        match self.precision {
            None => out.extend_from_slice(zmij::Buffer::new().format_finite(value).as_bytes()),
            Some(decimals) => write!(out, "{value:.decimals$}").expect("a Vec takes every write"),
        }
    }
}

vectorized! {
    fn shortest_digits(values: &[f32], separator: u8, digits: &mut Digits) {
        // Several short loops keep more values in flight than one long one would.
        let (mut scaled, mut steps) = ([0.0; GROUP], [0.0; GROUP]);
        let power_of_two = |value: &f32| f32::from_bits(value.to_bits() & 0x7f80_0000);
        let spacing_per_power = 1e12 * f64::from(f32::EPSILON);
        for (step, value) in steps.iter_mut().zip(values) {
            // The largest power of ten within the floats' spacing. Some multiple of it always
            // reads back as this float, and at most one multiple of the next power does.
            let spacing = power_of_two(value) * spacing_per_power as f32;
            let within = |step, power| select(spacing >= power, power, step);
            *step = [1e1, 1e2, 1e3, 1e4, 1e5].into_iter().fold(1.0_f32, within);
        }
        for ((scaled, &step), value) in scaled.iter_mut().zip(&steps).zip(values) {
            *scaled = f64::from(value.abs()) * 1e12 / f64::from(step);
        }
        for ((scaled, &step), value) in scaled.iter_mut().zip(&steps).zip(values) {
            let (exact, step) = (f64::from(value.abs()) * 1e12, f64::from(step));
            let reach = f64::from(power_of_two(value)) * (spacing_per_power / 2.0);
            let shorter = round(*scaled * 0.1) * (10.0 * step);
            *scaled = select((shorter - exact).abs() < reach, shorter, round(*scaled) * step);
        }
        spell(values, &scaled, separator, digits, |value, last_non_zero| {
            // Smaller values need more decimals, and a power of two has a closer neighbour below.
            let covered = (2e-5..10.0).contains(&value.abs()) & (value.to_bits() << 9 != 0);
            select(covered, last_non_zero.max(1), 0)
        });
    }

    fn fixed_digits(values: &[f32], separator: u8, decimals: u32, digits: &mut Digits) {
        let (up, rest) = (10_u64.pow(decimals) as f64, 10_u64.pow(12 - decimals) as f64);
        let mut scaled = [0.0; GROUP];
        for (scaled, value) in scaled.iter_mut().zip(values) {
            *scaled = round(f64::from(value.abs()) * up) * rest;
        }
        // Rounding must not carry into a second digit before the point.
        spell(values, &scaled, separator, digits, |value, _| select(value.abs() < 9.9, decimals, 0));
    }
}

#[inline(always)]
fn round(value: f64) -> f64 {
    value + ROUNDER - ROUNDER
}

/// Spells whole numbers of 10⁻¹². `shown` chooses how many decimals, or 0 for the general path.
#[inline(always)]
fn spell(
    values: &[f32],
    scaled: &[f64; GROUP],
    separator: u8,
    digits: &mut Digits,
    shown: impl Fn(f32, u32) -> u32,
) {
    let count = values.len().min(GROUP);
    // The number up to its units digit, and up to 4, 8 and 12 decimals, modulo 2³².
    let mut leading = [[0_u32; GROUP]; 4];
    for index in 0..count {
        // Rounding after this shift is flooring, since the number is whole.
        let above = |unit: f64| {
            ((scaled[index] - (unit - 1.0) / 2.0) * (1.0 / unit) + 1.5 * ROUNDER).to_bits() as u32
        };
        (leading[0][index], leading[1][index]) = (above(1e12), above(1e8));
        (leading[2][index], leading[3][index]) =
            (above(1e4), (scaled[index] + ROUNDER).to_bits() as u32);
    }
    for index in 0..count {
        let mut last_non_zero = 0;
        for four in 0..3 {
            let before = leading[four][index].wrapping_mul(10_000);
            let bytes = four_digits(leading[four + 1][index].wrapping_sub(before));
            digits.decimals[four][index] = bytes | 0x3030_3030;
            let used = [0xff, 0xffff, 0xff_ffff].map(|most| u32::from(bytes as i32 > most));
            let position = 4 * four as u32 + 1 + used[0] + used[1] + used[2];
            last_non_zero = select(bytes == 0, last_non_zero, position);
        }
        let negative = values[index].to_bits() >> 31;
        let units = leading[0][index] & 0xf | u32::from_le_bytes(*b"0.\0\0");
        let head = select(negative == 1, units << 8 | u32::from(b'-'), units);
        digits.heads[index] = head << 8 | u32::from(separator);
        let decimals = shown(values[index], last_non_zero);
        digits.lengths[index] = select(decimals == 0, 0, 3 + negative + decimals);
    }
}

/// The digit values of a number below 10,000, the first in the lowest byte.
#[inline(always)]
fn four_digits(number: u32) -> u32 {
    let hundreds = number.wrapping_mul(5243) >> 19;
    let pairs = hundreds | number.wrapping_sub(hundreds * 100) << 16;
    let tens = (pairs.wrapping_mul(103) >> 10) & 0x000f_000f;
    tens | pairs.wrapping_sub(tens * 10) << 8
}

#[cfg(test)]
mod tests {
    use rand::{Rng, SeedableRng};
    use rand_chacha::ChaCha8Rng;

    use super::*;

    fn assert_matches_general_path(values: &[f32], precision: Option<usize>) {
        let mut writer = NumberWriter::new(b' ', precision);
        let (mut fast, mut general) = (Vec::new(), Vec::new());
        writer.write(values, &mut fast);
        values.iter().for_each(|&value| writer.write_general(value, &mut general));
        if fast != general {
            let (fast, general) =
                (String::from_utf8(fast).unwrap(), String::from_utf8(general).unwrap());
            panic!("{:?}", fast.split(' ').zip(general.split(' ')).find(|(a, b)| a != b));
        }
    }

    #[test]
    fn digits_match_the_general_path() {
        let mut random = ChaCha8Rng::seed_from_u64(1);
        let mut values =
            vec![0.0, -0.0, 1.0, 0.5, 3.0, -0.1, 9.999_999, 9.95, 1e-5, 0.125, f32::MAX];
        values
            .extend((0..30_000).map(|_| {
                random.random_range(-12.0..12.0) / 10_f32.powi(random.random_range(0..8))
            }));
        for precision in [None, Some(0), Some(1), Some(2), Some(4), Some(9), Some(12), Some(13)] {
            assert_matches_general_path(&values, precision);
        }
    }

    #[test]
    #[ignore = "exhaustive: cargo test --release --lib -- --ignored"]
    fn every_covered_float_matches_the_general_path() {
        for start in (9e-6_f32.to_bits()..11_f32.to_bits()).step_by(1 << 16) {
            let values: Vec<_> = (start..start + (1 << 16)).map(f32::from_bits).collect();
            assert_matches_general_path(&values, None);
        }
    }
}
