//! Chooses the next token on the GPU. The settings are tensors, so that changing them compiles nothing.

use crate::error::{Result, ensure};
use crate::{DType, Runtime, Tensor};

/// Far past any useful temperature or penalty, and safe to multiply a logit by.
const MAX_FACTOR: f32 = 1e6;

/// How tokens are chosen. The settings apply in the order of the fields, which is that of transformers.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Sampling {
    /// Pairs of a token and a number to add to its logit. `-inf` bans the token.
    pub bias: Vec<(u32, f32)>,
    /// Above 1, makes tokens of the prompt and the answer so far less likely. The default is 1.
    pub repeat_penalty: f32,
    /// The default is 0.8; 0 always takes the likeliest token.
    pub temperature: f32,
    /// Draws from this many of the likeliest tokens. The default is 40; 0 is all.
    pub top_k: usize,
    /// Draws from the fewest likeliest tokens whose probabilities sum to this. The default is 0.95.
    pub top_p: f32,
    /// Leaves out tokens that are less likely than this share of the likeliest. The default is 0.
    pub min_p: f32,
    /// The same seed gives the same answer on the same device. The default is 0.
    pub seed: u32,
}

impl Default for Sampling {
    fn default() -> Self {
        Self { bias: Vec::new(), repeat_penalty: 1.0, temperature: 0.8, top_k: 40, top_p: 0.95, min_p: 0.0, seed: 0 }
    }
}

impl Sampling {
    pub(super) fn check(&self, vocab_size: usize) -> Result<()> {
        for (name, value, range) in [
            ("repeat_penalty", self.repeat_penalty, 1.0 / MAX_FACTOR..=MAX_FACTOR),
            ("temperature", self.temperature, 0.0..=MAX_FACTOR),
            ("top_p", self.top_p, 0.0..=1.0),
            ("min_p", self.min_p, 0.0..=1.0),
        ] {
            let (least, most) = (range.start(), range.end());
            ensure!(range.contains(&value), InvalidArgument, "{name} must be from {least} to {most}, but is {value}");
        }
        for &(token, bias) in &self.bias {
            ensure!(
                (token as usize) < vocab_size && bias < f32::INFINITY,
                InvalidArgument,
                "bias needs tokens below {vocab_size} and numbers below infinity, but has {bias} for token {token}"
            );
        }
        Ok(())
    }
}

/// What the graph of a decode step depends on. A part that is off is not in the graph, and its tensor takes no memory.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Method {
    pub biased: bool,
    pub penalized: bool,
    pub masked: bool,
    /// Otherwise it takes the likeliest token.
    pub random: bool,
}

pub struct Sampler {
    pub method: Method,
    /// Temperature, top-k, top-p and min-p, as `Tensor::sample` takes them, and then the repeat penalty.
    settings: Tensor,
    /// `[1, vocabulary]`, as the logits are.
    bias: Tensor,
    allowed: Tensor,
    /// `[vocabulary, 1]`: the penalty for each token that has been seen, and 1 for the others.
    penalties: Tensor,
}

impl Sampler {
    pub fn new(runtime: &Runtime, vocab_size: usize) -> Result<Self> {
        Ok(Self {
            method: Method::default(),
            settings: runtime.zeros(&[5], DType::F32)?,
            bias: runtime.zeros(&[1, vocab_size], DType::F32)?,
            allowed: runtime.zeros(&[1, vocab_size], DType::Bool)?,
            penalties: runtime.zeros(&[vocab_size, 1], DType::F32)?,
        })
    }

    /// Prepares for a generation that follows `prompt`, with every token allowed. Both arguments have been checked.
    pub fn configure(&mut self, sampling: &Sampling, prompt: &[u32]) -> Result<()> {
        let &Sampling { temperature, top_p, min_p, repeat_penalty, .. } = sampling;
        let vocab_size = self.penalties.len();
        let top_k = if sampling.top_k < vocab_size { sampling.top_k } else { 0 };
        let method = Method {
            biased: !sampling.bias.is_empty(),
            penalized: repeat_penalty != 1.0,
            masked: false,
            random: temperature > 0.0 && top_k != 1,
        };
        if method.random || method.penalized {
            overwrite(&self.settings, &[temperature, top_k as f32, top_p, min_p, repeat_penalty])?;
        }
        if method.biased {
            let mut biases = vec![0.0; vocab_size];
            sampling.bias.iter().for_each(|&(token, bias)| biases[token as usize] += bias);
            // Arithmetic on an infinity is not defined on the GPU.
            biases.iter_mut().for_each(|bias| *bias = bias.clamp(f32::MIN / MAX_FACTOR, f32::MAX / MAX_FACTOR));
            overwrite(&self.bias, &biases)?;
        }
        if method.penalized {
            let mut penalties = vec![1.0; vocab_size];
            prompt.iter().for_each(|&token| penalties[token as usize] = repeat_penalty);
            overwrite(&self.penalties, &penalties)?;
        }
        self.method = method;
        Ok(())
    }

    pub fn allow(&mut self, allowed: Option<&[bool]>) -> Result<()> {
        if let Some(flags) = allowed {
            let (mask, vocab_size) = (&self.allowed, self.allowed.len());
            ensure!(
                flags.len() == vocab_size && flags.contains(&true),
                InvalidArgument,
                "a mask needs a flag for each of the {vocab_size} tokens, and must allow one"
            );
            let bytes = bytemuck::cast_slice(flags);
            mask.copy_from(&mask.runtime().tensor_from_bytes(bytes, mask.shape(), DType::Bool, "")?)?;
        }
        self.method.masked = allowed.is_some();
        Ok(())
    }

    /// The next token, `i32 [1]`. `draw` holds the seed and a counter, which together fix the random number.
    pub fn choose(&self, method: Method, logits: &Tensor, draw: &Tensor) -> Result<Tensor> {
        let logits = if method.biased { logits.add(&self.bias)? } else { logits.clone() };
        let logits = if method.penalized { self.penalize(&logits)? } else { logits };
        let logits = if method.masked { logits.where_or(&self.allowed, f32::NEG_INFINITY)? } else { logits };
        let token = match method.random {
            true => logits.sample(&self.settings.slice(0, 0, -1, 1)?, draw)?.reshape(&[1])?,
            false => logits.argmax(-1)?,
        };
        if method.penalized {
            self.penalties.set_rows(&token, &self.settings.slice(0, -1, isize::MAX, 1)?.reshape(&[1, 1])?)?;
        }
        Ok(token)
    }

    /// Divides a positive logit by its penalty, and multiplies a negative one.
    fn penalize(&self, logits: &Tensor) -> Result<Tensor> {
        let (penalties, positive) = (self.penalties.reshape(logits.shape())?, logits.relu()?);
        positive.div(&penalties)?.add(&logits.sub(&positive)?.mul(&penalties)?)
    }
}

fn overwrite(target: &Tensor, values: &[f32]) -> Result<()> {
    target.copy_from(&target.runtime().tensor(values, target.shape())?).map(drop)
}
