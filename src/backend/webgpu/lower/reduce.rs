//! Reductions and running sums, both over rows.

use super::View;
use crate::DType;
use crate::backend::webgpu::compile::{Grid, Param, Scalar};
use crate::backend::webgpu::shader_file::shader;
use crate::error::Result;
use crate::graph::{Fold, Number};

const THREADS: usize = Grid::MAX_THREADS;
/// About how many threads keep a large GPU's memory busy: all that an H100 can hold at once.
const BUSY_THREADS: usize = 1 << 18;
/// The columns that a thread takes of a short row, and owns of a running sum.
const THREAD_COLUMNS: usize = 16;
/// A row is not cut so finely that a thread has fewer columns than the first of these, nor left so long that it has
/// more than the second, over which rounding errors would grow.
const FEWEST_AND_MOST_COLUMNS: (usize, usize) = (64, 1024);

/// How the rows of a view are shared out.
#[derive(Clone, Copy)]
struct Parts {
    /// The threads that share a part.
    lanes: usize,
    len: usize,
    count: usize,
}

/// What a fold gives for no values.
pub(super) fn identity(fold: Fold, dtype: DType) -> Param {
    let number = match (fold, dtype.range()) {
        (Fold::Sum, _) => Number::ZERO,
        (Fold::Product, _) => Number::Integer(1),
        (Fold::Max, Some(range)) => Number::Integer(*range.start()),
        (Fold::Min, Some(range)) => Number::Integer(*range.end()),
        (Fold::Max, None) => Number::real(f32::NEG_INFINITY),
        (Fold::Min, None) => Number::real(f32::INFINITY),
    };
    Param::of(number, Scalar::of(dtype))
}

impl View {
    pub fn reduce(&self, fold: Fold, axes: &[usize], dtype: DType) -> Result<Self> {
        let moved = self.moved_last(axes);
        let (outer, inner) = moved.shape.split_at(self.rank() - axes.len());
        moved.reshape(&[outer, &[inner.iter().product()]].concat())?.fold_rows(fold, dtype)
    }

    /// `[..., 1]`: one value a row. Long rows are folded in parts, which fills the GPU.
    pub fn fold_rows(&self, fold: Fold, dtype: DType) -> Result<Self> {
        let (rows, width, lanes) = (self.row_count(), self.width(), self.lanes_a_row());
        let (fewest, most) = FEWEST_AND_MOST_COLUMNS;
        let wanted = (BUSY_THREADS / lanes / rows.max(1)).min(width / lanes / fewest).max(width / lanes / most).max(1);
        let len = width.max(1).div_ceil(wanted).next_multiple_of(4 * lanes);
        let parts = Parts { lanes, len, count: width.max(1).div_ceil(len) };
        let folded = self.fold_parts(fold, parts, dtype)?;
        let folded = if parts.count == 1 { folded } else { folded.transpose().fold_rows(fold, dtype)? };
        folded.reshape(&[self.outer_shape(1), &[1]].concat())
    }

    /// Running sums of rows. A long row is cut into parts, each of which starts from the running sum of their totals.
    pub fn scan(&self, dtype: DType) -> Result<Self> {
        let (rows, lanes, scalar) = (self.row_count(), self.lanes_a_row(), Scalar::of(dtype));
        // A thread that has a part to itself needs no barrier, so it can own more.
        let owned = if lanes == 1 { 8 * THREAD_COLUMNS } else { THREAD_COLUMNS };
        let parts = Parts { lanes, len: lanes * owned, count: self.width().div_ceil(lanes * owned) };
        let carry = (parts.count > 1).then(|| {
            let totals = self.fold_parts(Fold::Sum, parts, dtype)?;
            totals.transpose().scan(totals.dtype())
        });
        (self.kernel().input_as("x", self, scalar))
            .optional("carry", "CARRY", carry.transpose()?.as_ref(), scalar)
            .param("rows", rows)
            .param("width", self.width())
            .param("lanes", lanes)
            .param("owned", owned)
            .param("parts", parts.count)
            .launch(shader!("kernels/scan"), self.grid_of(parts), &self.shape, dtype)
    }

    /// How many threads share a row. One does where the rows are a tensor's columns, so that loads coalesce.
    fn lanes_a_row(&self) -> usize {
        let are_columns = self.stride_from_end(0) > 1 && self.stride_from_end(1) == 1;
        if are_columns && self.row_count() >= Grid::MIN_THREADS {
            1
        } else {
            self.width().div_ceil(THREAD_COLUMNS).next_power_of_two().min(THREADS)
        }
    }

    fn grid_of(&self, parts: Parts) -> Grid {
        Grid::new((self.row_count() * parts.count).div_ceil(THREADS / parts.lanes), THREADS)
            .with_work(self.len() as u64)
    }

    /// `[parts, rows]`, in `dtype` if that is the final result.
    fn fold_parts(&self, fold: Fold, parts: Parts, dtype: DType) -> Result<Self> {
        let result = if parts.count > 1 && dtype.is_float() { DType::F32 } else { dtype };
        (self.kernel().input_as("x", self, Scalar::of(dtype)))
            .flag("SUM", fold == Fold::Sum)
            .flag("PRODUCT", fold == Fold::Product)
            .flag("MAX", fold == Fold::Max)
            .param("identity", identity(fold, dtype))
            .param("rows", self.row_count())
            .param("width", self.width())
            .param("lanes", parts.lanes)
            .param("part_len", parts.len)
            .param("parts", parts.count)
            .launch(shader!("kernels/fold"), self.grid_of(parts), &[parts.count, self.row_count()], result)
    }
}
