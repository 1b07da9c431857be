//! Sequences of tokens that share a model's plans, and may take their steps together. Each is known by its number.

use std::cell::RefCell;
use std::rc::Rc;

use super::plans::{Chunk, PlanKey, Plans, READ_WINDOW, Source};
use super::prompt::{self, Picture};
use super::sampler::SETTINGS;
use super::{Sampling, sizes};
use crate::error::{Result, ensure};
use crate::models::Model;
use crate::models::vision::Standing;
use crate::{BackendKind, Tensor};

/// A template often writes a past turn's first tokens otherwise than it began them, as when it drops an empty thinking. So a
/// recurrent state is also saved this far before a prompt's last token.
const TURN_OPENING: usize = 20;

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
    /// So many of the prompt's last tokens are an answer's own, which goes on after a correction.
    answered: usize,
    pictures: Vec<Picture>,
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
    pub fn set_prompt(&mut self, sequence: usize, prompt: &[u32], answered: usize) -> Result<usize> {
        let Model { info, network, .. } = &self.plans.model;
        let (vocab_size, context) = (info.vocab_size, info.context_length);
        let must_be_text = if network.vision.is_ok() { &prompt[prompt.len().saturating_sub(1)..] } else { prompt };
        let is_valid = !prompt.is_empty() && must_be_text.iter().all(|&token| (token as usize) < vocab_size);
        ensure!(is_valid, InvalidArgument, "a prompt needs at least one token, and ids below {vocab_size}");
        ensure!(prompt.len() <= context, ContextFull, "{} tokens do not fit a context of {context}", prompt.len());

        // The last token always runs, since its logits are needed.
        let (_, shared) = self.overlap(sequence, &prompt[..prompt.len() - 1]);
        let Sequence { transcript, mut pictures, .. } = std::mem::take(&mut self.sequences[sequence]);
        let failed = transcript.borrow().failed;
        self.plans.state.rewind(sequence, if failed { 0 } else { shared })?;
        pictures.retain(|picture| !failed && prompt.contains(&picture.id));
        let transcript = Rc::new(RefCell::new(Transcript { tokens: prompt.to_vec(), failed: false }));
        self.sequences[sequence] =
            Sequence { transcript, prompt_length: prompt.len(), answered, pictures, ..Default::default() };
        Ok(self.plans.state.length(sequence))
    }

    /// Each picture of a prompt must be there before `prefill`. Those of the prompt before are kept.
    #[cfg(target_arch = "wasm32")]
    pub fn pictures(&mut self, sequence: usize) -> &mut Vec<Picture> {
        &mut self.sequences[sequence].pictures
    }

    /// How many tokens of the prompt, short of the last, the state has yet to take in.
    pub fn unread(&self, sequence: usize) -> usize {
        self.sequences[sequence].prompt_length.saturating_sub(self.plans.state.length(sequence) + 1)
    }

    pub(super) fn backend(&self) -> BackendKind {
        self.plans.model.runtime.info().backend
    }

    /// For the next chunk of so many tokens of text.
    pub(super) fn chunk_plan(&self, tokens: usize) -> Chunk {
        let size = sizes::chunk_size(self.backend(), tokens);
        // A recurrent state is saved before a prompt's last token, which must therefore go alone.
        let is_padded = self.backend() == BackendKind::WebGpu && !self.plans.state.is_recurrent();
        Chunk { size, gives_hidden: is_padded && size <= sizes::LARGEST_CHUNK_WITH_HIDDEN, has_pictures: false }
    }

    /// The length before the prompt's end at which a recurrent state is saved.
    fn early_checkpoint(&self, sequence: usize) -> Option<usize> {
        let Sequence { prompt_length, answered, .. } = self.sequences[sequence];
        prompt_length.checked_sub(TURN_OPENING + 1).filter(|_| answered == 0 && self.plans.state.is_recurrent())
    }

    /// The count of tokens in the prompt's next chunk, and its plan. The last comes along if there is room, which saves a step.
    pub(super) fn next_chunk(&self, sequence: usize) -> (usize, Chunk) {
        let (start, unread) = (self.plans.state.length(sequence), self.unread(sequence));
        let (model, transcript) = (&self.plans.model, self.sequences[sequence].transcript.borrow());
        let rest = transcript.tokens.get(start..start + unread).unwrap_or_default();
        let is_picture = |token: &u32| *token as usize >= model.info.vocab_size;
        let mut most = self.early_checkpoint(sequence).filter(|&at| at > start).map_or(unread, |at| at - start);
        if prompt::standing(model) == Standing::Mutual {
            let size = rest.iter().take_while(|token| is_picture(token)).count();
            if size > 0 {
                return (size, Chunk { size, gives_hidden: false, has_pictures: true });
            }
            most = rest.iter().position(is_picture).map_or(most, |text| text.min(most));
        }
        let chunk = self.chunk_plan(most);
        let count = chunk.size.min(most + usize::from(chunk.gives_hidden && most == unread));
        (count, Chunk { has_pictures: rest.iter().take(count).any(is_picture), ..chunk })
    }

    /// Submits one chunk of the prompt.
    pub fn prefill(&mut self, sequence: usize) -> Result<()> {
        let (start, unread, (count, chunk)) =
            (self.plans.state.length(sequence), self.unread(sequence), self.next_chunk(sequence));
        let Sequence { transcript, hidden, pictures, .. } = &mut self.sequences[sequence];
        let spots = prompt::spots(&self.plans.model, &transcript.borrow().tokens, pictures, start..start + count)?;
        let arguments = self.plans.chunk(sequence, &spots, chunk.size)?;
        *hidden = self.plans.run(PlanKey::Prefill(chunk), &arguments)?.pop().filter(|_| count > unread);
        self.plans.state.advance(sequence, count);
        if self.early_checkpoint(sequence) == Some(start + count) {
            self.plans.state.save_checkpoint(sequence, start + count)?;
        }
        self.plans.state.rewind(sequence, start + count.min(unread))
    }

    /// The logits of the token after the prompt.
    pub fn logits(&mut self, sequence: usize) -> Result<impl Future<Output = Result<Vec<f32>>> + use<>> {
        self.seek_last_token(sequence, 0, [0.0; SETTINGS])?;
        let key = PlanKey::Logits { source: self.source(&[sequence], 0)? };
        let reading = self.run_step(key, &[sequence])?.remove(0).read();
        Ok(self.watched(&[sequence], reading))
    }

    pub fn begin(&mut self, sequence: usize, sampling: &Sampling) -> Result<()> {
        self.seek_last_token(sequence, sampling.seed, sampling.settings(self.plans.model.info.vocab_size))?;
        let Sequence { transcript, answered, .. } = &self.sequences[sequence];
        self.plans.sampler.configure(sequence, sampling, &transcript.borrow().tokens, *answered)?;
        self.sequences[sequence].is_generating = true;
        Ok(())
    }

    pub fn allow(&mut self, sequence: usize, allowed: Option<&[bool]>) -> Result<()> {
        ensure!(self.sequences[sequence].is_generating, InvalidArgument, "allow: no answer has been started");
        self.plans.sampler.allow(sequence, allowed)
    }

    fn seek_last_token(&mut self, sequence: usize, seed: u32, settings: [f32; SETTINGS]) -> Result<()> {
        let (position, Sequence { transcript, prompt_length, answered, pictures, .. }) =
            (self.plans.state.length(sequence), &self.sequences[sequence]);
        ensure!(position + 1 == *prompt_length, InvalidArgument, "the prompt is not prefilled");
        // A later prompt that shares this one comes back here, however many steps ran past the answer's end.
        self.plans.state.save_checkpoint(sequence, position.saturating_sub(*answered))?;
        let last = prompt::spots(&self.plans.model, &transcript.borrow().tokens, pictures, position..position + 1)?[0];
        let arguments = self.plans.cursor(sequence, last, seed, settings)?;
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

    /// Gives a decoder with cross-attention its source. No token before it can be reused.
    #[cfg(any(target_arch = "wasm32", test))]
    pub fn set_source(&mut self, source: &[Tensor]) -> Result<Vec<Tensor>> {
        self.sequences.fill_with(Sequence::default);
        self.plans.run(PlanKey::Source, source)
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
