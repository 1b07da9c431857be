//! Resizes one axis, with its places in whole numbers so that they are exact.

use core::f32::consts::PI;

use super::{Kernel, TILE, Task, tiles};
use crate::lane::{Lane, in_lane_of};
use crate::{View, math};

#[derive(Clone, Copy, Debug)]
#[repr(C, u32)]
pub enum Filter {
    Nearest,
    Linear,
    /// Keys' filter with this parameter.
    Cubic(f32),
    Lanczos,
}

/// An item is a tile of one `inner` of the result. Output `j` is centred on input `(j * step + origin) / unit - 1`.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Resample {
    /// `[outer, size, inner]`.
    pub x: View,
    /// `[outer, len, inner]`.
    pub out: View,
    pub outer: usize,
    pub size: usize,
    pub len: usize,
    pub inner: usize,
    pub step: u64,
    pub origin: u64,
    pub unit: u64,
    pub filter: Filter,
    /// The taps on each side.
    pub reach: i64,
    /// What distances are multiplied by.
    pub narrowing: f32,
    /// Whether a tap past an edge is dropped, rather than given the last pixel.
    pub antialias: bool,
}

impl Kernel for Resample {
    fn items(&self) -> usize {
        self.outer * self.len * self.inner.div_ceil(TILE)
    }

    fn run(&self, task: &mut Task) {
        match self.filter {
            Filter::Nearest => in_lane_of!(self.out, self.pick(task)),
            _ => self.blend(task),
        }
    }
}

impl Resample {
    /// The input at or before the centre of a line of the result, and the distance from it.
    fn centre(&self, line: usize) -> (i64, f32) {
        let scaled = (line % self.len) as u64 * self.step + self.origin;
        ((scaled / self.unit) as i64 - 1, (scaled % self.unit) as f32 / self.unit as f32)
    }

    fn first_of(&self, line: usize, source: i64) -> usize {
        (line / self.len * self.size + source as usize) * self.inner
    }

    fn weight(&self, offset: f32) -> f32 {
        let d = offset.abs() * self.narrowing;
        match self.filter {
            Filter::Cubic(a) if d < 1.0 => ((a + 2.0) * d - (a + 3.0)) * d * d + 1.0,
            Filter::Cubic(a) if d < 2.0 => a * (d - 1.0) * (d - 2.0) * (d - 2.0),
            Filter::Lanczos if d > 0.0 && d < 3.0 => {
                3.0 * libm::sinf(PI * d) * libm::sinf(PI / 3.0 * d) / (PI * PI * d * d)
            }
            _ => (1.0 - d).max(0.0),
        }
    }

    fn pick<T: Lane>(&self, task: &mut Task) {
        let ([x, out], mut tile) = ([&self.x, &self.out].map(|view| view.open(task.memory)), [T::default(); TILE]);
        for (line, columns) in tiles(task.items.clone(), self.inner) {
            let tile = &mut tile[..columns.len()];
            x.read(self.first_of(line, self.centre(line).0) + columns.start, tile);
            out.write(line * self.inner + columns.start, tile);
        }
    }

    fn blend(&self, task: &mut Task) {
        let [x, out] = [&self.x, &self.out].map(|view| view.open(task.memory));
        let (mut sums, mut spare) = ([0f32; TILE], [0f32; TILE]);
        for (line, columns) in tiles(task.items.clone(), self.inner) {
            let ((before, fraction), sums, mut total) = (self.centre(line), &mut sums[..columns.len()], 0.0);
            sums.fill(0.0);
            for tap in 1 - self.reach..=self.reach {
                let (source, weight) =
                    ((before + tap).clamp(0, self.size as i64 - 1), self.weight(tap as f32 - fraction));
                if weight != 0.0 && (source == before + tap || !self.antialias) {
                    let first = self.first_of(line, source) + columns.start;
                    math::add_scaled(sums, weight, x.floats(first, &mut spare[..columns.len()]));
                    total += weight;
                }
            }
            sums.iter_mut().for_each(|sum| *sum /= total);
            out.write(line * self.inner + columns.start, sums);
        }
    }
}
