//! Attention, and the projections around it.

use super::Linear;
use crate::error::Result;
use crate::models::config::{RopeSettings, Sizes};
use crate::models::load::{Builder, Handling, Weight};
use crate::models::state::{KvCache, Pass};
use crate::{AttentionOptions, RopeOptions, Tensor};

pub struct Projections {
    query: Linear,
    key: Linear,
    value: Linear,
    output: Linear,
    head_size: usize,
}

impl Projections {
    /// `linear` is a constructor of [`Linear`]. A file may keep queries, keys and values in one matrix.
    pub fn new(
        builder: &mut Builder,
        sizes: &Sizes,
        linear: fn(&mut Builder, &str, usize, usize) -> Result<Linear>,
    ) -> Result<Self> {
        let &Sizes { width, head_size, .. } = sizes;
        let (queries, keys) = (sizes.heads * head_size, sizes.kv_heads * head_size);
        let (query, key, value) = if builder.has("attn_qkv") {
            let all = linear(builder, "attn_qkv", width, queries + 2 * keys)?;
            let part = |start, count| all.outputs(start..start + count);
            (part(0, queries), part(queries, keys), part(queries + keys, keys))
        } else {
            let mut part = |name, count| linear(builder, name, width, count);
            (part("attn_q", queries)?, part("attn_k", keys)?, part("attn_v", keys)?)
        };
        Ok(Self { query, key, value, output: linear(builder, "attn_output", queries, width)?, head_size })
    }

    /// From `[batch * tokens, width]` to queries, keys and values of `[batch, heads, tokens, head size]`.
    pub fn split(&self, x: &Tensor, batch: usize) -> Result<[Tensor; 3]> {
        let (query, key, value) = (self.query.forward(x)?, self.key.forward(x)?, self.value.forward(x)?);
        let heads = |y: Tensor| {
            y.reshape(&[batch, y.shape()[0] / batch, y.shape()[1] / self.head_size, self.head_size])?.transpose(1, 2)
        };
        Ok([heads(query)?, heads(key)?, heads(value)?])
    }

    /// From the result of attention back to `[batch * tokens, width]`.
    pub fn merge(&self, attended: &Tensor) -> Result<Tensor> {
        let width = attended.shape()[1] * self.head_size;
        self.output.forward(&attended.transpose(1, 2)?.reshape(&[attended.len() / width, width])?)
    }
}

/// Rotary position embeddings. Layers share one.
#[derive(Clone)]
pub struct Rope {
    options: RopeOptions,
    stored_factors: Option<Weight>,
}

impl Rope {
    pub fn new(builder: &mut Builder, settings: &RopeSettings) -> Result<Self> {
        let name = settings.factor_tensors.iter().find(|name| builder.has(name));
        let stored_factors = name.map(|name| builder.weight_with(name, &[settings.pairs()], Handling::Factors));
        Ok(Self { options: settings.options.clone(), stored_factors: stored_factors.transpose()? })
    }

    pub fn forward(&self, x: &Tensor, pass: &Pass) -> Result<Tensor> {
        let Some(stored) = self.stored_factors.as_ref().and_then(Weight::factors) else {
            return x.rope(pass.positions(), &self.options);
        };
        let own = |pair: usize| self.options.factors.as_ref().map_or(1.0, |factors| factors[pair]);
        let factors = stored.iter().enumerate().map(|(pair, factor)| factor * own(pair)).collect();
        x.rope(pass.positions(), &RopeOptions { factors: Some(factors), ..self.options.clone() })
    }
}

/// Causal attention with rotary positions, from the projected heads on.
pub struct SelfAttention {
    rope: Rope,
    cache: KvCache,
    /// For a scale other than the usual, or a cap on the scores.
    pub options: AttentionOptions,
}

impl SelfAttention {
    pub fn new(builder: &mut Builder, sizes: &Sizes, rope: &Rope, window: Option<usize>) -> Result<Self> {
        Ok(Self { rope: rope.clone(), cache: KvCache::new(builder, sizes, window)?, options: Default::default() })
    }

    pub fn forward(&self, [query, key, value]: [Tensor; 3], pass: &Pass) -> Result<Tensor> {
        let (query, key) = (self.rope.forward(&query, pass)?, self.rope.forward(&key, pass)?);
        self.cache.attend([query, key, value], &self.options, pass)
    }
}
