//! The types whose codes are fields of bits. Each function takes a block and the number of a chunk.

use bytemuck::cast;
use wide::{CmpEq, CmpLt, f32x4, i32x4, u8x16, u16x8};

use super::block::{Block, Chunk, Codes};
use super::codes::{SIGNED_ZERO, fields, joined, levels, nibbles, spread, unsigned};
use crate::format::widen_f16x4;

pub const IQ4_LEVELS: [i8; 16] = [-127, -104, -83, -65, -49, -35, -22, -10, 1, 13, 25, 38, 53, 69, 89, 113];
/// Twice the values of E2M1.
const FP4_LEVELS: [i8; 16] = [0, 1, 2, 3, 4, 6, 8, 12, 0, -1, -2, -3, -4, -6, -8, -12];

#[inline(always)]
pub fn q4_0(block: Block, _: usize) -> Chunk {
    Chunk::centred(nibbles(block, 2), 8.0, block.half(0))
}

#[inline(always)]
pub fn q4_1(block: Block, _: usize) -> Chunk {
    Chunk::affine(nibbles(block, 4), block.half(0), block.half(2))
}

#[inline(always)]
pub fn q5_0(block: Block, _: usize) -> Chunk {
    Chunk::centred(joined(nibbles(block, 6), spread(block.word(2)), 4), 16.0, block.half(0))
}

#[inline(always)]
pub fn q5_1(block: Block, _: usize) -> Chunk {
    Chunk::affine(joined(nibbles(block, 8), spread(block.word(4)), 4), block.half(0), block.half(2))
}

#[inline(always)]
pub fn q8_0(block: Block, _: usize) -> Chunk {
    Chunk::centred([unsigned(block.bytes(2)), unsigned(block.bytes(18))], SIGNED_ZERO, block.half(0))
}

#[inline(always)]
pub fn q1_0(block: Block, chunk: usize) -> Chunk {
    Chunk::centred(spread(block.word(2 + 4 * chunk)), 0.5, 2.0 * block.half(0))
}

/// Four chunks share 32 bytes.
#[inline(always)]
fn two_bits(block: Block, at: usize, chunk: usize) -> Codes {
    fields(block, at + 32 * (chunk / 4), 2 * (chunk % 4), 2)
}

#[inline(always)]
pub fn q2_k(block: Block, chunk: usize) -> Chunk {
    let steps = |half: usize, first: usize| block.bits(2 * chunk + half, first, 4).round_float();
    let (scale, bias) = (block.half(80), -block.half(82));
    Chunk::split(two_bits(block, 16, chunk), 0.0, [scale * steps(0, 0), scale * steps(1, 0)])
        .biased([bias * steps(0, 4), bias * steps(1, 4)])
}

#[inline(always)]
fn q3_k_scale(block: Block, nth: usize) -> f32x4 {
    let (low, high) = (block.bits(96 + nth % 8, 4 * (nth / 8), 4), block.bits(104 + nth % 4, 2 * (nth / 4), 2));
    block.half(108) * ((low | high << 4u32).round_float() - 32.0)
}

#[inline(always)]
pub fn q3_k(block: Block, chunk: usize) -> Chunk {
    let codes = joined(two_bits(block, 32, chunk), fields(block, 0, chunk, 1), 2);
    Chunk::split(codes, 4.0, [q3_k_scale(block, 2 * chunk), q3_k_scale(block, 2 * chunk + 1)])
}

/// The first four chunks of Q4_K or Q5_K keep the 6 bits of a factor in one byte. The others keep 4 in the last four
/// bytes, and 2 above those six.
#[inline(always)]
fn k_steps(block: Block, chunk: usize, factor: usize) -> f32x4 {
    let at = 4 + 4 * factor + chunk % 4;
    match chunk {
        0..4 => block.bits(at, 0, 6).round_float(),
        _ => (block.bits(8 + chunk, 4 * factor, 4) | block.bits(at, 6, 2) << 4u32).round_float(),
    }
}

#[inline(always)]
fn k_chunk(block: Block, chunk: usize, codes: Codes) -> Chunk {
    Chunk::affine(codes, block.half(0) * k_steps(block, chunk, 0), -block.half(2) * k_steps(block, chunk, 1))
}

#[inline(always)]
pub fn q4_k(block: Block, chunk: usize) -> Chunk {
    k_chunk(block, chunk, fields(block, 16 + 32 * (chunk / 2), 4 * (chunk % 2), 4))
}

