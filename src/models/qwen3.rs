//! Qwen3: Llama's block, with a norm on each head's query and key.

use super::architecture::{Architecture, Names, Network};
use super::config::{Config, Defaults, Sizes};
use super::layers::{FeedForward, GatedMlp, Layer, Linear, Projections, RmsNorm, SelfAttention};
use super::llama::{self, BlockSettings, Settings};
use super::load::Builder;
use super::qwen2;
use super::state::Pass;
use crate::Tensor;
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
    settings(config)?.build(builder, |builder, layer| {
        let mlp = GatedMlp::new(builder, &layer.model.sizes, layer.model.activation)?;
        Block::new(builder, layer, Box::new(mlp))
    })
}

pub struct Block {
    attention_norm: RmsNorm,
    projections: Projections,
    query_norm: RmsNorm,
    key_norm: RmsNorm,
    attention: SelfAttention,
    mlp_norm: RmsNorm,
    mlp: Box<dyn FeedForward>,
}

impl Block {
    pub fn new(builder: &mut Builder, layer: &BlockSettings, mlp: Box<dyn FeedForward>) -> Result<Self> {
        let &Settings { ref sizes, norm_eps, .. } = layer.model;
        Ok(Self {
            attention_norm: RmsNorm::new(builder, "attn_norm", sizes.width, norm_eps)?,
            projections: Projections::new(builder, sizes, Linear::new)?,
            query_norm: RmsNorm::new(builder, "attn_q_norm", sizes.head_size, norm_eps)?,
            key_norm: RmsNorm::new(builder, "attn_k_norm", sizes.head_size, norm_eps)?,
            attention: layer.attention(builder)?,
            mlp_norm: RmsNorm::new(builder, "ffn_norm", sizes.width, norm_eps)?,
            mlp,
        })
    }
}

impl Layer for Block {
    fn forward(&self, x: &Tensor, pass: &Pass) -> Result<Tensor> {
        let [query, key, value] = self.projections.split(&self.attention_norm.forward(x)?, 1)?;
        let heads = [self.query_norm.forward(&query)?, self.key_norm.forward(&key)?, value];
        let x = x.add(&self.projections.merge(&self.attention.forward(heads, pass)?)?)?;
        x.add(&self.mlp.forward(&self.mlp_norm.forward(&x)?)?)
    }
}
