//! The order of the values of rows, with NaN as the largest.

use super::{Kernel, TILE, Task, pieces};
use crate::lane::{Lane, in_lane_of};
use crate::memory::Workspace;
use crate::view::Elements;
use crate::{View, math};

/// Visits the column and the key of each value of a row.
fn for_each_key<T: Lane>(x: Elements, row: usize, width: usize, tile: &mut [T], mut visit: impl FnMut(usize, i64)) {
    for columns in pieces(0..width, TILE) {
        x.read(row * width + columns.start, &mut tile[..columns.len()]);
        columns.zip(&*tile).for_each(|(column, value)| visit(column, value.key()));
    }
}

/// An item is a row.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct ArgMax {
    /// `[rows, width]`.
    pub x: View,
    /// `[rows]`: the first column of the largest value.
    pub out: View,
    pub rows: usize,
    pub width: usize,
}

impl Kernel for ArgMax {
    fn items(&self) -> usize {
        self.rows
    }

    fn run(&self, task: &mut Task) {
        in_lane_of!(self.x, self.search(task));
    }
}

impl ArgMax {
    fn search<T: Lane>(&self, task: &mut Task) {
        let ([x, out], mut tile) = ([&self.x, &self.out].map(|view| view.open(task.memory)), [T::default(); TILE]);
        for row in task.items.clone() {
            let (mut best, mut best_key) = (0, i64::MIN);
            for columns in pieces(0..self.width, TILE) {
                let tile = &mut tile[..columns.len()];
                x.read(row * self.width + columns.start, tile);
                let key = math::fold(tile, tile[0], T::larger).key();
                if key > best_key {
                    (best, best_key) = (columns.start + tile.iter().take_while(|it| it.key() != key).count(), key);
                }
            }
            out.set(row, best as i64);
        }
    }
}

/// A key and its column. No two are equal, so any sort of them is stable.
type Entry = [i64; 2];

/// An item is a row.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct ArgSort {
    /// `[rows, width]`.
    pub x: View,
    /// `[rows, count]`: the first columns in a stable sort.
    pub out: View,
    pub rows: usize,
    pub width: usize,
    pub count: usize,
    pub descending: bool,
}

impl Kernel for ArgSort {
    fn items(&self) -> usize {
        self.rows
    }

    fn workspace_words(&self) -> usize {
        Workspace::words::<Entry>(self.width)
    }

    fn run(&self, task: &mut Task) {
        in_lane_of!(self.x, self.sort(task));
    }
}

impl ArgSort {
    fn sort<T: Lane>(&self, task: &mut Task) {
        let ([x, out], mut tile) = ([&self.x, &self.out].map(|view| view.open(task.memory)), [T::default(); TILE]);
        let entries = task.workspace.take::<Entry>(self.width);
        for row in task.items.clone() {
            for_each_key(x, row, self.width, &mut tile, |column, key| {
                entries[column] = [if self.descending { !key } else { key }, column as i64];
            });
            if self.count < self.width {
                entries.select_nth_unstable(self.count);
            }
            entries[..self.count].sort_unstable();
            let columns = entries.as_flattened_mut();
            (0..self.count).for_each(|rank| columns[rank] = columns[2 * rank + 1]);
            out.write(row * self.count, &columns[..self.count]);
        }
    }
}
