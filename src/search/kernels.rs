//! The filter's inner loop, for each instruction set. All give the same 16-bit sums.
#![allow(unsafe_code)]

use bytemuck::cast;
use wide::i16x8;

/// Targets that are scored together.
pub(super) const PANEL: usize = 32;
/// Queries that are scored together.
pub(super) const GROUP: usize = 4;

pub(super) type Scores = [[i16; PANEL]; GROUP];

/// One panel of targets against one group of queries.
pub(super) struct Block<'a> {
    pub values: &'a [[[i8; 2]; PANEL]],
    pub starts: &'a [i16; PANEL],
    pub penalties: &'a [i16; PANEL],
    pub queries: &'a [[[u8; 4]; GROUP]],
    pub floors: [i16; GROUP],
}

/// A kernel that this processor can run.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Kernel {
    #[cfg_attr(not(feature = "cli"), allow(dead_code))]
    name: &'static str,
    /// Whether it multiplies four columns at once, and not two.
    takes_four: bool,
    score: unsafe fn(&Block, &mut Scores) -> [u32; GROUP],
}

impl Kernel {
    /// The fastest first.
    pub(super) fn available() -> impl Iterator<Item = Self> {
        let portable = Self { name: "128-bit vectors", takes_four: false, score: score_portably };
        cfg_select! {
            target_arch = "x86_64" => { x86::kernels().chain([portable]) }
            _ => { [portable].into_iter() }
        }
    }

    pub fn best() -> Self {
        Self::available().next().expect("the portable kernel")
    }

    #[cfg(feature = "cli")]
    pub fn name(self) -> &'static str {
        self.name
    }

    /// A query's values in two pairs of columns, as the kernel broadcasts them for each pair.
    pub(super) fn spread(self, [a, b, c, d]: [u8; 4]) -> [[u8; 4]; 2] {
        if self.takes_four { [[a, b, c, d], [0; 4]] } else { [[a, b, a, b], [c, d, c, d]] }
    }

    /// Fills in the dot products. Returns, for each query, a bit for each target whose product
    /// less its penalty is not below the floor.
    pub(super) fn score(self, block: &Block, scores: &mut Scores) -> [u32; GROUP] {
        // SAFETY: a kernel is made only where the processor has its instructions.
        unsafe { (self.score)(block, scores) }
    }
}

/// On SSE2 and NEON.
fn score_portably(block: &Block, scores: &mut Scores) -> [u32; GROUP] {
    let mut sums: [[i16x8; 4]; GROUP] = [cast(*block.starts); GROUP];
    for (&targets, queries) in block.values.iter().zip(block.queries) {
        for (part, pairs) in cast::<_, [i16x8; 4]>(targets).into_iter().enumerate() {
            let (first, second): (i16x8, i16x8) = (pairs << 8 >> 8, pairs >> 8);
            for (sums, query) in sums.iter_mut().zip(queries) {
                sums[part] +=
                    first * i16x8::splat(query[0].into()) + second * i16x8::splat(query[1].into());
            }
        }
    }
    *scores = cast(sums);
    let penalties: [i16x8; 4] = cast(*block.penalties);
    std::array::from_fn(|member| {
        let floor = i16x8::splat(block.floors[member]);
        let below = |part: usize| {
            sums[member][part].saturating_sub(penalties[part]).simd_lt(floor).to_bitmask()
        };
        !(0..4).fold(0, |lanes, part| lanes | below(part) << (8 * part))
    })
}

#[cfg(target_arch = "x86_64")]
mod x86 {
    use std::arch::x86_64::*;

    use bytemuck::cast;

    use super::{Block, GROUP, Kernel, Scores};

    pub fn kernels() -> impl Iterator<Item = Kernel> {
        let has_avx2 = is_x86_feature_detected!("avx2");
        let has_avx512 =
            is_x86_feature_detected!("avx512vnni") && is_x86_feature_detected!("avx512bw");
        let kernels = [
            has_avx512.then_some(Kernel {
                name: "AVX-512 VNNI",
                takes_four: true,
                score: avx512_vnni,
            }),
            is_x86_feature_detected!("avxvnni").then_some(Kernel {
                name: "AVX-VNNI",
                takes_four: true,
                score: avx_vnni,
            }),
            has_avx2.then_some(Kernel { name: "AVX2", takes_four: false, score: avx2 }),
            #[cfg(test)]
            has_avx2.then_some(Kernel {
                name: "emulated VNNI",
                takes_four: true,
                score: emulated_vnni,
            }),
        ];
        kernels.into_iter().flatten()
    }

