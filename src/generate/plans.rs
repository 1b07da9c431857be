//! The graphs that a session replays. A prompt goes in padded chunks, all but its last token; from there each step
//! feeds its own token back on the GPU, so the CPU only submits steps and reads tokens some way behind.

use std::cell::RefCell;
use std::rc::Rc;

use super::sampler::{Method, Sampler};
use crate::error::{Result, ensure};
use crate::models::Model;
use crate::models::state::{LARGEST_CHUNK, Pass, Place, State};
use crate::runtime::Replay;
use crate::{BackendKind, DType, Tensor};

/// A prompt is padded to these sizes, so that few plans serve all lengths.
pub const CHUNK_SIZES: [usize; 4] = [16, 64, 256, LARGEST_CHUNK];
/// A CPU would pay for padding, gains little from more rows, and cannot leave a chunk when an answer is aborted.
const CPU_CHUNK_SIZES: [usize; 4] = [1, 4, 16, 64];
/// Decoding has a plan for contexts up to each of these lengths, and one for the rest.
const KEY_BOUNDS: [usize; 4] = [256, 1024, 4096, 16384];
/// Tokens are read back in windows of this many, so that one size of staging buffer serves every read.
const READ_WINDOW: usize = 32;

// The entries of the cursor. The position doubles as the counter of the random numbers, after the seed.
const TOKEN: isize = 0;
const END: isize = 1;
const SEED: isize = 2;
const POSITION: isize = 3;
const CURSOR_LENGTH: usize = 4;
/// The next cursor is `cursor * KEPT + ADDED + token * CHOSEN`, which is one kernel.
const KEPT_ADDED_CHOSEN: [[i32; CURSOR_LENGTH]; 3] = [[0, 1, 1, 1], [0, 1, 0, 1], [1, 0, 0, 0]];

#[derive(Clone, Copy, PartialEq)]
pub enum PlanKey {
    Prefill { size: usize },
    Logits { key_bound: usize },
    Step { key_bound: usize, method: Method },
}

/// A session's plans, and all that they write to.
pub struct Plans {
    pub model: Model,
    pub state: State,
    pub sampler: Sampler,
    /// What a step starts from; see [`TOKEN`].
    pub cursor: Tensor,
    cursor_update: Tensor,
    /// A column with the token that the step at each position chose. An `f32` holds any id exactly.
    pub chosen: Tensor,
    replays: RefCell<Vec<(PlanKey, Rc<Replay>)>>,
}

impl Plans {
    pub fn new(model: &Model) -> Result<Self> {
        let runtime = &model.runtime;
        Ok(Self {
            model: model.clone(),
            state: State::new(runtime, model.state_layout.clone())?,
            sampler: Sampler::new(runtime, model.info.vocab_size)?,
            cursor: runtime.tensor(&[0; CURSOR_LENGTH], &[CURSOR_LENGTH])?,
            cursor_update: runtime
                .tensor(KEPT_ADDED_CHOSEN.as_flattened(), &[KEPT_ADDED_CHOSEN.len(), CURSOR_LENGTH])?,
            chosen: runtime.zeros(&[model.info.context_length + READ_WINDOW, 1], DType::F32)?,
            replays: RefCell::default(),
        })
    }

    /// The largest size that the tokens would fill, on a GPU to at least five eighths; or else the smallest.
    pub fn chunk_size(&self, tokens: usize) -> usize {
        let (sizes, eighths) = match self.model.runtime.info().backend {
            BackendKind::WebGpu => (CHUNK_SIZES, 5),
            BackendKind::Cpu => (CPU_CHUNK_SIZES, 8),
        };
        sizes.into_iter().rev().find(|size| 8 * tokens >= eighths * size).unwrap_or(sizes[0])
    }

    /// Takes in the first chunk of `tokens`.
    pub fn prefill(&mut self, tokens: &[u32]) -> Result<()> {
        let (size, start) = (self.chunk_size(tokens.len()), self.state.length());
        let count = size.min(tokens.len());
        let mut inputs: Vec<i32> = tokens[..count].iter().map(|&token| token as i32).collect();
        inputs.resize(size, 0);
        inputs.extend(start as i32..(start + count) as i32);
        inputs.resize(2 * size, self.model.info.context_length as i32);
        inputs.extend([(start + count) as i32, start as i32]);
        self.run(PlanKey::Prefill { size }, &[self.model.runtime.tensor(&inputs, &[inputs.len()])?], count).map(drop)
    }

    /// Makes `token` the next to go through the model.
    pub fn seek(&self, token: u32, seed: u32) -> Result<()> {
        let position = self.state.length() as i32;
        let cursor = [token as i32, position + 1, seed as i32, position];
        self.cursor.copy_from(&self.model.runtime.tensor(&cursor, &[CURSOR_LENGTH])?).map(drop)
    }

