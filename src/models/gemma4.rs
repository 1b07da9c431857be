//! Gemma 4's text model. Beyond Gemma 3, its two kinds of layer differ in their heads, the last layers read the keys
//! and values of earlier ones, and it may have an embedding for each layer, or experts.

use super::architecture::{Architecture, Names, Network};
use super::config::{Aliases, Config, Defaults, Flag, RopeSettings, Sizes, limit};
use super::layers::{
    Activation, Block, ExpertSettings, Experts, GatedMlp, Layer, Linear, Norm, Residual, Rope, SelfAttention, Stack,
    Tables, join_heads, split_heads,
};
use super::load::{Builder, Weight};
use super::state::{KvCache, Pass};
use super::{gemma3, llama, qwen3};
use crate::Tensor;
use crate::error::{Result, ensure};

pub const ARCHITECTURE: Architecture = Architecture {
    name: "gemma4",
    model_types: &["gemma4", "gemma4_text"],
    names: &[NAMES, gemma3::NAMES, qwen3::NAMES, llama::NAMES],
    unused: &["vision_tower", "audio_tower", "embed_vision", "embed_audio"],
    has_experts: true,
    small_files: |_| Ok(Vec::new()),
    vision: None,
    build,
};

const NAMES: Names = &[
    ("per_layer_token_embd", "embed_tokens_per_layer"),
    ("per_layer_model_proj", "per_layer_model_projection"),
    ("per_layer_proj_norm", "per_layer_projection_norm"),
    ("blk.{}.inp_gate", "layers.{}.per_layer_input_gate"),
    ("blk.{}.proj", "layers.{}.per_layer_projection"),
    ("blk.{}.post_norm", "layers.{}.post_per_layer_input_norm"),
    ("blk.{}.layer_output_scale", "layers.{}.layer_scalar"),
    ("blk.{}.ffn_gate_inp", "layers.{}.router.proj"),
    ("blk.{}.ffn_gate_inp.scale", "layers.{}.router.scale"),
    ("blk.{}.ffn_down_exps.scale", "layers.{}.router.per_expert_scale"),
    ("blk.{}.ffn_gate_up_exps", "layers.{}.experts.gate_up_proj"),
    ("blk.{}.ffn_down_exps", "layers.{}.experts.down_proj"),
    ("blk.{}.post_ffw_norm_1", "layers.{}.post_feedforward_layernorm_1"),
    ("blk.{}.pre_ffw_norm_2", "layers.{}.pre_feedforward_layernorm_2"),
    ("blk.{}.post_ffw_norm_2", "layers.{}.post_feedforward_layernorm_2"),
];

const ALIASES: Aliases = &[("num_experts_per_tok", "top_k_experts")];

// The defaults of transformers' Gemma4TextConfig.
const DEFAULTS: Defaults = Defaults { kv_heads: Some(4), head_size: Some(256), ..Defaults::with_context(131_072) };
const DEFAULT_GLOBAL_HEAD_SIZE: usize = 512;
const DEFAULT_GLOBAL_ROPE_BASE: f64 = 1e6;
const DEFAULT_WINDOW: usize = 512;
const DEFAULT_LAYER_INPUT_SIZE: usize = 256;
/// Every layer of this many attends to all tokens, and so does the last.
const DEFAULT_PERIOD: usize = 6;

/// What all blocks share.
struct Settings {
    norm_eps: f32,
    activation: Activation,
    /// The first layer that stores no keys or values.
    first_sharing: usize,
    /// Of a token's embedding for one layer. 0 in a model that has none.
    layer_input_size: usize,
    experts: Option<ExpertSettings>,
}

