//! Matrix products: their shape rules, and the choice between the mat-vec and the tiled kernel.

use super::call::{Entry, entry};
use super::elementwise::{common_type, float_type};
use super::matvec::{Experts, matvec};
use super::rows::check_indices;
use super::tiles::tiled_product;
use crate::error::{Result, ensure};
use crate::graph::{MAX_RANK, broadcast_shapes};
use crate::{DType, Tensor};

pub(super) const OPS: &[Entry] = &[
    entry!("matmul", |call| call.tensor("x")?.matmul(call.tensor("other")?)),
    entry!("linear", |call| call.tensor("x")?.linear(call.tensor("weight")?, call.optional())),
    entry!("linearExperts", |call| call.tensor("x")?.linear_experts(call.tensor("weight")?, call.tensor("ids")?)),
];

/// Up to this many tokens, reading the weights once a token beats filling a tile.
const MAX_MATVEC_TOKENS: usize = 4;

impl Tensor {
    /// The matrix product, with NumPy's rules for vectors and batch axes. Sums are `f32`.
    pub fn matmul(&self, other: &Tensor) -> Result<Self> {
        let (a_shape, b_shape) = (self.shape(), other.shape());
        let inner = b_shape.get(other.rank().saturating_sub(2));
        ensure!(
            self.rank() > 0 && inner == a_shape.last(),
            InvalidArgument,
            "matmul: shapes {a_shape:?} and {b_shape:?} do not fit; the last axis of the first must equal the rows of the second"
        );
        let batch = broadcast_shapes("matmul", self.outer_shape(2), other.outer_shape(2))?;
        let rows = &a_shape[self.rank().saturating_sub(2)..self.rank() - 1];
        let columns = if other.rank() > 1 { &b_shape[other.rank() - 1..] } else { &[] };
        let a = if rows.is_empty() { self.reshaped(&[1, self.width()])? } else { self.clone() };
        let b = if columns.is_empty() { other.reshaped(&[self.width(), 1])? } else { other.clone() };

        let (dtype, transposed) = (float_type(common_type(self, other)), b.transpose(-1, -2)?);
        let product = if b.rank() == 2 && dtype == DType::F32 && transposed.window.layout.has_aligned_rows(1) {
            a.project("matmul", &transposed)?
        } else {
            tiled_product("matmul", &a, &b, dtype, [false, false])?
        };
        product.reshaped(&[&batch, rows, columns].concat())
    }

    /// `x·wᵀ + bias` as `f32`, with `weight` of shape `[out, in]` in any type.
    pub fn linear(&self, weight: &Tensor, bias: Option<&Tensor>) -> Result<Self> {
        ensure!(
            weight.rank() == 2 && self.shape().last() == weight.shape().last(),
            InvalidArgument,
            "linear: the input {:?} needs a weight of shape [out, {}], not {:?}",
            self.shape(),
            self.width(),
            weight.shape()
        );
        let product = self.project("linear", weight)?;
        bias.map_or(Ok(product.clone()), |bias| product.add(&bias.broadcast("linear", product.shape())?))
    }

    /// A mixture of experts' `linear`. `weight` is `[experts, out, in]`, `ids` is `[..., chosen]`, and the input
    /// is `[..., chosen, in]` or `[..., 1, in]`. Gives `[..., chosen, out]`.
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
        let (count, outputs) = (weight.shape()[0], weight.shape()[1]);
        // Each segment gives zeros for the rows that it does not hold.
        let (mut sum, mut first_row): (Option<Tensor>, _) = (None, 0);
        for segment in weight.segments(OP)? {
            let part = matvec(OP, &x, &segment, Some(Experts { ids, count, outputs, first_row }))?;
            sum = Some(sum.map_or(Ok(part.clone()), |sum| sum.add(&part))?);
            first_row += segment.row_count();
        }
        Ok(sum.unwrap_or(x))
    }

    fn project(&self, op: &'static str, weight: &Tensor) -> Result<Self> {
        let shape = [self.outer_shape(1), &weight.shape()[..1]].concat();
        let parts = weight.segments(op)?.into_iter().map(|segment| match self.row_count() {
            0..=MAX_MATVEC_TOKENS => matvec(op, self, &segment, None),
            _ => tiled_product(op, self, &segment.transpose(0, 1)?, DType::F32, [false, false]),
        });
        match &parts.collect::<Result<Vec<_>>>()?[..] {
            [whole] => whole.reshaped(&shape),
            parts => self.runtime().concat(parts, -1)?.reshaped(&shape),
        }
    }
}
