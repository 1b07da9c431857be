//! LFM2 and LFM3: hybrids in which most layers have a short gated convolution in the place of attention. LFM3 adds
//! windows, a gate on each head, and norms after each half of a block.

use super::architecture::{Architecture, Names, Network};
use super::config::{Aliases, Config, Defaults, Flag, RopeSettings, Sizes, limit};
use super::layers::{Attention, Block, CausalConvolution, Layer, Linear, Rope, Stack, TAPS, Tables, split_heads};
use super::llama::{self, BlockSettings, Settings};
use super::load::Builder;
use super::qwen3;
use super::state::Pass;
use crate::Tensor;
use crate::error::Result;

pub const LFM2: Architecture = Architecture {
    name: "lfm2",
    model_types: &["lfm2"],
    names: &[LFM2_NAMES, NAMES, qwen3::NAMES, llama::NAMES],
    build: build_lfm2,
    ..llama::ARCHITECTURE
};

pub const LFM3: Architecture = Architecture {
    name: "lfm3",
    model_types: &["lfm3"],
    names: &[NAMES, qwen3::NAMES, llama::NAMES],
    build: build_lfm3,
    ..llama::ARCHITECTURE
};

const LFM2_NAMES: Names = &[
    ("blk.{}.attn_q_norm", "layers.{}.self_attn.q_layernorm"),
    ("blk.{}.attn_k_norm", "layers.{}.self_attn.k_layernorm"),
    ("blk.{}.attn_output", "layers.{}.self_attn.out_proj"),
    ("token_embd_norm", "embedding_norm"),
];

const NAMES: Names = &[
    ("blk.{}.attn_norm", "layers.{}.operator_norm"),
    ("blk.{}.attn_gate", "layers.{}.self_attn.g_proj"),
    ("blk.{}.shortconv.conv", "layers.{}.conv.conv"),
    ("blk.{}.shortconv.in_proj", "layers.{}.conv.in_proj"),
    ("blk.{}.shortconv.out_proj", "layers.{}.conv.out_proj"),
    ("blk.{}.post_attention_norm", "layers.{}.post_operator_norm"),
    ("blk.{}.ffn_norm", "layers.{}.ffn_norm"),
    ("blk.{}.ffn_gate", "layers.{}.feed_forward.w1"),
    ("blk.{}.ffn_up", "layers.{}.feed_forward.w3"),
    ("blk.{}.ffn_down", "layers.{}.feed_forward.w2"),
    ("blk.{}.post_ffw_norm", "layers.{}.post_ffn_norm"),
    ("output_norm", "embedding_norm"),
];

const ALIASES: Aliases =
    &[("rms_norm_eps", "norm_eps"), ("intermediate_size", "block_ff_dim"), ("tie_word_embeddings", "tie_embedding")];

// The defaults of transformers' Lfm2Config and Lfm3Config.
const LFM2_DEFAULTS: Defaults = Defaults { kv_heads: Some(8), ..Defaults::with_context(128_000) };
const LFM3_DEFAULTS: Defaults = Defaults { kv_heads: Some(4), head_size: Some(128), ..LFM2_DEFAULTS };
const DEFAULT_NORM_EPS: f64 = 1e-5;
const DEFAULT_ROPE_BASE: f64 = 1e6;
const DEFAULT_INNER_MULTIPLE: usize = 256;
const LFM2_TAPS: usize = 3;
const LFM3_TAPS: usize = 7;
const LFM3_WINDOW: usize = 256;

fn settings(config: &Config, defaults: &Defaults, default_taps: usize) -> Result<(Settings, usize)> {
    config.require_causal()?;
    let taps = config.read(("shortconv.l_cache", "conv_L_cache"), TAPS, Some(default_taps))?;
    Ok((Settings::read(config, defaults, DEFAULT_NORM_EPS)?, taps))
}

fn build_lfm2(config: &Config, builder: &mut Builder) -> Result<(Sizes, Network)> {
    let config = &config.with_aliases(ALIASES);
    let (mut settings, taps) = settings(config, &LFM2_DEFAULTS, LFM2_TAPS)?;
    if !config.is_gguf() && config.fields.get("block_auto_adjust_ff_dim", Flag)?.unwrap_or(true) {
        settings.sizes.inner = adjusted_inner(config, settings.sizes.inner)?;
    }
    let rope = Rope::new(builder, &RopeSettings::read(config, &settings.sizes, DEFAULT_ROPE_BASE)?)?;
    // GGUF gives the last norm the name of one that follows the embeddings.
    network(builder, &settings, taps, [&rope, &rope], "token_embd_norm")
}

