//! The short convolution along the tokens that hybrids have.

use std::ops::RangeInclusive;

use super::Layer;
use crate::Tensor;
use crate::error::Result;
use crate::models::load::{Builder, Handling, Weight};
use crate::models::state::{ConvolutionInputs, Pass};

/// How many tokens a convolution may span.
pub const TAPS: RangeInclusive<usize> = 2..=16;

/// Each channel is a weighted sum of its own latest values.
pub struct CausalConvolution {
    weight: Weight,
    bias: Option<Weight>,
    inputs: ConvolutionInputs,
    taps: usize,
}

impl CausalConvolution {
    pub fn new(builder: &mut Builder, name: &str, width: usize, taps: usize) -> Result<Self> {
        let shape: &[usize] = if builder.is_gguf() { &[width, taps] } else { &[width, 1, taps] };
        let (weight, bias) = (builder.weight_with(name, shape, Handling::Exact)?, builder.optional_bias(name, width)?);
        Ok(Self { weight, bias, inputs: ConvolutionInputs::new(builder, width, taps), taps })
    }
}

impl Layer for CausalConvolution {
    /// A sum of shifted products, which fuses with its neighbours as a convolution kernel would not.
    fn forward(&self, x: &Tensor, pass: &Pass) -> Result<Tensor> {
        let inputs = self.inputs.taps(x, pass)?;
        let weights = self.weight.get()?.reshape(&[x.width(), self.taps])?.transpose(0, 1)?;
        let term = |tap: usize| inputs[tap].mul(&weights.narrowed(0, tap, 1));
        let sum = (1..self.taps).try_fold(term(0)?, |sum, tap| sum.add(&term(tap)?))?;
        self.bias.as_ref().map_or_else(|| Ok(sum.clone()), |bias| sum.add(&bias.get()?))
    }
}
