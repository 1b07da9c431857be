//! BERT, for text embeddings.

use super::config::Config;
use super::layers::{Linear, Projections};
use super::weights::Weights;
use crate::error::Result;
use crate::{AttentionOptions, Tensor};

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
        Ok(Self {
            words: weights.get("token_embd")?,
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
        let (runtime, width) = (self.words.runtime(), self.config.embedding_size);
        let length = ids.len().checked_div(batch).unwrap_or(0);
        let real: Vec<bool> = ids.iter().map(|&id| id >= 0).collect();
        let mask = real.contains(&false).then(|| runtime.tensor(&real, &[batch, 1, 1, length])).transpose()?;
        let attention = AttentionOptions { mask, ..Default::default() };
        let ids: Vec<i32> = ids.iter().map(|&id| id.max(0)).collect();

        let words = self.words.get_rows(&runtime.tensor(&ids, &[ids.len()])?)?.reshape(&[batch, length, width])?;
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
        runtime.tensor(pooling, &[batch, 1, length])?.matmul(&x.reshape(&[batch, length, width])?)
    }
}
