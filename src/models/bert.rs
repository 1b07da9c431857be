//! BERT, for text embeddings: learned positions, and post-norm blocks in which every token sees every other.

use super::architecture::{Architecture, Encoder, Names, Network};
use super::config::{Config, Defaults, SentenceEmbedding, Sizes, limit};
use super::layers::{Activation, Linear, Norm, Projections};
use super::load::{Builder, Handling, Weight};
use crate::error::{Result, error};
use crate::{AttentionOptions, Tensor};

pub const ARCHITECTURE: Architecture = Architecture {
    name: "bert",
    model_types: &["bert"],
    names: &[NAMES],
    // The pooler, the heads of pre-training, and those of other tasks.
    unused: &["pooler", "cls", "classifier", "qa_outputs"],
    has_experts: false,
    embeds_text: true,
    build,
};

const NAMES: Names = &[
    ("token_embd", "embeddings.word_embeddings"),
    ("position_embd", "embeddings.position_embeddings"),
    ("token_types", "embeddings.token_type_embeddings"),
    ("token_embd_norm", "embeddings.LayerNorm"),
    ("blk.{}.attn_q", "layer.{}.attention.self.query"),
    ("blk.{}.attn_k", "layer.{}.attention.self.key"),
    ("blk.{}.attn_v", "layer.{}.attention.self.value"),
    ("blk.{}.attn_output", "layer.{}.attention.output.dense"),
    ("blk.{}.attn_output_norm", "layer.{}.attention.output.LayerNorm"),
    ("blk.{}.ffn_up", "layer.{}.intermediate.dense"),
    ("blk.{}.ffn_down", "layer.{}.output.dense"),
    ("blk.{}.layer_output_norm", "layer.{}.output.LayerNorm"),
];

// The defaults of transformers' BertConfig.
const DEFAULTS: Defaults = Defaults::with_context(512);
const DEFAULT_NORM_EPS: f64 = 1e-12;

#[derive(Debug, PartialEq)]
pub struct Settings {
    pub sizes: Sizes,
    pub norm_eps: f32,
    pub activation: Activation,
}

pub fn settings(config: &Config) -> Result<Settings> {
    config.fields.only("position_embedding_type", "absolute")?;
    config.fields.only("is_decoder", false)?;
    let mut sizes = Sizes::read(config, &DEFAULTS)?;
    if let (None, Some(length)) = (config.wanted_context, SentenceEmbedding::read_max_length(config)?) {
        sizes.context = sizes.context.min(length);
    }
    let norm_eps =
        config.read(("attention.layer_norm_epsilon", "layer_norm_eps"), limit::SHARE, Some(DEFAULT_NORM_EPS))?;
    Ok(Settings { sizes, norm_eps: norm_eps as f32, activation: config.activation("hidden_act", Activation::Gelu)? })
}

fn build(config: &Config, builder: &mut Builder) -> Result<(Sizes, Network)> {
    let settings = settings(config)?;
    let Sizes { vocabulary, width, max_context, layers, .. } = settings.sizes;
    let model = Bert {
        words: builder.weight("token_embd", &[vocabulary, width])?,
        positions: builder.weight_with("position_embd", &[max_context, width], Handling::Exact)?,
        token_types: builder.weight_with("token_types", &[Builder::ANY_SIZE, width], Handling::Exact)?,
        norm: Norm::layer(builder, "token_embd_norm", width, settings.norm_eps)?,
        blocks: builder.layers(layers, |builder, _| Block::new(builder, &settings))?,
    };
    // A model that names a pooling was trained to embed, whatever head it has kept from before.
    let embedding = match (SentenceEmbedding::read_pooling(config)?, task(config, builder)) {
        (None, Some(task)) => {
            Err(error!(Unsupported, "embed: this model is {task}, so its vectors are not embeddings"))
        }
        (pooling, _) => Ok(SentenceEmbedding::read(config, pooling.unwrap_or_default())?),
    };
    Ok((settings.sizes, Network::Encoder(Box::new(model), embedding)))
}

/// What the model is, if its files hold the head of a task.
fn task(config: &Config, builder: &Builder) -> Option<&'static str> {
    if builder.has_module(&[config.key(("cls", "classifier"))]) {
        return Some("a cross-encoder or a classifier, with a head that gives scores");
    }
    builder.has_module(&["qa_outputs"]).then_some("for question answering, with a head that finds spans")
}

struct Bert {
    words: Weight,
    positions: Weight,
    token_types: Weight,
    norm: Norm,
    blocks: Vec<Block>,
}

impl Encoder for Bert {
    fn forward(&self, tokens: &Tensor) -> Result<Tensor> {
        let (batch, length) = (tokens.shape()[0], tokens.shape()[1]);
        let mask = Some(tokens.ge(0)?.reshape(&[batch, 1, 1, length])?);
        let attention = AttentionOptions { mask, ..Default::default() };

        let words = self.words.get()?.get_rows(&tokens.maximum(0)?)?;
        let first_rows = |table: &Weight, count| table.outputs(0..count).get()?.cast(words.dtype());
        let sum = words.add(&first_rows(&self.token_types, 1)?)?.add(&first_rows(&self.positions, length)?)?;
        let x = self.norm.forward(&sum)?.reshape(&[tokens.len(), sum.shape()[2]])?;
        self.blocks.iter().try_fold(x, |x, block| block.forward(&x, batch, &attention))?.reshape(sum.shape())
    }
}

struct Block {
    projections: Projections,
    attention_norm: Norm,
    up: Linear,
    activation: Activation,
    down: Linear,
    output_norm: Norm,
}

impl Block {
    fn new(builder: &mut Builder, &Settings { ref sizes, norm_eps, activation }: &Settings) -> Result<Self> {
        Ok(Self {
            projections: Projections::new(builder, sizes, Linear::with_bias)?,
            attention_norm: Norm::layer(builder, "attn_output_norm", sizes.width, norm_eps)?,
            up: Linear::with_bias(builder, "ffn_up", sizes.width, sizes.inner)?,
            activation,
            down: Linear::with_bias(builder, "ffn_down", sizes.inner, sizes.width)?,
            output_norm: Norm::layer(builder, "layer_output_norm", sizes.width, norm_eps)?,
        })
    }

    fn forward(&self, x: &Tensor, batch: usize, attention: &AttentionOptions) -> Result<Tensor> {
        let [query, key, value] = self.projections.split(x, batch)?;
        let attended = self.projections.merge(&query.attention(&key, &value, attention)?)?;
        let x = self.attention_norm.forward(&x.add(&attended)?)?;
        let fed = self.down.forward(&self.activation.forward(&self.up.forward(&x)?)?)?;
        self.output_norm.forward(&x.add(&fed)?)
    }
}
