//! Runs a transformer by replaying plans. A prompt goes in padded chunks, all but its last token; from there each step
//! feeds its own token back on the GPU, so the CPU only submits steps and reads tokens some way behind.
//!
//! A deep model's plan takes long to compile, so each way of running has a `prepare_` method that does a slice of it.

use std::cell::RefCell;
use std::rc::Rc;

use super::config::Config;
use super::sampler::{Method, Sampler, Sampling};
use super::transformer::{Place, Transformer};
use super::weights::Weights;
use crate::error::{Result, ensure};
use crate::runtime::{Replay, ShaderSource};
use crate::{DType, Runtime, Tensor};

/// A prompt is padded to these sizes, so that few plans serve all lengths.
const CHUNK_SIZES: [usize; 4] = [16, 64, 256, 512];
/// Decoding has a plan for contexts up to each of these lengths, and one for the rest.
const KEY_BOUNDS: [usize; 4] = [256, 1024, 4096, 16384];

/// Tokens are read back in windows of this many, so that one size of staging buffer serves every read.
const READ_WINDOW: usize = 32;

// The entries of the state. The position doubles as the counter of the random numbers, after the seed.
const TOKEN: isize = 0;
const KEY_LENGTH: isize = 1;
const SEED: isize = 2;
const POSITION: isize = 3;
/// The next state is `state * KEPT + ADDED + token * CHOSEN`, which is one kernel.
const KEPT_ADDED_CHOSEN: [[i32; 4]; 3] = [[0, 1, 1, 1], [0, 1, 0, 1], [1, 0, 0, 0]];

#[derive(Clone, Copy, PartialEq)]
enum PlanKey {
    Prefill { size: usize },
    Logits { key_bound: usize },
    Step { key_bound: usize, method: Method },
}

pub struct Generator {
    runtime: Runtime,
    model: Transformer,
    sampler: Sampler,
    /// What a step starts from; see [`TOKEN`].
    state: Tensor,
    state_update: Tensor,
    /// A column with the token that the step at each position chose. An `f32` holds any id exactly.
    chosen: Tensor,
    /// The CPU's copy of the state's position.
    position: usize,
    plans: RefCell<Vec<(PlanKey, Rc<Replay>)>>,
}

impl Generator {
    pub fn new(runtime: &Runtime, config: Config, weights: &Weights, kv_type: DType) -> Result<Self> {
        Ok(Self {
            runtime: runtime.clone(),
            sampler: Sampler::new(runtime, config.vocab_size)?,
            state: runtime.tensor(&[0; 4], &[4])?,
            state_update: runtime.tensor(KEPT_ADDED_CHOSEN.as_flattened(), &[3, 4])?,
            chosen: runtime.zeros(&[config.context_length + READ_WINDOW, 1], DType::F32)?,
            position: 0,
            plans: RefCell::default(),
            model: Transformer::new(config, weights, kv_type)?,
        })
    }

    /// What the model writes to as it runs.
    pub fn buffers(&self) -> impl Iterator<Item = &Tensor> {
        self.model.caches().chain([&self.chosen])
    }

    /// Resolves when the GPU has done all that was submitted so far.
    pub fn idle(&self) -> impl Future<Output = Result<Vec<i32>>> + use<> {
        self.state.read()
    }

    fn plan(&self, key: PlanKey) -> Rc<Replay> {
        let mut plans = self.plans.borrow_mut();
        let index = plans.iter().position(|(known, _)| *known == key).unwrap_or_else(|| {
            plans.push((key, Rc::new(Replay::new(&self.runtime))));
            plans.len() - 1
        });
        plans[index].1.clone()
    }

    fn body(&self, key: PlanKey, arguments: &[Tensor]) -> Result<Vec<Tensor>> {
        match key {
            PlanKey::Prefill { .. } => self.store_chunk(&arguments[0]),
            PlanKey::Logits { key_bound } => Ok(vec![self.forward(key_bound)?]),
            PlanKey::Step { key_bound, method } => self.step(key_bound, method),
        }
    }

    fn run(&self, key: PlanKey, arguments: &[Tensor]) -> Result<Vec<Tensor>> {
        self.plan(key).call(arguments, &mut |arguments| self.body(key, arguments))
    }

    /// Arguments of the right shapes, which take no memory.
    fn stand_ins(&self, key: PlanKey) -> Result<Vec<Tensor>> {
        let PlanKey::Prefill { size } = key else { return Ok(Vec::new()) };
        Ok(vec![self.runtime.zeros(&[2 * size + 2], DType::I32)?])
    }

    fn prepare(&self, key: PlanKey) -> Result<bool> {
        self.plan(key).prepare(&self.stand_ins(key)?, &mut |arguments| self.body(key, arguments))
    }

    pub fn prepare_prefill(&self, tokens: usize) -> Result<bool> {
        self.prepare(PlanKey::Prefill { size: chunk_size(tokens) })
    }

    pub fn prepare_logits(&self, prompt_length: usize) -> Result<bool> {
        self.prepare(PlanKey::Logits { key_bound: self.key_bound(prompt_length.saturating_sub(1))? })
    }

    pub fn prepare_decode(&self, count: usize) -> Result<bool> {
        Ok(self.prepare(self.step_key(self.position)?)?
            && self.prepare(self.step_key(self.position + count.max(1) - 1)?)?)
    }

