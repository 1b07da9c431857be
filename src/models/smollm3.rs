//! SmolLM3: Llama, in which some layers have no rotary positions.

use super::architecture::{Architecture, Network};
use super::config::{Config, Defaults, Flag, ListOf, RopeSettings, Sizes, limit};
use super::llama::{self, BlockSettings, Settings};
use super::load::Builder;
use crate::error::Result;

pub const ARCHITECTURE: Architecture =
    Architecture { name: "smollm3", model_types: &["smollm3"], build, ..llama::ARCHITECTURE };

// The defaults of transformers' SmolLM3Config.
const DEFAULTS: Defaults = Defaults { kv_heads: Some(4), ..Defaults::with_context(32_768) };
const DEFAULT_ROPE_BASE: f64 = 2e6;
/// Every layer of this many has no positions. GGUF has no key for it.
const DEFAULT_PERIOD: usize = 4;

fn build(config: &Config, builder: &mut Builder) -> Result<(Sizes, Network)> {
    let (fields, mut settings) = (&config.fields, Settings::read(config, &DEFAULTS, llama::DEFAULT_NORM_EPS)?);
    let period = fields.get("no_rope_layer_interval", limit::LAYERS)?.unwrap_or(DEFAULT_PERIOD);
    // In spite of its name, the list has 1 for a layer that rotates.
    let listed = fields.get("no_rope_layers", ListOf(0..=1))?.unwrap_or_default();
    let rotates = |layer: usize| listed.get(layer).map_or(!(layer + 1).is_multiple_of(period), |&flag| flag == 1);
    settings.rope = RopeSettings::read(config, &settings.sizes, DEFAULT_ROPE_BASE)?;
    settings.rope.options.interleaved = config.is_gguf();
    if fields.get("use_sliding_window", Flag)? == Some(true) {
        settings.windows = config.windows(&settings.sizes, config.sliding_window(None)?, &|layer| !rotates(layer))?;
    }
    settings.build(builder, &|builder, layer| {
        llama::block(builder, &BlockSettings { rope: layer.rope.filter(|_| rotates(layer.index)), ..*layer })
    })
}
