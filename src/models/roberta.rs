//! RoBERTa and XLM-R: BERT, with positions that start after the id of padding.

use super::architecture::{Architecture, Names, Network};
use super::bert::{self, Bert};
use super::config::{Config, Sizes};
use super::layers::Activation;
use super::load::Builder;
use crate::error::Result;

pub const ARCHITECTURE: Architecture = Architecture {
    name: "roberta",
    model_types: &["roberta", "xlm-roberta", "camembert"],
    names: &[NAMES, bert::NAMES],
    unused: UNUSED,
    build,
    ..bert::ARCHITECTURE
};

pub const NAMES: Names = &[("cls", "classifier.dense"), ("cls.output", "classifier.out_proj")];
pub const UNUSED: &[&str] = &["pooler", "lm_head", "classifier", "qa_outputs"];

const DEFAULT_PADDING: usize = 1;

fn build(config: &Config, builder: &mut Builder) -> Result<(Sizes, Network)> {
    let first_position = config.fields.get("pad_token_id", 0..=usize::from(u16::MAX))?.unwrap_or(DEFAULT_PADDING) + 1;
    let settings = bert::settings(config, first_position)?;
    Bert::new(builder, &settings)?.network(config, builder, &settings, Activation::Tanh)
}
