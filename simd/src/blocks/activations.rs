//! Activations as 16-bit integers, for dot products with the codes of weights. Eight bits would change a model's top
//! token at a few positions in a hundred.

use core::array::from_fn;

use bytemuck::{Pod, Zeroable, cast};
use wide::{f32x4, i16x8, i32x4, u16x8};

use super::CHUNK;
use super::block::Codes;
use crate::vector::{ROUNDER, madd};

/// A smaller peak would make its inverse overflow.
const SMALLEST_PEAK: f32 = 1e-33;

/// A chunk of activations, each of which is `steps * step`.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Activations {
    /// Of each half, the even places and then the odd ones: codes are widened by a mask and a shift.
    steps: [[[i16; 8]; 2]; 2],
    pub(super) step: f32,
    /// The sum of the steps.
    pub(super) total: f32,
    pub(super) half_totals: [f32; 2],
}

impl Activations {
    /// NaN and infinity reach the product through the step.
    pub fn new(values: &[f32; CHUNK]) -> Self {
        let fours: [f32x4; CHUNK / 4] = cast(*values);
        let peaks = fours.iter().fold(cast(f32x4::splat(SMALLEST_PEAK)), |peak: i32x4, x| peak.max(cast(x.abs())));
        let (peak, most) = (f32::from_bits(peaks.reduce_max() as u32), f32::from(i16::MAX));
        let rounded: [[i32; CHUNK / 2]; 2] = cast(fours.map(|x| madd(x, (most / peak).into(), ROUNDER.into())));
        let steps = rounded.map(|half| from_fn(|parity| from_fn(|nth| half[2 * nth + parity] as i16)));
        let total = |steps: [i16; 8]| i16x8::new(steps).dot(i16x8::splat(1));
        let half_totals = steps.map(|[even, odd]| (total(even) + total(odd)).reduce_add() as f32);
        Self { steps, step: peak / most, total: half_totals[0] + half_totals[1], half_totals }
    }

    /// For each half, partial sums of its codes times its steps.
    #[inline(always)]
    pub(super) fn products(&self, codes: Codes) -> [i32x4; 2] {
        let half = |pairs: u16x8, [even, odd]: [[i16; 8]; 2]| {
            let [even_codes, odd_codes]: [i16x8; 2] = cast([pairs & u16x8::splat(0xff), pairs >> 8u32]);
            even_codes.dot(i16x8::new(even)) + odd_codes.dot(i16x8::new(odd))
        };
        [half(cast(codes[0]), self.steps[0]), half(cast(codes[1]), self.steps[1])]
    }
}
