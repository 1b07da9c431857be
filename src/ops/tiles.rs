//! The register-tiled matrix product, and the choice of its tile. No size depends on the subgroup size.

use crate::error::Result;
use crate::graph::{Capabilities, Grid, broadcast_shapes, shader};
use crate::{DType, Tensor};

const COLUMN_THREADS: usize = 16;

/// A workgroup computes `rows` by `columns` outputs, stepping `depth` along the shared axis.
#[derive(Clone, Copy, Debug)]
struct Tile {
    row_threads: usize,
    /// Quads of rows and of columns that each thread owns.
    row_quads: usize,
    column_quads: usize,
    depth: usize,
    /// With two stages, one is filled while the other is multiplied.
    stages: usize,
}

impl Tile {
    const fn new(row_threads: usize, row_quads: usize, column_quads: usize, depth: usize) -> Self {
        Self { row_threads, row_quads, column_quads, depth, stages: 1 }
    }

    fn rows(&self) -> usize {
        self.row_threads * self.row_quads * 4
    }

    fn columns(&self) -> usize {
        COLUMN_THREADS * self.column_quads * 4
    }

    fn threads(&self) -> usize {
        self.row_threads * COLUMN_THREADS
    }

    /// Each line of a staged tile has one spare quad, so that threads on different lines use different banks.
    fn scratch_quads(&self) -> usize {
        self.stages * self.depth * (self.rows() / 4 + 1 + self.columns() / 4 + 1)
    }

    /// The largest tile that fits the device and is not mostly padding.
    fn choose(rows: usize, columns: usize, is_half: bool, capabilities: &Capabilities) -> Self {
        const TILES: [Tile; 6] = [
            Tile::new(16, 2, 2, 32),
            Tile::new(16, 2, 2, 16),
            Tile::new(8, 2, 2, 16),
            Tile::new(8, 2, 1, 16),
            Tile::new(8, 1, 1, 32),
            Tile::new(4, 1, 1, 16),
        ];
        let fits = |tile: &Tile| tile.scratch_quads() * 16 <= capabilities.max_workgroup_bytes;
        let is_filled =
            |tile: &Tile| rows > tile.rows() / 2 && (tile.column_quads == 1 || columns > tile.columns() / 2);
        let tile = TILES.into_iter().find(|tile| fits(tile) && is_filled(tile)).unwrap_or(TILES[5]);
        // Halves are widened after their loads, which stalls unless other work lies between the two.
        if is_half && tile.depth == 32 { Self { depth: 16, stages: 2, ..tile } } else { tile }
    }
}

/// Into how many parts to cut the shared axis, when there are too few tiles to fill a GPU.
fn choose_splits(tiles: usize, depth: usize) -> usize {
    let splits = (Grid::BUSY_GROUPS / tiles.max(1)).min(depth / 256).clamp(1, 16);
    1 << splits.ilog2()
}

