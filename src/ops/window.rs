//! Windows that slide over the axes after `[batch, channels]`: their geometry, pooling and im2col.

use weftml_macros::{Options, ops};

use super::Setting;
use super::argument::{Sizes, settings, size};
use super::operands::{float_type, number_type, plain_type};
use crate::error::{Result, ensure};
use crate::graph::{Edge, Fold, Geometry, MAX_ELEMENTS, Number, Pooling, Primitive, check_shape};
use crate::{DType, Tensor};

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
    /// For a convolution, in place of `padding`: pads so that the result has the input's size.
    pub keeps_size: bool,
    /// For pooling: keeps a last window that hangs over the end.
    pub ceil_mode: bool,
}

/// How a window slides.
#[derive(Options)]
pub(super) struct SlidingOptions {
    /// The step between windows. Defaults to 1, and for pooling to the window's size.
    #[arg(default)]
    stride: Sizes,
    /// Added at both ends. Defaults to 0, as `'valid'` is. For a convolution, `'same'` keeps the input's size.
    #[arg(default)]
    padding: Padding,
    /// The step between a window's taps. Defaults to 1.
    #[arg(default)]
    dilation: Sizes,
}

impl From<SlidingOptions> for Sliding {
    fn from(SlidingOptions { stride, padding, dilation }: SlidingOptions) -> Self {
        let Padding { sizes: padding, keeps_size } = padding;
        Self { stride: stride.into(), padding, dilation: dilation.into(), keeps_size, ceil_mode: false }
    }
}

#[derive(Default)]
struct Padding {
    sizes: Vec<usize>,
    keeps_size: bool,
}

impl Padding {
    fn of(numbers: &[f64]) -> Option<Self> {
        Some(Self { sizes: numbers.iter().map(size).collect::<Option<_>>()?, keeps_size: false })
    }
}

settings! {
    Padding, "Sizes | 'same' | 'valid'", "whole numbers from 0, same or valid",
        Setting::Number(number) => Padding::of(&[*number]),
        Setting::Numbers(list) => Padding::of(list),
        Setting::Text(name) => matches!(&name[..], "same" | "valid")
            .then(|| Padding { sizes: Vec::new(), keeps_size: name == "same" });
}

/// Options of pooling and `unfold`.
#[derive(Options)]
struct WindowOptions {
    /// The window's size.
    kernel_size: Sizes,
    #[arg(options, from = SlidingOptions)]
    sliding: Sliding,
}

/// Options of pooling.
#[derive(Options)]
struct PoolOptions {
    #[arg(options)]
    window: WindowOptions,
    /// Keeps a last window that hangs over the end.
    #[arg(default)]
    ceil_mode: bool,
}

/// Options of average pooling.
#[derive(Options)]
struct AvgPoolOptions {
    #[arg(options)]
    pool: PoolOptions,
    /// Whether padding counts as zeros.
    #[arg(default = true)]
    count_include_pad: bool,
}

/// Pooling.
#[ops(gives = Same)]
impl Tensor {
    /// The largest value of each window of `[batch, channels, length]`.
    #[op(name = "maxPool1d", ggml = "POOL_1D")]
    fn max_pool1d_as(&self, #[arg(options)] options: PoolOptions) -> Result<Self> {
        self.pool_as("maxPool1d", 1, options, Pooling::Max)
    }

    /// The largest value of each window of `[batch, channels, height, width]`.
    #[op(name = "maxPool2d", ggml = "POOL_2D")]
    fn max_pool2d_as(&self, #[arg(options)] options: PoolOptions) -> Result<Self> {
        self.pool_as("maxPool2d", 2, options, Pooling::Max)
    }

    /// The largest value of each window of `[batch, channels, depth, height, width]`.
    #[op(name = "maxPool3d")]
    fn max_pool3d_as(&self, #[arg(options)] options: PoolOptions) -> Result<Self> {
        self.pool_as("maxPool3d", 3, options, Pooling::Max)
    }

    /// The mean of each window of `[batch, channels, length]`.
    #[op(name = "avgPool1d", ggml = "POOL_1D", gives = Float)]
    fn avg_pool1d_as(&self, #[arg(options)] options: AvgPoolOptions) -> Result<Self> {
        self.pool_as("avgPool1d", 1, options.pool, Pooling::Mean { counts_padding: options.count_include_pad })
    }

    /// The mean of each window of `[batch, channels, height, width]`.
    #[op(name = "avgPool2d", ggml = "POOL_2D", gives = Float)]
    fn avg_pool2d_as(&self, #[arg(options)] options: AvgPoolOptions) -> Result<Self> {
        self.pool_as("avgPool2d", 2, options.pool, Pooling::Mean { counts_padding: options.count_include_pad })
    }

    /// The mean of each window of `[batch, channels, depth, height, width]`.
    #[op(name = "avgPool3d", gives = Float)]
    fn avg_pool3d_as(&self, #[arg(options)] options: AvgPoolOptions) -> Result<Self> {
        self.pool_as("avgPool3d", 3, options.pool, Pooling::Mean { counts_padding: options.count_include_pad })
    }

    /// im2col: each window over one to three spatial axes becomes a column of `[batch, channels * taps, windows]`.
    #[op(name = "unfold", ggml = "IM2COL, IM2COL_3D")]
    fn unfold_as(&self, #[arg(options)] window: WindowOptions) -> Result<Self> {
        self.unfold(&window.kernel_size, &window.sliding)
    }

