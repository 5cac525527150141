//! Decimal text to `f32`, rounded exactly as `str::parse` rounds it.
//!
//! Nearly every number in an embedding file is a sign, one digit, a point and some decimals.
//! Those are read in groups, eight digits to a `u64`, in short loops that vectorize. The rest go
//! to `fast_float2`.

use wide::u8x16;

use crate::{format::chunk::Fault, linalg::rows::vectorized};

/// Spare bytes that must follow a line, so that wide loads need no special case at its end.
pub(crate) const PADDING: usize = 96;

/// Numbers that are read together.
const GROUP: usize = 64;
const TWO_TO_52: f64 = (1_u64 << 52) as f64;

const fn repeat(byte: u8) -> u64 {
    u64::from_ne_bytes([byte; 8])
}

/// Any number, including `nan` and `inf`, with `point` as its decimal mark.
pub(crate) fn number(field: &[u8], point: u8) -> Option<f32> {
    if point == b'.' {
        return fast_float2::parse(field).ok();
    }
    let swap = |&byte: &u8| match byte {
        b',' => b'.',
        b'.' => b',',
        other => other,
    };
    fast_float2::parse(field.iter().map(swap).collect::<Vec<_>>()).ok()
}

/// Whether a field is a number under either decimal mark.
pub(crate) fn is_number(field: &[u8]) -> bool {
    number(field, b'.').is_some() || (field.contains(&b',') && number(field, b',').is_some())
}

/// The careful path: fills `row` from one field a column, or says which is wrong.
pub(crate) fn parse_fields<'a>(
    fields: impl Iterator<Item = &'a [u8]>,
    point: u8,
    row: &mut [f32],
) -> Result<(), Fault> {
    for (column, (field, slot)) in fields.zip(row).enumerate() {
        *slot = match number(field, point) {
            Some(value) if value.is_finite() => value,
            Some(_) => return Err(Fault::NotFinite { column, text: field.to_vec() }),
            None => return Err(Fault::NotANumber { column, text: field.to_vec() }),
        };
    }
    Ok(())
}

/// The fast path: fills `row` if `padded[..length]` is just that many finite numbers with one
/// `separator` between each two. `PADDING` more bytes must follow.
pub(crate) fn parse_clean(
    padded: &[u8],
    length: usize,
    separator: u8,
    point: u8,
    row: &mut [f32],
) -> bool {
    // Where each field starts, and where one more would.
    let mut starts = [0; GROUP + 72];
    let (mut scanned, mut found) = (0, 0);
    for values in row.chunks_mut(GROUP) {
        (scanned, found) = find_fields(padded, length, separator, (scanned, found), &mut starts);
        if found < values.len() {
            return false;
        }
        let mut left = plain_decimals(padded, &starts, point, values);
        while left != 0 {
            let index = left.trailing_zeros() as usize;
            left &= left - 1;
            match number(&padded[starts[index] as usize..starts[index + 1] as usize - 1], point) {
                Some(value) if value.is_finite() => values[index] = value,
                _ => return false,
            }
        }
        starts.copy_within(values.len()..=found, 0);
        found -= values.len();
    }
    found == 0 && scanned > length
}

