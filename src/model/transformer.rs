//! One decoder-only transformer for every architecture. The config, and which tensors exist, decide what it does.

use super::config::Config;
use super::layers::{FeedForward, Linear, Projections};
use super::weights::Weights;
use crate::error::Result;
use crate::{AttentionOptions, DType, RopeOptions, Runtime, Tensor};

/// Where some tokens stand in the context.
pub struct Place {
    /// One for each token.
    pub positions: Tensor,
    /// How many rows of the KV cache are filled, these tokens included.
    pub key_length: Tensor,
    /// The first token's position, where padding follows the last.
    pub query_start: Option<Tensor>,
    /// A bound on `key_length`, from which attention chooses how to divide its work.
    pub key_bound: usize,
}

struct RmsNorm {
    weight: Option<Tensor>,
    eps: f32,
}

impl RmsNorm {
    /// A norm that the model lacks does nothing.
    fn new(config: &Config, weights: &Weights, name: &str) -> Result<Self> {
        let weight = match weights.get(name).ok() {
            Some(weight) if config.norm_offset != 0.0 => Some(weight.add(config.norm_offset)?),
            weight => weight,
        };
        Ok(Self { weight, eps: config.norm_eps })
    }

    fn apply(&self, x: &Tensor) -> Result<Tensor> {
        self.weight.as_ref().map_or_else(|| Ok(x.clone()), |weight| x.rms_norm(Some(weight), self.eps))
    }
}

struct Block {
    attention_norm: RmsNorm,
    projections: Projections,
    query_norm: RmsNorm,
    key_norm: RmsNorm,
    rope: RopeOptions,
    attention: AttentionOptions,
    /// `[1, heads, context + 1, head size]`. The last row takes the writes of padding that runs past the context.
    keys: Tensor,
    values: Tensor,
    /// Turns queries and keys alike before a quantised cache; see [`hadamard`].
    rotation: Option<Tensor>,
    post_attention_norm: RmsNorm,
    feed_forward_norm: RmsNorm,
    feed_forward: FeedForward,
    post_feed_forward_norm: RmsNorm,
}

impl Block {
    fn new(
        config: &Config,
        weights: &Weights,
        layer: usize,
        kv_type: DType,
        rotation: Option<&Tensor>,
    ) -> Result<Self> {
        let runtime = weights.get("token_embd")?.runtime().clone();
        let empty_cache = || runtime.zeros(&[1, config.kv_heads, config.context_length + 1, config.head_size], kv_type);
        let block = format!("blk.{layer}");
        let norm = |name: &str| RmsNorm::new(config, weights, &format!("{block}.{name}_norm"));
        let window = config.windows.get(layer).copied().filter(|&window| window > 0);
        Ok(Self {
            attention_norm: norm("attn")?,
            projections: Projections::new(config, weights, &block)?,
            query_norm: norm("attn_q")?,
            key_norm: norm("attn_k")?,
            rope: window.and(config.local_rope.as_ref()).unwrap_or(&config.rope).options(),
            attention: AttentionOptions {
                causal: true,
                scale: Some(config.attention_scale),
                softcap: config.attention_softcap,
                window: window.filter(|&window| window < config.context_length),
                ..Default::default()
            },
            keys: empty_cache()?,
            values: empty_cache()?,
            rotation: rotation.cloned(),
            post_attention_norm: norm("post_attention")?,
            feed_forward_norm: norm("ffn")?,
            feed_forward: FeedForward::new(config, weights, &block)?,
            post_feed_forward_norm: norm("post_ffw")?,
        })
    }

    fn attend(&self, x: &Tensor, place: &Place) -> Result<Tensor> {
        let [query, key, value] = self.projections.split(x, 1)?;
        let query = self.query_norm.apply(&query)?.rope(&place.positions, &self.rope)?;
        let key = self.key_norm.apply(&key)?.rope(&place.positions, &self.rope)?;
        let (query, key) = match &self.rotation {
            Some(rotation) => (query.linear(rotation, None)?, key.linear(rotation, None)?),
            None => (query, key),
        };
        self.keys.set_rows(&place.positions, &key)?;
        self.values.set_rows(&place.positions, &value)?;
        let filled = |cache: &Tensor| cache.slice(2, 0, place.key_bound as isize, 1);
        let options = AttentionOptions {
            key_length: Some(place.key_length.clone()),
            query_start: place.query_start.clone(),
            ..self.attention.clone()
        };
        self.projections.merge(&query.attention(&filled(&self.keys)?, &filled(&self.values)?, &options)?)
    }

    /// Takes `[tokens, width]` through the block, and stores the tokens' keys and values.
    fn apply(&self, x: &Tensor, place: &Place) -> Result<Tensor> {
        let attended = self.attend(&self.attention_norm.apply(x)?, place)?;
        let x = x.add(&self.post_attention_norm.apply(&attended)?)?;
        let fed = self.feed_forward.apply(&self.feed_forward_norm.apply(&x)?)?;
        x.add(&self.post_feed_forward_norm.apply(&fed)?)
    }
}

/// An orthonormal matrix of Hadamard blocks, as large as divide `size`. It leaves dot products as they are, but spreads
/// the few large values of a key over the whole head, where they would set the step of a quantised block.
fn hadamard(runtime: &Runtime, size: usize) -> Result<Tensor> {
    let block = 1 << size.trailing_zeros();
    let entry = |row: usize, column: usize| {
        let sign = if (row & column & (block - 1)).count_ones().is_multiple_of(2) { 1.0 } else { -1.0 };
        if row / block == column / block { sign / (block as f32).sqrt() } else { 0.0 }
    };
    let entries: Vec<f32> = (0..size * size).map(|index| entry(index / size, index % size)).collect();
    runtime.tensor(&entries, &[size, size])
}

pub struct Transformer {
    pub config: Config,
    blocks: Vec<Block>,
    embeddings: Tensor,
    output_norm: RmsNorm,
    output: Linear,
}

impl Transformer {
    pub fn new(config: Config, weights: &Weights, kv_type: DType) -> Result<Self> {
        let embeddings = weights.get("token_embd")?;
        let rotation = kv_type.is_quantized().then(|| hadamard(embeddings.runtime(), config.head_size)).transpose()?;
        let blocks = (0..config.layers).map(|layer| Block::new(&config, weights, layer, kv_type, rotation.as_ref()));
        Ok(Self {
            blocks: blocks.collect::<Result<_>>()?,
            output_norm: RmsNorm::new(&config, weights, "output_norm")?,
            output: weights.linear(if weights.has("output") { "output" } else { "token_embd" })?,
            embeddings,
            config,
        })
    }

    pub fn caches(&self) -> impl Iterator<Item = &Tensor> {
        self.blocks.iter().flat_map(|block| [&block.keys, &block.values])
    }

    /// Takes tokens through every block.
    pub fn hidden(&self, tokens: &Tensor, place: &Place) -> Result<Tensor> {
        let (rows, scale) = (self.embeddings.get_rows(tokens)?, self.config.embedding_scale);
        let embedded = if scale == 1.0 { rows } else { rows.mul(scale)? };
        self.blocks.iter().try_fold(embedded, |x, block| block.apply(&x, place))
    }

    /// `[1, vocabulary]` for the token after `token`.
    pub fn logits(&self, token: &Tensor, place: &Place) -> Result<Tensor> {
        let logits = self.output.apply(&self.output_norm.apply(&self.hidden(token, place)?)?)?;
        match self.config.logit_softcap {
            Some(cap) => logits.div(cap)?.tanh()?.mul(cap),
            None => Ok(logits),
        }
    }
}
