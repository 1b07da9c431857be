//! Gemma 3: norms before and after each half of a block, and mostly layers with a sliding window.

use super::architecture::{Architecture, Names, Network};
use super::config::{Config, Defaults, RopeSettings, Sizes, Windows, decoder_sentence_files, limit};
use super::layers::{
    Activation, Attention, Block, GatedMlp, Linear, Norm, Projections, Residual, Rope, SelfAttention, Stack, Tables,
};
use super::load::Builder;
use super::state::KvCache;
use super::vision::{GEMMA_NAMES, SIGLIP_NAMES, gemma};
use super::{llama, qwen3};
use crate::error::Result;

pub const ARCHITECTURE: Architecture = Architecture {
    name: "gemma3",
    model_types: &["gemma3", "gemma3_text"],
    names: &[NAMES, GEMMA_NAMES, SIGLIP_NAMES, qwen3::NAMES, llama::NAMES],
    // The vision model, in a checkpoint and in GGUF.
    unused: &["vision_tower", "multi_modal_projector", "v", "mm"],
    has_experts: false,
    small_files: decoder_sentence_files,
    vision: Some(gemma),
    build,
};

pub const NAMES: Names = &[
    ("blk.{}.post_attention_norm", "layers.{}.post_attention_layernorm"),
    ("blk.{}.ffn_norm", "layers.{}.pre_feedforward_layernorm"),
    ("blk.{}.post_ffw_norm", "layers.{}.post_feedforward_layernorm"),
];

// The defaults of transformers' Gemma3TextConfig.
const DEFAULTS: Defaults = Defaults {
    vocabulary: Some(262_208),
    heads: Some(8),
    kv_heads: Some(4),
    head_size: Some(256),
    ..Defaults::with_context(131_072)
};
const DEFAULT_NORM_EPS: f64 = 1e-6;
const DEFAULT_GLOBAL_ROPE_BASE: f64 = 1e6;
const DEFAULT_QUERY_SCALAR: f64 = 256.0;
const DEFAULT_WINDOW: usize = 4096;
/// Every layer of this many attends to all tokens.
const DEFAULT_PERIOD: usize = 6;

/// GGUF lacks the attention's scale. llama.cpp knows 27B, the one size that does not use its head size, by its depth.
const LAYERS_OF_27B: usize = 62;

#[derive(Debug, PartialEq)]
pub struct Settings {
    pub sizes: Sizes,
    pub norm_eps: f32,
    pub activation: Activation,
    pub attention_scale: f32,
    pub attention_softcap: Option<f32>,
    pub logit_softcap: Option<f32>,
    pub windows: Windows,
    pub global_rope: RopeSettings,
    pub local_rope: RopeSettings,
    pub tied: Option<bool>,
}

pub fn settings(whole: &Config) -> Result<Settings> {
    let config = &whole.text_model()?;
    let (fields, sizes) = (&config.fields, Sizes::read(config, &DEFAULTS)?);
    let query_scalar = match config.is_gguf() {
        true if sizes.layers == LAYERS_OF_27B => sizes.width as f64 / sizes.heads as f64,
        true => sizes.head_size as f64,
        false => fields.get("query_pre_attn_scalar", limit::POSITIVE)?.unwrap_or(DEFAULT_QUERY_SCALAR),
    };
    Ok(Settings {
        sizes,
        norm_eps: config.rms_norm_eps(DEFAULT_NORM_EPS)?,
        activation: config.activation("hidden_activation", Activation::GeluTanh)?,
        attention_scale: query_scalar.powf(-0.5) as f32,
        attention_softcap: if config.is_gguf() { None } else { config.softcap("attn_logit_softcapping")? },
        logit_softcap: config.softcap("final_logit_softcapping")?,
        windows: windows(config, &sizes)?,
        global_rope: RopeSettings::read(config, &sizes, DEFAULT_GLOBAL_ROPE_BASE)?,
        local_rope: RopeSettings::read_local(config, &sizes)?,
        tied: config.ties_embeddings()?.or((!config.is_gguf()).then_some(true)),
    })
}

fn windows(config: &Config, sizes: &Sizes) -> Result<Windows> {
    let fields = &config.fields;
    let period = if config.is_gguf() {
        let key = "attention.sliding_window_pattern";
        let is_list = fields.raw(key).is_some_and(|pattern| pattern.is_array());
        if is_list { None } else { fields.get(key, limit::COUNT)? }
    } else {
        fields.get("sliding_window_pattern", limit::LAYERS)?.or(fields.get("_sliding_window_pattern", limit::LAYERS)?)
    };
    let window = config.sliding_window(Some(DEFAULT_WINDOW))?;
    config.windows(sizes, window, &|layer| !(layer + 1).is_multiple_of(period.unwrap_or(DEFAULT_PERIOD)))
}

fn build(config: &Config, builder: &mut Builder) -> Result<(Sizes, Network)> {
    let settings = settings(config)?;
    let sizes = settings.sizes;
    let (global, local) = (Rope::new(builder, &settings.global_rope)?, Rope::new(builder, &settings.local_rope)?);
    let blocks = builder.layers(sizes.layers, |builder, layer| {
        let window = settings.windows[layer];
        block(builder, &settings, if window.is_some() { &local } else { &global }, window)
    })?;
    let norm = Norm::zero_centered(builder, "output_norm", sizes.width, settings.norm_eps)?;
    let mut tables = Tables::new(builder, &sizes, settings.tied, norm)?;
    (tables.embedding_scale, tables.logit_softcap) = (Some((sizes.width as f32).sqrt()), settings.logit_softcap);
    Ok((sizes, Stack::network(tables, blocks)))
}

fn block(builder: &mut Builder, settings: &Settings, rope: &Rope, window: Option<usize>) -> Result<Block> {
    let &Settings { ref sizes, norm_eps, .. } = settings;
    let mut inner = SelfAttention::new(KvCache::new(builder, sizes, window)?, Some(rope));
    (inner.options.scale, inner.options.softcap) = (Some(settings.attention_scale), settings.attention_softcap);
    let attention = Attention::new(Projections::new(builder, sizes, Linear::new)?, inner)
        .with_head_norms(&mut |name| Norm::zero_centered(builder, name, sizes.head_size, norm_eps))?;
    let mlp = GatedMlp::new(builder, sizes, settings.activation)?;
    let mut norm = |name| Norm::zero_centered(builder, name, sizes.width, norm_eps);
    Ok(vec![
        Residual::new(norm("attn_norm")?, attention).followed_by(norm("post_attention_norm")?),
        Residual::new(norm("ffn_norm")?, mlp).followed_by(norm("post_ffw_norm")?),
    ])
}
