//! The keys and values of causal self-attention.

use super::pass::RingPlace;
use super::{Pass, Ring, StateKind, View};
use crate::error::{Result, ensure};
use crate::models::config::Sizes;
use crate::models::load::Builder;
use crate::{AttentionOptions, DType, Runtime, Tensor};

pub struct KvCache {
    index: usize,
    window: Option<usize>,
    ring: Option<Ring>,
}

impl KvCache {
    /// With a `window`, a token sees only that many, itself included, and no more are kept than that takes.
    pub fn new(builder: &mut Builder, sizes: &Sizes, window: Option<usize>) -> Result<Self> {
        Self::placed(builder, sizes, window, &|builder, kind| Ok(builder.state(kind)))
    }

    /// That of the latest layer with these sizes and this window.
    pub fn shared(builder: &mut Builder, sizes: &Sizes, window: Option<usize>) -> Result<Self> {
        Self::placed(builder, sizes, window, &|builder, kind| builder.earlier_state(&kind))
    }

    fn placed(
        builder: &mut Builder,
        sizes: &Sizes,
        window: Option<usize>,
        place: &dyn Fn(&mut Builder, StateKind) -> Result<usize>,
    ) -> Result<Self> {
        let (dtype, head_size) = (builder.kv_type(), sizes.head_size);
        ensure!(
            head_size.is_multiple_of(dtype.block_len()),
            Unsupported,
            "kvType '{dtype}' needs a head size that is a multiple of {}, not {head_size}; use 'f16'",
            dtype.block_len()
        );
        let ring = window.map(|window| Ring { lookback: window - 1 }).filter(|ring| ring.rows() < sizes.context);
        let index = place(builder, StateKind::Kv { heads: sizes.kv_heads, head_size, dtype, window, ring })?;
        Ok(Self { index, window: window.filter(|&window| window < sizes.context), ring })
    }

    /// Stores the tokens' keys and values, and attends over all that they may see. Each is `[1, heads, tokens, size]`.
    pub fn attend(&self, [query, key, value]: [Tensor; 3], options: &AttentionOptions, pass: &Pass) -> Result<Tensor> {
        if let View::OwnText(texts) = pass.place.view {
            let apart = |x: Tensor| x.reshape(&[x.shape()[1], texts, x.height() / texts, x.width()])?.transpose(0, 1);
            let options = AttentionOptions { causal: true, window: self.window, ..options.clone() };
            let attended = apart(query.clone())?.attention(&apart(key)?, &apart(value)?, &options)?;
            return attended.transpose(0, 1)?.reshape(query.shape());
        }
        let (caches, key) = (&pass.state.tensors[self.index], rotated(&key, pass)?);
        let rows = self.ring.map_or(Ok(&pass.rows), |ring| pass.in_ring(ring).map(|place| &place.rows))?;
        caches[0].set_rows(rows, &key)?;
        caches[1].set_rows(rows, &value)?;
        self.attend_to_stored(&query, options, pass)
    }

    pub fn attend_to_stored(&self, query: &Tensor, options: &AttentionOptions, pass: &Pass) -> Result<Tensor> {
        let (place, mut options) = (&pass.place, AttentionOptions { causal: true, ..options.clone() });
        ensure!(
            !matches!(place.view, View::OwnText(_)),
            Unsupported,
            "a model whose layers share their keys cannot embed"
        );
        let (batch, held) = (place.sequences.len(), pass.state.layout.sequences);
        let readable = match self.ring {
            _ if place.view == View::Mutual => {
                let visible = self.mutually_visible(pass)?;
                (options.causal, options.mask) = (false, Some(visible.clone()));
                visible.width()
            }
            Some(ring) => {
                let RingPlace { rows, visible, .. } = pass.in_ring(ring)?;
                options.mask = Some(visible.reshape(&[batch, 1, rows.len() / batch, visible.width()])?);
                options.query_start = Some(place.start.clone());
                visible.width()
            }
            None => {
                (options.window, options.key_length) = (self.window, Some(place.end.clone()));
                // A lone token has no padding after it, so it stands at the last key.
                options.query_start = (place.positions.len() > batch).then(|| place.start.clone());
                place.key_bound
            }
        };
        let read = |cache: &Tensor| {
            let by_sequence = [cache.shape()[1], held, cache.shape()[2] / held, cache.width()];
            cache.reshape(&by_sequence)?.transpose(0, 1)?.slice(2, 0, readable as isize, 1)
        };
        let caches = &pass.state.tensors[self.index];
        // The tokens of several sequences are a batch of one token each.
        let tokens_axis = if batch > 1 { 2 } else { 0 };
        let query = rotated(query, pass)?.transpose(0, tokens_axis)?;
        let sources = (held > 1).then_some(&place.sequences);
        query.attention_among(&read(&caches[0])?, &read(&caches[1])?, &options, sources)?.transpose(0, tokens_axis)
    }

    /// `[tokens, rows]`: the rows up to the pass's last token, and back to each token's window.
    fn mutually_visible(&self, pass: &Pass) -> Result<Tensor> {
        let (last, count) = (pass.place.end.sub(1)?, self.ring.map_or(pass.place.key_bound, Ring::rows));
        let rows = last.runtime().arange(0.0, count as f64, 1.0, DType::I32)?;
        let held = self.ring.map_or(Ok(rows.clone()), |ring| last.sub(&ring.row_of(&last.sub(&rows)?)?))?;
        let first = pass.positions().raised(1).sub(self.window.unwrap_or(pass.place.key_bound) as i32 - 1)?;
        held.ge(&first.maximum(0)?)?.logical_and(&held.le(&last)?)
    }
}

/// Queries or keys as the cache needs them; see [`hadamard`].
fn rotated(heads: &Tensor, pass: &Pass) -> Result<Tensor> {
    let rotation = pass.state.rotations.iter().find(|it| it.shape()[0] == heads.width());
    rotation.map_or_else(|| Ok(heads.clone()), |rotation| heads.linear(rotation, None))
}

/// An orthonormal matrix of Hadamard blocks, as large as divide `size`. Queries and keys that are rotated by it keep
/// their dot products, but a key's few large values are spread over the head, and do not set a quantised block's step.
pub(super) fn hadamard(runtime: &Runtime, size: usize) -> Result<Tensor> {
    let block = 1 << size.trailing_zeros();
    let entry = |row: usize, column: usize| {
        let sign = if (row & column & (block - 1)).count_ones().is_multiple_of(2) { 1.0 } else { -1.0 };
        if row / block == column / block { sign / (block as f32).sqrt() } else { 0.0 }
    };
    let entries: Vec<f32> = (0..size * size).map(|index| entry(index / size, index % size)).collect();
    runtime.tensor(&entries, &[size, size])
}
