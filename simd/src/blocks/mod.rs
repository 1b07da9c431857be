//! Quantised weights. A type has one function, which unpacks a chunk; loads and dot products are built on that.

mod activations;
mod books;
mod packed;
mod quantize;

use bytemuck::cast;
use wide::{f32x4, i16x8, u8x16};

pub(crate) use self::activations::Activations;
use crate::Format;
use crate::format::widen_f16;
use crate::lane::Lane;
use crate::memory::Buffer;

/// The weights in a chunk. Every block is a whole number of chunks.
pub(crate) const CHUNK: usize = 32;

/// Two halves of 16 weights, each of which is `(code - zero) * scale + bias`.
struct Chunk {
    codes: [u8x16; 2],
    zero: f32,
    scales: [f32; 2],
    biases: [f32; 2],
    /// Whether the halves may differ in scale or bias. It is a constant of each type.
    is_split: bool,
}

impl Chunk {
    #[inline(always)]
    fn centred(codes: [u8x16; 2], zero: f32, scale: f32) -> Self {
        // Adding -0 changes no float, so the compiler drops it.
        Self { codes, zero, scales: [scale; 2], biases: [-0.0; 2], is_split: false }
    }

    #[inline(always)]
    fn split(codes: [u8x16; 2], zero: f32, scales: [f32; 2]) -> Self {
        Self { scales, is_split: true, ..Self::centred(codes, zero, 0.0) }
    }

    #[inline(always)]
    fn affine(codes: [u8x16; 2], scale: f32, bias: f32) -> Self {
        Self { biases: [bias; 2], ..Self::centred(codes, 0.0, scale) }
    }

    #[inline(always)]
    fn weights(&self) -> [f32; CHUNK] {
        let mut weights = [[0.0; CHUNK / 2]; 2];
        for (half, weights) in weights.iter_mut().enumerate() {
            for (weight, code) in weights.iter_mut().zip(self.codes[half].to_array()) {
                *weight = (f32::from(code) - self.zero) * self.scales[half] + self.biases[half];
            }
        }
        cast(weights)
    }

    /// Adds the dot product with some activations to the sum of `lanes` and `rest`.
    #[inline(always)]
    fn multiply(&self, x: &Activations, lanes: &mut f32x4, rest: &mut f32) {
        let steps: [i16x8; 4] = cast(x.steps);
        let products = |half: usize| {
            let codes = self.codes[half];
            i16x8::from_u8x16_low(codes).dot(steps[2 * half]) + i16x8::from_u8x16_high(codes).dot(steps[2 * half + 1])
        };
        let offset =
            |half: usize| self.biases[half] - if self.zero == 0.0 { 0.0 } else { self.zero * self.scales[half] };
        if self.is_split {
            *lanes +=
                (products(0).round_float() * self.scales[0] + products(1).round_float() * self.scales[1]) * x.step;
            *rest += offset(0) * x.half_sums[0] + offset(1) * x.half_sums[1];
        } else {
            *lanes += (products(0) + products(1)).round_float() * (self.scales[0] * x.step);
            *rest += offset(0) * x.sum;
        }
    }
}

/// A buffer of blocks, and an element of it.
#[derive(Clone, Copy)]
pub(crate) struct Stored<'a> {
    pub format: Format,
    pub buffer: Buffer<'a>,
    pub book: &'a [u16],
    pub place: usize,
}

pub(crate) fn has_book(format: Format) -> bool {
    use Format::*;
    matches!(format, IQ1_S | IQ1_M | IQ2_XXS | IQ2_XS | IQ2_S | IQ3_XXS | IQ3_S)
}

