//! What a page needs to stay responsive. A deep model's plan takes long to compile, and so do its shaders. So the page
//! asks for the numbers of the plans that some work will run, and gets each ready a slice at a time.

use std::rc::Rc;

use super::plans::{Chunk, PlanKey, Source};
use super::prompt::Spot;
use super::sampler::{Method, SETTINGS};
use super::{Batch, sizes};
use crate::backend::webgpu::ShaderSource;
use crate::error::Result;
use crate::models::Model;
use crate::runtime::Replay;
use crate::{DType, Tensor};

impl Batch {
    pub fn model(&self) -> &Model {
        &self.plans.model
    }

    /// Allocates the state, and fails if the GPU has no room for it.
    pub fn ready(&self) -> impl Future<Output = Result<()>> + use<> {
        self.plans.model.runtime.ready(&self.plans.state.tensors().cloned().collect::<Vec<_>>())
    }

    /// Resolves when the GPU has done all that was submitted so far.
    pub fn idle(&self, sequence: usize) -> impl Future<Output = Result<Vec<i32>>> + use<> {
        self.watched(&[sequence], self.plans.cursors.read())
    }

    fn numbers(&self, keys: impl IntoIterator<Item = PlanKey>) -> Vec<usize> {
        keys.into_iter().map(|key| self.plans.number(key)).collect()
    }

    pub fn prefill_plans(&self, sequence: usize) -> Vec<usize> {
        self.numbers([PlanKey::Prefill(self.next_chunk(sequence).1)])
    }

    pub fn source_plans(&self) -> Vec<usize> {
        self.numbers([PlanKey::Source])
    }

    pub fn begin_plans(&self) -> Vec<usize> {
        self.numbers([PlanKey::Seek])
    }

    pub fn logits_plans(&self, sequence: usize) -> Result<Vec<usize>> {
        Ok(self.numbers([PlanKey::Seek, PlanKey::Logits { source: self.source(&[sequence], 0)? }]))
    }

    /// For the next `count` steps, which pass at most one bound of the context.
    pub fn decode_plans(&self, members: &[usize], count: usize) -> Result<Vec<usize>> {
        let steps = [0, 1, count].map(|later| self.step_plan(members, later.min(count.saturating_sub(1))));
        Ok(self.numbers(steps.into_iter().collect::<Result<Vec<_>>>()?))
    }

    /// The plans that answers may need, in groups from the likeliest. The first group serves a short prompt.
    pub fn likely_plans(&self) -> Vec<Vec<usize>> {
        let context = self.plans.model.info.context_length;
        let steps = |source, rows| {
            [false, true].map(|random| PlanKey::Step { source, rows, method: Method { random, ..Method::default() } })
        };
        let from = |position| Source::Token { key_bound: sizes::key_bound(position, context) };
        let [shortest, short, longer @ ..] =
            sizes::CHUNK_SIZES.map(|size| PlanKey::Prefill(self.chunk_plan(size.min(context))));
        if self.model().decoder().is_ok_and(|decoder| !decoder.source_shapes().is_empty()) {
            let [logits, step] = [
                PlanKey::Logits { source: from(0) },
                PlanKey::Step { source: from(0), rows: 1, method: Method { scored: true, ..Method::default() } },
            ];
            return vec![self.numbers([PlanKey::Source, shortest, PlanKey::Seek, logits, step])];
        }
        let first = [&[short, shortest, PlanKey::Seek], &steps(from(0), 1)[..], &steps(Source::Chunk, 1)].concat();
        let contexts = sizes::KEY_BOUNDS.map(|bound| steps(from(bound), 1)[0]);
        let together = steps(from(0), sizes::step_rows(self.backend(), self.plans.model.state_layout.sequences));
        let groups = [first, contexts.into(), together.into()].into_iter().chain(longer.map(|key| vec![key]));
        groups.map(|keys| self.numbers(keys)).collect()
    }

    /// Does a slice of the compiling that a plan needs, and tells whether all is done.
    pub fn prepare(&self, plan: usize) -> Result<bool> {
        let (key, replay) = self.replay(plan);
        replay.prepare(&self.placeholders(key)?, &mut |arguments| self.plans.graph(key, arguments))
    }

    pub fn shaders(&self, plan: usize) -> Result<Vec<ShaderSource>> {
        let (key, replay) = self.replay(plan);
        replay.shaders(&self.placeholders(key)?, &mut |arguments| self.plans.graph(key, arguments))
    }

    /// Runs a plan before there is any prompt, so that an answer does not wait for what a first run has to make.
    pub fn rehearse(&mut self, plan: usize) -> Result<()> {
        let key = self.replay(plan).0;
        self.plans.run(key, &self.placeholders(key)?)?;
        self.plans.state.advance(0, 1);
        self.plans.state.rewind(0, 0)
    }

    fn replay(&self, plan: usize) -> (PlanKey, Rc<Replay>) {
        self.plans.replays.borrow()[plan].clone()
    }

    /// Arguments of the right shapes, for the first sequence.
    fn placeholders(&self, key: PlanKey) -> Result<Vec<Tensor>> {
        let (model, text) = (&self.plans.model, Spot { token: 0, picture: None, coordinates: [0; 3] });
        let floats = |shape: &[usize]| model.runtime.zeros(shape, DType::F32);
        let (source, rows) = match key {
            PlanKey::Prefill(Chunk { size, has_pictures, .. }) => {
                let vectors = has_pictures.then(|| floats(&[size, model.info.embedding_size])).transpose()?;
                return Ok(self.plans.chunk(0, &[text], size)?.into_iter().chain(vectors).collect());
            }
            PlanKey::Source => return model.decoder()?.source_shapes().iter().map(|shape| floats(shape)).collect(),
            PlanKey::Seek => return self.plans.cursor(0, text, 0, [0.0; SETTINGS]),
            PlanKey::Logits { source } => (source, 1),
            PlanKey::Step { source, rows, .. } => (source, rows),
        };
        let width = self.plans.model.info.embedding_size;
        let hidden =
            (source == Source::Chunk).then(|| self.plans.model.runtime.tensor(&vec![0f32; width], &[1, width]));
        [self.plans.integers(vec![0; rows])].into_iter().chain(hidden).collect()
    }
}
