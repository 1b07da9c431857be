//! Circular and hyperbolic functions, and their inverses.

use std::f32::consts::{LN_2, PI};

use weftml_macros::ops;

use super::operands::{Operand, as_floats, float_type};
use crate::Tensor;
use crate::error::Result;
use crate::graph::{Binary, Expr, Unary};

/// Above this, `x² ± 1` is `x²` in `f32`.
const LARGE: f32 = 1e4;

/// `sqrt(1 - x²)`, with its digits near 1.
fn other_side(x: Expr) -> Expr {
    ((Expr::from(1.0) - x.clone()) * (x + 1)).sqrt()
}

/// `exp(x) / 2`, which is finite a little further than `exp(x)`.
fn half_exp(x: Expr) -> Expr {
    (x - LN_2).exp()
}

/// An odd function from its right half. Unlike `sign` and `abs`, this keeps its gradient at 0.
fn odd(x: Expr, function: &dyn Fn(Expr) -> Expr) -> Expr {
    let sign = x.clone().below(0).select(-1, 1);
    function(x * sign.clone()) * sign
}

fn asinh_from_zero(x: Expr) -> Expr {
    let excess = x.clone() + x.clone().squared() / ((x.clone().squared() + 1).sqrt() + 1);
    x.clone().above(LARGE).select(x.log() + LN_2, excess.apply(Unary::Log1p))
}

fn sinh(x: Expr) -> Expr {
    let near_zero = (x.clone().apply(Unary::Expm1) - (-x.clone()).apply(Unary::Expm1)) / 2;
    x.clone().abs().below(1).select(near_zero, half_exp(x.clone()) - half_exp(-x))
}

fn acosh(x: Expr) -> Expr {
    let excess = x.clone() - 1 + (x.clone() - 1).sqrt() * (x.clone() + 1).sqrt();
    x.clone().above(LARGE).select(x.log() + LN_2, excess.apply(Unary::Log1p))
}

/// Trigonometry.
#[ops(gives = Float)]
impl Tensor {
    /// The sine, accurate at any angle.
    #[op(ggml = "SIN")]
    pub fn sin(&self) -> Result<Self> {
        self.unary("sin", float_type, &|x| x.apply(Unary::Sin))
    }

    /// The cosine, accurate at any angle.
    #[op(ggml = "COS")]
    pub fn cos(&self) -> Result<Self> {
        self.unary("cos", float_type, &|x| x.apply(Unary::Cos))
    }

    /// The tangent.
    #[op]
    pub fn tan(&self) -> Result<Self> {
        self.unary("tan", float_type, &|x| x.clone().apply(Unary::Sin) / x.apply(Unary::Cos))
    }

    /// The inverse sine.
    #[op]
    pub fn asin(&self) -> Result<Self> {
        self.unary("asin", float_type, &|x| x.clone().combine(Binary::Atan2, other_side(x)))
    }

    /// The inverse cosine.
    #[op]
    pub fn acos(&self) -> Result<Self> {
        self.unary("acos", float_type, &|x| other_side(x.clone()).combine(Binary::Atan2, x))
    }

    /// The inverse tangent.
    #[op]
    pub fn atan(&self) -> Result<Self> {
        self.unary("atan", float_type, &|x| x.combine(Binary::Atan2, 1))
    }

    /// The angle of the point `(other, x)`, from `-π` to `π`.
    #[op]
    pub fn atan2<'a>(&self, other: impl Into<Operand<'a>>) -> Result<Self> {
        self.binary("atan2", other.into(), as_floats, &|a, b| a.combine(Binary::Atan2, b))
    }

    /// The hyperbolic sine.
    #[op]
    pub fn sinh(&self) -> Result<Self> {
        self.unary("sinh", float_type, &sinh)
    }

    /// The hyperbolic cosine.
    #[op]
    pub fn cosh(&self) -> Result<Self> {
        self.unary("cosh", float_type, &|x| half_exp(x.clone()) + half_exp(-x))
    }

    /// The inverse hyperbolic sine.
    #[op]
    pub fn asinh(&self) -> Result<Self> {
        self.unary("asinh", float_type, &|x| odd(x, &asinh_from_zero))
    }

    /// The inverse hyperbolic cosine.
    #[op]
    pub fn acosh(&self) -> Result<Self> {
        self.unary("acosh", float_type, &acosh)
    }

    /// The inverse hyperbolic tangent.
    #[op]
    pub fn atanh(&self) -> Result<Self> {
        self.unary("atanh", float_type, &|x| (x.clone().apply(Unary::Log1p) - (-x).apply(Unary::Log1p)) / 2)
    }

    /// `sin(πx) / πx`, and 1 at 0.
    #[op]
    pub fn sinc(&self) -> Result<Self> {
        self.unary("sinc", float_type, &|x| {
            x.clone().equals(0).select(1, (x.clone() * PI).apply(Unary::Sin) / (x * PI))
        })
    }

    /// From degrees to radians.
    #[op]
    pub fn deg2rad(&self) -> Result<Self> {
        self.unary("deg2rad", float_type, &|x| x * (PI / 180.0))
    }

    /// From radians to degrees.
    #[op]
    pub fn rad2deg(&self) -> Result<Self> {
        self.unary("rad2deg", float_type, &|x| x * (180.0 / PI))
    }
}
