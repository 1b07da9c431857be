//! Reductions and running sums of rows.

use core::ops::Range;

use super::{Kernel, TILE, Task, pieces};
use crate::lane::{Lane, in_lane_of};
use crate::view::Elements;
use crate::{View, math};

#[derive(Clone, Copy, Debug)]
#[repr(u32)]
pub enum Fold {
    Sum,
    Product,
    Max,
    Min,
}

/// An item is a row.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Reduce {
    /// `[rows, width]`.
    pub x: View,
    /// `[rows]`.
    pub out: View,
    pub rows: usize,
    pub width: usize,
    pub fold: Fold,
}

impl Kernel for Reduce {
    fn items(&self) -> usize {
        self.rows
    }

    fn run(&self, task: &mut Task) {
        in_lane_of!(self.out, self.reduce(task));
    }
}

impl Reduce {
    fn reduce<T: Lane>(&self, task: &mut Task) {
        let ([x, out], mut tile) = ([&self.x, &self.out].map(|view| view.open(task.memory)), [T::default(); TILE]);
        for row in task.items.clone() {
            out.set(row, self.fold_range(x, row * self.width..(row + 1) * self.width, &mut tile));
        }
    }

    /// By halves, so that rounding errors grow only with the logarithm of the length.
    fn fold_range<T: Lane>(&self, x: Elements, range: Range<usize>, tile: &mut [T; TILE]) -> T {
        if range.len() <= TILE {
            x.read(range.start, &mut tile[..range.len()]);
            return self.fold_values(&tile[..range.len()]);
        }
        let middle = range.start + (range.len() / 2).next_multiple_of(TILE);
        self.fold_values(&[range.start..middle, middle..range.end].map(|half| self.fold_range(x, half, tile)))
    }

    fn fold_values<T: Lane>(&self, values: &[T]) -> T {
        let [lowest, highest] = T::extremes(self.out.format);
        match self.fold {
            Fold::Sum => math::fold(values, T::default(), T::plus),
            Fold::Product => math::fold(values, T::from_i64(1), T::times),
            Fold::Max => math::fold(values, lowest, T::larger),
            Fold::Min => math::fold(values, highest, T::smaller),
        }
    }
}

/// An item is a row.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct CumSum {
    /// `[rows, width]`, as is `out`.
    pub x: View,
    pub out: View,
    pub rows: usize,
    pub width: usize,
}

impl Kernel for CumSum {
    fn items(&self) -> usize {
        self.rows
    }

    fn run(&self, task: &mut Task) {
        in_lane_of!(self.out, self.scan(task));
    }
}

impl CumSum {
    fn scan<T: Lane>(&self, task: &mut Task) {
        let ([x, out], mut tile) = ([&self.x, &self.out].map(|view| view.open(task.memory)), [T::default(); TILE]);
        for row in task.items.clone() {
            let mut carry = T::default();
            for part in pieces(row * self.width..(row + 1) * self.width, TILE) {
                // Each tile sums from zero, so that small values are not lost against a large carry.
                let (tile, mut sum) = (&mut tile[..part.len()], T::default());
                x.read(part.start, tile);
                for value in tile.iter_mut() {
                    sum = sum.plus(*value);
                    *value = carry.plus(sum);
                }
                carry = carry.plus(sum);
                out.write(part.start, tile);
            }
        }
    }
}
