//! Reads and writes by index. An index that is out of range reads zeros, and writes nothing.

use super::{Kernel, TILE, Task, piece, tiles};
use crate::lane::{Lane, in_lane_of};
use crate::{Format, View};

const LARGEST_F16: f32 = 65504.0;

/// An item is a tile of a row of the result.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct GetRows {
    /// `[batches, rows, width]`.
    pub table: View,
    /// `[batches, count]`.
    pub indices: View,
    /// `[batches, count, width]`.
    pub out: View,
    pub batches: usize,
    pub rows: usize,
    pub count: usize,
    pub width: usize,
}

impl Kernel for GetRows {
    fn items(&self) -> usize {
        self.batches * self.count * self.width.div_ceil(TILE)
    }

    fn run(&self, task: &mut Task) {
        let [table, indices, out] = [&self.table, &self.indices, &self.out].map(|view| view.open(task.memory));
        let mut tile = [0f32; TILE];
        for (position, columns) in tiles(task.items.clone(), self.width) {
            let tile = &mut tile[..columns.len()];
            match task.check(indices.get(position), self.rows) {
                Some(row) => table.read((position / self.count * self.rows + row) * self.width + columns.start, tile),
                None => tile.fill(0.0),
            }
            out.write(position * self.width + columns.start, tile);
        }
    }
}

/// An item is a tile of columns of one batch. It takes the indices in order, so the last of duplicates wins.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct SetRows {
    /// `[batches, count, width]`.
    pub values: View,
    /// `[batches, count]`.
    pub indices: View,
    /// `[batches, rows, width]`. Finite values saturate in `f16`.
    pub table: View,
    pub batches: usize,
    pub rows: usize,
    pub count: usize,
    pub width: usize,
}

impl Kernel for SetRows {
    fn items(&self) -> usize {
        self.batches * self.width.div_ceil(TILE)
    }

    fn run(&self, task: &mut Task) {
        in_lane_of!(self.table, self.set(task));
    }
}

impl SetRows {
    fn set<T: Lane>(&self, task: &mut Task) {
        let [values, indices, table] = [&self.values, &self.indices, &self.table].map(|view| view.open(task.memory));
        let mut tile = [T::default(); TILE];
        for (batch, columns) in tiles(task.items.clone(), self.width) {
            let tile = &mut tile[..columns.len()];
            for position in batch * self.count..(batch + 1) * self.count {
                let Some(row) = task.check(indices.get(position), self.rows) else { continue };
                values.read(position * self.width + columns.start, tile);
                if self.table.format == Format::F16 {
                    for value in tile.iter_mut().filter(|value| value.to_f32().is_finite()) {
                        *value = T::from_f32(value.to_f32().clamp(-LARGEST_F16, LARGEST_F16));
                    }
                }
                table.write((batch * self.rows + row) * self.width + columns.start, tile);
            }
        }
    }
}

/// An item is a tile of the result.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Gather {
    /// `[outer, size, inner]`.
    pub x: View,
    /// `[outer, count, inner]`, as is `out`.
    pub indices: View,
    pub out: View,
    pub outer: usize,
    pub size: usize,
    pub count: usize,
    pub inner: usize,
}

impl Kernel for Gather {
    fn items(&self) -> usize {
        self.len().div_ceil(TILE)
    }

    fn run(&self, task: &mut Task) {
        in_lane_of!(self.out, self.gather(task));
    }
}

impl Gather {
    fn len(&self) -> usize {
        self.outer * self.count * self.inner
    }

    fn gather<T: Lane>(&self, task: &mut Task) {
        let [x, indices, out] = [&self.x, &self.indices, &self.out].map(|view| view.open(task.memory));
        let (mut picks, mut values) = ([0i64; TILE], [T::default(); TILE]);
        for tile in task.items.clone().map(|item| piece(item, TILE, self.len())) {
            indices.read(tile.start, &mut picks[..tile.len()]);
            for ((at, pick), value) in tile.clone().zip(picks).zip(&mut values) {
                let source = |pick| (at / (self.count * self.inner) * self.size + pick) * self.inner + at % self.inner;
                *value = task.check(pick, self.size).map_or(T::default(), |pick| x.get(source(pick)));
            }
            out.write(tile.start, &values[..tile.len()]);
        }
    }
}
