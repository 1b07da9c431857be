//! Llama 2 and 3, SmolLM2 and Mistral: pre-norm blocks of grouped-query attention and a gated feed-forward network.

use super::architecture::{Architecture, Names, Network};
use super::config::{Config, DEFAULT_ROPE_BASE, Defaults, RopeSettings, Sizes, Windows};
use super::layers::{
    Activation, FeedForward, GatedMlp, Layer, Linear, Projections, RmsNorm, Rope, SelfAttention, Stack,
};
use super::load::Builder;
use super::state::Pass;
use crate::Tensor;
use crate::error::Result;

pub const ARCHITECTURE: Architecture = Architecture {
    name: "llama",
    model_types: &["llama", "mistral"],
    names: &[NAMES],
    unused: &[],
    has_experts: false,
    embeds_text: false,
    build: |config, builder| {
        settings(config)?.build(builder, |builder, layer| Block::new(builder, layer, GatedMlp::new))
    },
};

pub const NAMES: Names = &[
    ("token_embd", "embed_tokens"),
    ("blk.{}.attn_norm", "layers.{}.input_layernorm"),
    ("blk.{}.attn_q", "layers.{}.self_attn.q_proj"),
    ("blk.{}.attn_k", "layers.{}.self_attn.k_proj"),
    ("blk.{}.attn_v", "layers.{}.self_attn.v_proj"),
    ("blk.{}.attn_output", "layers.{}.self_attn.o_proj"),
    ("blk.{}.ffn_norm", "layers.{}.post_attention_layernorm"),
    ("blk.{}.ffn_gate", "layers.{}.mlp.gate_proj"),
    ("blk.{}.ffn_up", "layers.{}.mlp.up_proj"),
    ("blk.{}.ffn_down", "layers.{}.mlp.down_proj"),
    ("output_norm", "norm"),
    ("output", "lm_head"),
];

// The defaults of transformers' LlamaConfig and MistralConfig.
const LLAMA: Defaults = Defaults::with_context(2048);
const MISTRAL: Defaults = Defaults { kv_heads: Some(8), ..Defaults::with_context(131_072) };
const MISTRAL_WINDOW: usize = 4096;
pub const DEFAULT_NORM_EPS: f64 = 1e-6;

pub fn settings(config: &Config) -> Result<Settings> {
    // GGUF calls Mistral llama too, and llama.cpp gives it no window.
    let is_mistral = config.model_type == "mistral";
    let mut settings = Settings::read(config, if is_mistral { &MISTRAL } else { &LLAMA }, DEFAULT_NORM_EPS)?;
    // llama.cpp's converter orders each head's rows so that the values of a rotated pair are neighbours.
    settings.rope.options.interleaved = config.is_gguf();
    if is_mistral {
        settings.windows = config.windows(&settings.sizes, config.sliding_window(Some(MISTRAL_WINDOW))?, &|_| true)?;
    }
    Ok(settings)
}

/// Also those of the architectures that descend from Llama.
#[derive(Debug, PartialEq)]
pub struct Settings {
    pub sizes: Sizes,
    pub norm_eps: f32,
    pub activation: Activation,
    pub rope: RopeSettings,
    pub windows: Windows,
    pub tied: Option<bool>,
}

/// What one block is built from.
pub struct BlockSettings<'a> {
    pub model: &'a Settings,
    rope: &'a Rope,
    window: Option<usize>,
}

impl Settings {
    /// With no windows.
    pub fn read(config: &Config, defaults: &Defaults, default_norm_eps: f64) -> Result<Self> {
        let sizes = Sizes::read(config, defaults)?;
        Ok(Self {
            sizes,
            norm_eps: config.rms_norm_eps(default_norm_eps)?,
            activation: config.activation("hidden_act", Activation::Silu)?,
            rope: RopeSettings::read(config, &sizes, DEFAULT_ROPE_BASE)?,
            windows: config.windows(&sizes, None, &|_| false)?,
            tied: config.ties_embeddings()?,
        })
    }

    pub fn build<Block: Layer + 'static>(
        &self,
        builder: &mut Builder,
        block: impl Fn(&mut Builder, &BlockSettings) -> Result<Block>,
    ) -> Result<(Sizes, Network)> {
        let rope = Rope::new(builder, &self.rope)?;
        let blocks = builder.layers(self.sizes.layers, |builder, layer| {
            block(builder, &BlockSettings { model: self, rope: &rope, window: self.windows[layer] })
        })?;
        let norm = RmsNorm::new(builder, "output_norm", self.sizes.width, self.norm_eps)?;
        let stack = Stack::new(builder, &self.sizes, self.tied, blocks, norm)?;
        Ok((self.sizes, Network::Decoder(Box::new(stack))))
    }
}

impl BlockSettings<'_> {
    pub fn attention(&self, builder: &mut Builder) -> Result<SelfAttention> {
        SelfAttention::new(builder, &self.model.sizes, self.rope, self.window)
    }
}

pub struct Block {
    attention_norm: RmsNorm,
    projections: Projections,
    attention: SelfAttention,
    mlp_norm: RmsNorm,
    mlp: GatedMlp,
}

impl Block {
    /// `mlp` is a constructor of [`GatedMlp`].
    pub fn new(
        builder: &mut Builder,
        layer: &BlockSettings,
        mlp: fn(&mut Builder, &Sizes, Activation) -> Result<GatedMlp>,
    ) -> Result<Self> {
        let &Settings { ref sizes, norm_eps, activation, .. } = layer.model;
        Ok(Self {
            attention_norm: RmsNorm::new(builder, "attn_norm", sizes.width, norm_eps)?,
            projections: Projections::new(builder, sizes, Linear::new)?,
            attention: layer.attention(builder)?,
            mlp_norm: RmsNorm::new(builder, "ffn_norm", sizes.width, norm_eps)?,
            mlp: mlp(builder, sizes, activation)?,
        })
    }
}

impl Layer for Block {
    fn forward(&self, x: &Tensor, pass: &Pass) -> Result<Tensor> {
        let heads = self.projections.split(&self.attention_norm.forward(x)?, 1)?;
        let x = x.add(&self.projections.merge(&self.attention.forward(heads, pass)?)?)?;
        x.add(&self.mlp.forward(&self.mlp_norm.forward(&x)?)?)
    }
}
