//! Copies of a tensor with values put, or folded, at indices.

use weftml_macros::ops;

use super::argument::choices;
use super::operands::{Operand, check_indices, compute, floats, plain_type};
use crate::error::{Result, ensure};
use crate::graph::{Binary, Expr, Fold, Primitive, resolve_axis};
use crate::{DType, Tensor};

choices!(
    /// How the values that meet at one place combine.
    pub ScatterFold { Sum = "sum", Product = "prod", Mean = "mean", Max = "amax", Min = "amin" }
);

/// Scattering. Each of these gives a new tensor. On a GPU, floats that meet are added in no fixed order.
#[ops(gives = Same)]
impl Tensor {
    /// For axis 1, `result[i][indices[i][j][k]][k] = source[i][j][k]`; likewise for the others. Of duplicates the last wins.
    #[op]
    pub fn scatter<'a>(&self, axis: isize, indices: &Tensor, source: impl Into<Operand<'a>>) -> Result<Self> {
        self.scatter_by("scatter", axis, indices, source.into(), &|x, axis, indices, source| {
            x.replaced("scatter", axis, indices, source)
        })
    }

    /// Like `scatter`, but adds.
    #[op]
    pub fn scatter_add<'a>(&self, axis: isize, indices: &Tensor, source: impl Into<Operand<'a>>) -> Result<Self> {
        const OP: &str = "scatterAdd";
        self.scatter_by(OP, axis, indices, source.into(), &|x, axis, indices, source| {
            x.folded(OP, axis, indices, source, Fold::Sum)
        })
    }

    /// Like `scatter`, but combines the values that meet.
    #[op]
    pub fn scatter_reduce(
        &self,
        axis: isize,
        indices: &Tensor,
        source: &Tensor,
        reduce: ScatterFold,
        /// Whether this tensor's own value counts, where any other lands.
        #[arg(option, default = true)]
        include_self: bool,
    ) -> Result<Self> {
        const OP: &str = "scatterReduce";
        self.scatter_by(OP, axis, indices, source.into(), &|x, axis, indices, source| {
            let fold = match reduce {
                ScatterFold::Sum | ScatterFold::Mean => Fold::Sum,
                ScatterFold::Product => Fold::Product,
                ScatterFold::Max => Fold::Max,
                ScatterFold::Min => Fold::Min,
            };
            let ones = x.runtime().scalar(1.0, DType::I32)?.broadcast(OP, indices.shape())?;
            let counts = x.runtime().zeros(x.shape(), DType::I32)?.folded(OP, axis, indices, &ones, Fold::Sum)?;
            let dtype = plain_type(x.dtype());
            let cleared = Expr::Input(1).above(0).select(fold.identity(dtype), Expr::Input(0));
            let start = if include_self { x.clone() } else { x.map(OP, &[&counts], cleared, dtype)? };
            let total = start.folded(OP, axis, indices, source, fold)?;
            if reduce != ScatterFold::Mean {
                return Ok(total);
            }
            let divide = if x.dtype().is_whole() { Binary::FloorDiv } else { Binary::Div };
            let counts = counts.add(i32::from(include_self))?.maximum(1)?;
            compute(OP, total.dtype(), [&total, &counts], &|[total, count]| total.combine(divide, count))
        })
    }

    /// Adds each slice of `source`, times `alpha`, to the slice of an axis that a vector of indices names.
    #[op]
    pub fn index_add(
        &self,
        axis: isize,
        indices: &Tensor,
        source: &Tensor,
        #[arg(option, default = 1.0)] alpha: f64,
    ) -> Result<Self> {
        let scaled = if alpha == 1.0 { source.clone() } else { source.mul(alpha)? };
        let (axis, indices, source) = self.slices_at("indexAdd", axis, indices, &scaled)?;
        self.folded("indexAdd", axis, &indices, &source, Fold::Sum)
    }

    /// Puts each slice of `source` at the slice of an axis that a vector of indices names.
    #[op]
    pub fn index_copy(&self, axis: isize, indices: &Tensor, source: &Tensor) -> Result<Self> {
        let (axis, indices, source) = self.slices_at("indexCopy", axis, indices, source)?;
        self.replaced("indexCopy", axis, &indices, &source)
    }

    /// Fills the slices of an axis that a vector of indices names.
    #[op]
    pub fn index_fill<'a>(&self, axis: isize, indices: &Tensor, value: impl Into<Operand<'a>>) -> Result<Self> {
        self.index_copy(axis, indices, &self.operand(value.into())?)
    }

    /// How often each index below `minlength` occurs, as `i32`, or the sum of its weights.
    #[op(overloaded, gives = Any)]
    pub fn bincount(&self, weights: Option<&Tensor>, minlength: usize) -> Result<Self> {
        const OP: &str = "bincount";
        let weights =
            weights.map_or_else(|| self.runtime().scalar(1.0, DType::I32), |it| it.as_type(OP, DType::F32))?;
        let bins = self.runtime().zeros(&[minlength], weights.dtype())?;
        let (axis, indices, weights) = bins.slices_at(OP, 0, self, &weights)?;
        bins.folded(OP, axis, &indices, &weights, Fold::Sum)
    }

    /// The `f32` count of the values in each of some equal bins from `min` to `max`, which by default are the values' own.
    #[op(gives = Float)]
    pub fn histc(
        &self,
        #[arg(default = 100)] bins: usize,
        #[arg(default = 0.0)] min: f64,
        #[arg(default = 0.0)] max: f64,
    ) -> Result<Self> {
        const OP: &str = "histc";
        ensure!(
            bins > 0 && min <= max,
            InvalidArgument,
            "{OP}: needs a bin, and a min of {min} at most the max of {max}"
        );
        let (x, bound) = (self.untracked().flattened()?, |value| self.runtime().scalar(value, DType::F32));
        let (low, high) = if min < max || x.is_empty() {
            (bound(min)?, bound(max)?)
        } else {
            (x.min(&[], false)?, x.max(&[], false)?)
        };
        // What lies outside goes to a bin past the last.
        let indices = floats(OP, [&x, &low, &high], &|[x, low, high]| {
            let place = (x.clone() - low.clone()) * bins as f32 / (high.clone() - low.clone());
            let place = low.clone().equals(high.clone()).select(bins as f32 / 2.0, place).min(bins as f32 - 1.0);
            x.clone().max(low).min(high).equals(x).select(place, bins as f32)
        })?;
        indices.converted(OP, DType::I32)?.bincount(None, bins + 1)?.narrowed(0, 0, bins).converted(OP, DType::F32)
    }

    /// [`Primitive::Scatter`], in this tensor's type.
    pub(crate) fn folded(
        &self,
        op: &'static str,
        axis: usize,
        indices: &Self,
        source: &Self,
        fold: Fold,
    ) -> Result<Self> {
        let dtype = plain_type(self.dtype());
        ensure!(dtype != DType::I64 || fold == Fold::Sum, Unsupported, "{op}: i64 can only be added; cast it to i32");
        // Atomic operations take whole words.
        let wide = if dtype.is_float() {
            DType::F32
        } else if dtype.block_bytes() < 4 {
            DType::I32
        } else {
            dtype
        };
        let source = if dtype.is_float() { source.clone() } else { source.as_type(op, dtype)? };
        self.runtime()
            .apply(op, Primitive::Scatter { axis, fold }, &[self, indices, &source], self.shape(), wide)?
            .as_type(op, dtype)
    }

    /// Each place finds the last position that names it, and fetches from there.
    fn replaced(&self, op: &'static str, axis: usize, indices: &Self, source: &Self) -> Result<Self> {
        let (rt, dtype) = (self.runtime(), plain_type(self.dtype()));
        if indices.is_empty() {
            return self.unchanged(op);
        }
        let positions = rt.tabulate(op, indices.shape(), DType::I32, Expr::Coordinate(axis))?;
        let last = rt.full(self.shape(), -1.0, DType::I32)?.folded(op, axis, indices, &positions, Fold::Max)?;
        source.as_type(op, dtype)?.pick(op, axis, &last.maximum(0)?, false)?.where_or(&last.ge(0)?, self)
    }

    /// Checks the operands of a scatter, and applies it to the part of this tensor that the indices span.
    fn scatter_by(
        &self,
        op: &'static str,
        axis: isize,
        indices: &Self,
        source: Operand,
        scatter: &dyn Fn(&Self, usize, &Self, &Self) -> Result<Self>,
    ) -> Result<Self> {
        check_indices(op, indices)?;
        let (axis, shape, source) = (resolve_axis(op, axis, self.rank())?, indices.shape(), self.operand(source)?);
        let source = if source.rank() == 0 { source.broadcast(op, shape)? } else { source };
        let holds =
            |sizes: &[usize]| sizes.len() == shape.len() && sizes.iter().zip(shape).all(|(size, used)| used <= size);
        ensure!(
            holds(&self.shape_with(axis, usize::MAX)) && holds(source.shape()),
            InvalidArgument,
            "{op}: indices {shape:?} must have the rank of the source {:?} and be no larger, and likewise for {:?} but for axis {axis}",
            source.shape(),
            self.shape()
        );
        let corner =
            |x: &Self, shape: &[usize]| (0..x.rank()).fold(x.clone(), |x, axis| x.narrowed(axis, 0, shape[axis]));
        let spanned = indices.shape_with(axis, self.shape()[axis]);
        let part = scatter(&corner(self, &spanned), axis, indices, &corner(&source, shape))?;
        if spanned == self.shape() {
            return Ok(part);
        }
        let whole = self.unchanged(op)?;
        let layout = corner(&whole, &spanned).window.layout.clone();
        whole.with_part(op, layout, &part)
    }

    /// An axis from 0, with a vector of indices and a source as those of a scatter.
    fn slices_at(&self, op: &str, axis: isize, indices: &Self, source: &Self) -> Result<(usize, Self, Self)> {
        check_indices(op, indices)?;
        ensure!(indices.rank() <= 1, InvalidArgument, "{op}: indices must be a vector, not {:?}", indices.shape());
        let axis = resolve_axis(op, axis, self.rank())?;
        let shape = self.shape_with(axis, indices.len());
        Ok((axis, indices.along(op, axis, &shape)?, source.broadcast(op, &shape)?))
    }
}
