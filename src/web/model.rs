//! Language models for JavaScript. Every method submits its work before it returns, and no promise borrows its object.

use js_sys::{Float32Array, Promise, Uint32Array};
use wasm_bindgen::prelude::*;

use super::{array, promise};
use crate::backend::webgpu::ShaderSource;
use crate::error::{Result, error};
use crate::generate::{Embedder, Sampling, Session};
use crate::models::Model;

fn floats(reading: impl Future<Output = Result<Vec<f32>>> + 'static) -> Promise {
    promise(async { Ok(Float32Array::from(reading.await?.as_slice())) })
}

fn done<T>(work: impl Future<Output = Result<T>> + 'static) -> Promise {
    promise(async { work.await.map(|_| JsValue::UNDEFINED) })
}

fn describe_shader(shader: ShaderSource) -> JsValue {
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

/// A [`Session`], in steps short enough for a page's main thread.
#[wasm_bindgen]
pub struct TextGenerator(Session);

#[wasm_bindgen]
impl TextGenerator {
    #[wasm_bindgen(constructor)]
    pub fn new(model: &LoadedModel) -> Result<Self> {
        Session::new(&model.0).map(Self)
    }

    pub fn ready(&self) -> Promise {
        done(self.0.ready())
    }

    /// Gives a `Shader` (see `js/llm/warm-up.ts`) for each shader of a plan.
    pub fn shaders(&self, plan: usize) -> Result<JsValue> {
        Ok(self.0.shaders(plan)?.map(|shaders| array(shaders.into_iter().map(describe_shader))).into())
    }

    pub fn idle(&self) -> Promise {
        done(self.0.idle())
    }

    #[wasm_bindgen(js_name = setPrompt)]
    pub fn set_prompt(&mut self, prompt: &[u32]) -> Result<usize> {
        self.0.set_prompt(prompt)
    }

    pub fn unread(&self) -> usize {
        self.0.unread()
    }

    #[wasm_bindgen(js_name = preparePrefill)]
    pub fn prepare_prefill(&self) -> Result<bool> {
        self.0.prepare_prefill()
    }

    pub fn prefill(&mut self) -> Result<()> {
        self.0.prefill()
    }

    #[wasm_bindgen(js_name = prepareLogits)]
    pub fn prepare_logits(&self) -> Result<bool> {
        self.0.prepare_logits()
    }

    pub fn logits(&mut self) -> Result<Promise> {
        Ok(floats(self.0.last_logits()?))
    }

    /// `settings` are the temperature, top-k, top-p, min-p and repeat penalty.
    pub fn begin(&mut self, settings: &[f32], seed: u32) -> Result<()> {
        let &[temperature, top_k, top_p, min_p, repeat_penalty] = settings else {
            return Err(error!(InvalidArgument, "sampling has five settings"));
        };
        let top_k = top_k as usize;
        self.0.begin(&Sampling { temperature, top_k, top_p, min_p, repeat_penalty, seed, bias: Vec::new() })
    }

    #[wasm_bindgen(js_name = prepareDecode)]
    pub fn prepare_decode(&self, steps: usize) -> Result<bool> {
        self.0.prepare_decode(steps)
    }

    pub fn decode(&mut self, steps: usize) -> Promise {
        let reading = self.0.next_tokens(steps);
        promise(async { Ok(Uint32Array::from(reading.await?.as_slice())) })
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
