//! One sequence of tokens, and what a model remembers of it.

use std::cell::RefCell;
use std::rc::Rc;

use super::Sampling;
use super::plans::Plans;
use crate::Tensor;
use crate::error::{Result, ensure};
use crate::models::Model;

/// What the CPU knows of the tokens on the GPU. Reads add to it as they finish; each prompt has its own.
#[derive(Default)]
struct Transcript {
    /// The prompt, then the tokens read since.
    tokens: Vec<u32>,
    /// After a failure, nothing in the state can be trusted.
    failed: bool,
}

/// One sequence's state, such as its KV cache. Each prompt reuses what it shares with the tokens before it.
///
/// Calls submit their work at once, and the futures that they give only read results. So several may be in flight,
/// and one may be dropped.
pub struct Session {
    pub(super) plans: Plans,
    transcript: Rc<RefCell<Transcript>>,
    pub(super) prompt_length: usize,
    is_generating: bool,
}

impl Session {
    /// An empty session of a model that generates text.
    pub fn new(model: &Model) -> Result<Self> {
        model.decoder()?;
        Ok(Self { plans: Plans::new(model)?, transcript: Rc::default(), prompt_length: 0, is_generating: false })
    }

    /// The logits of the token after `prompt`.
    pub fn logits(&mut self, prompt: &[u32]) -> impl Future<Output = Result<Vec<f32>>> + use<> {
        let reading = self.take_prompt(prompt).and_then(|_| self.last_logits());
        async { reading?.await }
    }

    /// Starts an answer to `prompt`, and gives how many of its tokens did not have to be computed again.
    pub fn start(&mut self, prompt: &[u32], sampling: &Sampling) -> Result<usize> {
        sampling.check(self.plans.model.info.vocab_size)?;
        let cached = self.take_prompt(prompt)?;
        self.begin(sampling)?;
        Ok(cached)
    }

    /// Limits the answer's further tokens to those whose flag is set, or with `None` lifts the limit.
    pub fn allow(&mut self, allowed: Option<&[bool]>) -> Result<()> {
        ensure!(self.is_generating, InvalidArgument, "allow: no answer has been started");
        self.plans.sampler.allow(allowed)
    }

    /// The answer's next `count` tokens. It goes on past an end token; the next prompt undoes what it does not share.
    pub fn next_tokens(&mut self, count: usize) -> impl Future<Output = Result<Vec<u32>>> + use<> {
        let (first, transcript) = (self.plans.state.length() + 1, self.transcript.clone());
        let reading = self.decode(count);
        async move {
            let tokens = reading?.await?;
            let known = &mut transcript.borrow_mut().tokens;
            if known.len() == first {
                known.extend(&tokens);
            }
            Ok(tokens)
        }
    }

    fn decode(&mut self, count: usize) -> Result<impl Future<Output = Result<Vec<u32>>> + use<>> {
        ensure!(self.is_generating, InvalidArgument, "next_tokens: no answer has been started");
        let reading = self.plans.decode(count)?;
        Ok(self.watched(reading))
    }

    fn take_prompt(&mut self, prompt: &[u32]) -> Result<usize> {
        let cached = self.set_prompt(prompt)?;
        while self.unread() > 0 {
            self.prefill()?;
        }
        Ok(cached)
    }

    /// Goes back to what the state shares with `prompt`, and gives its length. Call `prefill` until nothing is `unread`,
    /// and then `begin` or `last_logits`.
    pub(crate) fn set_prompt(&mut self, prompt: &[u32]) -> Result<usize> {
        let (vocab_size, context) = (self.plans.model.info.vocab_size, self.plans.model.info.context_length);
        let is_valid = !prompt.is_empty() && prompt.iter().all(|&token| (token as usize) < vocab_size);
        ensure!(is_valid, InvalidArgument, "a prompt needs at least one token, and ids below {vocab_size}");
        ensure!(prompt.len() <= context, ContextFull, "{} tokens do not fit a context of {context}", prompt.len());

        // The last token always runs, since its logits are needed.
        let old = self.transcript.take();
        let shared = old.tokens.iter().zip(&prompt[..prompt.len() - 1]).take_while(|(old, new)| old == new).count();
        self.is_generating = false;
        self.plans.state.rewind(if old.failed { 0 } else { shared })?;
        self.transcript = Rc::new(RefCell::new(Transcript { tokens: prompt.to_vec(), failed: false }));
        self.prompt_length = prompt.len();
        Ok(self.plans.state.length())
    }

    /// How many tokens of the prompt, short of the last, the state has yet to take in.
    pub(crate) fn unread(&self) -> usize {
        self.prompt_length.saturating_sub(self.plans.state.length() + 1)
    }

    /// Submits one chunk of the prompt.
    pub(crate) fn prefill(&mut self) -> Result<()> {
        let transcript = self.transcript.borrow();
        let unread = self.plans.state.length()..self.prompt_length.saturating_sub(1);
        transcript.tokens.get(unread).map_or(Ok(()), |tokens| self.plans.prefill(tokens))
    }

    pub(crate) fn last_logits(&mut self) -> Result<impl Future<Output = Result<Vec<f32>>> + use<>> {
        self.seek_last_token(0)?;
        let reading = self.plans.logits()?.read();
        Ok(self.watched(reading))
    }

    pub(crate) fn begin(&mut self, sampling: &Sampling) -> Result<()> {
        self.seek_last_token(sampling.seed)?;
        self.plans.sampler.configure(sampling, &self.transcript.borrow().tokens)?;
        self.is_generating = true;
        Ok(())
    }

    fn seek_last_token(&mut self, seed: u32) -> Result<()> {
        let position = self.plans.state.length();
        let token = self.transcript.borrow().tokens.get(position).copied();
        ensure!(token.is_some() && position + 1 == self.prompt_length, InvalidArgument, "the prompt is not prefilled");
        // A later prompt that shares this one comes back here, however many steps ran past the answer's end.
        self.plans.state.save_checkpoint()?;
        self.plans.seek(token.unwrap_or_default(), seed)
    }

    /// Gives a decoder with cross-attention an encoder's output. No token before it can be reused.
    #[allow(dead_code, reason = "for encoder-decoders, which only the tests have")]
    pub(crate) fn set_source(&mut self, encoded: &Tensor) -> Result<()> {
        self.plans.model.decoder()?.store_source(encoded, &self.plans.state)?;
        (self.transcript, self.prompt_length, self.is_generating) = (Rc::default(), 0, false);
        Ok(())
    }

    /// Notes a read's failure, so that the next prompt starts afresh.
    pub(super) fn watched<T, F: Future<Output = Result<T>>>(
        &self,
        reading: F,
    ) -> impl Future<Output = Result<T>> + use<T, F> {
        let transcript = self.transcript.clone();
        async move { reading.await.inspect_err(|_| transcript.borrow_mut().failed = true) }
    }
}

impl std::fmt::Debug for Session {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(formatter, "Session({} tokens)", self.plans.state.length())
    }
}
