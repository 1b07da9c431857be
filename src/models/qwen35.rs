//! Qwen3.5, dense or a mixture: a hybrid in which most layers follow the gated delta rule.

use super::architecture::{Architecture, Names, Network};
use super::config::{Aliases, Config, DEFAULT_ROPE_BASE, Defaults, ListOf, RopeSettings, Sizes, limit};
use super::layers::{
    Attention, Block, CausalConvolution, ExpertSettings, Experts, GatedMlp, Layer, Linear, Norm, Projections, Residual,
    Rope, SelfAttention, Stack, TAPS, Tables,
};
use super::llama::{self, Settings};
use super::load::{Builder, Handling, Weight};
use super::state::{KvCache, Pass, RecurrentState};
use super::vision::{QWEN_NAMES, qwen};
use super::{qwen3, qwen3_moe};
use crate::Tensor;
use crate::error::{Result, ensure};

pub const DENSE: Architecture = Architecture {
    name: "qwen35",
    model_types: &["qwen3_5", "qwen3_5_text"],
    names: &[NAMES, QWEN_NAMES, qwen3_moe::NAMES, qwen3::NAMES, llama::NAMES],
    // The vision model, and the block that drafts further tokens.
    unused: &["visual", "mtp"],
    vision: Some(qwen),
    build,
    ..llama::ARCHITECTURE
};

pub const MIXTURE: Architecture =
    Architecture { name: "qwen35moe", model_types: &["qwen3_5_moe", "qwen3_5_moe_text"], has_experts: true, ..DENSE };

const NAMES: Names = &[
    ("blk.{}.attn_qkv", "layers.{}.linear_attn.in_proj_qkv"),
    ("blk.{}.attn_gate", "layers.{}.linear_attn.in_proj_z"),
    ("blk.{}.ssm_alpha", "layers.{}.linear_attn.in_proj_a"),
    ("blk.{}.ssm_beta", "layers.{}.linear_attn.in_proj_b"),
    ("blk.{}.ssm_conv1d", "layers.{}.linear_attn.conv1d"),
    ("blk.{}.ssm_a", "layers.{}.linear_attn.A_log"),
    ("blk.{}.ssm_dt.bias", "layers.{}.linear_attn.dt_bias"),
    ("blk.{}.ssm_norm", "layers.{}.linear_attn.norm"),
    ("blk.{}.ssm_out", "layers.{}.linear_attn.out_proj"),
    ("blk.{}.post_attention_norm", "layers.{}.post_attention_layernorm"),
    ("blk.{}.ffn_gate_inp_shexp", "layers.{}.mlp.shared_expert_gate"),
    ("blk.{}.ffn_gate_shexp", "layers.{}.mlp.shared_expert.gate_proj"),
    ("blk.{}.ffn_up_shexp", "layers.{}.mlp.shared_expert.up_proj"),
    ("blk.{}.ffn_down_shexp", "layers.{}.mlp.shared_expert.down_proj"),
];

/// A mixture's one dense network is its shared expert.
const ALIASES: Aliases = &[
    ("intermediate_size", "shared_expert_intermediate_size"),
    ("feed_forward_length", "expert_shared_feed_forward_length"),
];

// The defaults of transformers' Qwen3_5TextConfig and Qwen3_5MoeTextConfig.
const DEFAULTS: Defaults = Defaults { head_size: Some(256), ..Defaults::with_context(32_768) };
const DEFAULT_EXPERTS_USED: usize = 8;
/// A head is this many times as long as the part of it that rotates.
const DEFAULT_HEAD_TO_ROTARY: usize = 4;
const DEFAULT_SECTIONS: [usize; 3] = [11, 11, 10];
/// Added to the squared length of a query or a key of the delta rule.
const LENGTH_EPS: f32 = 1e-6;

fn build(whole: &Config, builder: &mut Builder) -> Result<(Sizes, Network)> {
    let config = &whole.text_model()?.with_aliases(ALIASES);
    config.require_causal()?;
    let mut settings = Settings::read(config, &DEFAULTS, llama::DEFAULT_NORM_EPS)?;
    // GGUF counts the drafting blocks among the layers.
    for _ in 0..config.fields.get("nextn_predict_layers", 0..=settings.sizes.layers - 1)?.unwrap_or(0) {
        settings.sizes.layers -= 1;
        builder.pass_over(&format!("blk.{}", settings.sizes.layers));
    }
    let (sizes, delta) = (settings.sizes, DeltaSizes::read(config)?);
    let read_experts = || ExpertSettings::read(config, Some(DEFAULT_EXPERTS_USED), &|_| None);
    let experts = config.model_type.contains("moe").then(read_experts).transpose()?;
    let mut rope = Rope::new(builder, &rope_settings(config, &sizes)?)?;
    let sections = config.fields.child("rope_parameters")?.get("mrope_section", ListOf(0..=*limit::HEAD_SIZE.end()))?;
    rope.sections = sections.and_then(|it| it.try_into().ok()).unwrap_or(DEFAULT_SECTIONS);
    let blocks = builder.layers(sizes.layers, |builder, _| block(builder, &settings, &rope, &delta, experts))?;
    let norm = Norm::zero_centered(builder, "output_norm", sizes.width, settings.norm_eps)?;
    let network = Stack::network(Tables::new(builder, &sizes, settings.tied, norm)?, blocks);
    Ok((Sizes { inner: sizes.inner + experts.map_or(0, |it| it.working_width(sizes.width)), ..sizes }, network))
}

