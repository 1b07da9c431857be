//! Chooses the next token on the GPU. The settings are tensors, so that changing them compiles nothing.

use crate::error::{Result, ensure};
use crate::{DType, Runtime, Tensor};

/// Far past any useful temperature or penalty, and safe to multiply a logit by.
const MAX_FACTOR: f32 = 1e6;

/// Temperature, top-k, top-p and min-p, as `Tensor::sample` takes them, and then the three penalties.
pub const SETTINGS: usize = 7;
const REPEAT: isize = 4;
const PRESENCE: isize = 5;
const FREQUENCY: isize = 6;
/// The most alternatives that OpenAI's interface gives for a token.
const ALTERNATIVES: usize = 20;
/// A token's log-probability, then those of the likeliest tokens, and then their ids.
pub const SCORES: usize = 1 + 2 * ALTERNATIVES;

/// How tokens are chosen. The settings apply in the order of the fields, which is that of transformers.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Sampling {
    /// Pairs of a token and a number to add to its logit. `-inf` bans the token.
    pub bias: Vec<(u32, f32)>,
    /// Above 1, makes tokens of the prompt and the answer so far less likely. The default is 1.
    pub repeat_penalty: f32,
    /// Taken once from the logit of each token that the answer has so far. The default is 0.
    pub presence_penalty: f32,
    /// Taken from the logit of a token for each time that the answer has it so far. The default is 0.
    pub frequency_penalty: f32,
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
    /// Whether each step keeps its [`scores`]. Only the npm package reads them.
    pub(crate) is_scored: bool,
}

impl Default for Sampling {
    fn default() -> Self {
        Self {
            bias: Vec::new(),
            repeat_penalty: 1.0,
            presence_penalty: 0.0,
            frequency_penalty: 0.0,
            temperature: 0.8,
            top_k: 40,
            top_p: 0.95,
            min_p: 0.0,
            seed: 0,
            is_scored: false,
        }
    }
}

impl Sampling {
    fn is_random(&self) -> bool {
        self.temperature > 0.0 && self.top_k != 1
    }

    pub(super) fn settings(&self, vocab_size: usize) -> [f32; SETTINGS] {
        let temperature = if self.is_random() { self.temperature } else { 0.0 };
        let top_k = if self.top_k < vocab_size { self.top_k } else { 0 };
        [
            temperature,
            top_k as f32,
            self.top_p,
            self.min_p,
            self.repeat_penalty,
            self.presence_penalty,
            self.frequency_penalty,
        ]
    }

