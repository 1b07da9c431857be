//! Norms over the last axis.

use crate::Tensor;
use crate::error::Result;
use crate::models::load::{Builder, Handling, Weight};

pub struct Norm {
    weight: Weight,
    /// A layer norm has one, and an RMS norm has none.
    bias: Option<Weight>,
    eps: f32,
}

impl Norm {
    pub fn rms(builder: &mut Builder, name: &str, width: usize, eps: f32) -> Result<Self> {
        Ok(Self { weight: builder.weight(name, &[width])?, bias: None, eps })
    }

    /// An RMS norm whose checkpoints hold each weight less one. llama.cpp's converter adds the one.
    pub fn zero_centered(builder: &mut Builder, name: &str, width: usize, eps: f32) -> Result<Self> {
        let handling = if builder.is_gguf() { Handling::Exact } else { Handling::Mapped(|weight| weight.add(1.0)) };
        Ok(Self { weight: builder.weight_with(name, &[width], handling)?, bias: None, eps })
    }

    pub fn layer(builder: &mut Builder, name: &str, width: usize, eps: f32) -> Result<Self> {
        Ok(Self { weight: builder.weight(name, &[width])?, bias: Some(builder.bias(name, width)?), eps })
    }

    pub fn forward(&self, x: &Tensor) -> Result<Tensor> {
        match &self.bias {
            Some(bias) => x.layer_norm(Some(&self.weight.get()?), Some(&bias.get()?), self.eps),
            None => x.rms_norm(Some(&self.weight.get()?), self.eps),
        }
    }
}
