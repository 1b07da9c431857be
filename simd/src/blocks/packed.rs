//! The types whose codes are fields of bits. Each function takes a block, the number of a chunk, and an unused book.

use core::array::from_fn;

use bytemuck::cast;
use wide::{i8x16, u8x16, u16x8};

use super::{Chunk, half, short, word};
use crate::format::widen_f16;

type Codes = [u8x16; 2];

pub const IQ4_LEVELS: [i8; 16] = [-127, -104, -83, -65, -49, -35, -22, -10, 1, 13, 25, 38, 53, 69, 89, 113];
/// Twice the values of E2M1.
const FP4_LEVELS: [i8; 16] = [0, 1, 2, 3, 4, 6, 8, 12, 0, -1, -2, -3, -4, -6, -8, -12];
/// What a signed byte stands for once its top bit is flipped.
const SIGNED_ZERO: f32 = 128.0;

#[inline(always)]
fn bytes(block: &[u8], at: usize) -> u8x16 {
    bytemuck::pod_read_unaligned(&block[at..at + 16])
}

/// The `width` bits from bit `first` of each byte.
#[inline(always)]
fn field(bytes: u8x16, first: usize, width: usize) -> u8x16 {
    cast::<u16x8, u8x16>(cast::<u8x16, u16x8>(bytes) >> first as u32) & u8x16::splat((1 << width) - 1)
}

/// One field of each of 32 bytes.
#[inline(always)]
fn fields(block: &[u8], at: usize, first: usize, width: usize) -> Codes {
    [field(bytes(block, at), first, width), field(bytes(block, at + 16), first, width)]
}

/// The low nibbles of 16 bytes, and then the high ones.
#[inline(always)]
fn nibbles(block: &[u8], at: usize) -> Codes {
    [field(bytes(block, at), 0, 4), field(bytes(block, at), 4, 4)]
}

/// One bit to a byte.
#[inline(always)]
fn spread(bits: u32) -> Codes {
    let own_bit: u8x16 = cast([0x8040_2010_0804_0201u64.to_le(); 2]);
    let half = |bits: u32| {
        let copies = |byte: u32| u64::from(byte & 0xff) * 0x0101_0101_0101_0101;
        (cast::<_, u8x16>([copies(bits), copies(bits >> 8)]) & own_bit).min(u8x16::splat(1))
    };
    [half(bits), half(bits >> 16)]
}

/// Puts `high` above the `width` bits of `low`.
#[inline(always)]
fn joined(low: Codes, high: Codes, width: u32) -> Codes {
    let half = |half: usize| low[half] | cast::<u16x8, u8x16>(cast::<u8x16, u16x8>(high[half]) << width);
    [half(0), half(1)]
}

#[inline(always)]
fn unsigned(signed: u8x16) -> u8x16 {
    signed ^ u8x16::splat(0x80)
}

/// The level that each nibble names, about `SIGNED_ZERO`.
#[inline(always)]
fn levels(table: [i8; 16], nibbles: Codes) -> Codes {
    let table: i8x16 = cast(unsigned(cast(table)));
    [cast(table.swizzle_relaxed(cast(nibbles[0]))), cast(table.swizzle_relaxed(cast(nibbles[1])))]
}

#[inline(always)]
pub fn q4_0(block: &[u8; 18], _: usize, _: &[u16]) -> Chunk {
    Chunk::centred(nibbles(block, 2), 8.0, half(block, 0))
}

#[inline(always)]
pub fn q4_1(block: &[u8; 20], _: usize, _: &[u16]) -> Chunk {
    Chunk::affine(nibbles(block, 4), half(block, 0), half(block, 2))
}

#[inline(always)]
pub fn q5_0(block: &[u8; 22], _: usize, _: &[u16]) -> Chunk {
    Chunk::centred(joined(nibbles(block, 6), spread(word(block, 2)), 4), 16.0, half(block, 0))
}

#[inline(always)]
pub fn q5_1(block: &[u8; 24], _: usize, _: &[u16]) -> Chunk {
    Chunk::affine(joined(nibbles(block, 8), spread(word(block, 4)), 4), half(block, 0), half(block, 2))
}

#[inline(always)]
pub fn q8_0(block: &[u8; 34], _: usize, _: &[u16]) -> Chunk {
    Chunk::centred([unsigned(bytes(block, 2)), unsigned(bytes(block, 18))], SIGNED_ZERO, half(block, 0))
}

#[inline(always)]
pub fn q1_0(block: &[u8; 18], chunk: usize, _: &[u16]) -> Chunk {
    Chunk::centred(spread(word(block, 2 + 4 * chunk)), 0.5, 2.0 * half(block, 0))
}

/// Four chunks share 32 bytes.
#[inline(always)]
fn two_bits(block: &[u8], at: usize, chunk: usize) -> Codes {
    fields(block, at + 32 * (chunk / 4), 2 * (chunk % 4), 2)
}

#[inline(always)]
pub fn q2_k(block: &[u8; 84], chunk: usize, _: &[u16]) -> Chunk {
    let steps = [block[2 * chunk], block[2 * chunk + 1]];
    let scales = steps.map(|steps| half(block, 80) * f32::from(steps & 15));
    let biases = steps.map(|steps| -half(block, 82) * f32::from(steps >> 4));
    Chunk { biases, ..Chunk::split(two_bits(block, 16, chunk), 0.0, scales) }
}