    /// col2im: adds the columns that `unfold` gives back into a picture of `outputSize`.
    #[op(name = "fold", ggml = "IM2COL_BACK", gives = Promoted)]
    fn fold_as(&self, output_size: &[usize], #[arg(options)] window: WindowOptions) -> Result<Self> {
        self.fold(output_size, &window.kernel_size, &window.sliding)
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
        let geometry = placed_geometry("unfold", self.shape(), self.rank().clamp(3, 5) - 2, kernel, sliding)?;
        let shape = [self.shape()[0], self.shape()[1].saturating_mul(geometry.tap_count()), geometry.place_count()];
        self.runtime().apply("unfold", Primitive::Unfold { geometry }, &[self], &shape, plain_type(self.dtype()))
    }

    /// col2im: adds the columns that `unfold` gives back into a picture of `size`.
    pub fn fold(&self, size: &[usize], kernel: &[usize], sliding: &Sliding) -> Result<Self> {
        let geometry = placed_geometry("fold", &[&[1, 1], size].concat(), size.len().clamp(1, 3), kernel, sliding)?;
        let (shape, taps, places) = (self.shape(), geometry.tap_count(), geometry.place_count());
        ensure!(
            shape.len() == 3 && shape[1].is_multiple_of(taps) && shape[2] == places,
            InvalidArgument,
            "fold: shape {shape:?} must be [batch, channels * {taps}, {places}]"
        );
        let shape = [&[shape[0], shape[1] / taps], size].concat();
        self.runtime().apply("fold", Primitive::OverlapAdd { geometry }, &[self], &shape, number_type(self.dtype()))
    }

    fn pool_as(&self, op: &'static str, axes: usize, options: PoolOptions, pooling: Pooling) -> Result<Self> {
        let PoolOptions { window: WindowOptions { kernel_size, sliding }, ceil_mode } = options;
        self.pool(op, axes, &kernel_size, &Sliding { ceil_mode, ..sliding }, pooling)
    }

    pub(crate) fn pool(
        &self,
        op: &'static str,
        axes: usize,
        kernel: &[usize],
        sliding: &Sliding,
        pooling: Pooling,
    ) -> Result<Self> {
        let stride = if sliding.stride.is_empty() { kernel.to_vec() } else { sliding.stride.clone() };
        let plain = Sliding { stride, ceil_mode: false, ..sliding.clone() };
        let geometry = unplaced_geometry(op, self.shape(), axes, kernel, &plain)?;
        ensure!(
            (0..axes).all(|axis| 2 * geometry.padding[axis] as i64 <= geometry.span(axis)),
            InvalidArgument,
            "{op}: padding {:?} must be at most half of the window {kernel:?}",
            sliding.padding
        );
        let dtype = if pooling == Pooling::Max { plain_type(self.dtype()) } else { float_type(self.dtype()) };
        let pool = |x: &Self, sliding: &Sliding, dtype| {
            let geometry = placed_geometry(op, x.shape(), axes, kernel, sliding)?;
            let shape = [&x.shape()[..2], &geometry.places].concat();
            x.runtime().apply(op, Primitive::Pool { geometry, pooling }, &[x], &shape, dtype)
        };
        if !sliding.ceil_mode {
            return pool(self, &plain, dtype);
        }
        // The ends are padded with values that change no result, and a mean is divided by the share that counts.
        let unpadded = Sliding { padding: Vec::new(), ..plain };
        let pool_padded = |x: Self, margin: &[usize], fill| {
            let padded = (0..axes).try_fold(x, |x, axis| {
                let len = geometry.len_with_last_window(axis).min(MAX_ELEMENTS as i64 + 1) as usize;
                x.shifted(op, axis + 2, margin[axis] as i64, len, Edge::Constant(fill))
            })?;
            pool(&padded, &unpadded, padded.dtype())
        };
        let Pooling::Mean { counts_padding } = pooling else {
            return pool_padded(self.as_type(op, dtype)?, &geometry.padding, Fold::Max.identity(dtype));
        };
        let margin = if counts_padding { vec![0; axes] } else { geometry.padding.clone() };
        let counted =
            (0..axes).map(|axis| geometry.size[axis].saturating_add(2 * (geometry.padding[axis] - margin[axis])));
        let counted = self.runtime().ones(&[1, 1].into_iter().chain(counted).collect::<Vec<_>>(), DType::F32)?;
        let mean = pool_padded(self.as_type(op, DType::F32)?, &geometry.padding, Number::ZERO)?;
        mean.div(&pool_padded(counted, &margin, Number::ZERO)?)?.as_type(op, dtype)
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
    shape: &[usize],
    axes: usize,
    kernel: &[usize],
    sliding: &Sliding,
) -> Result<Box<Geometry>> {
    ensure!(
        !sliding.keeps_size,
        InvalidArgument,
        "{op}: padding 'same' is only for convolutions that are not transposed"
    );
    ensure!(!sliding.ceil_mode, InvalidArgument, "{op}: ceilMode is only for pooling");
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
    shape: &[usize],
    axes: usize,
    kernel: &[usize],
    sliding: &Sliding,
) -> Result<Box<Geometry>> {
    let mut geometry = unplaced_geometry(op, shape, axes, kernel, sliding)?;
    for axis in 0..axes {
        let (padded, span) = (geometry.size[axis] as i64 + 2 * geometry.padding[axis] as i64, geometry.span(axis));
        ensure!(
            (span..=MAX_ELEMENTS as i64).contains(&padded),
            InvalidArgument,
            "{op}: a window that spans {span} does not fit axis {} of {shape:?}, padded to {padded}",
            axis + 2
        );
        geometry.places[axis] = (padded - span) as usize / geometry.stride[axis] + 1;
    }
    check_shape(op, &geometry.places)?;
    Ok(geometry)
}
