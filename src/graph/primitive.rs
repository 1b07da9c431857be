//! The closed set of primitives. An op is one only where a composition would be slow or inexact.
//!
//! Each variant lists its inputs in order, with optional ones in brackets. The ops have checked and broadcast them.
//! Inputs of any type are converted to that of the result, and floats are summed in `f32`. The result is dense.

use super::{Expr, Geometry, Number, Real, UserKernel};
use crate::DType;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Primitive {
    /// No inputs. A block type is filled with zero only.
    Fill(Number),
    /// Any number of inputs, all of the result's shape.
    Map(Expr),
    /// `x`: a copy in the result's type, which may be a block type.
    Cast,
    /// `target, source`: stores into the view `target`, and stands for the next version of its storage.
    Write,

    /// `table, indices`: rows (axis -2). The indices of a matrix have any shape; else they are `[batch.., count]`.
    GetRows,
    /// `table, indices, values`: like `Write`, for the rows that `[batch.., count]` indices name. The last of
    /// duplicates wins, and finite values saturate in an `f16` table.
    SetRows,
    /// `x, indices` of the result's shape. Indices that an op made itself need not be `checked`.
    Gather { axis: usize, checked: bool },
    /// `x, indices, source`: a copy of `x` into which each value of `source` is folded, at its index along the axis.
    /// The last two have one shape, which is that of `x` but for the axis. The order of the folding is open.
    Scatter { axis: usize, fold: Fold },
    /// One or more parts.
    Concat { axis: usize },
    /// `x`: element `i` of the axis is `x[i - by]`, however long the result's axis is.
    Shift { axis: usize, by: i64, edge: Edge },

    /// `x`. The result has the axes that are not among the sorted `axes`.
    Reduce { fold: Fold, axes: Vec<usize> },
    /// `x`: the fold of each value with those before it.
    Scan { axis: usize, fold: Fold },
    /// `x`: the index of the first largest value, with NaN as the largest. The result lacks the axis.
    ArgMax { axis: usize },
    /// `x`: the indices of a stable sort of the last axis, as many as the result's last axis has room for.
    ArgSort { descending: bool },
    /// `x, [weight], [bias]`, all of the result's shape.
    Normalize { norm: Norm, axis: usize, eps: Real, weighted: bool, biased: bool },
    /// `x`. A line that is all `-inf` gives zeros.
    Softmax { axis: usize, log: bool },
    /// `logits, settings, step`, with settings for each row: see [`Tensor::sample`](crate::Tensor::sample).
    Sample,
    /// `key`, three `u32`: a seed, and the count of earlier draws, to which `draw` is added. Elements `2i` and `2i + 1`
    /// come from Threefry-2x32-20 of the counter `(i, count)`: as `u32` its words, and as `f32` their Box-Muller transform.
    Random { draw: u32 },

    /// `a, b`, each of rank 2 or more. Their batch axes broadcast.
    MatMul,
    /// `x, weights, ids`: each row of `[.., in]` times the transpose of its matrix of `[experts, out, in]`.
    ExpertMatMul,
    /// `a, b` with equal batch axes: the `x` for which `a·x = b`.
    SolveTriangular { upper: bool, unit_diagonal: bool },
    /// `x` of `[.., count, len]`, with an even count and values of at most about 1: the orthogonal `[.., count, count]`
    /// that makes its rows orthogonal when it multiplies them from the left. It leaves a row of zeros where it is.
    Orthogonalize,
    /// `x`: the unscaled discrete Fourier transform of complex `[.., n, 2]`, or the first `n + 1` terms of that of real
    /// `[.., 2n]`. `n` is a power of two within [`FOURIER_LENGTHS`].
    Fourier(Transform),

    /// `x, weight` of `[out, in / groups, taps..]`.
    Convolution { geometry: Box<Geometry>, groups: usize },
    /// `x, weight` of `[in, out / groups, taps..]`: the adjoint of the convolution of this geometry.
    TransposedConvolution { geometry: Box<Geometry>, groups: usize },
    /// `x`: one value a window.
    Pool { geometry: Box<Geometry>, pooling: Pooling },
    /// `x`: each window as a column of `[batch, channels * taps, windows]`.
    Unfold { geometry: Box<Geometry> },
    /// `patches`, in any shape whose order is that of `Unfold`'s result: each pixel is the sum of the taps on it.
    OverlapAdd { geometry: Box<Geometry> },
    /// `x`: one axis, resized to the result's length.
    Resample(Resampling),

    /// `x, positions` for each row.
    Rotate(Box<Rotation>),
    /// `queries, keys, values, [mask], [key length], [query start], [sinks], [sources]`. The first three are
    /// `[batch, heads, tokens, size]`, and the result is `[batch, tokens, heads, size]`. With `sources`, which are not
    /// checked, each batch of queries reads the batch of keys and values that is named for it.
    Attention(Box<Attention>),
    /// `x, key, query, state, decay, rate, [probe, update]`: for each token, the state takes a step by its
    /// [`StateRule`], and the output is `state·query * scale`. The result is a vector: all outputs, then the last state.
    Recurrence { rule: StateRule, scale: Real },

    /// Any number of inputs.
    #[cfg_attr(not(target_arch = "wasm32"), allow(dead_code, reason = "only a page can write one"))]
    User(Box<UserKernel>),
}

