//! Norms over the last axis.

use crate::Tensor;
use crate::error::Result;
use crate::models::load::{Builder, Handling, Weight};

pub struct RmsNorm {
    weight: Weight,
    eps: f32,
}

impl RmsNorm {
    pub fn new(builder: &mut Builder, name: &str, width: usize, eps: f32) -> Result<Self> {
        Ok(Self { weight: builder.weight(name, &[width])?, eps })
    }

    /// For files that hold each weight less one.
    pub fn zero_centered(builder: &mut Builder, name: &str, width: usize, eps: f32) -> Result<Self> {
        Ok(Self { weight: builder.weight_with(name, &[width], Handling::Mapped(|weight| weight.add(1.0)))?, eps })
    }

    pub fn forward(&self, x: &Tensor) -> Result<Tensor> {
        x.rms_norm(Some(&self.weight.get()?), self.eps)
    }
}

pub struct LayerNorm {
    weight: Weight,
    bias: Weight,
    eps: f32,
}

impl LayerNorm {
    pub fn new(builder: &mut Builder, name: &str, width: usize, eps: f32) -> Result<Self> {
        Ok(Self { weight: builder.weight(name, &[width])?, bias: builder.bias(name, width)?, eps })
    }

    pub fn forward(&self, x: &Tensor) -> Result<Tensor> {
        x.layer_norm(Some(&self.weight.get()?), Some(&self.bias.get()?), self.eps)
    }
}
