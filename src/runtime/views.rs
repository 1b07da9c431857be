//! Ops that only change how a storage is seen.

use super::Tensor;
use crate::DType;
use crate::error::{Result, ensure, error};
use crate::graph::{Layout, MAX_RANK, Window, check_shape, resolve_axis};

/// Checks a shape that a caller gave.
pub(super) fn check_public_shape(op: &str, shape: &[usize]) -> Result<()> {
    ensure!(
        shape.len() <= MAX_RANK,
        InvalidArgument,
        "{op}: rank {} is more than the limit of {MAX_RANK}",
        shape.len()
    );
    check_shape(op, shape)
}

impl Tensor {
    /// The same elements in another shape. It copies where no strides can express the result, as after a
    /// transpose; writing through such a copy is an error.
    pub fn reshape(&self, shape: &[usize]) -> Result<Self> {
        check_public_shape("reshape", shape)?;
        self.reshaped(shape)
    }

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
            None => Ok(Self { detached: true, ..self.copied("reshape")?.with_layout(Layout::dense(shape)) }),
        }
    }

    /// Swaps two axes.
    pub fn transpose(&self, a: isize, b: isize) -> Result<Self> {
        let mut axes: Vec<_> = (0..self.rank()).collect();
        axes.swap(resolve_axis("transpose", a, self.rank())?, resolve_axis("transpose", b, self.rank())?);
        Ok(self.with_layout(self.window.layout.permuted(&axes)))
    }

    /// Axis `i` of the result is axis `axes[i]` of this tensor.
    pub fn permute(&self, axes: &[isize]) -> Result<Self> {
        let resolved =
            axes.iter().map(|&axis| resolve_axis("permute", axis, self.rank())).collect::<Result<Vec<_>>>()?;
        ensure!(
            axes.len() == self.rank() && (0..self.rank()).all(|axis| resolved.contains(&axis)),
            InvalidArgument,
            "permute: axes {axes:?} must name each axis of shape {:?} once",
            self.shape()
        );
        Ok(self.with_layout(self.window.layout.permuted(&resolved)))
    }

    /// Every `step`th element of an axis from `start` up to `end`. As in Python, negative bounds count from the
    /// end, and bounds past the axis are clamped.
    pub fn slice(&self, axis: isize, start: isize, end: isize, step: usize) -> Result<Self> {
        let axis = resolve_axis("slice", axis, self.rank())?;
        ensure!(step > 0, InvalidArgument, "slice: step must be at least 1");
        let size = self.shape()[axis];
        let clamp = |at: isize| if at < 0 { size.saturating_sub(at.unsigned_abs()) } else { size.min(at as usize) };
        let count = clamp(end).saturating_sub(clamp(start)).div_ceil(step);
        Ok(self.with_layout(self.window.layout.sliced(axis, clamp(start), count, step)))
    }

    /// Repeats axes of size 1, and adds leading axes, without copying.
    pub fn expand(&self, shape: &[usize]) -> Result<Self> {
        check_public_shape("expand", shape)?;
        self.broadcast("expand", shape)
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
        Self { window, runtime: self.runtime.clone(), storage: self.storage.clone(), detached: self.detached }
            .within_one_segment()
    }

    /// Whether the last axis is exactly a stored row of blocks, as the kernels that decode whole runs need.
    pub(crate) fn has_whole_block_rows(&self) -> bool {
        let Window { layout, row_len, dtype } = &self.window;
        dtype.is_quantized() && self.width() == *row_len && layout.has_aligned_rows(*row_len)
    }

    /// The bits as `i32` words: `[..., 2]` for `i64`, and each stored row's words for a block type.
    pub(crate) fn words(&self, op: &str) -> Result<Self> {
        let Window { mut layout, dtype, row_len } = self.window.clone();
        self.view(op)?;
        if dtype.is_quantized() {
            ensure!(
                self.has_whole_block_rows() || self.is_empty(),
                Unsupported,
                "{op}: this view cuts through the rows of a {dtype} tensor; cast it to f32 first"
            );
            layout.shape.pop();
            layout.strides.pop();
        }
        let row_words = if self.width() == 0 { 0 } else { dtype.gpu_row_bytes(row_len) as usize / 4 };
        for distance in layout.strides.iter_mut().chain([&mut layout.offset]) {
            *distance = *distance / row_len * row_words;
        }
        layout.shape.push(row_words);
        layout.strides.push(1);
        Ok(Self { window: Window { layout, dtype: DType::I32, row_len: 1 }, ..self.clone() })
    }

    /// The reverse of `words`, for a new, dense tensor of words.
    pub(crate) fn words_as(&self, dtype: DType, shape: &[usize]) -> Self {
        Self { window: Window::dense(shape, dtype), ..self.clone() }
    }
}
