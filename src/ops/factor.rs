//! Linear systems, and the factorisations behind them.
//!
//! Each factorisation halves its columns until one is left, so most of its work is in matrix products, and its gradient
//! follows from those of its steps.

use weftml_macros::{Results, ops};

use super::argument::choices;
use super::operands::{common_type, compute, float_type, floats};
use crate::error::{Result, ensure};
use crate::graph::{Expr, Primitive, Refusal, Unary, broadcast_shapes};
use crate::{DType, Pad, Tensor};

/// The graph grows by some tens of ops for each column.
const MAX_COLUMNS: usize = 2048;
/// A column of a scaled matrix whose sum of squares is below this counts as zero.
const LEAST_SQUARES: f32 = 1e-30;

choices!(
    /// Whether `Q` has only as many columns as the matrix needs, or is square.
    pub QrMode { Reduced = "reduced", Complete = "complete" }
);

/// The factors of `Q·R`.
#[derive(Clone, Debug, Results)]
#[non_exhaustive]
pub struct Qr {
    /// Its columns are orthonormal.
    #[result(name = "Q")]
    pub q: Tensor,
    /// Upper triangular.
    #[result(name = "R")]
    pub r: Tensor,
}

/// A determinant in parts, which cannot overflow.
#[derive(Clone, Debug, Results)]
#[non_exhaustive]
pub struct SignAndLog {
    /// -1, 0 or 1.
    pub sign: Tensor,
    /// The logarithm of its size.
    pub logabsdet: Tensor,
}

/// `L·U` is the matrix with its rows in `order`.
struct Lu {
    /// `U`, and below the diagonal `L`, whose own diagonal is ones.
    both: Tensor,
    /// A column of indices.
    order: Tensor,
    /// That of the permutation, as `[..., 1, 1]`.
    sign: Tensor,
}

/// `Q·R`, where `Q` is a product of reflections: `I - vectors·mixing·vectorsᵀ`.
struct Reflections {
    vectors: Tensor,
    mixing: Tensor,
    r: Tensor,
    /// A row that is -1 for each column that needed no reflection, and else 1. LAPACK leaves such a column alone.
    signs: Tensor,
}

/// Linear algebra. Leading axes are a batch.
#[ops(gives = Float)]
impl Tensor {
    /// The lower triangular `L` for which `L·Lᵀ` is this positive definite matrix, of which one triangle is read.
    #[op]
    pub fn cholesky(
        &self,
        /// Reads the upper triangle, and gives `Lᵀ`.
        #[arg(option, default)]
        upper: bool,
    ) -> Result<Self> {
        const OP: &str = "cholesky";
        self.check_columns(OP, self.square_size(OP)?, MAX_COLUMNS)?;
        let factor = self.mirrored(OP, upper)?.cholesky_factor()?;
        let factor =
            factor.unless(OP, &factor.diagonal(0, -2, -1)?.gt(0)?.logical_not()?, Refusal::NotPositiveDefinite)?;
        (if upper { factor.transposed() } else { factor }).converted(OP, float_type(self.dtype()))
    }

    /// The `x` for which this matrix times `x` is `b`, which is a matrix, or a vector for each matrix.
    #[op]
    pub fn solve(&self, b: &Tensor) -> Result<Self> {
        self.solve_as("solve", b)
    }

    /// The `x` for which this matrix times `x` is `b`, reading only one triangle of each matrix.
    #[op(ggml = "SOLVE_TRI")]
    pub fn solve_triangular(
        &self,
        b: &Tensor,
        /// Reads the upper triangle, and not the lower.
        #[arg(option, default)]
        upper: bool,
        /// Counts the diagonal as ones.
        #[arg(option, default)]
        unitriangular: bool,
    ) -> Result<Self> {
        const OP: &str = "solveTriangular";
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
        let (primitive, right) = (Primitive::SolveTriangular { upper, unit_diagonal: unitriangular }, spread(b)?);
        let solved = self.runtime().apply(OP, primitive, &[&spread(self)?, &right], right.shape(), DType::F32)?;
        solved.as_type(OP, float_type(common_type(self, b)))
    }

    /// The inverse.
    #[op(alias = "inv")]
    pub fn inverse(&self) -> Result<Self> {
        let identity = self.runtime().eye(self.square_size("inverse")?, None, float_type(self.dtype()))?;
        self.solve_as("inverse", &identity.broadcast("inverse", self.shape())?)
    }

    /// The determinant.
    #[op]
    pub fn det(&self) -> Result<Self> {
        let (pivots, sign) = self.pivots("det")?;
        pivots.prod(&[-1], false)?.mul(&sign)?.as_float_of("det", self)
    }

    /// The sign of the determinant, and the logarithm of its size.
    #[op]
    pub fn slogdet(&self) -> Result<SignAndLog> {
        const OP: &str = "slogdet";
        let (pivots, sign) = self.pivots(OP)?;
        Ok(SignAndLog {
            sign: pivots.sign()?.prod(&[-1], false)?.mul(&sign)?.as_float_of(OP, self)?,
            logabsdet: pivots.abs()?.log()?.sum(&[-1], false)?.as_float_of(OP, self)?,
        })
    }

