//! GPT-2: learned positions, and pre-norm blocks with layer norms and biases.

use super::architecture::{Architecture, Names, Network};
use super::config::{Aliases, Config, Defaults, Sizes, limit};
use super::layers::{
    Activation, Attention, Block, Layer, Linear, Mlp, Norm, Projections, Residual, SelfAttention, Stack, Tables,
};
use super::llama;
use super::load::{Builder, Handling, Weight};
use super::state::{KvCache, Pass};
use crate::Tensor;
use crate::error::Result;

pub const ARCHITECTURE: Architecture = Architecture {
    name: "gpt2",
    model_types: &["gpt2"],
    names: &[NAMES],
    unused: &["masked_bias"],
    build,
    ..llama::ARCHITECTURE
};

const NAMES: Names = &[
    ("token_embd", "wte"),
    ("position_embd", "wpe"),
    ("blk.{}.attn_norm", "h.{}.ln_1"),
    ("blk.{}.attn_qkv", "h.{}.attn.c_attn"),
    ("blk.{}.attn_output", "h.{}.attn.c_proj"),
    // Old checkpoints hold the causal mask, as the attention's `bias`.
    ("blk.{}.mask", "h.{}.attn"),
    ("blk.{}.ffn_norm", "h.{}.ln_2"),
    ("blk.{}.ffn_up", "h.{}.mlp.c_fc"),
    ("blk.{}.ffn_down", "h.{}.mlp.c_proj"),
    ("output_norm", "ln_f"),
    ("output", "lm_head"),
];

const ALIASES: Aliases = &[
    ("hidden_size", "n_embd"),
    ("intermediate_size", "n_inner"),
    ("num_hidden_layers", "n_layer"),
    ("num_attention_heads", "n_head"),
    ("max_position_embeddings", "n_positions"),
];

// The defaults of transformers' GPT2Config.
const DEFAULTS: Defaults = Defaults::with_context(1024);
const DEFAULT_NORM_EPS: f64 = 1e-5;
const DEFAULT_EXPANSION: usize = 4;

fn build(config: &Config, builder: &mut Builder) -> Result<(Sizes, Network)> {
    let config = &config.with_aliases(ALIASES);
    config.fields.only("scale_attn_weights", true)?;
    config.fields.only("scale_attn_by_inverse_layer_idx", false)?;
    let inner = config.fields.get("hidden_size", limit::WIDTH)?.map(|width| DEFAULT_EXPANSION * width);
    let sizes = Sizes::read(config, &Defaults { inner, ..DEFAULTS })?;
    let width = sizes.width;
    let keys = ("attention.layer_norm_epsilon", "layer_norm_epsilon");
    let eps = config.read(keys, limit::SHARE, Some(DEFAULT_NORM_EPS))? as f32;
    let activation = config.activation("activation_function", Activation::GeluTanh)?;
    let linear = if config.is_gguf() { Linear::with_bias } else { Linear::transposed };

    let blocks = builder.layers(sizes.layers, |builder, _| {
        builder.pass_over("mask");
        let cache = KvCache::new(builder, &sizes, None)?;
        let attention = Attention::new(Projections::new(builder, &sizes, linear)?, SelfAttention::new(cache, None));
        let mlp = Mlp::new(builder, &sizes, linear, activation)?;
        Ok(vec![
            Residual::new(Norm::layer(builder, "attn_norm", width, eps)?, attention),
            Residual::new(Norm::layer(builder, "ffn_norm", width, eps)?, mlp),
        ])
    })?;
    let positions = builder.weight_with("position_embd", &[sizes.trained_context, width], Handling::Exact)?;
    let norm = Norm::layer(builder, "output_norm", width, eps)?;
    let tables = Tables::new(builder, &sizes, config.ties_embeddings()?, norm)?;
    Ok((sizes, Stack::network(tables, Body { positions, blocks })))
}

struct Body {
    positions: Weight,
    blocks: Vec<Block>,
}

impl Layer for Body {
    fn forward(&self, x: &Tensor, pass: &Pass) -> Result<Tensor> {
        self.blocks.forward(&x.add(&pass.rows_of(&self.positions.get()?)?)?, pass)
    }
}
