//! Resizes one axis, with its places in whole numbers so that they are exact.

use super::View;
use crate::backend::webgpu::compile::Scalar;
use crate::backend::webgpu::shader_file::shader;
use crate::error::{Result, ensure};
use crate::graph::{Filter, Resampling, Taps, Type};

impl View {
    pub fn resample(&self, resampling: Resampling, Type { shape, dtype }: &Type) -> Result<Self> {
        let Resampling { axis, options } = resampling;
        let (size, len, is_nearest) = (self.shape[axis], shape[axis], options.filter == Filter::Nearest);
        let Taps { step, origin, unit, reach, narrowing, sharpness } = resampling.taps(size, len);
        ensure!(
            step * len as u64 + origin <= u32::MAX.into(),
            Unsupported,
            "{}: the ratio of {size} to {len} is too fine for 32-bit arithmetic; resize in pieces",
            self.name()
        );

        // The sizes are constants, since each value's address takes several divisions.
        (self.kernel().input_as("x", self, Scalar::of(*dtype)).reread(!is_nearest || len > size))
            .flag("NEAREST", is_nearest)
            .flag("CUBIC", options.filter == Filter::Cubic)
            .flag("LANCZOS", options.filter == Filter::Lanczos)
            .flag("ANTIALIAS", options.antialias)
            .flag("VEC4S", self.inner_len(axis).is_multiple_of(4))
            .constant("SIZE", size)
            .constant("LEN", len.max(1))
            .constant("INNER", self.inner_len(axis).max(1))
            .constant("STEP", step as usize)
            .constant("UNIT", (unit as usize).max(1))
            .constant("ORIGIN", origin as usize)
            .constant("REACH", reach as usize)
            .param("narrowing", narrowing)
            .param("sharpness", sharpness)
            .indexed(shader!("kernels/resample"), shape, *dtype)
    }
}
