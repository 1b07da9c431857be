//! Language models for JavaScript. Every method submits its work before it returns, and no promise borrows its object.

use js_sys::{Float32Array, Promise};
use wasm_bindgen::prelude::*;

use super::weights::TensorUpload;
use super::{Session, all_ready, array, dtype_named, promise};
use crate::error::{Result, error};
use crate::model::{Config, Encoder, Generator, Sampling, Weights};
use crate::runtime::ShaderSource;

fn floats(reading: impl Future<Output = Result<Vec<f32>>> + 'static) -> Promise {
    promise(async { Ok(Float32Array::from(reading.await?.as_slice())) })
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

fn read_config(config: JsValue) -> Result<Config> {
    serde_wasm_bindgen::from_value(config).map_err(|cause| error!(BadFile, "the model's config is not valid: {cause}"))
}

/// The tensors of a model that is loading.
#[wasm_bindgen]
#[derive(Default)]
pub struct ModelWeights(Weights);

#[wasm_bindgen]
impl ModelWeights {
    #[wasm_bindgen(constructor)]
    pub fn new() -> Self {
        Self::default()
    }

    /// `expert` is the tensor's place in a stack of `experts`.
    pub fn add(
        &mut self,
        upload: TensorUpload,
        name: String,
        dtype: &str,
        expert: Option<usize>,
        experts: usize,
    ) -> Result<()> {
        let (tensor, dtype) = (upload.into_tensor()?, dtype_named(dtype)?);
        match expert {
            Some(index) => self.0.add_expert(name, &tensor, dtype, index, experts),
            None => self.0.add(name, tensor, dtype),
        }
    }

    /// Adds a tensor that has a shape and a type, but takes no memory as long as nothing is run on it.
    #[wasm_bindgen(js_name = addStandIn)]
    pub fn add_stand_in(&mut self, session: &Session, name: String, shape: &[usize], dtype: &str) -> Result<()> {
        let dtype = dtype_named(dtype)?;
        self.0.add(name, session.runtime().zeros(shape, dtype)?, dtype)
    }

    pub fn read(&self, name: &str) -> Option<Promise> {
        self.0.find(name).map(|tensor| floats(tensor.read()))
    }

    pub fn ready(&self, session: &Session) -> Promise {
        all_ready(session, &self.0.all().cloned().collect::<Vec<_>>())
    }
}

#[wasm_bindgen]
pub struct TextGenerator(Generator);

#[wasm_bindgen]
impl TextGenerator {
    #[wasm_bindgen(constructor)]
    pub fn new(session: &Session, config: JsValue, weights: &ModelWeights, kv_type: &str) -> Result<Self> {
        Ok(Self(Generator::new(session.runtime(), read_config(config)?, &weights.0, dtype_named(kv_type)?)?))
    }

    pub fn ready(&self, session: &Session) -> Promise {
        all_ready(session, &self.0.buffers().cloned().collect::<Vec<_>>())
    }

    /// Gives a `Shader` (see `js/llm/warm-up.ts`) for each shader of a plan.
    pub fn shaders(&self, plan: usize) -> Result<JsValue> {
        Ok(self.0.shaders(plan)?.map(|shaders| array(shaders.into_iter().map(describe_shader))).into())
    }

    pub fn idle(&self) -> Promise {
        let idle = self.0.idle();
        promise(async { idle.await.map(|_| JsValue::UNDEFINED) })
    }

    #[wasm_bindgen(js_name = preparePrefill)]
    pub fn prepare_prefill(&self, tokens: usize) -> Result<bool> {
        self.0.prepare_prefill(tokens)
    }

    #[wasm_bindgen(js_name = prepareLogits)]
    pub fn prepare_logits(&self, prompt_length: usize) -> Result<bool> {
        self.0.prepare_logits(prompt_length)
    }

    #[wasm_bindgen(js_name = prepareDecode)]
    pub fn prepare_decode(&self, steps: usize) -> Result<bool> {
        self.0.prepare_decode(steps)
    }

    pub fn prefill(&self, tokens: &[i32], start: usize) -> Result<usize> {
        self.0.prefill(tokens, start)
    }

    pub fn logits(&mut self, prompt: &[i32]) -> Result<Promise> {
        self.0.seek(prompt, None)?;
        Ok(floats(self.0.logits()?.read()))
    }

    /// `settings` are the temperature, top-k, top-p, min-p and repeat penalty.
    pub fn begin(&mut self, prompt: &[i32], settings: &[f32], seed: i32) -> Result<()> {
        let &[temperature, top_k, top_p, min_p, repeat_penalty] = settings else {
            return Err(error!(InvalidArgument, "sampling has five settings"));
        };
        self.0.seek(prompt, Some(&Sampling { temperature, top_k: top_k as usize, top_p, min_p, repeat_penalty, seed }))
    }

    pub fn decode(&mut self, steps: usize) -> Result<Promise> {
        Ok(floats(self.0.decode(steps)?))
    }
}

#[wasm_bindgen]
pub struct TextEncoderModel(Encoder);

#[wasm_bindgen]
impl TextEncoderModel {
    #[wasm_bindgen(constructor)]
    pub fn new(config: JsValue, weights: &ModelWeights) -> Result<Self> {
        Ok(Self(Encoder::new(read_config(config)?, &weights.0)?))
    }

    pub fn prepare(&self, batch: usize, length: usize) -> Result<bool> {
        self.0.prepare(batch, length)
    }

    pub fn embed(&self, ids: &[i32], pooling: &[f32], batch: usize) -> Result<Promise> {
        Ok(floats(self.0.embed(ids, pooling, batch)?.read()))
    }
}
