//! Ops that scale each row by something summed over it.

use super::call::{Entry, entry};
use super::elementwise::float_type;
use crate::Tensor;
use crate::error::{Result, ensure};
use crate::graph::{Grid, Scalar, resolve_axis, shader};
use crate::runtime::OpBuilder;

pub(super) const OPS: &[Entry] = &[
    entry!("rmsNorm", |call| call.tensor("x")?.rms_norm(call.optional(), call.or("eps", 1e-5)?)),
    entry!("softmax", |call| call.tensor("x")?.softmax(call.or("axis", -1)?)),
];

impl Tensor {
    /// Divides each row of the last axis by its root mean square, then multiplies it by `weight`.
    pub fn rms_norm(&self, weight: Option<&Tensor>, eps: f32) -> Result<Self> {
        ensure!(self.rank() > 0, InvalidArgument, "rmsNorm: a scalar has no last axis");
        ensure!(eps >= 0.0, InvalidArgument, "rmsNorm: eps must not be negative, but is {eps}");
        let dtype = float_type(weight.map_or(self.dtype(), |weight| super::elementwise::common_type(self, weight)));
        let weight = weight.map(|weight| weight.broadcast("rmsNorm", self.shape())).transpose()?;
        let (op, grid) = self.each_row("rmsNorm");
        let op = op.optional("weight", "WEIGHTED", weight.as_ref(), Scalar::Float).param("eps", eps);
        op.kernel(shader!("rms_norm"), grid, self.shape(), dtype)
    }

    /// `e^x`, scaled to sum to 1 along an axis. A row that is all `-inf` gives zeros.
    pub fn softmax(&self, axis: isize) -> Result<Self> {
        let axis = resolve_axis("softmax", axis, self.rank())? as isize;
        let rows = self.transpose(axis, -1)?;
        let (op, grid) = rows.each_row("softmax");
        let result = op.kernel(shader!("softmax"), grid, rows.shape(), float_type(self.dtype()))?;
        if result.transpose(axis, -1)?.window.layout.is_dense() {
            return result.transpose(axis, -1);
        }
        result.transpose(axis, -1)?.copied("softmax")
    }

    /// Starts a kernel with one workgroup for each row of the input `x`.
    pub(super) fn each_row(&self, name: &'static str) -> (OpBuilder, Grid) {
        let threads = self.width().div_ceil(8).next_power_of_two().clamp(32, 256);
        let op = self.runtime().op(name).input("x", self).param("width", self.width());
        (
            op.flag("QUADS", self.width().is_multiple_of(4)),
            Grid::new(self.row_count(), threads).with_scratch(threads + 16),
        )
    }
}