    /// Takes in the cursor's token, and gives the logits of the next.
    pub fn logits(&mut self) -> Result<Tensor> {
        Ok(self.run(PlanKey::Logits { key_bound: self.key_bound(self.state.length())? }, &[], 1)?.remove(0))
    }

    /// Submits `count` steps, and reads the tokens that they choose.
    pub fn decode(&mut self, count: usize) -> Result<impl Future<Output = Result<Vec<u32>>> + use<>> {
        let first = self.state.length();
        self.key_bound(first.saturating_add(count.saturating_sub(1)))?;
        for position in first..first + count {
            self.run(self.step_key(position)?, &[], 1)?;
        }
        let end = first + count.next_multiple_of(READ_WINDOW);
        let window = self.chosen.slice(0, first as isize, end as isize, 1)?.read::<f32>();
        Ok(async move { Ok(window.await?.into_iter().take(count).map(|token| token as u32).collect()) })
    }

    pub fn key_bound(&self, position: usize) -> Result<usize> {
        let context = self.model.info.context_length;
        ensure!(position < context, ContextFull, "the context of {context} tokens is full");
        Ok(KEY_BOUNDS.into_iter().find(|&bound| position < bound).map_or(context, |bound| bound.min(context)))
    }

    pub fn step_key(&self, position: usize) -> Result<PlanKey> {
        Ok(PlanKey::Step { key_bound: self.key_bound(position)?, method: self.sampler.method })
    }

    pub fn replay(&self, key: PlanKey) -> Rc<Replay> {
        let mut replays = self.replays.borrow_mut();
        let index = replays.iter().position(|(known, _)| *known == key).unwrap_or_else(|| {
            replays.push((key, Rc::new(Replay::new(&self.model.runtime))));
            replays.len() - 1
        });
        replays[index].1.clone()
    }

    fn run(&mut self, key: PlanKey, arguments: &[Tensor], tokens: usize) -> Result<Vec<Tensor>> {
        let results = self.replay(key).call(arguments, &mut |arguments| self.graph(key, arguments))?;
        self.state.advance(tokens);
        Ok(results)
    }

    pub fn graph(&self, key: PlanKey, arguments: &[Tensor]) -> Result<Vec<Tensor>> {
        match key {
            // Nothing is returned, so the compiler drops all that follows the last write to the state.
            PlanKey::Prefill { size } => self.chunk_graph(size as isize, &arguments[0]).map(|_| Vec::new()),
            PlanKey::Logits { key_bound } => Ok(vec![self.logits_graph(key_bound)?]),
            PlanKey::Step { key_bound, method } => self.step_graph(key_bound, method).map(|()| Vec::new()),
        }
    }

    fn hidden(&self, tokens: &Tensor, place: Place) -> Result<Tensor> {
        let decoder = self.model.decoder()?;
        let embeddings = decoder.embed(tokens)?;
        decoder.forward(&embeddings, &Pass::new(&self.state, place)?)
    }

    /// `inputs` holds the tokens, their positions, the end and the start.
    fn chunk_graph(&self, size: isize, inputs: &Tensor) -> Result<Tensor> {
        let part = |start: isize, count: isize| inputs.slice(0, start, start + count, 1);
        let (positions, end, start) = (part(size, size)?, part(2 * size, 1)?, part(2 * size + 1, 1)?);
        self.hidden(&part(0, size)?, Place { positions, start, end, key_bound: self.model.info.context_length })
    }

    fn entries(&self, first: isize, count: isize) -> Result<Tensor> {
        self.cursor.slice(0, first, first + count, 1)
    }

    fn logits_graph(&self, key_bound: usize) -> Result<Tensor> {
        let (start, end) = (self.entries(POSITION, 1)?, self.entries(END, 1)?);
        let hidden =
            self.hidden(&self.entries(TOKEN, 1)?, Place { positions: start.clone(), start, end, key_bound })?;
        self.model.decoder()?.logits(&hidden)
    }

    fn step_graph(&self, key_bound: usize, method: Method) -> Result<()> {
        let token = self.sampler.choose(method, &self.logits_graph(key_bound)?, &self.entries(SEED, 2)?)?;
        self.chosen.set_rows(&self.entries(POSITION, 1)?, &token.cast(DType::F32)?.reshape(&[1, 1])?)?;
        let row = |index: isize| self.cursor_update.slice(0, index, index + 1, 1)?.reshape(&[CURSOR_LENGTH]);
        self.cursor.copy_from(&self.cursor.mul(&row(0)?)?.add(&row(1)?)?.add(&token.mul(&row(2)?)?)?).map(drop)
    }
}