#[inline(always)]
pub fn q5_k(block: Block, chunk: usize) -> Chunk {
    let low = fields(block, 48 + 32 * (chunk / 2), 4 * (chunk % 2), 4);
    k_chunk(block, chunk, joined(low, fields(block, 16, chunk, 1), 4))
}

#[inline(always)]
pub fn q6_k(block: Block, chunk: usize) -> Chunk {
    let low = fields(block, 64 * (chunk / 4) + 32 * (chunk % 2), 2 * (chunk & 2), 4);
    let (unit, steps) = (block.half(208), [block.signed(192 + 2 * chunk), block.signed(193 + 2 * chunk)]);
    let scales = [unit * steps[0].round_float(), unit * steps[1].round_float()];
    Chunk::split(joined(low, two_bits(block, 128, chunk), 4), 32.0, scales)
}

/// 16 codes of TQ1_0. A byte is a fraction of 256 with five base-3 digits, or in the last four bytes four.
#[inline(always)]
fn ternary_digits(block: Block, run: usize) -> u8x16 {
    const POWERS: [u16; 5] = [1, 3, 9, 27, 81];
    let (bytes, powers) = match run {
        0..10 => (block.bytes(16 * (run % 2)), u16x8::splat(POWERS[run / 2])),
        10..15 => (block.bytes(32), u16x8::splat(POWERS[run - 10])),
        _ => (cast([block.word(48).to_le(); 4]), u16x8::new([1, 1, 3, 3, 9, 9, 27, 27])),
    };
    let (pairs, low_byte): (u16x8, _) = (cast(bytes), u16x8::splat(0xff));
    let digit = |fractions: u16x8| (((fractions * powers) & low_byte) * u16x8::splat(3)) >> 8;
    cast::<u16x8, _>(digit(pairs) | digit(pairs >> 8) << 8)
}

#[inline(always)]
pub fn tq1_0(block: Block, chunk: usize) -> Chunk {
    Chunk::centred([ternary_digits(block, 2 * chunk), ternary_digits(block, 2 * chunk + 1)], 1.0, block.half(52))
}

#[inline(always)]
pub fn tq2_0(block: Block, chunk: usize) -> Chunk {
    Chunk::centred(two_bits(block, 0, chunk), 1.0, block.half(64))
}

#[inline(always)]
pub fn iq4_nl(block: Block, _: usize) -> Chunk {
    Chunk::centred(levels(IQ4_LEVELS, nibbles(block, 2)), SIGNED_ZERO, block.half(0))
}

#[inline(always)]
pub fn iq4_xs(block: Block, chunk: usize) -> Chunk {
    let steps: i32x4 = block.bits(4, 4 * chunk, 4) | block.bits(2, 2 * chunk, 2) << 4;
    let scale = block.half(0) * (steps.round_float() - 32.0);
    Chunk::centred(levels(IQ4_LEVELS, nibbles(block, 8 + 16 * chunk)), SIGNED_ZERO, scale)
}

#[inline(always)]
pub fn mxfp4(block: Block, _: usize) -> Chunk {
    let exponent = block.bits(0, 0, 8);
    let half_scale: i32x4 = exponent.cmp_lt(i32x4::splat(2)).blend((exponent + 1) << 21, (exponent - 1) << 23);
    Chunk::centred(levels(FP4_LEVELS, nibbles(block, 1)), SIGNED_ZERO, cast(half_scale))
}

/// E4M3 has the fields of an `f16` with an exponent bias that is 8 lower. Its NaN counts as zero.
#[inline(always)]
fn half_of_e4m3(block: Block, at: usize) -> f32x4 {
    let is_nan = block.bits(at, 0, 8).cmp_eq(i32x4::splat(127));
    128.0 * widen_f16x4(block.bits(at, 0, 7) << 7 & !is_nan)
}

#[inline(always)]
pub fn nvfp4(block: Block, chunk: usize) -> Chunk {
    // Each half has 8 bytes of its own.
    let [low, high]: [[u64; 2]; 2] = cast(nibbles(block, 4 + 16 * chunk));
    let codes = levels(FP4_LEVELS, cast([low[0], high[0], low[1], high[1]]));
    Chunk::split(codes, SIGNED_ZERO, [half_of_e4m3(block, 2 * chunk), half_of_e4m3(block, 2 * chunk + 1)])
}
