//! The parts that decoders and encoders are made of.

use super::config::{Activation, Config, Experts};
use super::weights::Weights;
use crate::Tensor;
use crate::error::Result;

/// A weight and its bias, if it has one.
pub struct Linear {
    pub weight: Tensor,
    pub bias: Option<Tensor>,
}

impl Linear {
    pub fn apply(&self, x: &Tensor) -> Result<Tensor> {
        x.linear(&self.weight, self.bias.as_ref())
    }

    /// A view of some outputs, for files that keep several projections in one matrix.
    fn outputs(&self, start: usize, count: usize) -> Result<Self> {
        let (start, end) = (start as isize, (start + count) as isize);
        let bias = self.bias.as_ref().map(|bias| bias.slice(0, start, end, 1)).transpose()?;
        Ok(Self { weight: self.weight.slice(-2, start, end, 1)?, bias })
    }

    fn halves(&self) -> Result<(Self, Self)> {
        let half = self.weight.shape()[self.weight.rank() - 2] / 2;
        Ok((self.outputs(0, half)?, self.outputs(half, half)?))
    }
}

impl Activation {
    pub fn apply(self, x: &Tensor) -> Result<Tensor> {
        match self {
            Self::Silu => x.silu(),
            Self::Gelu => x.gelu(),
            Self::GeluTanh => x.gelu_tanh(),
        }
    }
}

/// The linear layers around attention.
pub struct Projections {
    query: Linear,
    key: Linear,
    value: Linear,
    output: Linear,
    head_size: usize,
}

impl Projections {
    pub fn new(config: &Config, weights: &Weights, block: &str) -> Result<Self> {
        let linear = |name: &str| weights.linear(&format!("{block}.attn_{name}"));
        let (queries, keys) = (config.heads * config.head_size, config.kv_heads * config.head_size);
        let (query, key, value) = match linear("qkv") {
            Ok(all) => (all.outputs(0, queries)?, all.outputs(queries, keys)?, all.outputs(queries + keys, keys)?),
            Err(_) => (linear("q")?, linear("k")?, linear("v")?),
        };
        Ok(Self { query, key, value, output: linear("output")?, head_size: config.head_size })
    }

    /// From `[batch * tokens, width]` to queries, keys and values of `[batch, heads, tokens, head size]`.
    pub fn split(&self, x: &Tensor, batch: usize) -> Result<[Tensor; 3]> {
        let (query, key, value) = (self.query.apply(x)?, self.key.apply(x)?, self.value.apply(x)?);
        let heads = |y: Tensor| {
            y.reshape(&[batch, y.shape()[0] / batch, y.shape()[1] / self.head_size, self.head_size])?.transpose(1, 2)
        };
        Ok([heads(query)?, heads(key)?, heads(value)?])
    }

    /// From the result of attention back to `[batch * tokens, width]`.
    pub fn merge(&self, attended: &Tensor) -> Result<Tensor> {
        let width = attended.shape()[1] * self.head_size;
        self.output.apply(&attended.transpose(1, 2)?.reshape(&[attended.len() / width, width])?)
    }
}

/// A gated feed-forward network, or a mixture of them.
pub struct FeedForward {
    gate: Linear,
    up: Linear,
    down: Linear,
    router: Option<(Linear, Experts)>,
    activation: Activation,
}

impl FeedForward {
    pub fn new(config: &Config, weights: &Weights, block: &str) -> Result<Self> {
        let router = weights.linear(&format!("{block}.ffn_gate_inp")).ok().zip(config.experts);
        let (suffix, fused) = if router.is_some() { ("_exps", "gate_up") } else { ("", "up") };
        let linear = |name: &str| weights.linear(&format!("{block}.ffn_{name}{suffix}"));
        let (gate, up) = match linear("gate") {
            Ok(gate) => (gate, linear("up")?),
            Err(_) => linear(fused)?.halves()?,
        };
        Ok(Self { gate, up, down: linear("down")?, router, activation: config.activation })
    }

    pub fn apply(&self, x: &Tensor) -> Result<Tensor> {
        let Some((router, experts)) = &self.router else {
            let (gate, up) = (self.gate.apply(x)?, self.up.apply(x)?);
            return self.down.apply(&self.activation.apply(&gate)?.mul(&up)?);
        };
        let (scores, tokens) = (router.apply(x)?, x.shape()[0]);
        let (shares, chosen) = if experts.normalize {
            let best = scores.top_k(experts.used)?;
            (best.values.softmax(-1)?, best.indices)
        } else {
            let best = scores.softmax(-1)?.top_k(experts.used)?;
            (best.values, best.indices)
        };
        let x = x.reshape(&[tokens, 1, x.shape()[1]])?;
        let (gate, up) = (x.linear_experts(&self.gate.weight, &chosen)?, x.linear_experts(&self.up.weight, &chosen)?);
        let outputs = self.activation.apply(&gate)?.mul(&up)?.linear_experts(&self.down.weight, &chosen)?;
        outputs.mul(&shares.reshape(&[tokens, experts.used, 1])?)?.sum(&[1], false)
    }
}
