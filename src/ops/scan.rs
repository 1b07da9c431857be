//! Ops in which each value depends on those before it along an axis.

use weftml_macros::ops;

use super::operands::{compute, floats, number_type, plain_type};
use super::reduce::total_type;
use super::special::log_add_exp;
use crate::error::{Result, ensure};
use crate::graph::{Comparison, Edge, Expr, Fold, Number, Primitive, resolve_axis};
use crate::{DType, Sorted, Tensor};

/// Each order of differences is a pass.
const MAX_ORDER: usize = 64;

/// Scans.
#[ops]
impl Tensor {
    /// The running sums along an axis.
    #[op(ggml = "CUMSUM")]
    pub fn cumsum(&self, #[arg(default = -1)] axis: isize) -> Result<Self> {
        self.scan("cumsum", axis, Fold::Sum, total_type(self.dtype()))
    }

    /// The running products along an axis.
    #[op]
    pub fn cumprod(&self, #[arg(default = -1)] axis: isize) -> Result<Self> {
        self.scan("cumprod", axis, Fold::Product, total_type(self.dtype()))
    }

    /// The largest value so far along an axis, and the last place that had it.
    #[op(gives = Same)]
    pub fn cummax(&self, #[arg(default = -1)] axis: isize) -> Result<Sorted> {
        self.records("cummax", axis, Fold::Max)
    }

    /// The smallest value so far along an axis, and the last place that had it.
    #[op(gives = Same)]
    pub fn cummin(&self, #[arg(default = -1)] axis: isize) -> Result<Sorted> {
        self.records("cummin", axis, Fold::Min)
    }

    /// The running `logSumExp` along an axis.
    #[op(alias = "logcumsumexp", gives = Float)]
    pub fn log_cum_sum_exp(&self, #[arg(default = -1)] axis: isize) -> Result<Self> {
        const OP: &str = "logCumSumExp";
        let (axis, mut x) = (resolve_axis(OP, axis, self.rank())?, self.converted(OP, DType::F32)?);
        let len = self.shape()[axis];
        for step in (0..len.next_power_of_two().ilog2()).map(|level| 1 << level) {
            let earlier = x.shifted(OP, axis, step, len, Edge::Constant(Number::real(f32::NEG_INFINITY)))?;
            x = floats(OP, [&x, &earlier], &|[x, earlier]| log_add_exp(x, earlier))?;
        }
        x.as_float_of(OP, self)
    }

    /// Each value less the one before it along an axis, `n` times over.
    #[op]
    pub fn diff(&self, #[arg(default = 1)] n: usize, #[arg(default = -1)] axis: isize) -> Result<Self> {
        ensure!(n <= MAX_ORDER, Unsupported, "diff: n is {n}, more than the limit of {MAX_ORDER}");
        resolve_axis("diff", axis, self.rank())?;
        (0..n).try_fold(self.converted("diff", number_type(self.dtype()))?, |x, _| {
            compute("diff", x.dtype(), [&x.slice(axis, 1, isize::MAX, 1)?, &x.slice(axis, 0, -1, 1)?], &|[a, b]| a - b)
        })
    }

    pub(crate) fn scan(&self, op: &'static str, axis: isize, fold: Fold, dtype: DType) -> Result<Self> {
        let axis = resolve_axis(op, axis, self.rank())?;
        self.runtime().apply(op, Primitive::Scan { axis, fold }, &[self], self.shape(), dtype)
    }

    fn records(&self, op: &'static str, axis: isize, fold: Fold) -> Result<Sorted> {
        let (best, index) =
            (self.scan(op, axis, fold, plain_type(self.dtype()))?, resolve_axis(op, axis, self.rank())?);
        let is_best =
            Expr::Input(0).equals(Expr::Input(1)).max(Expr::Input(0).compare(Comparison::NotEqual, Expr::Input(0)));
        let places = self.map(op, &[&best], is_best.select(Expr::Coordinate(index), 0), DType::I32)?;
        self.found_at(op, index, &places.scan(op, axis, Fold::Max, DType::I32)?, true)
    }
}
