//! Norms over the last axis.

use crate::Tensor;
use crate::error::Result;
use crate::models::load::{Builder, Handling, Weight};

pub struct Norm {
    weight: Weight,
    bias: Option<Weight>,
    /// A layer norm takes away the mean, and an RMS norm does not.
    centres: bool,
    eps: f32,
}

impl Norm {
    pub fn rms(builder: &mut Builder, name: &str, width: usize, eps: f32) -> Result<Self> {
        Ok(Self { weight: builder.weight(name, &[width])?, bias: None, centres: false, eps })
    }

    /// An RMS norm whose checkpoints hold each weight less one. llama.cpp's converter adds the one.
    pub fn zero_centered(builder: &mut Builder, name: &str, width: usize, eps: f32) -> Result<Self> {
        let handling = if builder.is_gguf() { Handling::Exact } else { Handling::Mapped(|weight| weight.add(1.0)) };
        Ok(Self { weight: builder.weight_with(name, &[width], handling)?, bias: None, centres: false, eps })
    }

    pub fn layer(builder: &mut Builder, name: &str, width: usize, eps: f32) -> Result<Self> {
        Ok(Self { weight: builder.weight(name, &[width])?, bias: Some(builder.bias(name, width)?), centres: true, eps })
    }

    /// It has a bias if the files have one.
    pub fn layer_with_any_bias(builder: &mut Builder, name: &str, width: usize, eps: f32) -> Result<Self> {
        Ok(Self { bias: builder.optional_bias(name, width)?, centres: true, ..Self::rms(builder, name, width, eps)? })
    }

    pub fn forward(&self, x: &Tensor) -> Result<Tensor> {
        let (weight, bias) = (self.weight.get()?, self.bias.as_ref().map(Weight::get).transpose()?);
        if self.centres {
            x.layer_norm(Some(&weight), bias.as_ref(), self.eps)
        } else {
            x.rms_norm(Some(&weight), self.eps)
        }
    }
}