#[inline(always)]
pub fn q3_k(block: &[u8; 110], chunk: usize, _: &[u16]) -> Chunk {
    let scale = |nth: usize| {
        let (low, high) = (block[96 + nth % 8] >> (4 * (nth / 8)) & 15, block[104 + nth % 4] >> (2 * (nth / 4)) & 3);
        half(block, 108) * (f32::from(low | high << 4) - 32.0)
    };
    let codes = joined(two_bits(block, 32, chunk), fields(block, 0, chunk, 1), 2);
    Chunk::split(codes, 4.0, [scale(2 * chunk), scale(2 * chunk + 1)])
}

/// A chunk of Q4_K or Q5_K. The first four keep the 6 bits of a scale in one byte; the others keep 4 in the last
/// four bytes, and 2 above those six.
#[inline(always)]
fn k_chunk(block: &[u8], chunk: usize, codes: Codes) -> Chunk {
    let steps = |at: usize, shift: u32| match chunk {
        0..4 => block[at + chunk] & 63,
        _ => block[8 + chunk] >> shift & 15 | block[at + chunk - 4] >> 6 << 4,
    };
    Chunk::affine(codes, half(block, 0) * f32::from(steps(4, 0)), -half(block, 2) * f32::from(steps(8, 4)))
}

#[inline(always)]
pub fn q4_k(block: &[u8; 144], chunk: usize, _: &[u16]) -> Chunk {
    k_chunk(block, chunk, fields(block, 16 + 32 * (chunk / 2), 4 * (chunk % 2), 4))
}

#[inline(always)]
pub fn q5_k(block: &[u8; 176], chunk: usize, _: &[u16]) -> Chunk {
    let low = fields(block, 48 + 32 * (chunk / 2), 4 * (chunk % 2), 4);
    k_chunk(block, chunk, joined(low, fields(block, 16, chunk, 1), 4))
}

#[inline(always)]
pub fn q6_k(block: &[u8; 210], chunk: usize, _: &[u16]) -> Chunk {
    let low = fields(block, 64 * (chunk / 4) + 32 * (chunk % 2), 2 * (chunk & 2), 4);
    let scale = |nth: usize| half(block, 208) * f32::from(block[192 + 2 * chunk + nth] as i8);
    Chunk::split(joined(low, two_bits(block, 128, chunk), 4), 32.0, [scale(0), scale(1)])
}

/// A byte is a fraction of 256 with five base-3 digits, or in the last four bytes four.
#[inline(always)]
pub fn tq1_0(block: &[u8; 54], chunk: usize, _: &[u16]) -> Chunk {
    const POWERS: [u8; 5] = [1, 3, 9, 27, 81];
    let digit = |at: usize, nth: usize| ((u16::from(block[at].wrapping_mul(POWERS[nth])) * 3) >> 8) as u8;
    let run = |run: usize| match run {
        0..10 => from_fn(|lane| digit(16 * (run % 2) + lane, run / 2)),
        10..15 => from_fn(|lane| digit(32 + lane, run - 10)),
        _ => from_fn(|lane| digit(48 + lane % 4, lane / 4)),
    };
    Chunk::centred([u8x16::new(run(2 * chunk)), u8x16::new(run(2 * chunk + 1))], 1.0, half(block, 52))
}

#[inline(always)]
pub fn tq2_0(block: &[u8; 66], chunk: usize, _: &[u16]) -> Chunk {
    Chunk::centred(two_bits(block, 0, chunk), 1.0, half(block, 64))
}

#[inline(always)]
pub fn iq4_nl(block: &[u8; 18], _: usize, _: &[u16]) -> Chunk {
    Chunk::centred(levels(IQ4_LEVELS, nibbles(block, 2)), SIGNED_ZERO, half(block, 0))
}

#[inline(always)]
pub fn iq4_xs(block: &[u8; 136], chunk: usize, _: &[u16]) -> Chunk {
    let steps = word(block, 4) >> (4 * chunk) & 15 | u32::from(short(block, 2) >> (2 * chunk) & 3) << 4;
    let scale = half(block, 0) * (steps as f32 - 32.0);
    Chunk::centred(levels(IQ4_LEVELS, nibbles(block, 8 + 16 * chunk)), SIGNED_ZERO, scale)
}

#[inline(always)]
pub fn mxfp4(block: &[u8; 17], _: usize, _: &[u16]) -> Chunk {
    let exponent = u32::from(block[0]);
    let half_scale = f32::from_bits(if exponent < 2 { 1 << (21 + exponent) } else { (exponent - 1) << 23 });
    Chunk::centred(levels(FP4_LEVELS, nibbles(block, 1)), SIGNED_ZERO, half_scale)
}

#[inline(always)]
pub fn nvfp4(block: &[u8; 36], chunk: usize, _: &[u16]) -> Chunk {
    // E4M3 has the fields of an `f16` with an exponent bias that is 8 lower. Its NaN counts as zero.
    let half_scale = |byte: u8| if byte == 127 { 0.0 } else { 128.0 * widen_f16(u16::from(byte & 127) << 7) };
    // Each half has 8 bytes of its own.
    let [low, high]: [[u64; 2]; 2] = cast(nibbles(block, 4 + 16 * chunk));
    let codes = levels(FP4_LEVELS, cast([low[0], high[0], low[1], high[1]]));
    Chunk::split(codes, SIGNED_ZERO, [half_scale(block[2 * chunk]), half_scale(block[2 * chunk + 1])])
}
