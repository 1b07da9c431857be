//! The choice among the kernels of a matrix product.

use super::View;
use super::arrange::side_by_side;
use super::matvec::{Experts, InputNorm, matvec};
use super::tiles::tiled_product;
use crate::DType;
use crate::backend::webgpu::compile::{Grid, Scalar};
use crate::backend::webgpu::shader_file::shader;
use crate::error::Result;
use crate::graph::{Expr, broadcast_shapes};

/// Up to this many tokens, reading the weights once a token beats filling a tile.
const MAX_MATVEC_TOKENS: usize = 4;

impl View {
    pub fn matmul(&self, other: &Self, dtype: DType, norm: Option<&InputNorm>) -> Result<Self> {
        let weight = other.transpose();
        if other.rank() > 2 || dtype != DType::F32 || !weight.has_aligned_rows(1) {
            return product(self, other, dtype, false);
        }
        let parts = weight.pieces()?.into_iter().map(|segment| match self.row_count() {
            0..=MAX_MATVEC_TOKENS => matvec(self, norm, &segment, None),
            _ => tiled_product(self, &segment.transpose(), DType::F32, false),
        });
        side_by_side(parts.collect::<Result<_>>()?)
    }

    /// Each segment of the weights gives zeros for the rows that it does not hold.
    pub fn expert_matmul(&self, weights: &Self, ids: &Self, norm: Option<&InputNorm>) -> Result<Self> {
        let (count, outputs) = (weights.shape[0], weights.shape[1]);
        let (mut parts, mut first_row) = (Vec::new(), 0);
        for segment in weights.pieces()? {
            parts.push(matvec(self, norm, &segment, Some(Experts { ids, count, outputs, first_row }))?);
            first_row += segment.row_count();
        }
        let first = parts.remove(0);
        parts.iter().try_fold(first, |sum, part| sum.map(&[part], Expr::Input(0) + Expr::Input(1), DType::F32))
    }
}

/// `a·b` for `[..., rows, depth]` and `[..., depth, columns]`. With `inline_b`, the kernel that makes `b` runs inside
/// the loads, as a convolution's patches do.
pub(super) fn product(a: &View, b: &View, dtype: DType, inline_b: bool) -> Result<View> {
    if !dtype.is_whole() {
        return tiled_product(a, b, dtype, inline_b);
    }
    let batch = broadcast_shapes(a.name(), a.outer_shape(2), b.outer_shape(2))?;
    let (rows, depth, columns, scalar) = (a.shape[a.rank() - 2], a.width(), b.width(), Scalar::of(dtype));
    let [a_shape, b_shape, shape] =
        [[rows, depth], [depth, columns], [rows, columns]].map(|it| [&batch, &it[..]].concat());
    let items = shape.iter().fold(1usize, |len, &size| len.saturating_mul(size));
    let grid = Grid::each(items).with_work((items as u64).saturating_mul(depth as u64));
    (a.kernel().input_as("a", &a.expand(&a_shape)?, scalar).reread(true))
        .input_as("b", &b.expand(&b_shape)?, scalar)
        .reread(!inline_b)
        .param("items", items)
        .param("height", rows)
        .param("width", columns)
        .param("depth", depth)
        .launch(shader!("kernels/matmul_integers"), grid, &shape, dtype)
}