    #[target_feature(enable = "avx2")]
    fn avx2(block: &Block, scores: &mut Scores) -> [u32; GROUP] {
        let mut sums = [[_mm256_setzero_si256(); 2]; GROUP];
        for (&targets, queries) in block.values.iter().zip(block.queries) {
            let targets: [__m256i; 2] = cast(targets);
            for (sums, &query) in sums.iter_mut().zip(queries) {
                let query = _mm256_set1_epi32(i32::from_le_bytes(query));
                sums[0] = _mm256_add_epi16(sums[0], _mm256_maddubs_epi16(query, targets[0]));
                sums[1] = _mm256_add_epi16(sums[1], _mm256_maddubs_epi16(query, targets[1]));
            }
        }
        finish(block, sums, scores)
    }

    /// VNNI multiplies four columns at once, so two pairs are interleaved. That deals the targets
    /// to two vectors, and packing the sums' low halves puts them back in order.
    macro_rules! vnni {
        ($features:literal $name:ident: $vector:ty; $splat:ident $low:ident $high:ident $and:ident $pack:ident $dot:ident) => {
            #[target_feature(enable = $features)]
            fn $name(block: &Block, scores: &mut Scores) -> [u32; GROUP] {
                const PARTS: usize = 64 / size_of::<$vector>();
                let mut all = [[$splat(0); PARTS]; GROUP];
                for part in 0..PARTS {
                    let mut sums = [[$splat(0); 2]; GROUP];
                    let steps =
                        block.values.as_chunks::<2>().0.iter().zip(block.queries.iter().step_by(2));
                    for (&targets, queries) in steps {
                        let [first, second]: [[$vector; PARTS]; 2] = cast(targets);
                        let fours =
                            [$low(first[part], second[part]), $high(first[part], second[part])];
                        for (sums, &query) in sums.iter_mut().zip(queries) {
                            let query = $splat(i32::from_le_bytes(query));
                            *sums =
                                [$dot(sums[0], query, fours[0]), $dot(sums[1], query, fours[1])];
                        }
                    }
                    for (all, [low, high]) in all.iter_mut().zip(sums) {
                        all[part] = $pack($and(low, $splat(0xffff)), $and(high, $splat(0xffff)));
                    }
                }
                finish(block, cast(all), scores)
            }
        };
    }

    vnni!("avx2,avx512bw,avx512vnni" avx512_vnni: __m512i; _mm512_set1_epi32 _mm512_unpacklo_epi16
        _mm512_unpackhi_epi16 _mm512_and_si512 _mm512_packus_epi32 _mm512_dpbusd_epi32);
    vnni!("avx2,avxvnni" avx_vnni: __m256i; _mm256_set1_epi32 _mm256_unpacklo_epi16
        _mm256_unpackhi_epi16 _mm256_and_si256 _mm256_packus_epi32 _mm256_dpbusd_avx_epi32);
    #[cfg(test)]
    vnni!("avx2" emulated_vnni: __m256i; _mm256_set1_epi32 _mm256_unpacklo_epi16
        _mm256_unpackhi_epi16 _mm256_and_si256 _mm256_packus_epi32 emulated_dot);

    /// `vpdpbusd` by its definition, which tests the code around it on any processor.
    #[cfg(test)]
    fn emulated_dot(sums: __m256i, unsigned: __m256i, signed: __m256i) -> __m256i {
        let (sums, a, b): ([i32; 8], [[u8; 4]; 8], [[i8; 4]; 8]) =
            (cast(sums), cast(unsigned), cast(signed));
        let dot = |lane: usize| {
            (0..4).map(|at| i32::from(a[lane][at]) * i32::from(b[lane][at])).sum::<i32>()
        };
        cast(std::array::from_fn::<_, 8, _>(|lane| sums[lane] + dot(lane)))
    }

    #[inline]
    #[target_feature(enable = "avx2")]
    fn finish(block: &Block, sums: [[__m256i; 2]; GROUP], scores: &mut Scores) -> [u32; GROUP] {
        let (starts, penalties): ([__m256i; 2], [__m256i; 2]) =
            (cast(*block.starts), cast(*block.penalties));
        let mut passing = [0; GROUP];
        for (member, [low, high]) in sums.into_iter().enumerate() {
            let sums = [_mm256_add_epi16(low, starts[0]), _mm256_add_epi16(high, starts[1])];
            let floor = _mm256_set1_epi16(block.floors[member]);
            let low = _mm256_cmpgt_epi16(floor, _mm256_subs_epi16(sums[0], penalties[0]));
            let high = _mm256_cmpgt_epi16(floor, _mm256_subs_epi16(sums[1], penalties[1]));
            // Packing interleaves the two halves; the permutation restores the targets' order.
            let below = _mm256_permute4x64_epi64::<0b11_01_10_00>(_mm256_packs_epi16(low, high));
            passing[member] = !_mm256_movemask_epi8(below) as u32;
            scores[member] = cast(sums);
        }
        passing
    }
}