/// Calls a method with the chunks in a block of a type, and its function.
macro_rules! with_unpacker {
    ($stored:ident.$method:ident($($argument:expr),*)) => {
        with_unpacker!($stored.$method($($argument),*) for
            Q4_0 1 packed::q4_0, Q4_1 1 packed::q4_1, Q5_0 1 packed::q5_0, Q5_1 1 packed::q5_1, Q8_0 1 packed::q8_0,
            Q2_K 8 packed::q2_k, Q3_K 8 packed::q3_k, Q4_K 8 packed::q4_k, Q5_K 8 packed::q5_k, Q6_K 8 packed::q6_k,
            Q1_0 4 packed::q1_0, TQ1_0 8 packed::tq1_0, TQ2_0 8 packed::tq2_0,
            IQ4_NL 1 packed::iq4_nl, IQ4_XS 8 packed::iq4_xs, MXFP4 1 packed::mxfp4, NVFP4 2 packed::nvfp4,
            IQ1_S 8 books::iq1_s, IQ1_M 8 books::iq1_m, IQ2_XXS 8 books::iq2_xxs, IQ2_XS 8 books::iq2_xs,
            IQ2_S 8 books::iq2_s, IQ3_XXS 8 books::iq3_xxs, IQ3_S 8 books::iq3_s)
    };
    ($stored:ident.$method:ident $arguments:tt for $($format:ident $chunks:literal $unpack:path),+) => {
        match $stored.format {
            $(Format::$format => Unpacker::<$chunks, _>($stored, #[inline(always)] |block: &_, chunk, book: &_| $unpack(block, chunk, book)).$method $arguments,)+
            _ => unreachable!("a plain type has no blocks"),
        }
    };
}

impl Stored<'_> {
    /// Decodes weights that are one stride apart.
    pub fn load<T: Lane>(self, stride: usize, mut values: &mut [T]) {
        let (mut place, mut weights) = (self.place, [[0.0; CHUNK]; 8]);
        while !values.is_empty() {
            let (first, skipped) = (place / CHUNK, place % CHUNK);
            let chunks = (skipped + (values.len() - 1) * stride + 1).div_ceil(CHUNK);
            let chunks = if stride < CHUNK { chunks.min(weights.len()) } else { 1 };
            self.decode(first, &mut weights[..chunks]);
            let weights = &weights[..chunks].as_flattened()[skipped..];
            let count = if stride == 0 { values.len() } else { weights.len().div_ceil(stride).min(values.len()) };
            let (run, rest) = values.split_at_mut(count);
            match stride {
                1 => run.iter_mut().zip(weights).for_each(|(value, &weight)| *value = T::from_f32(weight)),
                _ => run.iter_mut().enumerate().for_each(|(nth, value)| *value = T::from_f32(weights[nth * stride])),
            }
            (place, values) = (place + count * stride, rest);
        }
    }

    fn decode(self, first_chunk: usize, weights: &mut [[f32; CHUNK]]) {
        with_unpacker!(self.decode(first_chunk, weights))
    }

    /// The dot product of whole blocks with as many activations.
    pub fn dot(self, x: &[Activations]) -> f32 {
        with_unpacker!(self.dot(x))
    }
}

struct Unpacker<'a, const CHUNKS: usize, F>(Stored<'a>, F);

impl<const CHUNKS: usize, F> Unpacker<'_, CHUNKS, F> {
    #[inline(never)]
    fn decode<const BYTES: usize>(self, first_chunk: usize, weights: &mut [[f32; CHUNK]])
    where
        F: Fn(&[u8; BYTES], usize, &[u16]) -> Chunk,
    {
        let Self(Stored { buffer, book, .. }, unpack) = self;
        for (chunk, weights) in (first_chunk..).zip(weights) {
            *weights = unpack(&buffer.slice(chunk / CHUNKS, 1)[0], chunk % CHUNKS, book).weights();
        }
    }

    #[inline(never)]
    fn dot<const BYTES: usize>(self, x: &[Activations]) -> f32
    where
        F: Fn(&[u8; BYTES], usize, &[u16]) -> Chunk,
    {
        let Self(Stored { buffer, book, place, .. }, unpack) = self;
        let (x, mut lanes, mut rest) = (x.as_chunks::<CHUNKS>().0, f32x4::ZERO, 0.0);
        for (block, x) in buffer.slice(place / (CHUNKS * CHUNK), x.len()).iter().zip(x) {
            // Unrolled, so that each chunk's shifts and offsets are constants.
            macro_rules! chunks {
                ($($chunk:literal)+) => {$(
                    if let Some(x) = x.get($chunk) {
                        unpack(block, $chunk, book).multiply(x, &mut lanes, &mut rest);
                    }
                )+};
            }
            chunks!(0 1 2 3 4 5 6 7);
        }
        lanes.reduce_add() + rest
    }
}

/// The little-endian 16 bits at a byte.
#[inline(always)]
fn short(block: &[u8], at: usize) -> u16 {
    bytemuck::pod_read_unaligned::<u16>(&block[at..at + 2]).to_le()
}

/// The little-endian 32 bits at a byte.
#[inline(always)]
fn word(block: &[u8], at: usize) -> u32 {
    bytemuck::pod_read_unaligned::<u32>(&block[at..at + 4]).to_le()
}

/// For the sign and exponent of an `f16`: what a step of its fraction is worth, and its value with no fraction.
static HALF_RANGES: [[f32; 2]; 64] = {
    let (mut ranges, mut top) = ([[0.0; 2]; 64], 0);
    while top < 64 {
        let (base, next) = (widen_f16(top << 10), widen_f16(top << 10 | 1));
        ranges[top as usize] = [if base.is_finite() { next - base } else { 0.0 }, base];
        top += 1;
    }
    ranges
};

/// The `f16` scale at a byte, in a third of the instructions of [`widen_f16`]. NaN counts as infinite.
#[inline(always)]
fn half(block: &[u8], at: usize) -> f32 {
    let bits = short(block, at);
    let [step, base] = HALF_RANGES[usize::from(bits >> 10)];
    f32::from(bits & 0x3ff) * step + base
}
