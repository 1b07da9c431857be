//! Picks values along any axis by index.

use super::call::{Entry, entry};
use super::elementwise::plain_type;
use super::rows::check_indices;
use crate::error::{Result, ensure};
use crate::graph::{Scalar, resolve_axis, shader};
use crate::{DType, Tensor};

pub(super) const OPS: &[Entry] = &[
    entry!("gather", |call| call.tensor("x")?.gather(call.required("axis")?, call.tensor("indices")?)),
    entry!("indexSelect", |call| call.tensor("x")?.index_select(call.required("axis")?, call.tensor("indices")?)),
    entry!("addRows", |call| call.tensor("x")?.add_rows(call.tensor("table")?, call.tensor("indices")?)),
];

impl Tensor {
    /// For axis 1, `result[i][j][k] = self[i][indices[i][j][k]][k]`; likewise for the others.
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
    pub fn index_select(&self, axis: isize, indices: &Tensor) -> Result<Self> {
        const OP: &str = "indexSelect";
        check_indices(OP, indices)?;
        ensure!(indices.rank() <= 1, InvalidArgument, "{OP}: indices must be a vector, not {:?}", indices.shape());
        let axis = resolve_axis(OP, axis, self.rank())?;
        let (mut shape, mut column) = (self.shape().to_vec(), vec![1; self.rank() - axis]);
        (shape[axis], column[0]) = (indices.len(), indices.len());
        self.pick(OP, axis, &indices.reshaped(&column)?.broadcast(OP, &shape)?, true)
    }

    /// Adds the rows of `table` that `indices` names, as a mixture of experts adds its biases.
    pub fn add_rows(&self, table: &Tensor, indices: &Tensor) -> Result<Self> {
        self.add(&table.get_rows(indices)?.broadcast("addRows", self.shape())?)
    }

    /// `gather` for indices whose other axes match. Those that an op made itself need not be `checked`.
    pub(super) fn pick(&self, name: &'static str, axis: usize, indices: &Tensor, checked: bool) -> Result<Self> {
        let (shape, dtype) = (indices.shape(), plain_type(self.dtype()));
        if dtype == DType::I64 {
            let twice = indices.reshaped(&[shape, &[1]].concat())?.broadcast(name, &[shape, &[2]].concat())?;
            return Ok(self.words(name)?.pick(name, axis, &twice, checked)?.words_as(dtype, shape));
        }
        let op = self.runtime().op(name).input_as("x", self, Scalar::of(dtype)).int_input("indices", indices);
        let op = if checked { op.checks_indices().flag("CHECKED", true) } else { op };
        let op = op.param("size", self.shape()[axis]).param("len", shape[axis]);
        op.param("inner", shape[axis + 1..].iter().product::<usize>()).indexed(shader!("gather"), shape, dtype)
    }
}
