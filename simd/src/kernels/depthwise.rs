//! Depthwise convolutions of planes that fit a cache. Their rows are too short for [`Pool`], which finds the edges
//! again for each tap of each row.

use bytemuck::cast;
use wide::f32x4;

use super::{Kernel, Pool, Pooling, Task};
use crate::Sliding;
use crate::memory::Workspace;
use crate::vector::{LINE, Line, madd};
use crate::view::Elements;

const MAX_PADDED_VALUES: u64 = 1 << 16;

/// A weighted pooling of floats. An item is a plane of the result.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Depthwise(Pool);

/// `[rows, phases, width]`: a plane with its padding, whose columns are dealt out in turn to as many phases as the
/// stride. Neighbouring windows then find each tap side by side.
fn padded_shape(&Sliding { kernel, stride, dilation, places, .. }: &Sliding) -> [u64; 3] {
    let span = |count: usize, step: usize| (count.saturating_sub(1) as u64).saturating_mul(step as u64);
    [
        span(places[1], stride[1]).saturating_add(span(kernel[1], dilation[1])).saturating_add(1),
        stride[2] as u64,
        (span(kernel[2], dilation[2]) / stride[2] as u64)
            .saturating_add((places[2] as u64).next_multiple_of(LINE as u64)),
    ]
}

impl Depthwise {
    /// `None` for a pooling that this kernel does not take.
    pub fn new(pool: Pool) -> Option<Self> {
        let Sliding { size, kernel, places, padding, .. } = pool.sliding;
        let is_weighted = pool.pooling == Pooling::Weighted && !pool.out.format.is_whole();
        let is_flat = [size[0], kernel[0], places[0]] == [1; 3] && padding[0] == 0;
        let fits = padded_shape(&pool.sliding).into_iter().fold(1, u64::saturating_mul) <= MAX_PADDED_VALUES;
        (is_weighted && is_flat && fits).then_some(Self(pool))
    }

    fn shape(&self) -> [usize; 3] {
        padded_shape(&self.0.sliding).map(|size| size as usize)
    }

    /// Every plane fills the same places, and leaves the padding as it is.
    fn copy_plane(&self, x: Elements, plane: usize, padded: &mut [f32]) {
        let ([rows, phases, width], Sliding { size, padding, .. }) = (self.shape(), self.0.sliding);
        for column in 0..phases.min(size[2]) {
            let (phase, start) = ((column + padding[2]) % phases, ((column + padding[2]) / phases).min(width));
            let count = (size[2] - column).div_ceil(phases).min(width - start);
            for (row, padded_row) in (0..size[1]).zip(padding[1]..rows) {
                let run = &mut padded[(padded_row * phases + phase) * width + start..][..count];
                x.read_every((plane * size[1] + row) * size[2] + column, phases, run);
            }
        }
    }
}

impl Kernel for Depthwise {
    fn items(&self) -> usize {
        self.0.planes
    }

    fn workspace_words(&self) -> usize {
        let (taps, places) = (self.0.sliding.tap_count(), self.0.sliding.place_count());
        let floats = [self.shape().iter().product(), places + LINE, taps].map(Workspace::words::<f32>);
        floats.iter().sum::<usize>() + Workspace::words::<usize>(taps)
    }

    fn run(&self, task: &mut Task) {
        let [x, weight, out] = [&self.0.x, &self.0.weight, &self.0.out].map(|view| view.open(task.memory));
        let ([rows, phases, width], Sliding { kernel, stride, dilation, places, .. }) = (self.shape(), self.0.sliding);
        let (taps, place_count) = (self.0.sliding.tap_count(), self.0.sliding.place_count());
        let [padded, results, factors] =
            [rows * phases * width, place_count + LINE, taps].map(|count| task.workspace.take::<f32>(count));
        let offsets = task.workspace.take::<usize>(taps);
        for (tap, offset) in offsets.iter_mut().enumerate() {
            let (row, column) = (tap / kernel[2] * dilation[1], tap % kernel[2] * dilation[2]);
            *offset = (row * phases + column % phases) * width + column / phases;
        }
        padded.fill(0.0);
        for plane in task.items.clone() {
            self.copy_plane(x, plane / self.0.multiplier, padded);
            weight.read(plane * taps, factors);
            for row in 0..places[1] {
                // A row's last line spills into the next row, which is written afterwards.
                for column in (0..places[2]).step_by(LINE) {
                    let sums = weighted(&padded[row * stride[1] * phases * width + column..], offsets, factors);
                    results[row * places[2] + column..][..LINE].copy_from_slice(&sums);
                }
            }
            out.write(plane * place_count, &results[..place_count]);
        }
    }
}

#[inline(always)]
fn weighted(pixels: &[f32], offsets: &[usize], factors: &[f32]) -> Line<f32> {
    let mut sums = [f32x4::ZERO; 2];
    for (&offset, &factor) in offsets.iter().zip(factors) {
        let line: Line<f32> = *pixels[offset..].first_chunk().expect("rows are padded to whole lines");
        let (line, factor): ([f32x4; 2], _) = (cast(line), f32x4::splat(factor));
        sums = [madd(factor, line[0], sums[0]), madd(factor, line[1], sums[1])];
    }
    cast(sums)
}
