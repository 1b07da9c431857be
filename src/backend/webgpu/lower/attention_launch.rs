//! How attention's work is cut up. Every choice fits WebGPU's default limits.

use super::matrices::{FEW_TOKENS, RUN, THREADS as MATRIX_THREADS};
use crate::backend::Matrices;
use crate::backend::webgpu::compile::Grid;
use crate::backend::webgpu::shader_file::{Shader, shader};

/// What fits the workgroup memory that every device has.
pub(super) const MAX_HEAD_SIZE: usize = 512;
/// Tiles of wider heads would not fit it, so the kernel for decoding takes those whatever the count of queries.
const MAX_TILED_HEAD_SIZE: usize = 256;
/// Up to this many queries, threads share out the keys; with more, they share out the queries.
pub(super) const MAX_DECODE_TOKENS: usize = 4;
/// The merge is unrolled over the splits.
const MAX_SPLITS: usize = 32;
/// Past this many keys, decoding is bound by memory rather than by latency. Measured on an H100, like the next two.
const LONG_CACHE: usize = 512;
/// A split with fewer keys than these would cost more to merge than it saves.
const DECODE_SPLIT_KEYS: usize = 128;
const PREFILL_SPLIT_KEYS: usize = 256;
/// The most query heads that share one read of a key. Each takes registers and workgroup memory.
const MAX_SHARED_ROWS: usize = 4;
/// Each team's partial result is added up in a loop, so more would lengthen that.
const MAX_TEAMS: usize = 32;
/// Half of the most that WebGPU promises, for kernels that hold several rows in each thread's registers.
const ROW_THREADS: usize = Grid::MAX_THREADS / 2;
/// The queries of one thread, which share each load of a key or a value.
const QUERIES: usize = 2;
/// The `vec4`s of each of those, and of its result, that a thread can keep in registers.
const SLICE_VEC4S: usize = 10;
/// The `vec4`s of the next tile that a thread holds.
const FETCHED_VEC4S: usize = 4;
/// NVIDIA's subgroup: a smaller workgroup would leave some of its lanes idle.
const LEAST_THREADS: usize = 32;

#[derive(Clone, Copy, Debug)]
pub(super) struct Sizes {
    pub batches: usize,
    pub heads: usize,
    pub key_heads: usize,
    pub tokens: usize,
    pub keys: usize,
    pub key_size: usize,
    pub value_size: usize,
}

impl Sizes {
    fn is_wide(&self) -> bool {
        self.key_size.max(self.value_size) > MAX_TILED_HEAD_SIZE
    }
}

pub(super) struct Launch {
    pub kernel: &'static Shader,
    pub grid: Grid,
    pub constants: Vec<(&'static str, usize)>,
    /// Into how many blocks the query rows of one key head are cut, and into how many splits its keys.
    pub blocks: usize,
    pub splits: usize,
}

impl Launch {
    /// `matrices` are the device's, if the keys and values are `f16`.
    pub fn choose(sizes: &Sizes, matrices: Option<Matrices>) -> Self {
        let mut launch = match matrices {
            _ if sizes.tokens <= MAX_DECODE_TOKENS || sizes.is_wide() => Self::decode(sizes),
            Some(matrices) if sizes.tokens > FEW_TOKENS => Self::by_matrices(sizes, matrices),
            _ => Self::prefill(sizes),
        };
        let groups = sizes.batches * sizes.key_heads * launch.blocks;
        launch.splits = 1 << launch.splits.min(Grid::BUSY_GROUPS / groups.max(1)).clamp(1, MAX_SPLITS).ilog2();
        launch.grid.groups = groups * launch.splits;
        let scores = (sizes.batches * sizes.heads * sizes.tokens) as u64 * sizes.keys as u64;
        launch.grid.work = scores.saturating_mul((sizes.key_size + sizes.value_size) as u64);
        launch
    }

    fn decode(sizes: &Sizes) -> Self {
        // A short cache is bound by latency and wants many workgroups; a long one wants rows to share each key.
        let (is_long, group) = (sizes.keys > LONG_CACHE, sizes.heads / sizes.key_heads);
        let most_rows = if sizes.is_wide() { MAX_SHARED_ROWS / 2 } else { MAX_SHARED_ROWS };
        let rows = (1..=most_rows).rfind(|&rows| is_long && group.is_multiple_of(rows)).unwrap_or(1);
        let threads = if rows > 1 { ROW_THREADS } else { Grid::MAX_THREADS };
        let teams = (threads / sizes.value_size.div_ceil(4)).min(MAX_TEAMS);
        Self {
            kernel: shader!("kernels/attention_decode"),
            grid: Grid::new(0, threads).with_scratch(rows * sizes.key_size.div_ceil(4) + threads * rows + 2 * teams),
            constants: vec![("ROWS", rows), ("TEAMS", teams)],
            blocks: sizes.tokens * group / rows,
            splits: if is_long { sizes.keys / DECODE_SPLIT_KEYS } else { 1 },
        }
    }

