//! A weight and its bias.

use std::ops::Range;

use crate::Tensor;
use crate::error::Result;
use crate::models::load::{Builder, Handling, Weight};

/// A constructor of [`Linear`].
pub type NewLinear = fn(&mut Builder, &str, usize, usize) -> Result<Linear>;

#[derive(Clone)]
pub struct Linear {
    pub weight: Weight,
    pub bias: Option<Weight>,
}

impl Linear {
    /// It has a bias if the files have one.
    pub fn new(builder: &mut Builder, name: &str, inputs: usize, outputs: usize) -> Result<Self> {
        Ok(Self { weight: builder.weight(name, &[outputs, inputs])?, bias: builder.optional_bias(name, outputs)? })
    }

    pub fn with_bias(builder: &mut Builder, name: &str, inputs: usize, outputs: usize) -> Result<Self> {
        Ok(Self { weight: builder.weight(name, &[outputs, inputs])?, bias: Some(builder.bias(name, outputs)?) })
    }

    /// For a matrix that is stored as `[inputs, outputs]`. It has a bias.
    pub fn transposed(builder: &mut Builder, name: &str, inputs: usize, outputs: usize) -> Result<Self> {
        let weight = builder.weight_with(name, &[outputs, inputs], Handling::Transposed)?;
        Ok(Self { weight, bias: Some(builder.bias(name, outputs)?) })
    }

    /// One of several projections that share a matrix.
    pub fn outputs(&self, range: Range<usize>) -> Self {
        Self { weight: self.weight.outputs(range.clone()), bias: self.bias.as_ref().map(|bias| bias.outputs(range)) }
    }

    pub fn forward(&self, x: &Tensor) -> Result<Tensor> {
        x.linear(&self.weight.get()?, self.bias.as_ref().map(Weight::get).transpose()?.as_ref())
    }
}
