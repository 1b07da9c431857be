//! ModernBERT: a pre-norm encoder with RoPE, a gated feed-forward network, and mostly local attention.

use super::architecture::{Architecture, Body, Encoder, Names, Network};
use super::config::{
    Config, DEFAULT_ROPE_BASE, Defaults, Pooling, RopeSettings, SentenceEmbedding, Sizes, Text, limit,
};
use super::head::{Dense, Head};
use super::layers::{Activation, GatedMlp, Linear, Norm, Projections};
use super::load::{Builder, Weight};
use crate::error::Result;
use crate::{AttentionOptions, DType, RopeOptions, Tensor};

pub const ARCHITECTURE: Architecture = Architecture {
    name: "modernbert",
    model_types: &["modernbert"],
    names: &[NAMES],
    unused: &["head", "decoder", "classifier"],
    build,
    ..super::bert::ARCHITECTURE
};

const NAMES: Names = &[
    ("token_embd", "embeddings.tok_embeddings"),
    ("token_embd_norm", "embeddings.norm"),
    ("blk.{}.attn_norm", "layers.{}.attn_norm"),
    ("blk.{}.attn_qkv", "layers.{}.attn.Wqkv"),
    ("blk.{}.attn_output", "layers.{}.attn.Wo"),
    ("blk.{}.ffn_norm", "layers.{}.mlp_norm"),
    ("blk.{}.ffn_up", "layers.{}.mlp.Wi"),
    ("blk.{}.ffn_down", "layers.{}.mlp.Wo"),
    ("output_norm", "final_norm"),
    ("cls", "head.dense"),
    ("cls.norm", "head.norm"),
    ("cls.output", "classifier"),
];

// The defaults of transformers' ModernBertConfig.
const DEFAULTS: Defaults = Defaults::with_context(8192);
const DEFAULT_NORM_EPS: f64 = 1e-5;
const DEFAULT_GLOBAL_ROPE_BASE: f64 = 1.6e5;
/// The tokens that a local layer sees, on both sides together.
const DEFAULT_SPAN: usize = 128;
/// The first layer of this many attends to all tokens.
const DEFAULT_PERIOD: usize = 3;

fn build(config: &Config, builder: &mut Builder) -> Result<(Sizes, Network)> {
    let config =
        &config.with_aliases(&[("rope_local_base_freq", "local_rope_theta"), ("rope_theta", "global_rope_theta")]);
    let (fields, sizes) = (&config.fields, SentenceEmbedding::cut_to_length(config, Sizes::read(config, &DEFAULTS)?)?);
    let (width, eps) = (sizes.width, fields.get("norm_eps", limit::SHARE)?.unwrap_or(DEFAULT_NORM_EPS) as f32);
    let activation = config.activation("hidden_activation", Activation::Gelu)?;
    let period = fields.get("global_attn_every_n_layers", limit::LAYERS)?.unwrap_or(DEFAULT_PERIOD);
    let reach = fields.get("local_attention", limit::WINDOW)?.unwrap_or(DEFAULT_SPAN) / 2;
    let windows = config.windows(&sizes, Some(reach + 1), &|layer| !layer.is_multiple_of(period))?;
    let global = RopeSettings::read(config, &sizes, DEFAULT_GLOBAL_ROPE_BASE)?.options;
    let mut local = RopeSettings::read_local(config, &sizes)?.options;
    if fields.is_null("local_rope_theta") && local.base == DEFAULT_ROPE_BASE {
        local.base = global.base;
    }

    let norm = |builder: &mut Builder, name| Norm::layer_with_any_bias(builder, name, width, eps);
    let blocks = builder.layers(sizes.layers, |builder, layer| {
        Ok(Block {
            attention_norm: (layer > 0).then(|| norm(builder, "attn_norm")).transpose()?,
            projections: Projections::new(builder, &sizes, Linear::new)?,
            rope: if windows[layer].is_some() { local.clone() } else { global.clone() },
            window: windows[layer],
            mlp_norm: norm(builder, "ffn_norm")?,
            mlp: GatedMlp::fused(builder, &sizes, activation)?,
        })
    })?;
    let words = builder.weight("token_embd", &[sizes.vocabulary, width])?;
    let model = ModernBert { words, norms: [norm(builder, "token_embd_norm")?, norm(builder, "output_norm")?], blocks };
    let head = Head::of_encoder(config, builder, width, &|builder| {
        let is_mean = fields.get("classifier_pooling", Text)?.is_some_and(|it| it == "mean");
        let activation = Some(config.activation("classifier_activation", Activation::Gelu)?);
        let (linear, norm) = (Linear::new(builder, "cls", width, width)?, Some(norm(builder, "cls.norm")?));
        Ok((if is_mean { Pooling::Mean } else { Pooling::First }, Dense { linear, activation, norm }))
    })?;
    Ok((sizes, Network::new(Body::Encoder(Box::new(model)), head)))
}

struct ModernBert {
    words: Weight,
    /// Before and after the blocks.
    norms: [Norm; 2],
    blocks: Vec<Block>,
}

impl Encoder for ModernBert {
    fn forward(&self, tokens: &Tensor, _types: &Tensor) -> Result<Tensor> {
        let (batch, length) = (tokens.shape()[0], tokens.shape()[1]);
        let mask = tokens.ge(0)?.reshape(&[batch, 1, 1, length])?;
        let positions = tokens.runtime().arange(0.0, length as f64, 1.0, DType::I32)?;
        let x = self.norms[0].forward(&self.words.get()?.get_rows(&tokens.maximum(0)?.flattened()?)?)?;
        self.norms[1].forward(&self.blocks.iter().try_fold(x, |x, block| block.forward(&x, &positions, &mask))?)
    }
}

struct Block {
    attention_norm: Option<Norm>,
    projections: Projections,
    rope: RopeOptions,
    window: Option<usize>,
    mlp_norm: Norm,
    mlp: GatedMlp,
}

impl Block {
    fn forward(&self, x: &Tensor, positions: &Tensor, mask: &Tensor) -> Result<Tensor> {
        let normed = self.attention_norm.as_ref().map_or(Ok(x.clone()), |norm| norm.forward(x))?;
        let [query, key, value] = self.projections.split(&normed, mask.shape()[0])?;
        let options = AttentionOptions { mask: Some(mask.clone()), window: self.window, ..Default::default() };
        let attended =
            query.rope(positions, &self.rope)?.attention(&key.rope(positions, &self.rope)?, &value, &options)?;
        let x = x.add(&self.projections.merge(&attended)?)?;
        x.add(&self.mlp.apply(&self.mlp_norm.forward(&x)?)?)
    }
}
