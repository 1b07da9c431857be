//! Gemma 3's text model: norms before and after each half of a block, and mostly layers with a sliding window.

use super::architecture::{Architecture, Decoder, Names, Network};
use super::config::{Config, Defaults, RopeSettings, Sizes, Windows, limit};
use super::layers::{
    Activation, FeedForward, GatedMlp, Layer, Linear, Projections, RmsNorm, Rope, SelfAttention, Stack,
};
use super::load::Builder;
use super::state::Pass;
use super::{llama, qwen3};
use crate::Tensor;
use crate::error::Result;

pub const ARCHITECTURE: Architecture = Architecture {
    name: "gemma3",
    model_types: &["gemma3", "gemma3_text"],
    names: &[NAMES, qwen3::NAMES, llama::NAMES],
    // The vision model, in a checkpoint and in GGUF.
    unused: &["vision_tower", "multi_modal_projector", "v", "mm"],
    has_experts: false,
    embeds_text: false,
    build,
};

const NAMES: Names = &[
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
    /// Whether the files hold each norm's weight less one. llama.cpp's converter adds the one.
    pub zero_centered_norms: bool,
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
    let softcap = |key| fields.get(key, limit::NOT_NEGATIVE).map(|cap| cap.map(|it| it as f32).filter(|&it| it > 0.0));
    Ok(Settings {
        sizes,
        norm_eps: config.rms_norm_eps(DEFAULT_NORM_EPS)?,
        zero_centered_norms: !config.is_gguf(),
        activation: config.activation("hidden_activation", Activation::GeluTanh)?,
        attention_scale: query_scalar.powf(-0.5) as f32,
        attention_softcap: if config.is_gguf() { None } else { softcap("attn_logit_softcapping")? },
        logit_softcap: softcap("final_logit_softcapping")?,
        windows: windows(config, &sizes)?,
        global_rope: RopeSettings::read(config, &sizes, DEFAULT_GLOBAL_ROPE_BASE)?,
        local_rope: RopeSettings::read_local(config, &sizes)?,
        tied: whole.ties_embeddings()?.or(config.ties_embeddings()?).or((!config.is_gguf()).then_some(true)),
    })
}

fn windows(config: &Config, sizes: &Sizes) -> Result<Windows> {
    let fields = &config.fields;
    let (window, period) = if config.is_gguf() {
        let key = "attention.sliding_window_pattern";
        let is_list = fields.raw(key).is_some_and(|pattern| pattern.is_array());
        let period = if is_list { None } else { fields.get(key, limit::COUNT)? };
        (fields.get("attention.sliding_window", limit::WINDOW)?.filter(|&window| window > 0), period)
    } else {
        let period = fields.get("sliding_window_pattern", limit::LAYERS)?;
        (config.sliding_window(Some(DEFAULT_WINDOW))?, period.or(fields.get("_sliding_window_pattern", limit::LAYERS)?))
    };
    config.windows(sizes, window, &|layer| !(layer + 1).is_multiple_of(period.unwrap_or(DEFAULT_PERIOD)))
}

fn build(config: &Config, builder: &mut Builder) -> Result<(Sizes, Network)> {
    let settings = settings(config)?;
    let sizes = settings.sizes;
    let (global, local) = (Rope::new(builder, &settings.global_rope)?, Rope::new(builder, &settings.local_rope)?);
    let blocks = builder.layers(sizes.layers, |builder, layer| {
        let window = settings.windows[layer];
        Block::new(builder, &settings, if window.is_some() { &local } else { &global }, window)
    })?;
    let norm = settings.norm(builder, "output_norm", sizes.width)?;
    let stack = Stack::new(builder, &sizes, settings.tied, blocks, norm)?;
    let model = Gemma3 { stack, embedding_scale: (sizes.width as f32).sqrt(), logit_softcap: settings.logit_softcap };
    Ok((sizes, Network::Decoder(Box::new(model))))
}

impl Settings {
    fn norm(&self, builder: &mut Builder, name: &str, width: usize) -> Result<RmsNorm> {
        let new = if self.zero_centered_norms { RmsNorm::zero_centered } else { RmsNorm::new };
        new(builder, name, width, self.norm_eps)
    }
}

struct Gemma3 {
    stack: Stack<Block>,
    embedding_scale: f32,
    logit_softcap: Option<f32>,
}

impl Decoder for Gemma3 {
    fn embed(&self, tokens: &Tensor) -> Result<Tensor> {
        self.stack.embed(tokens)?.mul(self.embedding_scale)
    }

    fn forward(&self, embeddings: &Tensor, pass: &Pass) -> Result<Tensor> {
        self.stack.forward(embeddings, pass)
    }

    fn logits(&self, hidden: &Tensor) -> Result<Tensor> {
        let logits = self.stack.logits(hidden)?;
        match self.logit_softcap {
            Some(cap) => logits.div(cap)?.tanh()?.mul(cap),
            None => Ok(logits),
        }
    }
}

struct Block {
    attention_norm: RmsNorm,
    projections: Projections,
    query_norm: RmsNorm,
    key_norm: RmsNorm,
    attention: SelfAttention,
    post_attention_norm: RmsNorm,
    mlp_norm: RmsNorm,
    mlp: GatedMlp,
    post_mlp_norm: RmsNorm,
}

impl Block {
    fn new(builder: &mut Builder, settings: &Settings, rope: &Rope, window: Option<usize>) -> Result<Self> {
        let sizes = &settings.sizes;
        let mut attention = SelfAttention::new(builder, sizes, rope, window)?;
        attention.options.scale = Some(settings.attention_scale);
        attention.options.softcap = settings.attention_softcap;
        Ok(Self {
            attention_norm: settings.norm(builder, "attn_norm", sizes.width)?,
            projections: Projections::new(builder, sizes, Linear::new)?,
            query_norm: settings.norm(builder, "attn_q_norm", sizes.head_size)?,
            key_norm: settings.norm(builder, "attn_k_norm", sizes.head_size)?,
            attention,
            post_attention_norm: settings.norm(builder, "post_attention_norm", sizes.width)?,
            mlp_norm: settings.norm(builder, "ffn_norm", sizes.width)?,
            mlp: GatedMlp::new(builder, sizes, settings.activation)?,
            post_mlp_norm: settings.norm(builder, "post_ffw_norm", sizes.width)?,
        })
    }
}

impl Layer for Block {
    fn forward(&self, x: &Tensor, pass: &Pass) -> Result<Tensor> {
        let [query, key, value] = self.projections.split(&self.attention_norm.forward(x)?, 1)?;
        let heads = [self.query_norm.forward(&query)?, self.key_norm.forward(&key)?, value];
        let attended = self.projections.merge(&self.attention.forward(heads, pass)?)?;
        let x = x.add(&self.post_attention_norm.forward(&attended)?)?;
        let fed = self.mlp.forward(&self.mlp_norm.forward(&x)?)?;
        x.add(&self.post_mlp_norm.forward(&fed)?)
    }
}
