//! Decimal text to `f32`, rounded exactly as `str::parse` rounds it.
//!
//! Nearly every number in an embedding file is a sign, one digit, a point and some decimals.
//! Those are read eight digits at a time, inside a `u64`; the rest go to `fast_float2`.

use wide::u8x16;

use super::chunk::Fault;
use crate::linalg::rows::vectorized;

/// Spare bytes that must follow a line, so that wide loads need no special case at its end.
pub(super) const PADDING: usize = 96;

const fn repeat(byte: u8) -> u64 {
    u64::from_ne_bytes([byte; 8])
}

/// Any number, including `nan` and `inf`, with `point` as its decimal mark.
pub(super) fn number(field: &[u8], point: u8) -> Option<f32> {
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
pub(super) fn is_number(field: &[u8]) -> bool {
    number(field, b'.').is_some() || (field.contains(&b',') && number(field, b',').is_some())
}

/// The careful path: fills `row` from one field a column, or says which is wrong.
pub(super) fn parse_fields<'a>(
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

vectorized! {
    /// The fast path: fills `row` if `padded[..length]` is just that many finite numbers with
    /// one `separator` between each two. `PADDING` more bytes must follow.
    pub(super) fn parse_clean(padded: &[u8], length: usize, separator: u8, point: u8, row: &mut [f32]) -> bool {
        let mut slots = row.iter_mut();
        let mut start = 0;
        // Finding all separators first lets the processor work on several numbers at once.
        for base in (0..=length).step_by(64) {
            let mut ends = positions_of(separator, &padded[base..base + 64]);
            if length - base < 64 {
                let line_end = 1 << (length - base);
                ends = ends & (line_end - 1) | line_end;
            }
            while ends != 0 {
                let end = base + ends.trailing_zeros() as usize;
                ends &= ends - 1;
                let Some(slot) = slots.next() else { return false };
                let text = padded[start..start + 32].try_into().expect("32 bytes");
                if let Some(value) = plain_decimal(text, end - start, point) {
                    *slot = value;
                } else if !other_finite(&padded[start..end], point, slot) {
                    return false;
                }
                start = end + 1;
            }
        }
        slots.next().is_none()
    }
}

#[cold]
fn other_finite(field: &[u8], point: u8, slot: &mut f32) -> bool {
    *slot = number(field, point).unwrap_or(f32::NAN);
    slot.is_finite()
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

/// `[-]d.ddd…` with up to 22 decimals.
#[inline(always)]
fn plain_decimal(text: &[u8; 32], length: usize, point: u8) -> Option<f32> {
    let sign = usize::from(text[0] == b'-');
    let length = length.wrapping_sub(sign);
    // Up to eight characters from `start` on, as digit values, padded with zeros.
    let digits = |start: usize| {
        let bytes = text[sign + start..][..8].try_into().expect("8 bytes");
        (u64::from_le_bytes(bytes) ^ repeat(b'0')) & u64::MAX >> (64 - 8 * (length - start).min(8))
    };
    if text[sign + 1] != point || !(2..=24).contains(&length) {
        return None;
    }
    // The units digit moves onto the point, which leaves the value in millionths.
    let first = digits(0);
    let millionths = eight_digits(first & !0xffff | (first & 0xff) << 8)?;
    let magnitude = if length <= 8 {
        // Both operands are exact, so the quotient is correctly rounded.
        millionths as f32 / 1e6
    } else {
        let mut value = f64::from(millionths) * 1e-6 + f64::from(eight_digits(digits(8))?) * 1e-14;
        if length > 16 {
            value += f64::from(eight_digits(digits(16))?) * 1e-22;
        }
        // `value` is off by a few units in its last place. That can change the f32 only if it
        // is as close to the midpoint of two.
        let dropped_bits = value.to_bits() & ((1 << 29) - 1);
        if dropped_bits.abs_diff(1 << 28) <= 16 {
            return None;
        }
        value as f32
    };
    Some(f32::from_bits(magnitude.to_bits() | (sign as u32) << 31))
}

/// The number that eight digit values spell, the first in the lowest byte.
#[inline(always)]
fn eight_digits(digits: u64) -> Option<i32> {
    if (digits.wrapping_add(repeat(0x76)) | digits) & repeat(0x80) != 0 {
        return None;
    }
    let pairs = (digits.wrapping_mul(10 << 8 | 1) >> 8) & 0x00ff_00ff_00ff_00ff;
    let fours = (pairs.wrapping_mul(100 << 16 | 1) >> 16) & 0x0000_ffff_0000_ffff;
    Some((fours.wrapping_mul(10_000 << 32 | 1) >> 32) as i32)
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
