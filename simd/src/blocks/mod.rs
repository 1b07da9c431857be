//! Quantised weights. A type has one function, which unpacks a chunk; loads, packing and dot products are built on that.

mod activations;
mod block;
mod books;
mod codes;
mod packed;
mod quantize;

use core::array::from_fn;

use bytemuck::cast;
use wide::{f32x4, i32x4};

pub(crate) use self::activations::Activations;
pub(crate) use self::block::ROWS;
use self::block::{Block, Chunk};
use crate::Format;
use crate::lane::Lane;
use crate::memory::Buffer;
use crate::vector::{Line, madd};

/// The weights in a chunk. Every block is a whole number of chunks.
pub(crate) const CHUNK: usize = 32;

/// A buffer of blocks. A place in it counts weights.
#[derive(Clone, Copy)]
pub(crate) struct Stored<'a> {
    pub format: Format,
    pub buffer: Buffer<'a>,
    pub book: &'a [u16],
}

pub(crate) fn has_book(format: Format) -> bool {
    use Format::*;
    matches!(format, IQ1_S | IQ1_M | IQ2_XXS | IQ2_XS | IQ2_S | IQ3_XXS | IQ3_S)
}

/// Whether a dot product has code for each chunk of a block, whose shifts and offsets are then constants. Only the
/// types of most files are worth the download.
const fn is_unrolled(format: Format) -> bool {
    matches!(format, Format::Q4_K | Format::Q5_K | Format::Q6_K)
}

/// Calls a method of a type's [`Unpacker`]. The table has the chunks and the bytes in a block.
macro_rules! with_unpacker {
    ($stored:ident.$method:ident($($argument:expr),*)) => {
        with_unpacker!($stored.$method($($argument),*) for
            Q4_0 1 18 packed::q4_0, Q4_1 1 20 packed::q4_1, Q5_0 1 22 packed::q5_0, Q5_1 1 24 packed::q5_1,
            Q8_0 1 34 packed::q8_0, Q1_0 4 18 packed::q1_0, TQ1_0 8 54 packed::tq1_0, TQ2_0 8 66 packed::tq2_0,
            Q2_K 8 84 packed::q2_k, Q3_K 8 110 packed::q3_k, Q4_K 8 144 packed::q4_k, Q5_K 8 176 packed::q5_k,
            Q6_K 8 210 packed::q6_k, IQ4_NL 1 18 packed::iq4_nl, IQ4_XS 8 136 packed::iq4_xs,
            MXFP4 1 17 packed::mxfp4, NVFP4 2 36 packed::nvfp4,
            IQ1_S 8 50 books::iq1_s, IQ1_M 8 56 books::iq1_m, IQ2_XXS 8 66 books::iq2_xxs, IQ2_XS 8 74 books::iq2_xs,
            IQ2_S 8 82 books::iq2_s, IQ3_XXS 8 98 books::iq3_xxs, IQ3_S 8 110 books::iq3_s)
    };
    ($stored:ident.$method:ident $arguments:tt for $($format:ident $chunks:literal $bytes:literal $unpack:path),+) => {
        match $stored.format {
            $(Format::$format => Unpacker::<$chunks, $bytes, { is_unrolled(Format::$format) }, _>(
                $stored,
                #[inline(always)] |block: Block, chunk| $unpack(block, chunk),
            ).$method $arguments,)+
            _ => unreachable!("a plain type has no blocks"),
        }
    };
}

impl Stored<'_> {
    /// Decodes weights that are one stride apart.
    pub fn load<T: Lane>(self, mut place: usize, stride: usize, mut values: &mut [T]) {
        let mut weights = [[0.0; CHUNK]; 8];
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

    /// Decodes whole blocks of four rows into one side of each line of a panel.
    pub fn pack(self, places: [usize; ROWS], panel: &mut [Line<f32>], side: usize) {
        with_unpacker!(self.pack(places, panel, side))
    }

    /// The dot products of whole blocks of four rows with as many activations.
    pub fn dot(self, places: [usize; ROWS], x: &[Activations]) -> [f32; ROWS] {
        with_unpacker!(self.dot(places, x))
    }
}

struct Unpacker<'a, const CHUNKS: usize, const BYTES: usize, const IS_UNROLLED: bool, F>(Stored<'a>, F);

