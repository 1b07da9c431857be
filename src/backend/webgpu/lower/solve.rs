//! Triangular systems, by substitution within blocks and matrix products between them.

use super::View;
use super::arrange::concat;
use crate::DType;
use crate::backend::webgpu::compile::Grid;
use crate::backend::webgpu::shader_file::shader;
use crate::error::Result;
use crate::graph::Expr;

/// The most unknowns that one thread holds in its registers.
const MAX_SIZE: usize = 64;
/// Threads share nothing, so this is the smallest size that fills a subgroup of any desktop GPU.
const THREADS: usize = 64;

impl View {
    pub fn solve(&self, b: &Self, upper: bool, unit_diagonal: bool) -> Result<Self> {
        let (size, rows) = (self.width(), self.rank() - 2);
        if size <= MAX_SIZE {
            let items = b.len() / size.max(1);
            let grid = Grid::new(items.div_ceil(THREADS), THREADS).with_work(b.len() as u64 * size as u64);
            return (self.kernel().input("a", self).reread(true).input("b", b))
                .constant("MAX_SIZE", MAX_SIZE)
                .param("upper", usize::from(upper))
                .param("unit_diagonal", usize::from(unit_diagonal))
                .param("size", size)
                .param("columns", b.width())
                .param("items", items)
                .launch(shader!("kernels/solve_triangular"), grid, &b.shape, DType::F32);
        }
        // One half of the unknowns needs only its own block; the other half then loses what those explain.
        let half = (size / 2).next_multiple_of(4);
        let [early, late] = if upper { [(half, size - half), (0, half)] } else { [(0, half), (half, size - half)] };
        let lines = |x: &Self, (start, count)| x.narrow(rows, start, count);
        let block = |row, (start, count)| lines(self, row).narrow(rows + 1, start, count);
        let first = block(early, early).solve(&lines(b, early), upper, unit_diagonal)?;
        let explained = block(late, early).matmul(&first, DType::F32, None)?;
        let rest = lines(b, late).map(&[&explained], Expr::Input(0).cast(DType::F32) - Expr::Input(1), DType::F32)?;
        let second = block(late, late).solve(&rest, upper, unit_diagonal)?;
        concat(&if upper { [second, first] } else { [first, second] }, rows, DType::F32)
    }
}
