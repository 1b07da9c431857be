//! Products of a few rows with a matrix of weights, each of which is read once where it lies.

use super::{Kernel, Task, piece};
use crate::View;
use crate::blocks::{Activations, CHUNK};
use crate::memory::Workspace;

/// The outputs of an item: a cache line, so that threads share none.
const OUTPUTS: usize = 16;

/// An item is some outputs of one row.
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
    /// Whether each row of weights is whole blocks, whose codes are then multiplied as integers.
    pub has_block_rows: bool,
}

impl Kernel for MatVec {
    fn items(&self) -> usize {
        self.rows * self.outputs.div_ceil(OUTPUTS)
    }

    fn workspace_words(&self) -> usize {
        2 * Workspace::words::<f32>(self.depth) + Workspace::words::<Activations>(self.depth / CHUNK)
    }

    fn run(&self, task: &mut Task) {
        let [x, weights, out] = [&self.x, &self.weights, &self.out].map(|view| view.open(task.memory));
        let [floats, spare] = [(); 2].map(|()| task.workspace.take::<f32>(self.depth));
        let activations = task.workspace.take::<Activations>(self.depth / CHUNK);
        let (ids, per_row) = (self.ids.open_if_present(task.memory), self.outputs.div_ceil(OUTPUTS));
        let (first_item, mut expert) = (task.items.start, None);

        for item in task.items.clone() {
            let (row, outputs) = (item / per_row, piece(item % per_row, OUTPUTS, self.outputs));
            if item == first_item || outputs.start == 0 {
                expert = ids.map_or(Some(0), |ids| task.check(ids.get(row), self.experts));
                x.read(row * self.depth, floats);
                if self.has_block_rows {
                    activations.iter_mut().zip(floats.as_chunks().0).for_each(|(it, x)| *it = Activations::new(x));
                }
            }
            let mut sums = [0.0; OUTPUTS];
            for (sum, output) in sums.iter_mut().zip(outputs.clone()) {
                let Some(first) = expert.map(|expert| (expert * self.outputs + output) * self.depth) else { break };
                *sum = match self.has_block_rows {
                    true => weights.blocks(first).dot(activations),
                    false => weights.dot(first, floats, spare),
                };
            }
            out.write(row * self.outputs + outputs.start, &sums[..outputs.len()]);
        }
    }
}