    fn by_matrices(sizes: &Sizes, matrices: Matrices) -> Self {
        let (key_runs, value_runs) = (sizes.key_size.div_ceil(RUN), sizes.value_size.div_ceil(RUN));
        let (rows, line) = (MATRIX_THREADS / 2, 2 * key_runs.max(value_runs) + 1);
        let scratch = |tile_keys: usize| rows * (tile_keys / 4 + 1) + tile_keys * line;
        // One more vec4 holds the range of keys.
        let tile_keys = if scratch(2 * RUN) < Grid::MAX_SCRATCH_VEC4S { 2 * RUN } else { RUN };
        let patches = matrices.patches(rows / RUN);
        Self {
            kernel: shader!("kernels/attention_matrices"),
            grid: Grid::new(0, MATRIX_THREADS).with_scratch(scratch(tile_keys)).with_matrices(),
            constants: vec![
                ("PATCHES", patches),
                ("ALL_WORK", usize::from(matrices.all_work(patches))),
                ("DOWN", rows / patches / matrices.rows),
                ("TILE_KEYS", tile_keys),
                ("KEY_RUNS", key_runs),
                ("VALUE_RUNS", value_runs),
                ("KEYS_ACROSS", tile_keys / matrices.columns),
                ("VALUES_ACROSS", value_runs * RUN / matrices.columns),
                ("KEY_LOADS", (2 * key_runs * tile_keys).div_ceil(MATRIX_THREADS)),
                ("VALUE_LOADS", (2 * value_runs * tile_keys).div_ceil(MATRIX_THREADS)),
            ],
            blocks: (sizes.tokens * (sizes.heads / sizes.key_heads)).div_ceil(rows),
            splits: sizes.keys / PREFILL_SPLIT_KEYS,
        }
    }

    fn prefill(sizes: &Sizes) -> Self {
        let (key_vec4s, value_vec4s) = (sizes.key_size.div_ceil(4), sizes.value_size.div_ceil(4));
        let rows = sizes.tokens * (sizes.heads / sizes.key_heads);
        let slices = key_vec4s.max(value_vec4s).div_ceil(SLICE_VEC4S).next_power_of_two();
        let (key_slice, value_slice) = (key_vec4s.div_ceil(slices), value_vec4s.div_ceil(slices));
        let threads = (rows.div_ceil(QUERIES) * slices).next_power_of_two().clamp(LEAST_THREADS, ROW_THREADS);
        let line = slices * (key_slice + value_slice);
        let tile_keys = (FETCHED_VEC4S * threads / line).clamp(4, 32) / 4 * 4;
        let exchange = if slices > 1 { QUERIES * threads } else { 0 };
        Self {
            kernel: shader!("kernels/attention_prefill"),
            grid: Grid::new(0, threads).with_scratch(tile_keys * line + exchange),
            constants: vec![
                ("QUERIES", QUERIES),
                ("SLICES", slices),
                ("KEY_SLICE", key_slice),
                ("VALUE_SLICE", value_slice),
                ("TILE_KEYS", tile_keys),
                ("KEY_LOADS", (tile_keys * slices * key_slice).div_ceil(threads)),
                ("VALUE_LOADS", (tile_keys * slices * value_slice).div_ceil(threads)),
            ],
            blocks: rows.div_ceil(threads / slices * QUERIES),
            splits: sizes.keys / PREFILL_SPLIT_KEYS,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::backend::Capabilities;

    #[test]
    fn every_head_size_fits_the_default_limits() {
        for (key_size, value_size) in
            (1..=MAX_HEAD_SIZE).flat_map(|size| [(size, size), (size, 1), (MAX_HEAD_SIZE, size)])
        {
            for (heads, tokens, keys) in [(1, 1, 10), (3, 1, 5000), (8, 4, 5000), (8, 300, 5000)] {
                let sizes = Sizes { batches: 1, heads, key_heads: 1, tokens, keys, key_size, value_size };
                let matrices = Matrices { rows: 16, columns: 16, smallest_subgroup: 32, largest_subgroup: 32 };
                let grids = [None, Some(matrices)].map(|it| Launch::choose(&sizes, it).grid);
                let grid = grids.into_iter().max_by_key(|grid| grid.scratch_vec4s).unwrap();
                // One more vec4 holds the range of keys.
                assert!((grid.scratch_vec4s + 1) * 16 <= Capabilities::default().max_workgroup_bytes, "{sizes:?}");
                assert!(grid.threads <= 256, "{sizes:?}");
            }
        }
    }
}
