//! ONNX models for JavaScript. The build moves what only these exports reach into a wasm module of its own.

use std::ops::Range;
use std::rc::Rc;

use js_sys::{Array, Promise, Uint8Array};
use wasm_bindgen::prelude::*;

use super::model::describe_shader;
use super::weights::Staging;
use super::{Session, array, promise};
use crate::error::{Result, ensure};
use crate::formats::onnx::{Dimension, Element, Source, ValueInfo};
use crate::graph::check_public_shape;
use crate::onnx::{self, Feed, Files, Loader, Model, Program, Progress, Run};

impl Source for Uint8Array {
    fn len(&self) -> u64 {
        self.length().into()
    }

    fn read(&self, range: Range<u64>) -> Vec<u8> {
        self.subarray(range.start as u32, range.end as u32).to_vec()
    }
}

/// `[name, type, shape or null]`, where a free axis has its name in place of a size.
fn describe((info, _): &(ValueInfo, usize)) -> JsValue {
    let size = |size: &Dimension| match size {
        Dimension::Fixed(size) => JsValue::from(*size),
        Dimension::Free(name) => name.into(),
    };
    let shape = info.shape.as_ref().map_or(JsValue::NULL, |shape| array(shape.iter().map(size)));
    array([info.name.as_str().into(), info.element.unwrap_or_default().to_string().into(), shape])
}

/// A model that has been checked, with no weights yet.
#[wasm_bindgen]
pub struct OnnxProgram(Program);

#[wasm_bindgen]
impl OnnxProgram {
    #[wasm_bindgen(constructor)]
    pub fn new(file: &Uint8Array) -> Result<Self> {
        onnx::import(file).map(Self)
    }

    /// The inputs, the outputs, and the paths of the external files.
    pub fn describe(&self) -> JsValue {
        let [inputs, outputs] = [&self.0.inputs, &self.0.outputs].map(|all| array(all.iter().map(describe)));
        array([inputs, outputs, array(self.0.external_files().into_iter().map(JsValue::from))])
    }

    /// `external` has the bytes of each of those files.
    pub fn load(self, session: &Session, file: Uint8Array, external: &Array) -> OnnxLoader {
        let external = self.0.external_files().into_iter().zip(external.iter());
        let external = external.map(|(path, bytes)| (path, Box::new(Uint8Array::from(bytes)) as _)).collect();
        OnnxLoader { loader: Loader::new(self.0, session.runtime()), file, external }
    }
}

#[wasm_bindgen]
pub struct OnnxLoader {
    loader: Loader,
    file: Uint8Array,
    external: Vec<(String, Box<dyn Source>)>,
}

#[wasm_bindgen]
impl OnnxLoader {
    /// Uploads a piece, and tells whether all is done.
    pub fn advance(&mut self, staging: &Staging) -> Result<bool> {
        let files = Files { model: &self.file, external: &self.external };
        self.loader.advance(&files, &|buffer, offset, bytes| staging.take(buffer, offset, bytes))
    }

    pub fn finish(self) -> Promise {
        promise(async { Ok(OnnxModel(Rc::new(self.loader.finish().await?))) })
    }
}

#[wasm_bindgen]
pub struct OnnxModel(Rc<Model>);

#[wasm_bindgen]
impl OnnxModel {
    /// Each feed is the slot of a tensor, or `[bytes, shape]` in ONNX's own layout.
    pub fn start(&self, session: &Session, feeds: &Array) -> Result<OnnxRun> {
        let feed = |((info, _), feed): (&(ValueInfo, usize), JsValue)| {
            if let Some(slot) = feed.as_f64() {
                return session.tensor(slot as u32).map(Feed::Device);
            }
            let (feed, element): (Array, _) = (feed.unchecked_into(), info.element.unwrap_or_default());
            let shape: Vec<_> =
                Array::from(&feed.get(1)).iter().map(|size| size.as_f64().unwrap_or(0.0) as usize).collect();
            check_public_shape(&info.name, &shape)?;
            let (bytes, len) = (Uint8Array::from(feed.get(0)).to_vec(), shape.iter().product());
            ensure!(
                bytes.len() as u64 == element.bytes(len),
                InvalidArgument,
                "the data of {} does not fit its shape",
                info.name
            );
            Ok(Feed::Host(onnx::Array { dtype: element.dtype(), shape, bytes: element.decode(bytes, len)? }))
        };
        let feeds = self.0.program.inputs.iter().zip(feeds.iter()).map(feed).collect::<Result<_>>()?;
        Ok(OnnxRun(Run::new(&self.0, feeds)?))
    }

    /// The bytes of a tensor in the layout of an ONNX type.
    pub fn encode(element: &str, held: Vec<u8>) -> Vec<u8> {
        Element::named(element).encode(held)
    }
}

#[wasm_bindgen]
pub struct OnnxRun(Run);

#[wasm_bindgen]
impl OnnxRun {
    /// Does a slice of the compiling that `advance` needs. Gives nothing while more is to do, and then the new shaders.
    pub fn prepare(&mut self) -> Result<Option<Array>> {
        Ok(match self.0.prepare()? {
            Progress::Compiling => None,
            Progress::Compiled => Some(self.0.shaders()?.into_iter().map(describe_shader).collect()),
            Progress::Ready => Some(Array::new()),
        })
    }

    /// Gives the slots of the outputs, or nothing if the run must go on with `readBack`.
    pub fn advance(&mut self, session: &Session) -> Result<Option<Vec<u32>>> {
        Ok(self.0.advance()?.map(|outputs| session.keep_all(outputs)))
    }

    /// Takes the run, and gives it back.
    #[wasm_bindgen(js_name = readBack)]
    pub fn read_back(mut self) -> Promise {
        promise(async move { self.0.read_back().await.map(|()| self) })
    }
}
