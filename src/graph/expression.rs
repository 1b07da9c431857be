//! Arithmetic on single elements, as a tree from which each back end writes its own code.
//!
//! Floats of every type, and blocks, are computed as `f32`. Integers wrap round. A constant takes the type of what it
//! is combined with; otherwise the second operand is converted to the type of the first.

use super::Number;
use crate::DType;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Expr {
    /// The element of the nth input.
    Input(usize),
    Constant(Number),
    /// The element's `i32` index along an axis of the result.
    Coordinate(usize),
    /// Floats round to nearest even, and become integers by truncation. Whatever is not zero becomes true.
    Cast(DType, Box<Expr>),
    Unary(Unary, Box<Expr>),
    Binary(Binary, Box<[Expr; 2]>),
    /// Gives `bool`.
    Compare(Comparison, Box<[Expr; 2]>),
    /// A `bool`, the result where it holds, and the result elsewhere.
    Select(Box<[Expr; 3]>),
}

/// A function is here only where a composition would overflow or lose digits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Unary {
    Neg,
    Abs,
    Sign,
    // The rest take floats only.
    Floor,
    Ceil,
    Trunc,
    RoundEven,
    RoundAway,
    Sqrt,
    Exp,
    Expm1,
    Log,
    Log1p,
    Sin,
    Cos,
    Erf,
    Tanh,
    Sigmoid,
    Softplus,
    Gelu,
    GeluTanh,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Binary {
    Add,
    Sub,
    Mul,
    /// An integer divided by 0 stays as it is.
    FloorDiv,
    /// Has the sign of the divisor. That of an integer and 0 is the integer.
    Remainder,
    /// NaN wins in `Min` and `Max`.
    Min,
    Max,
    // These take integers only.
    And,
    Or,
    Xor,
    /// The count is less than the bits of the type that it is computed in.
    ShiftLeft,
    ShiftRight,
    // The rest take floats only.
    Div,
    Pow,
    Atan2,
}

/// Only `NotEqual` holds for NaN.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Comparison {
    Equal,
    NotEqual,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
}

impl Expr {
    pub fn cast(self, dtype: DType) -> Self {
        Self::Cast(dtype, Box::new(self))
    }

    pub fn apply(self, function: Unary) -> Self {
        Self::Unary(function, Box::new(self))
    }

    pub fn combine(self, function: Binary, other: impl Into<Self>) -> Self {
        Self::Binary(function, Box::new([self, other.into()]))
    }

    pub fn min(self, other: impl Into<Self>) -> Self {
        self.combine(Binary::Min, other)
    }

    pub fn max(self, other: impl Into<Self>) -> Self {
        self.combine(Binary::Max, other)
    }

    pub fn compare(self, comparison: Comparison, other: impl Into<Self>) -> Self {
        Self::Compare(comparison, Box::new([self, other.into()]))
    }

    pub fn equals(self, other: impl Into<Self>) -> Self {
        self.compare(Comparison::Equal, other)
    }

    pub fn below(self, other: impl Into<Self>) -> Self {
        self.compare(Comparison::Less, other)
    }

    pub fn above(self, other: impl Into<Self>) -> Self {
        self.compare(Comparison::Greater, other)
    }

    pub fn remainder(self, other: impl Into<Self>) -> Self {
        self.combine(Binary::Remainder, other)
    }

    pub fn squared(self) -> Self {
        self.clone() * self
    }

    pub fn abs(self) -> Self {
        self.apply(Unary::Abs)
    }

    pub fn sqrt(self) -> Self {
        self.apply(Unary::Sqrt)
    }

    pub fn exp(self) -> Self {
        self.apply(Unary::Exp)
    }

    pub fn log(self) -> Self {
        self.apply(Unary::Log)
    }

    /// `then` where this condition holds, and `otherwise` elsewhere.
    pub fn select(self, then: impl Into<Self>, otherwise: impl Into<Self>) -> Self {
        Self::Select(Box::new([self, then.into(), otherwise.into()]))
    }
}

impl std::ops::Neg for Expr {
    type Output = Self;

    fn neg(self) -> Self {
        self.apply(Unary::Neg)
    }
}

impl From<Number> for Expr {
    fn from(number: Number) -> Self {
        Self::Constant(number)
    }
}

impl From<f32> for Expr {
    fn from(value: f32) -> Self {
        Self::Constant(Number::real(value))
    }
}

impl From<i64> for Expr {
    fn from(value: i64) -> Self {
        Self::Constant(Number::Integer(value))
    }
}

macro_rules! operators {
    ($($operator:ident $method:ident),*) => {$(
        impl<T: Into<Expr>> std::ops::$operator<T> for Expr {
            type Output = Self;

            fn $method(self, other: T) -> Self {
                self.combine(Binary::$operator, other)
            }
        }
    )*};
}
operators!(Add add, Sub sub, Mul mul, Div div);
