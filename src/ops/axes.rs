//! Views that add, drop, join, cut or move axes.

use weftml_macros::ops;

use super::Setting;
use super::argument::{Axes, settings, size};
use crate::error::{Result, ensure};
use crate::graph::{check_public_shape, resolve_axis};
use crate::{DType, Tensor};

/// Each piece is a handle of its own.
const MAX_PIECES: usize = 1 << 16;

enum Pieces {
    Equal(usize),
    Each(Vec<usize>),
}

settings! {
    Pieces, "number | readonly number[]", "a whole number from 1, or a list of whole numbers from 0",
        Setting::Number(number) => size(number).filter(|&size| size > 0).map(Pieces::Equal),
        Setting::Numbers(list) => list.iter().map(size).collect::<Option<_>>().map(Pieces::Each);
}

/// Axes. These give views, as `reshape` does.
#[ops(gives = Same)]
impl Tensor {
    /// Drops those of some axes, or of all, that have size 1.
    #[op]
    pub fn squeeze(&self, #[arg(from = Axes, default)] axis: &[isize]) -> Result<Self> {
        let axes = self.reduced_axes("squeeze", axis)?.into_iter().rev();
        Ok(axes.filter(|&axis| self.shape()[axis] == 1).fold(self.clone(), |x, axis| x.at(axis, 0)))
    }

    /// Adds an axis of size 1.
    #[op]
    pub fn unsqueeze(&self, axis: isize) -> Result<Self> {
        let raised = self.raised(resolve_axis("unsqueeze", axis, self.rank() + 1)?);
        check_public_shape("unsqueeze", raised.shape()).map(|()| raised)
    }

    /// Joins the axes from `start` to `end`, both included.
    #[op]
    pub fn flatten(&self, #[arg(default = 0)] start: isize, #[arg(default = -1)] end: isize) -> Result<Self> {
        let shape = if self.rank() == 0 { &[1] } else { self.shape() };
        let (first, last) = (resolve_axis("flatten", start, shape.len())?, resolve_axis("flatten", end, shape.len())?);
        ensure!(first <= last, InvalidArgument, "flatten: axis {start} comes after axis {end}");
        self.reshaped(&[&shape[..first], &[shape[first..=last].iter().product()], &shape[last + 1..]].concat())
    }

    /// Splits an axis into several, of which one size may be -1.
    #[op]
    pub fn unflatten(&self, axis: isize, sizes: &[isize]) -> Result<Self> {
        let (axis, shape) = (resolve_axis("unflatten", axis, self.rank())?, self.shape());
        let sizes = self.runtime().zeros(&shape[axis..=axis], DType::U8)?.reshape_to_fit(sizes)?;
        self.reshape(&[&shape[..axis], sizes.shape(), &shape[axis + 1..]].concat())
    }

    /// One slice of an axis, without that axis. A negative index counts from the end.
    #[op]
    pub fn select(&self, axis: isize, index: isize) -> Result<Self> {
        let (axis, start) = self.place("select", axis, index, 1)?;
        Ok(self.at(axis, start))
    }

    /// `length` slices of an axis from `start`, which may count from the end.
    #[op]
    pub fn narrow(&self, axis: isize, start: isize, length: usize) -> Result<Self> {
        let (axis, start) = self.place("narrow", axis, start, length)?;
        Ok(self.narrowed(axis, start, length))
    }

    /// Pieces of an axis: of one size, but for a shorter last one, or of each of some sizes.
    #[op(name = "split")]
    fn split_as(&self, sizes: Pieces, #[arg(default = 0)] axis: isize) -> Result<Vec<Self>> {
        match sizes {
            Pieces::Equal(size) => self.pieces_of("split", axis, &|_| size),
            Pieces::Each(sizes) => self.split(&sizes, axis),
        }
    }

    /// At most so many pieces of an axis, of one size but for a shorter last one.
    #[op]
    pub fn chunk(&self, chunks: usize, #[arg(default = 0)] axis: isize) -> Result<Vec<Self>> {
        ensure!(chunks > 0, InvalidArgument, "chunk: chunks must be at least 1");
        self.pieces_of("chunk", axis, &|len| len.div_ceil(chunks).max(1))
    }

    /// Each slice of an axis, without that axis.
    #[op]
    pub fn unbind(&self, #[arg(default = 0)] axis: isize) -> Result<Vec<Self>> {
        let (pieces, axis) = (self.pieces_of("unbind", axis, &|_| 1)?, resolve_axis("unbind", axis, self.rank())?);
        Ok(pieces[..self.shape()[axis]].iter().map(|piece| piece.at(axis, 0)).collect())
    }

