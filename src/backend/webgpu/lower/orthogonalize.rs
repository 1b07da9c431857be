//! One-sided Jacobi, with a dispatch for each round of rotations.

use super::View;
use super::arrange::concat;
use super::lines::Team;
use crate::DType;
use crate::backend::webgpu::shader_file::shader;
use crate::error::Result;
use crate::graph::Expr;

/// A plan cannot stop once it has converged. The sweeps that it needs grow with the logarithm of the count of rows.
fn sweeps(count: usize) -> usize {
    3 + 2 * count.max(1).ilog2() as usize
}

impl View {
    /// The rotations are gathered in an identity that stands beside the matrix.
    pub fn orthogonalize(&self) -> Result<Self> {
        let (last, measured, pairs) = (self.rank() - 1, self.width(), self.row_count() / 2);
        let count = self.shape[last - 1];
        let is_diagonal = Expr::Coordinate(last).equals(Expr::Coordinate(last - 1));
        let identity = self.lowering.map(is_diagonal, &[], &[self.outer_shape(1), &[count]].concat(), DType::F32)?;
        let mut both = concat(&[self.clone(), identity], last, DType::F32)?;
        for _ in 0..sweeps(count) * count.saturating_sub(1) {
            let (kernel, grid) =
                Team::for_rows(both.width()).declare(self.kernel().input("x", &both).reread(true), pairs);
            let kernel = kernel.param("pairs", pairs).param("count", count).param("width", both.width());
            let grid = grid.with_work(4 * both.len() as u64);
            both = kernel.param("measured", measured).launch(
                shader!("kernels/rotate_pairs"),
                grid,
                &both.shape,
                DType::F32,
            )?;
        }
        Ok(both.narrow(last, measured, count))
    }
}
