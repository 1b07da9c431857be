//! Fourier transforms of lines that fit a workgroup's memory.

use super::View;
use crate::DType;
use crate::backend::roots_of_unity;
use crate::backend::webgpu::compile::Grid;
use crate::backend::webgpu::shader_file::shader;
use crate::error::Result;
use crate::graph::Transform;

/// The levels of butterflies that a thread does on the values that it holds.
const PASS_LEVELS: usize = 3;

impl View {
    pub fn fourier(&self, transform: Transform, shape: &[usize]) -> Result<Self> {
        let is_real = transform == Transform::Real;
        let len = shape[shape.len() - 2] - usize::from(is_real);
        let (rows, levels) = (self.len() / (2 * len), len.ilog2() as usize);
        let passes = levels.div_ceil(PASS_LEVELS);
        let roots = roots_of_unity(2 * len).into_iter().flatten().map(|part| part.to_bits() as i32);
        let grid = Grid::each((rows * len) >> PASS_LEVELS).with_work(self.len() as u64 * levels as u64);
        (self.kernel().input("x", &self.reshape(&[rows, 2 * len])?))
            .int_input("roots", &self.lowering.table(roots.collect()))
            .constant("LEN", len)
            .constant("PASSES", passes)
            .constant("FIRST_LEVELS", levels - PASS_LEVELS * (passes - 1))
            .flag("REAL", is_real)
            .param("rows", rows)
            .param("direction", if transform == Transform::Inverse { -1f32 } else { 1f32 })
            .launch(shader!("kernels/fourier"), grid, shape, DType::F32)
    }
}
