//! Resizes the axes after `[batch, channels]`, one axis at a time.

use weftml_macros::{Options, ops};

use super::argument::{Sizes, choices};
use super::operands::{float_type, plain_type};
use super::window::per_axis;
use crate::error::{Result, ensure};
use crate::graph::{self, Filter, Primitive, Resampling};
use crate::{DType, Tensor};

const OP: &str = "interpolate";

choices!(Mode { Nearest = "nearest", Linear = "linear", Bilinear = "bilinear", Trilinear = "trilinear", Bicubic = "bicubic" });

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
#[ops]
impl Tensor {
    /// Resizes the axes after `[batch, channels]`.
    #[op(name = "interpolate", ggml = "UPSCALE")]
    fn interpolate_as(&self, #[arg(options)] options: InterpolateOptions) -> Result<Self> {
        let InterpolateOptions { size, scale_factor, mode, align_corners, antialias } = options;
        ensure!(size.is_empty() != scale_factor.is_none(), InvalidArgument, "{OP}: give either size or scaleFactor");
        let scaled = |factor| self.shape().iter().skip(2).map(|&size| (size as f64 * factor) as usize).collect();
        let filter = match mode {
            Mode::Nearest => Filter::Nearest,
            Mode::Linear | Mode::Bilinear | Mode::Trilinear => Filter::Linear,
            Mode::Bicubic => Filter::Cubic,
        };
        let size: Vec<_> = scale_factor.map_or(size.into(), scaled);
        self.interpolate(&size, graph::InterpolateOptions { filter, align_corners, antialias })
    }

    /// Resizes the axes after `[batch, channels]`. `size` has a length for each, or one for all.
    pub fn interpolate(&self, size: &[usize], options: graph::InterpolateOptions) -> Result<Self> {
        let (mut shape, is_nearest) = (self.shape().to_vec(), options.filter == Filter::Nearest);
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
        let (mut x, dtype) = (self.clone(), if is_nearest { plain_type(self.dtype()) } else { DType::F32 });
        let mut steps: Vec<_> = (2..self.rank()).zip(per_axis(OP, "size", size, self.rank() - 2, 1)?).collect();
        // An inner axis is the dearest to resize, so it goes when the tensor is at its smallest.
        steps.sort_by_key(|&(axis, len)| if len < shape[axis] { axis } else { usize::MAX - axis });
        for (axis, len) in steps {
            shape[axis] = len;
            x = self.runtime().apply(OP, Primitive::Resample(Resampling { axis, options }), &[&x], &shape, dtype)?;
        }
        if is_nearest { Ok(x) } else { x.as_type(OP, float_type(self.dtype())) }
    }
}
