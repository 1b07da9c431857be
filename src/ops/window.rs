//! Windows that slide over the axes after `[batch, channels]`: their geometry, pooling, and im2col.

use std::ops::Range;

use super::call::{Call, Entry, entry};
use super::elementwise::{float_type, plain_type};
use crate::error::{Result, ensure};
use crate::graph::{MAX_ELEMENTS, Scalar, check_shape, shader};
use crate::runtime::OpBuilder;
use crate::{DType, Tensor};

pub(super) const OPS: &[Entry] = &[
    entry!("maxPool1d", |call| call.tensor("x")?.max_pool1d(&call.list("kernelSize")?, &Sliding::from_call(call)?)),
    entry!("maxPool2d", |call| call.tensor("x")?.max_pool2d(&call.list("kernelSize")?, &Sliding::from_call(call)?)),
    entry!("avgPool1d", |call| {
        let (x, kernel) = (call.tensor("x")?, call.list("kernelSize")?);
        x.avg_pool1d(&kernel, &Sliding::from_call(call)?, call.or("countIncludePad", true)?)
    }),
    entry!("avgPool2d", |call| {
        let (x, kernel) = (call.tensor("x")?, call.list("kernelSize")?);
        x.avg_pool2d(&kernel, &Sliding::from_call(call)?, call.or("countIncludePad", true)?)
    }),
    entry!("unfold", |call| call.tensor("x")?.unfold(&call.list("kernelSize")?, &Sliding::from_call(call)?)),
];

/// How a window slides. Each list has one size for every axis, or one for all, or none for the default.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Sliding {
    /// The step between windows: 1 by default, and the window's size for pooling.
    pub stride: Vec<usize>,
    /// Added at both ends; 0 by default.
    pub padding: Vec<usize>,
    /// The step between a window's taps; 1 by default.
    pub dilation: Vec<usize>,
}

impl Sliding {
    pub(super) fn from_call(call: &mut Call) -> Result<Self> {
        Ok(Self { stride: call.list("stride")?, padding: call.list("padding")?, dilation: call.list("dilation")? })
    }
}

/// A setting with one size for each of `axes` axes.
pub(super) fn per_axis(op: &str, key: &str, given: &[usize], axes: usize, least: usize) -> Result<Vec<usize>> {
    ensure!(
        (given.len() <= 1 || given.len() == axes) && given.iter().all(|size| (least..=MAX_ELEMENTS).contains(size)),
        InvalidArgument,
        "{op}: {key} must be one size or {axes}, each at least {least}, not {given:?}"
    );
    Ok((0..axes).map(|axis| given.get(axis).or(given.first()).copied().unwrap_or(least)).collect())
}

/// The numbers of `lib/window.wgsl`, one for each spatial axis.
pub(super) struct Geometry {
    pub size: Vec<usize>,
    pub kernel: Vec<usize>,
    pub stride: Vec<usize>,
    pub padding: Vec<usize>,
    pub dilation: Vec<usize>,
    pub places: Vec<usize>,
}

impl Geometry {
    /// With `size` and `places` both the input's.
    pub fn unplaced(op: &str, x: &Tensor, axes: usize, kernel: &[usize], sliding: &Sliding) -> Result<Self> {
        let shape = x.shape();
        ensure!(
            shape.len() == axes + 2 && !shape[2..].contains(&0),
            InvalidArgument,
            "{op}: the input must be [batch, channels] and {axes} more axes that are not empty, not {shape:?}"
        );
        ensure!(!kernel.is_empty(), InvalidArgument, "{op}: kernelSize is missing");
        let kernel = per_axis(op, "the kernel's size", kernel, axes, 1)?;
        check_shape(op, &kernel)?;
        Ok(Self {
            size: shape[2..].to_vec(),
            places: shape[2..].to_vec(),
            kernel,
            stride: per_axis(op, "stride", &sliding.stride, axes, 1)?,
            padding: per_axis(op, "padding", &sliding.padding, axes, 0)?,
            dilation: per_axis(op, "dilation", &sliding.dilation, axes, 1)?,
        })
    }

    pub fn new(op: &str, x: &Tensor, axes: usize, kernel: &[usize], sliding: &Sliding) -> Result<Self> {
        let mut geometry = Self::unplaced(op, x, axes, kernel, sliding)?;
        for axis in 0..axes {
            let (padded, span) = (geometry.size[axis] as i64 + 2 * geometry.padding[axis] as i64, geometry.span(axis));
            ensure!(
                (span..=MAX_ELEMENTS as i64).contains(&padded),
                InvalidArgument,
                "{op}: a window that spans {span} does not fit axis {} of {:?}, padded to {padded}",
                axis + 2,
                x.shape()
            );
            geometry.places[axis] = (padded - span) as usize / geometry.stride[axis] + 1;
        }
        check_shape(op, &geometry.places)?;
        Ok(geometry)
    }

