//! Ops that move values to other places: padding, tiling, rolling, and triangles of matrices.

use weftml_macros::{Options, ops};

use super::argument::{Axes, choices};
use super::operands::{element, plain_type};
use crate::Tensor;
use crate::error::{Result, ensure, error};
use crate::graph::{Comparison, Edge, Expr, MAX_ELEMENTS, MAX_RANK, Number, Primitive, resolve_axis};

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

choices!(
    /// [`Pad`] without its value.
    pub PadMode { Constant = "constant", Reflect = "reflect", Replicate = "replicate", Circular = "circular" }
);

impl PadMode {
    pub(super) fn with(self, value: f64) -> Pad {
        match self {
            Self::Constant => Pad::Constant(value),
            Self::Reflect => Pad::Reflect,
            Self::Replicate => Pad::Replicate,
            Self::Circular => Pad::Circular,
        }
    }
}

/// Options of `pad`.
#[derive(Options)]
struct PadOptions {
    /// What lies beyond the ends of an axis.
    #[arg(default)]
    mode: PadMode,
    /// The constant.
    #[arg(default = 0.0)]
    value: f64,
}

/// Options of `sliceScatter`.
#[derive(Options)]
struct SliceScatterOptions {
    #[arg(default = 0)]
    axis: isize,
    /// The first slice to replace.
    #[arg(default = 0)]
    start: isize,
    #[arg(default = 1)]
    step: usize,
    /// Adds `source` to the slices.
    #[arg(default)]
    accumulate: bool,
}

/// Rearranging. Each of these gives a copy.
#[ops(gives = Same)]
impl Tensor {
    /// Pads the last axes. `padding` is pairs of (before, after), from the last axis backwards; a negative size crops.
    #[op(name = "pad", ggml = "PAD, PAD_REFLECT_1D")]
    fn pad_as(&self, padding: &[isize], #[arg(options)] options: PadOptions) -> Result<Self> {
        let PadOptions { mode, value } = options;
        ensure!(mode == PadMode::Constant || value == 0.0, InvalidArgument, "pad: value needs the constant mode");
        self.pad(padding, mode.with(value))
    }

