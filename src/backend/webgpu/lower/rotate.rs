//! Rotary position encoding.

use std::f64::consts::TAU;

use super::View;
use crate::DType;
use crate::backend::webgpu::shader_file::shader;
use crate::error::Result;
use crate::graph::Rotation;

impl View {
    pub fn rotate(&self, positions: &Self, rotation: &Rotation, dtype: DType) -> Result<Self> {
        // Revolutions a position, as a fraction of 32 bits and 16 more: the shader's product then wraps round exactly.
        let fractions = rotation.frequencies.iter().map(|frequency| (frequency.0 / TAU).fract() * 2f64.powi(32));
        let rates = fractions.flat_map(|rate| [rate as u32 as i32, (rate.fract() * 2f64.powi(16)) as i32]);
        let dims = 2 * rotation.frequencies.len();
        (self.kernel().input("x", self).int_input("positions", positions))
            .int_input("rates", &self.lowering.table(rates.collect()))
            .constant("WIDTH", self.width().max(1))
            .constant("DIMS", dims)
            .flag("INTERLEAVED", rotation.interleaved)
            .flag("VEC4S", self.width().is_multiple_of(4) && dims.is_multiple_of(8))
            .param("magnitude", rotation.magnitude.0 as f32)
            .indexed(shader!("kernels/rope"), &self.shape, dtype)
    }
}