    pub fn span(&self, axis: usize) -> i64 {
        self.dilation[axis] as i64 * (self.kernel[axis] as i64 - 1) + 1
    }

    pub fn tap_count(&self) -> usize {
        self.kernel.iter().product()
    }

    pub fn place_count(&self) -> usize {
        self.places.iter().product()
    }

    /// Starts an op on the input `x`. All sizes are constants, since each pixel's address takes several divisions.
    pub fn start(&self, name: &'static str, x: &Tensor, scalar: Scalar) -> OpBuilder {
        let mut op = x.runtime().op(name).input_as("x", x, scalar).reread(true);
        for (names, sizes, unused) in [
            (["SIZE2", "SIZE1", "SIZE0"], &self.size, 1),
            (["KERNEL2", "KERNEL1", "KERNEL0"], &self.kernel, 1),
            (["STRIDE2", "STRIDE1", "STRIDE0"], &self.stride, 1),
            (["PADDING2", "PADDING1", "PADDING0"], &self.padding, 0),
            (["DILATION2", "DILATION1", "DILATION0"], &self.dilation, 1),
            (["PLACES2", "PLACES1", "PLACES0"], &self.places, 1),
        ] {
            for (from_end, name) in names.into_iter().enumerate() {
                op = op.constant(name, sizes.iter().rev().nth(from_end).copied().unwrap_or(unused));
            }
        }
        op
    }

    /// `[batch, channels * taps, places]` for some of the places.
    pub fn patches(&self, name: &'static str, x: &Tensor, places: Range<usize>, dtype: DType) -> Result<Tensor> {
        let shape = [x.shape()[0], x.shape()[1].saturating_mul(self.tap_count()), places.len()];
        let op = self.start(name, x, Scalar::of(dtype)).constant("COLUMNS", places.len());
        let op = op.flag("QUADS", places.len().is_multiple_of(4)).param("first_place", places.start);
        op.indexed(shader!("unfold"), &shape, dtype)
    }
}

impl Tensor {
    /// The largest value of each window of `[batch, channels, length]`.
    pub fn max_pool1d(&self, kernel: &[usize], sliding: &Sliding) -> Result<Self> {
        self.pool("maxPool1d", 1, kernel, sliding, None)
    }

    /// The largest value of each window of `[batch, channels, height, width]`.
    pub fn max_pool2d(&self, kernel: &[usize], sliding: &Sliding) -> Result<Self> {
        self.pool("maxPool2d", 2, kernel, sliding, None)
    }

    /// The mean of each window of `[batch, channels, length]`. With `count_padding`, padding counts as zeros.
    pub fn avg_pool1d(&self, kernel: &[usize], sliding: &Sliding, count_padding: bool) -> Result<Self> {
        self.pool("avgPool1d", 1, kernel, sliding, Some(count_padding))
    }

    /// The mean of each window of `[batch, channels, height, width]`. With `count_padding`, padding counts as zeros.
    pub fn avg_pool2d(&self, kernel: &[usize], sliding: &Sliding, count_padding: bool) -> Result<Self> {
        self.pool("avgPool2d", 2, kernel, sliding, Some(count_padding))
    }

    /// im2col: each window over one to three spatial axes becomes a column of `[batch, channels * taps, windows]`.
    pub fn unfold(&self, kernel: &[usize], sliding: &Sliding) -> Result<Self> {
        let geometry = Geometry::new("unfold", self, self.rank().clamp(3, 5) - 2, kernel, sliding)?;
        geometry.patches("unfold", self, 0..geometry.place_count(), plain_type(self.dtype()))
    }

    /// A maximum, or a mean that does or does not count the padding.
    fn pool(
        &self,
        name: &'static str,
        axes: usize,
        kernel: &[usize],
        sliding: &Sliding,
        mean: Option<bool>,
    ) -> Result<Self> {
        let stride = if sliding.stride.is_empty() { kernel.to_vec() } else { sliding.stride.clone() };
        let geometry = Geometry::new(name, self, axes, kernel, &Sliding { stride, ..sliding.clone() })?;
        ensure!(
            (0..axes).all(|axis| 2 * geometry.padding[axis] as i64 <= geometry.span(axis)),
            InvalidArgument,
            "{name}: padding {:?} must be at most half of the window {kernel:?}",
            sliding.padding
        );
        let op = geometry.start(name, self, Scalar::Float).flag("MAX", mean.is_none()).flag("MEAN", mean.is_some());
        let op = op.flag("COUNT_PADDING", mean == Some(true)).param("initial", mean.map_or(f32::NEG_INFINITY, |_| 0.0));
        op.indexed(shader!("pool"), &[&self.shape()[..2], &geometry.places].concat(), float_type(self.dtype()))
    }
}
