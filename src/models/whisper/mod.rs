//! Whisper: an encoder of half a minute of sound, and a decoder like GPT-2's that attends to its result.

mod mel;
mod rules;

use self::mel::{SAMPLES_A_POSITION, Window, log_mel};
use self::rules::Rules;
use super::architecture::{Architecture, Decoder, Names, Network};
use super::config::{Config, Sizes, limit};
use super::layers::{
    Activation, Attention, Block, EncoderStack, Layer, Linear, Mlp, Norm, Projections, Residual, SelfAttention, Tables,
    join_heads, split_heads,
};
use super::load::{Builder, Handling, Weight};
use super::state::{CrossAttentionCache, KvCache, Pass, State};
use crate::error::Result;
use crate::{AttentionOptions, ConvOptions, Sliding, Tensor};

pub const ARCHITECTURE: Architecture = Architecture {
    name: "whisper",
    model_types: &["whisper"],
    names: &[NAMES],
    small_files: |_| Ok(vec![rules::settings_file()]),
    build,
    ..super::llama::ARCHITECTURE
};

const NAMES: Names = &[
    ("a.conv1", "encoder.conv1"),
    ("a.conv2", "encoder.conv2"),
    ("a.position_embd", "encoder.embed_positions"),
    ("a.blk.{}.attn_norm", "encoder.layers.{}.self_attn_layer_norm"),
    ("a.blk.{}.attn_q", "encoder.layers.{}.self_attn.q_proj"),
    ("a.blk.{}.attn_k", "encoder.layers.{}.self_attn.k_proj"),
    ("a.blk.{}.attn_v", "encoder.layers.{}.self_attn.v_proj"),
    ("a.blk.{}.attn_output", "encoder.layers.{}.self_attn.out_proj"),
    ("a.blk.{}.ffn_norm", "encoder.layers.{}.final_layer_norm"),
    ("a.blk.{}.ffn_up", "encoder.layers.{}.fc1"),
    ("a.blk.{}.ffn_down", "encoder.layers.{}.fc2"),
    ("a.output_norm", "encoder.layer_norm"),
    ("token_embd", "decoder.embed_tokens"),
    ("position_embd", "decoder.embed_positions"),
    ("blk.{}.attn_norm", "decoder.layers.{}.self_attn_layer_norm"),
    ("blk.{}.attn_q", "decoder.layers.{}.self_attn.q_proj"),
    ("blk.{}.attn_k", "decoder.layers.{}.self_attn.k_proj"),
    ("blk.{}.attn_v", "decoder.layers.{}.self_attn.v_proj"),
    ("blk.{}.attn_output", "decoder.layers.{}.self_attn.out_proj"),
    ("blk.{}.cross_norm", "decoder.layers.{}.encoder_attn_layer_norm"),
    ("blk.{}.cross_q", "decoder.layers.{}.encoder_attn.q_proj"),
    ("blk.{}.cross_k", "decoder.layers.{}.encoder_attn.k_proj"),
    ("blk.{}.cross_v", "decoder.layers.{}.encoder_attn.v_proj"),
    ("blk.{}.cross_output", "decoder.layers.{}.encoder_attn.out_proj"),
    ("blk.{}.ffn_norm", "decoder.layers.{}.final_layer_norm"),
    ("blk.{}.ffn_up", "decoder.layers.{}.fc1"),
    ("blk.{}.ffn_down", "decoder.layers.{}.fc2"),
    ("output_norm", "decoder.layer_norm"),
    ("output", "proj_out"),
];

const NORM_EPS: f32 = 1e-5;
/// The encoder's, for 30 seconds. `js/speech/` cuts recordings to that.
const POSITIONS: usize = 1500;
const CONVOLUTION_TAPS: usize = 3;

fn build(config: &Config, builder: &mut Builder) -> Result<(Sizes, Network)> {
    let fields = &config.fields;
    fields.only("scale_embedding", false)?;
    fields.only("max_source_positions", POSITIONS)?;
    let (width, context) =
        (fields.need("d_model", limit::WIDTH)?, fields.need("max_target_positions", limit::CONTEXT)?);
    let half = |name: &str| {
        let read = |key: &str, rule| fields.need(&format!("{name}_{key}"), rule);
        let [inner, layers] = [read("ffn_dim", limit::WIDTH)?, read("layers", limit::LAYERS)?];
        Sizes::of_encoder(fields, width, inner, layers, read("attention_heads", limit::HEADS)?)
    };
    let vocabulary = fields.need("vocab_size", limit::VOCABULARY)?;
    let sizes = Sizes { vocabulary, trained_context: context, max_context: context, context, ..half("decoder")? };
    let activation = config.activation("activation_function", Activation::Gelu)?;
    let (bins, encoder_sizes) = (fields.need("num_mel_bins", limit::HEADS)?, half("encoder")?);
    let encoder = builder.within("a.", &mut |builder| Encoder::new(builder, &encoder_sizes, bins, activation))?;

    let norm = |builder: &mut Builder, name| Norm::layer(builder, name, width, NORM_EPS);
    let layers = builder.layers(sizes.layers, |builder, _| {
        let own = SelfAttention::new(KvCache::new(builder, &sizes, None)?, None);
        let (own, cross) =
            (Attention::new(Projections::new(builder, &sizes, Linear::new)?, own), Cross::new(builder, &sizes)?);
        let mlp = Mlp::new(builder, &sizes, Linear::with_bias, activation)?;
        let block = vec![
            Residual::new(norm(builder, "attn_norm")?, own),
            Residual::new(norm(builder, "cross_norm")?, cross.clone()),
            Residual::new(norm(builder, "ffn_norm")?, mlp),
        ];
        Ok((block, cross))
    })?;
    let ((blocks, crosses), last_norm) = (layers.into_iter().unzip(), norm(builder, "output_norm")?);
    let model = Whisper {
        encoder,
        tables: Tables::new(builder, &sizes, Some(config.ties_embeddings()?.unwrap_or(true)), last_norm)?,
        positions: builder.weight_with("position_embd", &[context, width], Handling::Exact)?,
        blocks,
        crosses,
        rules: Rules::new(config, builder, vocabulary)?,
    };
    Ok((Sizes { inner: encoder_sizes.inner * POSITIONS / context, ..sizes }, Network::of_decoder(model)))
}

