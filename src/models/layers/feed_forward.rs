//! Feed-forward networks.

use super::{Layer, Linear, NewLinear};
use crate::Tensor;
use crate::error::Result;
use crate::models::config::Sizes;
use crate::models::load::Builder;
use crate::models::state::Pass;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Activation {
    Silu,
    Gelu,
    GeluTanh,
    Relu,
    Tanh,
}

impl Activation {
    pub fn forward(self, x: &Tensor) -> Result<Tensor> {
        match self {
            Self::Silu => x.silu(),
            Self::Gelu => x.gelu(),
            Self::GeluTanh => x.gelu_tanh(),
            Self::Relu => x.relu(),
            Self::Tanh => x.tanh(),
        }
    }
}

pub struct Mlp {
    up: Linear,
    down: Linear,
    activation: Activation,
}

impl Mlp {
    pub fn new(
        builder: &mut Builder,
        &Sizes { width, inner, .. }: &Sizes,
        linear: NewLinear,
        activation: Activation,
    ) -> Result<Self> {
        Ok(Self {
            up: linear(builder, "ffn_up", width, inner)?,
            down: linear(builder, "ffn_down", inner, width)?,
            activation,
        })
    }

    pub fn apply(&self, x: &Tensor) -> Result<Tensor> {
        self.down.forward(&self.activation.forward(&self.up.forward(x)?)?)
    }
}

impl Layer for Mlp {
    fn forward(&self, x: &Tensor, _: &Pass) -> Result<Tensor> {
        self.apply(x)
    }
}

pub struct GatedMlp {
    gate: Linear,
    up: Linear,
    down: Linear,
    activation: Activation,
}

impl GatedMlp {
    pub fn new(builder: &mut Builder, sizes: &Sizes, activation: Activation) -> Result<Self> {
        Self::named(builder, ["ffn_gate", "ffn_up", "ffn_down"], sizes, activation)
    }

    pub fn named(
        builder: &mut Builder,
        [gate, up, down]: [&str; 3],
        sizes: &Sizes,
        activation: Activation,
    ) -> Result<Self> {
        let &Sizes { width, inner, .. } = sizes;
        let (gate, up) = (Linear::new(builder, gate, width, inner)?, Linear::new(builder, up, width, inner)?);
        Ok(Self { gate, up, down: Linear::new(builder, down, inner, width)?, activation })
    }

    /// For files whose `ffn_up` holds the gate's rows, and then its own.
    pub fn fused(builder: &mut Builder, &Sizes { width, inner, .. }: &Sizes, activation: Activation) -> Result<Self> {
        let both = Linear::new(builder, "ffn_up", width, 2 * inner)?;
        let (gate, up) = (both.outputs(0..inner), both.outputs(inner..2 * inner));
        Ok(Self { gate, up, down: Linear::new(builder, "ffn_down", inner, width)?, activation })
    }

    pub fn apply(&self, x: &Tensor) -> Result<Tensor> {
        let (gate, up) = (self.gate.forward(x)?, self.up.forward(x)?);
        self.down.forward(&self.activation.forward(&gate)?.mul(&up)?)
    }
}

impl Layer for GatedMlp {
    fn forward(&self, x: &Tensor, _: &Pass) -> Result<Tensor> {
        self.apply(x)
    }
}
