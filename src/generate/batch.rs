//! Sequences of tokens that share a model's plans, and may take their steps together. Each is known by its number.

use std::cell::RefCell;
use std::rc::Rc;

use super::plans::{PlanKey, Plans, READ_WINDOW, Source};
use super::sampler::{Answer, SETTINGS};
use super::{Sampling, sizes};
use crate::error::{Result, ensure};
use crate::models::Model;
use crate::{BackendKind, Tensor};

/// What the CPU knows of the tokens on the GPU. Reads add to it as they finish; each prompt has its own.
#[derive(Default)]
struct Transcript {
    /// The prompt, then the tokens read since.
    tokens: Vec<u32>,
    /// After a failure, nothing in the state can be trusted.
    failed: bool,
}

#[derive(Default)]
struct Sequence {
    transcript: Rc<RefCell<Transcript>>,
    prompt_length: usize,
    /// The hidden vector of the prompt's last token, if a chunk had room for it and no step has used it yet.
    hidden: Option<Tensor>,
    is_generating: bool,
}

pub struct Batch {
    pub(super) plans: Plans,
    sequences: Vec<Sequence>,
    /// The last step's first argument, and what it holds.
    members: Option<(Vec<usize>, Tensor)>,
}

impl Batch {
    pub fn new(model: &Model) -> Result<Self> {
        model.decoder()?;
        let sequences = (0..model.state_layout.sequences).map(|_| Sequence::default()).collect();
        Ok(Self { plans: Plans::new(model)?, sequences, members: None })
    }

    /// How many tokens a sequence has, and how many of those begin `prompt`.
    pub fn overlap(&self, sequence: usize, prompt: &[u32]) -> (usize, usize) {
        let known = &self.sequences[sequence].transcript.borrow().tokens;
        (known.len(), known.iter().zip(prompt).take_while(|(old, new)| old == new).count())
    }

    /// Goes back to what the state shares with `prompt`, and gives its length. Call `prefill` until nothing is `unread`,
    /// and then `begin` or `logits`.
    pub fn set_prompt(&mut self, sequence: usize, prompt: &[u32]) -> Result<usize> {
        let (vocab_size, context) = (self.plans.model.info.vocab_size, self.plans.model.info.context_length);
        let is_valid = !prompt.is_empty() && prompt.iter().all(|&token| (token as usize) < vocab_size);
        ensure!(is_valid, InvalidArgument, "a prompt needs at least one token, and ids below {vocab_size}");
        ensure!(prompt.len() <= context, ContextFull, "{} tokens do not fit a context of {context}", prompt.len());

        // The last token always runs, since its logits are needed.
        let (_, shared) = self.overlap(sequence, &prompt[..prompt.len() - 1]);
        let failed = std::mem::take(&mut self.sequences[sequence]).transcript.borrow().failed;
        self.plans.state.rewind(sequence, if failed { 0 } else { shared })?;
        self.sequences[sequence].transcript.borrow_mut().tokens = prompt.to_vec();
        self.sequences[sequence].prompt_length = prompt.len();
        Ok(self.plans.state.length(sequence))
    }

    /// How many tokens of the prompt, short of the last, the state has yet to take in.
    pub fn unread(&self, sequence: usize) -> usize {
        self.sequences[sequence].prompt_length.saturating_sub(self.plans.state.length(sequence) + 1)
    }

    pub(super) fn backend(&self) -> BackendKind {
        self.plans.model.runtime.info().backend
    }

    /// The size of the next chunk of so many tokens, and its plan.
    pub(super) fn chunk_plan(&self, tokens: usize) -> (usize, PlanKey) {
        let size = sizes::chunk_size(self.backend(), tokens);
        // A recurrent state is saved before a prompt's last token, which must therefore go alone.
        let is_padded = self.backend() == BackendKind::WebGpu && !self.plans.state.is_recurrent();
        (size, PlanKey::Prefill { size, gives_hidden: is_padded && size <= sizes::LARGEST_CHUNK_WITH_HIDDEN })
    }