vectorized! {
    /// Scans on, 64 bytes at a time, until a group of fields is found or the line ends.
    fn find_fields(
        padded: &[u8],
        length: usize,
        separator: u8,
        (mut scanned, mut found): (usize, usize),
        starts: &mut [u32; GROUP + 72],
    ) -> (usize, usize) {
        while found < GROUP && scanned <= length {
            let mut ends = positions_of(separator, &padded[scanned..scanned + 64]);
            if length - scanned < 64 {
                let line_end = 1 << (length - scanned);
                ends = ends & (line_end - 1) | line_end;
            }
            let count = ends.count_ones() as usize;
            // Ten at a time, spare ones too, since a loop of varying length is mispredicted.
            for ten in starts[found + 1..].as_chunks_mut::<10>().0.iter_mut().take(count.div_ceil(10)) {
                for start in ten {
                    *start = scanned as u32 + ends.trailing_zeros() + 1;
                    ends &= ends.wrapping_sub(1);
                }
            }
            (scanned, found) = (scanned + 64, found + count);
        }
        (scanned, found)
    }

    /// Reads the fields of the form `[-]d.ddd…`, and returns a bit for each other one.
    fn plain_decimals(padded: &[u8], starts: &[u32; GROUP + 72], point: u8, values: &mut [f32]) -> u64 {
        let count = values.len().min(GROUP);
        let (mut signs, mut lengths) = ([0; GROUP], [0; GROUP]);
        let mut words = [[0; GROUP]; 3];
        for index in 0..count {
            let text = &padded[starts[index] as usize..][..32];
            let sign = usize::from(text[0] == b'-');
            for (word, bytes) in words.iter_mut().zip(text[sign..sign + 24].as_chunks().0) {
                word[index] = u64::from_le_bytes(*bytes);
            }
            signs[index] = sign as u32;
        }
        for index in 0..count {
            lengths[index] = starts[index + 1].wrapping_sub(starts[index] + 1 + signs[index]);
        }
        let longest = lengths.iter().copied().fold(0, u32::max);

        // Each word's eight digits as a number. The units digit moves onto the point first.
        let mut wrong = [0; GROUP];
        for index in 0..count {
            let word = words[0][index];
            wrong[index] = (word >> 8 & 0xff) ^ u64::from(point);
            words[0][index] = word & !0xffff | (word & 0xff) << 8 | u64::from(b'0');
        }
        let mut sums = [0.0; GROUP];
        for (number, unit) in [1e-6, 1e-14, 1e-22].into_iter().enumerate().take(longest.div_ceil(8) as usize) {
            for index in 0..count {
                let bits = 8 * u64::from(lengths[index].saturating_sub(8 * number as u32).min(8));
                let digits = (words[number][index] ^ repeat(b'0')) & !u64::MAX.unbounded_shl(bits as u32);
                wrong[index] |= (digits.wrapping_add(repeat(0x76)) | digits) & repeat(0x80);
                words[number][index] = eight_digits(digits);
            }
            for index in 0..count {
                // A whole number in the low bits of 2⁵² is that much more than 2⁵².
                sums[index] += (f64::from_bits(words[number][index] | TWO_TO_52.to_bits()) - TWO_TO_52) * unit;
            }
        }

        let mut others = 0;
        for index in 0..count {
            // A sum is off by a few units in its last place. That can change the f32 only if it
            // is as close to the midpoint of two.
            let near_midpoint = (sums[index].to_bits() as u32 & ((1 << 29) - 1)).wrapping_sub((1 << 28) - 16) <= 32;
            let is_other = near_midpoint | (wrong[index] != 0) | (lengths[index].wrapping_sub(2) > 22);
            others |= u64::from(is_other) << index;
            values[index] = f32::from_bits((sums[index] as f32).to_bits() | signs[index] << 31);
        }
        others
    }
}

/// One bit for each of 64 bytes.
#[inline(always)]
fn positions_of(byte: u8, bytes: &[u8]) -> u64 {
    let sixteens = bytes.as_chunks::<16>().0.iter().enumerate();
    sixteens.fold(0, |bits, (index, &sixteen)| {
        let found = u8x16::from_array(sixteen).simd_eq(u8x16::splat(byte)).to_bitmask();
        bits | u64::from(found) << (16 * index)
    })
}

/// The number that eight digit values spell, the first in the lowest byte.
#[inline(always)]
fn eight_digits(digits: u64) -> u64 {
    let pairs = digits.wrapping_mul(10).wrapping_add(digits >> 8) & 0x00ff_00ff_00ff_00ff;
    let four = |pairs: u64| (pairs & 0xff) * 100 + (pairs >> 16 & 0xff);
    four(pairs) * 10_000 + four(pairs >> 32)
}

#[cfg(test)]
mod tests {
    use rand::{Rng, SeedableRng};
    use rand_chacha::ChaCha8Rng;

    use super::*;

    fn assert_parses_like_std(text: &str) {
        let (padded, mut row) = ([text.as_bytes(), &[b'7'; PADDING]].concat(), [0.0]);
        let fast = parse_clean(&padded, text.len(), b' ', b'.', &mut row).then_some(row[0]);
        let standard = text.parse::<f32>().ok().filter(|value| value.is_finite());
        assert_eq!(fast.map(f32::to_bits), standard.map(f32::to_bits), "{text}");
    }

    #[test]
    fn decimals_of_every_length_parse_like_std() {
        let mut random = ChaCha8Rng::seed_from_u64(1);
        for _ in 0..100_000 {
            let value = random.random_range(-12.0..12.0) / 10_f64.powi(random.random_range(0..8));
            assert_parses_like_std(&format!("{value:.*}", random.random_range(0..26)));
        }
    }

    #[test]
    fn numbers_near_the_midpoint_of_two_floats_parse_like_std() {
        let mut random = ChaCha8Rng::seed_from_u64(2);
        for _ in 0..100_000 {
            let below: f32 =
                random.random_range(0.0..10.0) / 10_f32.powi(random.random_range(0..4));
            let midpoint = (f64::from(below) + f64::from(below.next_up())) / 2.0;
            assert_parses_like_std(&format!("{midpoint:.*}", random.random_range(12..24)));
        }
    }

    #[test]
    fn arbitrary_text_parses_like_std() {
        let mut random = ChaCha8Rng::seed_from_u64(3);
        let alphabet = b"0123456789000...--+eE/:,nif";
        for _ in 0..200_000 {
            let length = random.random_range(0..12);
            let pick = |_| char::from(alphabet[random.random_range(0..alphabet.len())]);
            assert_parses_like_std(&(0..length).map(pick).collect::<String>());
        }
    }
}
