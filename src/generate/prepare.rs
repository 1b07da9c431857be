//! What a page needs to stay responsive. A deep model's plan takes long to compile, so each way of running has a
//! `prepare_` method that does a slice of that, and tells whether all is done.

use super::Session;
use super::plans::{CHUNK_SIZES, PlanKey};
use super::sampler::Method;
use crate::backend::webgpu::ShaderSource;
use crate::error::Result;
use crate::{DType, Tensor};

impl Session {
    /// Allocates the state, and fails if the GPU has no room for it.
    pub(crate) fn ready(&self) -> impl Future<Output = Result<()>> + use<> {
        let tensors: Vec<_> = self.plans.state.tensors().chain([&self.plans.chosen]).cloned().collect();
        self.plans.model.runtime.ready(&tensors)
    }

    /// Resolves when the GPU has done all that was submitted so far.
    pub(crate) fn idle(&self) -> impl Future<Output = Result<Vec<i32>>> + use<> {
        self.watched(self.plans.cursor.read())
    }

    pub(crate) fn prepare_prefill(&self) -> Result<bool> {
        self.prepare(PlanKey::Prefill { size: self.plans.chunk_size(self.unread()) })
    }

    pub(crate) fn prepare_logits(&self) -> Result<bool> {
        self.prepare(PlanKey::Logits { key_bound: self.plans.key_bound(self.prompt_length.saturating_sub(1))? })
    }

    pub(crate) fn prepare_decode(&self, count: usize) -> Result<bool> {
        let first = self.plans.state.length();
        Ok(self.prepare(self.plans.step_key(first)?)?
            && self.prepare(self.plans.step_key(first + count.max(1) - 1)?)?)
    }

    /// The shaders of one of the plans that a first answer may need, with nothing run; `None` past the last plan.
    pub(crate) fn shaders(&self, plan: usize) -> Result<Option<Vec<ShaderSource>>> {
        let (key_bound, largest) =
            (self.plans.key_bound(0)?, self.plans.chunk_size(self.plans.model.info.context_length));
        let steps =
            [false, true].map(|random| PlanKey::Step { key_bound, method: Method { random, ..Method::default() } });
        let chunks = CHUNK_SIZES.into_iter().filter(|&size| size <= largest).map(|size| PlanKey::Prefill { size });
        let Some(key) = steps.into_iter().chain(chunks).nth(plan) else { return Ok(None) };
        let graph = &mut |arguments: &[Tensor]| self.plans.graph(key, arguments);
        self.plans.replay(key).shaders(&self.placeholders(key)?, graph).map(Some)
    }

    fn prepare(&self, key: PlanKey) -> Result<bool> {
        self.plans.replay(key).prepare(&self.placeholders(key)?, &mut |arguments| self.plans.graph(key, arguments))
    }

    /// Arguments of the right shapes, which take no memory.
    fn placeholders(&self, key: PlanKey) -> Result<Vec<Tensor>> {
        let PlanKey::Prefill { size } = key else { return Ok(Vec::new()) };
        Ok(vec![self.plans.model.runtime.zeros(&[2 * size + 2], DType::I32)?])
    }
}
