//! Eigenvalues and singular values, from the rotations that make a matrix's rows orthogonal.

use weftml_macros::{Results, ops};

use super::operands::{float_type, floats};
use crate::error::Result;
use crate::graph::{Expr, Primitive};
use crate::{DType, Qr, QrMode, Sorted, Tensor};

/// On a GPU, each sweep takes a dispatch for each row.
const MAX_ROWS: usize = 1024;

/// The parts of `eigenvectors·diag(eigenvalues)·eigenvectorsᵀ`.
#[derive(Clone, Debug, Results)]
#[non_exhaustive]
pub struct Eigen {
    /// From the smallest.
    pub eigenvalues: Tensor,
    /// Orthonormal columns.
    pub eigenvectors: Tensor,
}

/// The parts of `U·diag(S)·Vh`.
#[derive(Clone, Debug, Results)]
#[non_exhaustive]
pub struct Svd {
    /// Orthonormal columns.
    #[result(name = "U")]
    pub u: Tensor,
    /// From the largest.
    #[result(name = "S")]
    pub s: Tensor,
    /// Orthonormal rows.
    #[result(name = "Vh")]
    pub vh: Tensor,
}

/// Eigenvalues and singular values. The sign of each vector is open, as it is in PyTorch.
#[ops(gives = Float)]
impl Tensor {
    /// The eigenvalues and eigenvectors of a symmetric matrix, of which one triangle is read.
    #[op]
    pub fn eigh(
        &self,
        /// Reads the upper triangle, and not the lower.
        #[arg(option, default)]
        upper: bool,
    ) -> Result<Eigen> {
        const OP: &str = "eigh";
        let (size, last) = (self.square_size(OP)?, self.rank().saturating_sub(1));
        if size == 0 {
            let eigenvectors = self.converted(OP, float_type(self.dtype()))?;
            return Ok(Eigen { eigenvalues: eigenvectors.reshaped(self.outer_shape(1))?, eigenvectors });
        }
        let (x, scale) = self.mirrored(OP, upper)?.scaled_to_one(OP)?;
        // The rotations cannot tell an eigenvalue from its negative, so all are first moved above 0.
        let shifted = floats(OP, [&x, &x.untracked().norm(&[-2, -1], true, 2.0)?], &|[x, bound]| {
            x / bound.max(1) + Expr::Coordinate(last).equals(Expr::Coordinate(last - 1)).select(1, 0)
        })?;
        let vectors = shifted.rotations(OP)?;
        let Sorted { values, indices } =
            vectors.matmul(&x)?.mul(&vectors)?.sum(&[-1], true)?.mul(&scale)?.sort_along(-2, false)?;
        Ok(Eigen {
            eigenvalues: values.at(last, 0).as_float_of(OP, self)?,
            eigenvectors: vectors.reordered(&indices)?.transposed().converted(OP, float_type(self.dtype()))?,
        })
    }

    /// The eigenvalues of `eigh`.
    #[op]
    pub fn eigvalsh(&self, #[arg(option, default)] upper: bool) -> Result<Self> {
        Ok(self.eigh(upper)?.eigenvalues)
    }

    /// The singular value decomposition.
    #[op]
    pub fn svd(
        &self,
        /// Whether `U` and `Vh` are square, rather than only as large as `S` needs.
        #[arg(option, default = true)]
        full_matrices: bool,
    ) -> Result<Svd> {
        const OP: &str = "svd";
        let ((height, width), dtype) = (self.matrix_size(OP)?, float_type(self.dtype()));
        if height < width {
            let Svd { u, s, vh } = self.transposed().svd(full_matrices)?;
            return Ok(Svd { u: vh.transposed().contiguous()?, s, vh: u.transposed().contiguous()? });
        }
        let (s, vh, scaled_u) = self.singular_rows(OP)?;
        // Unlike division by `S`, this gives orthonormal columns where singular values are 0 too.
        let Qr { q, r } = scaled_u.transposed().qr(if full_matrices { QrMode::Complete } else { QrMode::Reduced })?;
        let diagonal = r.diagonal(0, -2, -1)?.raised(self.rank() - 2).resized(OP, self.rank() - 1, q.width())?;
        let u = floats(OP, [&q, &diagonal], &|[q, diagonal]| q * diagonal.below(0).select(-1, 1))?;
        Ok(Svd { u: u.as_type(OP, dtype)?, s: s.as_type(OP, dtype)?, vh: vh.as_type(OP, dtype)? })
    }

    /// The singular values, from the largest.
    #[op]
    pub fn svdvals(&self) -> Result<Self> {
        let (height, width) = self.matrix_size("svdvals")?;
        let tall = if height < width { self.transposed() } else { self.clone() };
        tall.singular_rows("svdvals")?.0.as_float_of("svdvals", self)
    }

    /// The pseudo-inverse, which times `b` solves a problem of least squares.
    #[op(alias = "pinverse")]
    pub fn pinv(
        &self,
        /// Singular values below this share of the largest count as 0. Defaults to the rounding error.
        #[arg(option)]
        rtol: Option<f32>,
    ) -> Result<Self> {
        const OP: &str = "pinv";
        let Svd { u, s, vh } = self.as_type(OP, DType::F32)?.svd(false)?;
        let (s, rtol) = (s.raised(s.rank() - 1), rtol.unwrap_or(f32::EPSILON * self.height().max(self.width()) as f32));
        let inverses = floats(OP, [&s, &s.columns(0, s.width().min(1))], &|[s, largest]| {
            s.clone().above(largest * rtol).select(Expr::from(1.0) / s, 0)
        })?;
        vh.transposed().mul(&inverses)?.matmul(&u.transposed())?.as_float_of(OP, self)
    }

    /// For a tall matrix: `S`, `Vh`, and the columns of `U` as rows, each in proportion to its singular value.
    fn singular_rows(&self, op: &'static str) -> Result<(Self, Self, Self)> {
        let (x, scale) = match self.width() {
            0 => (self.as_type(op, DType::F32)?, self.runtime().scalar(1.0, DType::F32)?),
            _ => self.scaled_to_one(op)?,
        };
        let vh = x.transposed().rotations(op)?;
        let rows = vh.matmul(&x.transposed())?;
        let Sorted { values, indices } = rows.norm(&[-1], true, 2.0)?.mul(&scale)?.sort_along(-2, true)?;
        Ok((values.at(self.rank() - 1, 0), vh.reordered(&indices)?, rows.reordered(&indices)?))
    }

    /// [`Primitive::Orthogonalize`] for any count of rows.
    fn rotations(&self, op: &'static str) -> Result<Self> {
        let count = self.height();
        self.check_columns(op, count, MAX_ROWS)?;
        let even = self.resized(op, self.rank() - 2, count.next_multiple_of(2))?;
        let shape = even.shape_with(self.rank() - 1, even.height());
        Ok(self
            .runtime()
            .apply(op, Primitive::Orthogonalize, &[&even], &shape, DType::F32)?
            .rows(0, count)
            .columns(0, count))
    }
}
