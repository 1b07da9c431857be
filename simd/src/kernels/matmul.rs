//! Matrix products, blocked for the caches as by Goto and van de Geijn. Packing converts any type and layout, so one
//! inner loop serves quantised weights and the patches of a convolution too.

use core::array::from_fn;
use core::ops::Range;

use bytemuck::cast;
use wide::f32x4;

use super::{Kernel, Task, piece, pieces};
use crate::lane::{Lane, in_lane_of};
use crate::memory::Workspace;
use crate::view::Elements;
use crate::{Sliding, View};

/// The sums that stay in registers: eight vectors, which with their operands fit the 16 registers of x86-64.
const REGISTER_ROWS: usize = 4;
const REGISTER_COLUMNS: usize = 8;
/// A panel of this depth is 8 KB, and stays in the first-level cache. It is a whole number of blocks of any type.
const BLOCK_DEPTH: usize = 256;
/// The three blocks are 512 KB together, a second-level cache. More rows share the cost of decoding weights.
const BLOCK_ROWS: usize = 256;
const BLOCK_COLUMNS: usize = 128;

type Line<T> = [T; REGISTER_COLUMNS];
type Sums<T> = [Line<T>; REGISTER_ROWS];

/// How the right side of a product is read.
#[derive(Clone, Copy, Debug)]
#[repr(C, u32)]
pub enum RightSide {
    /// `[batches, depth, columns]`.
    Rows,
    /// `[batches, columns, depth]`, as weights are stored.
    Columns,
    /// `[batches, channels, pixels]`, whose patches are the rows.
    Patches(Sliding),
}

/// An item is a block of the result.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct MatMul {
    /// `[batches, rows, depth]`.
    pub a: View,
    pub b: View,
    pub side: RightSide,
    /// `[batches, rows, columns]`.
    pub out: View,
    pub batches: usize,
    pub rows: usize,
    pub depth: usize,
    pub columns: usize,
}

impl Kernel for MatMul {
    fn items(&self) -> usize {
        self.batches * self.rows.div_ceil(BLOCK_ROWS) * self.columns.div_ceil(BLOCK_COLUMNS)
    }

    fn workspace_words(&self) -> usize {
        let words = if self.out.format.is_whole() { Workspace::words::<i64> } else { Workspace::words::<f32> };
        let [rows, depth, columns] = self.block();
        words(rows * depth) + words(depth * columns) + words(rows * columns)
    }

    fn run(&self, task: &mut Task) {
        in_lane_of!(self.out, self.multiply(task));
    }
}

impl MatMul {
    /// The rows, depth and columns that the workspace has room for.
    fn block(&self) -> [usize; 3] {
        let rows = self.rows.min(BLOCK_ROWS).next_multiple_of(REGISTER_ROWS);
        [rows, self.depth.min(BLOCK_DEPTH), self.columns.min(BLOCK_COLUMNS).next_multiple_of(REGISTER_COLUMNS)]
    }

    fn multiply<T: Accumulate>(&self, task: &mut Task) {
        let [a, b, out] = [&self.a, &self.b, &self.out].map(|view| view.open(task.memory));
        let [most_rows, most_depth, most_columns] = self.block();
        let left = task.workspace.take::<T>(most_rows * most_depth);
        let right = task.workspace.take::<Line<T>>(most_depth * most_columns / REGISTER_COLUMNS);
        let sums = task.workspace.take::<Sums<T>>(most_rows * most_columns / (REGISTER_ROWS * REGISTER_COLUMNS));
        let (down, across) = (self.rows.div_ceil(BLOCK_ROWS), self.columns.div_ceil(BLOCK_COLUMNS));

        for item in task.items.clone() {
            let (batch, rows) = (item / (down * across), piece(item / across % down, BLOCK_ROWS, self.rows));
            let columns = piece(item % across, BLOCK_COLUMNS, self.columns);
            let (strips, panels) = (rows.len().div_ceil(REGISTER_ROWS), columns.len().div_ceil(REGISTER_COLUMNS));
            let (first_row, sums) = (batch * self.rows + rows.start, &mut sums[..panels * strips]);
            sums.fill(Sums::default());

            for depths in pieces(0..self.depth, BLOCK_DEPTH) {
                let depth = depths.len();
                let (left, right) = (&mut left[..strips * REGISTER_ROWS * depth], &mut right[..panels * depth]);
                let (filled, spare) = left.split_at_mut(rows.len() * depth);
                for (row, line) in (first_row..).zip(filled.chunks_exact_mut(depth)) {
                    a.read(row * self.depth + depths.start, line);
                }
                spare.fill(T::default());
                self.pack(b, batch, depths, columns.clone(), right);
                for (panel, sums) in right.chunks_exact(depth).zip(sums.chunks_exact_mut(strips)) {
                    for (strip, sums) in left.chunks_exact(REGISTER_ROWS * depth).zip(sums) {
                        T::accumulate(from_fn(|row| &strip[row * depth..][..depth]), panel, sums);
                    }
                }
            }

            let mut line = [Line::<T>::default(); BLOCK_COLUMNS / REGISTER_COLUMNS];
            for row in 0..rows.len() {
                for (part, sums) in line.iter_mut().zip(sums.chunks_exact(strips)) {
                    *part = sums[row / REGISTER_ROWS][row % REGISTER_ROWS];
                }
                out.write((first_row + row) * self.columns + columns.start, &line.as_flattened()[..columns.len()]);
            }
        }
    }

