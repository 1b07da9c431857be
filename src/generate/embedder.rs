//! Makes one vector of each text in a batch.

use crate::error::{Result, ensure, error};
use crate::models::{Encoder, Model, Network, Pooling};
use crate::runtime::Replay;
use crate::{DType, Tensor};

const PADDING: i32 = -1;

pub struct Embedder {
    model: Model,
    replay: Replay,
}

impl Embedder {
    pub fn new(model: &Model) -> Self {
        Self { model: model.clone(), replay: Replay::new(&model.runtime) }
    }

    fn encoder(&self) -> Result<(&dyn Encoder, Pooling)> {
        match &*self.model.network {
            Network::Encoder(encoder, embedding) => Ok((&**encoder, embedding.as_ref().map_err(Clone::clone)?.pooling)),
            Network::Decoder(_) => {
                Err(error!(Unsupported, "embed needs an encoder such as BERT, and this model generates text"))
            }
        }
    }

    /// Gives `[texts, 1, width]`, with the texts padded to `length`. The pooling leaves out each one's first `skipped`
    /// tokens, though never its last.
    pub fn embed(&self, texts: &[&[u32]], length: usize, skipped: usize) -> Result<Tensor> {
        let (_, pooling) = self.encoder()?;
        let (mut tokens, mut shares) = (vec![PADDING; texts.len() * length], vec![0f32; texts.len() * length]);
        for (row, text) in texts.iter().enumerate() {
            ensure!(
                (1..=length).contains(&text.len()),
                InvalidArgument,
                "embed: a text must have 1 to {length} tokens"
            );
            let (start, end) = (row * length, row * length + text.len());
            tokens[start..end].iter_mut().zip(*text).for_each(|(slot, &token)| *slot = token as i32);
            let first = (start + skipped).min(end - 1);
            match pooling {
                Pooling::Mean => shares[first..end].fill(1.0 / (end - first) as f32),
                Pooling::First => shares[first] = 1.0,
                Pooling::Last => shares[end - 1] = 1.0,
            }
        }
        let (runtime, shape) = (&self.model.runtime, [texts.len(), length]);
        let arguments = [runtime.tensor(&tokens, &shape)?, runtime.tensor(&shares, &shape)?];
        Ok(self.replay.call(&arguments, &mut |arguments| self.graph(arguments))?.remove(0))
    }

    /// Does a slice of the compiling that a batch of this shape needs, and tells whether all is done.
    pub fn prepare(&self, texts: usize, length: usize) -> Result<bool> {
        let placeholder = |dtype| self.model.runtime.zeros(&[texts, length], dtype);
        self.replay
            .prepare(&[placeholder(DType::I32)?, placeholder(DType::F32)?], &mut |arguments| self.graph(arguments))
    }

    fn graph(&self, arguments: &[Tensor]) -> Result<Vec<Tensor>> {
        let (tokens, shares) = (&arguments[0], &arguments[1]);
        let vectors = self.encoder()?.0.forward(tokens)?;
        Ok(vec![shares.reshape(&[shares.shape()[0], 1, shares.shape()[1]])?.matmul(&vectors)?])
    }
}
