//! Products of a few rows with a matrix of weights, which are multiplied where they lie.

use core::array::from_fn;
use core::ops::Range;

use super::{Kernel, TILE, Task, piece, pieces};
use crate::blocks::{Activations, CHUNK, ROWS};
use crate::memory::Workspace;
use crate::view::Elements;
use crate::{Slot, View};

/// The outputs of an item: a cache line, so that threads share none.
const OUTPUTS: usize = 16;

/// Rounds the left side of a [`MatVec`] with quantised weights. An item is a tile.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Round {
    /// `[len]`, a whole number of chunks.
    pub x: View,
    /// Takes [`Round::bytes`].
    pub out: Slot,
    pub len: usize,
}

impl Round {
    /// The shape of the result, as bytes.
    pub fn bytes(len: usize) -> [usize; 2] {
        [len / CHUNK, size_of::<Activations>()]
    }
}

impl Kernel for Round {
    fn items(&self) -> usize {
        self.len.div_ceil(TILE)
    }

    fn workspace_words(&self) -> usize {
        Workspace::words::<f32>(TILE)
    }

    fn run(&self, task: &mut Task) {
        let (x, spare) = (self.x.open(task.memory), task.workspace.take::<f32>(TILE));
        for tile in task.items.clone().map(|item| piece(item, TILE, self.len)) {
            let chunks = x.floats(tile.start, &mut spare[..tile.len()]).as_chunks().0;
            task.memory.buffer(self.out).fill(tile.start / CHUNK, chunks.len(), |rounded| {
                rounded.iter_mut().zip(chunks).for_each(|(it, x)| *it = Activations::new(x));
            });
        }
    }
}

/// An item is some outputs of every row.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct MatVec {
    /// `[rows, depth]`.
    pub x: View,
    /// `[experts, outputs, depth]`.
    pub weights: View,
    /// `[rows]`: the expert of each. Optional.
    pub ids: View,
    /// `[rows, outputs]`.
    pub out: View,
    pub rows: usize,
    pub depth: usize,
    pub outputs: usize,
    pub experts: usize,
    /// Whether `x` is the result of a [`Round`]. Each row of weights is then whole blocks.
    pub is_rounded: bool,
}

impl Kernel for MatVec {
    fn items(&self) -> usize {
        self.outputs.div_ceil(OUTPUTS)
    }

    fn workspace_words(&self) -> usize {
        Workspace::words::<f32>(TILE) + if self.is_rounded { 0 } else { 2 * Workspace::words::<f32>(self.depth) }
    }

    fn run(&self, task: &mut Task) {
        let [x, weights, out] = [&self.x, &self.weights, &self.out].map(|view| view.open(task.memory));
        let (ids, sums) = (self.ids.open_if_present(task.memory), task.workspace.take::<f32>(TILE));
        let [floats, spare] = [(); 2].map(|()| task.workspace.take(if self.is_rounded { 0 } else { self.depth }));
        // Memory is fastest in long streams. But several rows must find the weights still in the cache.
        let span = if self.rows == 1 { TILE } else { OUTPUTS };

        for outputs in pieces(task.items.start * OUTPUTS..self.outputs.min(task.items.end * OUTPUTS), span) {
            let sums = &mut sums[..outputs.len()];
            for row in 0..self.rows {
                let expert = ids.map_or(Some(0), |ids| task.check(ids.get(row), self.experts));
                match expert.map(|expert| expert * self.outputs + outputs.start) {
                    Some(first) if self.is_rounded => {
                        let x = task.memory.buffer(self.x.slot).slice(row * self.depth / CHUNK, self.depth / CHUNK);
                        self.multiply_blocks(weights, first..first + sums.len(), x, sums);
                    }
                    Some(first) => {
                        let x = x.floats(row * self.depth, floats);
                        (first..)
                            .zip(&mut *sums)
                            .for_each(|(line, sum)| *sum = weights.dot(line * self.depth, x, spare));
                    }
                    None => sums.fill(0.0),
                }
                out.write(row * self.outputs + outputs.start, sums);
            }
        }
    }
}

impl MatVec {
    /// The lines that are multiplied together are far apart, so that each is followed by the next in memory.
    fn multiply_blocks(&self, weights: Elements, lines: Range<usize>, x: &[Activations], sums: &mut [f32]) {
        let (blocks, apart) = (weights.blocks(), lines.len().div_ceil(ROWS));
        for first in 0..apart {
            let together: [usize; ROWS] = from_fn(|nth| (first + nth * apart).min(lines.len() - 1));
            let products = blocks.dot(together.map(|line| weights.place((lines.start + line) * self.depth)), x);
            together.into_iter().zip(products).for_each(|(line, product)| sums[line] = product);
        }
    }
}
