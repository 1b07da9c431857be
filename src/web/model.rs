//! Language models for JavaScript. Every method submits its work before it returns, and no promise borrows its object.

use std::rc::Rc;

use js_sys::{Float32Array, Promise, Uint32Array};
use wasm_bindgen::prelude::*;

use super::{Session, array, promise, to_js};
use crate::backend::webgpu::ShaderSource;
use crate::error::{Result, error};
use crate::generate::sight::{Encoding, tower};
use crate::generate::{Batch, Embedder, Sampling};
use crate::models::Model;
use crate::runtime::Replay;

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

/// A [`Batch`], in steps short enough for a page's main thread, with the plans of its model's tower.
#[wasm_bindgen]
pub struct TextGenerator(Batch, Rc<Replay>);

#[wasm_bindgen]
impl TextGenerator {
    #[wasm_bindgen(constructor)]
    pub fn new(model: &LoadedModel) -> Result<Self> {
        Ok(Self(Batch::new(&model.0)?, Rc::new(Replay::new(&model.0.runtime))))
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
    pub fn set_prompt(&mut self, sequence: usize, prompt: &[u32], answered: usize) -> Result<usize> {
        self.0.set_prompt(sequence, prompt, answered)
    }

    /// Takes the ids of tensors of the session, and reads what the next source carries on from.
    #[wasm_bindgen(js_name = setSource)]
    pub fn set_source(&mut self, session: &Session, source: &[u32]) -> Result<Promise> {
        Ok(floats(self.0.set_source(&session.tensors(source)?)?.remove(0).read()))
    }

    /// What takes the place of the marker of a picture of this size.
    #[wasm_bindgen(js_name = layOut)]
    pub fn lay_out(&self, height: usize, width: usize) -> Result<String> {
        Ok(tower(self.0.model())?.lay_out([height, width])?.text)
    }

    #[wasm_bindgen(js_name = hasPicture)]
    pub fn has_picture(&mut self, sequence: usize, id: u32) -> bool {
        self.0.pictures(sequence).iter().any(|picture| picture.id == id)
    }

    #[wasm_bindgen(js_name = startPicture)]
    pub fn start_picture(&self, session: &Session, pixels: u32) -> Result<PictureEncoding> {
        Encoding::new(self.0.model(), self.1.clone(), &session.tensor(pixels)?).map(PictureEncoding)
    }

    #[wasm_bindgen(js_name = addPicture)]
    pub fn add_picture(&mut self, sequence: usize, id: u32, encoding: &PictureEncoding) -> Result<()> {
        encoding.0.finish(id).map(|picture| self.0.pictures(sequence).push(picture))
    }

    #[wasm_bindgen(js_name = sourcePlans)]
    pub fn source_plans(&self) -> Vec<usize> {
        self.0.source_plans()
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
    pub fn begin(&mut self, sequence: usize, settings: &[f32], seed: u32, is_scored: bool) -> Result<()> {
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
            is_scored,
        };
        self.0.begin(sequence, &sampling)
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
pub struct PictureEncoding(Encoding);

#[wasm_bindgen]
impl PictureEncoding {
    pub fn prepare(&self) -> Result<bool> {
        self.0.prepare()
    }

    pub fn advance(&mut self) -> Result<bool> {
        self.0.advance()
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

    pub fn embed(&self, tokens: &[i32], types: &[i32], counts: &[usize], skipped: usize) -> Result<Promise> {
        Ok(floats(self.0.embed(tokens, types, counts, skipped)?.read()))
    }
}
