//! The register-tiled matrix product, and the choice of its tile. No size depends on the subgroup size.

use super::View;
use crate::DType;
use crate::backend::webgpu::compile::Grid;
use crate::backend::webgpu::shader_file::shader;
use crate::error::Result;
use crate::graph::broadcast_shapes;

/// How far a workgroup steps along the shared axis between barriers: one run of a block type.
const DEPTH: usize = 16;
/// A split starts on a whole chunk of every block type.
const SPLIT_ALIGNMENT: usize = 32;
/// A shallower split, or one more, would cost more to add up than it saves. Measured on an H100.
const MIN_SPLIT_DEPTH: usize = 128;
const MAX_SPLITS: usize = 16;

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

    /// The largest tile that is not mostly padding. All fit WebGPU's default limits.
    fn choose(batches: usize, rows: usize, columns: usize, blocks: bool) -> Self {
        let fills = |tile: Self| rows > tile.rows() / 2 && columns > tile.columns() / 2;
        let is_busy = |tile: Self| {
            let [down, across] = tile.counts(rows, columns);
            batches.saturating_mul(down).saturating_mul(across) >= Grid::BUSY_GROUPS
        };
        if blocks && fills(Self::WIDE) {
            // Each thread then decodes one run.
            Self::WIDE
        } else if !blocks && fills(Self::TALL) && is_busy(Self::TALL) {
            Self::TALL
        } else {
            [Self::LOWEST, Self::LOW].into_iter().find(|tile| rows <= tile.rows()).unwrap_or(Self::SQUARE)
        }
    }
}

/// Into how many parts to cut the shared axis, when there are too few tiles to fill a GPU.
fn choose_splits(tiles: usize, depth: usize) -> usize {
    let splits = (2 * Grid::BUSY_GROUPS / tiles.max(1)).min(depth / MIN_SPLIT_DEPTH).clamp(1, MAX_SPLITS);
    1 << splits.ilog2()
}

/// The float kernel of [`product`](super::matmul::product).
pub(super) fn tiled_product(a: &View, b: &View, dtype: DType, inline_b: bool) -> Result<View> {
    let (name, depth, columns) = (a.name(), a.width(), b.width());
    let batch = broadcast_shapes(name, a.outer_shape(2), b.outer_shape(2))?;
    let shape = [&batch[..], &[a.shape[a.rank() - 2], columns]].concat();
    // Batches that share `b` are just more rows.
    let folded = a.reshaped(&[a.row_count(), depth]).filter(|_| b.rank() == 2).map(|layout| a.with_layout(layout));
    let (a, batch) = folded.as_ref().map_or((a, &batch[..]), |folded| (folded, &[]));
    let rows = a.shape[a.rank() - 2];
    let (a, b) = (a.expand(&[batch, &[rows, depth]].concat())?, b.expand(&[batch, &[depth, columns]].concat())?);

    // Each side is loaded along whichever of its axes is dense.
    let (a_transposed, b_transposed) = (a.transpose(), b.transpose());
    let is_dense = |x: &View| x.stride_from_end(0) == 1;
    let (a_along_depth, b_along_depth) = (is_dense(&a) || !is_dense(&a_transposed), is_dense(&b_transposed));
    let blocks = b_along_depth && b_transposed.window.has_whole_block_rows();

    let (batches, len) =
        (batch.iter().product::<usize>(), shape.iter().fold(1usize, |len, &it| len.saturating_mul(it)));
    let tile = Tile::choose(batches, rows, columns, blocks);
    let [row_tiles, column_tiles] = tile.counts(rows, columns);
    let tiles = batches.saturating_mul(row_tiles).saturating_mul(column_tiles);
    let splits = choose_splits(tiles, depth);
    let (a_vec4s, b_vec4s) = (tile.rows() * DEPTH / 4, tile.columns() * DEPTH / if blocks { DEPTH } else { 4 });

    let kernel = (a.kernel().input("a", if a_along_depth { &a } else { &a_transposed }).reread(true))
        .input("b", if b_along_depth { &b_transposed } else { &b })
        .reread(!inline_b)
        .flag("A_ALONG_DEPTH", a_along_depth)
        .flag("A_TRANSPOSED", a_along_depth && tile == Tile::TALL)
        .flag("B_ALONG_DEPTH", b_along_depth)
        .flag("B_BLOCKS", blocks)
        .flag("RAGGED", !depth.is_multiple_of(DEPTH))
        .flag("VEC4S", columns.is_multiple_of(4))
        .constant("DEPTH", DEPTH)
        // Unrolled, a large tile is faster; a small one is not worth the longer compile.
        .constant("COPIES", if tile.vec4s == [2, 2] { DEPTH / 4 } else { 1 })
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
        .param("span", depth.div_ceil(splits).next_multiple_of(SPLIT_ALIGNMENT))
        .param("batches", batches)
        .param("row_tiles", row_tiles)
        .param("column_tiles", column_tiles);
    let grid = Grid::new(tiles * splits, tile.thread_count()).with_scratch(tile.scratch_vec4s());
    let grid = grid.with_work((len as u64).saturating_mul(depth as u64));
    if splits == 1 {
        return kernel.launch(shader!("kernels/matmul"), grid, &shape, dtype);
    }
    let parts = kernel.launch(shader!("kernels/matmul"), grid, &[splits, len], DType::F32)?;
    (parts.kernel().named("sumSplits").input("parts", &parts).reread(true))
        .constant("SPLITS", splits)
        .flag("VEC4S", len.is_multiple_of(4))
        .param("len", len)
        .indexed(shader!("kernels/sum_splits"), &shape, dtype)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::backend::Capabilities;

    #[test]
    fn every_tile_fits_the_default_limits() {
        for (rows, columns) in (0..14).flat_map(|a| (0..14).map(move |b| ((1 << a) - 1, (1 << b) + 1))) {
            for tile in [false, true].map(|blocks| Tile::choose(1, rows, columns, blocks)) {
                assert!(tile.scratch_vec4s() * 16 <= Capabilities::default().max_workgroup_bytes, "{tile:?}");
                assert!(tile.thread_count() <= 256, "{tile:?}");
            }
        }
    }
}
