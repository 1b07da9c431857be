//! Matrix products.

use weftml_macros::ops;

use super::operands::{as_floats, as_numbers, check_indices, compute, floats, plain_type};
use crate::error::{Result, ensure};
use crate::graph::{MAX_RANK, Primitive, broadcast_shapes, resolve_axis};
use crate::{DType, Tensor};

/// Up to so many, `cdist` takes every difference, which is exact. More are quicker through a matrix product.
const MAX_DIFFERENCES: usize = 1 << 22;

/// Matrices.
#[ops]
impl Tensor {
    /// The matrix product, with NumPy's rules for vectors and batch axes. Floats are summed in `f32`, and integers exactly.
    #[op(ggml = "MUL_MAT, OUT_PROD", alias = "mm, bmm, mv")]
    pub fn matmul(&self, other: &Tensor) -> Result<Self> {
        let (a_shape, b_shape) = (self.shape(), other.shape());
        ensure!(
            self.rank() > 0 && b_shape.get(other.rank().saturating_sub(2)) == a_shape.last(),
            InvalidArgument,
            "matmul: shapes {a_shape:?} and {b_shape:?} do not fit; the last axis of the first must equal the rows of the second"
        );
        self.product("matmul", other, as_numbers(self, other))
    }

    /// `x·wᵀ + bias` as `f32`, with `weight` of shape `[out, in]` in any type.
    #[op(ggml = "MUL_MAT", gives = Float)]
    pub fn linear(&self, weight: &Tensor, bias: Option<&Tensor>) -> Result<Self> {
        ensure!(
            weight.rank() == 2 && self.shape().last() == weight.shape().last(),
            InvalidArgument,
            "linear: the input {:?} needs a weight of shape [out, {}], not {:?}",
            self.shape(),
            self.width(),
            weight.shape()
        );
        let product = self.product("linear", &weight.transpose(0, 1)?, DType::F32)?;
        bias.map_or(Ok(product.clone()), |bias| product.add(&bias.broadcast("linear", product.shape())?))
    }

    /// A mixture of experts' `linear`. `weight` is `[experts, out, in]`, `ids` is `[..., chosen]`, and the input
    /// is `[..., chosen, in]` or `[..., 1, in]`. Gives `[..., chosen, out]`.
    #[op(ggml = "MUL_MAT_ID", gives = Float)]
    pub fn linear_experts(&self, weight: &Tensor, ids: &Tensor) -> Result<Self> {
        const OP: &str = "linearExperts";
        check_indices(OP, ids)?;
        ensure!(
            weight.rank() == 3 && self.shape().last() == weight.shape().last() && ids.rank() < MAX_RANK,
            InvalidArgument,
            "{OP}: the input {:?} needs a weight of shape [experts, out, {}], not {:?}, and ids of rank below {MAX_RANK}",
            self.shape(),
            self.width(),
            weight.shape()
        );
        let x = self.broadcast(OP, &[ids.shape(), &[self.width()]].concat())?;
        let shape = [ids.shape(), &[weight.shape()[1]]].concat();
        self.runtime().apply(OP, Primitive::ExpertMatMul, &[&x, weight, ids], &shape, DType::F32)
    }

    /// The outer product of two vectors.
    #[op(ggml = "OUT_PROD")]
    pub fn outer(&self, other: &Tensor) -> Result<Self> {
        let (a, b) = (self.shape(), other.shape());
        ensure!(a.len() == 1 && b.len() == 1, InvalidArgument, "outer: shapes {a:?} and {b:?} must be vectors");
        self.reshaped(&[a[0], 1])?.mul(other)
    }

    /// The dot product of two vectors.
    #[op]
    pub fn dot(&self, other: &Tensor) -> Result<Self> {
        let (a, b) = (self.shape(), other.shape());
        ensure!(a.len() == 1 && a == b, InvalidArgument, "dot: shapes {a:?} and {b:?} must be vectors of one length");
        self.product("dot", other, as_numbers(self, other))
    }

    /// The cross product along an axis of size 3.
    #[op]
    pub fn cross(&self, other: &Tensor, #[arg(default = -1)] axis: isize) -> Result<Self> {
        let (index, a, b) = (resolve_axis("cross", axis, self.rank())?, self.shape(), other.shape());
        ensure!(
            a.len() == b.len() && a[index] == 3 && b[index] == 3,
            InvalidArgument,
            "cross: shapes {a:?} and {b:?} must have one rank, and size 3 along axis {axis}"
        );
        let next = |x: &Self| x.roll(&[-1], &[axis]);
        let terms = [self, &next(other)?, &next(self)?, other];
        next(&compute("cross", as_numbers(self, other), terms, &|[a, b, c, d]| a * b - c * d)?)
    }