fn build(whole: &Config, builder: &mut Builder) -> Result<(Sizes, Network)> {
    let config = &whole.text_model()?.with_aliases(ALIASES);
    let (fields, sizes) = (&config.fields, Sizes::read(config, &DEFAULTS)?);
    let sharing = fields.get(config.key(("attention.shared_kv_layers", "num_kv_shared_layers")), 0..=sizes.layers)?;
    let input_keys = ("embedding_length_per_layer_input", "hidden_size_per_layer_input");
    let has_experts =
        fields.get("enable_moe_block", Flag)?.unwrap_or(fields.get("expert_count", limit::EXPERTS)? > Some(0));
    let settings = Settings {
        norm_eps: config.rms_norm_eps(llama::DEFAULT_NORM_EPS)?,
        activation: config.activation("hidden_activation", Activation::GeluTanh)?,
        first_sharing: sizes.layers - sharing.unwrap_or(0),
        layer_input_size: config.read(input_keys, 0..=*limit::WIDTH.end(), Some(DEFAULT_LAYER_INPUT_SIZE))?,
        experts: has_experts.then(|| ExpertSettings::read(config, None, &|_| None)).transpose()?,
    };
    let window = config.sliding_window(Some(DEFAULT_WINDOW))?;
    let mut windows = config.windows(&sizes, window, &|layer| !(layer + 1).is_multiple_of(DEFAULT_PERIOD))?;
    windows[sizes.layers - 1] = None;

    let sizes_of = |layer: usize, slides| layer_sizes(config, &sizes, layer, slides, layer >= settings.first_sharing);
    let global = RopeSettings::read_stated(config, &sizes_of(sizes.layers - 1, false)?, DEFAULT_GLOBAL_ROPE_BASE)?;
    let local = RopeSettings::read_local(config, &sizes_of(0, true)?)?;
    let (global, local) = (Rope::new(builder, &global)?, Rope::new(builder, &local)?);
    let blocks = builder.layers(sizes.layers, |builder, index| {
        let (window, shares) = (windows[index], index >= settings.first_sharing);
        let (sizes, rope) = (sizes_of(index, window.is_some())?, if window.is_some() { &local } else { &global });
        let attention = Attention::new(builder, &sizes, settings.norm_eps, rope, window, shares)?;
        ScaledBlock::new(builder, &settings, &sizes, index, attention)
    })?;
    let inputs = (settings.layer_input_size > 0).then(|| LayerInputs::new(builder, &settings, &sizes)).transpose()?;
    let norm = Norm::rms(builder, "output_norm", sizes.width, settings.norm_eps)?;
    let mut tables = Tables::new(builder, &sizes, config.ties_embeddings()?, norm)?;
    tables.embedding_scale = Some((sizes.width as f32).sqrt());
    tables.logit_softcap = config.softcap("final_logit_softcapping")?;
    let inner = sizes.inner + settings.experts.map_or(0, |it| it.working_width(sizes.width));
    Ok((Sizes { inner, ..sizes }, Stack::network(tables, Body { inputs, blocks })))
}

fn layer_sizes(config: &Config, model: &Sizes, layer: usize, slides: bool, shares: bool) -> Result<Sizes> {
    let (fields, mut sizes) = (&config.fields, *model);
    let is_on = |key| fields.get(key, Flag).map(|flag| flag == Some(true));
    if config.is_gguf() {
        sizes.kv_heads = fields.of_layer("attention.head_count_kv", layer, limit::HEADS)?.unwrap_or(sizes.kv_heads);
        sizes.inner = fields.of_layer("feed_forward_length", layer, limit::WIDTH)?.unwrap_or(sizes.inner);
        if slides {
            sizes.head_size = fields.need("attention.key_length_swa", limit::HEAD_SIZE)?;
        }
    } else if fields.raw("per_layer_config").is_some() {
        // Its keys are the layers' numbers, padded with zeros.
        let all = fields.child("per_layer_config")?;
        let own = all.child(all.keys().find(|key| key.parse() == Ok(layer)).unwrap_or_default())?;
        sizes.head_size = own.get("head_dim", limit::HEAD_SIZE)?.unwrap_or(sizes.head_size);
        sizes.kv_heads = own.get("num_key_value_heads", limit::HEADS)?.unwrap_or(sizes.kv_heads);
    } else if !slides {
        sizes.head_size = fields.get("global_head_dim", limit::HEAD_SIZE)?.unwrap_or(DEFAULT_GLOBAL_HEAD_SIZE);
        if is_on("attention_k_eq_v")? {
            sizes.kv_heads = fields.get("num_global_key_value_heads", limit::HEADS)?.unwrap_or(sizes.kv_heads);
        }
    }
    if shares && is_on("use_double_wide_mlp")? {
        sizes.inner *= 2;
    }
    let (label, Sizes { heads, kv_heads, .. }) = (fields.label, sizes);
    ensure!(heads.is_multiple_of(kv_heads), BadFile, "{label}: {heads} heads cannot share {kv_heads} in layer {layer}");
    Ok(sizes)
}

struct Body {
    inputs: Option<LayerInputs>,
    blocks: Vec<ScaledBlock>,
}

