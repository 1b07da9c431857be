//! Chooses the next token on the GPU. The settings are tensors, so that changing them compiles nothing.

use crate::error::Result;
use crate::{DType, Runtime, Tensor};

/// The settings of one generation.
pub struct Sampling {
    pub temperature: f32,
    /// 0 is no limit.
    pub top_k: usize,
    pub top_p: f32,
    pub min_p: f32,
    pub repeat_penalty: f32,
    pub seed: i32,
}

/// What the graph of a decode step depends on.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Method {
    /// Otherwise it takes the likeliest token.
    random: bool,
    penalized: bool,
}

impl Method {
    /// Greedy, and the default.
    pub const USUAL: [Self; 2] = [Self { random: false, penalized: false }, Self { random: true, penalized: false }];
}

pub struct Sampler {
    pub method: Method,
    /// Temperature, top-k, top-p, min-p and the repeat penalty.
    settings: Tensor,
    /// `[vocabulary, 1]`: the penalty for each token that has been seen, and 1 for the others.
    penalties: Tensor,
}

impl Sampler {
    pub fn new(runtime: &Runtime, vocab_size: usize) -> Result<Self> {
        let (settings, penalties) = (runtime.zeros(&[5], DType::F32)?, runtime.zeros(&[vocab_size, 1], DType::F32)?);
        Ok(Self { method: Method::default(), settings, penalties })
    }

    /// Prepares for a generation that follows `prompt`.
    pub fn configure(&mut self, sampling: &Sampling, prompt: &[i32]) -> Result<()> {
        let &Sampling { temperature, top_p, min_p, repeat_penalty, .. } = sampling;
        let (runtime, vocab_size) = (self.settings.runtime(), self.penalties.len());
        let top_k = if sampling.top_k < vocab_size { sampling.top_k } else { 0 };
        self.method = Method { random: temperature > 0.0 && top_k != 1, penalized: repeat_penalty != 1.0 };
        if self.method != Method::default() {
            self.settings
                .copy_from(&runtime.tensor(&[temperature, top_k as f32, top_p, min_p, repeat_penalty], &[5])?)?;
        }
        if self.method.penalized {
            let mut penalties = vec![1.0; vocab_size];
            for &token in prompt {
                penalties[token as usize] = repeat_penalty;
            }
            self.penalties.copy_from(&runtime.tensor(&penalties, &[vocab_size, 1])?)?;
        }
        Ok(())
    }

    /// The next token, `i32 [1]`. `draw` holds the seed and a counter, which together fix the random number.
    pub fn choose(&self, method: Method, logits: &Tensor, draw: &Tensor) -> Result<Tensor> {
        let logits = if method.penalized { self.penalize(logits)? } else { logits.clone() };
        let token = match method.random {
            true => logits.sample(&self.settings.slice(0, 0, 4, 1)?, draw)?.reshape(&[1])?,
            false => logits.argmax(-1)?,
        };
        if method.penalized {
            self.penalties.set_rows(&token, &self.settings.slice(0, 4, 5, 1)?.reshape(&[1, 1])?)?;
        }
        Ok(token)
    }

    /// Divides a positive logit by its penalty, and multiplies a negative one.
    fn penalize(&self, logits: &Tensor) -> Result<Tensor> {
        let (penalties, positive) = (self.penalties.reshape(logits.shape())?, logits.relu()?);
        positive.div(&penalties)?.add(&logits.sub(&positive)?.mul(&penalties)?)
    }
}
