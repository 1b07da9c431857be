//! Arithmetic and the functions of a maths library.

use weftml_macros::ops;

use super::argument::choices;
use super::operands::{Operand, as_floats, as_numbers, float_type, is_integer, number_type};
use crate::error::{Result, ensure};
use crate::graph::{Binary, Expr, Unary};
use crate::{DType, Tensor};

choices!(Halves { Even = "even", Away = "away" });

/// Arithmetic. Two operands broadcast by NumPy's rules.
#[ops]
impl Tensor {
    /// The sum. Integers wrap round.
    #[op(ggml = "ADD, ADD1")]
    pub fn add<'a>(&self, other: impl Into<Operand<'a>>) -> Result<Self> {
        self.binary("add", other.into(), wrapping, &|a, b| a + b)
    }

    /// The difference.
    #[op(ggml = "SUB")]
    pub fn sub<'a>(&self, other: impl Into<Operand<'a>>) -> Result<Self> {
        self.binary("sub", other.into(), wrapping, &|a, b| a - b)
    }

    /// The product.
    #[op(ggml = "MUL, SCALE")]
    pub fn mul<'a>(&self, other: impl Into<Operand<'a>>) -> Result<Self> {
        self.binary("mul", other.into(), wrapping, &|a, b| a * b)
    }

    /// The quotient, which is a float even for integers.
    #[op(ggml = "DIV")]
    pub fn div<'a>(&self, other: impl Into<Operand<'a>>) -> Result<Self> {
        self.binary("div", other.into(), as_floats, &|a, b| a / b)
    }

    /// This to the power of `other`, as a float. A negative base needs a whole exponent.
    #[op]
    pub fn pow<'a>(&self, other: impl Into<Operand<'a>>) -> Result<Self> {
        self.binary("pow", other.into(), as_floats, &|a, b| a.combine(Binary::Pow, b))
    }

    /// The quotient rounded down. An integer divided by 0 stays as it is.
    #[op]
    pub fn floor_divide<'a>(&self, other: impl Into<Operand<'a>>) -> Result<Self> {
        self.binary("floorDivide", other.into(), as_numbers, &|a, b| a.combine(Binary::FloorDiv, b))
    }

    /// What the quotient leaves when it is rounded down. It has the sign of `other`.
    #[op]
    pub fn remainder<'a>(&self, other: impl Into<Operand<'a>>) -> Result<Self> {
        self.binary("remainder", other.into(), as_numbers, &|a, b| a.combine(Binary::Remainder, b))
    }

    /// The smaller of two values, or NaN if either is.
    #[op]
    pub fn minimum<'a>(&self, other: impl Into<Operand<'a>>) -> Result<Self> {
        self.binary("minimum", other.into(), as_numbers, &|a, b| a.min(b))
    }

    /// The larger of two values, or NaN if either is.
    #[op]
    pub fn maximum<'a>(&self, other: impl Into<Operand<'a>>) -> Result<Self> {
        self.binary("maximum", other.into(), as_numbers, &|a, b| a.max(b))
    }

    /// Keeps values between two bounds, of which one may be left out.
    #[op(ggml = "CLAMP")]
    pub fn clamp(&self, min: Option<Operand>, max: Option<Operand>) -> Result<Self> {
        ensure!(min.is_some() || max.is_some(), InvalidArgument, "clamp: give min, max or both");
        let raised = min.map_or(Ok(self.clone()), |min| self.binary("clamp", min, as_numbers, &|x, min| x.max(min)))?;
        max.map_or(Ok(raised.clone()), |max| raised.binary("clamp", max, as_numbers, &|x, max| x.min(max)))
    }

    /// The absolute value.
    #[op(ggml = "ABS")]
    pub fn abs(&self) -> Result<Self> {
        self.unary("abs", number_type, &|x| x.apply(Unary::Abs))
    }

    /// `-x`.
    #[op(ggml = "NEG")]
    pub fn neg(&self) -> Result<Self> {
        self.unary("neg", number_type, &|x| x.apply(Unary::Neg))
    }

    /// -1, 0 or 1.
    #[op(ggml = "SGN")]
    pub fn sign(&self) -> Result<Self> {
        self.unary("sign", number_type, &|x| x.apply(Unary::Sign))
    }

    /// `x * x`.
    #[op(ggml = "SQR")]
    pub fn square(&self) -> Result<Self> {
        self.unary("square", number_type, &|x| x.clone() * x)
    }

    /// The square root.
    #[op(ggml = "SQRT")]
    pub fn sqrt(&self) -> Result<Self> {
        self.function("sqrt", Unary::Sqrt)
    }

    /// `1 / sqrt(x)`.
    #[op]
    pub fn rsqrt(&self) -> Result<Self> {
        self.unary("rsqrt", float_type, &|x| Expr::from(1.0) / x.apply(Unary::Sqrt))
    }

    /// `1 / x`.
    #[op]
    pub fn reciprocal(&self) -> Result<Self> {
        self.unary("reciprocal", float_type, &|x| Expr::from(1.0) / x)
    }

    /// `e` to the power of `x`.
    #[op(ggml = "EXP")]
    pub fn exp(&self) -> Result<Self> {
        self.function("exp", Unary::Exp)
    }

    /// `exp(x) - 1`, accurate near 0.
    #[op(ggml = "EXPM1")]
    pub fn expm1(&self) -> Result<Self> {
        self.function("expm1", Unary::Expm1)
    }

    /// The natural logarithm.
    #[op(ggml = "LOG")]
    pub fn log(&self) -> Result<Self> {
        self.function("log", Unary::Log)
    }

    /// `log(1 + x)`, accurate near 0.
    #[op]
    pub fn log1p(&self) -> Result<Self> {
        self.function("log1p", Unary::Log1p)
    }

    /// The sine, accurate at any angle.
    #[op(ggml = "SIN")]
    pub fn sin(&self) -> Result<Self> {
        self.function("sin", Unary::Sin)
    }

    /// The cosine, accurate at any angle.
    #[op(ggml = "COS")]
    pub fn cos(&self) -> Result<Self> {
        self.function("cos", Unary::Cos)
    }

    /// The error function.
    #[op]
    pub fn erf(&self) -> Result<Self> {
        self.function("erf", Unary::Erf)
    }

    /// Rounds down.
    #[op(ggml = "FLOOR")]
    pub fn floor(&self) -> Result<Self> {
        self.rounded("floor", Unary::Floor)
    }

    /// Rounds up.
    #[op(ggml = "CEIL")]
    pub fn ceil(&self) -> Result<Self> {
        self.rounded("ceil", Unary::Ceil)
    }

    /// Rounds towards zero.
    #[op(ggml = "TRUNC")]
    pub fn trunc(&self) -> Result<Self> {
        self.rounded("trunc", Unary::Trunc)
    }

    /// Rounds to the nearest whole number.
    #[op(name = "round", ggml = "ROUND")]
    fn round_as(
        &self,
        /// Whether halves go to the even number, as in PyTorch, or away from zero, as in ggml.
        #[arg(option, default)]
        halves: Halves,
    ) -> Result<Self> {
        if halves == Halves::Away { self.round_away() } else { self.round() }
    }

    /// Rounds to the nearest whole number, and halves to the even one, as PyTorch does.
    pub fn round(&self) -> Result<Self> {
        self.rounded("round", Unary::RoundEven)
    }

    /// Rounds to the nearest whole number, and halves away from zero, as ggml does.
    pub fn round_away(&self) -> Result<Self> {
        self.rounded("round", Unary::RoundAway)
    }

    pub(super) fn function(&self, op: &'static str, function: Unary) -> Result<Self> {
        self.unary(op, float_type, &|x| x.apply(function))
    }

    fn rounded(&self, op: &'static str, rounding: Unary) -> Result<Self> {
        self.unary(op, number_type, &|x| if self.dtype().is_whole() { x } else { x.apply(rounding) })
    }
}

/// The result type of arithmetic that wraps round. So does a number, such as -1 beside `u8`, as in PyTorch.
fn wrapping(a: &Tensor, b: &Tensor) -> DType {
    if b.is_number() && b.dtype() == DType::I32 && is_integer(a.dtype()) { a.dtype() } else { as_numbers(a, b) }
}
