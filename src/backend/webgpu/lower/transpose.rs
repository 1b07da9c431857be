//! Copies a view whose memory runs across its rows.

use super::View;
use super::lines::SECTOR_LEN;
use crate::backend::webgpu::compile::{Grid, Scalar};
use crate::backend::webgpu::shader_file::shader;
use crate::error::Result;
use crate::graph::Layout;

/// Less than this stays in a multiprocessor's cache, where the order of loads matters little.
const LEAST_LEN: usize = 1 << 14;
/// The threads down a tile: their `vec4`s are one cache line.
const MOST_DOWN: usize = 8;

impl View {
    /// The same values, for a kernel that goes through them in order. If each of its loads would then use a sliver of
    /// a cache line, they are a dense copy made in tiles, into whose stores elementwise ops fuse.
    pub fn coalesced(&self) -> Result<Self> {
        let mut runs = self.collapsed();
        let Some(dense) = runs.iter().position(|&(_, stride)| stride == 1) else { return Ok(self.clone()) };
        let (height, width) = (runs[dense].0, runs[..dense].iter().map(|(size, _)| size).product::<usize>());
        let is_plain = self.scalar() != Scalar::Long && !self.dtype().is_quantized() && !self.is_segmented();
        if !is_plain || self.repeats() || width < SECTOR_LEN || self.len() < LEAST_LEN {
            return Ok(self.clone());
        }
        runs[..=dense].rotate_right(1);
        let (shape, strides) = runs.into_iter().rev().unzip();
        let source = self.with_layout(Layout { shape, strides, offset: self.offset });

        let down = height.div_ceil(4).next_power_of_two().min(MOST_DOWN);
        let (bands, across) = (height.div_ceil(4 * down), width.div_ceil(4));
        let items = self.len() / (height * width) * bands * across * down;
        (self.kernel().input_as("x", &source, self.scalar()))
            .constant("DOWN", down)
            .flag("VEC4S", width.is_multiple_of(4))
            .param("height", height)
            .param("width", width)
            .param("bands", bands)
            .param("across", across)
            .param("items", items)
            .launch(shader!("kernels/transpose"), Grid::each(items), &self.shape, self.dtype())
    }
}
