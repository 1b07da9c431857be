//! Ops that find the order of values.

use weftml_macros::{Results, ops};

use super::operands::number_type;
use super::reduce::ReduceOptions;
use crate::error::{Result, ensure};
use crate::graph::{Expr, Primitive, resolve_axis};
use crate::{DType, Tensor};

/// Values, and the `i32` places that they came from.
#[derive(Clone, Debug, Results)]
#[non_exhaustive]
pub struct Sorted {
    /// In order.
    pub values: Tensor,
    /// Each value's place along the axis.
    #[result(gives = I32)]
    pub indices: Tensor,
}

/// Order. Equal values keep theirs, and NaN is the largest value.
#[ops(gives = Same)]
impl Tensor {
    /// The `i32` index of the largest value along an axis: the first of equal ones, or the first NaN.
    #[op(name = "argmax", ggml = "ARGMAX", gives = I32)]
    fn argmax_as(
        &self,
        #[arg(default = -1)] axis: isize,
        #[arg(options, from = ReduceOptions)] keepdim: bool,
    ) -> Result<Self> {
        let indices = self.argmax(axis)?;
        if keepdim { indices.unsqueeze(axis) } else { Ok(indices) }
    }

    /// The `i32` index of the smallest value along an axis: the first of equal ones, or the first NaN.
    #[op(name = "argmin", gives = I32)]
    fn argmin_as(
        &self,
        #[arg(default = -1)] axis: isize,
        #[arg(options, from = ReduceOptions)] keepdim: bool,
    ) -> Result<Self> {
        let indices = self.argmin(axis)?;
        if keepdim { indices.unsqueeze(axis) } else { Ok(indices) }
    }

    /// The `i32` indices that sort an axis.
    #[op(name = "argsort", ggml = "ARGSORT", gives = I32)]
    pub fn argsort_along(
        &self,
        #[arg(default = -1)] axis: isize,
        #[arg(option, default)] descending: bool,
    ) -> Result<Self> {
        self.leading_indices("argsort", resolve_axis("argsort", axis, self.rank())?, None, descending)
    }

    /// Sorts an axis.
    #[op(name = "sort")]
    pub fn sort_along(
        &self,
        #[arg(default = -1)] axis: isize,
        #[arg(option, default)] descending: bool,
    ) -> Result<Sorted> {
        self.leading("sort", axis, None, descending)
    }

    /// The `k` largest values along an axis, largest first; or the smallest, smallest first.
    #[op(name = "topK", alias = "topk", ggml = "TOP_K")]
    pub fn top_k_along(
        &self,
        k: usize,
        #[arg(default = -1)] axis: isize,
        #[arg(option, default = true)] largest: bool,
    ) -> Result<Sorted> {
        self.leading("topK", axis, Some(k), largest)
    }

    /// The `k`th smallest value along an axis, counted from 1.
    #[op(alias = "kthvalue")]
    pub fn kth_value(
        &self,
        k: usize,
        #[arg(default = -1)] axis: isize,
        #[arg(options, from = ReduceOptions)] keepdim: bool,
    ) -> Result<Sorted> {
        const OP: &str = "kthValue";
        ensure!(k > 0, InvalidArgument, "{OP}: k counts from 1");
        let axis = resolve_axis(OP, axis, self.rank())?;
        self.found_at(OP, axis, &self.leading_indices(OP, axis, Some(k), false)?.narrowed(axis, k - 1, 1), keepdim)
    }

    /// The middle value along an axis, and of two the lower; NaN if there is one. With no axis, just the value.
    #[op(overloaded)]
    pub fn median(&self, axis: isize, #[arg(options, from = ReduceOptions)] keepdim: bool) -> Result<Sorted> {
        const OP: &str = "median";
        let index = resolve_axis(OP, axis, self.rank())?;
        let (largest, order) = (self.first_largest(OP, axis)?.raised(index), self.argsort_along(axis, false)?);
        let middle = order.narrowed(index, (self.shape()[index] - 1) / 2, 1);
        let indices = largest.where_or(&self.pick(OP, index, &largest, false)?.is_nan()?, &middle)?;
        self.found_at(OP, index, &indices, keepdim)
    }

