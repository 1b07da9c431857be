//! How elements are stored.

use bytemuck::{CheckedBitPattern, NoUninit, cast};
use wide::{f32x4, i32x4, i32x8, u16x8};

/// The types of `weftml::DType`. Blocks are stored as in a GGUF file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, NoUninit, CheckedBitPattern)]
#[allow(non_camel_case_types, clippy::upper_case_acronyms)]
#[repr(u32)]
#[rustfmt::skip]
pub enum Format {
    F32, F16, BF16,
    Bool, U8, I8, U32, I32, I64,
    Q4_0, Q4_1, Q5_0, Q5_1, Q8_0, Q1_0,
    Q2_K, Q3_K, Q4_K, Q5_K, Q6_K,
    IQ1_S, IQ1_M, IQ2_XXS, IQ2_XS, IQ2_S, IQ3_XXS, IQ3_S, IQ4_NL, IQ4_XS,
    TQ1_0, TQ2_0, MXFP4, NVFP4,
}

impl Format {
    /// Whether kernels compute its values as `i64`. All others are computed as `f32`.
    pub(crate) fn is_whole(self) -> bool {
        matches!(self, Self::Bool | Self::U8 | Self::I8 | Self::U32 | Self::I32 | Self::I64)
    }
}

const F32_INFINITY: u32 = 0x7f80_0000;
/// The bits of 2^-14, the smallest normal `f16`.
const F16_SMALLEST_NORMAL: u32 = 113 << 23;
/// The difference between the exponent biases of `f32` and `f16`, in place.
const REBIAS: u32 = 112 << 23;

/// Widens the low half of each lane. Unlike the `half` crate's, these conversions have no branches. Nor is any step a
/// subnormal `f32`, on which some processors stall.
#[inline(always)]
pub(crate) fn widen_f16x4(bits: i32x4) -> f32x4 {
    let float = |bits: u32| f32x4::splat(f32::from_bits(bits));
    // With the top three bits of the exponent set, infinity and NaN have theirs, and all else is 2^112 too large.
    let normal = (cast::<i32x4, f32x4>(bits << 13) | float(2 * REBIAS)) * float((127 << 23) - REBIAS);
    // That gave a subnormal a leading 1, and half its worth. For any other number this is the larger of the two.
    let subnormal = normal + normal - float(F16_SMALLEST_NORMAL);
    normal.fast_min(subnormal) | cast::<i32x4, f32x4>(bits << 16) & f32x4::splat(-0.0)
}

#[inline(always)]
pub(crate) fn widen_f16(bits: u16) -> f32 {
    widen_f16x4(i32x4::splat(bits.into())).to_array()[0]
}

#[inline(always)]
pub(crate) fn widen_f16s(bits: [u16; 8]) -> [f32; 8] {
    let [low, high] = cast(i32x8::from_u16x8(u16x8::new(bits)));
    cast([widen_f16x4(low), widen_f16x4(high)])
}

/// Rounds to nearest, ties to even.
#[inline(always)]
pub(crate) fn narrow_f16(value: f32) -> u16 {
    let magnitude = value.abs().to_bits();
    let normal = ((magnitude + 0xfff + (magnitude >> 13 & 1)).wrapping_sub(REBIAS) >> 13).min(0x7c00);
    // The last bit of 0.5 is worth the smallest `f16`, so the sum does the rounding.
    let subnormal = (value.abs() + 0.5).to_bits().wrapping_sub(0.5f32.to_bits());
    let rounded = if magnitude < F16_SMALLEST_NORMAL { subnormal } else { normal };
    (if magnitude > F32_INFINITY { 0x7e00 } else { rounded } | value.to_bits() >> 16 & 0x8000) as u16
}

#[inline(always)]
pub(crate) fn widen_bf16(bits: u16) -> f32 {
    f32::from_bits(u32::from(bits) << 16)
}

#[inline(always)]
pub(crate) fn widen_bf16s(bits: [u16; 8]) -> [f32; 8] {
    cast(i32x8::from_u16x8(u16x8::new(bits)) << 16)
}

/// Rounds to nearest, ties to even.
#[inline(always)]
pub(crate) fn narrow_bf16(value: f32) -> u16 {
    let bits = value.to_bits();
    if value.is_nan() { 0x7fc0 } else { ((bits + 0x7fff + (bits >> 16 & 1)) >> 16) as u16 }
}
