//! Quantises blocks of one chunk, to the bytes that ggml's reference quantisers give.

use super::packed::IQ4_LEVELS;
use super::{CHUNK, Stored};
use crate::Format;
use crate::format::narrow_f16;
use crate::lane::Lane;

type Values = [f32; CHUNK];
type Codes = [u8; CHUNK];

/// ggml stores a block of IQ4_NL whose values are all below this as zeros.
const IQ4_SMALLEST_PEAK: f32 = 1e-15;

impl Format {
    /// The block types that kernels can store floats as.
    pub const QUANTIZABLE: [Self; 6] = [Self::Q8_0, Self::Q4_0, Self::Q4_1, Self::Q5_0, Self::Q5_1, Self::IQ4_NL];
}

impl Stored<'_> {
    pub fn store<T: Lane>(self, place: usize, values: &[T]) {
        for (block, values) in (place / CHUNK..).zip(values.as_chunks::<CHUNK>().0) {
            let x = &values.map(T::to_f32);
            let put = |parts: &[&[u8]]| {
                let size = parts.iter().map(|part| part.len()).sum();
                self.buffer.fill(block * size, size, |stored: &mut [u8]| {
                    stored.iter_mut().zip(parts.iter().copied().flatten()).for_each(|(stored, &byte)| *stored = byte);
                });
            };
            let (factors, codes) = match self.format {
                Format::Q8_0 => signed(x),
                Format::Q4_0 => centred(x, 4),
                Format::Q5_0 => centred(x, 5),
                Format::Q4_1 => affine(x, 4),
                Format::Q5_1 => affine(x, 5),
                Format::IQ4_NL => levelled(x),
                _ => unreachable!("the type has no quantiser"),
            };
            let [scale, minimum] = factors.map(|factor| narrow_f16(factor).to_le_bytes());
            let nibbles: [u8; CHUNK / 2] = core::array::from_fn(|at| codes[at] & 15 | codes[at + CHUNK / 2] << 4);
            let fifth_bits = codes.iter().rfold(0, |bits, code| bits << 1 | u32::from(code >> 4 & 1)).to_le_bytes();
            match self.format {
                Format::Q8_0 => put(&[&scale, &codes]),
                Format::Q4_1 => put(&[&scale, &minimum, &nibbles]),
                Format::Q5_0 => put(&[&scale, &fifth_bits, &nibbles]),
                Format::Q5_1 => put(&[&scale, &minimum, &fifth_bits, &nibbles]),
                _ => put(&[&scale, &nibbles]),
            }
        }
    }
}

/// The first value of the largest magnitude, with its sign.
fn peak(x: &Values) -> f32 {
    x.iter().copied().fold(0.0, |peak, value| if value.abs() > peak.abs() { value } else { peak })
}

/// ggml multiplies by an inverse, which rounds differently from a division.
fn in_steps(x: &Values, minimum: f32, scale: f32) -> Values {
    let inverse = if scale == 0.0 { 0.0 } else { scale.recip() };
    x.map(|value| (value - minimum) * inverse)
}

// Each of these gives the scale, the minimum and the codes.

fn signed(x: &Values) -> ([f32; 2], Codes) {
    let scale = peak(x).abs() / f32::from(i8::MAX);
    ([scale, 0.0], in_steps(x, 0.0, scale).map(|steps| libm::roundf(steps) as i8 as u8))
}

fn centred(x: &Values, bits: u32) -> ([f32; 2], Codes) {
    let (top, zero) = ((1 << bits) - 1, f32::from(1u8 << (bits - 1)));
    let scale = peak(x) / -zero;
    ([scale, 0.0], in_steps(x, 0.0, scale).map(|steps| ((steps + (zero + 0.5)) as u8).min(top)))
}

fn affine(x: &Values, bits: u32) -> ([f32; 2], Codes) {
    let top: u8 = (1 << bits) - 1;
    let (minimum, maximum) = x.iter().fold((f32::MAX, f32::MIN), |(low, high), &it| (low.min(it), high.max(it)));
    let scale = (maximum - minimum) / f32::from(top);
    ([scale, minimum], in_steps(x, minimum, scale).map(|steps| ((steps + 0.5) as u8).min(top)))
}

fn levelled(x: &Values) -> ([f32; 2], Codes) {
    let (peak, levels) = (peak(x), IQ4_LEVELS.map(f32::from));
    if peak.abs() < IQ4_SMALLEST_PEAK {
        return ([0.0; 2], [0; CHUNK]);
    }
    let midpoints: [f32; 15] = core::array::from_fn(|below| 0.5 * (levels[below] + levels[below + 1]));
    let codes = in_steps(x, 0.0, peak / levels[0]).map(|steps| midpoints.partition_point(|&it| it <= steps) as u8);
    // The least-squares scale for these codes, with larger values counting for more.
    let (mut fit, mut norm) = (0.0, 0.0);
    for (value, code) in x.iter().zip(codes) {
        let level = levels[usize::from(code)];
        let weighted = value * value * level;
        (fit, norm) = (fit + weighted * value, norm + weighted * level);
    }
    ([fit / norm, 0.0], codes)
}
