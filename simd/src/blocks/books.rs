//! The types whose codes name entries of a code book. An entry is 16 bits: the ranks of eight weights in 2 bits each,
//! or of four in 4 bits. A chunk is four groups of eight weights.

use core::array::from_fn;

use bytemuck::cast;
use wide::u8x16;

use super::{Chunk, half, short, word};
use crate::format::widen_f16;

const IQ2_MAGNITUDES: [u8; 4] = [8, 25, 43, 0];
const IQ3_XXS_MAGNITUDES: [u8; 8] = [4, 12, 20, 28, 36, 44, 52, 62];
const IQ3_S_MAGNITUDES: [u8; 8] = [1, 3, 5, 7, 9, 11, 13, 15];
/// Above every magnitude, so that codes are not negative.
const ZERO: u8 = 64;
/// The 1-bit types count in eighths from -9/8.
const IQ1_ZERO: f32 = 9.0;

#[inline(always)]
fn in_groups(group: impl Fn(usize) -> [u8; 8]) -> [u8x16; 2] {
    cast::<[[u8; 8]; 4], _>(from_fn(group))
}

#[inline(always)]
fn signed(magnitudes: [u8; 8], signs: u8) -> [u8; 8] {
    from_fn(|lane| if signs >> lane & 1 == 0 { ZERO + magnitudes[lane] } else { ZERO - magnitudes[lane] })
}

/// Eight signs from the low seven bits: the eighth makes the count of minus signs even.
#[inline(always)]
fn even_signs(bits: u32) -> u8 {
    (bits & 127 | (bits & 127).count_ones() << 7) as u8
}

/// The odd multiplier that the low four bits stand for.
#[inline(always)]
fn odd_factor(bits: u32) -> f32 {
    (2 * (bits & 15) + 1) as f32
}

/// Ranks stand for -1, 0 and 1. The whole group is then moved by an eighth.
#[inline(always)]
fn iq1_group(entry: u16, is_down: bool) -> [u8; 8] {
    from_fn(|lane| 8 * (entry >> (2 * lane) & 3) as u8 + if is_down { 0 } else { 2 })
}

#[inline(always)]
fn iq2_group(entry: u16, signs: u8) -> [u8; 8] {
    signed(from_fn(|lane| IQ2_MAGNITUDES[usize::from(entry >> (2 * lane) & 3)]), signs)
}

#[inline(always)]
fn iq3_group(magnitudes: [u8; 8], entries: [u16; 2], signs: u8) -> [u8; 8] {
    signed(from_fn(|lane| magnitudes[usize::from(entries[lane / 4] >> (4 * (lane % 4)) & 7)]), signs)
}

/// A chunk of IQ2_XS or IQ2_S, whose halves have a nibble of scale each.
#[inline(always)]
fn iq2_chunk(codes: [u8x16; 2], factor: f32, nibbles: u8) -> Chunk {
    Chunk::split(codes, ZERO.into(), [nibbles, nibbles >> 4].map(|bits| 0.125 * factor * odd_factor(bits.into())))
}

#[inline(always)]
pub fn iq1_s(block: &[u8; 50], chunk: usize, book: &[u16]) -> Chunk {
    let extra = usize::from(short(block, 34 + 2 * chunk));
    let entry = |group: usize| book[usize::from(block[2 + 4 * chunk + group]) | (extra >> (3 * group) & 7) << 8];
    let scale = 0.125 * half(block, 0) * odd_factor(extra as u32 >> 12 & 7);
    Chunk::centred(in_groups(|group| iq1_group(entry(group), extra >> 15 == 1)), IQ1_ZERO, scale)
}

#[inline(always)]
pub fn iq1_m(block: &[u8; 56], chunk: usize, book: &[u16]) -> Chunk {
    let codes = in_groups(|group| {
        let extra = usize::from(short(block, 32 + 2 * chunk)) >> (4 * group);
        iq1_group(book[usize::from(block[4 * chunk + group]) | (extra & 7) << 8], extra & 8 != 0)
    });
    // The `f16` factor is spread over the top nibbles of the four words of scales.
    let factor = widen_f16((0..4).fold(0, |bits, nth| bits | short(block, 48 + 2 * nth) >> 12 << (4 * nth)));
    let steps = u32::from(short(block, 48 + 2 * (chunk / 2))) >> (6 * (chunk % 2));
    Chunk::split(codes, IQ1_ZERO, [steps, steps >> 3].map(|steps| 0.125 * factor * odd_factor(steps & 7)))
}

#[inline(always)]
pub fn iq2_xxs(block: &[u8; 66], chunk: usize, book: &[u16]) -> Chunk {
    let (at, extra) = (2 + 8 * chunk, word(block, 6 + 8 * chunk));
    let codes = in_groups(|group| iq2_group(book[usize::from(block[at + group])], even_signs(extra >> (7 * group))));
    Chunk::centred(codes, ZERO.into(), 0.125 * half(block, 0) * odd_factor(extra >> 28))
}

#[inline(always)]
pub fn iq2_xs(block: &[u8; 74], chunk: usize, book: &[u16]) -> Chunk {
    let codes = in_groups(|group| {
        let code = short(block, 2 + 8 * chunk + 2 * group);
        iq2_group(book[usize::from(code & 511)], even_signs(u32::from(code >> 9)))
    });
    iq2_chunk(codes, half(block, 0), block[66 + chunk])
}

#[inline(always)]
pub fn iq2_s(block: &[u8; 82], chunk: usize, book: &[u16]) -> Chunk {
    let codes = in_groups(|group| {
        let (at, high) = (4 * chunk + group, usize::from(block[66 + chunk] >> (2 * group) & 3));
        iq2_group(book[usize::from(block[2 + at]) | high << 8], block[34 + at])
    });
    iq2_chunk(codes, half(block, 0), block[74 + chunk])
}

#[inline(always)]
pub fn iq3_xxs(block: &[u8; 98], chunk: usize, book: &[u16]) -> Chunk {
    let extra = word(block, 66 + 4 * chunk);
    let entry = |nth: usize| book[usize::from(block[2 + 8 * chunk + nth])];
    let codes = in_groups(|group| {
        iq3_group(IQ3_XXS_MAGNITUDES, [entry(2 * group), entry(2 * group + 1)], even_signs(extra >> (7 * group)))
    });
    Chunk::centred(codes, ZERO.into(), 0.25 * half(block, 0) * odd_factor(extra >> 28))
}

#[inline(always)]
pub fn iq3_s(block: &[u8; 110], chunk: usize, book: &[u16]) -> Chunk {
    let ninth_bits = usize::from(block[66 + chunk]);
    let entry = |nth: usize| book[usize::from(block[2 + 8 * chunk + nth]) | (ninth_bits >> nth & 1) << 8];
    let codes = in_groups(|group| {
        iq3_group(IQ3_S_MAGNITUDES, [entry(2 * group), entry(2 * group + 1)], block[74 + 4 * chunk + group])
    });
    Chunk::centred(codes, ZERO.into(), half(block, 0) * odd_factor(word(block, 106) >> (4 * chunk)))
}
