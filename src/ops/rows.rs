//! Reads and writes rows of a table by index.

use super::call::{Entry, entry};
use crate::error::{Result, ensure};
use crate::graph::{Grid, Scalar, broadcast_shapes, shader};
use crate::runtime::OpBuilder;
use crate::{DType, Tensor};

pub(super) const OPS: &[Entry] = &[
    entry!("getRows", |call| call.tensor("table")?.get_rows(call.tensor("indices")?)),
    entry!("setRows", |call| {
        let (table, indices, values) = (call.tensor("table")?, call.tensor("indices")?, call.tensor("values")?);
        call.finish()?;
        table.set_rows(indices, values)
    }),
];

/// Up to this many indices, each thread looks through the later ones for a duplicate. More take a pass of their own.
const MAX_SCANNED_INDICES: usize = 16;

pub(super) fn check_indices(op: &str, indices: &Tensor) -> Result<()> {
    let dtype = indices.dtype();
    ensure!(matches!(dtype, DType::I32 | DType::I64), InvalidArgument, "{op}: indices must be i32 or i64, not {dtype}");
    Ok(())
}

impl Tensor {
    /// Rows (axis -2) of a table in any type, as `f32`.
    ///
    /// For a matrix, the result has the shape of `indices`, then the width. For a table with batch axes, `indices`
    /// is `[..., count]` and its leading axes broadcast with the table's.
    pub fn get_rows(&self, indices: &Tensor) -> Result<Self> {
        self.check_table("getRows", indices)?;
        let (mut table, mut indices) = (self.clone(), indices.clone());
        if self.rank() > 2 {
            let batch = broadcast_shapes("getRows", self.outer_shape(2), indices.outer_shape(1))?;
            table = self.broadcast("getRows", &[&batch, &self.shape()[self.rank() - 2..]].concat())?;
            indices = indices.broadcast("getRows", &[&batch[..], &[indices.width()]].concat())?;
        }
        let shape = [indices.shape(), &[self.width()]].concat();
        self.runtime().check_new_tensor("getRows", &shape, DType::F32)?;

        // Each segment fills in the rows that it holds.
        let mut result = self.runtime().zeros(&shape, DType::F32)?;
        let per_batch = if self.rank() > 2 { indices.width() } else { indices.len() };
        table.for_each_segment("getRows", &mut |op, segment| {
            let op = op.input("table", segment).reread(true).int_input("indices", &indices).input("earlier", &result);
            result = op.param("count", per_batch).indexed(shader!("get_rows"), &shape, DType::F32)?;
            Ok(())
        })?;
        Ok(result)
    }

    /// Overwrites rows (axis -2) with `values`, converted. Of duplicate indices the last wins. Gives this handle.
    ///
    /// `indices` is `[..., count]` and `values` is `[..., count, width]`; both broadcast over the table's batch
    /// axes. Finite values too large for an `f16` table saturate.
    pub fn set_rows(&self, indices: &Tensor, values: &Tensor) -> Result<Self> {
        self.check_table("setRows", indices)?;
        let (batch, count) = (self.outer_shape(2), indices.width());
        let values = values.broadcast("setRows", &[batch, &[count, self.width()]].concat())?;
        let all_indices = indices.broadcast("setRows", &[batch, &[count]].concat())?;
        let as_words = self.dtype() == DType::I64 || self.dtype().is_quantized();
        let row_words = |rows: &Tensor| {
            let words = self.dtype().gpu_row_bytes(self.width()) as usize / 4;
            ensure!(
                rows.dtype().is_quantized() || rows.window.layout.has_aligned_rows(1),
                Unsupported,
                "setRows: the rows of an i64 table must be dense"
            );
            rows.words("setRows")?.reshaped(&[rows.outer_shape(1), &[words]].concat())
        };
        let values = match self.dtype() {
            dtype if as_words => row_words(&values.cast(dtype)?)?,
            DType::Bool => values.cast(DType::Bool)?,
            _ => values,
        };
        let winners = match count > MAX_SCANNED_INDICES {
            true => Some(self.last_writers(indices)?.broadcast("setRows", self.outer_shape(1))?),
            false => None,
        };

        self.for_each_segment("setRows", &mut |op, segment| {
            let target = if as_words { row_words(segment)? } else { segment.clone() };
            let quads = target.width().is_multiple_of(4);
            let items = if quads { values.len() / 4 } else { values.len() };
            op.input_as("values", &values, Scalar::of(target.dtype()))
                .int_input("indices", &all_indices)
                .optional("winners", "WINNERS", winners.as_ref(), Scalar::Int)
                .flag("SATURATE", self.dtype() == DType::F16)
                .constant("STEP", if quads { 4 } else { 1 })
                .param("items", items)
                .param("row_items", if quads { target.width() / 4 } else { target.width() })
                .param("count", count)
                .write(shader!("set_rows"), Grid::each(items), &target)
        })?;
        Ok(self.clone())
    }

    /// For each row of the table, the position of the last index that names it.
    fn last_writers(&self, indices: &Tensor) -> Result<Self> {
        let rows = self.shape()[self.rank() - 2];
        let winners = self.runtime().zeros(&[indices.outer_shape(1), &[rows]].concat(), DType::I32)?;
        let op = self.runtime().op("setRows").int_input("indices", indices).param("rows", rows);
        let op = op.param("count", indices.width()).param("items", indices.len());
        op.write(shader!("last_writers"), Grid::each(indices.len()), &winners)?;
        Ok(winners)
    }

    fn check_table(&self, op: &str, indices: &Tensor) -> Result<()> {
        ensure!(
            self.rank() >= 2,
            InvalidArgument,
            "{op}: a table needs rows and columns, but its shape is {:?}",
            self.shape()
        );
        check_indices(op, indices)
    }

    /// Starts an op for each segment, with the table's rows that it holds, counted through all batches.
    fn for_each_segment(
        &self,
        name: &'static str,
        visit: &mut dyn FnMut(OpBuilder, &Tensor) -> Result<()>,
    ) -> Result<()> {
        let mut first_row = 0;
        for segment in &self.segments(name)? {
            let op = self.runtime().op(name).checks_indices().param("rows", self.shape()[self.rank() - 2]);
            let op =
                op.param("first_row", first_row).param("held_rows", segment.row_count()).param("width", self.width());
            visit(op.flag("QUADS", self.width().is_multiple_of(4)), segment)?;
            first_row += segment.row_count();
        }
        Ok(())
    }
}
