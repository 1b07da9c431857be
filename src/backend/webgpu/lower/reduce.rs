//! Reductions, and their running forms.

use super::View;
use super::builder::Builder;
use super::lines::{Parts, THREAD_COLUMNS};
use crate::DType;
use crate::backend::webgpu::compile::{Param, Scalar};
use crate::backend::webgpu::shader_file::shader;
use crate::error::Result;
use crate::graph::Fold;

pub(super) fn identity(fold: Fold, dtype: DType) -> Param {
    Param::of(fold.identity(dtype), Scalar::of(dtype))
}

impl Builder {
    /// Gives a kernel what `lib/folding.wgsl` needs, and the fold's identity.
    pub fn folding(self, fold: Fold, dtype: DType) -> Self {
        (self.flag("SUM", fold == Fold::Sum))
            .flag("PRODUCT", fold == Fold::Product)
            .flag("MAX", fold == Fold::Max)
            .param("identity", identity(fold, dtype))
    }
}

impl View {
    pub fn reduce(&self, fold: Fold, axes: &[usize], dtype: DType) -> Result<Self> {
        let moved = self.moved_last(axes);
        let (outer, inner) = moved.shape.split_at(self.rank() - axes.len());
        moved.reshape(&[outer, &[inner.iter().product()]].concat())?.fold_rows(fold, dtype)
    }

    /// `[..., 1]`: one value a row.
    pub fn fold_rows(&self, fold: Fold, dtype: DType) -> Result<Self> {
        let parts = Parts::filling(self);
        let folded = self.fold_parts(fold, parts, dtype)?;
        let folded = if parts.count == 1 { folded } else { folded.transpose().fold_rows(fold, dtype)? };
        folded.reshape(&[self.outer_shape(1), &[1]].concat())
    }

    /// One `f32` for each line along an axis, which stays with size 1.
    pub fn fold_lines(&self, fold: Fold, axis: usize) -> Result<Self> {
        let mut shape = self.shape.clone();
        shape[axis] = 1;
        self.moved_last(&[axis]).fold_rows(fold, DType::F32)?.reshape(&shape)
    }

    /// A long line is cut into parts, each of which starts from the running fold of their totals.
    pub fn scan(&self, axis: usize, fold: Fold, dtype: DType) -> Result<Self> {
        let (rows, inner, scalar) = (self.coalesced()?.moved_last(&[axis]), self.inner_len(axis), Scalar::of(dtype));
        let parts = Parts::of_len(&rows, rows.team(), rows.team().lanes * THREAD_COLUMNS);
        let carry = (parts.count > 1).then(|| {
            let totals = rows.fold_parts(fold, parts, dtype)?;
            totals.scan(0, fold, totals.dtype())
        });
        let (kernel, grid) = parts.declare(self.kernel().input_as("x", &rows, scalar), &rows);
        (kernel.optional("carry", "CARRY", carry.transpose()?.as_ref(), scalar))
            .flag("VEC4S", inner == 1 && rows.width().is_multiple_of(4) && scalar != Scalar::Long)
            .folding(fold, dtype)
            .param("inner", inner)
            .launch(shader!("kernels/scan"), grid, &self.shape, dtype)
    }

    /// `[parts, rows]`, in `dtype` if that is the final result.
    fn fold_parts(&self, fold: Fold, parts: Parts, dtype: DType) -> Result<Self> {
        let result = if parts.count > 1 && dtype.is_float() { DType::F32 } else { dtype };
        let (kernel, grid) = parts.declare(self.kernel().input_as("x", self, Scalar::of(dtype)), self);
        kernel.folding(fold, dtype).launch(shader!("kernels/fold"), grid, &[parts.count, self.row_count()], result)
    }
}
