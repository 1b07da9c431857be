//! Sums, products and extremes over any axes.

use weftml_macros::{Options, ops};

use super::argument::Axes;
use super::operands::{as_floats, float_type, number_type, plain_type};
use crate::error::{Result, ensure};
use crate::graph::{Fold, Primitive, Unary, resolve_axis};
use crate::{DType, Tensor};

/// Options of the reductions.
#[derive(Options)]
struct ReduceOptions {
    /// Keeps the reduced axes, with size 1.
    #[arg(default)]
    keepdim: bool,
}

impl From<ReduceOptions> for bool {
    fn from(options: ReduceOptions) -> Self {
        options.keepdim
    }
}

/// The type of a sum or product of many values. The narrow and unsigned integers give `i64`, as in PyTorch.
fn total_type(dtype: DType) -> DType {
    if matches!(dtype, DType::U8 | DType::I8 | DType::U32) { DType::I64 } else { number_type(dtype) }
}

/// Reductions. With no axis, they are over all values.
#[ops]
impl Tensor {
    /// The sum over some axes, or of all values.
    #[op(ggml = "SUM, SUM_ROWS")]
    pub fn sum(
        &self,
        #[arg(from = Axes, default)] axis: &[isize],
        #[arg(options, from = ReduceOptions)] keepdim: bool,
    ) -> Result<Self> {
        self.reduce("sum", axis, keepdim, Fold::Sum, total_type(self.dtype()))
    }

    /// The product over some axes, or of all values.
    #[op]
    pub fn prod(
        &self,
        #[arg(from = Axes, default)] axis: &[isize],
        #[arg(options, from = ReduceOptions)] keepdim: bool,
    ) -> Result<Self> {
        self.reduce("prod", axis, keepdim, Fold::Product, total_type(self.dtype()))
    }

    /// The mean over some axes, or of all values.
    #[op(ggml = "MEAN")]
    pub fn mean(
        &self,
        #[arg(from = Axes, default)] axis: &[isize],
        #[arg(options, from = ReduceOptions)] keepdim: bool,
    ) -> Result<Self> {
        self.average("mean", axis, keepdim, 0)?.as_type("mean", float_type(self.dtype()))
    }

    /// The sum of squares about the mean, divided by the count less `correction`.
    #[op]
    pub fn var(
        &self,
        #[arg(from = Axes, default)] axis: &[isize],
        #[arg(options, from = ReduceOptions)] keepdim: bool,
        #[arg(option, default = 1)] correction: usize,
    ) -> Result<Self> {
        let mean = self.average("var", axis, true, 0)?;
        let squares =
            self.binary("var", (&mean).into(), as_floats, &|x, mean| (x.clone() - mean.clone()) * (x - mean))?;
        squares.average("var", axis, keepdim, correction)?.as_type("var", float_type(self.dtype()))
    }

    /// `log(sum(exp(x)))` over some axes, or of all values, with no overflow on the way.
    #[op]
    pub fn logsumexp(
        &self,
        #[arg(from = Axes, default)] axis: &[isize],
        #[arg(options, from = ReduceOptions)] keepdim: bool,
    ) -> Result<Self> {
        const OP: &str = "logsumexp";
        // An infinite peak would make NaN of itself.
        let peak = self.reduce(OP, axis, true, Fold::Max, DType::F32)?;
        let peak = peak.unary(OP, float_type, &|peak| peak.max(f32::MIN).min(f32::MAX))?;
        let weights = self.binary(OP, (&peak).into(), as_floats, &|x, peak| (x - peak).apply(Unary::Exp))?;
        let total = weights.reduce(OP, axis, keepdim, Fold::Sum, DType::F32)?;
        let peak = peak.reshaped(total.shape())?;
        let result = total.binary(OP, (&peak).into(), as_floats, &|total, peak| total.apply(Unary::Log) + peak)?;
        result.as_type(OP, float_type(self.dtype()))
    }

