//! Language models for JavaScript. Every method submits its work before it returns, and no promise borrows its object.

use js_sys::{Float32Array, Promise, Uint32Array};
use wasm_bindgen::prelude::*;

use super::{array, promise, to_js};
use crate::backend::webgpu::ShaderSource;
use crate::error::{Result, error};
use crate::generate::{Answer, Batch, Embedder, Sampling};
use crate::models::Model;

fn floats(reading: impl Future<Output = Result<Vec<f32>>> + 'static) -> Promise {
    promise(async { Ok(Float32Array::from(reading.await?.as_slice())) })
}

fn done<T>(work: impl Future<Output = Result<T>> + 'static) -> Promise {
    promise(async { work.await.map(|_| JsValue::UNDEFINED) })
}

pub(super) fn describe_shader(shader: ShaderSource) -> JsValue {
    let entries = shader.layout.iter().filter_map(|entry| {
        let wgpu::BindingType::Buffer { ty, .. } = entry.ty else { return None };
        let name = match ty {
            wgpu::BufferBindingType::Uniform => "uniform",
            wgpu::BufferBindingType::Storage { read_only: true } => "read-only-storage",
            wgpu::BufferBindingType::Storage { read_only: false } => "storage",
        };
        Some(array([entry.binding.into(), entry.visibility.features_webgpu.bits().into(), name.into()]))
    });
    array([shader.label.into(), (*shader.code).into(), array(entries)])
}

#[wasm_bindgen]
pub struct LoadedModel(pub(super) Model);

/// A [`Batch`], in steps short enough for a page's main thread.
#[wasm_bindgen]
pub struct TextGenerator(Batch);

#[wasm_bindgen]
impl TextGenerator {
    #[wasm_bindgen(constructor)]
    pub fn new(model: &LoadedModel) -> Result<Self> {
        Batch::new(&model.0).map(Self)
    }

    pub fn ready(&self) -> Promise {
        done(self.0.ready())
    }

    pub fn idle(&self, sequence: usize) -> Promise {
        done(self.0.idle(sequence))
    }

    pub fn overlap(&self, sequence: usize, prompt: &[u32]) -> Vec<usize> {
        <[usize; 2]>::from(self.0.overlap(sequence, prompt)).into()
    }

    #[wasm_bindgen(js_name = setPrompt)]
    pub fn set_prompt(&mut self, sequence: usize, prompt: &[u32]) -> Result<usize> {
        self.0.set_prompt(sequence, prompt)
    }

    pub fn unread(&self, sequence: usize) -> usize {
        self.0.unread(sequence)
    }

    pub fn prefill(&mut self, sequence: usize) -> Result<()> {
        self.0.prefill(sequence)
    }

    pub fn logits(&mut self, sequence: usize) -> Result<Promise> {
        Ok(floats(self.0.logits(sequence)?))
    }

    /// `settings` are the temperature, top-k, top-p, min-p and the three penalties, and then each token with its bias.
    pub fn begin(&mut self, sequence: usize, settings: &[f32], seed: u32, given: usize, is_scored: bool) -> Result<()> {
        let &[temperature, top_k, top_p, min_p, repeat_penalty, presence_penalty, frequency_penalty, ref pairs @ ..] =
            settings
        else {
            return Err(error!(InvalidArgument, "sampling has seven settings"));
        };
        let (top_k, bias) = (top_k as usize, pairs.chunks_exact(2).map(|pair| (pair[0] as u32, pair[1])).collect());
        let sampling = Sampling {
            bias,
            repeat_penalty,
            presence_penalty,
            frequency_penalty,
            temperature,
            top_k,
            top_p,
            min_p,
            seed,
        };
        self.0.begin(sequence, &sampling, Answer { given, is_scored })
    }

    /// Takes a byte for each token, which is not 0 if it is allowed.
    pub fn allow(&mut self, sequence: usize, flags: Option<Vec<u8>>) -> Result<()> {
        self.0
            .allow(sequence, flags.map(|flags| flags.into_iter().map(|flag| flag != 0).collect::<Vec<_>>()).as_deref())
    }

    pub fn scores(&self, sequence: usize, steps: usize) -> Promise {
        floats(self.0.scores(sequence, steps))
    }

    /// Gives each sequence's tokens after the last one's.
    pub fn decode(&mut self, sequences: &[usize], steps: usize) -> Result<Promise> {
        let reading = self.0.decode(sequences, steps)?;
        Ok(promise(async { Ok(Uint32Array::from(reading.await?.concat().as_slice())) }))
    }

    #[wasm_bindgen(js_name = prefillPlans)]
    pub fn prefill_plans(&self, sequence: usize) -> Vec<usize> {
        self.0.prefill_plans(sequence)
    }

    #[wasm_bindgen(js_name = beginPlans)]
    pub fn begin_plans(&self) -> Vec<usize> {
        self.0.begin_plans()
    }

    #[wasm_bindgen(js_name = logitsPlans)]
    pub fn logits_plans(&self, sequence: usize) -> Result<Vec<usize>> {
        self.0.logits_plans(sequence)
    }

    #[wasm_bindgen(js_name = decodePlans)]
    pub fn decode_plans(&self, sequences: &[usize], steps: usize) -> Result<Vec<usize>> {
        self.0.decode_plans(sequences, steps)
    }

    #[wasm_bindgen(js_name = likelyPlans)]
    pub fn likely_plans(&self) -> Result<JsValue> {
        to_js(&self.0.likely_plans())
    }

    pub fn prepare(&self, plan: usize) -> Result<bool> {
        self.0.prepare(plan)
    }

    /// Gives a `Shader` (see `js/pipelines.ts`) for each shader of a plan.
    pub fn shaders(&self, plan: usize) -> Result<JsValue> {
        Ok(array(self.0.shaders(plan)?.into_iter().map(describe_shader)))
    }

    pub fn rehearse(&mut self, plan: usize) -> Result<()> {
        self.0.rehearse(plan)
    }
}

#[wasm_bindgen]
pub struct TextEmbedder(Embedder);

#[wasm_bindgen]
impl TextEmbedder {
    #[wasm_bindgen(constructor)]
    pub fn new(model: &LoadedModel) -> Self {
        Self(Embedder::new(&model.0))
    }

    pub fn prepare(&self, texts: usize, length: usize) -> Result<bool> {
        self.0.prepare(texts, length)
    }

    /// `tokens` holds the texts one after another, and `counts` the length of each.
    pub fn embed(&self, tokens: &[u32], counts: &[usize], length: usize, skipped: usize) -> Result<Promise> {
        let mut rest = tokens;
        let texts: Vec<_> = counts.iter().map(|&count| rest.split_off(..count).unwrap_or_default()).collect();
        Ok(floats(self.0.embed(&texts, length, skipped)?.read()))
    }
}
