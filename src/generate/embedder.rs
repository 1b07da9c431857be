//! Makes one result of each text in a batch: its embedding, or its scores.

use std::rc::Rc;

use crate::error::{Result, ensure};
use crate::models::state::{Pass, Place, State, StateLayout, View};
use crate::models::{Body, Decoder, Head, Model, Pooling};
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

    fn head(&self) -> Result<&Head> {
        self.model.network.head.as_ref().map_err(Clone::clone)
    }

    /// `tokens` and `types` have a row for each text, and `counts` tell how much of each row is not padding. The pooling
    /// leaves out each text's first `skipped` tokens, though never its last.
    pub fn embed(&self, tokens: &[i32], types: &[i32], counts: &[usize], skipped: usize) -> Result<Tensor> {
        let shape @ [_, length] = [counts.len(), tokens.len() / counts.len().max(1)];
        let (pooling, mut tokens, mut shares) = (self.head()?.pooling, tokens.to_vec(), vec![0f32; tokens.len()]);
        for (row, &count) in counts.iter().enumerate() {
            ensure!((1..=length).contains(&count), InvalidArgument, "a text must have 1 to {length} tokens");
            let (start, end) = (row * length, row * length + count);
            tokens[end..start + length].fill(PADDING);
            let first = (start + skipped).min(end - 1);
            match pooling {
                Pooling::Mean => shares[first..end].fill(1.0 / (end - first) as f32),
                Pooling::First => shares[first] = 1.0,
                Pooling::Last => shares[end - 1] = 1.0,
            }
        }
        let runtime = &self.model.runtime;
        let arguments =
            [runtime.tensor(&tokens, &shape)?, runtime.tensor(types, &shape)?, runtime.tensor(&shares, &shape)?];
        Ok(self.replay.call(&arguments, &mut |arguments| self.graph(arguments))?.remove(0))
    }

    /// Does a slice of the compiling that a batch of this shape needs, and tells whether all is done.
    pub fn prepare(&self, texts: usize, length: usize) -> Result<bool> {
        let placeholder = |dtype| self.model.runtime.zeros(&[texts, length], dtype);
        let arguments = [placeholder(DType::I32)?, placeholder(DType::I32)?, placeholder(DType::F32)?];
        self.replay.prepare(&arguments, &mut |arguments| self.graph(arguments))
    }

    fn graph(&self, arguments: &[Tensor]) -> Result<Vec<Tensor>> {
        let (tokens, types, shares) = (&arguments[0], &arguments[1], &arguments[2]);
        let vectors = match &self.model.network.body {
            Body::Encoder(encoder) => encoder.forward(tokens, types)?,
            Body::Decoder(decoder) => through_decoder(&**decoder, tokens)?,
        };
        let pooled =
            shares.raised(1).matmul(&vectors.reshape(&[tokens.height(), tokens.width(), vectors.width()])?)?;
        Ok(vec![self.head()?.forward(pooled.at(1, 0))?])
    }
}

/// Padding comes after a text, so none of its tokens sees any.
fn through_decoder(decoder: &dyn Decoder, tokens: &Tensor) -> Result<Tensor> {
    let (runtime, ids, length) = (tokens.runtime(), tokens.maximum(0)?.flattened()?, tokens.width());
    let state = State::new(runtime, Rc::new(StateLayout { context: length, sequences: 1, kinds: Vec::new() }))?;
    let positions = runtime.arange(0.0, ids.len() as f64, 1.0, DType::I32)?.remainder(length as i32)?;
    let (none, coordinates, view) =
        (positions.narrowed(0, 0, 1), vec![positions.clone()], View::OwnText(tokens.height()));
    let place = Place {
        sequences: none.clone(),
        positions,
        coordinates,
        view,
        start: none.clone(),
        end: none,
        key_bound: length,
    };
    decoder.normed(&decoder.forward(&decoder.embed(&ids)?, &Pass::new(&state, &ids, place)?)?)
}
