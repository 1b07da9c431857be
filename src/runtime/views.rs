//! Other views of a storage, at any rank, from which the ops are built.

use super::{Origin, Tensor};
use crate::error::{Result, ensure, error};
use crate::graph::{Layout, Window, check_shape};

impl Tensor {
    /// `reshape` at any rank.
    pub(crate) fn reshaped(&self, shape: &[usize]) -> Result<Self> {
        let len: usize = shape.iter().product();
        ensure!(
            len == self.len(),
            InvalidArgument,
            "reshape: shape {:?} has {} elements, but {shape:?} has {len}",
            self.shape(),
            self.len()
        );
        match self.window.layout.reshaped(shape) {
            Some(layout) => Ok(self.with_layout(layout)),
            None => {
                Ok(Self { origin: Origin::CopyingReshape, ..self.copied("reshape")?.with_layout(Layout::dense(shape)) })
            }
        }
    }

    /// `expand` at any rank, for an operand of `op`.
    pub(crate) fn broadcast(&self, op: &str, shape: &[usize]) -> Result<Self> {
        check_shape(op, shape)?;
        let layout = self.window.layout.broadcast(shape);
        let refusal = || error!(InvalidArgument, "{op}: shape {:?} does not broadcast to {shape:?}", self.shape());
        Ok(self.with_layout(layout.ok_or_else(refusal)?))
    }

    /// `count` elements of an axis from `start`, which must lie within it.
    pub(crate) fn narrowed(&self, axis: usize, start: usize, count: usize) -> Self {
        self.with_layout(self.window.layout.sliced(axis, start, count, 1))
    }

    /// Any other view of the same storage. The caller keeps it within bounds.
    pub(crate) fn with_layout(&self, layout: Layout) -> Self {
        let window = Window { layout, ..self.window };
        Self { window, runtime: self.runtime.clone(), storage: self.storage.clone(), origin: self.origin }
    }
}