struct Encoder {
    bins: usize,
    convolutions: [(Weight, Weight); 2],
    positions: Weight,
    stack: EncoderStack,
}

impl Encoder {
    fn new(builder: &mut Builder, sizes: &Sizes, bins: usize, activation: Activation) -> Result<Self> {
        let mut convolution = |name, inputs| {
            let weight = builder.weight_with(name, &[sizes.width, inputs, CONVOLUTION_TAPS], Handling::Exact)?;
            Result::Ok((weight, builder.bias(name, sizes.width)?))
        };
        Ok(Self {
            bins,
            convolutions: [convolution("conv1", bins)?, convolution("conv2", sizes.width)?],
            positions: builder.weight_with("position_embd", &[POSITIONS, sizes.width], Handling::Exact)?,
            stack: EncoderStack::new(builder, sizes, activation, NORM_EPS)?,
        })
    }

    fn forward(&self, spectrogram: &Tensor) -> Result<Tensor> {
        let mut x = spectrogram.raised(0);
        for (stride, (weight, bias)) in (1..).zip(&self.convolutions) {
            let options = ConvOptions {
                sliding: Sliding { stride: vec![stride], padding: vec![1], ..Default::default() },
                ..Default::default()
            };
            x = x.conv1d(&weight.get()?, Some(&bias.get()?), &options)?.gelu()?;
        }
        Ok(self.stack.forward(&x.transpose(1, 2)?.add(&self.positions.get()?)?, &Ok)?.at(0, 0))
    }
}

#[derive(Clone)]
struct Cross {
    /// Of the queries, the keys, the values and the result.
    projections: Vec<Linear>,
    cache: CrossAttentionCache,
    head_size: usize,
}

impl Cross {
    fn new(builder: &mut Builder, &Sizes { width, heads, head_size, .. }: &Sizes) -> Result<Self> {
        let names = ["cross_q", "cross_k", "cross_v", "cross_output"];
        let projections = names.iter().map(|name| Linear::new(builder, name, width, width)).collect::<Result<_>>()?;
        Ok(Self { projections, cache: CrossAttentionCache::new(builder, heads, POSITIONS, head_size), head_size })
    }

    fn heads(&self, projection: usize, x: &Tensor) -> Result<Tensor> {
        split_heads(&self.projections[projection].forward(x)?, 1, self.head_size)
    }
}

impl Layer for Cross {
    fn forward(&self, x: &Tensor, pass: &Pass) -> Result<Tensor> {
        let attended = self.cache.attend(&self.heads(0, x)?, &AttentionOptions::default(), pass)?;
        self.projections[3].forward(&join_heads(&attended)?)
    }
}

struct Whisper {
    encoder: Encoder,
    tables: Tables,
    positions: Weight,
    blocks: Vec<Block>,
    crosses: Vec<Cross>,
    rules: Rules,
}

impl Decoder for Whisper {
    fn embed(&self, tokens: &Tensor) -> Result<Tensor> {
        self.tables.embed(tokens)
    }

    fn forward(&self, embeddings: &Tensor, pass: &Pass) -> Result<Tensor> {
        self.blocks.forward(&embeddings.add(&pass.rows_of(&self.positions.get()?)?)?, pass)
    }

    fn logits(&self, hidden: &Tensor) -> Result<Tensor> {
        self.tables.logits(hidden)
    }

    fn constrain(&self, logits: &Tensor, tokens: &Tensor, state: &State) -> Result<Tensor> {
        self.rules.apply(logits, tokens, state)
    }

    fn source_shapes(&self) -> Vec<Vec<usize>> {
        vec![vec![POSITIONS * SAMPLES_A_POSITION], Vec::new(), Vec::new()]
    }

    fn store_source(&self, source: &[Tensor], state: &State) -> Result<Vec<Tensor>> {
        let window = Window { samples: &source[0], end: &source[1], loudest: &source[2] };
        let (spectrogram, loudest) = log_mel(window, self.encoder.bins)?;
        let encoded = self.encoder.forward(&spectrogram)?;
        for cross in &self.crosses {
            cross.cache.store(&cross.heads(1, &encoded)?, &cross.heads(2, &encoded)?, state)?;
        }
        Ok(vec![loudest])
    }
}
