//! The frame of a decoder: a table of embeddings, blocks, a norm, and a table that gives the logits.

use super::{Linear, RmsNorm};
use crate::Tensor;
use crate::error::Result;
use crate::models::Decoder;
use crate::models::config::Sizes;
use crate::models::load::{Builder, Weight};
use crate::models::state::Pass;

/// Takes `[tokens, width]` to the same shape.
pub trait Layer {
    fn forward(&self, x: &Tensor, pass: &Pass) -> Result<Tensor>;
}

pub struct Stack<Block> {
    embeddings: Weight,
    blocks: Vec<Block>,
    norm: RmsNorm,
    output: Linear,
}

impl<Block> Stack<Block> {
    /// `tied` is whether the config makes the two tables one. If it does not say, the files do, by holding one or two.
    pub fn new(
        builder: &mut Builder,
        sizes: &Sizes,
        tied: Option<bool>,
        blocks: Vec<Block>,
        norm: RmsNorm,
    ) -> Result<Self> {
        let &Sizes { vocabulary, width, .. } = sizes;
        let (embeddings, output) = if tied.unwrap_or(!builder.has("output")) {
            // A tied table may have been saved under either name, or under both.
            let name = if builder.has("output") && !builder.has("token_embd") { "output" } else { "token_embd" };
            let table = builder.weight(name, &[vocabulary, width])?;
            builder.pass_over("output");
            (table.clone(), Linear { weight: table, bias: builder.optional_bias("output", vocabulary)? })
        } else {
            (builder.weight("token_embd", &[vocabulary, width])?, Linear::new(builder, "output", width, vocabulary)?)
        };
        Ok(Self { embeddings, blocks, norm, output })
    }
}

impl<Block: Layer> Decoder for Stack<Block> {
    fn embed(&self, tokens: &Tensor) -> Result<Tensor> {
        self.embeddings.get()?.get_rows(tokens)
    }

    fn forward(&self, embeddings: &Tensor, pass: &Pass) -> Result<Tensor> {
        self.blocks.iter().try_fold(embeddings.clone(), |x, block| block.forward(&x, pass))
    }

    fn logits(&self, hidden: &Tensor) -> Result<Tensor> {
        self.output.forward(&self.norm.forward(hidden)?)
    }
}
