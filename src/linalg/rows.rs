//! Loops over rows, compiled for each vector width and chosen at run time.
//!
//! Sums use a fixed number of lanes, so every processor rounds alike.

use std::ops::Add;

use ndarray::{Array2, ArrayRef, ArrayRef1, ArrayRef2, Dimension};

use super::Real;

/// Compiles functions for the baseline and for wider vectors, and dispatches at run time.
macro_rules! vectorized {
    ($($function:item)+) => {$(
        #[multiversion::multiversion(targets(
            "x86_64+avx512f+avx512bw+avx512dq+avx512vl+avx2+bmi1+bmi2+lzcnt+popcnt",
            "x86_64+avx2+bmi1+bmi2+lzcnt+popcnt",
        ))]
        $function
    )+};
}
pub(crate) use vectorized;

/// The dot product of two vectors. ndarray's own would call OpenBLAS, from any thread.
pub(crate) trait Inner {
    fn inner(&self, other: &ArrayRef1<f64>) -> f64;
}

impl Inner for ArrayRef1<f64> {
    fn inner(&self, other: &ArrayRef1<f64>) -> f64 {
        inline_dot(flat(&self.as_standard_layout()), flat(&other.as_standard_layout()))
    }
}

/// The values of a row-major array.
pub(crate) fn flat<T, D: Dimension>(array: &ArrayRef<T, D>) -> &[T] {
    array.as_slice().expect("arrays are kept row-major")
}

/// The values of a row-major array, for writing.
pub(crate) fn flat_mut<T, D: Dimension>(array: &mut ArrayRef<T, D>) -> &mut [T] {
    array.as_slice_mut().expect("arrays are kept row-major")
}

/// A row-major copy of the listed rows.
pub(crate) fn gather(matrix: &ArrayRef2<f32>, rows: &[usize]) -> Array2<f32> {
    let (all, dim) = (flat(matrix), matrix.ncols());
    let mut values = Vec::with_capacity(rows.len() * dim);
    rows.iter().for_each(|row| values.extend_from_slice(&all[row * dim..][..dim]));
    Array2::from_shape_vec((rows.len(), dim), values).expect("whole rows")
}

/// Asks for a row to be brought into the cache, ahead of its use.
#[cfg_attr(not(target_arch = "x86_64"), expect(unused_variables))]
pub(crate) fn prefetch(row: &[f32]) {
    #[cfg(target_arch = "x86_64")]
    for line in row.chunks(16) {
        use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
        // SAFETY: every x86-64 has the instruction, and it accesses no memory.
        unsafe { _mm_prefetch::<_MM_HINT_T0>(line.as_ptr().cast()) };
    }
}

/// Σ term(aᵢ, bᵢ), in `LANES` independent sums so that it vectorizes.
#[inline(always)]
pub(crate) fn lane_sum<
    const LANES: usize,
    A: Copy,
    B: Copy,
    S: Copy + Default + Add<Output = S>,
>(
    a: &[A],
    b: &[B],
    term: impl Fn(A, B) -> S,
) -> S {
    let ((a_chunks, a_rest), (b_chunks, b_rest)) = (a.as_chunks::<LANES>(), b.as_chunks::<LANES>());
    let mut quarters = [S::default(); 4];
    if !a_chunks.is_empty() {
        let mut lanes = [S::default(); LANES];
        for (a, b) in a_chunks.iter().zip(b_chunks) {
            for lane in 0..LANES {
                lanes[lane] = lanes[lane] + term(a[lane], b[lane]);
            }
        }
        // Left in sight, the final sum makes the compiler pair up lanes in narrow vectors.
        for four in std::hint::black_box(lanes).as_chunks::<4>().0 {
            quarters = std::array::from_fn(|lane| quarters[lane] + four[lane]);
        }
    }
    let ((a_fours, a_rest), (b_fours, b_rest)) = (a_rest.as_chunks::<4>(), b_rest.as_chunks::<4>());
    for (a, b) in a_fours.iter().zip(b_fours) {
        quarters = std::array::from_fn(|lane| quarters[lane] + term(a[lane], b[lane]));
    }
    let rest = a_rest.iter().zip(b_rest).fold(S::default(), |sum, (&a, &b)| sum + term(a, b));
    (quarters[0] + quarters[2]) + (quarters[1] + quarters[3]) + rest
}

