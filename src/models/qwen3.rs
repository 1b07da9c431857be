//! Qwen3: Llama's block, with a norm on each head's query and key.

use super::architecture::{Architecture, Names, Network};
use super::config::{Config, Defaults, Sizes};
use super::layers::{Attention, Block, Norm};
use super::llama::{self, BlockSettings, Settings};
use super::load::Builder;
use super::qwen2;
use crate::error::Result;

pub const ARCHITECTURE: Architecture = Architecture {
    name: "qwen3",
    model_types: &["qwen3"],
    names: &[NAMES, llama::NAMES],
    // The GGUF file of a reranker repeats two rows of the output table as a scoring head.
    unused: &["cls"],
    build,
    ..llama::ARCHITECTURE
};

pub const NAMES: Names =
    &[("blk.{}.attn_q_norm", "layers.{}.self_attn.q_norm"), ("blk.{}.attn_k_norm", "layers.{}.self_attn.k_norm")];

/// Those of transformers' Qwen3Config.
const DEFAULTS: Defaults = Defaults { head_size: Some(128), ..qwen2::DEFAULTS };

pub fn settings(config: &Config) -> Result<Settings> {
    let settings = Settings::read(config, &DEFAULTS, llama::DEFAULT_NORM_EPS)?;
    Ok(Settings { windows: qwen2::windows(config, &settings.sizes)?, ..settings })
}

fn build(config: &Config, builder: &mut Builder) -> Result<(Sizes, Network)> {
    settings(config)?.build(builder, &block)
}

pub fn attention(builder: &mut Builder, layer: &BlockSettings) -> Result<Attention> {
    let &Settings { ref sizes, norm_eps, .. } = layer.model;
    layer.attention(builder)?.with_head_norms(&mut |name| Norm::rms(builder, name, sizes.head_size, norm_eps))
}

pub fn block(builder: &mut Builder, layer: &BlockSettings) -> Result<Block> {
    let (attention, mlp) = (attention(builder, layer)?, layer.model.mlp(builder)?);
    layer.block(builder, attention, mlp)
}
