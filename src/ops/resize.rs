//! Resizes the axes after `[batch, channels]`, one axis at a time.

use weftml_macros::{Options, ops};

use super::argument::{Sizes, choices};
use super::operands::{float_type, floats, plain_type};
use super::window::per_axis;
use crate::error::{Result, ensure};
use crate::graph::{self, Binary, Expr, Filter, Fold, Primitive, Resampling};
use crate::sorting::sort_by_key;
use crate::{DType, Tensor};

const OP: &str = "interpolate";

choices!(Mode { Nearest = "nearest", Linear = "linear", Bilinear = "bilinear", Trilinear = "trilinear", Bicubic = "bicubic", Lanczos = "lanczos" });

/// Options of `interpolate`. Give either `size` or `scaleFactor`.
#[derive(Options)]
struct InterpolateOptions {
    /// The new sizes.
    #[arg(default)]
    size: Sizes,
    /// Multiplies the sizes, which are then rounded down.
    scale_factor: Option<f64>,
    #[arg(default)]
    mode: Mode,
    /// Whether the centres of the corner pixels stay in place, rather than their outer edges.
    #[arg(default)]
    align_corners: bool,
    /// Whether the filter widens when shrinking, so that every pixel counts.
    #[arg(default)]
    antialias: bool,
}

/// Resizing.
#[ops(gives = Same)]
impl Tensor {
    /// Resizes the axes after `[batch, channels]`.
    #[op(name = "interpolate", ggml = "UPSCALE", gives = Promoted)]
    fn interpolate_as(&self, #[arg(options)] options: InterpolateOptions) -> Result<Self> {
        let InterpolateOptions { size, scale_factor, mode, align_corners, antialias } = options;
        ensure!(size.is_empty() != scale_factor.is_none(), InvalidArgument, "{OP}: give either size or scaleFactor");
        let scaled = |factor| self.shape().iter().skip(2).map(|&size| (size as f64 * factor) as usize).collect();
        let filter = match mode {
            Mode::Nearest => Filter::Nearest,
            Mode::Linear | Mode::Bilinear | Mode::Trilinear => Filter::Linear,
            Mode::Bicubic => Filter::Cubic,
            Mode::Lanczos => Filter::Lanczos,
        };
        let size: Vec<_> = scale_factor.map_or(size.into(), scaled);
        self.interpolate(&size, graph::InterpolateOptions { filter, align_corners, antialias })
    }

    /// Resizes the axes after `[batch, channels]`. `size` has a length for each, or one for all.
    pub fn interpolate(&self, size: &[usize], options: graph::InterpolateOptions) -> Result<Self> {
        let (shape, is_nearest) = (self.shape(), options.filter == Filter::Nearest);
        ensure!(
            self.rank() > 2 && !shape[2..].contains(&0) && !size.is_empty(),
            InvalidArgument,
            "{OP}: the input must be [batch, channels] and axes that are not empty, with a size for them, not {shape:?}"
        );
        ensure!(
            !is_nearest || !(options.align_corners || options.antialias),
            InvalidArgument,
            "{OP}: alignCorners and antialias need a linear or cubic mode"
        );
        ensure!(
            options.antialias || options.filter != Filter::Lanczos,
            InvalidArgument,
            "{OP}: lanczos needs antialias"
        );
        let mut x = self.clone();
        let mut steps: Vec<_> = (2..self.rank()).zip(per_axis(OP, "size", size, self.rank() - 2, 1)?).collect();
        // An inner axis is the dearest to resize, so it goes when the tensor is at its smallest.
        sort_by_key(&mut steps, &|&(axis, len)| if len < shape[axis] { axis as u64 } else { !(axis as u64) });
        for (axis, len) in steps {
            x = x.resampled(axis, len, options)?;
        }
        if is_nearest { Ok(x) } else { x.as_type(OP, float_type(self.dtype())) }
    }

    /// One axis of `interpolate`, as `f32` unless it takes the nearest.
    pub(crate) fn resampled(&self, axis: usize, len: usize, options: graph::InterpolateOptions) -> Result<Self> {
        let dtype = if options.filter == Filter::Nearest { plain_type(self.dtype()) } else { DType::F32 };
        self.runtime().apply(
            OP,
            Primitive::Resample(Resampling { axis, options }),
            &[self],
            &self.shape_with(axis, len),
            dtype,
        )
    }