/// The squared length, safe from overflow and underflow.
#[inline(always)]
pub(crate) fn squared_length<T: Real>(row: &[T]) -> f64 {
    lane_sum::<16, _, _, _>(row, row, |a, _| a.into() * a.into())
}

#[inline(always)]
fn inline_dot<T: Real>(a: &[T], b: &[T]) -> T {
    lane_sum::<32, _, _, _>(a, b, |a, b| a * b)
}

vectorized! {
    pub(crate) fn dot(a: &[f32], b: &[f32]) -> f32 {
        inline_dot(a, b)
    }

    /// `sum += factor · row`.
    pub(crate) fn add_scaled(sum: &mut [f32], factor: f32, row: &[f32]) {
        sum.iter_mut().zip(row).for_each(|(sum, value)| *sum += factor * value);
    }

    pub(crate) fn all_finite(values: &[f32]) -> bool {
        largest_magnitude(values).is_finite()
    }

    pub(crate) fn largest_magnitude(values: &[f32]) -> f32 {
        f32::from_bits(values.iter().map(|value| value.abs().to_bits()).fold(0, u32::max))
    }

    pub(crate) fn round_to_int8(values: &mut [f32], scale: f32) {
        // Adding zero turns −0 into 0, which matters in text.
        values.iter_mut().for_each(|value| *value = (*value * scale).round_ties_even().clamp(-127.0, 127.0) + 0.0);
    }

    /// 1 for a positive value, and −1 for any other. A NaN stays, so that it is found.
    pub(crate) fn signs(values: &mut [f32]) {
        values.iter_mut().for_each(|value| *value = if *value <= 0.0 { -1.0 } else { value.signum() });
    }

    /// Adds `offset` to every row.
    pub(crate) fn shift(values: &mut [f32], offset: &[f32]) {
        for row in values.chunks_exact_mut(offset.len()) {
            row.iter_mut().zip(offset).for_each(|(value, offset)| *value += offset);
        }
    }

    /// `row += (row · down) up`, for every row.
    pub(crate) fn add_rank_one(values: &mut [f32], down: &[f32], up: &[f32]) {
        for row in values.chunks_exact_mut(down.len()) {
            let component = inline_dot(row, down);
            row.iter_mut().zip(up).for_each(|(value, up)| *value += component * up);
        }
    }

    /// Gives every row length 1. A zero row stays zero.
    pub(crate) fn unit<T: Real>(values: &mut [T], dim: usize) {
        // Several rows at a time, so that their square roots overlap.
        const ROWS: usize = 8;
        // Beyond these factors, a square may have left the range of `f32`.
        const SAFE: std::ops::Range<f64> = 1e-12..1e12;
        for rows in values.chunks_mut(ROWS * dim) {
            let mut squares = [T::one(); ROWS];
            for (square, row) in squares.iter_mut().zip(rows.chunks_exact(dim)) {
                *square = inline_dot(row, row);
            }
            let factors = squares.map(|square| square.into().sqrt().recip());
            for (row, factor) in rows.chunks_exact_mut(dim).zip(factors) {
                if SAFE.contains(&factor) {
                    let factor = T::narrow(factor);
                    row.iter_mut().for_each(|value| *value *= factor);
                } else {
                    let length = squared_length(row).sqrt().max(f64::MIN_POSITIVE);
                    row.iter_mut().for_each(|value| *value = T::narrow((*value).into() / length));
                }
            }
        }
    }
}