    pub(super) fn check(&self, vocab_size: usize) -> Result<()> {
        for (name, value, range) in [
            ("repeat_penalty", self.repeat_penalty, 1.0 / MAX_FACTOR..=MAX_FACTOR),
            ("presence_penalty", self.presence_penalty, -MAX_FACTOR..=MAX_FACTOR),
            ("frequency_penalty", self.frequency_penalty, -MAX_FACTOR..=MAX_FACTOR),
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
    pub counted: bool,
    pub masked: bool,
    pub scored: bool,
    /// Otherwise it takes the likeliest token.
    pub random: bool,
}

/// Each tensor has a row for each sequence. Where a sequence does without a part, its row of that changes nothing.
pub struct Sampler {
    methods: Vec<Method>,
    pub settings: Tensor,
    bias: Tensor,
    allowed: Tensor,
    /// The penalty for each token that has been seen, and 1 for the others.
    penalties: Tensor,
    /// How often the answer has each token.
    counts: Tensor,
}

impl Sampler {
    pub fn new(runtime: &Runtime, sequences: usize, vocab_size: usize) -> Result<Self> {
        let shape = [sequences, vocab_size];
        Ok(Self {
            methods: vec![Method::default(); sequences],
            settings: runtime.tensor(&vec![0f32; sequences * SETTINGS], &[sequences, SETTINGS])?,
            bias: runtime.zeros(&shape, DType::F32)?,
            allowed: runtime.ones(&shape, DType::Bool)?,
            penalties: runtime.ones(&shape, DType::F32)?,
            counts: runtime.zeros(&shape, DType::F32)?,
        })
    }

    /// With every part that one of these sequences needs.
    pub fn method(&self, sequences: &[usize]) -> Method {
        sequences.iter().map(|&it| self.methods[it]).fold(Method::default(), |a, b| Method {
            biased: a.biased | b.biased,
            penalized: a.penalized | b.penalized,
            counted: a.counted | b.counted,
            masked: a.masked | b.masked,
            scored: a.scored | b.scored,
            random: a.random | b.random,
        })
    }

    /// Prepares for a generation that follows `prompt`, of which the last `answered` tokens are its own. Every token is
    /// allowed. The arguments have been checked.
    pub fn configure(&mut self, sequence: usize, sampling: &Sampling, prompt: &[u32], answered: usize) -> Result<()> {
        self.allow(sequence, None)?;
        let (biased, penalized) = (!sampling.bias.is_empty(), sampling.repeat_penalty != 1.0);
        let counted = sampling.presence_penalty != 0.0 || sampling.frequency_penalty != 0.0;
        let (old, vocab_size) = (self.methods[sequence], self.bias.width());
        let store = |table: &Tensor, values: &[f32]| {
            row(table, sequence)?.copy_from(&table.runtime().tensor(values, &[vocab_size])?)
        };
        if biased || old.biased {
            let mut biases = vec![0.0; vocab_size];
            sampling.bias.iter().for_each(|&(token, bias)| biases[token as usize] += bias);
            // Arithmetic on an infinity is not defined on the GPU.
            biases.iter_mut().for_each(|bias| *bias = bias.clamp(f32::MIN / MAX_FACTOR, f32::MAX / MAX_FACTOR));
            store(&self.bias, &biases)?;
        }
        if penalized || old.penalized {
            let mut penalties = vec![1.0; vocab_size];
            prompt
                .iter()
                .filter(|&&token| (token as usize) < vocab_size)
                .for_each(|&token| penalties[token as usize] = sampling.repeat_penalty);
            store(&self.penalties, &penalties)?;
        }
        if counted {
            let mut counts = vec![0.0; vocab_size];
            prompt.iter().rev().take(answered).for_each(|&token| counts[token as usize] += 1.0);
            store(&self.counts, &counts)?;
        }
        let (scored, random) = (sampling.is_scored, sampling.is_random());
        self.methods[sequence] = Method { biased, penalized, counted, masked: false, scored, random };
        Ok(())
    }

    pub fn allow(&mut self, sequence: usize, allowed: Option<&[bool]>) -> Result<()> {
        let (mask, vocab_size) = (row(&self.allowed, sequence)?, self.allowed.width());
        if let Some(flags) = allowed {
            ensure!(
                flags.len() == vocab_size && flags.contains(&true),
                InvalidArgument,
                "a mask needs a flag for each of the {vocab_size} tokens, and must allow one"
            );
            let bytes = bytemuck::cast_slice(flags);
            mask.copy_from(&mask.runtime().tensor_from_bytes(bytes, mask.shape(), DType::Bool, "")?)?;
        } else if self.methods[sequence].masked {
            mask.copy_from(1)?;
        }
        self.methods[sequence].masked = allowed.is_some();
        Ok(())
    }

    /// The next token of each of `sequences`, as a column. A row of `draws` holds a seed and a counter, which together fix
    /// the random number.
    pub fn choose(&self, method: Method, sequences: &Tensor, logits: &Tensor, draws: &Tensor) -> Result<Tensor> {
        let settings = |first, end| self.settings.slice(1, first, end, 1)?.rows_at(sequences);
        let mut logits = logits.clone();
        if method.biased {
            logits = logits.add(&self.bias.rows_at(sequences)?)?;
        }
        if method.penalized {
            logits = penalize(&logits, &self.penalties.rows_at(sequences)?)?;
        }
        if method.counted {
            let counts = self.counts.rows_at(sequences)?;
            let once = counts.minimum(1)?.mul(&settings(PRESENCE, PRESENCE + 1)?)?;
            logits = logits.sub(&counts.mul(&settings(FREQUENCY, FREQUENCY + 1)?)?.add(&once)?)?;
        }
        if method.masked {
            logits = logits.where_or(&self.allowed.rows_at(sequences)?, f32::NEG_INFINITY)?;
        }
        let tokens = if method.random { logits.sample(&settings(0, REPEAT)?, draws)? } else { logits.argmax(-1)? };
        let seen = sequences.mul(logits.width() as i32)?.add(&tokens.reshape(sequences.shape())?)?;
        let as_column = |table: &Tensor| table.reshape(&[table.len(), 1]);
        if method.penalized {
            as_column(&self.penalties)?.set_rows(&seen, &settings(REPEAT, REPEAT + 1)?)?;
        }
        if method.counted {
            let counts = as_column(&self.counts)?;
            counts.set_rows(&seen, &counts.rows_at(&seen)?.add(1)?)?;
        }
        as_column(&tokens)
    }
}

/// A row of [`SCORES`] for each of a column of tokens, from the model's own logits.
pub fn scores(logits: &Tensor, tokens: &Tensor) -> Result<Tensor> {
    let all = logits.log_softmax(-1)?;
    let top = all.top_k(ALTERNATIVES.min(all.width()))?;
    let padded = |values: &Tensor| values.as_type("scores", DType::F32)?.resized("scores", 1, ALTERNATIVES);
    all.runtime().concat(&[all.pick("scores", 1, tokens, false)?, padded(&top.values)?, padded(&top.indices)?], 1)
}

/// Divides a positive logit by its penalty, and multiplies a negative one.
fn penalize(logits: &Tensor, penalties: &Tensor) -> Result<Tensor> {
    let positive = logits.relu()?;
    positive.div(penalties)?.add(&logits.sub(&positive)?.mul(penalties)?)
}

fn row(table: &Tensor, sequence: usize) -> Result<Tensor> {
    table.slice(0, sequence as isize, sequence as isize + 1, 1)
}
