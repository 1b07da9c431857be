//! The register-tiled matrix product, and the choice of its tile. No size depends on the subgroup size.

use crate::error::Result;
use crate::graph::{Grid, broadcast_shapes, shader};
use crate::{DType, Tensor};

/// How far a workgroup steps along the shared axis between barriers: one run of a block type.
const DEPTH: usize = 16;

/// The outputs of one workgroup. Both fields are for rows, then columns.
#[derive(Clone, Copy, Debug, PartialEq)]
struct Tile {
    threads: [usize; 2],
    /// What each thread owns.
    quads: [usize; 2],
}

impl Tile {
    const TALL: Self = Self { threads: [16, 8], quads: [2, 2] };
    const WIDE: Self = Self { threads: [8, 16], quads: [2, 2] };
    const SQUARE: Self = Self { threads: [8, 16], quads: [2, 1] };
    const LOW: Self = Self { threads: [8, 16], quads: [1, 1] };
    const LOWEST: Self = Self { threads: [4, 16], quads: [1, 1] };

    fn rows(&self) -> usize {
        self.threads[0] * self.quads[0] * 4
    }

    fn columns(&self) -> usize {
        self.threads[1] * self.quads[1] * 4
    }

    fn thread_count(&self) -> usize {
        self.threads[0] * self.threads[1]
    }

    /// Each line of a staged tile has one spare quad, so that threads on different lines use different banks.
    fn scratch_quads(&self) -> usize {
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
        match rows {
            // Each thread then decodes one run.
            _ if blocks && fills(Self::WIDE) => Self::WIDE,
            _ if !blocks && fills(Self::TALL) && is_busy(Self::TALL) => Self::TALL,
            0..=16 => Self::LOWEST,
            17..=32 => Self::LOW,
            _ => Self::SQUARE,
        }
    }
}

/// Into how many parts to cut the shared axis, when there are too few tiles to fill a GPU.
fn choose_splits(tiles: usize, depth: usize) -> usize {
    let splits = (2 * Grid::BUSY_GROUPS / tiles.max(1)).min(depth / 128).clamp(1, 16);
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

    let (batches, len) =
        (batch.iter().product::<usize>(), shape.iter().fold(1usize, |len, &it| len.saturating_mul(it)));
    let tile = Tile::choose(batches, rows, columns, blocks);
    let [row_tiles, column_tiles] = tile.counts(rows, columns);
    let tiles = batches.saturating_mul(row_tiles).saturating_mul(column_tiles);
    let splits = choose_splits(tiles, depth);
    let (a_quads, b_quads) = (tile.rows() * DEPTH / 4, tile.columns() * DEPTH / if blocks { 16 } else { 4 });

    let op = runtime.op(name).input("a", if a_along_depth { &a } else { &a_turned }).reread(!inline[0]);
    let op = op.input("b", if b_along_depth { &b_turned } else { &b }).reread(!inline[1]);
    let op = op
        .flag("A_ALONG_DEPTH", a_along_depth)
        .flag("A_TURNED", a_along_depth && tile == Tile::TALL)
        .flag("B_ALONG_DEPTH", b_along_depth)
        .flag("B_BLOCKS", blocks)
        .flag("RAGGED", !depth.is_multiple_of(DEPTH))
        .flag("QUADS", columns.is_multiple_of(4))
        .constant("DEPTH", DEPTH)
        // Unrolled, a large tile is faster; a small one is not worth the longer compile.
        .constant("COPIES", if tile.quads == [2, 2] { DEPTH / 4 } else { 1 })
        .constant("DEPTH_QUADS", DEPTH / 4)
        .constant("ROW_THREADS", tile.threads[0])
        .constant("COLUMN_THREADS", tile.threads[1])
        .constant("ROW_QUADS", tile.quads[0])
        .constant("COLUMN_QUADS", tile.quads[1])
        .constant("A_LOADS", a_quads.div_ceil(tile.thread_count()))
        .constant("B_LOADS", b_quads.div_ceil(tile.thread_count()))
        .param("height", rows)
        .param("width", columns)
        .param("depth", depth)
        .param("span", depth.div_ceil(splits).next_multiple_of(32))
        .param("batches", batches)
        .param("row_tiles", row_tiles)
        .param("column_tiles", column_tiles);
    let grid = Grid {
        work: len as u64 * depth as u64,
        ..Grid::new(tiles * splits, tile.thread_count()).with_scratch(tile.scratch_quads())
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
    use crate::graph::Capabilities;

    #[test]
    fn every_tile_fits_the_default_limits() {
        for (rows, columns) in (0..14).flat_map(|a| (0..14).map(move |b| ((1 << a) - 1, (1 << b) + 1))) {
            for tile in [false, true].map(|blocks| Tile::choose(1, rows, columns, blocks)) {
                assert!(tile.scratch_quads() * 16 <= Capabilities::default().max_workgroup_bytes, "{tile:?}");
                assert!(tile.thread_count() <= 256, "{tile:?}");
            }
        }
    }
}
