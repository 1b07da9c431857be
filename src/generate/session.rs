//! One sequence of tokens, and what a model remembers of it.

use super::{Batch, Sampling};
use crate::error::Result;
use crate::models::Model;

/// The number of a session's only sequence.
const ONLY: usize = 0;

/// One sequence's state, such as its KV cache. Each prompt reuses what it shares with the tokens before it.
///
/// Calls submit their work at once, and the futures that they give only read results. So several may be in flight,
/// and one may be dropped.
pub struct Session(pub(super) Batch);

impl Session {
    /// An empty session of a model that generates text.
    pub fn new(model: &Model) -> Result<Self> {
        Batch::new(model).map(Self)
    }

    /// The logits of the token after `prompt`.
    pub fn logits(&mut self, prompt: &[u32]) -> impl Future<Output = Result<Vec<f32>>> + use<> {
        let reading = self.take_prompt(prompt).and_then(|_| self.0.logits(ONLY));
        async { reading?.await }
    }

    /// Starts an answer to `prompt`, and gives how many of its tokens did not have to be computed again.
    pub fn start(&mut self, prompt: &[u32], sampling: &Sampling) -> Result<usize> {
        sampling.check(self.0.plans.model.info.vocab_size)?;
        let cached = self.take_prompt(prompt)?;
        self.0.begin(ONLY, sampling)?;
        Ok(cached)
    }

    /// Limits the answer's further tokens to those whose flag is set, or with `None` lifts the limit.
    pub fn allow(&mut self, allowed: Option<&[bool]>) -> Result<()> {
        self.0.allow(ONLY, allowed)
    }

    /// The answer's next `count` tokens. It goes on past an end token; the next prompt undoes what it does not share.
    pub fn next_tokens(&mut self, count: usize) -> impl Future<Output = Result<Vec<u32>>> + use<> {
        let reading = self.0.decode(&[ONLY], count);
        async { Ok(reading?.await?.remove(0)) }
    }

    fn take_prompt(&mut self, prompt: &[u32]) -> Result<usize> {
        let cached = self.0.set_prompt(ONLY, prompt, 0)?;
        while self.0.unread(ONLY) > 0 {
            self.0.prefill(ONLY)?;
        }
        Ok(cached)
    }
}

impl std::fmt::Debug for Session {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(formatter, "Session({} tokens)", self.0.plans.state.length(ONLY))
    }
}
