//! The product of a weight matrix with a few vectors at a time: short prompts, answers that advance together, and experts.

use super::View;
use super::matvec::Experts;
use super::splits::Splits;
use super::token_tiles::TokenTiles;
use crate::DType;
use crate::backend::webgpu::compile::Grid;
use crate::backend::webgpu::shader_file::shader;
use crate::error::Result;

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
    let (tiles, depth) = (TokenTiles::new(x, weight, experts), x.width());
    let tokens = TILE_TOKENS[usize::from(tiles.height() > TILE_TOKENS[0])];
    let (kernel, groups) = tiles.declare(x.kernel().input("x", x).reread(true), tokens, 4 * TEAMS)?;
    // Enough to fill a GPU; and for long rows enough that the last wave of workgroups is a small share of the work.
    let filling = |waves: usize| waves * Grid::BUSY_GROUPS / groups;
    let wanted = filling(1).max(depth / LONG_SPLIT).min(filling(4)).min(Splits::MAX_FUSED);
    let splits = Splits::new(depth, wanted, 2 * ROUND, ROUND);
    let scratch = (tokens * ROUND / 4 + LANES).max(4 * (THREADS + LANES));
    let grid = Grid::new(groups * splits.count, THREADS).with_scratch(scratch).with_work(tiles.work());
    let kernel = (kernel.flag("RAGGED", !depth.is_multiple_of(ROUND)))
        .constant("LANES", LANES)
        .constant("QUARTERS", tokens / 4)
        .constant("STAGINGS", tokens * ROUND / 4 / THREADS)
        .constant("KEPT", tokens / LANES);
    splits.launch(kernel, shader!("kernels/matmul_tokens"), grid, &tiles.result_shape(), DType::F32)
}
