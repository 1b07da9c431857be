//! The choice among the kernels of a matrix product.

use super::View;
use super::arrange::side_by_side;
use super::builder::Builder;
use super::few_tokens::{self, few_tokens};
use super::matrices;
use super::matvec::{Experts, InputNorm, matvec};
use crate::DType;
use crate::backend::webgpu::compile::{Grid, Scalar};
use crate::backend::webgpu::shader_file::shader;
use crate::error::Result;
use crate::graph::{Expr, Fold, Type, broadcast_shapes};

/// Up to this many tokens, reading the weights once a token beats sharing them.
const MAX_MATVEC_TOKENS: usize = 3;
/// Shorter rows of weights would leave most threads of the kernels that share out a row with nothing to do.
const LEAST_WEIGHT_WIDTH: usize = 32;
/// With fewer outputs, the mat-vec has too few workgroups for rows that are longer than this.
const FEW_OUTPUTS_AND_LONG_ROWS: (usize, usize) = (256, 1 << 14);

impl View {
    pub fn matmul(&self, other: &Self, dtype: DType, norm: Option<&InputNorm>) -> Result<Self> {
        let weight = other.transpose();
        if other.rank() == 2 && other.is_segmented() && dtype.is_float() && !weight.has_aligned_rows(1) {
            return self.matmul_by_segments(other)?.cast(dtype);
        }
        if other.rank() > 2 || dtype != DType::F32 || !weight.has_aligned_rows(1) {
            let factors = Factors::new(self, other, dtype)?;
            let weight = factors.b.transpose();
            return match matrices::for_product(&factors.a, &weight, factors.rows) {
                Some(matrices) => matrices::product(matrices, &factors.a, None, &weight.coalesced()?, None, dtype)?
                    .reshape(&factors.result.shape),
                None => product(self, other, dtype),
            };
        }
        let (few, long) = FEW_OUTPUTS_AND_LONG_ROWS;
        let has_teams = self.width() >= LEAST_WEIGHT_WIDTH && (weight.row_count() >= few || self.width() <= long);
        let parts = weight.pieces()?.into_iter().map(|segment| match self.row_count() {
            tokens if let Some(matrices) = matrices::for_product(self, &segment, tokens) => {
                matrices::product(matrices, self, norm, &segment, None, dtype)
            }
            tokens if has_teams && tokens <= MAX_MATVEC_TOKENS => matvec(self, norm, &segment, None),
            tokens if has_teams && few_tokens::suits(tokens, &segment) => few_tokens(self, &segment, None),
            _ => product(self, &segment.transpose(), dtype),
        });
        side_by_side(parts.collect::<Result<_>>()?)
    }

    /// For a right side whose rows lie in several segments, as in the gradient of a `linear` with a large weight.
    fn matmul_by_segments(&self, other: &Self) -> Result<Self> {
        let (mut parts, mut first) = (Vec::new(), 0);
        for segment in other.pieces()? {
            parts.push(product(&self.narrow(self.rank() - 1, first, segment.shape[0]), &segment, DType::F32)?);
            first += segment.shape[0];
        }
        sum_of(parts)
    }

    /// Each segment of the weights gives zeros for the rows that it does not hold.
    pub fn expert_matmul(&self, weights: &Self, ids: &Self, norm: Option<&InputNorm>) -> Result<Self> {
        let (count, outputs) = (weights.shape[0], weights.shape[1]);
        let is_shared =
            count > 0 && ids.len() > MAX_MATVEC_TOKENS * count && self.width() > 0 && self.width().is_multiple_of(4);
        let (mut parts, mut first_row) = (Vec::new(), 0);
        for segment in weights.pieces()? {
            let experts = Some(Experts { ids, count, outputs, first_row });
            parts.push(match matrices::for_product(self, &segment, ids.len() / count.max(1)) {
                Some(matrices) => matrices::product(matrices, self, None, &segment, experts, DType::F32),
                None if is_shared => few_tokens(self, &segment, experts),
                None => matvec(self, norm, &segment, experts),
            }?);
            first_row += segment.row_count();
        }
        sum_of(parts)
    }
}

fn sum_of(mut parts: Vec<View>) -> Result<View> {
    let first = parts.remove(0);
    parts.iter().try_fold(first, |sum, part| sum.map(&[part], Expr::Input(0) + Expr::Input(1), DType::F32))
}