/// `a·b` for `[..., rows, depth]` and `[..., depth, columns]`. `inline` says, for each, whether the op that makes
/// it should run inside the tile loads, as a convolution's patches do.
pub(super) fn tiled_product(
    name: &'static str,
    a: &Tensor,
    b: &Tensor,
    dtype: DType,
    inline: [bool; 2],
) -> Result<Tensor> {
    let (runtime, depth, columns) = (a.runtime(), a.width(), b.width());
    let shape = [
        &broadcast_shapes(name, a.outer_shape(2), b.outer_shape(2))?,
        &a.shape()[a.rank() - 2..a.rank() - 1],
        &[columns],
    ];
    let shape = shape.concat();
    // Batches that share `b` are just more rows.
    let folded =
        a.window.layout.reshaped(&[a.row_count(), depth]).filter(|_| b.rank() == 2).map(|it| a.with_layout(it));
    let a = folded.as_ref().unwrap_or(a);
    let (batch, rows) = (broadcast_shapes(name, a.outer_shape(2), b.outer_shape(2))?, a.shape()[a.rank() - 2]);
    let a = a.broadcast(name, &[&batch[..], &[rows, depth]].concat())?;
    let b = b.broadcast(name, &[&batch[..], &[depth, columns]].concat())?;

    // Each side is loaded along whichever of its axes is dense.
    let (a_turned, b_turned) = (a.transpose(-1, -2)?, b.transpose(-1, -2)?);
    let is_dense = |x: &Tensor| x.window.layout.stride_from_end(0) == 1;
    let (a_along_depth, b_along_depth) = (is_dense(&a) || !is_dense(&a_turned), is_dense(&b_turned));
    let blocks = b_along_depth && b_turned.has_whole_block_rows();

    let tile = Tile::choose(rows, columns, matches!(b.dtype(), DType::F16 | DType::BF16), runtime.capabilities());
    let (row_tiles, column_tiles) = (rows.div_ceil(tile.rows()), columns.div_ceil(tile.columns()));
    let (batches, len) =
        (batch.iter().product::<usize>(), shape.iter().fold(1usize, |len, &it| len.saturating_mul(it)));
    let tiles = batches.saturating_mul(row_tiles).saturating_mul(column_tiles);
    let splits = choose_splits(tiles, depth);
    let (a_quads, b_quads) = (tile.rows() * tile.depth / 4, tile.columns() * tile.depth / if blocks { 16 } else { 4 });

    let op = runtime.op(name).input("a", if a_along_depth { &a } else { &a_turned }).reread(!inline[0]);
    let op = op.input("b", if b_along_depth { &b_turned } else { &b }).reread(!inline[1]);
    let op = op
        .flag("A_ALONG_DEPTH", a_along_depth)
        .flag("B_ALONG_DEPTH", b_along_depth)
        .flag("B_BLOCKS", blocks)
        .flag("RAGGED", !depth.is_multiple_of(tile.depth))
        .flag("QUADS", columns.is_multiple_of(4))
        .constant("DEPTH", tile.depth)
        .constant("UNROLL", if tile.stages > 1 { tile.depth / 4 } else { 1 })
        .constant("STAGES", tile.stages)
        .constant("DEPTH_QUADS", tile.depth / 4)
        .constant("ROW_THREADS", tile.row_threads)
        .constant("ROW_QUADS", tile.row_quads)
        .constant("COLUMN_QUADS", tile.column_quads)
        .constant("A_LOADS", a_quads.div_ceil(tile.threads()))
        .constant("B_LOADS", b_quads.div_ceil(tile.threads()))
        .param("height", rows)
        .param("width", columns)
        .param("depth", depth)
        .param("span", depth.div_ceil(splits).next_multiple_of(32))
        .param("batches", batches)
        .param("row_tiles", row_tiles)
        .param("column_tiles", column_tiles);
    let grid = Grid {
        work: len as u64 * depth as u64,
        ..Grid::new(tiles * splits, tile.threads()).with_scratch(tile.scratch_quads())
    };
    if splits == 1 {
        return op.kernel(shader!("matmul"), grid, &shape, dtype);
    }
    let parts = op.kernel(shader!("matmul"), grid, &[splits, len], DType::F32)?;
    let sum = runtime.op("sumSplits").input("parts", &parts).reread(true).constant("SPLITS", splits).param("len", len);
    sum.flag("QUADS", len.is_multiple_of(4)).indexed(shader!("sum_splits"), &shape, dtype)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_tile_fits_the_device() {
        for max_workgroup_bytes in [16 << 10, 32 << 10, 48 << 10] {
            let capabilities = Capabilities { max_workgroup_bytes, ..Capabilities::default() };
            for (rows, columns) in (0..14).flat_map(|a| (0..14).map(move |b| ((1 << a) - 1, (1 << b) + 1))) {
                let tile = Tile::choose(rows, columns, rows > columns, &capabilities);
                assert!(tile.scratch_quads() * 16 <= max_workgroup_bytes && tile.threads() <= 256, "{tile:?}");
            }
        }
    }
}
