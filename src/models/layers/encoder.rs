//! The blocks of encoders of pictures and sound: pre-norm, and every token sees every other.

use super::{Activation, Linear, Mlp, Norm, Projections};
use crate::error::Result;
use crate::models::config::Sizes;
use crate::models::load::Builder;
use crate::{AttentionOptions, Tensor};

struct Block {
    attention_norm: Norm,
    projections: Projections,
    mlp_norm: Norm,
    mlp: Mlp,
}

/// The blocks, and the norm after them.
pub struct EncoderStack {
    blocks: Vec<Block>,
    norm: Norm,
}

impl EncoderStack {
    pub fn new(builder: &mut Builder, sizes: &Sizes, activation: Activation, eps: f32) -> Result<Self> {
        let blocks = builder.layers(sizes.layers, |builder, _| {
            Ok(Block {
                attention_norm: Norm::layer(builder, "attn_norm", sizes.width, eps)?,
                projections: Projections::new(builder, sizes, Linear::new)?,
                mlp_norm: Norm::layer(builder, "ffn_norm", sizes.width, eps)?,
                mlp: Mlp::new(builder, sizes, Linear::with_bias, activation)?,
            })
        })?;
        Ok(Self { blocks, norm: Norm::layer(builder, "output_norm", sizes.width, eps)? })
    }

    /// Keeps the shape `[batch, tokens, width]`. `rotate` is for queries and keys.
    pub fn forward(&self, input: &Tensor, rotate: &dyn Fn(Tensor) -> Result<Tensor>) -> Result<Tensor> {
        let mut x = input.reshape(&[input.row_count(), input.width()])?;
        for block in &self.blocks {
            let [query, key, value] = block.projections.split(&block.attention_norm.forward(&x)?, input.shape()[0])?;
            let attended = rotate(query)?.attention(&rotate(key)?, &value, &AttentionOptions::default())?;
            x = x.add(&block.projections.merge(&attended)?)?;
            x = x.add(&block.mlp.apply(&block.mlp_norm.forward(&x)?)?)?;
        }
        self.norm.forward(&x)?.reshape(input.shape())
    }
}
