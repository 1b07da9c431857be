//! Linear algebra beside the matrix product.

use super::call::{Entry, entry};
use super::elementwise::common_float_type;
use crate::error::{Result, ensure};
use crate::graph::{Grid, broadcast_shapes, shader};
use crate::{DType, Tensor};

pub(super) const OPS: &[Entry] = &[
    entry!("outer", |call| call.binary(Tensor::outer)),
    entry!("solveTriangular", |call| {
        let (a, b) = (call.tensor("x")?, call.tensor("b")?);
        a.solve_triangular(b, call.or("upper", false)?, call.or("unitriangular", false)?)
    }),
];

const OP: &str = "solveTriangular";
/// The most unknowns that one thread holds.
const MAX_SIZE: usize = 64;

impl Tensor {
    /// The outer product of two vectors.
    pub fn outer(&self, other: &Tensor) -> Result<Self> {
        let (a, b) = (self.shape(), other.shape());
        ensure!(a.len() == 1 && b.len() == 1, InvalidArgument, "outer: shapes {a:?} and {b:?} must be vectors");
        self.reshaped(&[a[0], 1])?.mul(other)
    }

    /// The `x` for which `self·x = b`, reading only the lower or the upper triangle of each matrix.
    /// With `unit_diagonal`, the diagonal counts as ones.
    pub fn solve_triangular(&self, b: &Tensor, upper: bool, unit_diagonal: bool) -> Result<Self> {
        let size = self.width();
        ensure!(
            [self, b].iter().all(|it| it.rank() >= 2 && it.shape()[it.rank() - 2] == size),
            InvalidArgument,
            "{OP}: shapes {:?} and {:?} must be [..., n, n] and [..., n, k]",
            self.shape(),
            b.shape()
        );
        let batch = broadcast_shapes(OP, self.outer_shape(2), b.outer_shape(2))?;
        let spread = |x: &Self| x.broadcast(OP, &[&batch[..], &[size, x.width()]].concat());
        spread(self)?.solve(&spread(b)?, upper, unit_diagonal)?.as_type(OP, common_float_type(self, &[Some(b)]))
    }

    fn solve(&self, b: &Self, upper: bool, unit_diagonal: bool) -> Result<Self> {
        let (size, rows) = (self.width(), self.rank() - 2);
        if size <= MAX_SIZE {
            let items = b.len() / size.max(1);
            let op = self.runtime().op(OP).input("a", self).reread(true).input("b", b).constant("MAX_SIZE", MAX_SIZE);
            let op = op.param("upper", usize::from(upper)).param("unit_diagonal", usize::from(unit_diagonal));
            let op = op.param("size", size).param("columns", b.width()).param("items", items);
            let grid = Grid { work: b.len() as u64 * size as u64, ..Grid::new(items.div_ceil(64), 64) };
            return op.kernel(shader!("solve_triangular"), grid, b.shape(), DType::F32);
        }
        // One half of the unknowns needs only its own block; the other half then loses what those explain.
        let half = (size / 2).next_multiple_of(4);
        let [early, late] = if upper { [(half, size - half), (0, half)] } else { [(0, half), (half, size - half)] };
        let lines = |x: &Self, (start, count)| x.narrowed(rows, start, count);
        let block = |row, (start, count)| lines(self, row).narrowed(rows + 1, start, count);
        let first = block(early, early).solve(&lines(b, early), upper, unit_diagonal)?;
        let rest = lines(b, late).sub(&block(late, early).matmul(&first)?)?;
        let second = block(late, late).solve(&rest, upper, unit_diagonal)?;
        self.runtime().concat(&if upper { [second, first] } else { [first, second] }, -2)
    }
}
