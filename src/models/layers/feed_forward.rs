//! Feed-forward networks, and mixtures of them.

use super::Linear;
use crate::Tensor;
use crate::error::Result;
use crate::models::config::Sizes;
use crate::models::load::{Builder, Handling, Weight};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Activation {
    Silu,
    Gelu,
    GeluTanh,
}

impl Activation {
    pub fn forward(self, x: &Tensor) -> Result<Tensor> {
        match self {
            Self::Silu => x.silu(),
            Self::Gelu => x.gelu(),
            Self::GeluTanh => x.gelu_tanh(),
        }
    }
}

/// Takes each row of `[tokens, width]` by itself.
pub trait FeedForward {
    fn forward(&self, x: &Tensor) -> Result<Tensor>;
}

pub struct GatedMlp {
    gate: Linear,
    up: Linear,
    down: Linear,
    activation: Activation,
}

impl GatedMlp {
    pub fn new(builder: &mut Builder, &Sizes { width, inner, .. }: &Sizes, activation: Activation) -> Result<Self> {
        let (gate, up) =
            (Linear::new(builder, "ffn_gate", width, inner)?, Linear::new(builder, "ffn_up", width, inner)?);
        Ok(Self { gate, up, down: Linear::new(builder, "ffn_down", inner, width)?, activation })
    }

    /// For files whose `ffn_up` holds the gate's rows, and then its own.
    pub fn fused(builder: &mut Builder, &Sizes { width, inner, .. }: &Sizes, activation: Activation) -> Result<Self> {
        let both = Linear::new(builder, "ffn_up", width, 2 * inner)?;
        let (gate, up) = (both.outputs(0..inner), both.outputs(inner..2 * inner));
        Ok(Self { gate, up, down: Linear::new(builder, "ffn_down", inner, width)?, activation })
    }
}

impl FeedForward for GatedMlp {
    fn forward(&self, x: &Tensor) -> Result<Tensor> {
        let (gate, up) = (self.gate.forward(x)?, self.up.forward(x)?);
        self.down.forward(&self.activation.forward(&gate)?.mul(&up)?)
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct ExpertSettings {
    pub count: usize,
    /// How many each token goes to.
    pub used: usize,
    /// Of a token's vector inside an expert.
    pub inner: usize,
    /// Whether the shares of the chosen experts are scaled to sum to 1.
    pub normalize: bool,
}

/// A mixture of gated networks.
pub struct Experts {
    router: Weight,
    gate: Weight,
    up: Weight,
    down: Weight,
    settings: ExpertSettings,
    activation: Activation,
}

impl Experts {
    pub fn new(builder: &mut Builder, width: usize, settings: ExpertSettings, activation: Activation) -> Result<Self> {
        let ExpertSettings { count, inner, .. } = settings;
        let router = builder.weight_with("ffn_gate_inp", &[count, width], Handling::Exact)?;
        let (gate, up) = if builder.has("ffn_gate_up_exps") {
            let both = builder.weight("ffn_gate_up_exps", &[count, 2 * inner, width])?;
            (both.outputs(0..inner), both.outputs(inner..2 * inner))
        } else {
            let shape = [count, inner, width];
            (builder.weight("ffn_gate_exps", &shape)?, builder.weight("ffn_up_exps", &shape)?)
        };
        let down = builder.weight("ffn_down_exps", &[count, width, inner])?;
        Ok(Self { router, gate, up, down, settings, activation })
    }
}

impl FeedForward for Experts {
    fn forward(&self, x: &Tensor) -> Result<Tensor> {
        let (scores, tokens, used) = (x.linear(&self.router.get()?, None)?, x.shape()[0], self.settings.used);
        let (shares, chosen) = if self.settings.normalize {
            let best = scores.top_k(used)?;
            (best.values.softmax(-1)?, best.indices)
        } else {
            let best = scores.softmax(-1)?.top_k(used)?;
            (best.values, best.indices)
        };
        let x = x.reshape(&[tokens, 1, x.shape()[1]])?;
        let (gate, up) = (x.linear_experts(&self.gate.get()?, &chosen)?, x.linear_experts(&self.up.get()?, &chosen)?);
        let outputs = self.activation.forward(&gate)?.mul(&up)?.linear_experts(&self.down.get()?, &chosen)?;
        outputs.mul(&shares.reshape(&[tokens, used, 1])?)?.sum(&[1], false)
    }
}
