//! MPNet: RoBERTa with no token types, and a bias on attention for each distance, as in T5.

use super::architecture::{Architecture, Names, Network};
use super::bert::{self, Bert};
use super::config::{Config, Sizes};
use super::layers::Activation;
use super::load::{Builder, Handling, Weight};
use super::roberta;
use crate::error::Result;
use crate::{DType, Tensor};

pub const ARCHITECTURE: Architecture = Architecture {
    name: "mpnet",
    model_types: &["mpnet"],
    names: &[NAMES, roberta::NAMES, bert::NAMES],
    build,
    ..roberta::ARCHITECTURE
};

const NAMES: Names = &[
    ("attn_rel_b", "relative_attention_bias"),
    ("blk.{}.attn_q", "layer.{}.attention.attn.q"),
    ("blk.{}.attn_k", "layer.{}.attention.attn.k"),
    ("blk.{}.attn_v", "layer.{}.attention.attn.v"),
    ("blk.{}.attn_output", "layer.{}.attention.attn.o"),
    ("blk.{}.attn_output_norm", "layer.{}.attention.LayerNorm"),
];

// Transformers fixes these, whatever the config says.
const FIRST_POSITION: usize = 2;
/// For each direction. Half of them are for one distance each, and the rest grow by √2.
const BUCKETS: usize = 16;

fn build(config: &Config, builder: &mut Builder) -> Result<(Sizes, Network)> {
    let settings = bert::Settings { has_token_types: false, ..bert::settings(config, FIRST_POSITION)? };
    let table = builder.weight_with("attn_rel_b", &[2 * BUCKETS, settings.sizes.heads], Handling::Exact)?;
    let mut model = Bert::new(builder, &settings)?;
    model.attention_bias = Some(Box::new(move |length| relative_bias(&table, length)));
    model.network(config, builder, &settings, Activation::Tanh)
}

fn bucket(query: usize, key: usize) -> i32 {
    let (distance, exact) = (query.abs_diff(key), BUCKETS / 2);
    let far = || exact + (distance.saturating_mul(distance) / (exact * exact)).ilog2() as usize;
    (if distance < exact { distance } else { far().min(BUCKETS - 1) } + if key > query { BUCKETS } else { 0 }) as i32
}

fn relative_bias(table: &Weight, length: usize) -> Result<Tensor> {
    let buckets: Vec<_> = (0..length * length).map(|pair| bucket(pair / length, pair % length)).collect();
    let table = table.get()?.cast(DType::F32)?;
    table.get_rows(&table.runtime().tensor(&buckets, &[length, length])?)?.permute(&[2, 0, 1])
}