    /// Packs a block of the right side as `[panels, depth]` lines, with zeros past the last column.
    fn pack<T: Lane>(
        &self,
        b: Elements,
        batch: usize,
        depths: Range<usize>,
        columns: Range<usize>,
        to: &mut [Line<T>],
    ) {
        let depth = depths.len();
        if let RightSide::Columns = self.side {
            let mut lines = [[T::default(); BLOCK_DEPTH]; REGISTER_COLUMNS];
            for (panel, columns) in to.chunks_exact_mut(depth).zip(pieces(columns, REGISTER_COLUMNS)) {
                lines[columns.len()..].iter_mut().for_each(|line| line.fill(T::default()));
                for (line, column) in lines.iter_mut().zip(columns) {
                    b.read((batch * self.columns + column) * self.depth + depths.start, &mut line[..depth]);
                }
                panel.iter_mut().zip(0..BLOCK_DEPTH).for_each(|(packed, at)| *packed = from_fn(|lane| lines[lane][at]));
            }
            return;
        }
        let mut line = [Line::<T>::default(); BLOCK_COLUMNS / REGISTER_COLUMNS];
        for at in 0..depth {
            let (row, values) = (batch * self.depth + depths.start + at, &mut line.as_flattened_mut()[..columns.len()]);
            match &self.side {
                RightSide::Patches(sliding) => sliding.read_patches(b, row, columns.start, T::default(), values),
                _ => b.read(row * self.columns + columns.start, values),
            }
            to.chunks_exact_mut(depth).zip(line).for_each(|(panel, part)| panel[at] = part);
        }
    }
}

trait Accumulate: Lane {
    /// Adds the product of some rows and a panel.
    fn accumulate(rows: [&[Self]; REGISTER_ROWS], panel: &[Line<Self>], sums: &mut Sums<Self>);
}

impl Accumulate for f32 {
    #[inline(never)]
    fn accumulate(rows: [&[f32]; REGISTER_ROWS], panel: &[Line<f32>], sums: &mut Sums<f32>) {
        type Vectors = [f32x4; REGISTER_COLUMNS / 4];
        // With lengths that are known to be equal, the loop checks none.
        let rows = rows.map(|row| &row[..panel.len()]);
        let mut held: [Vectors; REGISTER_ROWS] = cast(*sums);
        for (at, &line) in panel.iter().enumerate() {
            let line: Vectors = cast(line);
            for (held, row) in held.iter_mut().zip(rows) {
                let factor = f32x4::splat(row[at]);
                *held = from_fn(|nth| factor.mul_add(line[nth], held[nth]));
            }
        }
        *sums = cast(held);
    }
}

impl Accumulate for i64 {
    fn accumulate(rows: [&[i64]; REGISTER_ROWS], panel: &[Line<i64>], sums: &mut Sums<i64>) {
        for (sums, row) in sums.iter_mut().zip(rows) {
            for (factor, line) in row.iter().zip(panel) {
                *sums = from_fn(|nth| sums[nth].plus(factor.times(line[nth])));
            }
        }
    }
}
