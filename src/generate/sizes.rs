//! The few sizes that plans come in, so that they serve all prompts, contexts and counts of answers.

use crate::BackendKind;
use crate::models::state::LARGEST_CHUNK;

pub const CHUNK_SIZES: [usize; 6] = [8, 32, 64, 128, 256, LARGEST_CHUNK];
/// A CPU would pay for padding, gains little from more rows, and cannot leave a chunk when an answer is aborted.
const CPU_CHUNK_SIZES: [usize; 4] = [1, 4, 16, 64];
/// A further chunk costs a GPU about as much as this many tokens of padding.
const CHUNK_COST: usize = 24;
/// Up to this size, a chunk's last layer costs less than the step that its hidden vector saves.
pub const LARGEST_CHUNK_WITH_HIDDEN: usize = 128;
/// Decoding has a plan for contexts up to each of these lengths, and one for the rest.
pub const KEY_BOUNDS: [usize; 4] = [256, 1024, 4096, 16384];
/// On a GPU, up to so many rows each cost a pass over the weights. More share one, this many to a tile.
const SEPARATE_AND_TILED_ROWS: (usize, usize) = (3, 8);

/// For the next chunk of so many tokens: the smallest size that holds them with little padding, or else one that they fill.
pub fn chunk_size(backend: BackendKind, tokens: usize) -> usize {
    let (sizes, is_padded) = match backend {
        BackendKind::WebGpu => (&CHUNK_SIZES[..], true),
        BackendKind::Cpu => (&CPU_CHUNK_SIZES[..], false),
    };
    let holding = sizes.iter().find(|&&size| size >= tokens);
    let holding = holding.filter(|&&size| is_padded && size - tokens <= CHUNK_COST.max(size * 3 / 8));
    *holding.or(sizes.iter().rfind(|&&size| size <= tokens)).unwrap_or(&sizes[0])
}

/// The rows of a step that so many sequences take part in.
pub fn step_rows(backend: BackendKind, sequences: usize) -> usize {
    let (separate, tiled) = SEPARATE_AND_TILED_ROWS;
    if backend == BackendKind::Cpu || sequences <= separate { sequences } else { sequences.next_multiple_of(tiled) }
}

pub fn key_bound(position: usize, context: usize) -> usize {
    KEY_BOUNDS.into_iter().find(|&bound| position < bound).map_or(context, |bound| bound.min(context))
}