    /// Pads the last axes. `padding` is pairs of (before, after), from the last axis backwards; a negative size crops.
    pub fn pad(&self, padding: &[isize], mode: Pad) -> Result<Self> {
        let shape = self.shape();
        ensure!(
            padding.len().is_multiple_of(2) && padding.len() / 2 <= self.rank(),
            InvalidArgument,
            "pad: padding {padding:?} must be pairs, at most one for each axis of {shape:?}"
        );
        let mut x = self.unchanged("pad")?;
        let edge = match mode {
            Pad::Constant(value) => Edge::Constant(element("pad", value, x.dtype())?),
            Pad::Reflect => Edge::Reflect,
            Pad::Replicate => Edge::Replicate,
            Pad::Circular => Edge::Circular,
        };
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
            x = x.shifted("pad", axis, before, len as usize, edge)?;
        }
        Ok(x)
    }

    /// Tiles the tensor. `repeats` has a count for each axis, after any for new leading axes.
    #[op(ggml = "REPEAT")]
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

    /// `repeat`, where leading axes that have no count stay as they are.
    #[op]
    pub fn tile(&self, repeats: &[usize]) -> Result<Self> {
        self.repeat(&[&vec![1; self.rank().saturating_sub(repeats.len())], repeats].concat())
    }

    /// Moves each of `axes` towards its end by its shift, wrapping round. With no axes, one shift rolls all values.
    #[op(ggml = "ROLL")]
    pub fn roll(
        &self,
        #[arg(from = Axes)] shifts: &[isize],
        #[arg(from = Axes, default)] axes: &[isize],
    ) -> Result<Self> {
        if let ([_], []) = (shifts, axes) {
            return self.reshaped(&[self.len()])?.roll(shifts, &[0])?.reshaped(self.shape());
        }
        ensure!(shifts.len() == axes.len(), InvalidArgument, "roll: shifts {shifts:?} must match axes {axes:?}");
        shifts.iter().zip(axes).try_fold(self.unchanged("roll")?, |x, (&shift, &axis)| {
            let axis = resolve_axis("roll", axis, x.rank())?;
            x.shifted("roll", axis, shift as i64, x.shape()[axis], Edge::Circular)
        })
    }

    /// Reverses some axes, or all if none is named.
    #[op]
    pub fn flip(&self, #[arg(from = Axes, default)] axes: &[isize]) -> Result<Self> {
        let all: Vec<_> = (0..self.rank() as isize).collect();
        (if axes.is_empty() { &all } else { axes }).iter().try_fold(self.unchanged("flip")?, |x, &axis| {
            let axis = resolve_axis("flip", axis, x.rank())?;
            x.shifted("flip", axis, x.shape()[axis] as i64 - 1, x.shape()[axis], Edge::Reflect)
        })
    }

    /// Turns the plane of two axes by `k` right angles, from the first axis towards the second.
    #[op]
    pub fn rot90(&self, #[arg(default = 1)] k: isize, #[arg(default)] axes: &[isize]) -> Result<Self> {
        let [a, b] = axes.try_into().unwrap_or([0, 1]);
        ensure!(
            matches!(axes.len(), 0 | 2)
                && resolve_axis("rot90", a, self.rank())? != resolve_axis("rot90", b, self.rank())?,
            InvalidArgument,
            "rot90: axes {axes:?} must be two different ones"
        );
        match k.rem_euclid(4) {
            0 => self.unchanged("rot90"),
            1 => self.transpose(a, b)?.flip(&[a]),
            2 => self.flip(&[a, b]),
            _ => self.transpose(a, b)?.flip(&[b]),
        }
    }

    /// Keeps each matrix on and below a diagonal, which counts up from the main one, and puts `fill` elsewhere.
    #[op(ggml = "TRI, DIAG_MASK_INF, DIAG_MASK_ZERO")]
    pub fn tril(&self, #[arg(default = 0)] diagonal: isize, #[arg(option, default = 0.0)] fill: f64) -> Result<Self> {
        self.keep_diagonals("tril", Comparison::LessOrEqual, diagonal, fill)
    }

    /// Keeps each matrix on and above a diagonal, which counts up from the main one, and puts `fill` elsewhere.
    #[op(ggml = "TRI")]
    pub fn triu(&self, #[arg(default = 0)] diagonal: isize, #[arg(option, default = 0.0)] fill: f64) -> Result<Self> {
        self.keep_diagonals("triu", Comparison::GreaterOrEqual, diagonal, fill)
    }

    /// Turns each row of the last axis into the diagonal of a matrix.
    #[op(ggml = "DIAG")]
    pub fn diag_embed(&self) -> Result<Self> {
        const OP: &str = "diagEmbed";
        ensure!((1..MAX_RANK).contains(&self.rank()), InvalidArgument, "{OP}: the rank must be from 1 to 5");
        let rows = self.reshaped(&[self.outer_shape(1), &[1, self.width()]].concat())?;
        rows.broadcast(OP, &[self.shape(), &[self.width()]].concat())?.keep_diagonals(OP, Comparison::Equal, 0, 0.0)
    }

    /// The matrix that has this vector on a diagonal, or that diagonal of this matrix.
    #[op]
    pub fn diag(&self, #[arg(default = 0)] diagonal: isize) -> Result<Self> {
        let (above, below) = (diagonal.max(0), diagonal.min(0).saturating_neg());
        match self.rank() {
            1 => self.diag_embed()?.pad(&[above, below, below, above], Pad::Constant(0.0)),
            2 => self.diagonal(diagonal, 0, 1)?.unchanged("diag"),
            _ => Err(error!(InvalidArgument, "diag: shape {:?} must be a vector or a matrix", self.shape())),
        }
    }

    /// A copy in which `source` takes the place of some slices.
    #[op(name = "sliceScatter", ggml = "SET, ACC")]
    fn slice_scatter_as(&self, source: &Tensor, #[arg(options)] options: SliceScatterOptions) -> Result<Self> {
        self.slice_scatter(source, options.axis, options.start, options.step, options.accumulate)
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
        result.with_part(OP, target.window.layout.clone(), &if accumulate { kept.add(&source)? } else { source })
    }

    /// A new storage with the same values, so that no result aliases its input. It fuses away.
    pub(crate) fn unchanged(&self, op: &'static str) -> Result<Self> {
        self.converted(op, plain_type(self.dtype()))
    }

    /// Moves an axis and gives it length `len`.
    pub(crate) fn shifted(&self, op: &'static str, axis: usize, by: i64, len: usize, edge: Edge) -> Result<Self> {
        self.runtime().apply(
            op,
            Primitive::Shift { axis, by, edge },
            &[self],
            &self.shape_with(axis, len),
            self.dtype(),
        )
    }

    /// With an axis cut, or padded with zeros, to `len`.
    pub(crate) fn resized(&self, op: &'static str, axis: usize, len: usize) -> Result<Self> {
        match len <= self.shape()[axis] {
            true => Ok(self.narrowed(axis, 0, len)),
            false => self.unchanged(op)?.shifted(op, axis, 0, len, Edge::Constant(Number::ZERO)),
        }
    }

    /// Keeps the diagonals whose numbers compare so with `diagonal`.
    fn keep_diagonals(&self, op: &'static str, comparison: Comparison, diagonal: isize, fill: f64) -> Result<Self> {
        let (rank, dtype) = (self.rank(), plain_type(self.dtype()));
        ensure!(rank >= 2, InvalidArgument, "{op}: shape {:?} has no rows and columns", self.shape());
        let diagonal = (diagonal as i64).clamp(i32::MIN.into(), i32::MAX.into());
        let is_kept = (Expr::Coordinate(rank - 1) - Expr::Coordinate(rank - 2)).compare(comparison, diagonal);
        self.map(op, &[], is_kept.select(Expr::Input(0), element(op, fill, dtype)?), dtype)
    }
}
