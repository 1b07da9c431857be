//! Cuts the shared axis of a product that has too few outputs to fill a GPU, and adds up the parts.

use super::View;
use super::builder::Builder;
use crate::DType;
use crate::backend::webgpu::compile::Grid;
use crate::backend::webgpu::shader_file::{Shader, shader};
use crate::error::Result;
use crate::graph::Fold;

#[derive(Clone, Copy, Debug)]
pub(super) struct Splits {
    pub count: usize,
    /// The depth of each.
    span: usize,
}

impl Splits {
    /// Up to this many parts are added in a kernel that can run inside its consumer's loads.
    pub const MAX_FUSED: usize = 16;

    /// At most `wanted` parts, each at least `least` deep and starting on a multiple of `alignment`.
    pub fn new(depth: usize, wanted: usize, least: usize, alignment: usize) -> Self {
        let span = depth.max(1).div_ceil(wanted.min(depth / least).max(1)).next_multiple_of(alignment);
        Self { count: depth.max(1).div_ceil(span), span }
    }

    /// Launches a kernel that stores each part's result after the last one's. The grid is for all parts.
    pub fn launch(
        self,
        kernel: Builder,
        shader: &'static Shader,
        grid: Grid,
        shape: &[usize],
        dtype: DType,
    ) -> Result<View> {
        let kernel = kernel.param("span", self.span);
        if self.count == 1 {
            return kernel.launch(shader, grid, shape, dtype);
        }
        let len = shape.iter().product();
        let parts = kernel.launch(shader, grid, &[self.count, len], DType::F32)?;
        if self.count > Self::MAX_FUSED {
            return parts.transpose().fold_rows(Fold::Sum, dtype)?.reshape(shape);
        }
        (parts.kernel().named("sumSplits").input("parts", &parts).reread(true))
            .constant("LOADS", self.count.next_power_of_two().max(4))
            .param("splits", self.count)
            .flag("VEC4S", len.is_multiple_of(4))
            .param("len", len)
            .indexed(shader!("kernels/sum_splits"), shape, dtype)
    }
}
