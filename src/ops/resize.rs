//! Resizes the axes after `[batch, channels]`, one axis at a time.

use super::call::{Entry, entry};
use super::elementwise::{float_type, plain_type};
use super::window::per_axis;
use crate::error::{Result, ensure};
use crate::graph::{Scalar, shader};
use crate::{DType, Tensor};

pub(super) const OPS: &[Entry] = &[entry!("interpolate", |call| {
    use Filter::{Cubic, Linear, Nearest};
    let (x, mut size, factor) = (call.tensor("x")?, call.list("size")?, call.option::<f64>("scaleFactor")?);
    ensure!(size.is_empty() != factor.is_none(), InvalidArgument, "interpolate: give either size or scaleFactor");
    if let Some(factor) = factor {
        size = x.shape().iter().skip(2).map(|&size| (size as f64 * factor) as usize).collect();
    }
    let filters =
        [("nearest", Nearest), ("linear", Linear), ("bilinear", Linear), ("trilinear", Linear), ("bicubic", Cubic)];
    let (filter, align_corners) = (call.choice("mode", &filters)?, call.or("alignCorners", false)?);
    x.interpolate(&size, InterpolateOptions { filter, align_corners, antialias: call.or("antialias", false)? })
})];

/// How values between pixels are found.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Filter {
    /// The pixel at or before the place.
    #[default]
    Nearest,
    /// From two pixels along each axis.
    Linear,
    /// From four pixels along each axis.
    Cubic,
}

/// Settings for [`Tensor::interpolate`], which mean what they do in PyTorch.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct InterpolateOptions {
    /// The filter.
    pub filter: Filter,
    /// Whether the centres of the corner pixels stay in place, rather than their outer edges.
    pub align_corners: bool,
    /// Whether the filter widens when shrinking, so that every pixel counts.
    pub antialias: bool,
}

fn greatest_common_divisor(a: u64, b: u64) -> u64 {
    if b == 0 { a } else { greatest_common_divisor(b, a % b) }
}

const OP: &str = "interpolate";

impl Tensor {
    /// Resizes the axes after `[batch, channels]`. `size` has a length for each, or one for all.
    pub fn interpolate(&self, size: &[usize], options: InterpolateOptions) -> Result<Self> {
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
        let (mut x, lengths) = (self.clone(), per_axis(OP, "size", size, self.rank() - 2, 1)?);
        for (axis, len) in (2..self.rank()).zip(lengths).rev() {
            x = x.resample(axis, len, options)?;
        }
        if is_nearest { Ok(x) } else { x.as_type(OP, float_type(self.dtype())) }
    }

    fn resample(&self, axis: usize, len: usize, options: InterpolateOptions) -> Result<Self> {
        let (mut shape, size) = (self.shape().to_vec(), self.shape()[axis]);
        shape[axis] = len;
        let (from, to, is_nearest) = (size as u64, len as u64, options.filter == Filter::Nearest);
        let (from, to) = if options.align_corners { (from - 1, (to - 1).max(1)) } else { (from, to) };
        let common = greatest_common_divisor(from, to);
        let (step, unit) = (2 * from / common, 2 * to / common);
        let origin = if is_nearest || options.align_corners { unit } else { (step + unit) / 2 };
        ensure!(
            step * len as u64 + origin <= u32::MAX.into(),
            Unsupported,
            "{OP}: the ratio of {size} to {len} is too fine for 32-bit arithmetic; resize in pieces"
        );

        let widening = if options.antialias { (from as f32 / to as f32).max(1.0) } else { 1.0 };
        let radius = if options.filter == Filter::Cubic { 2.0 } else { 1.0 };
        let dtype = if is_nearest { plain_type(self.dtype()) } else { DType::F32 };
        let op = self.runtime().op(OP).input_as("x", self, Scalar::of(dtype)).reread(!is_nearest || len > size);
        op.flag("NEAREST", is_nearest)
            .flag("CUBIC", options.filter == Filter::Cubic)
            .flag("ANTIALIAS", options.antialias)
            .param("size", size)
            .param("len", len)
            .param("inner", shape[axis + 1..].iter().product::<usize>())
            .param("step", step as usize)
            .param("unit", unit as usize)
            .param("origin", origin as usize)
            .param("reach", (radius * widening).ceil() as i32)
            .param("narrowing", widening.recip())
            .param("sharpness", if options.antialias { -0.5f32 } else { -0.75 })
            .indexed(shader!("resample"), &shape, dtype)
    }
}
