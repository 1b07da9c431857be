//! The product of a weight matrix with a few vectors: the kernel that decides decoding speed.

use super::View;
use crate::DType;
use crate::backend::webgpu::compile::{Grid, Scalar};
use crate::backend::webgpu::shader_file::shader;
use crate::error::Result;

/// The columns that a thread takes in one round: the smallest block.
const CHUNK: usize = 32;
/// A staged chunk has one spare `vec4`, which keeps neighbouring chunks in different banks.
const CHUNK_VEC4S: usize = CHUNK / 4;
/// Each thread then stages eight activations a round.
const TEAMS: usize = 4;
const MOST_LANES: usize = Grid::MAX_THREADS / TEAMS;
/// The threads that gather the sums of a team.
const PARTS: usize = 8;
/// For matrices of up to so many outputs: the most lanes of a team, and its rows. A small matrix is bound by latency
/// and wants many threads; a large one wants rows to share the vector. Measured on an H100, with models from 135M to 8B.
const TEAM_SHAPES: [(usize, usize, usize); 3] = [(2048, MOST_LANES, 1), (4096, MOST_LANES, 2), (usize::MAX, 32, 2)];

/// An RMS norm only scales the result, so the kernel sums the squares on its way and the norm needs no dispatch.
pub(super) struct InputNorm {
    pub x: View,
    pub gain: Option<View>,
    pub eps: f32,
}

/// Chooses each vector's matrix from a stack, of which the weight holds the rows from `first_row`.
#[derive(Clone, Copy)]
pub(super) struct Experts<'a> {
    pub ids: &'a View,
    pub count: usize,
    pub outputs: usize,
    pub first_row: usize,
}

/// A workgroup is `TEAMS` of `lanes` threads. A team shares `rows` rows, and each lane takes some of their columns.
#[derive(Clone, Copy)]
struct Split {
    lanes: usize,
    rows: usize,
}

impl Split {
    fn choose(outputs: usize, width: usize, has_norm: bool) -> Self {
        let (_, most_lanes, rows) = TEAM_SHAPES[TEAM_SHAPES.partition_point(|&(bound, ..)| bound < outputs)];
        // Staging costs more with a norm, so one more row shares it, unless that would leave too few threads.
        let rows = rows + usize::from(has_norm && most_lanes == MOST_LANES && width >= MOST_LANES * CHUNK);
        let chunks = width.div_ceil(CHUNK).max(1);
        let lanes = chunks.div_ceil(chunks.div_ceil(most_lanes)).max(4);
        Self { lanes, rows }
    }
}

/// `x·wᵀ` for each row of `x`, which is the result of `norm` if there is one.
pub(super) fn matvec(x: &View, norm: Option<&InputNorm>, weight: &View, experts: Option<Experts>) -> Result<View> {
    let (width, outputs) = (x.width(), experts.as_ref().map_or(weight.row_count(), |experts| experts.outputs));
    let Split { lanes, rows } = Split::choose(outputs, width, norm.is_some());
    let (row_groups, blocks) = (outputs.div_ceil(TEAMS * rows), weight.window.has_whole_block_rows());

    let mut kernel = (x.kernel().input("x", norm.map_or(x, |norm| &norm.x)).reread(true))
        .optional("gain", "GAIN", norm.and_then(|norm| norm.gain.as_ref()), Scalar::Float)
        .reread(true)
        .flag("NORM", norm.is_some())
        .param("eps", norm.map_or(0.0, |norm| norm.eps))
        .input("w", weight)
        .reread(blocks || x.row_count() > 1)
        .flag("EXPERTS", experts.is_some());
    if let Some(Experts { ids, count, first_row, .. }) = experts {
        kernel = kernel.int_input("ids", ids).reread(true).checks_indices(true).param("experts", count);
        kernel = kernel.param("first_row", first_row).param("held_rows", weight.row_count());
    }

    let threads = lanes * TEAMS;
    let grid = Grid {
        scratch_vec4s: lanes * (CHUNK_VEC4S + 1),
        // Thread `n` of a workgroup stores its row `n`, of this many.
        lockstep: Some(TEAMS * rows),
        work: x.len() as u64 * outputs as u64,
        ..Grid::new(x.row_count() * row_groups, threads)
    };
    (kernel.flag("BLOCKS", blocks))
        .flag("PACKED", x.capabilities().packed_dots)
        .flag("RAGGED", !width.is_multiple_of(4))
        .constant("WIDTH", width)
        .flag("ONE_TOKEN", x.row_count() == 1)
        .constant("ROUNDS", width.div_ceil(CHUNK * lanes))
        .constant("LANES", lanes)
        .constant("TEAMS", TEAMS)
        .constant("PARTS", PARTS.min(lanes))
        .constant("SHARES", lanes.div_ceil(PARTS))
        .constant("ROWS", rows)
        .param("outputs", outputs)
        .param("row_groups", row_groups)
        .launch(shader!("kernels/matvec"), grid, &[x.outer_shape(1), &[outputs]].concat(), DType::F32)
}
