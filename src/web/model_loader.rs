//! The exchange that loads a model, for JavaScript. `js/llm/describe.ts` and `engine.ts` are its host.

use js_sys::Promise;
use wasm_bindgen::prelude::*;

use super::model::LoadedModel;
use super::weights::{TensorUpload, parse_head};
use super::{Session, dtype_named, promise, to_js};
use crate::error::{Result, error};
use crate::formats::Stop;
use crate::models::vision::Vision;
use crate::models::{Body, Head, LoadOptions, Loader, ModelFiles, ModelInfo, Network};

/// `Described` in `js/llm/describe.ts`.
#[derive(serde::Serialize)]
struct Described<'a> {
    info: &'a ModelInfo,
    generates: bool,
    head: Option<&'a Head>,
    vision: Option<&'a Vision>,
    /// For each of those two that it lacks, why.
    refusals: [Option<String>; 2],
}

#[wasm_bindgen]
pub struct ModelLoader {
    options: LoadOptions,
    files: ModelFiles,
    /// From `describe` until `finish`.
    loader: Option<Loader>,
}

fn described<T>(loader: Option<T>) -> Result<T> {
    loader.ok_or_else(|| error!(InvalidArgument, "the model is not loading"))
}

#[wasm_bindgen]
impl ModelLoader {
    #[wasm_bindgen(constructor)]
    pub fn new(
        context_length: Option<f64>,
        quantize: Option<String>,
        kv_type: Option<String>,
        parallel: usize,
    ) -> Result<Self> {
        let options = LoadOptions {
            context_length: context_length.map(|length| length as usize),
            quantize: quantize.as_deref().map(dtype_named).transpose()?,
            kv_type: kv_type.as_deref().map_or(Ok(LoadOptions::default().kv_type), dtype_named)?,
            parallel,
        };
        Ok(Self { options, files: ModelFiles::default(), loader: None })
    }

    #[wasm_bindgen(js_name = addJson)]
    pub fn add_json(&mut self, name: &str, label: &str, text: Option<String>) -> Result<()> {
        self.files.add_json(name, label, text.as_deref())
    }

    /// Gives `{ name, required }` for each small file that is still needed.
    #[wasm_bindgen(js_name = wantedFiles)]
    pub fn wanted_files(&self) -> Result<JsValue> {
        to_js(&self.files.wanted()?)
    }

    #[wasm_bindgen(js_name = hasSenses)]
    pub fn has_senses(&self) -> Result<bool> {
        self.files.has_senses()
    }

    /// Gives `[name, prefix]` for each further weight file.
    #[wasm_bindgen(js_name = moduleWeights)]
    pub fn module_weights(&self) -> Result<JsValue> {
        to_js(&self.files.module_weights())
    }

    /// Takes bytes that `parseHeader` has accepted.
    #[wasm_bindgen(js_name = addHeader)]
    pub fn add_header(&mut self, label: &str, prefix: &str, is_gguf: bool, bytes: &[u8]) -> Result<()> {
        match parse_head(is_gguf, bytes, None) {
            Ok(header) => self.files.add_header(label, prefix, header, bytes),
            Err(Stop::Needs(_)) => return Err(error!(BadFile, "{label} is cut short")),
            Err(Stop::Refused(error)) => return Err(error),
        }
        Ok(())
    }

    pub fn describe(&mut self) -> Result<JsValue> {
        let Loader { info, network, .. } = self.loader.insert(Loader::new(&self.files, &self.options)?);
        let Network { body, head, vision } = &**network;
        let refusals = [head.as_ref().err(), vision.as_ref().err()].map(|error| error.map(ToString::to_string));
        let (head, vision) = (head.as_ref().ok(), vision.as_ref().ok());
        to_js(&Described { info, generates: matches!(body, Body::Decoder(_)), head, vision, refusals })
    }

    #[wasm_bindgen(js_name = placeholderModel)]
    pub fn placeholder_model(&self, session: &Session) -> Result<LoadedModel> {
        Loader::placeholder_model(session.runtime(), &self.files, &self.options).map(LoadedModel)
    }

    #[wasm_bindgen(js_name = wantsTensor)]
    pub fn wants_tensor(&self, name: &str) -> Result<bool> {
        Ok(described(self.loader.as_ref())?.wants(name))
    }

    #[wasm_bindgen(js_name = addTensor)]
    pub fn add_tensor(&mut self, name: &str, upload: TensorUpload) -> Result<()> {
        described(self.loader.as_mut())?.add(name, upload.into_tensor()?)
    }

    /// Gives a `LoadedModel`.
    pub fn finish(&mut self, session: &Session) -> Result<Promise> {
        let loading = described(self.loader.take())?.finish(session.runtime().clone());
        Ok(promise(async { loading.await.map(LoadedModel) }))
    }
}