impl<'a, const CHUNKS: usize, const BYTES: usize, const IS_UNROLLED: bool, F: Fn(Block, usize) -> Chunk>
    Unpacker<'a, CHUNKS, BYTES, IS_UNROLLED, F>
{
    #[inline(always)]
    fn unpack(&self, all: [&[u8]; ROWS], row: usize, chunk: usize) -> Chunk {
        self.1(Block { own: all[row], all, book: self.0.book }, chunk)
    }

    /// The first `count` blocks from each of four places.
    #[inline(always)]
    fn blocks(&self, places: [usize; ROWS], count: usize) -> impl Iterator<Item = [&'a [u8]; ROWS]> {
        let row = |row: usize| self.0.buffer.slice::<[u8; BYTES]>(places[row] / (CHUNKS * CHUNK), count);
        let rows = row(0).iter().zip(row(1)).zip(row(2)).zip(row(3));
        rows.map(|(((a, b), c), d)| [&a[..], b, c, d])
    }

    #[inline(never)]
    fn decode(self, first_chunk: usize, weights: &mut [[f32; CHUNK]]) {
        for (chunk, weights) in (first_chunk..).zip(weights) {
            let block: &[u8; BYTES] = &self.0.buffer.slice(chunk / CHUNKS, 1)[0];
            let chunk = self.unpack([block; ROWS], 0, chunk % CHUNKS);
            let codes: [[u8; 4]; CHUNK / 4] = cast(chunk.codes);
            let four = |nth: usize| chunk.scaling.weigh(nth / 4, i32x4::new(codes[nth].map(i32::from)));
            *weights = cast::<[f32x4; CHUNK / 4], _>(from_fn(four));
        }
    }

    #[inline(never)]
    fn pack(self, places: [usize; ROWS], panel: &mut [Line<f32>], side: usize) {
        let panel = panel.as_chunks_mut::<CHUNK>().0.as_chunks_mut::<CHUNKS>().0;
        for (blocks, lines) in self.blocks(places, panel.len()).zip(panel) {
            for (chunk, lines) in lines.iter_mut().enumerate() {
                let mut codes = [[i32x4::ZERO; 2]; ROWS];
                for (row, codes) in codes.iter_mut().enumerate() {
                    *codes = cast(self.unpack(blocks, row, chunk).codes);
                }
                self.unpack(blocks, 0, chunk).scaling.fill(by_half(codes), lines, side);
            }
        }
    }

    #[inline(never)]
    fn dot(self, places: [usize; ROWS], x: &[Activations]) -> [f32; ROWS] {
        let (x, mut sums) = (x.as_chunks::<CHUNKS>().0, f32x4::ZERO);
        for (blocks, x) in self.blocks(places, x.len()).zip(x) {
            macro_rules! unrolled {
                ($($chunk:literal)+) => {$(sums = self.add_products(sums, blocks, $chunk, &x[$chunk % CHUNKS]);)+};
            }
            if IS_UNROLLED {
                unrolled!(0 1 2 3 4 5 6 7);
            } else {
                for (chunk, x) in x.iter().enumerate() {
                    sums = self.add_products(sums, blocks, chunk, x);
                }
            }
        }
        sums.to_array()
    }

    #[inline(always)]
    fn add_products(&self, sums: f32x4, blocks: [&[u8]; ROWS], chunk: usize, x: &Activations) -> f32x4 {
        let (scaling, mut products) = (self.unpack(blocks, 0, chunk).scaling, [[i32x4::ZERO; 2]; ROWS]);
        for (row, products) in products.iter_mut().enumerate() {
            let [low, high] = x.products(self.unpack(blocks, row, chunk).codes);
            *products = if scaling.is_split { [low, high] } else { [low + high, high] };
        }
        let ([first, second], step) = (by_half(products), f32x4::splat(x.step));
        if !scaling.is_split {
            return madd(scaling.total(0, first, x.total), step, sums);
        }
        let sums = madd(scaling.total(0, first, x.half_totals[0]), step, sums);
        madd(scaling.total(1, second, x.half_totals[1]), step, sums)
    }
}

#[inline(always)]
fn by_half([a, b, c, d]: [[i32x4; 2]; ROWS]) -> [[i32x4; ROWS]; 2] {
    [[a[0], b[0], c[0], d[0]], [a[1], b[1], c[1], d[1]]]
}
