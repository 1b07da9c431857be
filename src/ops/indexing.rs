//! Reads and writes by index.

use weftml_macros::ops;

use super::operands::{check_indices, plain_type};
use crate::error::{Result, ensure};
use crate::graph::{Primitive, broadcast_shapes, resolve_axis};
use crate::{DType, Tensor};

/// Indexing. Indices may be of any integer type.
#[ops]
impl Tensor {
    /// Rows (axis -2) of a table of any type, as `f32`.
    ///
    /// For a matrix, the result has the shape of `indices`, then the width. For a table with batch axes, `indices`
    /// is `[..., count]` and its leading axes broadcast with the table's.
    #[op(ggml = "GET_ROWS")]
    pub fn get_rows(&self, indices: &Tensor) -> Result<Self> {
        const OP: &str = "getRows";
        self.check_table(OP, indices)?;
        let (mut table, mut indices) = (self.clone(), indices.clone());
        if self.rank() > 2 {
            let batch = broadcast_shapes(OP, self.outer_shape(2), indices.outer_shape(1))?;
            table = self.broadcast(OP, &[&batch, &self.shape()[self.rank() - 2..]].concat())?;
            indices = indices.broadcast(OP, &[&batch[..], &[indices.width()]].concat())?;
        }
        let shape = [indices.shape(), &[self.width()]].concat();
        self.runtime().check_new_tensor(OP, &shape, DType::F32)?;
        self.runtime().apply(OP, Primitive::GetRows, &[&table, &indices], &shape, DType::F32)
    }

    /// Writes rows (axis -2) in place, converting or quantising, and gives this tensor. Of duplicate indices the last wins.
    ///
    /// `indices` is `[..., count]` and `values` is `[..., count, width]`; both broadcast over the table's batch
    /// axes. Finite values too large for an `f16` table saturate.
    #[op(writes, ggml = "SET_ROWS")]
    pub fn set_rows(&self, indices: &Tensor, values: &Tensor) -> Result<Self> {
        const OP: &str = "setRows";
        self.check_table(OP, indices)?;
        let (batch, count) = (self.outer_shape(2), indices.width());
        let values = values.broadcast(OP, &[batch, &[count, self.width()]].concat())?;
        self.write(OP, Primitive::SetRows, &[&indices.broadcast(OP, &[batch, &[count]].concat())?, &values])
    }

    /// Adds the rows of `table` that `indices` names, as a mixture of experts adds its biases.
    #[op(ggml = "ADD_ID")]
    pub fn add_rows(&self, table: &Tensor, indices: &Tensor) -> Result<Self> {
        self.add(&table.get_rows(indices)?.broadcast("addRows", self.shape())?)
    }

    /// For axis 1, `result[i][j][k] = x[i][indices[i][j][k]][k]`; likewise for the others.
    #[op]
    pub fn gather(&self, axis: isize, indices: &Tensor) -> Result<Self> {
        check_indices("gather", indices)?;
        let (axis, shape) = (resolve_axis("gather", axis, self.rank())?, indices.shape());
        let others = (0..self.rank()).filter(|&it| it != axis);
        ensure!(
            shape.len() == self.rank() && others.clone().all(|it| shape[it] <= self.shape()[it]),
            InvalidArgument,
            "gather: indices {shape:?} must have the rank of {:?}, and be no larger but for axis {axis}",
            self.shape()
        );
        others.fold(self.clone(), |x, it| x.narrowed(it, 0, shape[it])).pick("gather", axis, indices, true)
    }

    /// The slices of an axis that a vector of indices names.
    #[op]
    pub fn index_select(&self, axis: isize, indices: &Tensor) -> Result<Self> {
        const OP: &str = "indexSelect";
        check_indices(OP, indices)?;
        ensure!(indices.rank() <= 1, InvalidArgument, "{OP}: indices must be a vector, not {:?}", indices.shape());
        let axis = resolve_axis(OP, axis, self.rank())?;
        let (mut shape, mut column) = (self.shape().to_vec(), vec![1; self.rank() - axis]);
        (shape[axis], column[0]) = (indices.len(), indices.len());
        self.pick(OP, axis, &indices.reshaped(&column)?.broadcast(OP, &shape)?, true)
    }

    /// The rows of a matrix that a vector of indices names. They are not checked, so that it can fuse into its readers.
    pub(crate) fn rows_at(&self, indices: &Tensor) -> Result<Self> {
        const OP: &str = "gather";
        self.pick(OP, 0, &indices.reshaped(&[indices.len(), 1])?.broadcast(OP, &[indices.len(), self.width()])?, false)
    }

    /// `gather` for indices whose other axes match.
    pub(super) fn pick(&self, op: &'static str, axis: usize, indices: &Tensor, checked: bool) -> Result<Self> {
        let primitive = Primitive::Gather { axis, checked };
        self.runtime().apply(op, primitive, &[self, indices], indices.shape(), plain_type(self.dtype()))
    }

    fn check_table(&self, op: &str, indices: &Tensor) -> Result<()> {
        let shape = self.shape();
        ensure!(shape.len() >= 2, InvalidArgument, "{op}: a table needs rows and columns, but its shape is {shape:?}");
        check_indices(op, indices)
    }
}
