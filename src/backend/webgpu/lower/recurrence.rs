//! Layers that carry a matrix of state from token to token, a team of threads for each of its rows.

use super::View;
use super::lines::{THREAD_COLUMNS, Team};
use crate::DType;
use crate::backend::webgpu::shader_file::shader;
use crate::error::{Result, ensure};
use crate::graph::StateRule;

/// The widest that has been tried.
const MAX_STATE_WIDTH: usize = 512;

pub(super) fn recur(inputs: &[View], rule: StateRule, scale: f32, shape: &[usize]) -> Result<View> {
    let [x, key, query, state, decay, rate] = std::array::from_fn(|input| &inputs[input]);
    let (items, width) = (state.row_count(), key.width());
    ensure!(
        (1..=MAX_STATE_WIDTH).contains(&width),
        Unsupported,
        "{}: a row of state must have 1 to {MAX_STATE_WIDTH} values, not {width}",
        x.name()
    );
    let team = Team { lanes: width.div_ceil(THREAD_COLUMNS).next_power_of_two(), are_columns: false };
    let (kernel, grid) = team.declare(x.kernel(), items);
    // Each value of state decays, gains and is read out.
    let grid = grid.with_work(3 * x.len() as u64 * width as u64);
    let kernel = kernel.input("x", x).reread(team.lanes > 1).input("state", state).input("rate", rate).reread(true);
    let kernel = kernel.input("key", key).reread(true).input("query", query).reread(true);
    let low_rank = ["probe", "update"].into_iter().zip(&inputs[6..]);
    let kernel = low_rank.fold(kernel, |kernel, (name, input)| kernel.input(name, input).reread(true));
    (kernel.input("decay", decay).reread(x.width() > 1))
        .flag("DELTA", rule == StateRule::Delta)
        .flag("LOW_RANK", rule == StateRule::LowRank)
        .constant("WIDTH", width)
        .constant("HELD", width.div_ceil(4 * team.lanes))
        .param("scale", scale)
        .param("items", items)
        .param("tokens", x.shape[1])
        .param("heads", x.shape[2])
        .param("rows", x.shape[3])
        .param("key_heads", key.shape[2])
        .launch(shader!("kernels/recurrence"), grid, shape, DType::F32)
}
