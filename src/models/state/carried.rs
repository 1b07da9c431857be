//! The state of layers other than self-attention.

use super::{Pass, Ring, State, StateKind};
use crate::error::Result;
use crate::models::load::Builder;
use crate::{AttentionOptions, Tensor};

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

    /// Stores `[tokens, width]`, and gives what each tap reads, from the earliest. Inputs before the first are zeros.
    pub fn taps(&self, x: &Tensor, pass: &Pass) -> Result<Vec<Tensor>> {
        let (inputs, place) = (&pass.state.tensors[self.index][0], pass.in_ring(self.ring)?);
        inputs.set_rows(&place.rows, x)?;
        // A gather for each, since one that is read only once joins the kernel that reads it.
        (0..=self.ring.lookback).map(|tap| inputs.rows_at(&place.span.narrowed(0, tap, x.shape()[0]))).collect()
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
        self.of(pass.state)
    }

    pub fn of<'a>(&self, state: &'a State) -> &'a Tensor {
        &state.tensors[self.index][0]
    }
}

/// The keys and values of an encoder's output.
#[derive(Clone)]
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