    /// Moves some axes to other places, and keeps the rest in their order.
    #[op(alias = "moveDim, movedim")]
    pub fn move_axis(
        &self,
        #[arg(from = Axes)] source: &[isize],
        #[arg(from = Axes)] destination: &[isize],
    ) -> Result<Self> {
        const OP: &str = "moveAxis";
        ensure!(source.len() == destination.len(), InvalidArgument, "{OP}: {source:?} must match {destination:?}");
        let (moved, mut order) = (self.reduced_axes(OP, source)?, vec![None; self.rank()]);
        self.reduced_axes(OP, destination)?;
        for (&from, &to) in source.iter().zip(destination) {
            order[resolve_axis(OP, to, self.rank())?] = Some(resolve_axis(OP, from, self.rank())?);
        }
        let mut rest = (0..self.rank()).filter(|axis| source.is_empty() || !moved.contains(axis));
        Ok(self.permuted(&order.into_iter().filter_map(|axis| axis.or_else(|| rest.next())).collect::<Vec<_>>()))
    }

    /// The transpose of a matrix. A vector stays as it is.
    #[op]
    pub fn t(&self) -> Result<Self> {
        ensure!(self.rank() <= 2, InvalidArgument, "t: shape {:?} has more than two axes; use transpose", self.shape());
        Ok(if self.rank() == 2 { self.transposed() } else { self.clone() })
    }

    /// A diagonal of two axes, counted up from the main one, as a new last axis in their place.
    #[op]
    pub fn diagonal(
        &self,
        #[arg(default = 0)] offset: isize,
        #[arg(default = 0)] axis1: isize,
        #[arg(default = 1)] axis2: isize,
    ) -> Result<Self> {
        let (down, across) =
            (resolve_axis("diagonal", axis1, self.rank())?, resolve_axis("diagonal", axis2, self.rank())?);
        ensure!(down != across, InvalidArgument, "diagonal: axes {axis1} and {axis2} are the same");
        let corner = self.slice(axis1, offset.saturating_neg().max(0), isize::MAX, 1)?.slice(
            axis2,
            offset.max(0),
            isize::MAX,
            1,
        )?;
        let mut layout = corner.at(down.max(across), 0).at(down.min(across), 0).window.layout.clone();
        let len = corner.shape()[down].min(corner.shape()[across]);
        let strides = &corner.window.layout.strides;
        layout.shape.push(len);
        layout.strides.push(if len > 1 { strides[down] + strides[across] } else { 1 });
        Ok(self.with_layout(layout))
    }

    /// Pieces of an axis, of each of some sizes.
    pub fn split(&self, sizes: &[usize], axis: isize) -> Result<Vec<Self>> {
        let (index, mut end) = (resolve_axis("split", axis, self.rank())?, 0);
        ensure!(
            sizes.iter().copied().fold(0, usize::saturating_add) == self.shape()[index],
            InvalidArgument,
            "split: sizes {sizes:?} must add up to axis {axis} of {:?}",
            self.shape()
        );
        let piece = |&size| {
            end += size;
            self.narrowed(index, end - size, size)
        };
        Ok(sizes.iter().map(piece).collect())
    }

    /// `size` gives that of a piece from that of the axis.
    fn pieces_of(&self, op: &str, axis: isize, size: &dyn Fn(usize) -> usize) -> Result<Vec<Self>> {
        let len = self.shape()[resolve_axis(op, axis, self.rank())?];
        let (size, count) = (size(len), len.div_ceil(size(len)).max(1));
        ensure!(count <= MAX_PIECES, Unsupported, "{op}: {count} pieces are more than the limit of {MAX_PIECES}");
        self.split(&(0..count).map(|nth| size.min(len - nth * size)).collect::<Vec<_>>(), axis)
    }

    /// An axis and a place on it, both from 0, from which `count` slices lie within it.
    fn place(&self, op: &str, axis: isize, start: isize, count: usize) -> Result<(usize, usize)> {
        let index = resolve_axis(op, axis, self.rank())?;
        let size = self.shape()[index] as i64;
        let first = start as i64 + if start < 0 { size } else { 0 };
        ensure!(
            (0..=size - count as i64).contains(&first),
            InvalidArgument,
            "{op}: axis {axis} of shape {:?} has no room for {count} at index {start}",
            self.shape()
        );
        Ok((index, first as usize))
    }
}