    /// The mean of each cell of a grid of `outputSize` over `[batch, channels, length]`.
    #[op(gives = Float)]
    pub fn adaptive_avg_pool1d(&self, #[arg(from = Sizes)] output_size: &[usize]) -> Result<Self> {
        self.adaptive_pool("adaptiveAvgPool1d", 1, output_size, Fold::Sum)
    }

    /// The mean of each cell of a grid of `outputSize` over `[batch, channels, height, width]`.
    #[op(gives = Float)]
    pub fn adaptive_avg_pool2d(&self, #[arg(from = Sizes)] output_size: &[usize]) -> Result<Self> {
        self.adaptive_pool("adaptiveAvgPool2d", 2, output_size, Fold::Sum)
    }

    /// The largest value of each cell of a grid of `outputSize` over `[batch, channels, length]`.
    #[op]
    pub fn adaptive_max_pool1d(&self, #[arg(from = Sizes)] output_size: &[usize]) -> Result<Self> {
        self.adaptive_pool("adaptiveMaxPool1d", 1, output_size, Fold::Max)
    }

    /// The largest value of each cell of a grid of `outputSize` over `[batch, channels, height, width]`.
    #[op]
    pub fn adaptive_max_pool2d(&self, #[arg(from = Sizes)] output_size: &[usize]) -> Result<Self> {
        self.adaptive_pool("adaptiveMaxPool2d", 2, output_size, Fold::Max)
    }

    fn adaptive_pool(&self, op: &'static str, axes: usize, size: &[usize], fold: Fold) -> Result<Self> {
        let (shape, first) = (self.shape(), self.rank().saturating_sub(axes));
        ensure!(
            (1..=2).contains(&first) && !shape[first..].contains(&0) && !size.is_empty(),
            InvalidArgument,
            "{op}: the input must be [batch, channels] and {axes} more axes that are not empty, with a size for them, not {shape:?}"
        );
        let mut x = if fold == Fold::Max { self.clone() } else { self.as_type(op, DType::F32)? };
        for (axis, len) in (first..self.rank()).zip(per_axis(op, "outputSize", size, axes, 1)?).rev() {
            let (size, is_even) = (shape[axis] as i64, shape[axis].is_multiple_of(len));
            let taps = shape[axis].div_ceil(len) + usize::from(!is_even);
            let bound = |cell: Expr, up: i64| (cell.cast(DType::I64) * size + up).combine(Binary::FloorDiv, len as i64);
            let (start, end) = (bound(Expr::Coordinate(0), 0), bound(Expr::Coordinate(0) + 1, len as i64 - 1));
            let (tap, mut windows) = (start.clone() + Expr::Coordinate(1), x.shape_with(axis, len));
            windows.insert(axis + 1, taps);
            // Cells of unequal lengths repeat their last value.
            if !is_even {
                let indices =
                    self.runtime().tabulate(op, &[len, taps], DType::I32, tap.clone().min(end.clone() - 1))?;
                x = x.pick(op, axis, &indices.along(op, axis, &x.shape_with(axis, indices.len()))?, false)?;
            }
            let cells = x.reshaped(&windows)?;
            x = if fold == Fold::Max {
                cells.found_at(op, axis + 1, &cells.argmax(axis as isize + 1)?.raised(axis + 1), false)?.values
            } else {
                let share = tap.below(end.clone()).select(Expr::from(1.0) / (end - start).cast(DType::F32), 0);
                let shares = self.runtime().tabulate(
                    op,
                    &[&[len, taps], &vec![1; shape.len() - axis - 1][..]].concat(),
                    DType::F32,
                    share,
                )?;
                let terms = floats(op, [&cells, &shares], &|[x, share]| share.clone().equals(0).select(0, x * share))?;
                terms.sum(&[axis as isize + 1], false)?
            };
        }
        if fold == Fold::Max { Ok(x) } else { x.as_float_of(op, self) }
    }
}
