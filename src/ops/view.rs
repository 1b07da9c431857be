//! Views, copies and conversions.

use weftml_macros::ops;

use super::operands::Operand;
use crate::error::{Result, ensure, error};
use crate::graph::{Primitive, check_public_shape, resolve_axis};
use crate::{DType, Tensor};

/// Views and copies. A view shares its storage with its base.
#[ops(gives = Same)]
impl Tensor {
    /// The same values in another shape, where one length may be -1. A view if the layout allows.
    #[op(name = "reshape", alias = "view", ggml = "RESHAPE")]
    pub(crate) fn reshape_to_fit(&self, shape: &[isize]) -> Result<Self> {
        let known =
            shape.iter().filter(|&&size| size != -1).fold(1usize, |len, &size| len.saturating_mul(size as usize));
        let unknown = shape.iter().filter(|&&size| size == -1).count();
        ensure!(
            shape.iter().all(|&size| size >= -1)
                && (unknown == 0 || unknown == 1 && known > 0 && self.len().is_multiple_of(known)),
            InvalidArgument,
            "reshape: shape {:?} cannot become {shape:?}; sizes must not be negative, but for one -1 that fits",
            self.shape()
        );
        self.reshape(
            &shape.iter().map(|&size| if size == -1 { self.len() / known } else { size as usize }).collect::<Vec<_>>(),
        )
    }

    /// The same elements in another shape. It copies where no strides can express the result, as after a
    /// transpose; writing through such a copy is an error.
    pub fn reshape(&self, shape: &[usize]) -> Result<Self> {
        check_public_shape("reshape", shape)?;
        self.reshaped(shape)
    }

    /// A view with two axes swapped.
    #[op(alias = "swapAxes", ggml = "TRANSPOSE")]
    pub fn transpose(&self, a: isize, b: isize) -> Result<Self> {
        let (a, b) = (resolve_axis("transpose", a, self.rank())?, resolve_axis("transpose", b, self.rank())?);
        Ok(self.with_layout(self.window.layout.transposed(a, b)))
    }

    /// A view whose axis `i` is axis `axes[i]` of this tensor.
    #[op(ggml = "PERMUTE")]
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

    /// A view of every `step`th index of an axis from `start` up to, but not including, `end`. As in Python, negative
    /// bounds count from the end, and bounds past the axis are clamped.
    #[op(ggml = "VIEW")]
    pub fn slice(
        &self,
        axis: isize,
        #[arg(default = 0)] start: isize,
        #[arg(default = isize::MAX)] end: isize,
        #[arg(default = 1)] step: usize,
    ) -> Result<Self> {
        let axis = resolve_axis("slice", axis, self.rank())?;
        ensure!(step > 0, InvalidArgument, "slice: step must be at least 1");
        let size = self.shape()[axis];
        let clamp = |at: isize| if at < 0 { size.saturating_sub(at.unsigned_abs()) } else { size.min(at as usize) };
        let count = clamp(end).saturating_sub(clamp(start)).div_ceil(step);
        Ok(self.with_layout(self.window.layout.sliced(axis, clamp(start), count, step)))
    }

    /// A view that repeats axes of length 1, and adds leading ones, as broadcasting does. -1 keeps a size.
    #[op(name = "expand", alias = "broadcastTo")]
    fn expand_keeping(&self, shape: &[isize]) -> Result<Self> {
        let sizes = shape.iter().enumerate().map(|(axis, &size)| match (axis + self.rank()).checked_sub(shape.len()) {
            Some(own) if size == -1 => Some(self.shape()[own]),
            _ => usize::try_from(size).ok(),
        });
        let refusal = || error!(InvalidArgument, "expand: shape {:?} does not broadcast to {shape:?}", self.shape());
        self.expand(&sizes.collect::<Option<Vec<_>>>().ok_or_else(refusal)?)
    }

    /// `expand` to the shape of another tensor.
    #[op]
    pub fn expand_as(&self, other: &Tensor) -> Result<Self> {
        self.broadcast("expandAs", other.shape())
    }

    /// A view that repeats axes of length 1, and adds leading ones, as broadcasting does.
    pub fn expand(&self, shape: &[usize]) -> Result<Self> {
        check_public_shape("expand", shape)?;
        self.broadcast("expand", shape)
    }

    /// A copy that is converted, quantised or dequantised. Floats round to nearest even, and become integers by
    /// truncation. Integers wrap round.
    #[op(ggml = "CPY", alias = "to")]
    pub fn cast(&self, dtype: DType) -> Result<Self> {
        self.runtime().check_new_tensor("cast", self.shape(), dtype)?;
        self.converted("cast", dtype)
    }

    /// A dense copy with a storage of its own.
    #[op(name = "clone", ggml = "DUP, CONT")]
    pub fn copy(&self) -> Result<Self> {
        self.copied("clone")
    }

    /// This view if its values lie in order, and else a copy in which they do.
    #[op]
    pub fn contiguous(&self) -> Result<Self> {
        if self.window.layout.is_dense() { Ok(self.clone()) } else { self.copied("contiguous") }
    }

    /// A view of the same values, through which no gradient passes.
    #[op]
    pub fn detach(&self) -> Result<Self> {
        Ok(self.untracked())
    }

    /// Writes `source`, broadcast and converted, into this tensor, and gives this tensor.
    #[op(writes, ggml = "CPY")]
    pub fn copy_from<'a>(&self, source: impl Into<Operand<'a>>) -> Result<Self> {
        let source = self.operand(source.into())?.broadcast("copyFrom", self.shape())?;
        self.write("copyFrom", Primitive::Write, &[&source])
    }
}
