//! Comparisons, logic, and choosing by a condition.

use super::call::{Entry, entry};
use super::elementwise::{Operand, common_type};
use crate::error::{Result, ensure};
use crate::graph::{Scalar, broadcast_shapes};
use crate::{DType, Tensor};

// How two values can relate, as `lib/order.wgsl` reports it. A comparison is a set of these.
const LESS: i32 = 1;
const EQUAL: i32 = 2;
const GREATER: i32 = 4;
const UNORDERED: i32 = 8;

pub(super) const OPS: &[Entry] = &[
    entry!("eq", |call| call.binary(|x, other| x.eq(other))),
    entry!("ne", |call| call.binary(|x, other| x.ne(other))),
    entry!("lt", |call| call.binary(|x, other| x.lt(other))),
    entry!("le", |call| call.binary(|x, other| x.le(other))),
    entry!("gt", |call| call.binary(|x, other| x.gt(other))),
    entry!("ge", |call| call.binary(|x, other| x.ge(other))),
    entry!("isNan", |call| call.unary(Tensor::is_nan)),
    entry!("logicalNot", |call| call.unary(Tensor::logical_not)),
    entry!("logicalAnd", |call| call.binary(Tensor::logical_and)),
    entry!("logicalOr", |call| call.binary(Tensor::logical_or)),
    entry!("countEqual", |call| call.binary(Tensor::count_equal)),
    entry!("where", |call| call.tensor("x")?.where_or(call.tensor("condition")?, call.tensor("other")?)),
    entry!("maskedFill", |call| call.tensor("x")?.masked_fill(call.tensor("mask")?, call.tensor("value")?)),
];

impl Tensor {
    /// Where the values are equal. NaN equals nothing.
    pub fn eq<'a>(&self, other: impl Into<Operand<'a>>) -> Result<Self> {
        self.compare("eq", other.into(), EQUAL)
    }

    /// Where the values are not equal.
    pub fn ne<'a>(&self, other: impl Into<Operand<'a>>) -> Result<Self> {
        self.compare("ne", other.into(), LESS | GREATER | UNORDERED)
    }

    /// Where `self < other`.
    pub fn lt<'a>(&self, other: impl Into<Operand<'a>>) -> Result<Self> {
        self.compare("lt", other.into(), LESS)
    }

    /// Where `self <= other`.
    pub fn le<'a>(&self, other: impl Into<Operand<'a>>) -> Result<Self> {
        self.compare("le", other.into(), LESS | EQUAL)
    }

    /// Where `self > other`.
    pub fn gt<'a>(&self, other: impl Into<Operand<'a>>) -> Result<Self> {
        self.compare("gt", other.into(), GREATER)
    }

    /// Where `self >= other`.
    pub fn ge<'a>(&self, other: impl Into<Operand<'a>>) -> Result<Self> {
        self.compare("ge", other.into(), GREATER | EQUAL)
    }

    /// Where the value is NaN.
    pub fn is_nan(&self) -> Result<Self> {
        self.compare("isNan", self.into(), UNORDERED)
    }

    /// Where the value is zero.
    pub fn logical_not(&self) -> Result<Self> {
        self.compare("logicalNot", 0.into(), EQUAL)
    }

    /// Where neither value is zero.
    pub fn logical_and(&self, other: &Tensor) -> Result<Self> {
        self.logical("logicalAnd", other, "$a & $b")
    }

    /// Where either value is not zero.
    pub fn logical_or(&self, other: &Tensor) -> Result<Self> {
        self.logical("logicalOr", other, "$a | $b")
    }

    /// This tensor where a `bool` condition holds, and `other` elsewhere: JavaScript's `where`.
    pub fn where_or<'a>(&self, condition: &Tensor, other: impl Into<Operand<'a>>) -> Result<Self> {
        self.choose("where", condition, other.into(), "select($b, $a, $condition != vec4i())")
    }

    /// `value` where a `bool` mask holds, and this tensor elsewhere.
    pub fn masked_fill<'a>(&self, mask: &Tensor, value: impl Into<Operand<'a>>) -> Result<Self> {
        self.choose("maskedFill", mask, value.into(), "select($a, $b, $condition != vec4i())")
    }

    /// Counts the places where two tensors, broadcast together, are equal. The result is an `i64` scalar.
    pub fn count_equal(&self, other: &Tensor) -> Result<Self> {
        self.compare("countEqual", other.into(), EQUAL)?.sum(&[], false)?.converted("countEqual", DType::I64)
    }

    fn compare(&self, name: &'static str, other: Operand, wanted: i32) -> Result<Self> {
        let other = other.beside(self)?;
        let types = [self.dtype(), other.dtype()];
        let ((op, shape), expression) = if types.map(Scalar::of).contains(&Scalar::Float) {
            (self.paired_with(name, &other, Scalar::Float)?, "min(relate_floats($a, $b) & vec4($wanted), vec4(1))")
        } else if types.contains(&DType::I64) {
            let ([a_low, a_high], [b_low, b_high]) = (self.halves(name)?, other.halves(name)?);
            let (op, shape) = a_low.paired_with(name, &b_low, Scalar::Int)?;
            let op =
                op.int_input("c", &a_high.broadcast(name, &shape)?).int_input("d", &b_high.broadcast(name, &shape)?);
            ((op, shape), "min(relate_longs($a, $c, $b, $d) & vec4($wanted), vec4(1))")
        } else {
            (self.paired_with(name, &other, Scalar::Int)?, "min(relate_ints($a, $b) & vec4($wanted), vec4(1))")
        };
        op.param("wanted", wanted).elementwise(expression, &shape, DType::Bool)
    }

    /// The low and the high word of each integer.
    fn halves(&self, op: &'static str) -> Result<[Self; 2]> {
        let words = self.as_type(op, DType::I64)?.words(op)?;
        let half = |which| words.narrowed(self.rank(), which, 1).reshaped(self.shape());
        Ok([half(0)?, half(1)?])
    }

    fn logical(&self, op: &'static str, other: &Tensor, expression: &'static str) -> Result<Self> {
        let (a, b) = (self.as_type(op, DType::Bool)?, other.as_type(op, DType::Bool)?);
        let (op, shape) = a.paired_with(op, &b, Scalar::Int)?;
        op.elementwise(expression, &shape, DType::Bool)
    }

    fn choose(&self, name: &'static str, condition: &Tensor, other: Operand, expression: &'static str) -> Result<Self> {
        let kind = condition.dtype();
        ensure!(kind == DType::Bool, InvalidArgument, "{name}: the condition must be bool, not {kind}; use ne(0)");
        let other = other.beside(self)?;
        let (dtype, shape) = (common_type(self, &other), broadcast_shapes(name, self.shape(), condition.shape())?);
        let (op, shape) = self.broadcast(name, &shape)?.paired_with(name, &other, Scalar::of(dtype))?;
        op.int_input("condition", &condition.broadcast(name, &shape)?).elementwise(expression, &shape, dtype)
    }
}
