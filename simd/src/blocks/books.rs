//! The types whose codes name entries of a code book. An entry is 16 bits: the ranks of eight weights in 2 bits each,
//! or of four in 4 bits. A chunk is four groups of eight weights.

use core::array::from_fn;

use bytemuck::cast;
use wide::{f32x4, i32x4};

use super::block::{Block, Chunk, Codes};
use super::codes::{SIGNED_ZERO, in_turn, joined, levels, spread};
use crate::format::widen_f16x4;

/// The level of each rank, and then those that it has when its flag is set.
const fn with_signs(magnitudes: [i8; 8]) -> [i8; 16] {
    let (mut levels, mut rank) = ([0; 16], 0);
    while rank < 8 {
        (levels[rank], levels[8 + rank]) = (magnitudes[rank], -magnitudes[rank]);
        rank += 1;
    }
    levels
}

/// In eighths: -1, 0 and 1, moved up by one, or if the flag is set, down.
const IQ1_LEVELS: [i8; 16] = [-7, 1, 9, 0, 0, 0, 0, 0, -9, -1, 7, 0, 0, 0, 0, 0];
const IQ2_LEVELS: [i8; 16] = with_signs([8, 25, 43, 0, 0, 0, 0, 0]);
const IQ3_XXS_LEVELS: [i8; 16] = with_signs([4, 12, 20, 28, 36, 44, 52, 62]);
const IQ3_S_LEVELS: [i8; 16] = with_signs([1, 3, 5, 7, 9, 11, 13, 15]);

/// The codes of four entries of eight ranks, with a flag for each weight.
#[inline(always)]
fn wide_entries(block: Block, table: [i8; 16], index: impl Fn(usize) -> usize, flags: u32) -> Codes {
    let entries: [u16; 8] = from_fn(|nth| if nth < 4 { block.book[index(nth)] } else { 0 });
    levels(table, joined(in_turn(in_turn(cast(entries), 4)[0], 2), spread(flags), 3))
}

/// The same of eight entries of four ranks.
#[inline(always)]
fn narrow_entries(block: Block, table: [i8; 16], index: impl Fn(usize) -> usize, flags: u32) -> Codes {
    let entries: [u16; 8] = from_fn(|nth| block.book[index(nth)]);
    levels(table, joined(in_turn(cast(entries), 4), spread(flags), 3))
}

/// Eight signs for each group, from seven bits: the eighth makes the count of minus signs even.
#[inline(always)]
fn even_signs(bits: impl Fn(usize) -> u32) -> u32 {
    u32::from_le_bytes(from_fn(|group| (bits(group) & 127 | (bits(group) & 127).count_ones() << 7) as u8))
}

/// The odd multiplier that a field stands for.
#[inline(always)]
fn odd(bits: i32x4) -> f32x4 {
    (bits + bits + 1).round_float()
}

/// A chunk of IQ2_XS or IQ2_S, whose halves have a nibble of scale each.
#[inline(always)]
fn iq2_chunk(block: Block, codes: Codes, at: usize) -> Chunk {
    let unit = 0.125 * block.half(0);
    Chunk::split(codes, SIGNED_ZERO, [unit * odd(block.bits(at, 0, 4)), unit * odd(block.bits(at, 4, 4))])
}

#[inline(always)]
pub fn iq1_s(block: Block, chunk: usize) -> Chunk {
    let extra = usize::from(block.short(34 + 2 * chunk));
    let index = |group: usize| usize::from(block.own[2 + 4 * chunk + group]) | (extra >> (3 * group) & 7) << 8;
    let codes = wide_entries(block, IQ1_LEVELS, index, (extra as u32 >> 15).wrapping_neg());
    Chunk::centred(codes, SIGNED_ZERO, 0.125 * block.half(0) * odd(block.bits(34 + 2 * chunk, 12, 3)))
}

#[inline(always)]
pub fn iq1_m(block: Block, chunk: usize) -> Chunk {
    let extra = |group: usize| usize::from(block.short(32 + 2 * chunk)) >> (4 * group);
    let index = |group: usize| usize::from(block.own[4 * chunk + group]) | (extra(group) & 7) << 8;
    let flags = u32::from_le_bytes(from_fn(|group| (extra(group) as u8 >> 3 & 1).wrapping_neg()));
    // The `f16` unit is spread over the top nibbles of the four words of scales.
    let nibble = |nth: usize| block.bits(48 + 2 * nth, 12, 4) << (4 * nth as u32);
    let unit = 0.125 * widen_f16x4(nibble(0) | nibble(1) | nibble(2) | nibble(3));
    let scale = |half: usize| unit * odd(block.bits(48 + 2 * (chunk / 2), 6 * (chunk % 2) + 3 * half, 3));
    Chunk::split(wide_entries(block, IQ1_LEVELS, index, flags), SIGNED_ZERO, [scale(0), scale(1)])
}

#[inline(always)]
pub fn iq2_xxs(block: Block, chunk: usize) -> Chunk {
    let signs = even_signs(|group| block.word(6 + 8 * chunk) >> (7 * group));
    let codes = wide_entries(block, IQ2_LEVELS, |group| block.own[2 + 8 * chunk + group].into(), signs);
    Chunk::centred(codes, SIGNED_ZERO, 0.125 * block.half(0) * odd(block.bits(6 + 8 * chunk, 28, 4)))
}

#[inline(always)]
pub fn iq2_xs(block: Block, chunk: usize) -> Chunk {
    let code = |group: usize| block.short(2 + 8 * chunk + 2 * group);
    let signs = even_signs(|group| (code(group) >> 9).into());
    iq2_chunk(block, wide_entries(block, IQ2_LEVELS, |group| (code(group) & 511).into(), signs), 66 + chunk)
}

#[inline(always)]
pub fn iq2_s(block: Block, chunk: usize) -> Chunk {
    let high = usize::from(block.own[66 + chunk]);
    let index = |group: usize| usize::from(block.own[2 + 4 * chunk + group]) | (high >> (2 * group) & 3) << 8;
    iq2_chunk(block, wide_entries(block, IQ2_LEVELS, index, block.word(34 + 4 * chunk)), 74 + chunk)
}

#[inline(always)]
pub fn iq3_xxs(block: Block, chunk: usize) -> Chunk {
    let signs = even_signs(|group| block.word(66 + 4 * chunk) >> (7 * group));
    let codes = narrow_entries(block, IQ3_XXS_LEVELS, |nth| block.own[2 + 8 * chunk + nth].into(), signs);
    Chunk::centred(codes, SIGNED_ZERO, 0.25 * block.half(0) * odd(block.bits(66 + 4 * chunk, 28, 4)))
}

#[inline(always)]
pub fn iq3_s(block: Block, chunk: usize) -> Chunk {
    let ninth_bits = usize::from(block.own[66 + chunk]);
    let index = |nth: usize| usize::from(block.own[2 + 8 * chunk + nth]) | (ninth_bits >> nth & 1) << 8;
    let codes = narrow_entries(block, IQ3_S_LEVELS, index, block.word(74 + 4 * chunk));
    Chunk::centred(codes, SIGNED_ZERO, block.half(0) * odd(block.bits(106, 4 * chunk, 4)))
}