impl Layer for Body {
    fn forward(&self, embeddings: &Tensor, pass: &Pass) -> Result<Tensor> {
        let inputs = self.inputs.as_ref().map(|inputs| inputs.forward(embeddings, pass)).transpose()?;
        self.blocks.iter().try_fold(embeddings.clone(), |x, block| block.forward(&x, inputs.as_ref(), pass))
    }
}

/// Gives `[tokens, layers, size]`, half from a table and half from the tokens' embeddings.
struct LayerInputs {
    /// In the small models it has more values than a tensor may.
    table: Vec<Weight>,
    projection: Linear,
    norm: Norm,
    size: usize,
}

impl LayerInputs {
    fn new(builder: &mut Builder, settings: &Settings, sizes: &Sizes) -> Result<Self> {
        let (size, all) = (settings.layer_input_size, settings.layer_input_size * sizes.layers);
        Ok(Self {
            table: builder.pieces("per_layer_token_embd", [sizes.vocabulary, all])?,
            projection: Linear::new(builder, "per_layer_model_proj", sizes.width, all)?,
            norm: Norm::rms(builder, "per_layer_proj_norm", size, settings.norm_eps)?,
            size,
        })
    }

    fn forward(&self, embeddings: &Tensor, pass: &Pass) -> Result<Tensor> {
        let by_layer = |all: Tensor| all.reshape(&[all.shape()[0], all.width() / self.size, self.size]);
        let looked_up = rows_among(&self.table, &pass.tokens)?.mul((self.size as f32).sqrt())?;
        let projected = self.projection.forward(embeddings)?.mul((embeddings.width() as f32).powf(-0.5))?;
        self.norm.forward(&by_layer(projected)?)?.add(&by_layer(looked_up)?)?.mul(std::f32::consts::FRAC_1_SQRT_2)
    }
}

/// `get_rows` of a table that is in one or more pieces.
fn rows_among(pieces: &[Weight], ids: &Tensor) -> Result<Tensor> {
    let piece = pieces[0].get()?;
    let count = piece.shape()[0] as i32;
    if pieces.len() == 1 {
        return piece.get_rows(ids);
    }
    let later = rows_among(&pieces[1..], &ids.sub(count)?.maximum(0)?)?;
    piece.get_rows(&ids.minimum(count - 1)?)?.where_or(&ids.lt(count)?.reshape(&[ids.len(), 1])?, &later)
}

/// Adds a layer's own embedding of each token, through a gate.
struct Intake {
    layer: isize,
    gate: Linear,
    activation: Activation,
    projection: Linear,
    norm: Norm,
}

struct ScaledBlock {
    halves: Block,
    intake: Option<Intake>,
    scale: Option<Weight>,
}

impl ScaledBlock {
    fn new(
        builder: &mut Builder,
        settings: &Settings,
        sizes: &Sizes,
        layer: usize,
        attention: Attention,
    ) -> Result<Self> {
        let (&Settings { norm_eps, activation, layer_input_size, .. }, width) = (settings, sizes.width);
        let norm = |builder: &mut Builder, name| Norm::rms(builder, name, width, norm_eps);
        let first =
            Residual::new(norm(builder, "attn_norm")?, attention).followed_by(norm(builder, "post_attention_norm")?);
        let (before, mlp) = (norm(builder, "ffn_norm")?, GatedMlp::new(builder, sizes, activation)?);
        let second = match settings.experts {
            None => Residual::new(before, mlp),
            Some(experts) => Residual::unnormed(Mixture {
                dense: (before, mlp, norm(builder, "post_ffw_norm_1")?),
                router_norm: norm(builder, "ffn_gate_inp.scale")?,
                before: norm(builder, "pre_ffw_norm_2")?,
                experts: Experts::new(builder, width, experts, activation)?,
                expert_scales: builder.weight("ffn_down_exps.scale", &[experts.count])?,
                after: norm(builder, "post_ffw_norm_2")?,
            }),
        };
        let halves = vec![first, second.followed_by(norm(builder, "post_ffw_norm")?)];
        let intake = match layer_input_size {
            0 => None,
            size => Some(Intake {
                layer: layer as isize,
                gate: Linear::new(builder, "inp_gate", width, size)?,
                activation,
                projection: Linear::new(builder, "proj", size, width)?,
                norm: norm(builder, "post_norm")?,
            }),
        };
        let scale =
            builder.has("layer_output_scale").then(|| builder.weight("layer_output_scale", &[1])).transpose()?;
        Ok(Self { halves, intake, scale })
    }

