//! Sums, products and extremes over any axes.

use super::call::{Entry, entry};
use super::elementwise::{element_param, float_type, number_type, plain_type};
use crate::error::{Result, ensure};
use crate::graph::{Grid, Scalar, resolve_axis, shader};
use crate::{DType, Tensor};

pub(super) const OPS: &[Entry] = &[
    entry!("sum", |call| call.reduction(Tensor::sum)),
    entry!("prod", |call| call.reduction(Tensor::prod)),
    entry!("mean", |call| call.reduction(Tensor::mean)),
    entry!("max", |call| call.reduction(Tensor::max)),
    entry!("min", |call| call.reduction(Tensor::min)),
    entry!("any", |call| call.reduction(Tensor::any)),
    entry!("all", |call| call.reduction(Tensor::all)),
    entry!("var", |call| {
        call.tensor("x")?.var(&call.list("axis")?, call.or("keepdim", false)?, call.or("correction", 1)?)
    }),
];

pub(super) const THREADS: usize = 256;
/// About how many threads keep a large GPU's memory busy.
const BUSY_THREADS: usize = 1 << 18;

/// How values combine: the flag in `fold.wgsl`, and the result for no values.
#[derive(Clone, Copy)]
pub(super) struct Fold(&'static str, f64);

pub(super) const SUM: Fold = Fold("SUM", 0.0);

impl Tensor {
    /// The sum over some axes, or over all if none is named. With `keepdim` they stay, with size 1.
    pub fn sum(&self, axes: &[isize], keepdim: bool) -> Result<Self> {
        self.reduce("sum", axes, keepdim, SUM, number_type(self.dtype()))
    }

    /// The product, with axes as for [`sum`](Self::sum).
    pub fn prod(&self, axes: &[isize], keepdim: bool) -> Result<Self> {
        self.reduce("prod", axes, keepdim, Fold("PRODUCT", 1.0), number_type(self.dtype()))
    }

    /// The mean, with axes as for [`sum`](Self::sum).
    pub fn mean(&self, axes: &[isize], keepdim: bool) -> Result<Self> {
        self.average("mean", axes, keepdim, 0)?.as_type("mean", float_type(self.dtype()))
    }

    /// The sum of squares about the mean, divided by the count less `correction`.
    pub fn var(&self, axes: &[isize], keepdim: bool, correction: usize) -> Result<Self> {
        let mean = self.average("var", axes, true, 0)?;
        let squares = self.binary("var", (&mean).into(), ("($a - $b) * ($a - $b)", None), &[])?;
        squares.average("var", axes, keepdim, correction)?.as_type("var", float_type(self.dtype()))
    }

    /// The largest value, or NaN if there is one, with axes as for [`sum`](Self::sum).
    pub fn max(&self, axes: &[isize], keepdim: bool) -> Result<Self> {
        self.extreme("max", axes, keepdim, Fold("MAX", f64::NEG_INFINITY))
    }

    /// The smallest value, or NaN if there is one, with axes as for [`sum`](Self::sum).
    pub fn min(&self, axes: &[isize], keepdim: bool) -> Result<Self> {
        self.extreme("min", axes, keepdim, Fold("MIN", f64::INFINITY))
    }

    /// Whether any value is not zero, with axes as for [`sum`](Self::sum).
    pub fn any(&self, axes: &[isize], keepdim: bool) -> Result<Self> {
        self.as_type("any", DType::Bool)?.reduce("any", axes, keepdim, Fold("MAX", 0.0), DType::Bool)
    }

    /// Whether no value is zero, with axes as for [`sum`](Self::sum).
    pub fn all(&self, axes: &[isize], keepdim: bool) -> Result<Self> {
        self.as_type("all", DType::Bool)?.reduce("all", axes, keepdim, Fold("MIN", 1.0), DType::Bool)
    }

    /// Applies an op on the rows of the last axis to another axis.
    pub(super) fn along(&self, op: &'static str, axis: isize, apply: &dyn Fn(&Self) -> Result<Self>) -> Result<Self> {
        let axis = resolve_axis(op, axis, self.rank())? as isize;
        let result = apply(&self.transpose(axis, -1)?)?.transpose(axis, -1)?;
        if result.window.layout.is_dense() { Ok(result) } else { result.copied(op) }
    }

    /// An `f32` mean.
    pub(super) fn average(&self, op: &'static str, axes: &[isize], keepdim: bool, correction: usize) -> Result<Self> {
        let count = self.rows_over(op, axes)?.0.width().saturating_sub(correction);
        self.reduce(op, axes, keepdim, SUM, DType::F32)?.unary(op, ("$x / $count", None), &[("count", count as f32)])
    }

    fn extreme(&self, op: &'static str, axes: &[isize], keepdim: bool, Fold(flag, start): Fold) -> Result<Self> {
        let (shape, dtype) = (self.shape(), plain_type(self.dtype()));
        ensure!(self.rows_over(op, axes)?.0.width() > 0, InvalidArgument, "{op}: shape {shape:?} has no values there");
        let start = if dtype.is_float() { start } else { f64::from(start as i32) };
        self.reduce(op, axes, keepdim, Fold(flag, start), dtype)
    }

    /// The tensor with the named axes merged into a last one, and its shape with 1 in their places.
    fn rows_over(&self, op: &str, axes: &[isize]) -> Result<(Self, Vec<usize>)> {
        let mut is_folded = vec![axes.is_empty(); self.rank()];
        for &axis in axes {
            let repeated = std::mem::replace(&mut is_folded[resolve_axis(op, axis, self.rank())?], true);
            ensure!(!repeated, InvalidArgument, "{op}: axes {axes:?} name one axis twice");
        }
        let (folded, kept): (Vec<usize>, Vec<usize>) = (0..self.rank()).partition(|&axis| is_folded[axis]);
        let moved = self.with_layout(self.window.layout.permuted(&[&kept[..], &folded].concat()));
        let (outer, inner) = moved.shape().split_at(kept.len());
        let rows = moved.reshaped(&[outer, &[inner.iter().product()]].concat())?;
        Ok((rows, self.shape().iter().zip(is_folded).map(|(&size, folded)| if folded { 1 } else { size }).collect()))
    }

    fn reduce(&self, op: &'static str, axes: &[isize], keepdim: bool, fold: Fold, dtype: DType) -> Result<Self> {
        let (rows, kept_shape) = self.rows_over(op, axes)?;
        rows.fold_rows(op, fold, dtype)?.reshaped(if keepdim { &kept_shape } else { rows.outer_shape(1) })
    }

    /// How many threads share a row. One does where the rows are a tensor's columns, so that loads coalesce.
    pub(super) fn lanes_a_row(&self) -> usize {
        let are_columns = self.window.layout.stride_from_end(0) > 1 && self.window.layout.stride_from_end(1) == 1;
        if are_columns && self.row_count() >= 32 {
            1
        } else {
            self.width().div_ceil(16).next_power_of_two().min(THREADS)
        }
    }

    /// One value a row. Long rows are folded in parts, which fills the GPU and keeps rounding errors small.
    fn fold_rows(&self, op: &'static str, fold: Fold, dtype: DType) -> Result<Self> {
        let (rows, width, lanes) = (self.row_count(), self.width(), self.lanes_a_row());
        let wanted = (BUSY_THREADS / lanes / rows.max(1)).min(width / lanes / 64).max(width / lanes / 1024).max(1);
        let part_len = width.max(1).div_ceil(wanted).next_multiple_of(4 * lanes);
        let parts = width.max(1).div_ceil(part_len);
        let folded = self.fold_parts(op, fold, [lanes, part_len, parts], dtype)?;
        if parts == 1 { Ok(folded) } else { folded.transpose(0, 1)?.fold_rows(op, fold, dtype) }
    }

    /// `[parts, rows]`, in `dtype` if that is the final result.
    pub(super) fn fold_parts(&self, name: &'static str, fold: Fold, sizes: [usize; 3], dtype: DType) -> Result<Self> {
        let ([lanes, part_len, parts], rows, scalar) = (sizes, self.row_count(), Scalar::of(dtype));
        let op = self.runtime().op(name).input_as("x", self, scalar).flag("FLOAT", scalar == Scalar::Float);
        let op = op.flag(fold.0, true).param("identity", element_param(name, fold.1, dtype)?).param("rows", rows);
        let op =
            op.param("width", self.width()).param("lanes", lanes).param("part_len", part_len).param("parts", parts);
        let grid = Grid { work: self.len() as u64, ..Grid::new((rows * parts).div_ceil(THREADS / lanes), THREADS) };
        op.kernel(shader!("fold"), grid, &[parts, rows], if parts > 1 && dtype.is_float() { DType::F32 } else { dtype })
    }
}
