//! Reads and writes by index.

use weftml_macros::ops;

use super::operands::{Operand, check_indices, common_type, compute, plain_type};
use crate::error::{Result, ensure, error};
use crate::graph::{Comparison, Expr, Primitive, Refusal, broadcast_shapes, resolve_axis};
use crate::{DType, Tensor};

/// Indexing. Indices may be of any integer type.
#[ops(gives = Same)]
impl Tensor {
    /// Rows (axis -2) of a table of any type, as `f32`.
    ///
    /// For a matrix, the result has the shape of `indices`, then the width. For a table with batch axes, `indices`
    /// is `[..., count]` and its leading axes broadcast with the table's.
    #[op(ggml = "GET_ROWS", gives = Float)]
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
    #[op(ggml = "ADD_ID", gives = Float)]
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
        self.pick(OP, axis, &indices.along(OP, axis, &self.shape_with(axis, indices.len()))?, true)
    }

    /// `gather`, with the other axes of the tensor and the indices broadcast together.
    #[op(alias = "takeAlongAxis")]
    pub fn take_along_dim(&self, indices: &Tensor, #[arg(default = -1)] axis: isize) -> Result<Self> {
        const OP: &str = "takeAlongDim";
        check_indices(OP, indices)?;
        let (own, given) = (self.shape(), indices.shape());
        ensure!(own.len() == given.len(), InvalidArgument, "{OP}: indices {given:?} must have the rank of {own:?}");
        self.pick_broadcast(OP, resolve_axis(OP, axis, self.rank())?, indices, true)
    }

    /// The values at some places in row-major order, in the shape of `indices`.
    #[op]
    pub fn take(&self, indices: &Tensor) -> Result<Self> {
        check_indices("take", indices)?;
        self.flattened()?.pick("take", 0, &indices.flattened()?, true)?.reshaped(indices.shape())
    }

    /// The rows of `weight` that these indices name, as `f32`.
    #[op(gives = Float)]
    pub fn embedding(&self, weight: &Tensor) -> Result<Self> {
        ensure!(
            weight.rank() == 2,
            InvalidArgument,
            "embedding: the weight must be a matrix, not {:?}",
            weight.shape()
        );
        weight.get_rows(self)
    }

    /// A new last axis that is 1 at each of these indices, and else 0.
    #[op]
    pub fn one_hot(&self, num_classes: usize, #[arg(default = DType::I32)] dtype: DType) -> Result<Self> {
        const OP: &str = "oneHot";
        check_indices(OP, self)?;
        let classes = self.runtime().tabulate(OP, &[num_classes], DType::I32, Expr::Coordinate(0))?;
        let checked = classes.pick(OP, 0, &self.flattened()?, true)?.reshaped(self.shape())?;
        checked.raised(self.rank()).eq(&classes)?.cast(dtype)
    }

    /// Where each value would go into the sorted rows of the last axis. One row serves values of any shape.
    #[op(alias = "searchsorted", gives = I32)]
    pub fn search_sorted<'a>(
        &self,
        values: impl Into<Operand<'a>>,
        /// Goes after equal values, and not before them.
        #[arg(option, default)]
        right: bool,
    ) -> Result<Self> {
        const OP: &str = "searchSorted";
        let values = self.operand(values.into())?;
        let (rows, count, dtype) = (
            if self.rank() == 1 { values.flattened()? } else { values.clone() },
            self.width(),
            common_type(self, &values),
        );
        ensure!(
            self.rank() > 0 && self.outer_shape(1) == rows.outer_shape(1),
            InvalidArgument,
            "{OP}: shapes {:?} and {:?} must be equal but for the last axis, unless the first is a vector",
            self.shape(),
            values.shape()
        );
        let (rows, mut places) = (rows.as_type(OP, dtype)?, self.runtime().zeros(rows.shape(), DType::I32)?);
        let is_past = if right { Comparison::Greater } else { Comparison::GreaterOrEqual };
        for bit in (0..usize::BITS - count.leading_zeros()).rev() {
            let further = |place: Expr| place.clone() + (Expr::from(count as i64) - place).min(1 << bit);
            let found =
                self.pick(OP, self.rank() - 1, &compute(OP, DType::I32, [&places], &|[it]| further(it) - 1)?, false)?;
            let is_past = found.as_input(1, dtype).compare(is_past, Expr::Input(2));
            places = places.map(
                OP,
                &[&found, &rows],
                is_past.select(Expr::Input(0), further(Expr::Input(0))),
                DType::I32,
            )?;
        }
        places.reshaped(values.shape())
    }

    /// The bucket of each value, among those between sorted `boundaries`.
    #[op(gives = I32)]
    pub fn bucketize(&self, boundaries: &Tensor, #[arg(option, default)] right: bool) -> Result<Self> {
        let shape = boundaries.shape();
        ensure!(shape.len() == 1, InvalidArgument, "bucketize: boundaries must be a vector, not {shape:?}");
        boundaries.search_sorted(self, right)
    }

    /// Repeats each slice of an axis, or with no axis each value, `repeats` times or as often as a tensor of `counts` says.
    #[op(overloaded)]
    pub fn repeat_interleave(
        &self,
        counts: Option<&Tensor>,
        repeats: Option<usize>,
        axis: Option<isize>,
        #[arg(option)] output_size: Option<usize>,
    ) -> Result<Self> {
        const OP: &str = "repeatInterleave";
        let Some(axis) = axis else {
            return self.flattened()?.repeat_interleave(counts, repeats, Some(0), output_size);
        };
        let (index, rt) = (resolve_axis(OP, axis, self.rank())?, self.runtime());
        let size = self.shape()[index];
        match (counts, repeats, output_size) {
            (None, Some(repeats), _) if output_size.is_none_or(|it| it == size.saturating_mul(repeats)) => {
                let copies = self.raised(index + 1);
                let copies = copies.broadcast(OP, &copies.shape_with(index + 1, repeats))?;
                copies.unchanged(OP)?.reshaped(&self.shape_with(index, size * repeats))
            }
            (Some(counts), None, Some(len)) => {
                check_indices(OP, counts)?;
                let counts = counts.broadcast(OP, &[size])?;
                let sources = counts
                    .cumsum(0)?
                    .search_sorted(&rt.tabulate(OP, &[len], DType::I32, Expr::Coordinate(0))?, true)?;
                let is_bad = counts.lt(0)?.any(&[], false)?.logical_or(&counts.sum(&[], false)?.ne(len as i64)?)?;
                self.index_select(axis, &sources.minimum(size as i64 - 1)?.unless(OP, &is_bad, Refusal::BadRepeats)?)
            }
            _ => Err(error!(
                InvalidArgument,
                "{OP}: give a number of repeats, or counts and the outputSize that is their sum"
            )),
        }
    }

    /// The rows of a matrix that a vector of indices names. They are not checked, so that it can fuse into its readers.
    pub(crate) fn rows_at(&self, indices: &Tensor) -> Result<Self> {
        const OP: &str = "gather";
        self.pick(OP, 0, &indices.reshaped(&[indices.len(), 1])?.broadcast(OP, &[indices.len(), self.width()])?, false)
    }

    /// `gather` for indices whose other axes match.
    pub(crate) fn pick(&self, op: &'static str, axis: usize, indices: &Tensor, checked: bool) -> Result<Self> {
        let primitive = Primitive::Gather { axis, checked };
        self.runtime().apply(op, primitive, &[self, indices], indices.shape(), plain_type(self.dtype()))
    }

    /// `pick` for indices of this tensor's rank, whose other axes broadcast with its own.
    pub(crate) fn pick_broadcast(
        &self,
        op: &'static str,
        axis: usize,
        indices: &Tensor,
        checked: bool,
    ) -> Result<Self> {
        let indices = indices.broadcast(op, &broadcast_shapes(op, &self.shape_with(axis, 1), indices.shape())?)?;
        self.broadcast(op, &indices.shape_with(axis, self.shape()[axis]))?.pick(op, axis, &indices, checked)
    }

    /// These values along one axis of a shape, repeated over the others.
    pub(crate) fn along(&self, op: &str, axis: usize, shape: &[usize]) -> Result<Self> {
        self.reshaped(&[&[self.len()], &vec![1; shape.len() - axis - 1][..]].concat())?.broadcast(op, shape)
    }

    fn check_table(&self, op: &str, indices: &Tensor) -> Result<()> {
        let shape = self.shape();
        ensure!(shape.len() >= 2, InvalidArgument, "{op}: a table needs rows and columns, but its shape is {shape:?}");
        check_indices(op, indices)
    }
}
