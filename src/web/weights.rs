//! Weight files for JavaScript: their headers, and the upload of their tensors.

use js_sys::Promise;
use wasm_bindgen::prelude::*;

use super::{Session, all_ready, array, dtype_named};
use crate::error::Result;
use crate::formats::{Head, Header, Stop, Value, gguf, safetensors};
use crate::{Tensor, Upload};

/// [`all_ready`] for slots of the session.
#[wasm_bindgen(js_name = slotsReady)]
pub fn slots_ready(session: &Session, slots: &[u32]) -> Result<Promise> {
    Ok(all_ready(session, &session.tensors(slots)?))
}

pub(super) fn parse_head(is_gguf: bool, bytes: &[u8], file_size: Option<f64>) -> std::result::Result<Header, Stop> {
    let parse = if is_gguf { gguf::parse } else { safetensors::parse };
    parse(Head { bytes, file_size: file_size.map(|size| size as u64) })
}

/// Gives a `ParsedHeader` (see `js/files/checkpoint.ts`), or how many bytes it needs at least.
#[wasm_bindgen(js_name = parseHeader)]
pub fn parse_header(is_gguf: bool, bytes: &[u8], file_size: Option<f64>) -> Result<JsValue> {
    let Header { metadata, tensors } = match parse_head(is_gguf, bytes, file_size) {
        Ok(header) => header,
        Err(Stop::Needs(length)) => return Ok(length.into()),
        Err(Stop::Refused(error)) => return Err(error),
    };
    let metadata = metadata.into_iter().map(|(key, value)| match value {
        Value::Text(text) => array([key.into(), text.into()]),
        Value::Stored { kind, count, bytes } => {
            array([key.into(), kind.into(), count.into(), bytes.start.into(), bytes.end.into()])
        }
    });
    let tensors = tensors.into_iter().map(|tensor| {
        let shape = array(tensor.shape.into_iter().map(JsValue::from));
        let (start, end) = (tensor.bytes.start as f64, tensor.bytes.end as f64);
        array([tensor.name.into(), tensor.dtype.name().into(), shape, start.into(), end.into()])
    });
    Ok(array([array(metadata), array(tensors)]))
}

/// The number under which GGUF files store a type, if they have it.
#[wasm_bindgen(js_name = ggmlId)]
pub fn ggml_id(dtype: &str) -> Result<Option<u32>> {
    Ok(dtype_named(dtype)?.ggml_id())
}

#[wasm_bindgen]
extern "C" {
    /// See `js/files/staging.ts`.
    #[wasm_bindgen(typescript_type = "{ copy(target: GPUBuffer, offset: number, bytes: Uint8Array): boolean }")]
    pub type Staging;

    #[wasm_bindgen(method)]
    fn copy(this: &Staging, target: &JsValue, offset: f64, bytes: &[u8]) -> bool;
}

impl Staging {
    /// As the shortcut of an upload.
    pub(super) fn take(&self, buffer: &dyn std::any::Any, offset: u64, bytes: &[u8]) -> bool {
        let buffer = buffer.downcast_ref().and_then(wgpu::Buffer::as_webgpu);
        buffer.is_some_and(|buffer| self.copy(buffer.as_ref(), offset as f64, bytes))
    }
}

/// A tensor on its way to the GPU.
#[wasm_bindgen]
pub struct TensorUpload(Upload);

#[wasm_bindgen]
impl TensorUpload {
    #[wasm_bindgen(constructor)]
    pub fn new(session: &Session, shape: &[usize], dtype: &str, label: &str) -> Result<Self> {
        Ok(Self(session.runtime().upload(shape, dtype_named(dtype)?, label)?))
    }

    pub fn write(&mut self, bytes: &[u8], staging: &Staging) -> Result<()> {
        self.0.write_through(bytes, &|buffer, offset, bytes| staging.take(buffer, offset, bytes))
    }

    /// Gives the tensor's slot in the session.
    pub fn finish(self, session: &Session) -> Result<u32> {
        Ok(session.keep(self.into_tensor()?))
    }

    pub(super) fn into_tensor(self) -> Result<Tensor> {
        self.0.finish()
    }
}