    /// The value below which a share `q` lies, along an axis or of all, with straight lines between neighbours.
    #[op(gives = Float)]
    pub fn quantile(
        &self,
        q: f64,
        axis: Option<isize>,
        #[arg(options, from = ReduceOptions)] keepdim: bool,
    ) -> Result<Self> {
        const OP: &str = "quantile";
        let Some(axis) = axis else {
            return self
                .flattened()?
                .quantile(q, Some(0), false)?
                .reshaped(&vec![1; if keepdim { self.rank() } else { 0 }]);
        };
        let (sorted, index) = (self.leading(OP, axis, None, false)?.values, resolve_axis(OP, axis, self.rank())?);
        let last = self.shape()[index] as f64 - 1.0;
        ensure!(
            (0.0..=1.0).contains(&q) && last >= 0.0,
            InvalidArgument,
            "{OP}: q must be from 0 to 1 and the axis not empty, but they are {q} and {axis} of {:?}",
            self.shape()
        );
        let [below, above, largest] =
            [(q * last).floor(), (q * last).ceil(), last].map(|at| sorted.at(index, at as usize));
        let quantile = below.lerp(&above, (q * last).fract())?.masked_fill(&largest.is_nan()?, f64::NAN)?;
        Ok(if keepdim { quantile.raised(index) } else { quantile })
    }

    /// The `i32` index of the largest value along an axis: the first of equal ones, or the first NaN.
    pub fn argmax(&self, axis: isize) -> Result<Self> {
        self.first_largest("argmax", axis)
    }

    /// The `i32` index of the smallest value along an axis: the first of equal ones, or the first NaN.
    pub fn argmin(&self, axis: isize) -> Result<Self> {
        // Unlike negation, `-1 - x` reverses the order of every integer type.
        let reversed = |x: Expr| if self.dtype().is_whole() { Expr::from(-1) - x } else { -x };
        self.unary("argmin", number_type, &reversed)?.first_largest("argmin", axis)
    }

    /// The `i32` indices that sort each row of the last axis.
    pub fn argsort(&self, descending: bool) -> Result<Self> {
        self.argsort_along(-1, descending)
    }

    /// Sorts each row of the last axis.
    pub fn sort(&self, descending: bool) -> Result<Sorted> {
        self.sort_along(-1, descending)
    }

    /// The `k` largest values of each row of the last axis, largest first.
    pub fn top_k(&self, k: usize) -> Result<Sorted> {
        self.top_k_along(k, -1, true)
    }

    fn first_largest(&self, op: &'static str, axis: isize) -> Result<Self> {
        let (axis, mut shape) = (resolve_axis(op, axis, self.rank())?, self.shape().to_vec());
        ensure!(shape.remove(axis) > 0, InvalidArgument, "{op}: axis {axis} of shape {:?} is empty", self.shape());
        self.runtime().apply(op, Primitive::ArgMax { axis }, &[self], &shape, DType::I32)
    }

    fn leading(&self, op: &'static str, axis: isize, count: Option<usize>, descending: bool) -> Result<Sorted> {
        let axis = resolve_axis(op, axis, self.rank())?;
        self.found_at(op, axis, &self.leading_indices(op, axis, count, descending)?, true)
    }

    /// The first `count` indices of the order along an axis, or all.
    fn leading_indices(&self, op: &'static str, axis: usize, count: Option<usize>, descending: bool) -> Result<Self> {
        let (last, shape) = (self.rank() - 1, self.shape());
        let (rows, count) = (self.swapped(axis, last), count.unwrap_or(shape[axis]));
        ensure!(count <= shape[axis], InvalidArgument, "{op}: k is {count}, more than axis {axis} of {shape:?}");
        let order = self.runtime().apply(
            op,
            Primitive::ArgSort { descending },
            &[&rows],
            &rows.shape_with(last, count),
            DType::I32,
        )?;
        order.swapped(axis, last).contiguous()
    }

    /// The values at some indices. Without `keepdim` there is one along the axis, which goes.
    pub(super) fn found_at(&self, op: &'static str, axis: usize, indices: &Self, keepdim: bool) -> Result<Sorted> {
        let shaped = |x: &Self| if keepdim { x.clone() } else { x.at(axis, 0) };
        Ok(Sorted { values: shaped(&self.pick(op, axis, indices, false)?), indices: shaped(indices) })
    }
}
