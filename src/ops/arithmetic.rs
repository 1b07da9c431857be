//! Arithmetic and the functions of a maths library.

use weftml_macros::ops;

use super::argument::choices;
use super::operands::{Operand, as_floats, as_numbers, compute, float_type, is_integer, number_type};
use crate::error::{Result, ensure};
use crate::graph::{Binary, Comparison, Expr, Unary};
use crate::{DType, Tensor};

choices!(
    /// How a quotient is rounded.
    pub Rounding { Exact = "none", Trunc = "trunc", Floor = "floor" }
);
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

    /// The quotient, which is a float even for integers unless it is rounded.
    #[op(name = "div", ggml = "DIV")]
    pub fn div_rounded(&self, other: Operand, #[arg(option, default)] rounding_mode: Rounding) -> Result<Self> {
        match rounding_mode {
            Rounding::Exact => self.div(other),
            Rounding::Floor => self.floor_divide(other),
            Rounding::Trunc => self.binary("div", other, as_numbers, &|a, b| {
                let quotient = a.clone().combine(Binary::FloorDiv, b.clone());
                is_negative_fraction(a, b).select(quotient.clone() + 1, quotient)
            }),
        }
    }

    /// The quotient, which is a float even for integers.
    pub fn div<'a>(&self, other: impl Into<Operand<'a>>) -> Result<Self> {
        self.binary("div", other.into(), as_floats, &|a, b| a / b)
    }

    /// This to the power of `other`, as a float. A negative base needs a whole exponent.
    #[op(gives = Float)]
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

    /// What the quotient leaves when it is rounded towards zero. It has the sign of `x`.
    #[op]
    pub fn fmod<'a>(&self, other: impl Into<Operand<'a>>) -> Result<Self> {
        self.binary("fmod", other.into(), as_numbers, &|a, b| {
            let divisor = a.clone().below(0).select(-b.clone().abs(), b.abs());
            a.remainder(divisor)
        })
    }

    /// `x + weight * (end - x)`.
    #[op(gives = Float)]
    pub fn lerp<'a>(&self, end: &Tensor, weight: impl Into<Operand<'a>>) -> Result<Self> {
        let weight = weight.into().beside(self.runtime(), DType::F32)?;
        compute("lerp", as_floats(self, end), [self, end, &weight], &|[x, end, weight]| {
            let span = end.clone() - x.clone();
            weight.clone().below(0.5).select(x + span.clone() * weight.clone(), end + span * (weight - 1))
        })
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
    #[op(ggml = "CLAMP", alias = "clip")]
    pub fn clamp(&self, min: Option<Operand>, max: Option<Operand>) -> Result<Self> {
        ensure!(min.is_some() || max.is_some(), InvalidArgument, "clamp: give min, max or both");
        // A value that equals its bound is selected, so that it gets the whole gradient.
        let bounded = |x: &Self, bound: Option<Operand>, inside, nearest| {
            let keep = |x: Expr, bound: Expr| {
                x.clone().compare(inside, bound.clone()).select(x.clone(), x.combine(nearest, bound))
            };
            bound.map_or(Ok(x.clone()), |bound| x.binary("clamp", bound, as_numbers, &keep))
        };
        bounded(
            &bounded(self, min, Comparison::GreaterOrEqual, Binary::Max)?,
            max,
            Comparison::LessOrEqual,
            Binary::Min,
        )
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
    #[op(ggml = "SQRT", gives = Float)]
    pub fn sqrt(&self) -> Result<Self> {
        self.function("sqrt", Unary::Sqrt)
    }

    /// `1 / sqrt(x)`.
    #[op(gives = Float)]
    pub fn rsqrt(&self) -> Result<Self> {
        self.unary("rsqrt", float_type, &|x| Expr::from(1.0) / x.apply(Unary::Sqrt))
    }

    /// `1 / x`.
    #[op(gives = Float)]
    pub fn reciprocal(&self) -> Result<Self> {
        self.unary("reciprocal", float_type, &|x| Expr::from(1.0) / x)
    }

    /// `e` to the power of `x`.
    #[op(ggml = "EXP", gives = Float)]
    pub fn exp(&self) -> Result<Self> {
        self.function("exp", Unary::Exp)
    }

    /// `exp(x) - 1`, accurate near 0.
    #[op(ggml = "EXPM1", gives = Float)]
    pub fn expm1(&self) -> Result<Self> {
        self.function("expm1", Unary::Expm1)
    }

    /// The natural logarithm.
    #[op(ggml = "LOG", gives = Float)]
    pub fn log(&self) -> Result<Self> {
        self.function("log", Unary::Log)
    }

    /// `log(1 + x)`, accurate near 0.
    #[op(gives = Float)]
    pub fn log1p(&self) -> Result<Self> {
        self.function("log1p", Unary::Log1p)
    }

    /// The error function.
    #[op(gives = Float)]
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

    /// What `trunc` leaves.
    #[op(gives = Float)]
    pub fn frac(&self) -> Result<Self> {
        self.unary("frac", float_type, &|x| x.clone() - x.apply(Unary::Trunc))
    }

    /// Rounds to the nearest number with so many decimals.
    #[op(name = "round", ggml = "ROUND")]
    fn round_as(
        &self,
        /// Whether halves go to the even number, as in PyTorch, or away from zero, as in ggml.
        #[arg(option, default)]
        halves: Halves,
        #[arg(option, default = 0)] decimals: isize,
    ) -> Result<Self> {
        if decimals != 0 {
            ensure!(!self.dtype().is_whole(), InvalidArgument, "round: decimals needs floats, not {}", self.dtype());
            let scale = 10f64.powf(decimals as f64);
            return self
                .as_type("round", DType::F32)?
                .mul(scale)?
                .round_as(halves, 0)?
                .div(scale)?
                .as_float_of("round", self);
        }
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

/// Whether a quotient is negative and not whole.
fn is_negative_fraction(a: Expr, b: Expr) -> Expr {
    let signs_differ = a.clone().below(0).compare(Comparison::NotEqual, b.clone().below(0));
    signs_differ.min(a.remainder(b).compare(Comparison::NotEqual, 0))
}
