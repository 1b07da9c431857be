//! The place of the largest value along an axis.

use super::View;
use super::builder::Builder;
use super::lines::Parts;
use crate::DType;
use crate::backend::webgpu::compile::Scalar;
use crate::backend::webgpu::shader_file::shader;
use crate::error::Result;
use crate::graph::{Comparison, Expr, Fold};

impl View {
    pub fn argmax(&self, axis: usize) -> Result<Self> {
        let mut rows = self.moved_last(&[axis]);
        // Keys have 32 bits, so the largest `i64` is found first.
        if self.scalar() == Scalar::Long {
            let largest = rows.fold_rows(Fold::Max, DType::I64)?;
            rows = rows.map(&[&largest], Expr::Input(0).compare(Comparison::Equal, Expr::Input(1)), DType::Bool)?;
        }
        rows.search(false)
    }

    /// The winners of a long row's parts meet in a further pass.
    fn search(&self, are_winners: bool) -> Result<Self> {
        let parts = Parts::filling(self);
        let (kernel, grid) = parts.declare(self.as_keys(), self);
        let shape = if parts.count > 1 { &[self.row_count(), parts.count * 2] } else { self.outer_shape(1) };
        let kernel = kernel.flag("FROM_WINNERS", are_winners).flag("TO_WINNERS", parts.count > 1);
        let found = kernel.launch(shader!("kernels/argmax"), grid, shape, DType::I32)?;
        if parts.count > 1 { found.search(true) } else { Ok(found) }
    }

    /// Starts a kernel that orders the values of its input `x` as unsigned keys.
    pub fn as_keys(&self) -> Builder {
        let sign_bit = if self.scalar() == Scalar::Int { 1usize << 31 } else { 0 };
        let kernel = self.kernel().input_as("x", self, self.scalar());
        kernel.flag("INTEGERS", self.scalar() != Scalar::Float).param("sign_bit", sign_bit)
    }
}
