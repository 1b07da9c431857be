//! gpt-oss: attention with sinks and a window in every other layer, and experts that have biases.

use super::architecture::{Architecture, Names, Network};
use super::config::{Config, Defaults, RopeSettings, Sizes, limit};
use super::layers::{ExpertSettings, Layer, Linear, Residual};
use super::llama::{self, Settings};
use super::load::{Builder, Handling, Weight};
use super::state::Pass;
use crate::Tensor;
use crate::error::Result;

pub const ARCHITECTURE: Architecture = Architecture {
    name: "gpt-oss",
    model_types: &["gpt_oss"],
    names: &[NAMES, llama::NAMES],
    has_experts: true,
    build,
    ..llama::ARCHITECTURE
};

const NAMES: Names = &[
    ("blk.{}.attn_sinks", "layers.{}.self_attn.sinks"),
    ("blk.{}.post_attention_norm", "layers.{}.post_attention_layernorm"),
    ("blk.{}.ffn_gate_inp", "layers.{}.mlp.router"),
    ("blk.{}.ffn_gate_up_exps", "layers.{}.mlp.experts.gate_up_proj"),
    ("blk.{}.ffn_gate_up_exps.bias", "layers.{}.mlp.experts.gate_up_proj_bias"),
    ("blk.{}.ffn_down_exps", "layers.{}.mlp.experts.down_proj"),
    ("blk.{}.ffn_down_exps.bias", "layers.{}.mlp.experts.down_proj_bias"),
];

// The defaults of transformers' GptOssConfig. GGUF has no keys for the last two.
const DEFAULTS: Defaults = Defaults { kv_heads: Some(8), head_size: Some(64), ..Defaults::with_context(131_072) };
const DEFAULT_NORM_EPS: f64 = 1e-5;
const DEFAULT_ROPE_BASE: f64 = 150_000.0;
const DEFAULT_WINDOW: usize = 128;
const DEFAULT_EXPERTS_USED: usize = 4;
const DEFAULT_ALPHA: f64 = 1.702;
const DEFAULT_LIMIT: f64 = 7.0;

fn build(config: &Config, builder: &mut Builder) -> Result<(Sizes, Network)> {
    let mut settings = Settings::read(config, &DEFAULTS, DEFAULT_NORM_EPS)?;
    let sizes = settings.sizes;
    settings.rope = RopeSettings::read_stated(config, &sizes, DEFAULT_ROPE_BASE)?;
    settings.windows = config.windows(&sizes, config.sliding_window(Some(DEFAULT_WINDOW))?, &|layer| layer % 2 == 0)?;
    let experts = ExpertSettings::read(config, Some(DEFAULT_EXPERTS_USED), &|_| Some(sizes.inner))?;
    let number = |key, default| config.fields.get(key, limit::POSITIVE).map(|it| it.unwrap_or(default) as f32);
    let unit = (number("swiglu_alpha", DEFAULT_ALPHA)?, number("swiglu_limit", DEFAULT_LIMIT)?);

    let (_, network) = settings.build(builder, &|builder, layer| {
        let mut attention = layer.attention(builder)?;
        attention.inner.sinks = Some(builder.weight("attn_sinks", &[sizes.heads])?);
        let mixture = Mixture::new(builder, sizes.width, experts, unit)?;
        Ok(vec![
            Residual::new(settings.norm(builder, "attn_norm")?, attention),
            Residual::new(settings.norm(builder, "post_attention_norm")?, mixture),
        ])
    })?;
    Ok((Sizes { inner: experts.working_width(sizes.width), ..sizes }, network))
}

/// A matrix and a bias for each expert.
struct Linears {
    weights: Weight,
    biases: Weight,
}

impl Linears {
    fn new(builder: &mut Builder, name: &str, shape: [usize; 3]) -> Result<Self> {
        let handling = if builder.is_gguf() { Handling::Quantizable } else { Handling::Transposed };
        Ok(Self {
            weights: builder.weight_with(name, &shape, handling)?,
            biases: builder.weight_with(&format!("{name}.bias"), &shape[..2], Handling::Exact)?,
        })
    }

    fn forward(&self, x: &Tensor, chosen: &Tensor) -> Result<Tensor> {
        x.linear_experts(&self.weights.get()?, chosen)?.add(&self.biases.get()?.get_rows(chosen)?)
    }
}

enum GateAndUp {
    /// As in GGUF.
    Apart(Linears, Linears),
    /// Their rows take turns, as in a checkpoint.
    Interleaved(Linears),
}

struct Mixture {
    router: Linear,
    gate_and_up: GateAndUp,
    down: Linears,
    settings: ExpertSettings,
    /// The alpha and the limit of the gated unit.
    unit: (f32, f32),
}

impl Mixture {
    fn new(builder: &mut Builder, width: usize, settings: ExpertSettings, unit: (f32, f32)) -> Result<Self> {
        let ExpertSettings { count, inner, .. } = settings;
        let weight = builder.weight_with("ffn_gate_inp", &[count, width], Handling::Exact)?;
        let router = Linear { weight, bias: Some(builder.bias("ffn_gate_inp", count)?) };
        let gate_and_up = if builder.is_gguf() {
            let mut part = |name| Linears::new(builder, name, [count, inner, width]);
            GateAndUp::Apart(part("ffn_gate_exps")?, part("ffn_up_exps")?)
        } else {
            GateAndUp::Interleaved(Linears::new(builder, "ffn_gate_up_exps", [count, 2 * inner, width])?)
        };
        let down = Linears::new(builder, "ffn_down_exps", [count, width, inner])?;
        Ok(Self { router, gate_and_up, down, settings, unit })
    }
}

impl Layer for Mixture {
    fn forward(&self, x: &Tensor, _: &Pass) -> Result<Tensor> {
        let choice = self.settings.choose(&self.router.forward(x)?)?;
        let (x, chosen) = (x.reshape(&[x.shape()[0], 1, x.width()])?, &choice.experts);
        let (gate, up) = match &self.gate_and_up {
            GateAndUp::Apart(gate, up) => (gate.forward(&x, chosen)?, up.forward(&x, chosen)?),
            GateAndUp::Interleaved(both) => {
                let both = both.forward(&x, chosen)?;
                (both.slice(-1, 0, isize::MAX, 2)?, both.slice(-1, 1, isize::MAX, 2)?)
            }
        };
        choice.combine(&self.down.forward(&gate.swiglu_oai(Some(&up), self.unit.0, self.unit.1)?, chosen)?)
    }
}
