//! The place of the largest value along an axis.

use super::View;
use super::builder::Builder;
use crate::DType;
use crate::backend::webgpu::compile::{Grid, Scalar};
use crate::backend::webgpu::shader_file::shader;
use crate::error::Result;
use crate::graph::{Comparison, Expr, Fold};

/// A row longer than this, four loads a thread, is searched by several workgroups, whose winners meet in a second pass.
const SPAN: usize = 16 * Grid::MAX_THREADS;

impl View {
    pub fn argmax(&self, axis: usize) -> Result<Self> {
        let mut rows = self.moved_last(&[axis]);
        // Keys have 32 bits, so the largest `i64` is found first.
        if self.scalar() == Scalar::Long {
            let largest = rows.fold_rows(Fold::Max, DType::I64)?;
            rows = rows.map(&[&largest], Expr::Input(0).compare(Comparison::Equal, Expr::Input(1)), DType::Bool)?;
        }
        let pass = |source: &View, width: usize, spans: usize, from_winners: bool| {
            let threads = width.div_ceil(4).next_power_of_two().clamp(Grid::MIN_THREADS, Grid::MAX_THREADS);
            let shape = if spans > 1 { &[rows.row_count(), spans * 2] } else { rows.outer_shape(1) };
            (source.as_keys())
                .flag("FROM_WINNERS", from_winners)
                .flag("TO_WINNERS", spans > 1)
                .param("width", width)
                .param("spans", spans)
                .param("span", if spans > 1 { SPAN } else { width })
                .launch(shader!("kernels/argmax"), Grid::new(rows.row_count() * spans, threads), shape, DType::I32)
        };
        let spans = rows.width().div_ceil(SPAN);
        let first = pass(&rows, rows.width(), spans, false)?;
        if spans > 1 { pass(&first, spans, 1, true) } else { Ok(first) }
    }

    /// Starts a kernel that orders the values of its input `x` as unsigned keys.
    pub fn as_keys(&self) -> Builder {
        let sign_bit = if self.scalar() == Scalar::Int { 1usize << 31 } else { 0 };
        let kernel = self.kernel().input_as("x", self, self.scalar());
        kernel.flag("INTEGERS", self.scalar() != Scalar::Float).param("sign_bit", sign_bit)
    }
}
