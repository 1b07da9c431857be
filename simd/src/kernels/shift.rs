//! Moves an axis along itself, as padding and rolling do.

use super::{Kernel, TILE, Task, tiles};
use crate::View;
use crate::lane::{Lane, in_lane_of};

/// What lies beyond the ends of the axis.
#[derive(Clone, Copy, Debug)]
#[repr(C, u32)]
pub enum Edge {
    Float(f32),
    Integer(i64),
    Reflect,
    Replicate,
    Circular,
}

/// An item is a tile of one `[len, inner]` of the result.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Shift {
    /// `[outer, size, inner]`.
    pub x: View,
    /// `[outer, len, inner]`. Line `i` is line `i - by` of `x`.
    pub out: View,
    pub outer: usize,
    pub size: usize,
    pub len: usize,
    pub inner: usize,
    pub by: i64,
    pub edge: Edge,
}

impl Kernel for Shift {
    fn items(&self) -> usize {
        self.outer * (self.len * self.inner).div_ceil(TILE)
    }

    fn run(&self, task: &mut Task) {
        in_lane_of!(self.out, self.shift(task));
    }
}

impl Shift {
    fn shift<T: Lane>(&self, task: &mut Task) {
        let [x, out] = [&self.x, &self.out].map(|view| view.open(task.memory));
        let (last, mut tile) = (self.size as i64 - 1, [T::default(); TILE]);
        for (outer, columns) in tiles(task.items.clone(), self.len * self.inner) {
            let mut at = columns.start;
            while at < columns.end {
                let place = ((at / self.inner) as i64).saturating_sub(self.by);
                // The line to read, or else the constant; and how many lines from there on follow one another.
                let (source, lines) = match self.edge {
                    _ if (0..=last).contains(&place) => (Ok(place), last + 1 - place),
                    Edge::Float(value) => (Err(T::from_f32(value)), 1),
                    Edge::Integer(value) => (Err(T::from_i64(value)), 1),
                    Edge::Reflect => (Ok(last - (last - place.abs()).abs()), 1),
                    Edge::Replicate => (Ok(place.clamp(0, last)), 1),
                    Edge::Circular => (Ok(place.rem_euclid(last + 1)), last + 1 - place.rem_euclid(last + 1)),
                };
                let count = (lines as usize * self.inner - at % self.inner).min(columns.end - at);
                let run = &mut tile[at - columns.start..][..count];
                match source {
                    Ok(line) => x.read((outer * self.size + line as usize) * self.inner + at % self.inner, run),
                    Err(constant) => run.fill(constant),
                }
                at += count;
            }
            out.write(outer * self.len * self.inner + columns.start, &tile[..columns.len()]);
        }
    }
}
