//! Ops on the bits of integers.

use weftml_macros::ops;

use super::operands::{Operand, common_type, compute, is_integer};
use crate::error::{Result, ensure};
use crate::graph::{Binary, Expr};
use crate::{DType, Tensor};

/// Bits. These take integers, or `bool`.
#[ops(gives = Any)]
impl Tensor {
    /// The bits that both have.
    #[op]
    pub fn bitwise_and<'a>(&self, other: impl Into<Operand<'a>>) -> Result<Self> {
        self.bitwise("bitwiseAnd", other.into(), Binary::And)
    }

    /// The bits that either has.
    #[op]
    pub fn bitwise_or<'a>(&self, other: impl Into<Operand<'a>>) -> Result<Self> {
        self.bitwise("bitwiseOr", other.into(), Binary::Or)
    }

    /// The bits that exactly one has.
    #[op]
    pub fn bitwise_xor<'a>(&self, other: impl Into<Operand<'a>>) -> Result<Self> {
        self.bitwise("bitwiseXor", other.into(), Binary::Xor)
    }

    /// Moves the bits up. A count that is negative or too large leaves none.
    #[op]
    pub fn bitwise_left_shift<'a>(&self, other: impl Into<Operand<'a>>) -> Result<Self> {
        self.bitwise("bitwiseLeftShift", other.into(), Binary::ShiftLeft)
    }

    /// Moves the bits down, and keeps the sign. A count that is negative or too large leaves only that.
    #[op]
    pub fn bitwise_right_shift<'a>(&self, other: impl Into<Operand<'a>>) -> Result<Self> {
        self.bitwise("bitwiseRightShift", other.into(), Binary::ShiftRight)
    }

    /// Inverts each bit.
    #[op(gives = Same)]
    pub fn bitwise_not(&self) -> Result<Self> {
        if self.dtype() == DType::Bool {
            self.logical_not()
        } else {
            self.bitwise("bitwiseNot", (-1).into(), Binary::Xor)
        }
    }

    fn bitwise(&self, op: &'static str, other: Operand, function: Binary) -> Result<Self> {
        let other = self.operand(other)?;
        // A number wraps round to the tensor's type, so that a mask can be written either way.
        let wraps = other.is_number() && other.dtype().is_whole() && is_integer(self.dtype());
        let dtype = if wraps { self.dtype() } else { common_type(self, &other) };
        ensure!(
            dtype.is_whole(),
            InvalidArgument,
            "{op}: needs integers or bool, not {} and {}",
            self.dtype(),
            other.dtype()
        );
        let last_bit = if dtype == DType::I64 { 63 } else { 31 };
        compute(op, dtype, [self, &other], &|[a, b]| {
            let beyond = match function {
                Binary::ShiftLeft => Expr::from(0),
                Binary::ShiftRight => a.clone().below(0).select(-1, 0),
                _ => return a.combine(function, b),
            };
            let count = b.clone().combine(Binary::And, last_bit);
            count.clone().equals(b).select(a.combine(function, count), beyond)
        })
    }
}
