//! The place of the largest or the smallest value along an axis.

use super::call::{Entry, entry};
use crate::error::{Result, ensure};
use crate::graph::{Grid, Scalar, resolve_axis, shader};
use crate::{DType, Tensor};

pub(super) const OPS: &[Entry] = &[
    entry!("argmax", |call| call.tensor("x")?.argmax(call.or("axis", -1)?)),
    entry!("argmin", |call| call.tensor("x")?.argmin(call.or("axis", -1)?)),
];

/// A row longer than this is searched by several workgroups, whose winners meet in a second pass.
const ARGMAX_SPAN: usize = 4096;

impl Tensor {
    /// The index of the largest value along an axis: the first of equal ones, with NaN as the largest.
    pub fn argmax(&self, axis: isize) -> Result<Self> {
        self.first_largest("argmax", axis)
    }

    /// The index of the smallest value along an axis: the first of equal ones, or the first NaN.
    pub fn argmin(&self, axis: isize) -> Result<Self> {
        self.key_scalar("argmin")?;
        self.unary("argmin", ("-$x", Some("~$x")), &[])?.first_largest("argmin", axis)
    }

    fn first_largest(&self, name: &'static str, axis: isize) -> Result<Self> {
        let axis = resolve_axis(name, axis, self.rank())?;
        ensure!(self.shape()[axis] > 0, InvalidArgument, "{name}: axis {axis} of shape {:?} is empty", self.shape());
        let order: Vec<_> = (0..self.rank()).filter(|&it| it != axis).chain([axis]).collect();
        let x = self.with_layout(self.window.layout.permuted(&order));
        let (rows, spans) = (x.row_count(), x.width().div_ceil(ARGMAX_SPAN));

        let pass = |source: &Tensor, scalar, width: usize, spans: usize, winners: bool| {
            let op = self.runtime().op(name).input_as("x", source, scalar).flag("INTEGERS", scalar == Scalar::Int);
            let op = op.flag("FROM_WINNERS", winners).flag("TO_WINNERS", spans > 1).param("width", width);
            let op = op.param("spans", spans).param("span", if spans > 1 { ARGMAX_SPAN } else { width });
            let threads = width.div_ceil(4).next_power_of_two().clamp(32, 256);
            let shape = if spans > 1 { &[rows, spans * 2] } else { x.outer_shape(1) };
            op.kernel(shader!("argmax"), Grid::new(rows * spans, threads), shape, DType::I32)
        };
        let first = pass(&x, self.key_scalar(name)?, x.width(), spans, false)?;
        if spans > 1 { pass(&first, Scalar::Int, spans, 1, true) } else { Ok(first) }
    }
}