fn rope_settings(config: &Config, sizes: &Sizes) -> Result<RopeSettings> {
    const SHARE: &str = "partial_rotary_factor";
    let is_stated = config.fields.child("rope_parameters")?.raw(SHARE).or(config.fields.raw(SHARE)).is_some();
    let head_size = sizes.head_size / if is_stated || config.is_gguf() { 1 } else { DEFAULT_HEAD_TO_ROTARY };
    RopeSettings::read(config, &Sizes { head_size, ..*sizes }, DEFAULT_ROPE_BASE)
}

fn block(
    builder: &mut Builder,
    settings: &Settings,
    rope: &Rope,
    delta: &DeltaSizes,
    experts: Option<ExpertSettings>,
) -> Result<Block> {
    let &Settings { ref sizes, norm_eps, .. } = settings;
    let before_mixer = Norm::zero_centered(builder, "attn_norm", sizes.width, norm_eps)?;
    let before_mlp = Norm::zero_centered(builder, "post_attention_norm", sizes.width, norm_eps)?;
    let mixer = match builder.has("ssm_out") {
        true => Residual::new(before_mixer, DeltaNet::new(builder, settings, *delta)?),
        false => Residual::new(before_mixer, GatedAttention::new(builder, settings, rope)?),
    };
    let mlp = match experts {
        Some(experts) => Residual::new(before_mlp, Mixture::new(builder, settings, experts)?),
        None => Residual::new(before_mlp, settings.mlp(builder)?),
    };
    Ok(vec![mixer, mlp])
}

/// Each head's query is followed by a gate for its result.
struct GatedAttention(Attention);

impl GatedAttention {
    fn new(builder: &mut Builder, &Settings { ref sizes, norm_eps, .. }: &Settings, rope: &Rope) -> Result<Self> {
        let projections = Projections::with_query_heads(builder, sizes, Linear::new, 2 * sizes.heads)?;
        let attention =
            Attention::new(projections, SelfAttention::new(KvCache::new(builder, sizes, None)?, Some(rope)));
        attention.with_head_norms(&mut |name| Norm::zero_centered(builder, name, sizes.head_size, norm_eps)).map(Self)
    }
}

impl Layer for GatedAttention {
    fn forward(&self, x: &Tensor, pass: &Pass) -> Result<Tensor> {
        let [both, key, value] = self.0.projections.split(x, 1)?;
        let (query, gate) = (both.slice(1, 0, isize::MAX, 2)?, both.slice(1, 1, isize::MAX, 2)?);
        self.0.projections.merge(&self.0.attend([query, key, value], pass)?.mul(&gate.sigmoid()?)?)
    }
}

#[derive(Clone, Copy)]
struct DeltaSizes {
    key_heads: usize,
    key_size: usize,
    heads: usize,
    head_size: usize,
    taps: usize,
}

impl DeltaSizes {
    fn read(config: &Config) -> Result<Self> {
        let key_heads = config.read(("ssm.group_count", "linear_num_key_heads"), limit::HEADS, None)?;
        let heads = config.read(("ssm.time_step_rank", "linear_num_value_heads"), limit::HEADS, None)?;
        let label = config.fields.label;
        ensure!(heads.is_multiple_of(key_heads), BadFile, "{label}: {heads} heads cannot share {key_heads} key heads");
        Ok(Self {
            key_heads,
            key_size: config.read(("ssm.state_size", "linear_key_head_dim"), limit::HEAD_SIZE, None)?,
            heads,
            head_size: config.read(("ssm.state_size", "linear_value_head_dim"), limit::HEAD_SIZE, None)?,
            taps: config.read(("ssm.conv_kernel", "linear_conv_kernel_dim"), TAPS, None)?,
        })
    }
}

struct DeltaNet {
    /// Gives the queries, the keys and the values.
    input: Linear,
    convolution: CausalConvolution,
    /// With its bias and `decay`, how much of its state each head forgets.
    alpha: Linear,
    decay: Weight,
    /// How much of a value each head takes in.
    beta: Linear,
    state: RecurrentState,
    norm: Norm,
    gate: Linear,
    output: Linear,
    sizes: DeltaSizes,
    /// GGUF orders the heads so that the key heads repeat as a whole, where a checkpoint's neighbours share one.
    key_repeats: usize,
}