    /// Submits one chunk of the prompt. Its last token comes along if there is room, which saves a step.
    pub fn prefill(&mut self, sequence: usize) -> Result<()> {
        let (start, unread) = (self.plans.state.length(sequence), self.unread(sequence));
        let (size, key) = self.chunk_plan(unread);
        let takes_last = size > unread && matches!(key, PlanKey::Prefill { gives_hidden: true, .. });
        let count = size.min(unread + usize::from(takes_last));
        let Sequence { transcript, hidden, .. } = &mut self.sequences[sequence];
        let transcript = transcript.borrow();
        let Some(tokens) = transcript.tokens.get(start..start + count) else { return Ok(()) };
        *hidden = self.plans.run(key, &self.plans.chunk(sequence, tokens, size)?)?.pop().filter(|_| takes_last);
        self.plans.state.advance(sequence, count);
        self.plans.state.rewind(sequence, start + count.min(unread))
    }

    /// The logits of the token after the prompt.
    pub fn logits(&mut self, sequence: usize) -> Result<impl Future<Output = Result<Vec<f32>>> + use<>> {
        self.seek_last_token(sequence, 0, 0, [0.0; SETTINGS])?;
        let key = PlanKey::Logits { source: self.source(&[sequence], 0)? };
        let reading = self.run_step(key, &[sequence])?.remove(0).read();
        Ok(self.watched(&[sequence], reading))
    }

    pub fn begin(&mut self, sequence: usize, sampling: &Sampling, answer: Answer) -> Result<()> {
        let settings = sampling.settings(self.plans.model.info.vocab_size);
        self.seek_last_token(sequence, answer.given, sampling.seed, settings)?;
        let prompt = &self.sequences[sequence].transcript.clone();
        self.plans.sampler.configure(sequence, sampling, &prompt.borrow().tokens, answer)?;
        self.sequences[sequence].is_generating = true;
        Ok(())
    }

    pub fn allow(&mut self, sequence: usize, allowed: Option<&[bool]>) -> Result<()> {
        ensure!(self.sequences[sequence].is_generating, InvalidArgument, "allow: no answer has been started");
        self.plans.sampler.allow(sequence, allowed)
    }

    fn seek_last_token(
        &mut self,
        sequence: usize,
        answered: usize,
        seed: u32,
        settings: [f32; SETTINGS],
    ) -> Result<()> {
        let (position, Sequence { transcript, prompt_length, .. }) =
            (self.plans.state.length(sequence), &self.sequences[sequence]);
        ensure!(position + 1 == *prompt_length, InvalidArgument, "the prompt is not prefilled");
        // A later prompt that shares this one comes back here, however many steps ran past the answer's end.
        self.plans.state.save_checkpoint(sequence, position.saturating_sub(answered))?;
        let arguments = self.plans.cursor(sequence, transcript.borrow().tokens[position], seed, settings)?;
        self.plans.run(PlanKey::Seek, &arguments).map(drop)
    }

    /// That of the step which comes so many after the next.
    pub(super) fn source(&self, members: &[usize], later: usize) -> Result<Source> {
        let context = self.plans.model.info.context_length;
        let position = members.iter().map(|&it| self.plans.state.length(it)).max().unwrap_or(0).saturating_add(later);
        ensure!(position < context, ContextFull, "the context of {context} tokens is full");
        Ok(match members {
            &[alone] if later == 0 && self.sequences[alone].hidden.is_some() => Source::Chunk,
            _ => Source::Token { key_bound: sizes::key_bound(position, context) },
        })
    }

    pub(super) fn step_plan(&self, members: &[usize], later: usize) -> Result<PlanKey> {
        let (rows, method) = (sizes::step_rows(self.backend(), members.len()), self.plans.sampler.method(members));
        Ok(PlanKey::Step { source: self.source(members, later)?, rows, method })
    }

