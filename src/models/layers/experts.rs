//! Mixtures of feed-forward networks.

use super::{Activation, Layer};
use crate::Tensor;
use crate::error::{Result, ensure};
use crate::models::config::{Config, limit};
use crate::models::load::{Builder, Handling, Weight};
use crate::models::state::Pass;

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

/// The experts that each token goes to, and their shares of its result. Both are `[tokens, used]`.
pub struct Choice {
    pub experts: Tensor,
    pub shares: Tensor,
}

impl ExpertSettings {
    /// `inner` counts if the file states no size for an expert.
    pub fn read(config: &Config, default_used: Option<usize>, inner: &dyn Fn(usize) -> Option<usize>) -> Result<Self> {
        let fields = &config.fields;
        let count = match fields.get("num_local_experts", limit::EXPERTS)? {
            Some(count) => count,
            None => config.read(("expert_count", "num_experts"), limit::EXPERTS, None)?,
        };
        let used = config.read(("expert_used_count", "num_experts_per_tok"), limit::EXPERTS_USED, default_used)?;
        ensure!(used <= count, BadFile, "{}: {used} of {count} experts are used", fields.label);
        let key = config.key(("expert_feed_forward_length", "moe_intermediate_size"));
        let inner = fields.get(key, limit::WIDTH)?.or(inner(used)).ok_or_else(|| fields.missing(key))?;
        Ok(Self { count, used, inner, normalize: true })
    }

    /// For the estimate of the working memory: each chosen expert has a vector inside it, and a result.
    pub fn working_width(&self, width: usize) -> usize {
        self.used * (self.inner + width)
    }

    pub fn choose(&self, scores: &Tensor) -> Result<Choice> {
        if self.normalize {
            let best = scores.top_k(self.used)?;
            return Ok(Choice { shares: best.values.softmax(-1)?, experts: best.indices });
        }
        let best = scores.softmax(-1)?.top_k(self.used)?;
        Ok(Choice { shares: best.values, experts: best.indices })
    }
}

impl Choice {
    /// From the chosen experts' `[tokens, used, width]` to `[tokens, width]`.
    pub fn combine(&self, outputs: &Tensor) -> Result<Tensor> {
        outputs.mul(&self.shares.reshape(&[self.shares.shape(), &[1]].concat())?)?.sum(&[1], false)
    }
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

    pub fn route(&self, x: &Tensor) -> Result<Choice> {
        self.settings.choose(&x.linear(&self.router.get()?, None)?)
    }

    pub fn mix(&self, x: &Tensor, choice: &Choice) -> Result<Tensor> {
        let (x, chosen) = (x.reshape(&[x.shape()[0], 1, x.width()])?, &choice.experts);
        let (gate, up) = (x.linear_experts(&self.gate.get()?, chosen)?, x.linear_experts(&self.up.get()?, chosen)?);
        choice.combine(&self.activation.forward(&gate)?.mul(&up)?.linear_experts(&self.down.get()?, chosen)?)
    }
}

impl Layer for Experts {
    fn forward(&self, x: &Tensor, _: &Pass) -> Result<Tensor> {
        self.mix(x, &self.route(x)?)
    }
}
