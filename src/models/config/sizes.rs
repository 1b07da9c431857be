//! The sizes that every transformer has.

use super::{Config, Fields, Largest, limit, rope};
use crate::error::{Result, ensure, error};

/// Long enough for a chat, with a KV cache that a laptop has room for.
const DEFAULT_CONTEXT_LENGTH: usize = 4096;

const BIDIRECTIONAL: &str = "use_bidirectional_attention";

/// What an architecture's config class in transformers assumes. `None` is a key that must be there, or that follows
/// from the others.
pub struct Defaults {
    pub context: usize,
    pub vocabulary: Option<usize>,
    pub inner: Option<usize>,
    pub heads: Option<usize>,
    pub kv_heads: Option<usize>,
    pub head_size: Option<usize>,
}

impl Defaults {
    pub const fn with_context(context: usize) -> Self {
        Self { context, vocabulary: None, inner: None, heads: None, kv_heads: None, head_size: None }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Sizes {
    pub vocabulary: usize,
    /// Of a token's vector between layers.
    pub width: usize,
    /// Of a token's vector inside a feed-forward network.
    pub inner: usize,
    pub layers: usize,
    pub heads: usize,
    pub kv_heads: usize,
    pub head_size: usize,
    /// The context that the file states.
    pub trained_context: usize,
    /// The longest that the model is made for, with its RoPE scaling.
    pub max_context: usize,
    /// The one to allocate: the caller's choice, or a modest one.
    pub context: usize,
}

impl Sizes {
    /// For an encoder of pictures or sound, which has no vocabulary and no context.
    pub fn of_encoder(fields: &Fields, width: usize, inner: usize, layers: usize, heads: usize) -> Result<Self> {
        ensure!(
            width.is_multiple_of(heads),
            BadFile,
            "{}: {heads} heads cannot share a width of {width}",
            fields.label
        );
        let (vocabulary, trained_context, max_context, context, head_size) = (0, 0, 0, 0, width / heads);
        Ok(Self {
            vocabulary,
            width,
            inner,
            layers,
            heads,
            kv_heads: heads,
            head_size,
            trained_context,
            max_context,
            context,
        })
    }

    pub fn read(config: &Config, defaults: &Defaults) -> Result<Self> {
        let (fields, label) = (&config.fields, config.fields.label);
        if fields.raw(BIDIRECTIONAL).is_none_or(|tokens| tokens != "vision") {
            fields.only(BIDIRECTIONAL, false)?;
        }
        let vocabulary = match config.is_gguf() {
            true => embedding_rows(config)?,
            false => config.read(("vocab_size", "vocab_size"), limit::VOCABULARY, defaults.vocabulary)?,
        };
        let width = config.read(("embedding_length", "hidden_size"), limit::WIDTH, None)?;
        let inner = config.read(("feed_forward_length", "intermediate_size"), Largest(limit::WIDTH), defaults.inner)?;
        let layers = config.read(("block_count", "num_hidden_layers"), limit::LAYERS, None)?;
        let heads = config.read(("attention.head_count", "num_attention_heads"), limit::HEADS, defaults.heads)?;

        let key = config.key(("attention.head_count_kv", "num_key_value_heads"));
        let default = defaults.kv_heads.filter(|_| !config.is_gguf() && !fields.is_null(key));
        let kv_heads = fields.get(key, Largest(limit::HEADS))?.or(default).unwrap_or(heads);
        ensure!(
            heads.is_multiple_of(kv_heads),
            BadFile,
            "{label}: {heads} attention heads cannot share {kv_heads} key-value heads"
        );

        let stated = fields.get(config.key(("attention.key_length", "head_dim")), limit::HEAD_SIZE)?;
        let divided = Some(width / heads).filter(|size| size * heads == width && limit::HEAD_SIZE.contains(size));
        let head_size = (stated.or(defaults.head_size.filter(|_| !config.is_gguf())).or(divided))
            .ok_or_else(|| error!(BadFile, "{label}: the head size is {}", width as f64 / heads as f64))?;

        let keys = ("context_length", "max_position_embeddings");
        let trained_context = config.read(keys, limit::CONTEXT, Some(defaults.context))?;
        let max_context = rope::longest_context(config, trained_context)?;
        let context = config.wanted_context.unwrap_or(trained_context.min(DEFAULT_CONTEXT_LENGTH));
        ensure!(
            (1..=max_context).contains(&context),
            InvalidArgument,
            "contextLength is {context}, but this model is made for at most {max_context} tokens"
        );
        Ok(Self { vocabulary, width, inner, layers, heads, kv_heads, head_size, trained_context, max_context, context })
    }
}

/// Not every GGUF file states the size of its vocabulary.
fn embedding_rows(config: &Config) -> Result<usize> {
    let table = config.files.tensors().find(|(_, tensor)| tensor.name == "token_embd.weight");
    let rows = table.and_then(|(_, tensor)| tensor.shape.first().copied()).filter(|it| limit::VOCABULARY.contains(it));
    rows.ok_or_else(|| error!(BadFile, "{}: tensor token_embd.weight is missing or misshapen", config.fields.label))
}