impl Primitive {
    /// Whether it stores into its first input.
    pub fn is_write(&self) -> bool {
        matches!(self, Self::Write | Self::SetRows)
    }

    /// Whether each element of the result costs a few operations on its own place in the inputs.
    pub fn is_elementwise(&self) -> bool {
        matches!(self, Self::Fill(_) | Self::Map(_) | Self::Cast)
    }
}

/// A thread of the GPU's kernel takes eight values, and a whole line must fit a workgroup's memory.
pub const FOURIER_LENGTHS: std::ops::RangeInclusive<usize> = 8..=2048;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Transform {
    Forward,
    Inverse,
    /// Forward, of real values.
    Real,
}

/// How a recurrent layer's state takes in a token. `decayed` is `state * decay`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum StateRule {
    /// `decayed + rate * x ⊗ key`.
    Linear,
    /// `decayed + rate * (x - decayed·key) ⊗ key`.
    Delta,
    /// `decayed + rate * x ⊗ key + (state·probe) ⊗ update`.
    LowRank,
}

/// What lies beyond the ends of an axis.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Edge {
    Constant(Number),
    Reflect,
    Replicate,
    Circular,
}

/// How the values of a reduction combine. NaN wins in `Max` and `Min`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Fold {
    Sum,
    Product,
    Max,
    Min,
}

impl Fold {
    /// What it gives for no values.
    pub fn identity(self, dtype: DType) -> Number {
        match (self, dtype.range()) {
            (Self::Sum, _) => Number::ZERO,
            (Self::Product, _) => Number::Integer(1),
            (Self::Max, Some(range)) => Number::Integer(*range.start()),
            (Self::Min, Some(range)) => Number::Integer(*range.end()),
            (Self::Max, None) => Number::real(f32::NEG_INFINITY),
            (Self::Min, None) => Number::real(f32::INFINITY),
        }
    }
}

/// What a line is divided by.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Norm {
    /// `sqrt(mean(x²) + eps)`.
    RootMeanSquare,
    /// The same, once the mean has been subtracted.
    Deviation,
    /// `max(sqrt(sum(x²)), eps)`.
    Length,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Pooling {
    Max,
    Mean { counts_padding: bool },
}

/// How values between pixels are found.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Filter {
    /// The pixel at or before the place.
    #[default]
    Nearest,
    /// From two pixels along each axis.
    Linear,
    /// From four pixels along each axis.
    Cubic,
    /// From six pixels along each axis, by a windowed sinc.
    Lanczos,
}

/// Settings for [`Tensor::interpolate`](crate::Tensor::interpolate), which mean what they do in PyTorch.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct InterpolateOptions {
    /// The filter.
    pub filter: Filter,
    /// Whether the centres of the corner pixels stay in place, rather than their outer edges.
    pub align_corners: bool,
    /// Whether the filter widens when shrinking, so that every pixel counts.
    pub antialias: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Resampling {
    pub axis: usize,
    pub options: InterpolateOptions,
}

/// Rotates the first pairs of columns, each by the row's position times its frequency.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Rotation {
    /// Radians a position, for each pair.
    pub frequencies: Vec<Real>,
    /// Whether pairs are adjacent columns, rather than one from each half of those that rotate.
    pub interleaved: bool,
    /// Multiplies the rotated columns.
    pub magnitude: Real,
}

/// As in [`AttentionOptions`](crate::AttentionOptions), with a switch for each optional input.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Attention {
    pub causal: bool,
    pub scale: Real,
    pub softcap: Option<Real>,
    pub window: Option<usize>,
    pub alibi: Option<Real>,
    pub has_mask: bool,
    pub has_key_length: bool,
    pub has_query_start: bool,
    pub has_sinks: bool,
    pub has_sources: bool,
}
