//! The choice among the kernels of a matrix product, and triangular systems.

use weftml_simd::{MatMul, MatVec, Orthogonalize, RightSide, Round, Solve};

use super::builder::{Builder, Operand};
use crate::DType;
use crate::error::Result;
use crate::graph::Type;

/// Up to this many rows, reading the weights once a row beats packing them.
const MAX_MATVEC_ROWS: usize = 4;
/// The same for quantised weights, whose codes are multiplied as integers.
const MAX_ROUNDED_ROWS: usize = 16;

impl Builder {
    pub fn matmul(&mut self, a: &Operand, b: &Operand, out: &Operand) -> Result<()> {
        let (depth, columns, is_shared) = (a.width(), b.width(), b.outer_shape(2).iter().all(|&size| size == 1));
        let has_dense_columns = b.transpose().has_aligned_rows(1);
        let has_block_columns = b.transpose().window.has_whole_block_rows();
        let most_rows = if has_block_columns { MAX_ROUNDED_ROWS } else { MAX_MATVEC_ROWS };
        if is_shared && has_dense_columns && a.row_count() <= most_rows && !out.dtype().is_whole() {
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
        let (b, side) = match has_dense_columns {
            true if has_block_columns => (b.transpose(), RightSide::BlockColumns),
            true => (b.transpose(), RightSide::Columns),
            false => (b, RightSide::Rows),
        };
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
        let block = MatMul::block_for([batches, rows, columns], self.threads);
        self.launch(out, |out| MatMul { a, b, side, out, batches, rows, depth, columns, block })
    }

    /// Each row of `x` times the transpose of its matrix of `[experts, outputs, depth]`.
    pub fn matvec(&mut self, x: &Operand, weights: &Operand, ids: Option<&Operand>, out: &Operand) -> Result<()> {
        let ([experts, outputs, depth], rows) = (weights.around(weights.rank() - 2), x.row_count());
        let is_rounded = weights.window.has_whole_block_rows();
        let x = if is_rounded { self.round(x)? } else { x.clone() };
        let (x, weights, ids) = (self.read(&x)?, self.read(weights)?, self.read_optional(ids)?);
        self.launch(out, |out| MatVec { x, weights, ids, out, rows, depth, outputs, experts, is_rounded })
    }

    fn round(&mut self, x: &Operand) -> Result<Operand> {
        let rounded = self.temporary(&Type::new(&Round::bytes(x.len()), DType::U8))?;
        let (len, x) = (x.len(), self.read(x)?);
        self.launch_fused(vec!["round"], &rounded, |out| Round { x, out: out.slot, len }).map(|()| rounded)
    }

    pub fn solve(&mut self, a: &Operand, b: &Operand, upper: bool, unit_diagonal: bool, out: &Operand) -> Result<()> {
        let [batches, size, columns] = b.around(b.rank() - 2);
        let (a, b) = (self.read(a)?, self.read(&b.transpose())?);
        self.launch(&out.transpose(), |out| Solve { a, b, out, batches, size, columns, upper, unit_diagonal })
    }

    pub fn orthogonalize(&mut self, x: &Operand, out: &Operand) -> Result<()> {
        let ([batches, count, len], x) = (x.around(x.rank() - 2), self.read(x)?);
        self.launch(out, |out| Orthogonalize { x, out, batches, count, len })
    }
}
