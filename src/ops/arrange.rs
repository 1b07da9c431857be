//! Ops that move values to other places: padding, tiling, rolling, and triangles of matrices.

use super::call::{Entry, entry};
use super::elementwise::{element_param, plain_type};
use crate::error::{Result, ensure};
use crate::graph::{MAX_ELEMENTS, MAX_RANK, Scalar, resolve_axis, shader};
use crate::{DType, Tensor};

pub(super) const OPS: &[Entry] = &[
    entry!("pad", |call| {
        let constant = Pad::Constant(call.or("value", 0.0)?);
        let modes = [
            ("constant", constant),
            ("reflect", Pad::Reflect),
            ("replicate", Pad::Replicate),
            ("circular", Pad::Circular),
        ];
        call.tensor("x")?.pad(&call.required::<Vec<_>>("padding")?, call.choice("mode", &modes)?)
    }),
    entry!("repeat", |call| call.tensor("x")?.repeat(&call.required::<Vec<_>>("repeats")?)),
    entry!("roll", |call| call.tensor("x")?.roll(&call.list("shifts")?, &call.list("axes")?)),
    entry!("flip", |call| call.tensor("x")?.flip(&call.list("axes")?)),
    entry!("tril", |call| call.tensor("x")?.tril(call.or("diagonal", 0)?, call.or("fill", 0.0)?)),
    entry!("triu", |call| call.tensor("x")?.triu(call.or("diagonal", 0)?, call.or("fill", 0.0)?)),
    entry!("diagEmbed", |call| call.unary(Tensor::diag_embed)),
    entry!("sliceScatter", |call| {
        let (x, source, axis) = (call.tensor("x")?, call.tensor("source")?, call.or("axis", 0)?);
        x.slice_scatter(source, axis, call.or("start", 0)?, call.or("step", 1)?, call.or("accumulate", false)?)
    }),
];

/// What lies beyond the ends of an axis.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Pad {
    /// One value.
    Constant(f64),
    /// The axis mirrored about its first and last element.
    Reflect,
    /// The first and last element.
    Replicate,
    /// The axis again.
    Circular,
}

impl Tensor {
    /// Pads the last axes. `padding` is pairs of (before, after), from the last axis backwards; a negative size crops.
    pub fn pad(&self, padding: &[isize], mode: Pad) -> Result<Self> {
        let shape = self.shape();
        ensure!(
            padding.len().is_multiple_of(2) && padding.len() / 2 <= self.rank(),
            InvalidArgument,
            "pad: padding {padding:?} must be pairs, at most one for each axis of {shape:?}"
        );
        let mut x = self.unchanged("pad")?;
        for (axis, pair) in (0..self.rank()).rev().zip(padding.chunks(2)).filter(|(_, pair)| *pair != [0, 0]) {
            let (size, [before, after]) = (shape[axis] as i64, [pair[0] as i64, pair[1] as i64]);
            let len = size.saturating_add(before).saturating_add(after);
            let has_source = match mode {
                Pad::Constant(_) => true,
                Pad::Reflect => before.max(after) < size,
                _ => size > 0,
            };
            ensure!(
                has_source && before.min(after) >= -size && (0..=MAX_ELEMENTS as i64).contains(&len),
                InvalidArgument,
                "pad: axis {axis} of shape {shape:?} cannot take padding {pair:?} in mode {mode:?}"
            );
            x = x.remap("pad", axis, before, len as usize, mode)?;
        }
        Ok(x)
    }

    /// Tiles the tensor. `repeats` has a count for each axis, after any for new leading axes.
    pub fn repeat(&self, repeats: &[usize]) -> Result<Self> {
        ensure!(
            (self.rank()..=MAX_RANK).contains(&repeats.len()),
            InvalidArgument,
            "repeat: repeats {repeats:?} needs a count for each axis of {:?}, and at most {MAX_RANK}",
            self.shape()
        );
        let shape = [&vec![1; repeats.len() - self.rank()], self.shape()].concat();
        let beside = |outer: &[usize]| outer.iter().zip(&shape).flat_map(|(&a, &b)| [a, b]).collect::<Vec<_>>();
        let tiles = self.reshaped(&beside(&[1; MAX_RANK]))?.broadcast("repeat", &beside(repeats))?;
        let tiled: Vec<_> = repeats.iter().zip(&shape).map(|(count, size)| count * size).collect();
        tiles.unchanged("repeat")?.reshaped(&tiled)
    }

    /// Moves each of `axes` towards its end by its shift, wrapping round. With no axes, one shift rolls all values.
    pub fn roll(&self, shifts: &[isize], axes: &[isize]) -> Result<Self> {
        if let ([_], []) = (shifts, axes) {
            return self.reshaped(&[self.len()])?.roll(shifts, &[0])?.reshaped(self.shape());
        }
        ensure!(shifts.len() == axes.len(), InvalidArgument, "roll: shifts {shifts:?} must match axes {axes:?}");
        shifts.iter().zip(axes).try_fold(self.unchanged("roll")?, |x, (&shift, &axis)| {
            let axis = resolve_axis("roll", axis, x.rank())?;
            x.remap("roll", axis, shift as i64, x.shape()[axis], Pad::Circular)
        })
    }

