//! Products of `f16` or quantised weights by subgroup matrices, for subgroups of any size from 4 to 128.

use super::View;
use super::lines::Team;
use super::matvec::{Experts, InputNorm};
use super::splits::Splits;
use super::token_tiles::TokenTiles;
use crate::DType;
use crate::backend::Matrices;
use crate::backend::webgpu::compile::{Grid, Scalar};
use crate::backend::webgpu::shader_file::shader;
use crate::error::Result;

/// Also the outputs of a tile. It is a multiple of every size of subgroup, as it must be.
pub const THREADS: usize = 128;
/// Up to this many tokens, a product is quick without matrices, and then keeps all the digits of its activations.
pub(super) const FEW_TOKENS: usize = 16;
/// Of the shared axis, for each matrix.
pub(super) const RUN: usize = 16;
/// Staged in a round. Two fill the least workgroup memory that a device may have.
const RUNS: usize = 2;
/// Rows of `x` are padded to this, so that a round never passes their end.
const ROW_ALIGNMENT: usize = RUNS * RUN;
/// An expert's last tile is part empty, and its kernel needs two words of workgroup memory for itself.
const MAX_EXPERT_TOKENS: usize = 64;
const MIN_SPLIT_DEPTH: usize = 256;

impl Matrices {
    /// The subgroups that a workgroup is sure to have, of which at most `most` are given work.
    pub(super) fn patches(&self, most: usize) -> usize {
        (THREADS / self.largest_subgroup).min(most)
    }

    /// Whether no subgroup is left over beside so many.
    pub(super) fn all_work(&self, patches: usize) -> bool {
        patches * self.smallest_subgroup == THREADS
    }
}

/// The device's matrices, if they suit `x·wᵀ` with `height` rows of `x` for each matrix of `weight`.
pub(super) fn for_product(x: &View, weight: &View, height: usize) -> Option<Matrices> {
    let is_narrow_type = weight.dtype() == DType::F16 || weight.window.has_whole_block_rows();
    let is_large = height > FEW_TOKENS && weight.width() >= ROW_ALIGNMENT && weight.len() > 0 && x.len() > 0;
    let halves_fit = 4 * x.len() as u64 <= x.capabilities().max_binding_bytes;
    x.capabilities().matrices.filter(|_| is_narrow_type && is_large && halves_fit)
}

/// `x·wᵀ`, where `x` is the result of `norm` if there is one. Each matrix of `weight` takes an equal share of its rows,
/// unless `experts` choose.
pub(super) fn product(
    matrices: Matrices,
    x: &View,
    norm: Option<&InputNorm>,
    weight: &View,
    experts: Option<Experts>,
    dtype: DType,
) -> Result<View> {
    let (tiles, depth) = (TokenTiles::new(x, weight, experts), x.width());
    // A thread can hold 128 sums, so a tile has as many rows as there are threads at work.
    let at_work = matrices.patches(8) * matrices.smallest_subgroup;
    let most = at_work.clamp(32, if experts.is_some() { MAX_EXPERT_TOKENS } else { THREADS });
    let tokens = tiles.height().next_power_of_two().clamp(32, most);
    let across = matrices.patches(if tokens == THREADS { 2 } else { 8 });
    let down = matrices.patches(2 * across) / across;

    let halves = x.derived("halves", [0, 0], &|| to_halves(x, norm))?;
    let (kernel, groups) = tiles.declare(x.kernel().int_input("x", &halves).reread(true), tokens, THREADS)?;
    let wanted = (Grid::BUSY_GROUPS / groups).min(Splits::MAX_FUSED);
    let splits = Splits::new(depth, wanted, MIN_SPLIT_DEPTH, ROW_ALIGNMENT);
    let kernel = (kernel.flag("ALL_WORK", matrices.all_work(down * across)))
        .constant("PATCHES_DOWN", down)
        .constant("PATCHES_ACROSS", across)
        .constant("DOWN", tokens / down / matrices.rows)
        .constant("ACROSS", THREADS / across / matrices.columns)
        .constant("RUNS", RUNS)
        .constant("STAGINGS", (2 * RUNS * tokens).div_ceil(THREADS))
        .param("words", halves.width() - 4);
    let scratch = ((tokens + THREADS) * 2 * RUNS).max(matrices.rows * (THREADS / 4 + 1));
    let grid = Grid::new(groups * splits.count, THREADS).with_scratch(scratch).with_matrices().with_work(tiles.work());
    splits.launch(kernel, shader!("kernels/matmul_matrices"), grid, &tiles.result_shape(), dtype)
}

fn to_halves(x: &View, norm: Option<&InputNorm>) -> Result<View> {
    let words = x.width().next_multiple_of(ROW_ALIGNMENT) / 2;
    let kernel = (x.kernel().named("toHalves").input("x", &norm.map_or(x, |norm| &norm.x).coalesced()?).reread(true))
        .optional("gain", "GAIN", norm.and_then(|norm| norm.gain.as_ref()), Scalar::Float)
        .flag("NORM", norm.is_some())
        .param("eps", norm.map_or(0.0, |norm| norm.eps))
        .param("width", x.width())
        .param("words", words);
    let (kernel, grid) = Team { lanes: Grid::MAX_THREADS, are_columns: false }.declare(kernel, x.row_count());
    kernel.launch(shader!("kernels/to_halves"), grid, &[x.row_count(), words + 4], DType::I32)
}