    /// The largest value over some axes, or of all values; NaN if there is one.
    #[op]
    pub fn max(
        &self,
        #[arg(from = Axes, default)] axis: &[isize],
        #[arg(options, from = ReduceOptions)] keepdim: bool,
    ) -> Result<Self> {
        self.extreme("max", axis, keepdim, Fold::Max)
    }

    /// The smallest value over some axes, or of all values; NaN if there is one.
    #[op]
    pub fn min(
        &self,
        #[arg(from = Axes, default)] axis: &[isize],
        #[arg(options, from = ReduceOptions)] keepdim: bool,
    ) -> Result<Self> {
        self.extreme("min", axis, keepdim, Fold::Min)
    }

    /// Whether any value is not zero.
    #[op]
    pub fn any(
        &self,
        #[arg(from = Axes, default)] axis: &[isize],
        #[arg(options, from = ReduceOptions)] keepdim: bool,
    ) -> Result<Self> {
        self.as_type("any", DType::Bool)?.reduce("any", axis, keepdim, Fold::Max, DType::Bool)
    }

    /// Whether no value is zero.
    #[op]
    pub fn all(
        &self,
        #[arg(from = Axes, default)] axis: &[isize],
        #[arg(options, from = ReduceOptions)] keepdim: bool,
    ) -> Result<Self> {
        self.as_type("all", DType::Bool)?.reduce("all", axis, keepdim, Fold::Min, DType::Bool)
    }

    /// The running sums along an axis.
    #[op(ggml = "CUMSUM")]
    pub fn cumsum(&self, #[arg(default = -1)] axis: isize) -> Result<Self> {
        let axis = resolve_axis("cumsum", axis, self.rank())?;
        self.runtime().apply("cumsum", Primitive::CumSum { axis }, &[self], self.shape(), total_type(self.dtype()))
    }

    /// An `f32` mean.
    fn average(&self, op: &'static str, axes: &[isize], keepdim: bool, correction: usize) -> Result<Self> {
        let count = self.count_over(op, axes)?.saturating_sub(correction);
        self.reduce(op, axes, keepdim, Fold::Sum, DType::F32)?.unary(op, float_type, &|sum| sum / count as f32)
    }

    fn extreme(&self, op: &'static str, axes: &[isize], keepdim: bool, fold: Fold) -> Result<Self> {
        ensure!(self.count_over(op, axes)? > 0, InvalidArgument, "{op}: shape {:?} has no values there", self.shape());
        self.reduce(op, axes, keepdim, fold, plain_type(self.dtype()))
    }

    fn count_over(&self, op: &str, axes: &[isize]) -> Result<usize> {
        Ok(self.reduced_axes(op, axes)?.iter().map(|&axis| self.shape()[axis]).product())
    }

    /// From 0 and in order; all if none is named.
    fn reduced_axes(&self, op: &str, axes: &[isize]) -> Result<Vec<usize>> {
        let mut is_named = vec![axes.is_empty(); self.rank()];
        for &axis in axes {
            let repeated = std::mem::replace(&mut is_named[resolve_axis(op, axis, self.rank())?], true);
            ensure!(!repeated, InvalidArgument, "{op}: axes {axes:?} name one axis twice");
        }
        Ok((0..self.rank()).filter(|&axis| is_named[axis]).collect())
    }

    fn reduce(&self, op: &'static str, axes: &[isize], keepdim: bool, fold: Fold, dtype: DType) -> Result<Self> {
        let axes = self.reduced_axes(op, axes)?;
        let sizes = || (0..self.rank()).map(|axis| (!axes.contains(&axis)).then(|| self.shape()[axis]));
        let (shape, with_ones): (Vec<_>, Vec<_>) =
            (sizes().flatten().collect(), sizes().map(|it| it.unwrap_or(1)).collect());
        let result = self.runtime().apply(op, Primitive::Reduce { fold, axes }, &[self], &shape, dtype)?;
        if keepdim { result.reshaped(&with_ones) } else { Ok(result) }
    }
}