/// An LFM2 checkpoint states the size that a network with no gate would have.
fn adjusted_inner(config: &Config, stated: usize) -> Result<usize> {
    const MULTIPLIER: &str = "block_ffn_dim_multiplier";
    let (fields, inner) = (&config.fields, 2 * stated / 3);
    let scaled = (fields.get(MULTIPLIER, 0.0..=64.0)?.unwrap_or(1.0) * inner as f64) as usize;
    let multiple = fields.get("block_multiple_of", limit::WIDTH)?.unwrap_or(DEFAULT_INNER_MULTIPLE);
    Ok(if fields.is_null(MULTIPLIER) { inner } else { scaled.next_multiple_of(multiple) })
}

fn build_lfm3(config: &Config, builder: &mut Builder) -> Result<(Sizes, Network)> {
    let config = &config.with_aliases(ALIASES);
    let (mut settings, taps) = settings(config, &LFM3_DEFAULTS, LFM3_TAPS)?;
    let sizes = &settings.sizes;
    settings.windows = config.windows(sizes, config.sliding_window(Some(LFM3_WINDOW))?, &|layer| layer % 4 == 0)?;
    let global = Rope::new(builder, &RopeSettings::read_stated(config, sizes, DEFAULT_ROPE_BASE)?)?;
    let local = Rope::new(builder, &RopeSettings::read_local(config, sizes)?)?;
    network(builder, &settings, taps, [&global, &local], "output_norm")
}

fn network(
    builder: &mut Builder,
    model: &Settings,
    taps: usize,
    [global, local]: [&Rope; 2],
    last_norm: &str,
) -> Result<(Sizes, Network)> {
    let blocks = builder.layers(model.sizes.layers, |builder, index| {
        let rope = Some(if model.windows[index].is_some() { local } else { global });
        block(builder, &BlockSettings { model, index, rope }, taps)
    })?;
    let norm = model.norm(builder, last_norm)?;
    Ok((model.sizes, Stack::network(Tables::new(builder, &model.sizes, model.tied, norm)?, blocks)))
}

/// A layer's tensors tell its kind, in either format.
fn block(builder: &mut Builder, layer: &BlockSettings, taps: usize) -> Result<Block> {
    let (Sizes { width, heads, .. }, mlp) = (layer.model.sizes, layer.model.mlp(builder)?);
    let mut block = if builder.has("shortconv.conv") {
        let convolution = GatedConvolution::new(builder, width, taps)?;
        layer.block(builder, convolution, mlp)?
    } else {
        let attention = qwen3::attention(builder, layer)?;
        let gate = builder.has("attn_gate").then(|| Linear::new(builder, "attn_gate", width, heads)).transpose()?;
        layer.block(builder, GatedAttention { attention, gate }, mlp)?
    };
    if builder.has("post_attention_norm") {
        block[0].after = Some(layer.model.norm(builder, "post_attention_norm")?);
        block[1].after = Some(layer.model.norm(builder, "post_ffw_norm")?);
    }
    Ok(block)
}

struct GatedConvolution {
    /// Gives the gate before the convolution, the gate after it, and the values.
    input: Linear,
    convolution: CausalConvolution,
    output: Linear,
}

impl GatedConvolution {
    fn new(builder: &mut Builder, width: usize, taps: usize) -> Result<Self> {
        Ok(Self {
            input: Linear::new(builder, "shortconv.in_proj", width, 3 * width)?,
            convolution: CausalConvolution::new(builder, "shortconv.conv", width, taps)?,
            output: Linear::new(builder, "shortconv.out_proj", width, width)?,
        })
    }
}

impl Layer for GatedConvolution {
    fn forward(&self, x: &Tensor, pass: &Pass) -> Result<Tensor> {
        let (all, width) = (self.input.forward(x)?, x.width() as isize);
        let part = |nth: isize| all.slice(1, nth * width, (nth + 1) * width, 1);
        self.output.forward(&self.convolution.forward(&part(0)?.mul(&part(2)?)?, pass)?.mul(&part(1)?)?)
    }
}

struct GatedAttention {
    attention: Attention,
    /// Gives one number for each head.
    gate: Option<Linear>,
}

impl Layer for GatedAttention {
    fn forward(&self, x: &Tensor, pass: &Pass) -> Result<Tensor> {
        let Some(gate) = &self.gate else { return self.attention.forward(x, pass) };
        let attended = self.attention.attend(self.attention.projections.split(x, 1)?, pass)?;
        self.attention.projections.merge(&attended.mul(&split_heads(&gate.forward(x)?, 1, 1)?.sigmoid()?)?)
    }
}
