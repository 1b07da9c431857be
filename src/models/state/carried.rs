//! The state of layers other than self-attention.

use super::{Pass, Ring, State, StateKind};
use crate::error::Result;
use crate::models::load::Builder;
use crate::{AttentionOptions, DType, Tensor};

/// The last inputs of a causal convolution.
pub struct ConvolutionInputs {
    index: usize,
    ring: Ring,
}

impl ConvolutionInputs {
    pub fn new(builder: &mut Builder, width: usize, taps: usize) -> Self {
        let ring = Ring { lookback: taps - 1 };
        Self { index: builder.state(StateKind::Convolution { width, ring }), ring }
    }

    /// Stores `[tokens, width]`, and gives it after the `taps - 1` inputs before it. Those before the first are zeros.
    pub fn extend(&self, x: &Tensor, pass: &Pass) -> Result<Tensor> {
        let (inputs, lookback) = (&pass.state.tensors[self.index][0], self.ring.lookback);
        let positions = x.runtime().arange(-(lookback as f64), 0.0, 1.0, DType::I32)?.add(&pass.place.start)?;
        let exists = positions.ge(0)?.reshape(&[lookback, 1])?;
        let earlier = inputs.get_rows(&self.ring.row_of(&positions)?)?.where_or(&exists, 0.0)?;
        inputs.set_rows(&pass.in_ring(self.ring)?.rows, x)?;
        x.runtime().concat(&[earlier, x.clone()], 0)
    }
}

/// A state that each token changes in place, and that starts as zeros.
pub struct RecurrentState {
    index: usize,
}

impl RecurrentState {
    pub fn new(builder: &mut Builder, shape: &[usize]) -> Self {
        Self { index: builder.state(StateKind::Recurrent { shape: shape.to_vec() }) }
    }

    /// To read, and then to overwrite. The layer must see that padding leaves it as it is; see [`Pass::is_token`].
    pub fn get<'a>(&self, pass: &Pass<'a>) -> &'a Tensor {
        &pass.state.tensors[self.index][0]
    }
}

/// The keys and values of an encoder's output.
pub struct CrossAttentionCache {
    index: usize,
}

impl CrossAttentionCache {
    pub fn new(builder: &mut Builder, heads: usize, length: usize, head_size: usize) -> Self {
        Self { index: builder.state(StateKind::CrossAttention { shape: [1, heads, length, head_size] }) }
    }

    pub fn store(&self, keys: &Tensor, values: &Tensor, state: &State) -> Result<()> {
        state.tensors[self.index].iter().zip([keys, values]).try_for_each(|(cache, new)| cache.copy_from(new).map(drop))
    }

    pub fn attend(&self, query: &Tensor, options: &AttentionOptions, pass: &Pass) -> Result<Tensor> {
        let caches = &pass.state.tensors[self.index];
        query.attention(&caches[0], &caches[1], options)
    }
}
