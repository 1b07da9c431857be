//! Resizes one axis, with its places in whole numbers so that they are exact.

use super::View;
use crate::backend::webgpu::compile::Scalar;
use crate::backend::webgpu::shader_file::shader;
use crate::error::{Result, ensure};
use crate::graph::{Filter, Resampling, Type};

/// The parameter of Keys' cubic filter as PyTorch sets it: Pillow's with antialiasing, and OpenCV's without.
const PILLOW_SHARPNESS: f32 = -0.5;
const OPENCV_SHARPNESS: f32 = -0.75;

fn greatest_common_divisor(a: u64, b: u64) -> u64 {
    if b == 0 { a } else { greatest_common_divisor(b, a % b) }
}

impl View {
    pub fn resample(&self, Resampling { axis, options }: Resampling, Type { shape, dtype }: &Type) -> Result<Self> {
        let (size, len) = (self.shape[axis], shape[axis]);
        let (from, to, is_nearest) = (size as u64, len as u64, options.filter == Filter::Nearest);
        let (from, to) = if options.align_corners { (from - 1, (to - 1).max(1)) } else { (from, to) };
        let common = greatest_common_divisor(from, to);
        let (step, unit) = (2 * from / common, 2 * to / common);
        let origin = if is_nearest || options.align_corners { unit } else { (step + unit) / 2 };
        ensure!(
            step * len as u64 + origin <= u32::MAX.into(),
            Unsupported,
            "{}: the ratio of {size} to {len} is too fine for 32-bit arithmetic; resize in pieces",
            self.name()
        );

        let widening = if options.antialias { (from as f32 / to as f32).max(1.0) } else { 1.0 };
        let radius = if options.filter == Filter::Cubic { 2.0 } else { 1.0 };
        (self.kernel().input_as("x", self, Scalar::of(*dtype)).reread(!is_nearest || len > size))
            .flag("NEAREST", is_nearest)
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
            .param("sharpness", if options.antialias { PILLOW_SHARPNESS } else { OPENCV_SHARPNESS })
            .indexed(shader!("kernels/resample"), shape, *dtype)
    }
}
