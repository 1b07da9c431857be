//! Matrix products and linear systems.

use weftml_macros::ops;

use super::operands::{as_numbers, check_indices, common_type, float_type};
use crate::error::{Result, ensure};
use crate::graph::{MAX_RANK, Primitive, broadcast_shapes};
use crate::{DType, Tensor};

/// Matrices.
#[ops]
impl Tensor {
    /// The matrix product, with NumPy's rules for vectors and batch axes. Floats are summed in `f32`, and integers exactly.
    #[op(ggml = "MUL_MAT, OUT_PROD")]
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
    #[op(ggml = "MUL_MAT")]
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
    #[op(ggml = "MUL_MAT_ID")]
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

    /// The `x` for which this matrix times `x` is `b`, reading only one triangle of each matrix.
    #[op(ggml = "SOLVE_TRI")]
    pub fn solve_triangular(
        &self,
        b: &Tensor,
        /// Reads the upper triangle, and not the lower.
        #[arg(option, default)]
        upper: bool,
        /// Counts the diagonal as ones.
        #[arg(option, default)]
        unitriangular: bool,
    ) -> Result<Self> {
        const OP: &str = "solveTriangular";
        let size = self.width();
        ensure!(
            [self, b].iter().all(|it| it.rank() >= 2 && it.shape()[it.rank() - 2] == size),
            InvalidArgument,
            "{OP}: shapes {:?} and {:?} must be [..., n, n] and [..., n, k]",
            self.shape(),
            b.shape()
        );
        let batch = broadcast_shapes(OP, self.outer_shape(2), b.outer_shape(2))?;
        let spread = |x: &Self| x.broadcast(OP, &[&batch[..], &[size, x.width()]].concat());
        let (primitive, right) = (Primitive::SolveTriangular { upper, unit_diagonal: unitriangular }, spread(b)?);
        let solved = self.runtime().apply(OP, primitive, &[&spread(self)?, &right], right.shape(), DType::F32)?;
        solved.as_type(OP, float_type(common_type(self, b)))
    }

    /// For operands whose shared axis fits. A vector is a matrix of one row or column, which the result then lacks.
    fn product(&self, op: &'static str, other: &Tensor, dtype: DType) -> Result<Self> {
        let a = if self.rank() == 1 { self.reshaped(&[1, self.width()])? } else { self.clone() };
        let b = if other.rank() == 1 { other.reshaped(&[self.width(), 1])? } else { other.clone() };
        let batch = broadcast_shapes(op, a.outer_shape(2), b.outer_shape(2))?;
        let sizes = [a.shape()[a.rank() - 2], b.width()];
        let product = self.runtime().apply(op, Primitive::MatMul, &[&a, &b], &[&batch[..], &sizes].concat(), dtype)?;
        product.reshaped(&[&batch, &sizes[usize::from(self.rank() == 1)..2 - usize::from(other.rank() == 1)]].concat())
    }
}
