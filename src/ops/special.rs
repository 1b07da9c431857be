//! The rarer functions of a maths library.

use std::f32::consts::{LN_2, LN_10};

use weftml_macros::ops;

use super::operands::{Operand, as_floats, float_type, plain_type};
use crate::error::Result;
use crate::graph::{Binary, Comparison, Expr, Unary};
use crate::{DType, Tensor};

/// `log(exp(a) + exp(b))`.
pub(super) fn log_add_exp(a: Expr, b: Expr) -> Expr {
    let from = |high: Expr, low: Expr| high.clone() + (low - high).apply(Unary::Softplus);
    let unequal = a.clone().above(b.clone()).select(from(a.clone(), b.clone()), from(b.clone(), a.clone()));
    // Equal infinities have no difference.
    a.clone().equals(b.clone()).select(a / 2 + b / 2 + LN_2, unequal)
}

/// Divided by the longer side, neither square can overflow.
fn hypot(a: Expr, b: Expr) -> Expr {
    let longer = a.clone().abs().max(b.clone().abs());
    let length = longer.clone() * ((a / longer.clone()).squared() + (b / longer.clone()).squared()).sqrt();
    longer.clone().equals(0).max(longer.clone().equals(f32::INFINITY)).select(longer, length)
}

/// More functions.
#[ops(gives = Float)]
impl Tensor {
    /// 2 to the power of `x`.
    #[op]
    pub fn exp2(&self) -> Result<Self> {
        self.unary("exp2", float_type, &|x| Expr::from(2.0).combine(Binary::Pow, x))
    }

    /// The logarithm to base 2.
    #[op]
    pub fn log2(&self) -> Result<Self> {
        self.unary("log2", float_type, &|x| x.log() / LN_2)
    }

    /// The logarithm to base 10.
    #[op]
    pub fn log10(&self) -> Result<Self> {
        self.unary("log10", float_type, &|x| x.log() / LN_10)
    }

    /// `log(x / (1 - x))`, the inverse of `sigmoid`.
    #[op]
    pub fn logit(&self) -> Result<Self> {
        self.unary("logit", float_type, &|x| (x.clone() / (Expr::from(1.0) - x)).log())
    }

    /// `1 - erf(x)`.
    #[op]
    pub fn erfc(&self) -> Result<Self> {
        self.unary("erfc", float_type, &|x| Expr::from(1.0) - x.apply(Unary::Erf))
    }

    /// `log(exp(x) + exp(other))`, with no overflow on the way.
    #[op(alias = "logaddexp")]
    pub fn log_add_exp<'a>(&self, other: impl Into<Operand<'a>>) -> Result<Self> {
        self.binary("logAddExp", other.into(), as_floats, &log_add_exp)
    }

    /// `sqrt(x² + other²)`, with no overflow on the way.
    #[op]
    pub fn hypot<'a>(&self, other: impl Into<Operand<'a>>) -> Result<Self> {
        self.binary("hypot", other.into(), as_floats, &hypot)
    }

    /// `x * log(other)`, and 0 where `x` is.
    #[op]
    pub fn xlogy<'a>(&self, other: impl Into<Operand<'a>>) -> Result<Self> {
        self.binary("xlogy", other.into(), as_floats, &|a, b| {
            a.clone().equals(0).min(b.clone().equals(b.clone())).select(0, a * b.log())
        })
    }

    /// The size of `x` with the sign of `other`.
    #[op(alias = "copysign")]
    pub fn copy_sign<'a>(&self, other: impl Into<Operand<'a>>) -> Result<Self> {
        self.binary("copySign", other.into(), as_floats, &|a, b| {
            a.abs() * b.combine(Binary::Atan2, -1).below(0).select(-1, 1)
        })
    }

    /// Replaces NaN and the infinities, which by default become the largest finite values of the type.
    #[op(gives = Same)]
    pub fn nan_to_num(
        &self,
        #[arg(option, default = 0.0)] nan: f32,
        #[arg(option)] posinf: Option<f32>,
        #[arg(option)] neginf: Option<f32>,
    ) -> Result<Self> {
        let largest = match self.dtype() {
            DType::F16 => 65504.0,
            DType::BF16 => f32::from_bits(0x7f7f_0000),
            _ => f32::MAX,
        };
        self.unary("nanToNum", plain_type, &|x| {
            let finite = x.clone().equals(f32::NEG_INFINITY).select(neginf.unwrap_or(-largest), x.clone());
            let finite = x.clone().equals(f32::INFINITY).select(posinf.unwrap_or(largest), finite);
            if self.dtype().is_whole() { x } else { x.clone().compare(Comparison::NotEqual, x).select(nan, finite) }
        })
    }
}
