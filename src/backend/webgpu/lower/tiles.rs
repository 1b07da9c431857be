//! The register-tiled matrix product, and the choice of its tile. No size depends on the subgroup size.

use super::View;
use super::builder::Builder;
use super::matmul::Factors;
use super::splits::Splits;
use crate::backend::webgpu::compile::Grid;
use crate::backend::webgpu::shader_file::shader;
use crate::error::Result;
use crate::graph::Type;

/// How far a workgroup steps along the shared axis between barriers: one run of a block type.
const DEPTH: usize = 16;
/// A split starts on a whole chunk of every block type.
const SPLIT_ALIGNMENT: usize = 32;
/// A shallower split would cost more to add up than it saves. Measured on an H100.
const MIN_SPLIT_DEPTH: usize = 128;
/// About the sums that an H100's registers hold at once: three of the largest tiles for each multiprocessor.
const RESIDENT_OUTPUTS: usize = 3 << 20;

/// The outputs of one workgroup. Both fields are for rows, then columns.
#[derive(Clone, Copy, Debug, PartialEq)]
struct Tile {
    threads: [usize; 2],
    /// What each thread owns.
    vec4s: [usize; 2],
}

impl Tile {
    const TALL: Self = Self { threads: [16, 8], vec4s: [2, 2] };
    const WIDE: Self = Self { threads: [8, 16], vec4s: [2, 2] };
    const SQUARE: Self = Self { threads: [8, 16], vec4s: [2, 1] };
    const THIN: Self = Self { threads: [4, 16], vec4s: [2, 2] };
    const FLAT: Self = Self { threads: [4, 32], vec4s: [2, 1] };
    const LOW: Self = Self { threads: [8, 16], vec4s: [1, 1] };
    const LOWEST: Self = Self { threads: [4, 16], vec4s: [1, 1] };

    fn rows(&self) -> usize {
        self.threads[0] * self.vec4s[0] * 4
    }

    fn columns(&self) -> usize {
        self.threads[1] * self.vec4s[1] * 4
    }

    fn thread_count(&self) -> usize {
        self.threads[0] * self.threads[1]
    }

    /// Each line of a staged tile has one spare vec4, so that threads on different lines use different banks.
    fn scratch_vec4s(&self) -> usize {
        DEPTH * (self.rows() / 4 + 1 + self.columns() / 4 + 1)
    }

    /// How many cover each matrix of the result, down and across.
    fn counts(&self, rows: usize, columns: usize) -> [usize; 2] {
        [rows.div_ceil(self.rows()), columns.div_ceil(self.columns())]
    }

    /// The largest tile that is not mostly padding, and of which there are enough. All fit WebGPU's default limits.
    fn choose(Tiling { batches, rows, depth, columns, blocks, .. }: Tiling) -> Self {
        let all = [Self::TALL, Self::WIDE, Self::SQUARE, Self::FLAT, Self::LOW, Self::LOWEST, Self::THIN];
        // The share of the peak that each reaches on an H100. With a block type, each thread of the wide one decodes a run.
        let speeds =
            if blocks { [0.8, 1.0, 0.85, 0.85, 0.7, 0.55, 0.7] } else { [1.0, 0.95, 0.8, 0.7, 0.6, 0.45, 0.8] };
        let cost = |&(tile, speed): &(Self, f64)| {
            let [down, across] = tile.counts(rows, columns);
            let tiles = batches as f64 * down as f64 * across as f64;
            let groups = tiles * (depth / (4 * MIN_SPLIT_DEPTH)).max(1) as f64;
            let idle = (Grid::BUSY_GROUPS as f64 / groups).max(1.0);
            tiles * (tile.rows() * tile.columns()) as f64 * idle / speed
        };
        all.into_iter().zip(speeds).min_by(|a, b| cost(a).total_cmp(&cost(b))).map_or(Self::TALL, |(tile, _)| tile)
    }
}

/// What the choice of a tile depends on.
#[derive(Clone, Copy)]
pub(super) struct Tiling {
    pub batches: usize,
    pub rows: usize,
    pub depth: usize,
    pub columns: usize,
    pub a_along_depth: bool,
    /// Whether `b` is whole rows of a block type.
    pub blocks: bool,
}

impl Tiling {
    /// Finishes a kernel that has its inputs, and the flags that say how to load them.
    pub fn launch(self, kernel: Builder, result: &Type) -> Result<View> {
        let Self { batches, rows, depth, columns, a_along_depth, blocks } = self;
        let tile = Tile::choose(self);
        let [row_tiles, column_tiles] = tile.counts(rows, columns);
        let tiles = batches.saturating_mul(row_tiles).saturating_mul(column_tiles);
        let room = RESIDENT_OUTPUTS / (tile.rows() * tile.columns());
        let splits = Splits::new(depth, room / tiles.max(1), MIN_SPLIT_DEPTH, SPLIT_ALIGNMENT);
        let (a_vec4s, b_vec4s) = (tile.rows() * DEPTH / 4, tile.columns() * DEPTH / if blocks { DEPTH } else { 4 });

        let kernel = (kernel.flag("A_TRANSPOSED", a_along_depth && tile.rows() == tile.thread_count()))
            .flag("B_BLOCKS", blocks)
            .flag("RAGGED", !depth.is_multiple_of(DEPTH))
            .constant("DEPTH", DEPTH)
            .constant("DEPTH_VEC4S", DEPTH / 4)
            .constant("ROW_THREADS", tile.threads[0])
            .constant("COLUMN_THREADS", tile.threads[1])
            .constant("ROW_VEC4S", tile.vec4s[0])
            .constant("COLUMN_VEC4S", tile.vec4s[1])
            .constant("A_LOADS", a_vec4s.div_ceil(tile.thread_count()))
            .constant("B_LOADS", b_vec4s.div_ceil(tile.thread_count()))
            .param("height", rows)
            .param("width", columns)
            .param("depth", depth)
            .param("batches", batches)
            .param("row_tiles", row_tiles)
            .param("column_tiles", column_tiles);
        let work = [batches, rows, columns].iter().fold(depth as u64, |work, &size| work.saturating_mul(size as u64));
        let grid = Grid::new(tiles * splits.count, tile.thread_count()).with_scratch(tile.scratch_vec4s());
        splits.launch(kernel, shader!("kernels/matmul"), grid.with_work(work), &result.shape, result.dtype)
    }
}

impl Factors {
    pub fn tiled(&self) -> Result<View> {
        let &Self { batches, rows, depth, columns, .. } = self;
        let blocks = self.b_is_along_depth() && self.b.transpose().window.has_whole_block_rows();
        let tiling = Tiling { batches, rows, depth, columns, a_along_depth: self.a_is_along_depth(), blocks };
        tiling.launch(self.kernel().flag("PATCHES", false), &self.result)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::backend::Capabilities;

    #[test]
    fn every_tile_fits_the_default_limits() {
        for (rows, columns) in (0..14).flat_map(|a| (0..14).map(move |b| ((1 << a) - 1, (1 << b) + 1))) {
            let tiling = |blocks| Tiling { batches: 1, rows, depth: 64, columns, a_along_depth: true, blocks };
            for tile in [false, true].map(tiling).map(Tile::choose) {
                assert!(tile.scratch_vec4s() * 16 <= Capabilities::default().max_workgroup_bytes, "{tile:?}");
                assert!(tile.thread_count() <= 256, "{tile:?}");
            }
        }
    }
}
