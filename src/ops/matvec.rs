//! The product of a weight matrix with a few vectors: the kernel that decides decoding speed.

use crate::error::Result;
use crate::graph::{Grid, Scalar, shader};
use crate::{DType, Tensor};

/// Chooses each vector's matrix from a stack, of which the weight holds the rows from `first_row`.
pub(super) struct Experts<'a> {
    pub ids: &'a Tensor,
    pub count: usize,
    pub outputs: usize,
    pub first_row: usize,
}

/// A workgroup is `teams` of `lanes` threads. A team shares `rows` rows, and each lane takes some of their columns.
#[derive(Clone, Copy)]
struct Split {
    lanes: usize,
    teams: usize,
    rows: usize,
}

impl Split {
    fn choose(outputs: usize, width: usize) -> Self {
        // A small matrix is bound by latency and wants many threads; a large one wants rows to share the vector.
        let (most_lanes, rows) = match outputs {
            ..=2048 => (64, 1),
            2049..=4096 => (64, 2),
            4097..=32768 => (32, 2),
            _ => (32, 4),
        };
        let chunks = width.div_ceil(32).max(1);
        let lanes = chunks.div_ceil(chunks.div_ceil(most_lanes)).max(4);
        let teams = (128 / lanes).clamp(4, 8);
        Self { lanes, teams, rows }
    }
}

/// `x·wᵀ` for each row of `x`.
pub(super) fn matvec(name: &'static str, x: &Tensor, weight: &Tensor, experts: Option<Experts>) -> Result<Tensor> {
    let (width, outputs) = (x.width(), experts.as_ref().map_or(weight.row_count(), |experts| experts.outputs));
    let Split { lanes, teams, rows } = Split::choose(outputs, width);
    let row_groups = outputs.div_ceil(teams * rows);

    // An RMS norm only scales the result, so the kernel sums the squares on its way and the norm needs no dispatch.
    let norm = x
        .pending_result_of("rmsNorm")
        .filter(|_| width > 0)
        .filter(|(_, inputs)| x.dtype() == DType::F32 && inputs[0].width() == width);
    let mut op = x.runtime().op(name).input("x", norm.as_ref().map_or(x, |(_, inputs)| &inputs[0])).reread(true);
    if let Some((eps, inputs)) = norm.as_ref().and_then(|(norm, inputs)| Some((norm.param("eps")?, inputs))) {
        op =
            op.optional("gain", "GAIN", inputs.get(1), Scalar::Float).reread(true).flag("NORM", true).param("eps", eps);
    }
    op = op.input("w", weight).reread(weight.has_whole_block_rows() || x.row_count() > 1);
    if let Some(Experts { ids, count, first_row, .. }) = experts {
        op = op.int_input("ids", ids).reread(true).checks_indices().flag("EXPERTS", true).param("experts", count);
        op = op.param("first_row", first_row).param("held_rows", weight.row_count());
    }

    let threads = lanes * teams;
    let grid = Grid {
        scratch_quads: (threads * 2).max(lanes * 9),
        lockstep: Some(teams * 16 + rows),
        work: x.len() as u64 * outputs as u64,
        ..Grid::new(x.row_count() * row_groups, threads)
    };
    op.flag("BLOCKS", weight.has_whole_block_rows())
        .flag("PACKED", x.runtime().capabilities().packed_dots)
        .flag("RAGGED", !width.is_multiple_of(4))
        .constant("WIDTH", width)
        .constant("STAGINGS", 8usize.div_ceil(teams))
        .constant("LANES", lanes)
        .constant("TEAMS", teams)
        .constant("ROWS", rows)
        .param("outputs", outputs)
        .param("row_groups", row_groups)
        .kernel(shader!("matvec"), grid, &[x.outer_shape(1), &[outputs]].concat(), DType::F32)
}
