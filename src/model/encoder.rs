//! BERT, for text embeddings.

use super::config::Config;
use super::layers::{Linear, Projections};
use super::weights::Weights;
use crate::error::Result;
use crate::runtime::Replay;
use crate::{AttentionOptions, DType, Tensor};

struct Block {
    projections: Projections,
    attention_norm: Linear,
    up: Linear,
    down: Linear,
    output_norm: Linear,
}

pub struct Encoder {
    config: Config,
    words: Tensor,
    positions: Tensor,
    segments: Tensor,
    input_norm: Linear,
    blocks: Vec<Block>,
    replay: Replay,
}

impl Encoder {
    pub fn new(config: Config, weights: &Weights) -> Result<Self> {
        let block = |layer| {
            let linear = |name: &str| weights.linear(&format!("blk.{layer}.{name}"));
            Ok(Block {
                projections: Projections::new(&config, weights, &format!("blk.{layer}"))?,
                attention_norm: linear("attn_output_norm")?,
                up: linear("ffn_up")?,
                down: linear("ffn_down")?,
                output_norm: linear("layer_output_norm")?,
            })
        };
        let words = weights.get("token_embd")?;
        Ok(Self {
            replay: Replay::new(words.runtime()),
            words,
            positions: weights.get("position_embd")?,
            segments: weights.get("token_types")?,
            input_norm: weights.linear("token_embd_norm")?,
            blocks: (0..config.layers).map(block).collect::<Result<_>>()?,
            config,
        })
    }

    fn norm(&self, x: &Tensor, norm: &Linear) -> Result<Tensor> {
        x.layer_norm(Some(&norm.weight), norm.bias.as_ref(), self.config.norm_eps)
    }

    /// One vector for each of `batch` texts: the sum of its tokens' vectors, each times its entry of `pooling`.
    /// The texts are padded to one length with negative ids.
    pub fn embed(&self, ids: &[i32], pooling: &[f32], batch: usize) -> Result<Tensor> {
        let (runtime, shape) = (self.words.runtime(), [batch, ids.len().checked_div(batch).unwrap_or(0)]);
        let arguments = [runtime.tensor(ids, &shape)?, runtime.tensor(pooling, &shape)?];
        Ok(self.replay.call(&arguments, &mut |arguments| self.forward(arguments))?.remove(0))
    }

    /// Does a slice of the compiling that a batch of this shape needs, and tells whether all is done.
    pub fn prepare(&self, batch: usize, length: usize) -> Result<bool> {
        let stand_in = |dtype| self.words.runtime().zeros(&[batch, length], dtype);
        self.replay.prepare(&[stand_in(DType::I32)?, stand_in(DType::F32)?], &mut |arguments| self.forward(arguments))
    }

    fn forward(&self, arguments: &[Tensor]) -> Result<Vec<Tensor>> {
        let (ids, pooling, width) = (&arguments[0], &arguments[1], self.config.embedding_size);
        let (batch, length) = (ids.shape()[0], ids.shape()[1]);
        let mask = Some(ids.ge(0)?.reshape(&[batch, 1, 1, length])?);
        let attention = AttentionOptions { mask, ..Default::default() };

        let words = self.words.get_rows(&ids.maximum(0)?)?;
        let first_rows = |table: &Tensor, count: usize| table.slice(0, 0, count as isize, 1)?.cast(words.dtype());
        let sum = words.add(&first_rows(&self.segments, 1)?)?.add(&first_rows(&self.positions, length)?)?;
        let mut x = self.norm(&sum, &self.input_norm)?.reshape(&[ids.len(), width])?;
        for block in &self.blocks {
            let [query, key, value] = block.projections.split(&x, batch)?;
            let attended = block.projections.merge(&query.attention(&key, &value, &attention)?)?;
            x = self.norm(&x.add(&attended)?, &block.attention_norm)?;
            let fed = block.down.apply(&self.config.activation.apply(&block.up.apply(&x)?)?)?;
            x = self.norm(&x.add(&fed)?, &block.output_norm)?;
        }
        Ok(vec![pooling.reshape(&[batch, 1, length])?.matmul(&x.reshape(&[batch, length, width])?)?])
    }
}
