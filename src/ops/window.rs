//! Windows that slide over the axes after `[batch, channels]`: their geometry, pooling and im2col.

use weftml_macros::{Options, ops};

use super::argument::Sizes;
use super::operands::{float_type, plain_type};
use crate::Tensor;
use crate::error::{Result, ensure};
use crate::graph::{Geometry, MAX_ELEMENTS, Pooling, Primitive, check_shape};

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

/// How a window slides.
#[derive(Options)]
pub(super) struct SlidingOptions {
    /// The step between windows. Defaults to 1, and for pooling to the window's size.
    #[arg(default)]
    stride: Sizes,
    /// Added at both ends. Defaults to 0.
    #[arg(default)]
    padding: Sizes,
    /// The step between a window's taps. Defaults to 1.
    #[arg(default)]
    dilation: Sizes,
}

impl From<SlidingOptions> for Sliding {
    fn from(SlidingOptions { stride, padding, dilation }: SlidingOptions) -> Self {
        Self { stride: stride.into(), padding: padding.into(), dilation: dilation.into() }
    }
}

/// Options of pooling and `unfold`.
#[derive(Options)]
struct WindowOptions {
    /// The window's size.
    kernel_size: Sizes,
    #[arg(options, from = SlidingOptions)]
    sliding: Sliding,
}

/// Options of average pooling.
#[derive(Options)]
struct AvgPoolOptions {
    #[arg(options)]
    window: WindowOptions,
    /// Whether padding counts as zeros.
    #[arg(default = true)]
    count_include_pad: bool,
}

/// Pooling.
#[ops]
impl Tensor {
    /// The largest value of each window of `[batch, channels, length]`.
    #[op(name = "maxPool1d", ggml = "POOL_1D")]
    fn max_pool1d_as(&self, #[arg(options)] window: WindowOptions) -> Result<Self> {
        self.max_pool1d(&window.kernel_size, &window.sliding)
    }

    /// The largest value of each window of `[batch, channels, height, width]`.
    #[op(name = "maxPool2d", ggml = "POOL_2D")]
    fn max_pool2d_as(&self, #[arg(options)] window: WindowOptions) -> Result<Self> {
        self.max_pool2d(&window.kernel_size, &window.sliding)
    }

    /// The mean of each window of `[batch, channels, length]`.
    #[op(name = "avgPool1d", ggml = "POOL_1D")]
    fn avg_pool1d_as(&self, #[arg(options)] options: AvgPoolOptions) -> Result<Self> {
        self.avg_pool1d(&options.window.kernel_size, &options.window.sliding, options.count_include_pad)
    }

    /// The mean of each window of `[batch, channels, height, width]`.
    #[op(name = "avgPool2d", ggml = "POOL_2D")]
    fn avg_pool2d_as(&self, #[arg(options)] options: AvgPoolOptions) -> Result<Self> {
        self.avg_pool2d(&options.window.kernel_size, &options.window.sliding, options.count_include_pad)
    }

    /// im2col: each window over one to three spatial axes becomes a column of `[batch, channels * taps, windows]`.
    #[op(name = "unfold", ggml = "IM2COL")]
    fn unfold_as(&self, #[arg(options)] window: WindowOptions) -> Result<Self> {
        self.unfold(&window.kernel_size, &window.sliding)
    }

    /// The largest value of each window of `[batch, channels, length]`.
    pub fn max_pool1d(&self, kernel: &[usize], sliding: &Sliding) -> Result<Self> {
        self.pool("maxPool1d", 1, kernel, sliding, Pooling::Max)
    }

    /// The largest value of each window of `[batch, channels, height, width]`.
    pub fn max_pool2d(&self, kernel: &[usize], sliding: &Sliding) -> Result<Self> {
        self.pool("maxPool2d", 2, kernel, sliding, Pooling::Max)
    }

    /// The mean of each window of `[batch, channels, length]`. With `counts_padding`, padding counts as zeros.
    pub fn avg_pool1d(&self, kernel: &[usize], sliding: &Sliding, counts_padding: bool) -> Result<Self> {
        self.pool("avgPool1d", 1, kernel, sliding, Pooling::Mean { counts_padding })
    }

    /// The mean of each window of `[batch, channels, height, width]`. With `counts_padding`, padding counts as zeros.
    pub fn avg_pool2d(&self, kernel: &[usize], sliding: &Sliding, counts_padding: bool) -> Result<Self> {
        self.pool("avgPool2d", 2, kernel, sliding, Pooling::Mean { counts_padding })
    }

    /// im2col: each window over one to three spatial axes becomes a column of `[batch, channels * taps, windows]`.
    pub fn unfold(&self, kernel: &[usize], sliding: &Sliding) -> Result<Self> {
        let geometry = placed_geometry("unfold", self, self.rank().clamp(3, 5) - 2, kernel, sliding)?;
        let shape = [self.shape()[0], self.shape()[1].saturating_mul(geometry.tap_count()), geometry.place_count()];
        self.runtime().apply("unfold", Primitive::Unfold { geometry }, &[self], &shape, plain_type(self.dtype()))
    }

    fn pool(
        &self,
        op: &'static str,
        axes: usize,
        kernel: &[usize],
        sliding: &Sliding,
        pooling: Pooling,
    ) -> Result<Self> {
        let stride = if sliding.stride.is_empty() { kernel.to_vec() } else { sliding.stride.clone() };
        let geometry = placed_geometry(op, self, axes, kernel, &Sliding { stride, ..sliding.clone() })?;
        ensure!(
            (0..axes).all(|axis| 2 * geometry.padding[axis] as i64 <= geometry.span(axis)),
            InvalidArgument,
            "{op}: padding {:?} must be at most half of the window {kernel:?}",
            sliding.padding
        );
        let shape = [&self.shape()[..2], &geometry.places].concat();
        let dtype = if pooling == Pooling::Max { plain_type(self.dtype()) } else { float_type(self.dtype()) };
        self.runtime().apply(op, Primitive::Pool { geometry, pooling }, &[self], &shape, dtype)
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

/// With `size` and `places` both the input's.
pub(super) fn unplaced_geometry(
    op: &str,
    x: &Tensor,
    axes: usize,
    kernel: &[usize],
    sliding: &Sliding,
) -> Result<Box<Geometry>> {
    let shape = x.shape();
    ensure!(
        shape.len() == axes + 2 && !shape[2..].contains(&0),
        InvalidArgument,
        "{op}: the input must be [batch, channels] and {axes} more axes that are not empty, not {shape:?}"
    );
    ensure!(!kernel.is_empty(), InvalidArgument, "{op}: kernelSize is missing");
    let kernel = per_axis(op, "the kernel's size", kernel, axes, 1)?;
    check_shape(op, &kernel)?;
    Ok(Box::new(Geometry {
        size: shape[2..].to_vec(),
        places: shape[2..].to_vec(),
        kernel,
        stride: per_axis(op, "stride", &sliding.stride, axes, 1)?,
        padding: per_axis(op, "padding", &sliding.padding, axes, 0)?,
        dilation: per_axis(op, "dilation", &sliding.dilation, axes, 1)?,
    }))
}

pub(super) fn placed_geometry(
    op: &str,
    x: &Tensor,
    axes: usize,
    kernel: &[usize],
    sliding: &Sliding,
) -> Result<Box<Geometry>> {
    let mut geometry = unplaced_geometry(op, x, axes, kernel, sliding)?;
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