impl DeltaNet {
    fn new(builder: &mut Builder, settings: &Settings, sizes: DeltaSizes) -> Result<Self> {
        let DeltaSizes { key_heads, key_size, heads, head_size, taps } = sizes;
        let (width, values) = (settings.sizes.width, heads * head_size);
        let inputs = 2 * key_heads * key_size + values;
        let to_decay = if builder.is_gguf() { Handling::Exact } else { Handling::Mapped(|log| log.exp()?.neg()) };
        let mut for_each_head = |name| builder.weight_with(name, &[heads, width], Handling::Exact);
        let (alpha, beta) = (for_each_head("ssm_alpha")?, for_each_head("ssm_beta")?);
        Ok(Self {
            input: Linear::new(builder, "attn_qkv", width, inputs)?,
            convolution: CausalConvolution::new(builder, "ssm_conv1d", inputs, taps)?,
            alpha: Linear { weight: alpha, bias: Some(builder.bias("ssm_dt", heads)?) },
            decay: builder.weight_with("ssm_a", &[heads], to_decay)?,
            beta: Linear { weight: beta, bias: None },
            state: RecurrentState::new(builder, &[1, heads, head_size, key_size]),
            norm: Norm::rms(builder, "ssm_norm", head_size, settings.norm_eps)?,
            gate: Linear::new(builder, "attn_gate", width, values)?,
            output: Linear::new(builder, "ssm_out", values, width)?,
            sizes,
            key_repeats: if builder.is_gguf() { heads / key_heads } else { 1 },
        })
    }
}

impl Layer for DeltaNet {
    fn forward(&self, x: &Tensor, pass: &Pass) -> Result<Tensor> {
        let (DeltaSizes { key_heads, key_size, heads, head_size, .. }, tokens) = (self.sizes, x.shape()[0]);
        let (inputs, gate) = (self.input.forward(x)?, self.gate.forward(x)?);
        let (alpha, beta) = (self.alpha.forward(x)?, self.beta.forward(x)?);
        let (mixed, split) = (self.convolution.forward(&inputs, pass)?.silu()?, (2 * key_heads * key_size) as isize);
        let values = mixed.slice(1, split, isize::MAX, 1)?.reshape(&[1, tokens, heads, head_size])?;
        let both = mixed.slice(1, 0, split, 1)?.reshape(&[tokens, 2, key_heads, key_size])?;
        let units = both.rms_norm(None, LENGTH_EPS / key_size as f32)?.mul((key_size as f32).powf(-0.5))?;
        let units = units.repeat(&[1, 1, self.key_repeats, 1])?.transpose(0, 1)?;
        let (queries, keys) = (units.slice(0, 0, 1, 1)?, units.slice(0, 1, 2, 1)?);

        // Padding neither fades the state nor adds to it. A lone token has none, and its projections then share a dispatch.
        let unless_padding = |x: Tensor| if tokens == 1 { Ok(x) } else { x.where_or(&pass.is_token()?.raised(1), 0.0) };
        let fading = unless_padding(alpha.softplus()?.mul(&self.decay.get()?)?)?.reshape(&[1, tokens, heads, 1])?;
        let intake = unless_padding(beta.sigmoid()?)?.reshape(&[1, tokens, heads])?;
        let state = self.state.get(pass);
        let scanned = queries.gated_delta_net(&keys, &values, &fading, &intake, state)?;
        state.copy_from(&scanned.state)?;
        self.output.forward(&self.norm.forward(&scanned.output)?.reshape(gate.shape())?.mul(&gate.silu()?)?)
    }
}

/// Experts, and beside them one that every token goes to.
struct Mixture {
    experts: Experts,
    shared: GatedMlp,
    shared_gate: Weight,
}

impl Mixture {
    fn new(builder: &mut Builder, settings: &Settings, experts: ExpertSettings) -> Result<Self> {
        const GATE: &str = "ffn_gate_inp_shexp";
        let &Settings { ref sizes, activation, .. } = settings;
        // llama.cpp drops the leading axis when it quantises a file.
        let gate_shape: &[usize] =
            if builder.shape(GATE).is_some_and(|it| it.len() == 1) { &[sizes.width] } else { &[1, sizes.width] };
        Ok(Self {
            experts: Experts::new(builder, sizes.width, experts, activation)?,
            shared: GatedMlp::named(builder, ["ffn_gate_shexp", "ffn_up_shexp", "ffn_down_shexp"], sizes, activation)?,
            shared_gate: builder.weight_with(GATE, gate_shape, Handling::Exact)?,
        })
    }
}

impl Layer for Mixture {
    fn forward(&self, x: &Tensor, pass: &Pass) -> Result<Tensor> {
        let share = x.linear(&self.shared_gate.get()?.reshape(&[1, x.width()])?, None)?.sigmoid()?;
        self.experts.forward(x, pass)?.add(&self.shared.forward(x, pass)?.mul(&share)?)
    }
}
