//! Products that are too small or too thin to fill a tile.

use super::View;
use super::matmul::Factors;
use super::splits::Splits;
use crate::backend::webgpu::compile::Grid;
use crate::backend::webgpu::shader_file::shader;
use crate::error::Result;

/// With so few columns or so little depth, a value is not used often enough to be worth staging.
const MAX_NARROW: usize = 16;
/// The rows of one thread.
const ROWS: usize = 4;
/// A shallower split would store more sums than it loads factors.
const MIN_SPLIT_DEPTH: usize = 64;

impl Factors {
    pub fn are_narrow(&self) -> bool {
        !self.b.dtype().is_quantized() && (self.columns.min(self.depth) <= MAX_NARROW || self.rows <= 2 * ROWS)
    }

    pub fn narrow(&self) -> Result<View> {
        let &Self { batches, rows, depth, columns, .. } = self;
        let thread_rows = rows.clamp(1, ROWS);
        let (row_tiles, column_tiles) = (rows.div_ceil(thread_rows), columns.div_ceil(4));
        let threads = batches.saturating_mul(row_tiles).saturating_mul(column_tiles);
        let splits = Splits::new(depth, Grid::BUSY_THREADS / 2 / threads.max(1), MIN_SPLIT_DEPTH, 4);
        let kernel = (self.kernel().constant("ROWS", thread_rows).flag("RAGGED", !depth.is_multiple_of(4)))
            .param("height", rows)
            .param("width", columns)
            .param("depth", depth)
            .param("batches", batches)
            .param("row_tiles", row_tiles)
            .param("column_tiles", column_tiles)
            .param("items", threads * splits.count);
        let work = (threads as u64).saturating_mul((4 * thread_rows) as u64 * depth as u64);
        let grid = Grid::each(threads * splits.count).with_work(work);
        splits.launch(kernel, shader!("kernels/matmul_narrow"), grid, &self.result.shape, self.result.dtype)
    }
}
