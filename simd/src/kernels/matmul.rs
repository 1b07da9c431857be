//! Matrix products, blocked for the caches as by Goto and van de Geijn. Packing converts any type and layout, so one
//! inner loop serves quantised weights and the patches of a convolution too.

use core::array::from_fn;
use core::ops::Range;

use super::panels::{DEPTH, Panel, RightSide};
use super::{Kernel, Task, piece, pieces};
use crate::View;
use crate::lane::{Lane, in_lane_of};
use crate::memory::Workspace;
use crate::vector::{self, LINE, Line};

/// The rows whose sums stay in registers. Six, with their operands, fill the 15 that V8 has on x86-64, and leave none
/// for a product that is not fused with its sum.
const STRIP_ROWS: usize = if cfg!(target_feature = "relaxed-simd") { MAX_STRIP_ROWS } else { 4 };
/// The workspace is sized by another module, which does not know these features.
const MAX_STRIP_ROWS: usize = 6;
/// A block's sums and its panels are then 384 KB together, and stay in a second-level cache.
const MAX_BLOCK_ROWS: usize = 512;
const MAX_BLOCK_COLUMNS: usize = 128;
/// What it costs to pack an element of the left side and of the right, in multiply-adds.
const PACKING_COSTS: [usize; 2] = [3, 6];
/// How many finer cuts than the coarsest are weighed, along each side.
const CUTS_TRIED: usize = 16;

/// One row of a block's sums.
type Sums<T> = [Line<T>; MAX_BLOCK_COLUMNS / LINE];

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
    /// Its rows and columns, from [`MatMul::block_for`]. The result does not depend on them.
    pub block: [usize; 2],
}

impl Kernel for MatMul {
    fn items(&self) -> usize {
        self.batches * self.rows.div_ceil(self.block[0]) * self.columns.div_ceil(self.block[1])
    }

    fn workspace_words(&self) -> usize {
        if self.out.format.is_whole() { self.words::<i64>() } else { self.words::<f32>() }
    }

    fn run(&self, task: &mut Task) {
        in_lane_of!(self.out, self.multiply(task));
    }
}

impl MatMul {
    /// The block with which the busiest thread finishes first. Small ones share out evenly, but are packed more often.
    pub fn block_for([batches, rows, columns]: [usize; 3], threads: usize) -> [usize; 2] {
        let sizes = |len: usize, most: usize, unit: usize| {
            let cuts = (len.max(1).div_ceil(most)..).take(CUTS_TRIED);
            cuts.map(move |cuts| len.max(1).div_ceil(cuts).next_multiple_of(unit))
        };
        let time = |&[down, across]: &[usize; 2]| {
            let turns = (batches * rows.div_ceil(down) * columns.div_ceil(across)).div_ceil(threads);
            turns as u64 * (down * across + PACKING_COSTS[0] * down + PACKING_COSTS[1] * across) as u64
        };
        let widths = |down| sizes(columns, MAX_BLOCK_COLUMNS, LINE).map(move |across| [down, across]);
        sizes(rows, MAX_BLOCK_ROWS, 2).flat_map(widths).min_by_key(time).expect("some cuts are tried")
    }

    fn words<T>(&self) -> usize {
        Workspace::words::<[T; DEPTH]>(MAX_STRIP_ROWS)
            + Workspace::words::<Panel<T>>(self.block[1] / LINE)
            + Workspace::words::<Sums<T>>(self.block[0])
    }

    fn multiply<T: Accumulate>(&self, task: &mut Task) {
        let [a, b, out] = [&self.a, &self.b, &self.out].map(|view| view.open(task.memory));
        let strip = task.workspace.take::<[T; DEPTH]>(MAX_STRIP_ROWS);
        let panels = task.workspace.take::<Panel<T>>(self.block[1] / LINE);
        let sums = task.workspace.take::<Sums<T>>(self.block[0]);
        let (down, across) = (self.rows.div_ceil(self.block[0]), self.columns.div_ceil(self.block[1]));

        for item in task.items.clone() {
            let (batch, rows) = (item / (down * across), piece(item / across % down, self.block[0], self.rows));
            let columns = piece(item % across, self.block[1], self.columns);
            let rows = batch * self.rows + rows.start..batch * self.rows + rows.end;
            let panels = &mut panels[..columns.len().div_ceil(LINE)];

            // A product with no depth still has a turn, which clears its sums.
            for depths in pieces(0..self.depth.max(1), DEPTH).map(|it| it.start..it.end.min(self.depth)) {
                self.side.pack(b, [batch, self.depth, self.columns], depths.clone(), columns.clone(), panels);
                for (rows, sums) in pieces(rows.clone(), STRIP_ROWS).zip(sums.chunks_mut(STRIP_ROWS)) {
                    for (row, line) in rows.clone().zip(&mut *strip) {
                        a.read(row * self.depth + depths.start, &mut line[..depths.len()]);
                    }
                    // With an odd count, the last row's neighbour is computed from leftovers, and never stored.
                    match rows.len() {
                        ..=2 => add_strip::<T, 2>(strip, panels, &depths, sums),
                        3..=4 => add_strip::<T, 4>(strip, panels, &depths, sums),
                        _ => add_strip::<T, STRIP_ROWS>(strip, panels, &depths, sums),
                    }
                }
            }
            for (row, sums) in rows.zip(&*sums) {
                out.write(row * self.columns + columns.start, &sums.as_flattened()[..columns.len()]);
            }
        }
    }
}

#[inline(never)]
fn add_strip<T: Accumulate, const ROWS: usize>(
    strip: &[[T; DEPTH]],
    panels: &[Panel<T>],
    depths: &Range<usize>,
    sums: &mut [Sums<T>],
) {
    let (strip, sums) = (&strip[..ROWS], &mut sums[..ROWS]);
    for (panel, nth) in panels.iter().zip(0..MAX_BLOCK_COLUMNS / LINE) {
        if depths.start == 0 {
            sums.iter_mut().for_each(|sums| sums[nth] = Line::default());
        }
        let panel = &panel[..depths.len().min(DEPTH)];
        let added = T::accumulate::<ROWS>(from_fn(|row| sums[row][nth]), |row, at| strip[row][at], panel);
        sums.iter_mut().zip(added).for_each(|(sums, added)| sums[nth] = added);
    }
}

trait Accumulate: Lane {
    /// As [`vector::accumulate`].
    fn accumulate<const ROWS: usize>(
        mut sums: [Line<Self>; ROWS],
        factor: impl Fn(usize, usize) -> Self,
        panel: &[Line<Self>],
    ) -> [Line<Self>; ROWS] {
        for (row, sums) in sums.iter_mut().enumerate() {
            for (at, line) in panel.iter().enumerate() {
                *sums = from_fn(|nth| sums[nth].plus(factor(row, at).times(line[nth])));
            }
        }
        sums
    }
}

impl Accumulate for i64 {}

impl Accumulate for f32 {
    #[inline(always)]
    fn accumulate<const ROWS: usize>(
        sums: [Line<f32>; ROWS],
        factor: impl Fn(usize, usize) -> f32,
        panel: &[Line<f32>],
    ) -> [Line<f32>; ROWS] {
        vector::accumulate(sums, factor, panel)
    }
}
