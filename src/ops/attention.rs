//! Scaled dot-product attention.

use weftml_macros::{Options, ops};

use super::operands::{check_indices, is_integer};
use crate::error::{Result, ensure};
use crate::graph::{Attention, Primitive, broadcast_shapes};
use crate::{DType, Tensor};

/// Options of `attention`.
#[derive(Clone, Debug, Default, Options)]
#[non_exhaustive]
pub struct AttentionOptions {
    /// Whether a query sees only the keys up to its own position.
    #[arg(default)]
    pub causal: bool,
    /// Broadcast to `[batch, heads, queries, keys]`. A `bool` mask keeps the scores where it is true; a float mask is added.
    pub mask: Option<Tensor>,
    /// How many keys of a cache are filled: one integer, or one for each batch. Defaults to all.
    pub key_length: Option<Tensor>,
    /// The position of the first query, likewise. By default the last query is at the last filled key.
    pub query_start: Option<Tensor>,
    /// Multiplies the scores. Defaults to `1 / sqrt(headSize)`.
    pub scale: Option<f32>,
    /// Bounds the scores by `softcap * tanh(score / softcap)`, before the mask.
    pub softcap: Option<f32>,
    /// A query sees only keys less than this far from its position.
    pub window: Option<usize>,
    /// ALiBi's maximum bias, usually 8: each head subtracts its own slope times the distance.
    pub alibi: Option<f32>,
    /// One score for each head, which joins the softmax and has no value.
    pub sinks: Option<Tensor>,
}

const OP: &str = "attention";

/// Attention.
#[ops(gives = Float)]
impl Tensor {
    /// Attention of these queries over `keys` and `values`, all `[batch, heads, tokens, headSize]`, as `f32`.
    ///
    /// Keys and values may have fewer heads, and be of any type. A query that sees no key gives zeros.
    /// The result is laid out token by token, so `transpose(1, 2)` and a reshape that joins the heads cost nothing.
    #[op(ggml = "FLASH_ATTN_EXT")]
    pub fn attention(
        &self,
        keys: &Tensor,
        values: &Tensor,
        #[arg(options)] options: &AttentionOptions,
    ) -> Result<Self> {
        self.attention_among(keys, values, options, None)
    }

    /// With `sources`, each batch of queries reads the batch of keys and values that is named for it, which must exist.
    pub(crate) fn attention_among(
        &self,
        keys: &Self,
        values: &Self,
        options: &AttentionOptions,
        sources: Option<&Self>,
    ) -> Result<Self> {
        let (q, k, v) = (self.shape(), keys.shape(), values.shape());
        ensure!(
            q.len() == 4 && k.len() == 4 && v.len() == 4 && k[..3] == v[..3] && q[3] == k[3],
            InvalidArgument,
            "{OP}: queries {q:?}, keys {k:?} and values {v:?} must be [batch, heads, tokens, headSize], with keys the size of queries and one value a key"
        );
        let (heads, key_heads, tokens) = (q[1], k[1], q[2]);
        ensure!(
            key_heads > 0 && heads.is_multiple_of(key_heads),
            InvalidArgument,
            "{OP}: the {heads} query heads must be a multiple of the {key_heads} key heads"
        );
        let batches = if sources.is_some() { q[0] } else { broadcast_shapes(OP, &q[..1], &k[..1])?[0] };
        let key_batches = if sources.is_some() { k[0] } else { batches };
        let rules = Attention { has_sources: sources.is_some(), ..options.rules(q[3])? };
        let batched = [(self, batches), (keys, key_batches), (values, key_batches)]
            .map(|(x, batches)| x.broadcast(OP, &[&[batches], &x.shape()[1..]].concat()));
        let optional = [
            (&options.mask, &[batches, heads, tokens, k[2]][..]),
            (&options.key_length, &[batches]),
            (&options.query_start, &[batches]),
            (&options.sinks, &[heads]),
            (&sources.cloned(), &[batches]),
        ];
        let spread = optional.into_iter().filter_map(|(x, shape)| Some(x.as_ref()?.broadcast(OP, shape)));
        let inputs = batched.into_iter().chain(spread).collect::<Result<Vec<_>>>()?;
        let (primitive, shape) = (Primitive::Attention(Box::new(rules)), [batches, tokens, heads, v[3]]);
        self.runtime().apply(OP, primitive, &inputs.iter().collect::<Vec<_>>(), &shape, DType::F32)?.transpose(1, 2)
    }
}

impl AttentionOptions {
    fn rules(&self, key_size: usize) -> Result<Attention> {
        for count in [&self.key_length, &self.query_start].into_iter().flatten() {
            check_indices(OP, count)?;
        }
        let has_integer_mask = self.mask.as_ref().is_some_and(|mask| is_integer(mask.dtype()));
        ensure!(!has_integer_mask, InvalidArgument, "{OP}: a mask must be bool or float");
        ensure!(
            self.softcap.is_none_or(|cap| cap > 0.0 && cap.is_finite()) && self.window != Some(0),
            InvalidArgument,
            "{OP}: softcap and window must be above 0"
        );
        Ok(Attention {
            causal: self.causal,
            scale: self.scale.unwrap_or(1.0 / (key_size as f32).sqrt()).into(),
            softcap: self.softcap.map(Into::into),
            window: self.window,
            alibi: self.alibi.map(Into::into),
            has_mask: self.mask.is_some(),
            has_key_length: self.key_length.is_some(),
            has_query_start: self.query_start.is_some(),
            has_sinks: self.sinks.is_some(),
            has_sources: false,
        })
    }
}
