//! Folds values into places that many of them may share.

use super::{Fold, Kernel, TILE, Task, piece, pieces};
use crate::View;
use crate::lane::{Lane, in_lane_of};
use crate::memory::Workspace;

/// The columns of an item: a cache line of them, so that its totals stay small and threads have items to share.
const COLUMNS: usize = 16;

/// An item is some columns of one outer index. It takes the values in order.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Scatter {
    /// `[outer, size, inner]`, as is `out`.
    pub x: View,
    /// `[outer, count, inner]`, as is `source`.
    pub indices: View,
    pub source: View,
    pub out: View,
    pub outer: usize,
    pub size: usize,
    pub count: usize,
    pub inner: usize,
    pub fold: Fold,
}

impl Kernel for Scatter {
    fn items(&self) -> usize {
        self.outer * self.inner.div_ceil(COLUMNS)
    }

    fn workspace_words(&self) -> usize {
        Workspace::words::<i64>(self.size * self.inner.min(COLUMNS))
    }

    fn run(&self, task: &mut Task) {
        in_lane_of!(self.out, self.scatter(task));
    }
}

impl Scatter {
    fn scatter<T: Lane>(&self, task: &mut Task) {
        let [x, indices, source, out] =
            [&self.x, &self.indices, &self.source, &self.out].map(|it| it.open(task.memory));
        let totals = task.workspace.take::<T>(self.size * self.inner.min(COLUMNS));
        let (mut picks, mut values, strips) = ([0i64; TILE], [T::default(); TILE], self.inner.div_ceil(COLUMNS));
        for item in task.items.clone() {
            let columns = piece(item % strips, COLUMNS, self.inner);
            let first = |len: usize, row: usize| (item / strips * len + row) * self.inner + columns.start;
            // With all the columns, rows follow one another, and many are read at once.
            let (width, run) = (columns.len(), if strips == 1 { TILE / self.inner } else { 1 });
            for rows in pieces(0..self.size, run) {
                x.read(first(self.size, rows.start), &mut totals[rows.start * width..rows.end * width]);
            }
            for rows in pieces(0..self.count, run) {
                let (picks, values) = (&mut picks[..rows.len() * width], &mut values[..rows.len() * width]);
                indices.read(first(self.count, rows.start), picks);
                source.read(first(self.count, rows.start), values);
                for ((&pick, &value), column) in picks.iter().zip(&*values).zip((0..width).cycle()) {
                    if let Some(row) = task.check(pick, self.size) {
                        totals[row * width + column] = self.fold.combine(totals[row * width + column], value);
                    }
                }
            }
            for rows in pieces(0..self.size, run) {
                out.write(first(self.size, rows.start), &totals[rows.start * width..rows.end * width]);
            }
        }
    }
}
