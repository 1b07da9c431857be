//! BERT, and what its descendants share: learned positions, and post-norm blocks in which every token sees every other.

use super::architecture::{Architecture, Body, Encoder, Names, Network};
use super::config::{Config, Defaults, Pooling, SentenceEmbedding, Sizes, limit, sentence_files};
use super::head::{Dense, Head};
use super::layers::{Activation, Linear, Mlp, Norm, Projections};
use super::load::{Builder, Handling, Weight};
use crate::error::{Result, ensure};
use crate::{AttentionOptions, Tensor};

pub const ARCHITECTURE: Architecture = Architecture {
    name: "bert",
    model_types: &["bert"],
    names: &[NAMES, CLASSIFIER_NAMES],
    // The pooler, the heads of pre-training, and those of other tasks.
    unused: &["pooler", "cls", "classifier", "qa_outputs"],
    has_experts: false,
    small_files: sentence_files,
    vision: None,
    build,
};

const CLASSIFIER_NAMES: Names = &[("cls", "pooler.dense"), ("cls.output", "classifier")];

pub const NAMES: Names = &[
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
    /// The rows of the table of positions before it are not used.
    pub first_position: usize,
    pub has_token_types: bool,
}

pub fn settings(config: &Config, first_position: usize) -> Result<Settings> {
    config.fields.only("position_embedding_type", "absolute")?;
    config.fields.only("is_decoder", false)?;
    let sizes = Sizes::read(config, &DEFAULTS)?;
    let max_context = sizes.max_context.saturating_sub(first_position);
    let context = config.wanted_context.unwrap_or(sizes.context.min(max_context));
    ensure!(
        (1..=max_context).contains(&context),
        InvalidArgument,
        "contextLength is {context}, but this model is made for at most {max_context} tokens"
    );
    let keys = ("attention.layer_norm_epsilon", "layer_norm_eps");
    Ok(Settings {
        sizes: SentenceEmbedding::cut_to_length(config, Sizes { max_context, context, ..sizes })?,
        norm_eps: config.read(keys, limit::SHARE, Some(DEFAULT_NORM_EPS))? as f32,
        activation: config.activation("hidden_act", Activation::Gelu)?,
        first_position,
        has_token_types: true,
    })
}

fn build(config: &Config, builder: &mut Builder) -> Result<(Sizes, Network)> {
    let settings = settings(config, 0)?;
    Bert::new(builder, &settings)?.network(config, builder, &settings, Activation::Tanh)
}

/// Gives `[heads, tokens, tokens]` for so many tokens.
type AttentionBias = Box<dyn Fn(usize) -> Result<Tensor>>;

pub struct Bert {
    words: Weight,
    positions: Weight,
    token_types: Option<Weight>,
    norm: Norm,
    blocks: Vec<Block>,
    pub attention_bias: Option<AttentionBias>,
}

impl Bert {
    pub fn new(builder: &mut Builder, settings: &Settings) -> Result<Self> {
        let Sizes { vocabulary, width, max_context, layers, .. } = settings.sizes;
        let used = settings.first_position..settings.first_position + max_context;
        let words = builder.weight("token_embd", &[vocabulary, width])?;
        let mut table = |name, rows| builder.weight_with(name, &[rows, width], Handling::Exact);
        Ok(Self {
            words,
            positions: table("position_embd", used.end)?.outputs(used),
            token_types: settings.has_token_types.then(|| table("token_types", Builder::ANY_SIZE)).transpose()?,
            norm: Norm::layer(builder, "token_embd_norm", width, settings.norm_eps)?,
            blocks: builder.layers(layers, |builder, _| Block::new(builder, settings))?,
            attention_bias: None,
        })
    }

    /// A classifier takes the first token's vector through a projection and `activation`.
    pub fn network(
        self,
        config: &Config,
        builder: &mut Builder,
        settings: &Settings,
        activation: Activation,
    ) -> Result<(Sizes, Network)> {
        let width = settings.sizes.width;
        let head = Head::of_encoder(config, builder, width, &|builder| {
            let linear = Linear::with_bias(builder, "cls", width, width)?;
            Ok((Pooling::First, Dense { linear, activation: Some(activation), norm: None }))
        })?;
        Ok((settings.sizes, Network::new(Body::Encoder(Box::new(self)), head)))
    }
}

impl Encoder for Bert {
    fn forward(&self, tokens: &Tensor, types: &Tensor) -> Result<Tensor> {
        let (batch, length) = (tokens.shape()[0], tokens.shape()[1]);
        let mut mask = tokens.ge(0)?.reshape(&[batch, 1, 1, length])?;
        if let Some(bias) = &self.attention_bias {
            mask = bias(length)?.where_or(&mask, f32::NEG_INFINITY)?;
        }
        let attention = AttentionOptions { mask: Some(mask), ..Default::default() };

        let mut sum = self.words.get()?.get_rows(&tokens.maximum(0)?)?;
        if let Some(table) = self.token_types.as_ref().map(Weight::get).transpose()? {
            sum = sum.add(&table.get_rows(&types.minimum(table.height() as i32 - 1)?)?)?;
        }
        let positions = self.positions.get()?.narrowed(0, 0, length).cast(sum.dtype())?;
        let x = self.norm.forward(&sum.add(&positions)?)?.flatten(0, 1)?;
        self.blocks.iter().try_fold(x, |x, block| block.forward(&x, batch, &attention))
    }
}

struct Block {
    projections: Projections,
    attention_norm: Norm,
    mlp: Mlp,
    output_norm: Norm,
}

impl Block {
    fn new(builder: &mut Builder, &Settings { ref sizes, norm_eps, activation, .. }: &Settings) -> Result<Self> {
        Ok(Self {
            projections: Projections::new(builder, sizes, Linear::with_bias)?,
            attention_norm: Norm::layer(builder, "attn_output_norm", sizes.width, norm_eps)?,
            mlp: Mlp::new(builder, sizes, Linear::with_bias, activation)?,
            output_norm: Norm::layer(builder, "layer_output_norm", sizes.width, norm_eps)?,
        })
    }

    fn forward(&self, x: &Tensor, batch: usize, attention: &AttentionOptions) -> Result<Tensor> {
        let [query, key, value] = self.projections.split(x, batch)?;
        let attended = self.projections.merge(&query.attention(&key, &value, attention)?)?;
        let x = self.attention_norm.forward(&x.add(&attended)?)?;
        self.output_norm.forward(&x.add(&self.mlp.apply(&x)?)?)
    }
}
