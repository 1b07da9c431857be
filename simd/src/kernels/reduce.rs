//! Reductions of rows, and their running forms.

use core::ops::Range;

use super::{Kernel, TILE, Task, pieces};
use crate::lane::{Lane, in_lane_of};
use crate::view::Elements;
use crate::{Format, View, math};

#[derive(Clone, Copy, Debug)]
#[repr(u32)]
pub enum Fold {
    Sum,
    Product,
    Max,
    Min,
}

impl Fold {
    fn identity<T: Lane>(self, format: Format) -> T {
        match self {
            Self::Sum => T::default(),
            Self::Product => T::from_i64(1),
            Self::Max => T::extremes(format)[0],
            Self::Min => T::extremes(format)[1],
        }
    }

    #[inline(always)]
    pub(super) fn combine<T: Lane>(self, a: T, b: T) -> T {
        match self {
            Self::Sum => a.plus(b),
            Self::Product => a.times(b),
            Self::Max => a.larger(b),
            Self::Min => a.smaller(b),
        }
    }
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
        let identity = self.fold.identity(self.out.format);
        match self.fold {
            Fold::Sum => math::fold(values, identity, T::plus),
            Fold::Product => math::fold(values, identity, T::times),
            Fold::Max => math::fold(values, identity, T::larger),
            Fold::Min => math::fold(values, identity, T::smaller),
        }
    }
}

/// An item is a row.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Scan {
    /// `[rows, width]`, as is `out`.
    pub x: View,
    pub out: View,
    pub rows: usize,
    pub width: usize,
    pub fold: Fold,
}

impl Kernel for Scan {
    fn items(&self) -> usize {
        self.rows
    }

    fn run(&self, task: &mut Task) {
        in_lane_of!(self.out, self.scan(task));
    }
}

impl Scan {
    fn scan<T: Lane>(&self, task: &mut Task) {
        let ([x, out], mut tile) = ([&self.x, &self.out].map(|view| view.open(task.memory)), [T::default(); TILE]);
        let (fold, identity) = (self.fold, self.fold.identity::<T>(self.out.format));
        for row in task.items.clone() {
            let mut carry = identity;
            for part in pieces(row * self.width..(row + 1) * self.width, TILE) {
                // Each tile starts afresh, so that small values are not lost against a large carry.
                let (tile, mut sum) = (&mut tile[..part.len()], identity);
                x.read(part.start, tile);
                for value in tile.iter_mut() {
                    sum = fold.combine(sum, *value);
                    *value = fold.combine(carry, sum);
                }
                carry = fold.combine(carry, sum);
                out.write(part.start, tile);
            }
        }
    }
}
