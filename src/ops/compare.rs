//! Comparisons, logic, and choosing by a condition.

use weftml_macros::ops;

use super::operands::{Operand, common_type};
use crate::error::{Result, ensure};
use crate::graph::{Comparison, Expr};
use crate::{DType, Tensor};

/// Comparisons and logic. These give `bool`, or choose by it.
#[ops(gives = Bool)]
impl Tensor {
    /// Where the values are equal. NaN equals nothing.
    #[op]
    pub fn eq<'a>(&self, other: impl Into<Operand<'a>>) -> Result<Self> {
        self.compare("eq", other.into(), Comparison::Equal)
    }

    /// Where the values are not equal.
    #[op]
    pub fn ne<'a>(&self, other: impl Into<Operand<'a>>) -> Result<Self> {
        self.compare("ne", other.into(), Comparison::NotEqual)
    }

    /// Where `x < other`.
    #[op]
    pub fn lt<'a>(&self, other: impl Into<Operand<'a>>) -> Result<Self> {
        self.compare("lt", other.into(), Comparison::Less)
    }

    /// Where `x <= other`.
    #[op]
    pub fn le<'a>(&self, other: impl Into<Operand<'a>>) -> Result<Self> {
        self.compare("le", other.into(), Comparison::LessOrEqual)
    }

    /// Where `x > other`.
    #[op]
    pub fn gt<'a>(&self, other: impl Into<Operand<'a>>) -> Result<Self> {
        self.compare("gt", other.into(), Comparison::Greater)
    }

    /// Where `x >= other`.
    #[op]
    pub fn ge<'a>(&self, other: impl Into<Operand<'a>>) -> Result<Self> {
        self.compare("ge", other.into(), Comparison::GreaterOrEqual)
    }

    /// Where the value is NaN.
    #[op(alias = "isnan")]
    pub fn is_nan(&self) -> Result<Self> {
        self.compare("isNan", self.into(), Comparison::NotEqual)
    }

    /// Where the value is an infinity.
    #[op(alias = "isinf")]
    pub fn is_inf(&self) -> Result<Self> {
        self.map("isInf", &[], self.as_input(0, DType::F32).abs().equals(f32::INFINITY), DType::Bool)
    }

    /// Where the value is neither an infinity nor NaN.
    #[op(alias = "isfinite")]
    pub fn is_finite(&self) -> Result<Self> {
        self.map("isFinite", &[], self.as_input(0, DType::F32).abs().below(f32::INFINITY), DType::Bool)
    }

    /// Where the values are equal, or finite and within `atol + rtol * abs(other)` of each other.
    #[op(alias = "isclose")]
    pub fn is_close<'a>(
        &self,
        other: impl Into<Operand<'a>>,
        #[arg(option, default = 1e-5)] rtol: f32,
        #[arg(option, default = 1e-8)] atol: f32,
    ) -> Result<Self> {
        let other = self.operand(other.into())?;
        let (a, b) = (self.as_input(0, DType::F32), other.as_input(1, DType::F32));
        let is_near = (a.clone() - b.clone()).abs().compare(Comparison::LessOrEqual, b.clone().abs() * rtol + atol);
        self.map("isClose", &[&other], is_near.min(b.clone().abs().below(f32::INFINITY)).max(a.equals(b)), DType::Bool)
    }

    /// Where the value is zero.
    #[op]
    pub fn logical_not(&self) -> Result<Self> {
        self.compare("logicalNot", 0.into(), Comparison::Equal)
    }

    /// Where neither value is zero.
    #[op]
    pub fn logical_and(&self, other: &Tensor) -> Result<Self> {
        self.map("logicalAnd", &[other], truth(0).min(truth(1)), DType::Bool)
    }

    /// Where either value is not zero.
    #[op]
    pub fn logical_or(&self, other: &Tensor) -> Result<Self> {
        self.map("logicalOr", &[other], truth(0).max(truth(1)), DType::Bool)
    }

    /// Where exactly one value is not zero.
    #[op]
    pub fn logical_xor(&self, other: &Tensor) -> Result<Self> {
        self.map("logicalXor", &[other], truth(0).compare(Comparison::NotEqual, truth(1)), DType::Bool)
    }

    /// This tensor where a `bool` condition holds, and `other` elsewhere.
    #[op(name = "where", gives = Promoted)]
    pub fn where_or<'a>(&self, condition: &Tensor, other: impl Into<Operand<'a>>) -> Result<Self> {
        choose("where", condition, self, &self.operand(other.into())?)
    }

    /// `value` where a `bool` mask holds, and this tensor elsewhere.
    #[op(gives = Promoted)]
    pub fn masked_fill<'a>(&self, mask: &Tensor, value: impl Into<Operand<'a>>) -> Result<Self> {
        choose("maskedFill", mask, &self.operand(value.into())?, self)
    }

    /// Counts the places where two tensors, broadcast together, are equal. The result is an `i64` scalar.
    #[op(name = "countEqual", ggml = "COUNT_EQUAL", gives = I64)]
    fn count_equal_to(&self, other: Operand) -> Result<Self> {
        self.compare("countEqual", other, Comparison::Equal)?.sum(&[], false)?.converted("countEqual", DType::I64)
    }

    /// Counts the places where two tensors, broadcast together, are equal. The result is an `i64` scalar.
    pub fn count_equal(&self, other: &Tensor) -> Result<Self> {
        self.count_equal_to(other.into())
    }

    fn compare(&self, op: &'static str, other: Operand, comparison: Comparison) -> Result<Self> {
        let other = self.operand(other)?;
        let dtype = common_type(self, &other);
        // A number takes the tensor's type, so that an `f16` 0.1 equals 0.1.
        let side = |x: &Self, nth| if x.is_number() { Expr::Input(nth).cast(dtype) } else { x.as_input(nth, dtype) };
        self.map(op, &[&other], side(self, 0).compare(comparison, side(&other, 1)), DType::Bool)
    }
}

fn truth(input: usize) -> Expr {
    Expr::Input(input).cast(DType::Bool)
}

fn choose(op: &'static str, condition: &Tensor, then: &Tensor, otherwise: &Tensor) -> Result<Tensor> {
    let (kind, dtype) = (condition.dtype(), common_type(then, otherwise));
    ensure!(kind == DType::Bool, InvalidArgument, "{op}: the condition must be bool, not {kind}; use ne(0)");
    then.map(
        op,
        &[otherwise, condition],
        Expr::Input(2).select(then.as_input(0, dtype), otherwise.as_input(1, dtype)),
        dtype,
    )
}
