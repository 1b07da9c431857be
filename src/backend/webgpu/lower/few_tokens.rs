//! The product of a weight matrix with some tens of vectors: short prompts, answers that advance together, and experts.

use super::View;
use super::matvec::Experts;
use super::splits::Splits;
use crate::DType;
use crate::backend::webgpu::compile::Grid;
use crate::backend::webgpu::shader_file::shader;
use crate::error::Result;
use crate::graph::{Number, Type};

/// The tokens of a tile. Each has a `vec4` of sums in a thread's registers.
const TILE_TOKENS: [usize; 2] = [8, 16];
const THREADS: usize = 128;
const LANES: usize = 4;
const TEAMS: usize = THREADS / LANES;
/// The columns of a round, in which each thread of a team takes one run of a block type.
const ROUND: usize = 16 * LANES;
const LONG_SPLIT: usize = 512;

/// For more tokens, the register-tiled product is as fast.
pub(super) fn suits(tokens: usize, weight: &View) -> bool {
    tokens <= TILE_TOKENS[1] && weight.width().is_multiple_of(4)
}

/// `x·wᵀ` for each row of `x`, whose width is a multiple of 4.
pub(super) fn few_tokens(x: &View, weight: &View, experts: Option<Experts>) -> Result<View> {
    let (tokens, depth) = (x.row_count(), x.width());
    let (matrices, outputs) = experts.as_ref().map_or((1, weight.row_count()), |it| (it.count, it.outputs));
    let tile = TILE_TOKENS[usize::from(tokens > TILE_TOKENS[0] * matrices)];

    let mut kernel = x.kernel().input("x", x).reread(true).input("w", weight).reread(true);
    let mut tiles = tokens.div_ceil(tile);
    if let Some(Experts { ids, count, first_row, .. }) = experts {
        tiles = tokens / tile + count;
        let routes = ids.derived("routes", [count, tile], &|| routes(ids, count, tile, tiles))?;
        kernel = kernel.int_input("routes", &routes).int_input("ids", ids).reread(true);
        kernel = kernel.param("first_row", first_row);
    }
    let column_tiles = outputs.div_ceil(4 * TEAMS);
    // Enough to fill a GPU; and for long rows enough that the last wave of workgroups is a small share of the work.
    let filling = |waves: usize| waves * Grid::BUSY_GROUPS / (tiles * column_tiles).max(1);
    let wanted = filling(1).max(depth / LONG_SPLIT).min(filling(4)).min(Splits::MAX_FUSED);
    let splits = Splits::new(depth, wanted, 2 * ROUND, ROUND);
    let grid = Grid::new(tiles * column_tiles * splits.count, THREADS)
        .with_scratch((tile * ROUND / 4 + LANES).max(4 * (THREADS + LANES)))
        .with_work(x.len() as u64 * outputs as u64);
    let kernel = (kernel.flag("EXPERTS", experts.is_some()).flag("BLOCKS", weight.window.has_whole_block_rows()))
        .flag("RAGGED", !depth.is_multiple_of(ROUND))
        .flag("VEC4S", outputs.is_multiple_of(4))
        .constant("LANES", LANES)
        .constant("TOKENS", tile)
        .constant("QUARTERS", tile / 4)
        .constant("STAGINGS", (tile * ROUND / 4).div_ceil(THREADS))
        .constant("KEPT", tile / LANES)
        .param("tokens", tokens)
        .param("depth", depth)
        .param("width", outputs)
        .param("held_rows", weight.row_count())
        .param("tiles", tiles)
        .param("column_tiles", column_tiles);
    splits.launch(kernel, shader!("kernels/matmul_tokens"), grid, &[x.outer_shape(1), &[outputs]].concat(), DType::F32)
}

/// The token in each slot of tiles that go to one expert each, or -1.
fn routes(ids: &View, experts: usize, tile: usize, tiles: usize) -> Result<View> {
    let order = ids.reshape(&[ids.len()])?.argsort(ids.len(), false)?;
    let routes = ids.lowering.fill(Number::Integer(-1), &Type::new(&[tiles * tile], DType::I32))?;
    (ids.kernel().int_input("order", &order).int_input("ids", ids).reread(true))
        .checks_indices(true)
        .constant("TOKENS", tile)
        .param("tokens", ids.len())
        .param("experts", experts)
        .write(shader!("kernels/route"), Grid::each(ids.len()), &routes)?;
    Ok(routes)
}
