//! Llama 2 and 3, SmolLM2 and Mistral: pre-norm blocks of grouped-query attention and a gated feed-forward network.

use super::architecture::{Architecture, Names, Network};
use super::config::{Config, DEFAULT_ROPE_BASE, Defaults, RopeSettings, Sizes, Windows, decoder_sentence_files};
use super::layers::{
    Activation, Attention, Block, GatedMlp, Layer, Linear, Norm, Projections, Residual, Rope, SelfAttention, Stack,
    Tables,
};
use super::load::Builder;
use super::state::KvCache;
use crate::error::Result;

pub const ARCHITECTURE: Architecture = Architecture {
    name: "llama",
    model_types: &["llama", "mistral"],
    names: &[NAMES],
    unused: &[],
    has_experts: false,
    small_files: decoder_sentence_files,
    vision: None,
    build: |config, builder| settings(config)?.build(builder, &block),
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
    pub index: usize,
    pub rope: Option<&'a Rope>,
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

    pub fn build(
        &self,
        builder: &mut Builder,
        block: &dyn Fn(&mut Builder, &BlockSettings) -> Result<Block>,
    ) -> Result<(Sizes, Network)> {
        let rope = Rope::new(builder, &self.rope)?;
        let blocks = builder.layers(self.sizes.layers, |builder, index| {
            block(builder, &BlockSettings { model: self, index, rope: Some(&rope) })
        })?;
        let norm = self.norm(builder, "output_norm")?;
        Ok((self.sizes, Stack::network(Tables::new(builder, &self.sizes, self.tied, norm)?, blocks)))
    }

    pub fn norm(&self, builder: &mut Builder, name: &str) -> Result<Norm> {
        Norm::rms(builder, name, self.sizes.width, self.norm_eps)
    }

    pub fn mlp(&self, builder: &mut Builder) -> Result<GatedMlp> {
        GatedMlp::new(builder, &self.sizes, self.activation)
    }
}

impl BlockSettings<'_> {
    pub fn attention(&self, builder: &mut Builder) -> Result<Attention> {
        let Settings { sizes, windows, .. } = self.model;
        let projections = Projections::new(builder, sizes, Linear::new)?;
        Ok(Attention::new(
            projections,
            SelfAttention::new(KvCache::new(builder, sizes, windows[self.index])?, self.rope),
        ))
    }

    /// Puts a norm before each.
    pub fn block(
        &self,
        builder: &mut Builder,
        mixer: impl Layer + 'static,
        mlp: impl Layer + 'static,
    ) -> Result<Block> {
        let mut norm = |name| self.model.norm(builder, name);
        Ok(vec![Residual::new(norm("attn_norm")?, mixer), Residual::new(norm("ffn_norm")?, mlp)])
    }
}

pub fn block(builder: &mut Builder, layer: &BlockSettings) -> Result<Block> {
    let (attention, mlp) = (layer.attention(builder)?, layer.model.mlp(builder)?);
    layer.block(builder, attention, mlp)
}
