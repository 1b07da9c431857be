//! Sliding windows, but for convolutions that are matrix products.

use super::{Kernel, TILE, Task, pieces, tiles};
use crate::lane::{Lane, in_lane_of};
use crate::memory::Workspace;
use crate::{Sliding, View};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u32)]
pub enum Pooling {
    Max,
    /// Over the taps that lie on the picture.
    Mean,
    MeanWithPadding,
    /// A depthwise convolution.
    Weighted,
}

/// One value a window. An item is a tile of one plane of the result.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Pool {
    /// `[planes / multiplier, pixels]`.
    pub x: View,
    /// `[planes, taps]`, if the pooling is weighted.
    pub weight: View,
    /// `[planes, places]`.
    pub out: View,
    pub planes: usize,
    pub multiplier: usize,
    pub sliding: Sliding,
    pub pooling: Pooling,
}

impl Kernel for Pool {
    fn items(&self) -> usize {
        self.planes * self.sliding.place_count().div_ceil(TILE)
    }

    fn run(&self, task: &mut Task) {
        in_lane_of!(self.out, self.pool(task));
    }
}

impl Pool {
    fn pool<T: Lane>(&self, task: &mut Task) {
        let [x, out] = [&self.x, &self.out].map(|view| view.open(task.memory));
        let (sliding, weight) = (&self.sliding, self.weight.open_if_present(task.memory));
        let (mut results, mut pixels, mut counts) = ([T::default(); TILE], [T::default(); TILE], [0u32; TILE]);
        for (plane, places) in tiles(task.items.clone(), sliding.place_count()) {
            let (results, counts) = (&mut results[..places.len()], &mut counts[..places.len()]);
            results.fill(if self.pooling == Pooling::Max { T::extremes(self.out.format)[0] } else { T::default() });
            counts.fill(if self.pooling == Pooling::MeanWithPadding { sliding.tap_count() as u32 } else { 0 });
            for tap in 0..sliding.tap_count() {
                let factor = weight.map_or(T::from_i64(1), |weight| weight.get(plane * sliding.tap_count() + tap));
                sliding.for_each_run(tap, places.clone(), |run, pixel| {
                    let pixels = &mut pixels[..run.len()];
                    x.read_every(plane / self.multiplier * sliding.pixel_count() + pixel, sliding.stride[2], pixels);
                    let pairs = results[run.clone()].iter_mut().zip(&*pixels);
                    match self.pooling {
                        Pooling::Max => pairs.for_each(|(result, &pixel)| *result = result.larger(pixel)),
                        _ => pairs.for_each(|(result, &pixel)| *result = result.plus(factor.times(pixel))),
                    }
                    if self.pooling == Pooling::Mean {
                        counts[run].iter_mut().for_each(|count| *count += 1);
                    }
                });
            }
            if matches!(self.pooling, Pooling::Mean | Pooling::MeanWithPadding) {
                results
                    .iter_mut()
                    .zip(counts)
                    .for_each(|(sum, count)| *sum = T::from_f32(sum.to_f32() / *count as f32));
            }
            out.write(plane * sliding.place_count() + places.start, results);
        }
    }
}

/// Stores the patches. An item is a tile of one line of them.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Unfold {
    /// `[planes, pixels]`.
    pub x: View,
    /// `[planes, taps, places]`.
    pub out: View,
    pub planes: usize,
    pub sliding: Sliding,
}

impl Kernel for Unfold {
    fn items(&self) -> usize {
        self.planes * self.sliding.tap_count() * self.sliding.place_count().div_ceil(TILE)
    }

    fn run(&self, task: &mut Task) {
        in_lane_of!(self.out, self.unfold(task));
    }
}

impl Unfold {
    fn unfold<T: Lane>(&self, task: &mut Task) {
        let ([x, out], mut tile) = ([&self.x, &self.out].map(|view| view.open(task.memory)), [T::default(); TILE]);
        for (line, places) in tiles(task.items.clone(), self.sliding.place_count()) {
            let tile = &mut tile[..places.len()];
            self.sliding.read_patches(x, line, places.start, T::default(), tile);
            out.write(line * self.sliding.place_count() + places.start, tile);
        }
    }
}

/// The adjoint of [`Unfold`]: each pixel is the sum of the taps that lie on it. An item is a plane.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct OverlapAdd {
    /// `[planes, taps, places]`.
    pub patches: View,
    /// `[planes, pixels]`.
    pub out: View,
    pub planes: usize,
    pub sliding: Sliding,
}

impl Kernel for OverlapAdd {
    fn items(&self) -> usize {
        self.planes
    }

    fn workspace_words(&self) -> usize {
        Workspace::words::<i64>(self.sliding.pixel_count())
    }

    fn run(&self, task: &mut Task) {
        in_lane_of!(self.out, self.add(task));
    }
}

impl OverlapAdd {
    fn add<T: Lane>(&self, task: &mut Task) {
        let ([patches, out], sliding) = ([&self.patches, &self.out].map(|view| view.open(task.memory)), &self.sliding);
        let (sums, mut tile) = (task.workspace.take::<T>(sliding.pixel_count()), [T::default(); TILE]);
        for plane in task.items.clone() {
            sums.fill(T::default());
            for tap in 0..sliding.tap_count() {
                let first = (plane * sliding.tap_count() + tap) * sliding.place_count();
                for places in pieces(0..sliding.place_count(), TILE) {
                    patches.read(first + places.start, &mut tile[..places.len()]);
                    sliding.for_each_run(tap, places, |run, pixel| {
                        let pixels = sums[pixel..].iter_mut().step_by(sliding.stride[2]);
                        pixels.zip(&tile[run]).for_each(|(sum, &value)| *sum = sum.plus(value));
                    });
                }
            }
            out.write(plane * sums.len(), sums);
        }
    }
}
