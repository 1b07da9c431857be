//! Random numbers, each a function of its place, so that they fuse into their readers.

use super::View;
use crate::backend::webgpu::compile::Scalar;
use crate::backend::webgpu::shader_file::shader;
use crate::error::Result;
use crate::graph::Type;

impl View {
    pub fn random(&self, draw: u32, Type { shape, dtype }: &Type) -> Result<Self> {
        let kernel = self.kernel().input_as("key", self, Scalar::Unsigned).reread(true);
        kernel.param("draw", draw as usize).indexed(shader!("kernels/random"), shape, *dtype)
    }
}
