//! Sums, products and extremes over any axes.

use weftml_macros::{Options, ops};

use super::argument::Axes;
use super::operands::{as_floats, float_type, floats, number_type, plain_type};
use crate::error::{Result, ensure};
use crate::graph::{Binary, Expr, Fold, Primitive, Unary, resolve_axis};
use crate::{DType, Tensor};

/// Options of the reductions.
#[derive(Options)]
pub(super) struct ReduceOptions {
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
pub(super) fn total_type(dtype: DType) -> DType {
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
    #[op(ggml = "MEAN", gives = Float)]
    pub fn mean(
        &self,
        #[arg(from = Axes, default)] axis: &[isize],
        #[arg(options, from = ReduceOptions)] keepdim: bool,
    ) -> Result<Self> {
        self.average("mean", axis, keepdim, 0)?.as_type("mean", float_type(self.dtype()))
    }

    /// The sum of squares about the mean, divided by the count less `correction`.
    #[op(gives = Float)]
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

    /// The square root of `var`.
    #[op(gives = Float)]
    pub fn std(
        &self,
        #[arg(from = Axes, default)] axis: &[isize],
        #[arg(options, from = ReduceOptions)] keepdim: bool,
        #[arg(option, default = 1)] correction: usize,
    ) -> Result<Self> {
        self.as_type("std", DType::F32)?.var(axis, keepdim, correction)?.root("std", 2.0)?.as_float_of("std", self)
    }

    /// The `p`-norm of the values over some axes, or of all. `p` may be 0 or an infinity.
    #[op(alias = "vectorNorm", gives = Float)]
    pub fn norm(
        &self,
        #[arg(from = Axes, default)] axis: &[isize],
        #[arg(options, from = ReduceOptions)] keepdim: bool,
        #[arg(option, default = 2.0)] p: f32,
    ) -> Result<Self> {
        const OP: &str = "norm";
        let total = |term: &dyn Fn([Expr; 1]) -> Expr| floats(OP, [self], term)?.sum(axis, keepdim);
        let extreme = |fold| floats(OP, [self], &|[x]| x.abs())?.extreme(OP, axis, keepdim, fold);
        let norm = match p {
            0.0 => total(&|[x]| x.equals(0).select(0, 1)),
            1.0 => total(&|[x]| x.abs()),
            2.0 => total(&|[x]| x.squared())?.root(OP, p),
            f32::INFINITY => extreme(Fold::Max),
            f32::NEG_INFINITY => extreme(Fold::Min),
            _ => total(&|[x]| x.clone().equals(0).select(0f32.powf(p), x.abs().combine(Binary::Pow, p)))?.root(OP, p),
        };
        norm?.as_float_of(OP, self)
    }

    /// `log(sum(exp(x)))` over some axes, or of all values, with no overflow on the way.
    #[op(name = "logSumExp", alias = "logsumexp", gives = Float)]
    pub fn logsumexp(
        &self,
        #[arg(from = Axes, default)] axis: &[isize],
        #[arg(options, from = ReduceOptions)] keepdim: bool,
    ) -> Result<Self> {
        const OP: &str = "logSumExp";
        // An infinite peak would make NaN of itself.
        let peak = self.untracked().reduce(OP, axis, true, Fold::Max, DType::F32)?;
        let peak = peak.unary(OP, float_type, &|peak| peak.max(f32::MIN).min(f32::MAX))?;
        let weights = self.binary(OP, (&peak).into(), as_floats, &|x, peak| (x - peak).apply(Unary::Exp))?;
        let total = weights.reduce(OP, axis, keepdim, Fold::Sum, DType::F32)?;
        let peak = peak.reshaped(total.shape())?;
        let result = total.binary(OP, (&peak).into(), as_floats, &|total, peak| total.apply(Unary::Log) + peak)?;
        result.as_type(OP, float_type(self.dtype()))
    }

    /// The largest value over some axes, or of all values; NaN if there is one.
    #[op(alias = "amax", gives = Same)]
    pub fn max(
        &self,
        #[arg(from = Axes, default)] axis: &[isize],
        #[arg(options, from = ReduceOptions)] keepdim: bool,
    ) -> Result<Self> {
        self.extreme("max", axis, keepdim, Fold::Max)
    }

    /// The smallest value over some axes, or of all values; NaN if there is one.
    #[op(alias = "amin", gives = Same)]
    pub fn min(
        &self,
        #[arg(from = Axes, default)] axis: &[isize],
        #[arg(options, from = ReduceOptions)] keepdim: bool,
    ) -> Result<Self> {
        self.extreme("min", axis, keepdim, Fold::Min)
    }

    /// Whether any value is not zero.
    #[op(gives = Bool)]
    pub fn any(
        &self,
        #[arg(from = Axes, default)] axis: &[isize],
        #[arg(options, from = ReduceOptions)] keepdim: bool,
    ) -> Result<Self> {
        self.as_type("any", DType::Bool)?.reduce("any", axis, keepdim, Fold::Max, DType::Bool)
    }

    /// Whether no value is zero.
    #[op(gives = Bool)]
    pub fn all(
        &self,
        #[arg(from = Axes, default)] axis: &[isize],
        #[arg(options, from = ReduceOptions)] keepdim: bool,
    ) -> Result<Self> {
        self.as_type("all", DType::Bool)?.reduce("all", axis, keepdim, Fold::Min, DType::Bool)
    }

    /// The `i32` count of the values that are not zero.
    #[op(gives = I32)]
    pub fn count_nonzero(&self, #[arg(from = Axes, default)] axis: &[isize]) -> Result<Self> {
        self.as_type("countNonzero", DType::Bool)?.sum(axis, false)
    }

    /// The sum of the values that are not NaN.
    #[op]
    pub fn nansum(
        &self,
        #[arg(from = Axes, default)] axis: &[isize],
        #[arg(options, from = ReduceOptions)] keepdim: bool,
    ) -> Result<Self> {
        self.masked_fill(&self.is_nan()?, 0)?.sum(axis, keepdim)
    }

    /// The mean of the values that are not NaN.
    #[op(gives = Float)]
    pub fn nanmean(
        &self,
        #[arg(from = Axes, default)] axis: &[isize],
        #[arg(options, from = ReduceOptions)] keepdim: bool,
    ) -> Result<Self> {
        let total = self.as_type("nanmean", DType::F32)?.nansum(axis, keepdim)?;
        total.div(&self.eq(self)?.sum(axis, keepdim)?)?.as_float_of("nanmean", self)
    }

    /// The `p`th root, whose gradient at 0 is 0 rather than infinite.
    pub(super) fn root(&self, op: &'static str, p: f32) -> Result<Self> {
        let root = |x: Expr| if p == 2.0 { x.sqrt() } else { x.combine(Binary::Pow, p.recip()) };
        floats(op, [self], &|[x]| x.clone().equals(0).select(0, root(x)))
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
    pub(super) fn reduced_axes(&self, op: &str, axes: &[isize]) -> Result<Vec<usize>> {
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