/// `a·b` for `[..., rows, depth]` and `[..., depth, columns]`.
pub(super) fn product(a: &View, b: &View, dtype: DType) -> Result<View> {
    let factors = Factors::new(a, b, dtype)?;
    if dtype.is_whole() {
        factors.of_integers()
    } else if factors.are_dot_products() {
        factors.as_reduction()
    } else if factors.are_narrow() {
        factors.narrow()
    } else {
        factors.tiled()
    }
}

/// The two sides of a product, with equal batch axes.
pub(super) struct Factors {
    pub a: View,
    pub b: View,
    pub batches: usize,
    pub rows: usize,
    pub depth: usize,
    pub columns: usize,
    pub result: Type,
}

impl Factors {
    fn new(a: &View, b: &View, dtype: DType) -> Result<Self> {
        let (depth, columns) = (a.width(), b.width());
        let batch = broadcast_shapes(a.name(), a.outer_shape(2), b.outer_shape(2))?;
        let result = Type::new(&[&batch[..], &[a.shape[a.rank() - 2], columns]].concat(), dtype);
        // Batches that share `b` are just more rows.
        let folded = a.reshaped(&[a.row_count(), depth]).filter(|_| b.rank() == 2).map(|layout| a.with_layout(layout));
        let (a, batch) = folded.as_ref().map_or((a, &batch[..]), |folded| (folded, &[]));
        let rows = a.shape[a.rank() - 2];
        let (a, b) = (a.expand(&[batch, &[rows, depth]].concat())?, b.expand(&[batch, &[depth, columns]].concat())?);
        Ok(Self { a, b, batches: batch.iter().product(), rows, depth, columns, result })
    }

    /// Each side is loaded along whichever of its axes is dense.
    pub fn a_is_along_depth(&self) -> bool {
        self.a.stride_from_end(0) == 1 || self.a.stride_from_end(1) != 1
    }

    pub fn b_is_along_depth(&self) -> bool {
        self.b.stride_from_end(1) == 1
    }

    /// Starts a kernel with the inputs and sizes that every product of floats has.
    pub fn kernel(&self) -> Builder {
        let (a, b) = (self.a_is_along_depth(), self.b_is_along_depth());
        (self.a.kernel().input("a", &if a { self.a.clone() } else { self.a.transpose() }).reread(true))
            .input("b", &if b { self.b.transpose() } else { self.b.clone() })
            .reread(true)
            .flag("A_ALONG_DEPTH", a)
            .flag("B_ALONG_DEPTH", b)
            .flag("VEC4S", self.columns.is_multiple_of(4))
    }

    /// Whether a vector meets long rows that are dense, and their products could be stored if they are not fused.
    fn are_dot_products(&self) -> bool {
        let has_dense_rows =
            (self.rows == 1 && self.b_is_along_depth()) || (self.columns == 1 && self.a_is_along_depth());
        let bytes = 4 * self.a.len().max(self.b.len()) as u64;
        has_dense_rows && self.depth >= LEAST_WEIGHT_WIDTH && bytes <= self.a.capabilities().max_binding_bytes
    }

    fn as_reduction(&self) -> Result<View> {
        let b = self.b.transpose();
        let (matrix, vector) = if self.rows == 1 { (&b, &self.a) } else { (&self.a, &b) };
        let terms =
            matrix.map(&[vector], Expr::Input(0).cast(DType::F32) * Expr::Input(1).cast(DType::F32), DType::F32)?;
        terms.fold_rows(Fold::Sum, self.result.dtype)?.reshape(&self.result.shape)
    }

    fn of_integers(&self) -> Result<View> {
        let Type { dtype, shape } = &self.result;
        let items = shape.iter().fold(1usize, |len, &size| len.saturating_mul(size));
        let grid = Grid::each(items).with_work((items as u64).saturating_mul(self.depth as u64));
        (self.a.kernel().input_as("a", &self.a, Scalar::of(*dtype)).reread(true))
            .input_as("b", &self.b, Scalar::of(*dtype))
            .reread(true)
            .param("items", items)
            .param("height", self.rows)
            .param("width", self.columns)
            .param("depth", self.depth)
            .launch(shader!("kernels/matmul_integers"), grid, shape, *dtype)
    }
}
