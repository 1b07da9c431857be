//! What a weight type's function is given, and what it gives.
//!
//! Weights are unpacked four rows at a time. A vector of codes is of one row, but a vector of scales has a lane for each
//! row, so that scales too cost one instruction for four. The function is called for each row, and the compiler keeps
//! one copy of the scales.

use bytemuck::pod_read_unaligned;
use wide::{f32x4, i32x4, u8x16};

use super::CHUNK;
use crate::format::widen_f16x4;
use crate::vector::{Line, madd, totals, transpose};

/// The rows that are unpacked together.
pub const ROWS: usize = 4;

/// The blocks at one place of four rows.
#[derive(Clone, Copy)]
pub struct Block<'a> {
    /// The one whose codes are wanted.
    pub own: &'a [u8],
    pub all: [&'a [u8]; ROWS],
    pub book: &'a [u16],
}

impl Block<'_> {
    #[inline(always)]
    pub fn bytes(self, at: usize) -> u8x16 {
        pod_read_unaligned(&self.own[at..at + 16])
    }

    #[inline(always)]
    pub fn short(self, at: usize) -> u16 {
        pod_read_unaligned::<u16>(&self.own[at..at + 2]).to_le()
    }

    #[inline(always)]
    pub fn word(self, at: usize) -> u32 {
        pod_read_unaligned::<u32>(&self.own[at..at + 4]).to_le()
    }

    /// Of each row, a field that starts `first` bits from byte `at`, moved to the top of its lane. Fields that share
    /// 32 bits share their loads.
    #[inline(always)]
    fn raised(self, at: usize, first: usize, width: usize) -> i32x4 {
        let start = ((at + first / 8) / 4 * 4).min(self.own.len() - 4);
        let word = |row: usize| Self { own: self.all[row], ..self }.word(start) as i32;
        i32x4::new([word(0), word(1), word(2), word(3)]) << (32 + 8 * start - 8 * at - first - width) as u32
    }

    /// An unsigned field of each row.
    #[inline(always)]
    pub fn bits(self, at: usize, first: usize, width: usize) -> i32x4 {
        self.raised(at, first, width) >> (32 - width) as u32 & i32x4::splat((1 << width) - 1)
    }

    /// A signed byte of each row.
    #[inline(always)]
    pub fn signed(self, at: usize) -> i32x4 {
        self.raised(at, 0, 8) >> 24
    }

    /// An `f16` of each row.
    #[inline(always)]
    pub fn half(self, at: usize) -> f32x4 {
        widen_f16x4(self.bits(at, 0, 16))
    }
}

/// The codes of a chunk, in two halves.
pub type Codes = [u8x16; 2];

/// Two halves of 16 weights.
pub struct Chunk {
    pub codes: Codes,
    pub scaling: Scaling,
}

impl Chunk {
    #[inline(always)]
    pub fn centred(codes: Codes, zero: f32, scale: f32x4) -> Self {
        Self { codes, scaling: Scaling { zero, scales: [scale; 2], biases: None, is_split: false } }
    }

    #[inline(always)]
    pub fn split(codes: Codes, zero: f32, scales: [f32x4; 2]) -> Self {
        Self { codes, scaling: Scaling { zero, scales, biases: None, is_split: true } }
    }

    #[inline(always)]
    pub fn biased(mut self, biases: [f32x4; 2]) -> Self {
        self.scaling.biases = Some(biases);
        self
    }

    #[inline(always)]
    pub fn affine(codes: Codes, scale: f32x4, bias: f32x4) -> Self {
        Self::centred(codes, 0.0, scale).biased([bias; 2])
    }
}

/// A weight is `(code - zero) * scale + bias`, with the scale and the bias of its half and its row.
pub struct Scaling {
    zero: f32,
    scales: [f32x4; 2],
    biases: Option<[f32x4; 2]>,
    /// Whether the halves may differ in scale or bias. It is a constant of each type.
    pub is_split: bool,
}

impl Scaling {
    /// The weights of some codes of one half, with a row in each lane.
    #[inline(always)]
    pub fn weigh(&self, half: usize, codes: i32x4) -> f32x4 {
        let scaled = (codes.round_float() - self.zero) * self.scales[half];
        self.biases.map_or(scaled, |biases| scaled + biases[half])
    }

    /// Puts the weights of each half and row into one side of a panel.
    #[inline(always)]
    pub fn fill(&self, codes: [[i32x4; ROWS]; 2], lines: &mut [Line<f32>; CHUNK], side: usize) {
        let words = [transpose(codes[0]), transpose(codes[1])];
        for (nth, lines) in lines.as_chunks_mut::<4>().0.iter_mut().enumerate() {
            for (byte, line) in (0..).zip(lines) {
                let codes = words[nth / 4][nth % 4] >> (8u32 * byte) & i32x4::splat(0xff);
                line.as_chunks_mut().0[side % 2] = self.weigh(nth / 4, codes).to_array();
            }
        }
    }

    /// Each row's sum of weights times integers, from the partial sums of codes times them, and their own sum.
    #[inline(always)]
    pub fn total(&self, half: usize, products: [i32x4; ROWS], sum: f32) -> f32x4 {
        let (products, sum) = (totals(products).round_float(), f32x4::splat(sum));
        let centred = if self.zero == 0.0 { products } else { madd(sum, f32x4::splat(-self.zero), products) };
        self.biases.map_or(centred * self.scales[half], |biases| madd(sum, biases[half], centred * self.scales[half]))
    }
}
