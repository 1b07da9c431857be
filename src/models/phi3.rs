//! Phi-3, 3.5 and 4: Llama's block, from files that keep its projections in fewer matrices.

use super::architecture::{Architecture, Names, Network};
use super::config::{Config, Defaults, Sizes};
use super::layers::GatedMlp;
use super::llama::{self, Settings};
use super::load::Builder;
use crate::error::Result;

pub const ARCHITECTURE: Architecture =
    Architecture { name: "phi3", model_types: &["phi3"], names: &[NAMES, llama::NAMES], build, ..llama::ARCHITECTURE };

const NAMES: Names =
    &[("blk.{}.attn_qkv", "layers.{}.self_attn.qkv_proj"), ("blk.{}.ffn_up", "layers.{}.mlp.gate_up_proj")];

// The defaults of transformers' Phi3Config.
const DEFAULTS: Defaults = Defaults::with_context(4096);
const DEFAULT_NORM_EPS: f64 = 1e-5;

/// GGUF states a window too, but llama.cpp does not use it.
pub fn settings(config: &Config) -> Result<Settings> {
    let settings = Settings::read(config, &DEFAULTS, DEFAULT_NORM_EPS)?;
    let window = config.sliding_window(None)?.filter(|_| !config.is_gguf());
    Ok(Settings { windows: config.windows(&settings.sizes, window, &|_| true)?, ..settings })
}

fn build(config: &Config, builder: &mut Builder) -> Result<(Sizes, Network)> {
    settings(config)?.build(builder, &|builder, layer| {
        let attention = layer.attention(builder)?;
        let new_mlp = if builder.has("ffn_gate") { GatedMlp::new } else { GatedMlp::fused };
        let mlp = new_mlp(builder, &layer.model.sizes, layer.model.activation)?;
        layer.block(builder, attention, mlp)
    })
}
