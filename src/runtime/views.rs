//! Other views of a storage, at any rank, from which the ops are built.

use super::{Origin, Tensor};
use crate::error::{Result, ensure, error};
use crate::graph::{Layout, check_shape};

impl Tensor {
    /// `reshape` at any rank.
    pub(crate) fn reshaped(&self, shape: &[usize]) -> Result<Self> {
        check_shape("reshape", shape)?;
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
            None => Ok(self.copied("reshape")?.with_layout(Layout::dense(shape)).with_origin(Origin::CopyingReshape)),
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

    /// `permute` for axes that are known to be right.
    pub(crate) fn permuted(&self, axes: &[usize]) -> Self {
        self.with_layout(self.window.layout.permuted(axes))
    }

    /// With two axes swapped, which it must have.
    pub(crate) fn swapped(&self, a: usize, b: usize) -> Self {
        self.with_layout(self.window.layout.transposed(a, b))
    }

    /// With each matrix transposed.
    pub(crate) fn transposed(&self) -> Self {
        self.swapped(self.rank() - 2, self.rank() - 1)
    }

    pub(crate) fn flattened(&self) -> Result<Self> {
        self.reshaped(&[self.len()])
    }

    /// With a new axis of size 1.
    pub(crate) fn raised(&self, axis: usize) -> Self {
        let mut layout = self.window.layout.clone();
        layout.shape.insert(axis, 1);
        layout.strides.insert(axis, 0);
        self.with_layout(layout)
    }

    /// One slice of an axis, without that axis. The index must lie within it.
    pub(crate) fn at(&self, axis: usize, index: usize) -> Self {
        let mut layout = self.window.layout.sliced(axis, index, 1, 1);
        layout.shape.remove(axis);
        layout.strides.remove(axis);
        self.with_layout(layout)
    }

    /// Its shape, but for the size of one axis.
    pub(crate) fn shape_with(&self, axis: usize, size: usize) -> Vec<usize> {
        let mut shape = self.shape().to_vec();
        shape[axis] = size;
        shape
    }
}
