//! Draws a token from logits without sorting them.

use super::View;
use super::lines::Team;
use crate::DType;
use crate::backend::webgpu::compile::Grid;
use crate::backend::webgpu::shader_file::shader;
use crate::error::Result;

/// Logits are cut into this many buckets. Only the `k` buckets with the highest tops can hold the `k` highest logits.
const BUCKETS: usize = 1024;
/// As in `sample_tops.wgsl`.
const THREADS_A_BUCKET: usize = 8;

impl View {
    pub fn sample(&self, settings: &Self, step: &Self) -> Result<Self> {
        let rows = self.row_count();
        let start = || {
            let kernel = self.kernel().input("logits", self).reread(true).param("width", self.width());
            kernel.constant("BUCKETS", BUCKETS).param("bucket_vec4s", self.width().div_ceil(4 * BUCKETS))
        };
        let grid = Grid::each(rows.saturating_mul(BUCKETS * THREADS_A_BUCKET));
        let tops = start().launch(shader!("kernels/sample_tops"), grid, &[rows, BUCKETS], DType::I32)?;
        let draw = start().int_input("tops", &tops).input("settings", settings).int_input("step", step);
        let draw = draw.param("has_own_step", usize::from(step.rank() > 1));
        let (draw, grid) = Team { lanes: Grid::MAX_THREADS, are_columns: false }.declare(draw, rows);
        draw.launch(shader!("kernels/sample"), grid, &[rows], DType::I32)
    }
}
