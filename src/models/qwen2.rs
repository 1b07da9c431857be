//! Qwen2 and 2.5: Llama's block, with biases on the queries, keys and values, and windows in the later layers.

use super::architecture::Architecture;
use super::config::{Config, Defaults, Flag, Sizes, Windows, limit};
use super::llama::{self, Settings};
use crate::error::Result;

pub const ARCHITECTURE: Architecture = Architecture {
    name: "qwen2",
    model_types: &["qwen2"],
    build: |config, builder| settings(config)?.build(builder, &llama::block),
    ..llama::ARCHITECTURE
};

// The defaults of transformers' Qwen2Config.
pub const DEFAULTS: Defaults = Defaults::with_context(32_768);
const DEFAULT_WINDOW: usize = 4096;
const DEFAULT_FULL_LAYERS: usize = 28;

pub fn settings(config: &Config) -> Result<Settings> {
    let settings = Settings::read(config, &DEFAULTS, llama::DEFAULT_NORM_EPS)?;
    Ok(Settings { windows: windows(config, &settings.sizes)?, ..settings })
}

/// Checkpoints state a window even where they do not use it.
pub fn window(config: &Config) -> Result<Option<usize>> {
    match config.fields.get("use_sliding_window", Flag)? {
        Some(true) => config.sliding_window(Some(DEFAULT_WINDOW)),
        _ => Ok(None),
    }
}

pub fn windows(config: &Config, sizes: &Sizes) -> Result<Windows> {
    let full_layers = config.fields.get("max_window_layers", limit::COUNT)?.unwrap_or(DEFAULT_FULL_LAYERS);
    config.windows(sizes, window(config)?, &|layer| layer >= full_layers)
}
