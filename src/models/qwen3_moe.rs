//! Qwen3's mixtures of experts: Qwen3's block, with experts for its feed-forward network.

use super::architecture::{Architecture, Names, Network};
use super::config::{Config, Defaults, Flag, Sizes, limit};
use super::layers::{ExpertSettings, Experts};
use super::llama::{self, Settings};
use super::load::Builder;
use super::{qwen2, qwen3};
use crate::error::Result;

pub const ARCHITECTURE: Architecture = Architecture {
    name: "qwen3moe",
    model_types: &["qwen3_moe"],
    names: &[NAMES, qwen3::NAMES, llama::NAMES],
    has_experts: true,
    build,
    ..llama::ARCHITECTURE
};

pub const NAMES: Names = &[
    ("blk.{}.ffn_gate_inp", "layers.{}.mlp.gate"),
    ("blk.{}.ffn_gate_exps", "layers.{}.mlp.experts.{}.gate_proj"),
    ("blk.{}.ffn_up_exps", "layers.{}.mlp.experts.{}.up_proj"),
    ("blk.{}.ffn_down_exps", "layers.{}.mlp.experts.{}.down_proj"),
    // transformers 5 stacks them, as GGUF does.
    ("blk.{}.ffn_gate_up_exps", "layers.{}.mlp.experts.gate_up_proj"),
    ("blk.{}.ffn_down_exps", "layers.{}.mlp.experts.down_proj"),
];

/// That of transformers' Qwen3MoeConfig.
const DEFAULT_EXPERTS_USED: usize = 8;

pub fn settings(config: &Config) -> Result<(Settings, ExpertSettings)> {
    let fields = &config.fields;
    let inner_key = config.key(("expert_feed_forward_length", "moe_intermediate_size"));
    let inner = fields.get(inner_key, limit::WIDTH)?;
    let mut settings = Settings::read(config, &Defaults { inner, ..qwen2::DEFAULTS }, llama::DEFAULT_NORM_EPS)?;
    settings.windows = config.windows(&settings.sizes, qwen2::window(config)?, &|_| true)?;

    let shared_out = |used| config.is_gguf().then(|| settings.sizes.inner / used);
    let experts = ExpertSettings::read(config, Some(DEFAULT_EXPERTS_USED), &shared_out)?;
    let normalize = fields.get("norm_topk_prob", Flag)?.unwrap_or(config.is_gguf());
    Ok((settings, ExpertSettings { normalize, ..experts }))
}

fn build(config: &Config, builder: &mut Builder) -> Result<(Sizes, Network)> {
    let (settings, experts) = settings(config)?;
    let (sizes, network) = settings.build(builder, &|builder, layer| {
        if !builder.has("ffn_gate_inp") {
            return qwen3::block(builder, layer);
        }
        let attention = qwen3::attention(builder, layer)?;
        let mixture = Experts::new(builder, settings.sizes.width, experts, settings.activation)?;
        layer.block(builder, attention, mixture)
    })?;
    Ok((Sizes { inner: experts.working_width(sizes.width), ..sizes }, network))
}