    /// Stores the keys and values of the first chunk of `tokens`, which stand from `start` on, and gives its length.
    pub fn prefill(&self, tokens: &[i32], start: usize) -> Result<usize> {
        let context = self.model.config.context_length;
        let size = chunk_size(tokens.len());
        let count = size.min(tokens.len());
        ensure!(start + count <= context, ContextFull, "{} tokens do not fit a context of {context}", start + count);

        // Padding writes rows past the last token, which hold nothing yet.
        let mut inputs = tokens[..count].to_vec();
        inputs.resize(size, 0);
        inputs.extend((start..start + size).map(|position| position.min(context) as i32));
        inputs.extend([(start + count) as i32, start as i32]);
        let inputs = self.runtime.tensor(&inputs, &[inputs.len()])?;
        self.run(PlanKey::Prefill { size }, &[inputs])?;
        Ok(count)
    }

    /// `inputs` holds the tokens, their positions, the key length and the first position. Nothing is returned, so the
    /// compiler drops all that follows the last block's keys and values.
    fn store_chunk(&self, inputs: &Tensor) -> Result<Vec<Tensor>> {
        let size = inputs.len() as isize / 2 - 1;
        let part = |start: isize, count: isize| inputs.slice(0, start, start + count, 1);
        let place = Place {
            positions: part(size, size)?,
            key_length: part(2 * size, 1)?,
            query_start: Some(part(2 * size + 1, 1)?),
            key_bound: self.model.config.context_length,
        };
        self.model.hidden(&part(0, size)?, &place).map(|_| Vec::new())
    }

    /// Makes the last token of `prompt` the next to go through the model. The others must be in the cache.
    pub fn seek(&mut self, prompt: &[i32], sampling: Option<&Sampling>) -> Result<()> {
        let vocabulary = 0..self.model.config.vocab_size as i32;
        let known = !prompt.is_empty() && prompt.iter().all(|token| vocabulary.contains(token));
        ensure!(known, InvalidArgument, "a prompt needs at least one token, and ids below {}", vocabulary.end);
        self.position = prompt.len() - 1;
        let seed = sampling.map_or(0, |sampling| sampling.seed);
        let state = [prompt[self.position], prompt.len() as i32, seed, self.position as i32];
        self.state.copy_from(&self.runtime.tensor(&state, &[4])?)?;
        sampling.map_or(Ok(()), |sampling| self.sampler.configure(sampling, prompt))
    }

    fn key_bound(&self, position: usize) -> Result<usize> {
        let context = self.model.config.context_length;
        ensure!(position < context, ContextFull, "the context of {context} tokens is full");
        Ok(KEY_BOUNDS.into_iter().find(|&bound| position < bound).map_or(context, |bound| bound.min(context)))
    }

    fn step_key(&self, position: usize) -> Result<PlanKey> {
        Ok(PlanKey::Step { key_bound: self.key_bound(position)?, method: self.sampler.method })
    }

    fn entries(&self, first: isize, count: isize) -> Result<Tensor> {
        self.state.slice(0, first, first + count, 1)
    }

    fn forward(&self, key_bound: usize) -> Result<Tensor> {
        let (positions, key_length) = (self.entries(POSITION, 1)?, self.entries(KEY_LENGTH, 1)?);
        self.model.logits(&self.entries(TOKEN, 1)?, &Place { positions, key_length, query_start: None, key_bound })
    }

    /// The logits of the token after the prompt.
    pub fn logits(&self) -> Result<Tensor> {
        Ok(self.run(PlanKey::Logits { key_bound: self.key_bound(self.position)? }, &[])?.remove(0))
    }

    /// Submits `count` steps, and reads the tokens that they choose.
    pub fn decode(&mut self, count: usize) -> Result<impl Future<Output = Result<Vec<f32>>> + use<>> {
        let first = self.position as isize;
        for _ in 0..count {
            self.run(self.step_key(self.position)?, &[])?;
            self.position += 1;
        }
        let window = self.chosen.slice(0, first, first + count.next_multiple_of(READ_WINDOW) as isize, 1)?.read();
        Ok(async move { Ok(window.await?.into_iter().take(count).collect()) })
    }

    /// The shaders of one of the plans that a first answer may need, with nothing run; `None` past the last plan.
    pub fn shaders(&self, plan: usize) -> Result<Option<Vec<ShaderSource>>> {
        let key = match (Method::USUAL.get(plan), CHUNK_SIZES.get(plan.wrapping_sub(Method::USUAL.len()))) {
            (Some(&method), _) => PlanKey::Step { key_bound: self.key_bound(0)?, method },
            (_, Some(&size)) if size <= chunk_size(self.model.config.context_length) => PlanKey::Prefill { size },
            _ => return Ok(None),
        };
        self.plan(key).shaders(&self.stand_ins(key)?, &mut |arguments| self.body(key, arguments)).map(Some)
    }

    fn step(&self, key_bound: usize, method: Method) -> Result<Vec<Tensor>> {
        let token = self.sampler.choose(method, &self.forward(key_bound)?, &self.entries(SEED, 2)?)?;
        self.chosen.set_rows(&self.entries(POSITION, 1)?, &token.cast(DType::F32)?.reshape(&[1, 1])?)?;
        let row = |index: isize| self.state_update.slice(0, index, index + 1, 1)?.reshape(&[4]);
        self.state.copy_from(&self.state.mul(&row(0)?)?.add(&row(1)?)?.add(&token.mul(&row(2)?)?)?)?;
        Ok(Vec::new())
    }
}

/// The largest size that the tokens would fill to at least five eighths, or else the smallest.
fn chunk_size(tokens: usize) -> usize {
    CHUNK_SIZES.into_iter().rev().find(|size| 8 * tokens >= 5 * size).unwrap_or(CHUNK_SIZES[0])
}