    /// Orthonormal columns `Q` and an upper triangular `R`, with LAPACK's signs.
    #[op]
    pub fn qr(&self, #[arg(option, default)] mode: QrMode) -> Result<Qr> {
        const OP: &str = "qr";
        let (height, width) = self.matrix_size(OP)?;
        let (rt, least) = (self.runtime(), height.min(width));
        self.check_columns(OP, least, MAX_COLUMNS)?;
        let count = if mode == QrMode::Complete { height } else { least };
        let identity =
            rt.eye(height, Some(count), DType::F32)?.broadcast(OP, &self.shape_with(self.rank() - 1, count))?;
        if least == 0 {
            let r = rt.zeros(&self.shape_with(self.rank() - 2, count), float_type(self.dtype()))?;
            return Ok(Qr { q: identity.converted(OP, r.dtype())?, r });
        }
        let (x, scale) = self.scaled_to_one(OP)?;
        let Reflections { vectors, mixing, r, signs } = x.columns(0, least).reflections()?;
        let q = identity.sub(&vectors.matmul(&mixing.matmul(&vectors.rows(0, count).transposed())?)?)?;
        let rest = q.columns(0, least).transposed().matmul(&x.columns(least, width))?;
        let r = r.beside(&rest)?.mul(&signs.transposed())?.mul(&scale)?.resized(OP, self.rank() - 2, count)?;
        let q = q.mul(&signs.pad(&[0, (count - least) as isize], Pad::Constant(1.0))?)?;
        Ok(Qr { q: q.as_float_of(OP, self)?, r: r.as_float_of(OP, self)? })
    }

    pub(super) fn matrix_size(&self, op: &str) -> Result<(usize, usize)> {
        ensure!(self.rank() >= 2, InvalidArgument, "{op}: shape {:?} has no rows and columns", self.shape());
        Ok((self.height(), self.width()))
    }

    pub(super) fn check_columns(&self, op: &str, count: usize, limit: usize) -> Result<()> {
        ensure!(
            count <= limit,
            Unsupported,
            "{op}: shape {:?} has more than the limit of {limit} rows and columns",
            self.shape()
        );
        Ok(())
    }

    /// The symmetric `f32` matrix of one triangle. Its gradient is symmetric too, as PyTorch's is.
    pub(super) fn mirrored(&self, op: &'static str, upper: bool) -> Result<Self> {
        let (x, last) = (if upper { self.transposed() } else { self.clone() }, self.rank() - 1);
        let nothing = x.as_type(op, DType::F32)?.nan_to_num(0.0, Some(0.0), Some(0.0))?;
        let (nothing, x) = (nothing.sub(&nothing.untracked())?, x.untracked());
        floats(op, [&x, &x.transposed(), &nothing, &nothing.transposed()], &|[x, mirror, a, b]| {
            Expr::Coordinate(last).above(Expr::Coordinate(last - 1)).select(mirror, x) + (a + b) / 2
        })
    }

    /// Each matrix as `f32`, divided by a power of two near its largest value so that no square overflows; and that power.
    pub(super) fn scaled_to_one(&self, op: &'static str) -> Result<(Self, Self)> {
        let largest = self.untracked().as_type(op, DType::F32)?.norm(&[-2, -1], true, f32::INFINITY)?;
        let scale = floats(op, [&largest.log2()?], &|[log]| log.max(-126).min(126).apply(Unary::Floor))?.exp2()?;
        Ok((floats(op, [self, &scale], &|[x, scale]| x / scale)?, scale))
    }

    fn solve_as(&self, op: &'static str, b: &Tensor) -> Result<Self> {
        let (size, is_vector) = (self.square_size(op)?, b.rank() == 1 || b.shape() == self.outer_shape(1));
        let right = if is_vector { b.raised(b.rank()) } else { b.clone() };
        ensure!(
            right.rank() >= 2 && right.height() == size,
            InvalidArgument,
            "{op}: shapes {:?} and {:?} must be [..., n, n] and [..., n] or [..., n, k]",
            self.shape(),
            b.shape()
        );
        let Lu { both, order, .. } = self.lu(op)?;
        let [order, right] = [order, right].map(|x| (x.rank()..self.rank().max(b.rank())).fold(x, |x, _| x.raised(0)));
        let halfway = both.solve_triangular(&right.reordered(&order)?.as_type(op, DType::F32)?, false, true)?;
        let x = both.solve_triangular(&halfway, true, false)?.unless(
            op,
            &both.diagonal(0, -2, -1)?.eq(0)?,
            Refusal::Singular,
        )?;
        (if is_vector { x.at(x.rank() - 1, 0) } else { x }).as_type(op, float_type(common_type(self, b)))
    }

    /// The diagonal of `U`, and the sign of the permutation.
    fn pivots(&self, op: &'static str) -> Result<(Self, Self)> {
        let Lu { both, sign, .. } = self.lu(op)?;
        Ok((both.diagonal(0, -2, -1)?, sign.reshaped(self.outer_shape(2))?))
    }