    fn forward(&self, x: &Tensor, inputs: Option<&Tensor>, pass: &Pass) -> Result<Tensor> {
        let mut x = self.halves.forward(x, pass)?;
        if let Some((Intake { layer, gate, activation, projection, norm }, inputs)) = self.intake.as_ref().zip(inputs) {
            let gate = activation.forward(&gate.forward(&x)?)?;
            let own = inputs.slice(1, *layer, layer + 1, 1)?.reshape(gate.shape())?;
            x = x.add(&norm.forward(&projection.forward(&gate.mul(&own)?)?)?)?;
        }
        self.scale.as_ref().map_or_else(|| Ok(x.clone()), |scale| x.mul(&scale.get()?))
    }
}

struct Attention {
    query: Linear,
    query_norm: Norm,
    /// The projection of the keys, their norm, and that of the values unless the keys' serves. `None` in a layer that
    /// reads another's.
    stored: Option<(Linear, Norm, Option<Linear>)>,
    inner: SelfAttention,
    output: Linear,
    head_size: usize,
    norm_eps: f32,
}

impl Attention {
    fn new(
        builder: &mut Builder,
        sizes: &Sizes,
        norm_eps: f32,
        rope: &Rope,
        window: Option<usize>,
        shares: bool,
    ) -> Result<Self> {
        let &Sizes { width, head_size, .. } = sizes;
        let (queries, keys) = (sizes.heads * head_size, sizes.kv_heads * head_size);
        let (cache, stored) = if shares {
            ["attn_k", "attn_k_norm", "attn_v"].into_iter().for_each(|unused| builder.pass_over(unused));
            (KvCache::shared(builder, sizes, window)?, None)
        } else {
            let (key, norm) =
                (Linear::new(builder, "attn_k", width, keys)?, Norm::rms(builder, "attn_k_norm", head_size, norm_eps)?);
            let value = builder.has("attn_v").then(|| Linear::new(builder, "attn_v", width, keys)).transpose()?;
            (KvCache::new(builder, sizes, window)?, Some((key, norm, value)))
        };
        let mut inner = SelfAttention::new(cache, Some(rope));
        inner.options.scale = Some(1.0);
        let (query, output) =
            (Linear::new(builder, "attn_q", width, queries)?, Linear::new(builder, "attn_output", queries, width)?);
        let query_norm = Norm::rms(builder, "attn_q_norm", head_size, norm_eps)?;
        Ok(Self { query, query_norm, stored, inner, output, head_size, norm_eps })
    }
}

impl Layer for Attention {
    fn forward(&self, x: &Tensor, pass: &Pass) -> Result<Tensor> {
        let heads = |projection: &Linear| split_heads(&projection.forward(x)?, 1, self.head_size);
        let query = heads(&self.query)?;
        let attended = match &self.stored {
            Some((key, key_norm, value)) => {
                let key = heads(key)?;
                let value = value.as_ref().map_or_else(|| Ok(key.clone()), heads)?.rms_norm(None, self.norm_eps)?;
                self.inner.forward([self.query_norm.forward(&query)?, key_norm.forward(&key)?, value], pass)?
            }
            None => self.inner.forward_query(self.query_norm.forward(&query)?, pass)?,
        };
        self.output.forward(&join_heads(&attended)?)
    }
}

/// Experts beside the dense network. Each of them, and the router, has norms of its own.
struct Mixture {
    dense: (Norm, GatedMlp, Norm),
    router_norm: Norm,
    before: Norm,
    experts: Experts,
    expert_scales: Weight,
    after: Norm,
}

impl Layer for Mixture {
    fn forward(&self, x: &Tensor, pass: &Pass) -> Result<Tensor> {
        let (before, mlp, after) = &self.dense;
        let dense = after.forward(&mlp.forward(&before.forward(x)?, pass)?)?;
        let mut choice = self.experts.route(&self.router_norm.forward(x)?.mul((x.width() as f32).powf(-0.5))?)?;
        let scales = self.expert_scales.get()?;
        let chosen_scales = scales.reshape(&[scales.len(), 1])?.get_rows(&choice.experts)?;
        choice.shares = choice.shares.mul(&chosen_scales.reshape(choice.shares.shape())?)?;
        dense.add(&self.after.forward(&self.experts.mix(&self.before.forward(x)?, &choice)?)?)
    }
}
