//! Qwen3's mixtures of experts: Qwen3's block, with experts for its feed-forward network.

use super::architecture::{Architecture, Names, Network};
use super::config::{Config, Defaults, Flag, Sizes, limit};
use super::layers::{ExpertSettings, Experts, FeedForward, GatedMlp};
use super::llama::{self, Settings};
use super::load::Builder;
use super::{qwen2, qwen3};
use crate::error::{Result, ensure};

pub const ARCHITECTURE: Architecture = Architecture {
    name: "qwen3moe",
    model_types: &["qwen3_moe"],
    names: &[NAMES, qwen3::NAMES, llama::NAMES],
    has_experts: true,
    build,
    ..llama::ARCHITECTURE
};

const NAMES: Names = &[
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

    let count = match fields.get("num_local_experts", limit::EXPERTS)? {
        Some(count) => count,
        None => config.read(("expert_count", "num_experts"), limit::EXPERTS, None)?,
    };
    let used =
        config.read(("expert_used_count", "num_experts_per_tok"), limit::EXPERTS_USED, Some(DEFAULT_EXPERTS_USED))?;
    ensure!(used <= count, BadFile, "{}: {used} of {count} experts are used", fields.label);
    let inner =
        inner.or(config.is_gguf().then(|| settings.sizes.inner / used)).ok_or_else(|| fields.missing(inner_key))?;
    let normalize = fields.get("norm_topk_prob", Flag)?.unwrap_or(config.is_gguf());
    Ok((settings, ExpertSettings { count, used, inner, normalize }))
}

fn build(config: &Config, builder: &mut Builder) -> Result<(Sizes, Network)> {
    let (settings, experts) = settings(config)?;
    let (sizes, network) = settings.build(builder, |builder, layer| {
        let mlp: Box<dyn FeedForward> = match builder.has("ffn_gate_inp") {
            true => Box::new(Experts::new(builder, settings.sizes.width, experts, settings.activation)?),
            false => Box::new(GatedMlp::new(builder, &settings.sizes, settings.activation)?),
        };
        qwen3::Block::new(builder, layer, mlp)
    })?;
    // For the estimate of the working memory: each chosen expert has a vector inside it, and a result.
    Ok((Sizes { inner: experts.used * (experts.inner + sizes.width), ..sizes }, network))
}
