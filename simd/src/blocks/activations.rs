//! Activations as 16-bit integers, for dot products with the codes of weights. Eight bits would change a model's top
//! token at a few positions in a hundred.

use bytemuck::{Pod, Zeroable, cast};
use wide::f32x4;

use super::CHUNK;

/// A smaller peak would make its inverse overflow.
const SMALLEST_PEAK: f32 = 1e-33;

/// A chunk of activations, each of which is `steps * step`.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Activations {
    pub(super) steps: [i16; CHUNK],
    pub(super) step: f32,
    pub(super) sum: f32,
    pub(super) half_sums: [f32; 2],
}

impl Activations {
    /// NaN and infinity reach the product through the step.
    pub fn new(values: &[f32; CHUNK]) -> Self {
        let peak = values.iter().fold(SMALLEST_PEAK.to_bits(), |peak, value| peak.max(value.abs().to_bits()));
        let (peak, most) = (f32::from_bits(peak), f32::from(i16::MAX));
        let fours: [f32x4; CHUNK / 4] = cast(*values);
        let steps: [i32; CHUNK] = cast(fours.map(|four| (four * (most / peak)).fast_round_int()));
        let (steps, step) = (steps.map(|steps| steps as i16), peak / most);
        let halves: [[i16; CHUNK / 2]; 2] = cast(steps);
        let half_sums = halves.map(|half| half.into_iter().map(i32::from).sum::<i32>() as f32 * step);
        Self { steps, step, sum: half_sums[0] + half_sums[1], half_sums }
    }
}