    /// The Kronecker product.
    #[op]
    pub fn kron(&self, other: &Tensor) -> Result<Self> {
        let added = |x: &Self| (x.rank()..self.rank().max(other.rank())).fold(x.clone(), |x, _| x.raised(0));
        let (a, b) = (added(self), added(other));
        let spaced = |x: &Self, place| (0..x.rank()).fold(x.clone(), |x, axis| x.raised(2 * axis + place));
        let product = spaced(&a, 1).mul(&spaced(&b, 0))?;
        product.reshaped(&a.shape().iter().zip(b.shape()).map(|(a, b)| a * b).collect::<Vec<_>>())
    }

    /// The sum of each matrix's diagonal.
    #[op]
    pub fn trace(&self) -> Result<Self> {
        self.diagonal(0, -2, -1)?.sum(&[-1], false)
    }

    /// Each square matrix to a whole power, which may be negative.
    #[op]
    pub fn matrix_power(&self, n: isize) -> Result<Self> {
        let size = self.square_size("matrixPower")?;
        if n == 0 {
            return self
                .runtime()
                .eye(size, None, plain_type(self.dtype()))?
                .broadcast("matrixPower", self.shape())?
                .copy();
        }
        let base = if n < 0 { self.inverse()? } else { self.unchanged("matrixPower")? };
        (0..n.unsigned_abs().ilog2()).rev().try_fold(base.clone(), |power, bit| {
            let square = power.matmul(&power)?;
            if n.unsigned_abs() >> bit & 1 == 1 { square.matmul(&base) } else { Ok(square) }
        })
    }

    /// The `p`-norm of the difference of each row from each row of `other`: `[..., rows, otherRows]`.
    #[op(gives = Float)]
    pub fn cdist(&self, other: &Tensor, #[arg(default = 2.0)] p: f32) -> Result<Self> {
        const OP: &str = "cdist";
        let (a, b) = (self.shape(), other.shape());
        ensure!(
            a.len().min(b.len()) >= 2 && self.width() == other.width() && p >= 0.0,
            InvalidArgument,
            "{OP}: shapes {a:?} and {b:?} must have rows of one length, and p must not be negative"
        );
        let differences = |a: &Self, b: &Self| floats(OP, [a, b], &|[a, b]| a - b);
        let distances = if p == 2.0 && self.len().saturating_mul(b[b.len() - 2]) > MAX_DIFFERENCES {
            // About the middle of the points, the expansion of the square cancels fewer digits.
            let middle = other.untracked().as_type(OP, DType::F32)?.mean(&[-2], true)?;
            let (a, b) = (differences(self, &middle)?, differences(other, &middle)?.transposed());
            let terms = [&a.square()?.sum(&[-1], true)?, &b.square()?.sum(&[-2], true)?, &a.matmul(&b)?];
            floats(OP, terms, &|[a, b, product]| (a + b - product * 2).max(0))?.root(OP, p)
        } else {
            differences(&self.raised(a.len() - 1), &other.raised(b.len() - 2))?.norm(&[-1], false, p)
        };
        distances?.as_type(OP, as_floats(self, other))
    }

    pub(super) fn square_size(&self, op: &str) -> Result<usize> {
        let shape = self.shape();
        ensure!(shape.ends_with(&[self.width(); 2]), InvalidArgument, "{op}: shape {shape:?} must be [..., n, n]");
        Ok(self.width())
    }

    /// For operands whose shared axis fits. A vector is a matrix of one row or column, which the result then lacks.
    pub(crate) fn product(&self, op: &'static str, other: &Tensor, dtype: DType) -> Result<Self> {
        let a = if self.rank() == 1 { self.reshaped(&[1, self.width()])? } else { self.clone() };
        let b = if other.rank() == 1 { other.reshaped(&[self.width(), 1])? } else { other.clone() };
        let batch = broadcast_shapes(op, a.outer_shape(2), b.outer_shape(2))?;
        let sizes = [a.shape()[a.rank() - 2], b.width()];
        let product = self.runtime().apply(op, Primitive::MatMul, &[&a, &b], &[&batch[..], &sizes].concat(), dtype)?;
        product.reshaped(&[&batch, &sizes[usize::from(self.rank() == 1)..2 - usize::from(other.rank() == 1)]].concat())
    }
}
