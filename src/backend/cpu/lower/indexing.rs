//! Launches that move values to other places.

use weftml_simd::{self as simd, Gather, GetRows, Scatter, SetRows, Shift};

use super::builder::{Builder, Operand};
use crate::DType;
use crate::error::Result;
use crate::graph::{Edge, Fold};

impl Builder {
    pub fn get_rows(&mut self, table: &Operand, indices: &Operand, out: &Operand) -> Result<()> {
        let [batches, rows, width] = table.around(table.rank() - 2);
        let count = if table.rank() > 2 { indices.width() } else { indices.len() };
        let (table, indices) = (self.read(table)?, self.read(indices)?);
        self.launch(out, |out| GetRows { table, indices, out, batches, rows, count, width })
    }

    pub fn set_rows(&mut self, indices: &Operand, values: &Operand, table: &Operand) -> Result<()> {
        // The kernel must not read the table, and converts only to floats and blocks.
        let values = match values.dtype() {
            dtype if table.dtype().is_whole() && dtype != table.dtype() => self.converted(values, table.dtype())?,
            _ if values.buffer != table.buffer => values.clone(),
            dtype => self.converted(values, if values.window.keeps_blocks_whole() { dtype } else { DType::F32 })?,
        };
        let indices =
            if indices.buffer == table.buffer { self.converted(indices, DType::I64)? } else { indices.clone() };
        let [values, table] = self.as_bytes_if_alike(&values, table)?;
        let ([batches, rows, width], count) = (table.around(table.rank() - 2), indices.width());
        let (values, indices) = (self.read(&values)?, self.read(&indices)?);
        self.launch(&table, |table| SetRows { values, indices, table, batches, rows, count, width })
    }

    pub fn gather(&mut self, x: &Operand, axis: usize, indices: &Operand, out: &Operand) -> Result<()> {
        let ([outer, count, inner], size) = (out.around(axis), x.shape[axis]);
        let (x, indices) = (self.read(x)?, self.read(indices)?);
        self.launch(out, |out| Gather { x, indices, out, outer, size, count, inner })
    }

    pub fn scatter(&mut self, inputs: &[Operand], axis: usize, fold: Fold, out: &Operand) -> Result<()> {
        let ([outer, size, inner], count) = (out.around(axis), inputs[1].shape[axis]);
        let [x, indices, source] = [0, 1, 2].map(|input| self.read(&inputs[input]));
        let (x, indices, source, fold) = (x?, indices?, source?, fold.into());
        self.launch(out, |out| Scatter { x, indices, source, out, outer, size, count, inner, fold })
    }

    pub fn shift(&mut self, x: &Operand, axis: usize, by: i64, edge: Edge, out: &Operand) -> Result<()> {
        let ([outer, len, inner], size) = (out.around(axis), x.shape[axis]);
        let (edge, by) = match edge {
            Edge::Constant(number) if out.dtype().is_whole() => (simd::Edge::Integer(number.to_i64()), by),
            Edge::Constant(number) => (simd::Edge::Float(number.to_f32()), by),
            Edge::Reflect => (simd::Edge::Reflect, by),
            Edge::Replicate => (simd::Edge::Replicate, by),
            Edge::Circular => (simd::Edge::Circular, by.rem_euclid(size.max(1) as i64)),
        };
        let x = self.read(x)?;
        self.launch(out, |out| Shift { x, out, outer, size, len, inner, by, edge })
    }
}
