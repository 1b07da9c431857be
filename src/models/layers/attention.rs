//! Attention, and the projections around it.

use super::{Layer, Linear, NewLinear, Norm};
use crate::error::Result;
use crate::models::config::{RopeSettings, Sizes};
use crate::models::load::{Builder, Handling, Weight};
use crate::models::state::{KvCache, Pass};
use crate::{AttentionOptions, DType, RopeOptions, Tensor};

/// From `[batch * tokens, width]` to `[batch, heads, tokens, head size]`.
pub fn split_heads(x: &Tensor, batch: usize, head_size: usize) -> Result<Tensor> {
    x.reshape(&[batch, x.shape()[0] / batch, x.shape()[1] / head_size, head_size])?.transpose(1, 2)
}

/// The inverse of [`split_heads`].
pub fn join_heads(heads: &Tensor) -> Result<Tensor> {
    let width = heads.shape()[1] * heads.width();
    heads.transpose(1, 2)?.reshape(&[heads.len() / width, width])
}

pub struct Projections {
    query: Linear,
    key: Linear,
    value: Linear,
    output: Linear,
    head_size: usize,
}

impl Projections {
    pub fn new(builder: &mut Builder, sizes: &Sizes, linear: NewLinear) -> Result<Self> {
        Self::with_query_heads(builder, sizes, linear, sizes.heads)
    }

    /// A file may keep queries, keys and values in one matrix.
    pub fn with_query_heads(builder: &mut Builder, sizes: &Sizes, linear: NewLinear, heads: usize) -> Result<Self> {
        let &Sizes { width, head_size, .. } = sizes;
        let (queries, keys) = (heads * head_size, sizes.kv_heads * head_size);
        let (query, key, value) = if builder.has("attn_qkv") {
            let all = linear(builder, "attn_qkv", width, queries + 2 * keys)?;
            let part = |start, count| all.outputs(start..start + count);
            (part(0, queries), part(queries, keys), part(queries + keys, keys))
        } else {
            let mut part = |name, count| linear(builder, name, width, count);
            (part("attn_q", queries)?, part("attn_k", keys)?, part("attn_v", keys)?)
        };
        Ok(Self {
            query,
            key,
            value,
            output: linear(builder, "attn_output", sizes.heads * head_size, width)?,
            head_size,
        })
    }

    /// From `[batch * tokens, width]` to queries, keys and values of `[batch, heads, tokens, head size]`.
    pub fn split(&self, x: &Tensor, batch: usize) -> Result<[Tensor; 3]> {
        let (query, key, value) = (self.query.forward(x)?, self.key.forward(x)?, self.value.forward(x)?);
        let heads = |y: Tensor| split_heads(&y, batch, self.head_size);
        Ok([heads(query)?, heads(key)?, heads(value)?])
    }

    /// From the result of attention back to `[batch * tokens, width]`.
    pub fn merge(&self, attended: &Tensor) -> Result<Tensor> {
        self.output.forward(&join_heads(attended)?)
    }
}

/// Rotary position embeddings. Layers share one.
#[derive(Clone)]
pub struct Rope {
    options: RopeOptions,
    stored_factors: Option<Weight>,
    /// How many pairs turn with the time, the row and the column of a picture's token. They take turns.
    pub sections: [usize; 3],
}

impl Rope {
    pub fn new(builder: &mut Builder, settings: &RopeSettings) -> Result<Self> {
        let name = settings.factor_tensors.iter().find(|name| builder.has(name));
        let stored_factors = name.map(|name| builder.weight_with(name, &[settings.pairs()], Handling::Factors));
        Ok(Self { options: settings.options.clone(), stored_factors: stored_factors.transpose()?, sections: [0; 3] })
    }

    pub fn forward(&self, x: &Tensor, pass: &Pass) -> Result<Tensor> {
        let (mut turned, pairs) = (self.at(x, &pass.coordinates()[0])?, (self.options.dims.unwrap_or(0) / 2).max(1));
        for (axis, coordinates) in pass.coordinates().iter().enumerate().skip(1) {
            let is_own = |pair: usize| u8::from(pair % 3 == axis && pair < 3 * self.sections[axis]);
            let columns: Vec<_> = (0..x.width()).map(|column| is_own(column % pairs)).collect();
            let columns = x.runtime().tensor_from_bytes(&columns, &[x.width()], DType::Bool, "")?;
            turned = self.at(x, coordinates)?.where_or(&columns, &turned)?;
        }
        Ok(turned)
    }

    fn at(&self, x: &Tensor, positions: &Tensor) -> Result<Tensor> {
        let Some(stored) = self.stored_factors.as_ref().and_then(Weight::factors) else {
            return x.rope(positions, &self.options);
        };
        let own = |pair: usize| self.options.factors.as_ref().map_or(1.0, |factors| factors[pair]);
        let factors = stored.iter().enumerate().map(|(pair, factor)| factor * own(pair)).collect();
        x.rope(positions, &RopeOptions { factors: Some(factors), ..self.options.clone() })
    }
}

/// Causal attention, from the projected heads on.
pub struct SelfAttention {
    rope: Option<Rope>,
    cache: KvCache,
    /// For a scale other than the usual, or a cap on the scores.
    pub options: AttentionOptions,
    pub sinks: Option<Weight>,
}

impl SelfAttention {
    pub fn new(cache: KvCache, rope: Option<&Rope>) -> Self {
        Self { rope: rope.cloned(), cache, options: Default::default(), sinks: None }
    }

    pub fn forward(&self, [query, key, value]: [Tensor; 3], pass: &Pass) -> Result<Tensor> {
        self.cache.attend([self.rotated(query, pass)?, self.rotated(key, pass)?, value], &self.options()?, pass)
    }

    /// For a layer whose cache an earlier one fills.
    pub fn forward_query(&self, query: Tensor, pass: &Pass) -> Result<Tensor> {
        self.cache.attend_to_stored(&self.rotated(query, pass)?, &self.options()?, pass)
    }

    fn rotated(&self, heads: Tensor, pass: &Pass) -> Result<Tensor> {
        self.rope.as_ref().map_or_else(|| Ok(heads.clone()), |rope| rope.forward(&heads, pass))
    }

    fn options(&self) -> Result<AttentionOptions> {
        Ok(AttentionOptions { sinks: self.sinks.as_ref().map(Weight::get).transpose()?, ..self.options.clone() })
    }
}

/// The usual attention layer.
pub struct Attention {
    pub projections: Projections,
    /// Of each head's query and key.
    head_norms: Option<[Norm; 2]>,
    pub inner: SelfAttention,
}

impl Attention {
    pub fn new(projections: Projections, inner: SelfAttention) -> Self {
        Self { projections, head_norms: None, inner }
    }

    pub fn with_head_norms(self, norm: &mut dyn FnMut(&str) -> Result<Norm>) -> Result<Self> {
        Ok(Self { head_norms: Some([norm("attn_q_norm")?, norm("attn_k_norm")?]), ..self })
    }

    /// What lies between the projections.
    pub fn attend(&self, [query, key, value]: [Tensor; 3], pass: &Pass) -> Result<Tensor> {
        match &self.head_norms {
            Some([of_query, of_key]) => {
                self.inner.forward([of_query.forward(&query)?, of_key.forward(&key)?, value], pass)
            }
            None => self.inner.forward([query, key, value], pass),
        }
    }
}

impl Layer for Attention {
    fn forward(&self, x: &Tensor, pass: &Pass) -> Result<Tensor> {
        self.projections.merge(&self.attend(self.projections.split(x, 1)?, pass)?)
    }
}
