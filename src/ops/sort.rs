//! Ops that find the order of values, or draw by it.

use weftml_macros::{Results, ops};

use super::operands::{check_indices, number_type};
use crate::error::{Result, ensure};
use crate::graph::{Expr, Primitive, Unary, resolve_axis};
use crate::{DType, Tensor};

/// Values, and the `i32` columns that they came from.
#[derive(Clone, Debug, Results)]
#[non_exhaustive]
pub struct Sorted {
    /// In order.
    pub values: Tensor,
    /// Each value's place in its row.
    pub indices: Tensor,
}

/// Order. Equal values keep theirs, and NaN is the largest value.
#[ops]
impl Tensor {
    /// The `i32` index of the largest value along an axis: the first of equal ones, or the first NaN.
    #[op(ggml = "ARGMAX")]
    pub fn argmax(&self, #[arg(default = -1)] axis: isize) -> Result<Self> {
        self.first_largest("argmax", axis)
    }

    /// The `i32` index of the smallest value along an axis: the first of equal ones, or the first NaN.
    #[op]
    pub fn argmin(&self, #[arg(default = -1)] axis: isize) -> Result<Self> {
        // Unlike negation, `-1 - x` reverses the order of every integer type.
        let reversed = |x: Expr| if self.dtype().is_whole() { Expr::from(-1) - x } else { x.apply(Unary::Neg) };
        self.unary("argmin", number_type, &reversed)?.first_largest("argmin", axis)
    }

    /// The `i32` indices that sort each row of the last axis.
    #[op(ggml = "ARGSORT")]
    pub fn argsort(&self, #[arg(option, default)] descending: bool) -> Result<Self> {
        self.leading_indices("argsort", self.width(), descending)
    }

    /// Sorts each row of the last axis.
    #[op]
    pub fn sort(&self, #[arg(option, default)] descending: bool) -> Result<Sorted> {
        self.leading("sort", self.width(), descending)
    }

    /// The `k` largest values of each row of the last axis, largest first.
    #[op(ggml = "TOP_K")]
    pub fn top_k(&self, k: usize) -> Result<Sorted> {
        ensure!(k <= self.width(), InvalidArgument, "topK: k is {k}, more than the last axis of {:?}", self.shape());
        self.leading("topK", k, true)
    }

    /// One `i32` index drawn from each row of logits. The last axis of the result has size 1.
    ///
    /// `settings` holds the temperature (0 is greedy), top-k (0 is off), top-p and min-p, which apply in that order
    /// and keep all ties. `step` holds a seed and a counter, which decide the draw. Both are tensors so that one plan
    /// serves every setting. NaN and `-inf` are never drawn; a row of nothing else gives 0.
    /// Either may have a row for each row of logits. A row with a step of its own draws what it would draw alone.
    #[op]
    pub fn sample(&self, settings: &Tensor, step: &Tensor) -> Result<Self> {
        check_indices("sample", step)?;
        let for_each_row = |count| [self.outer_shape(1), &[count]].concat();
        let fits = |given: &Tensor, count| given.shape() == [count] || given.shape() == for_each_row(count);
        ensure!(
            self.rank() > 0 && self.width() > 0 && fits(settings, 4) && fits(step, 2),
            InvalidArgument,
            "sample: needs rows of logits, settings of shape [4] and a step of shape [2], or those for each row, not {:?}, {:?} and {:?}",
            self.shape(),
            settings.shape(),
            step.shape()
        );
        let settings = settings.broadcast("sample", &for_each_row(4))?;
        self.runtime().apply("sample", Primitive::Sample, &[self, &settings, step], &for_each_row(1), DType::I32)
    }

    fn first_largest(&self, op: &'static str, axis: isize) -> Result<Self> {
        let (axis, mut shape) = (resolve_axis(op, axis, self.rank())?, self.shape().to_vec());
        ensure!(shape.remove(axis) > 0, InvalidArgument, "{op}: axis {axis} of shape {:?} is empty", self.shape());
        self.runtime().apply(op, Primitive::ArgMax { axis }, &[self], &shape, DType::I32)
    }

    fn leading(&self, op: &'static str, count: usize, descending: bool) -> Result<Sorted> {
        let indices = self.leading_indices(op, count, descending)?;
        Ok(Sorted { values: self.pick(op, self.rank() - 1, &indices, false)?, indices })
    }

    /// The first `count` indices of each row's order.
    fn leading_indices(&self, op: &'static str, count: usize, descending: bool) -> Result<Self> {
        ensure!(self.rank() > 0, InvalidArgument, "{op}: a scalar has no last axis");
        let shape = [self.outer_shape(1), &[count]].concat();
        self.runtime().apply(op, Primitive::ArgSort { descending }, &[self], &shape, DType::I32)
    }
}