    fn run_step(&mut self, key: PlanKey, members: &[usize]) -> Result<Vec<Tensor>> {
        let named = match &self.members {
            Some((known, named)) if known == members => named.clone(),
            // Spare rows repeat a sequence, and so store what its own row does.
            _ => self
                .plans
                .integers(members.iter().copied().cycle().take(sizes::step_rows(self.backend(), members.len())))?,
        };
        self.members = Some((members.to_vec(), named.clone()));
        let hidden = members.iter().filter_map(|&it| self.sequences[it].hidden.take()).last();
        let arguments: Vec<_> = [named].into_iter().chain(hidden.filter(|_| members.len() == 1)).collect();
        let results = self.plans.run(key, &arguments)?;
        members.iter().for_each(|&it| self.plans.state.advance(it, 1));
        Ok(results)
    }

    /// Submits `count` steps of some sequences, and reads the tokens that each of them chooses.
    pub fn decode(
        &mut self,
        members: &[usize],
        count: usize,
    ) -> Result<impl Future<Output = Result<Vec<Vec<u32>>>> + use<>> {
        let are_generating = members.iter().all(|&it| self.sequences[it].is_generating);
        ensure!(are_generating, InvalidArgument, "next_tokens: no answer has been started");
        self.source(members, count.saturating_sub(1))?;
        let start = |&it: &usize| (it, self.plans.state.length(it), self.sequences[it].transcript.clone());
        let (starts, mut readings): (Vec<_>, _) = (members.iter().map(start).collect(), Vec::new());
        for step in 1..=count {
            self.run_step(self.step_plan(members, 0)?, members)?;
            readings.extend((step % READ_WINDOW == 0 || step == count).then(|| self.plans.chosen.read::<i32>()));
        }
        let reading = self.watched(members, futures_util::future::try_join_all(readings));
        Ok(async move {
            let windows = reading.await?;
            let tokens_of = |(sequence, first, transcript): (usize, usize, Rc<RefCell<Transcript>>)| {
                let token =
                    |step: usize| windows[step / READ_WINDOW][sequence * READ_WINDOW + (first + step) % READ_WINDOW];
                let tokens: Vec<u32> = (0..count).map(|step| token(step) as u32).collect();
                let known = &mut transcript.borrow_mut().tokens;
                if known.len() == first + 1 {
                    known.extend(&tokens);
                }
                tokens
            };
            Ok(starts.into_iter().map(tokens_of).collect())
        })
    }

    /// A row of scores for each of a sequence's last `count` steps, which must be within the read window.
    #[cfg(target_arch = "wasm32")]
    pub fn scores(&self, sequence: usize, count: usize) -> impl Future<Output = Result<Vec<f32>>> + use<> {
        let (scores, end) = (&self.plans.scores, self.plans.state.length(sequence));
        let (width, reading) = (scores.width(), scores.narrowed(0, sequence * READ_WINDOW, READ_WINDOW).read::<f32>());
        async move {
            let mut ring = reading.await?;
            ring.rotate_left((end - count) % READ_WINDOW * width);
            ring.truncate(count * width);
            Ok(ring)
        }
    }

    /// Gives a decoder with cross-attention an encoder's output. No token before it can be reused.
    #[allow(dead_code, reason = "for encoder-decoders, which only the tests have")]
    pub fn set_source(&mut self, encoded: &Tensor) -> Result<()> {
        self.sequences.fill_with(Sequence::default);
        self.plans.model.decoder()?.store_source(encoded, &self.plans.state)
    }

    /// Notes a read's failure, so that the next prompts of these sequences start afresh.
    pub(super) fn watched<T, F: Future<Output = Result<T>>>(
        &self,
        members: &[usize],
        reading: F,
    ) -> impl Future<Output = Result<T>> + use<T, F> {
        let transcripts: Vec<_> = members.iter().map(|&it| self.sequences[it].transcript.clone()).collect();
        async move { reading.await.inspect_err(|_| transcripts.iter().for_each(|it| it.borrow_mut().failed = true)) }
    }
}
