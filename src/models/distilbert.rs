//! DistilBERT: BERT under other names, with no token types.

use super::architecture::{Architecture, Names, Network};
use super::bert::{self, Bert};
use super::config::{Aliases, Config, Sizes};
use super::layers::Activation;
use super::load::Builder;
use crate::error::Result;

pub const ARCHITECTURE: Architecture = Architecture {
    name: "distilbert",
    model_types: &["distilbert"],
    names: &[NAMES, bert::NAMES],
    unused: &["vocab_transform", "vocab_layer_norm", "vocab_projector", "pre_classifier", "classifier", "qa_outputs"],
    build,
    ..bert::ARCHITECTURE
};

const NAMES: Names = &[
    ("blk.{}.attn_q", "layer.{}.attention.q_lin"),
    ("blk.{}.attn_k", "layer.{}.attention.k_lin"),
    ("blk.{}.attn_v", "layer.{}.attention.v_lin"),
    ("blk.{}.attn_output", "layer.{}.attention.out_lin"),
    ("blk.{}.attn_output_norm", "layer.{}.sa_layer_norm"),
    ("blk.{}.ffn_up", "layer.{}.ffn.lin1"),
    ("blk.{}.ffn_down", "layer.{}.ffn.lin2"),
    ("blk.{}.layer_output_norm", "layer.{}.output_layer_norm"),
    ("cls", "pre_classifier"),
    ("cls.output", "classifier"),
];

const ALIASES: Aliases = &[
    ("hidden_size", "dim"),
    ("intermediate_size", "hidden_dim"),
    ("num_hidden_layers", "n_layers"),
    ("num_attention_heads", "n_heads"),
    ("hidden_act", "activation"),
];

fn build(config: &Config, builder: &mut Builder) -> Result<(Sizes, Network)> {
    let settings = bert::Settings { has_token_types: false, ..bert::settings(&config.with_aliases(ALIASES), 0)? };
    Bert::new(builder, &settings)?.network(config, builder, &settings, Activation::Relu)
}
