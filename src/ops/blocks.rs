//! Parts of the matrices in the last two axes, for the ops that work through them block by block.

use crate::Tensor;
use crate::error::Result;

impl Tensor {
    pub(crate) fn height(&self) -> usize {
        self.shape()[self.rank() - 2]
    }

    pub(super) fn rows(&self, start: usize, end: usize) -> Self {
        self.narrowed(self.rank() - 2, start, end - start)
    }

    pub(super) fn columns(&self, start: usize, end: usize) -> Self {
        self.narrowed(self.rank() - 1, start, end - start)
    }

    pub(super) fn above(&self, other: &Self) -> Result<Self> {
        self.runtime().concat(&[self.clone(), other.clone()], -2)
    }

    pub(super) fn beside(&self, other: &Self) -> Result<Self> {
        self.runtime().concat(&[self.clone(), other.clone()], -1)
    }

    /// The rows that a column of indices names.
    pub(super) fn reordered(&self, order: &Self) -> Result<Self> {
        self.pick_broadcast("gather", self.rank() - 2, order, false)
    }
}
