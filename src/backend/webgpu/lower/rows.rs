//! Reads and writes rows of a table by index, a segment at a time.

use super::View;
use super::builder::Builder;
use crate::DType;
use crate::backend::webgpu::compile::{Grid, Scalar};
use crate::backend::webgpu::shader_file::shader;
use crate::error::Result;
use crate::graph::{Number, Type};

/// Up to this many indices, each thread looks through the later ones for a duplicate. More take a pass of their own.
const MAX_SCANNED_INDICES: usize = 16;

impl View {
    /// Each segment fills in the rows that it holds.
    pub fn get_rows(&self, indices: &Self, shape: &[usize]) -> Result<Self> {
        let mut result = self.lowering.fill(Number::ZERO, &Type::new(shape, DType::F32))?;
        let per_batch = if self.rank() > 2 { indices.width() } else { indices.len() };
        self.for_each_segment(&mut |kernel, segment| {
            result = (kernel.input("table", segment).reread(true))
                .int_input("indices", indices)
                .input("earlier", &result)
                .flag("VEC4S", self.width().is_multiple_of(4))
                .param("width", self.width())
                .param("count", per_batch)
                .indexed(shader!("kernels/get_rows"), shape, DType::F32)?;
            Ok(())
        })?;
        Ok(result)
    }

    pub fn set_rows(&self, indices: &Self, values: &Self) -> Result<()> {
        let (values, count) = (values.stored_as(self.dtype())?, indices.width());
        let winners = (count > MAX_SCANNED_INDICES).then(|| self.last_writers(indices)).transpose()?;
        let step = if values.width().is_multiple_of(4) { 4 } else { 1 };
        let items = values.len() / step;
        self.for_each_segment(&mut |kernel, segment| {
            (kernel.input_as("values", &values, segment.as_stored()?.scalar()))
                .int_input("indices", indices)
                .optional("winners", "WINNERS", winners.as_ref(), Scalar::Int)
                .flag("SATURATE", self.dtype() == DType::F16)
                .constant("STEP", step)
                .param("items", items)
                .param("row_items", values.width() / step)
                .param("count", count)
                .write(shader!("kernels/set_rows"), Grid::each(items), segment)
        })
    }

    /// For each row of the table, the position of the last index that names it. Batches that share indices share these.
    fn last_writers(&self, indices: &Self) -> Result<Self> {
        let repeated = (0..indices.rank() - 1).filter(|&axis| indices.strides[axis] == 0);
        let indices = repeated.fold(indices.clone(), |it, axis| it.narrow(axis, 0, it.shape[axis].min(1)));
        let rows = self.shape[self.rank() - 2];
        let winners = indices.derived("last writers", [rows, 0], &|| {
            let shape = [indices.outer_shape(1), &[rows]].concat();
            let winners = self.lowering.fill(Number::ZERO, &Type::new(&shape, DType::I32))?;
            (self.kernel().int_input("indices", &indices))
                .param("rows", rows)
                .param("count", indices.width())
                .param("items", indices.len())
                .write(shader!("kernels/last_writers"), Grid::each(indices.len()), &winners)?;
            Ok(winners)
        })?;
        winners.expand(self.outer_shape(1))
    }

    /// Starts a kernel for each segment, with the table's rows that it holds, counted through all batches.
    fn for_each_segment(&self, visit: &mut dyn FnMut(Builder, &Self) -> Result<()>) -> Result<()> {
        let mut first_row = 0;
        for segment in &self.pieces()? {
            let kernel = self.kernel().checks_indices(true).param("rows", self.shape[self.rank() - 2]);
            visit(kernel.param("first_row", first_row).param("held_rows", segment.row_count()), segment)?;
            first_row += segment.row_count();
        }
        Ok(())
    }
}
