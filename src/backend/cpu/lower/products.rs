//! The choice among the kernels of a matrix product, and triangular systems.

use weftml_simd::{MatMul, MatVec, RightSide, Solve};

use super::builder::{Builder, Operand};
use crate::error::Result;

/// Up to this many rows, reading the weights once a row beats packing them.
const MAX_MATVEC_ROWS: usize = 4;

impl Builder {
    pub fn matmul(&mut self, a: &Operand, b: &Operand, out: &Operand) -> Result<()> {
        let (depth, columns, is_shared) = (a.width(), b.width(), b.outer_shape(2).iter().all(|&size| size == 1));
        let has_dense_columns = b.transpose().has_aligned_rows(1);
        if is_shared && has_dense_columns && a.row_count() <= MAX_MATVEC_ROWS && !out.dtype().is_whole() {
            return self.matvec(a, &b.transpose(), None, out);
        }
        // Batches that share the right side are rows of one product, and share its packing.
        let ([batches, rows, _], a, b) = match out.around(out.rank() - 2) {
            _ if is_shared => ([1, a.row_count(), columns], a.clone(), b.clone()),
            sizes @ [_, rows, _] => {
                let spread = |x: &Operand, last: [usize; 2]| x.expand(self.name, &[out.outer_shape(2), &last].concat());
                (sizes, spread(a, [rows, depth])?, spread(b, [depth, columns])?)
            }
        };
        let (b, side) = if has_dense_columns { (b.transpose(), RightSide::Columns) } else { (b, RightSide::Rows) };
        self.product(&a, &b, side, [batches, rows, depth, columns], out)
    }

    pub fn product(
        &mut self,
        a: &Operand,
        b: &Operand,
        side: RightSide,
        [batches, rows, depth, columns]: [usize; 4],
        out: &Operand,
    ) -> Result<()> {
        let (a, b) = (self.read(a)?, self.read(b)?);
        self.launch(out, |out| MatMul { a, b, side, out, batches, rows, depth, columns })
    }

    /// Each row of `x` times the transpose of its matrix of `[experts, outputs, depth]`.
    pub fn matvec(&mut self, x: &Operand, weights: &Operand, ids: Option<&Operand>, out: &Operand) -> Result<()> {
        let ([experts, outputs, depth], rows) = (weights.around(weights.rank() - 2), x.row_count());
        let has_block_rows = weights.window.has_whole_block_rows();
        let (x, weights, ids) = (self.read(x)?, self.read(weights)?, self.read_optional(ids)?);
        self.launch(out, |out| MatVec { x, weights, ids, out, rows, depth, outputs, experts, has_block_rows })
    }

    pub fn solve(&mut self, a: &Operand, b: &Operand, upper: bool, unit_diagonal: bool, out: &Operand) -> Result<()> {
        let [batches, size, columns] = b.around(b.rank() - 2);
        let (a, b) = (self.read(a)?, self.read(&b.transpose())?);
        self.launch(&out.transpose(), |out| Solve { a, b, out, batches, size, columns, upper, unit_diagonal })
    }
}