    fn lu(&self, op: &'static str) -> Result<Lu> {
        self.check_columns(op, self.square_size(op)?, MAX_COLUMNS)?;
        let (both, one) = (self.as_type(op, DType::F32)?, |count| [self.outer_shape(2), &[count, 1]].concat());
        if self.width() > 0 {
            return both.eliminated(op);
        }
        Ok(Lu {
            both,
            order: self.runtime().zeros(&one(0), DType::I32)?,
            sign: self.runtime().ones(&one(1), DType::F32)?,
        })
    }

    /// Gaussian elimination of a tall matrix, with the largest value of each column as its pivot.
    fn eliminated(&self, op: &'static str) -> Result<Lu> {
        let (height, width, half, down) = (self.height(), self.width(), self.width() / 2, self.rank() - 2);
        if width == 1 {
            let (row, pivot) = (|| Expr::Coordinate(down), self.untracked().abs()?.argmax(-2)?.raised(down));
            let swap = |[pivot]: [Expr; 1]| row().equals(0).select(pivot.clone(), row().equals(pivot).select(0, row()));
            let order = compute(op, DType::I32, [&pivot.broadcast(op, self.shape())?], &swap)?;
            let column = self.reordered(&order)?;
            let both = floats(op, [&column, &column.rows(0, 1)], &|[x, top]| {
                row().equals(0).max(top.clone().equals(0)).select(x.clone(), x / top)
            })?;
            return Ok(Lu { both, order, sign: floats(op, [&pivot], &|[pivot]| pivot.equals(0).select(1, -1))? });
        }
        let left = self.columns(0, half).eliminated(op)?;
        let (right, corner, below) =
            (self.columns(half, width).reordered(&left.order)?, left.both.rows(0, half), left.both.rows(half, height));
        let top = corner.solve_triangular(&right.rows(0, half), false, true)?;
        let rest = right.rows(half, height).sub(&below.matmul(&top)?)?.eliminated(op)?;
        Ok(Lu {
            both: corner.beside(&top)?.above(&below.reordered(&rest.order)?.beside(&rest.both)?)?,
            order: left.order.rows(0, half).above(&left.order.rows(half, height).reordered(&rest.order)?)?,
            sign: left.sign.mul(&rest.sign)?,
        })
    }

    fn cholesky_factor(&self) -> Result<Self> {
        let (size, half) = (self.width(), self.width() / 2);
        if size <= 1 {
            return self.sqrt();
        }
        let first = self.rows(0, half).columns(0, half).cholesky_factor()?;
        let below = first.solve_triangular(&self.rows(0, half).columns(half, size), false, false)?.transposed();
        let rest = self.rows(half, size).columns(half, size).sub(&below.matmul(&below.transposed())?)?;
        first.resized("cholesky", self.rank() - 1, size)?.above(&below.beside(&rest.cholesky_factor()?)?)
    }

    /// Householder's method for a tall matrix, in the recursive form of Elmroth and Gustavson.
    fn reflections(&self) -> Result<Reflections> {
        const OP: &str = "qr";
        let (height, width, half) = (self.height(), self.width(), self.width() / 2);
        if width == 1 {
            let (top, tail) = (self.rows(0, 1), self.rows(1, height).square()?.sum(&[-2], true)?);
            let r = floats(OP, [&top, &tail], &|[top, tail]| {
                let squares = top.clone().squared() + tail;
                squares.clone().below(LEAST_SQUARES).select(0, squares.sqrt() * top.below(0).select(1, -1))
            })?;
            let is_top = Expr::Coordinate(self.rank() - 2).equals(0);
            return Ok(Reflections {
                vectors: floats(OP, [self, &top, &r], &|[x, top, r]| {
                    is_top.clone().select(1, r.clone().equals(0).select(0, x / (top - r)))
                })?,
                mixing: floats(OP, [&top, &r], &|[top, r]| r.clone().equals(0).select(0, -(top / r) + 1))?,
                signs: floats(OP, [&tail, &r], &|[tail, r]| r.equals(0).select(1, tail.equals(0).select(-1, 1)))?,
                r,
            });
        }
        let (left, right) = (self.columns(0, half).reflections()?, self.columns(half, width));
        let right =
            right.sub(&left.vectors.matmul(&left.vectors.matmul(&left.mixing)?.transposed().matmul(&right)?)?)?;
        let rest = right.rows(half, height).reflections()?;
        let overlap = left.vectors.rows(half, height).transposed().matmul(&rest.vectors)?;
        let shifted = |x: &Self, padding: [usize; 4]| x.pad(&padding.map(|it| it as isize), Pad::Constant(0.0));
        let triangle =
            |first: &Self, corner: &Self, second| first.beside(corner)?.above(&shifted(second, [half, 0, 0, 0])?);
        Ok(Reflections {
            vectors: left.vectors.beside(&shifted(&rest.vectors, [0, 0, half, 0])?)?,
            mixing: triangle(&left.mixing, &left.mixing.matmul(&overlap)?.matmul(&rest.mixing)?.neg()?, &rest.mixing)?,
            r: triangle(&left.r, &right.rows(0, half), &rest.r)?,
            signs: left.signs.beside(&rest.signs)?,
        })
    }
}
