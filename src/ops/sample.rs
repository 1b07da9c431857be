//! Draws a token from logits, on the GPU.

use super::call::{Entry, entry};
use super::rows::check_indices;
use crate::error::{Result, ensure};
use crate::graph::{Grid, shader};
use crate::{DType, Tensor};

pub(super) const OPS: &[Entry] =
    &[entry!("sample", |call| call.tensor("logits")?.sample(call.tensor("settings")?, call.tensor("step")?))];

/// Logits are dealt into this many piles. Only the `k` piles with the highest tops can hold the `k` highest logits.
const PILES: usize = 1024;

impl Tensor {
    /// One `i32` index drawn from each row of logits. The last axis of the result has size 1.
    ///
    /// `settings` holds the temperature (0 is greedy), top-k (0 is off), top-p and min-p, which apply in that order
    /// and keep all ties. `step` holds a seed and a counter, which decide the draw. Both are tensors so that one plan
    /// serves every setting. NaN and `-inf` are never drawn; a row of nothing else gives 0.
    pub fn sample(&self, settings: &Tensor, step: &Tensor) -> Result<Self> {
        check_indices("sample", step)?;
        ensure!(
            self.rank() > 0 && self.width() > 0 && settings.shape() == [4] && step.shape() == [2],
            InvalidArgument,
            "sample: needs rows of logits, settings of shape [4] and a step of shape [2], not {:?}, {:?} and {:?}",
            self.shape(),
            settings.shape(),
            step.shape()
        );
        let rows = self.row_count();
        let start = || {
            let op = self.runtime().op("sample").input("logits", self).reread(true).param("width", self.width());
            op.constant("PILES", PILES).param("pile_quads", self.width().div_ceil(4 * PILES))
        };
        let grid = Grid::new(rows.saturating_mul(PILES / 32), 256);
        let tops = start().kernel(shader!("sample_tops"), grid, &[rows, PILES], DType::I32)?;
        let draw = start().int_input("tops", &tops).input("settings", settings).int_input("step", step);
        draw.kernel(shader!("sample"), Grid::new(rows, 256), &[self.outer_shape(1), &[1]].concat(), DType::I32)
    }
}