    /// Reverses some axes, or all if none is named.
    pub fn flip(&self, axes: &[isize]) -> Result<Self> {
        let all: Vec<_> = (0..self.rank() as isize).collect();
        (if axes.is_empty() { &all } else { axes }).iter().try_fold(self.unchanged("flip")?, |x, &axis| {
            let axis = resolve_axis("flip", axis, x.rank())?;
            x.remap("flip", axis, x.shape()[axis] as i64 - 1, x.shape()[axis], Pad::Reflect)
        })
    }

    /// Keeps each matrix on and below a diagonal, which counts up from the main one, and puts `fill` elsewhere.
    pub fn tril(&self, diagonal: isize, fill: f64) -> Result<Self> {
        self.band("tril", isize::MIN, diagonal, fill)
    }

    /// Keeps each matrix on and above a diagonal, which counts up from the main one, and puts `fill` elsewhere.
    pub fn triu(&self, diagonal: isize, fill: f64) -> Result<Self> {
        self.band("triu", diagonal, isize::MAX, fill)
    }

    /// Turns each row of the last axis into the diagonal of a matrix.
    pub fn diag_embed(&self) -> Result<Self> {
        ensure!((1..MAX_RANK).contains(&self.rank()), InvalidArgument, "diagEmbed: the rank must be from 1 to 5");
        let rows = self.reshaped(&[self.outer_shape(1), &[1, self.width()]].concat())?;
        rows.broadcast("diagEmbed", &[self.shape(), &[self.width()]].concat())?.band("diagEmbed", 0, 0, 0.0)
    }

    /// A copy in which `source` replaces every `step`th slice of an axis from `start`, or with `accumulate` adds to it.
    pub fn slice_scatter(
        &self,
        source: &Tensor,
        axis: isize,
        start: isize,
        step: usize,
        accumulate: bool,
    ) -> Result<Self> {
        const OP: &str = "sliceScatter";
        let index = resolve_axis(OP, axis, self.rank())?;
        let count = source.shape().iter().rev().nth(self.rank() - 1 - index).copied().unwrap_or(1);
        let result = self.unchanged(OP)?;
        let part = |x: &Self| {
            let tail = x.slice(axis, start, isize::MAX, step)?;
            ensure!(
                count <= tail.shape()[index],
                InvalidArgument,
                "{OP}: a source of shape {:?} from {start} with step {step} passes the end of axis {index} of {:?}",
                source.shape(),
                self.shape()
            );
            Ok(tail.narrowed(index, 0, count))
        };
        let (target, kept) = (part(&result)?, part(self)?);
        let source = source.broadcast(OP, target.shape())?;
        target.copy_from(&if accumulate { kept.add(&source)? } else { source })?;
        Ok(result)
    }

    /// A new storage with the same values, so that no result aliases its input. It fuses away.
    fn unchanged(&self, op: &'static str) -> Result<Self> {
        self.converted(op, plain_type(self.dtype()))
    }

    /// Moves an axis by `shift` and gives it length `len`.
    fn remap(&self, name: &'static str, axis: usize, shift: i64, len: usize, mode: Pad) -> Result<Self> {
        let (mut shape, size, dtype) = (self.shape().to_vec(), self.shape()[axis], self.dtype());
        shape[axis] = len;
        let (flag, fill, shift) = match mode {
            Pad::Constant(fill) => ("CONSTANT", fill, shift),
            Pad::Reflect => ("REFLECT", 0.0, shift),
            Pad::Replicate => ("REPLICATE", 0.0, shift),
            Pad::Circular => ("CIRCULAR", 0.0, shift.rem_euclid(size.max(1) as i64) - size as i64),
        };
        if dtype == DType::I64 && fill == 0.0 {
            return Ok(self.words(name)?.remap(name, axis, shift, len, mode)?.words_as(dtype, &shape));
        }
        let op = self.runtime().op(name).input_as("x", self, Scalar::of(dtype)).flag(flag, true);
        let op = op.param("fill", element_param(name, fill, dtype)?).param("shift", shift as i32).param("size", size);
        let op = op.param("len", len).param("inner", shape[axis + 1..].iter().product::<usize>());
        op.indexed(shader!("remap"), &shape, dtype)
    }

    /// Keeps the diagonals from `low` to `high`.
    fn band(&self, name: &'static str, low: isize, high: isize, fill: f64) -> Result<Self> {
        let (shape, dtype) = (self.shape(), plain_type(self.dtype()));
        ensure!(self.rank() >= 2, InvalidArgument, "{name}: shape {shape:?} has no rows and columns");
        let saturate = |diagonal: isize| (diagonal as i64).clamp(i32::MIN.into(), i32::MAX.into()) as i32;
        let op = self.runtime().op(name).input_as("x", self, Scalar::of(dtype)).param("low", saturate(low));
        let op = op.param("high", saturate(high)).param("rows", shape[self.rank() - 2]).param("width", self.width());
        let expression = "select(vec4($fill), $x, is_in_band($index, $rows, $width, $low, $high))";
        op.param("fill", element_param(name, fill, dtype)?).elementwise(expression, shape, dtype)
    }
}
