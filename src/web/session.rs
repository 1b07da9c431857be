//! A runtime with the tensors that JavaScript holds.

use std::rc::Rc;

use js_sys::{Array, Promise};
use wasm_bindgen::prelude::*;

use super::table::Table;
use super::{promise, to_js};
use crate::backend::webgpu::TensorBuffer;
use crate::error::{Result, error};
use crate::ops::{self, Setting};
use crate::runtime::Replay;
use crate::{DType, Operand, PowerPreference, Runtime, RuntimeOptions, Tensor};

struct Held {
    tensor: Tensor,
    /// Buffers that `gpuBuffer()` gave out, which stay valid as long as the handle.
    lent: Vec<TensorBuffer>,
}

#[wasm_bindgen]
pub struct Session {
    runtime: Runtime,
    tensors: Table<Held>,
    pub(super) replays: Table<Rc<Replay>>,
}

impl Session {
    fn over(runtime: Runtime) -> Self {
        Self { runtime, tensors: Table::default(), replays: Table::default() }
    }

    pub(super) fn runtime(&self) -> &Runtime {
        &self.runtime
    }

    /// Holds a tensor until JavaScript releases the id.
    pub(super) fn keep(&self, tensor: Tensor) -> u32 {
        self.tensors.insert(Held { tensor, lent: Vec::new() })
    }

    pub(super) fn keep_all(&self, tensors: impl IntoIterator<Item = Tensor>) -> Vec<u32> {
        tensors.into_iter().map(|tensor| self.keep(tensor)).collect()
    }

    fn keep_operand(&self, operand: Operand, beside: u32) -> Result<u32> {
        let dtype = self.tensors.with(beside, |held| held.tensor.dtype()).unwrap_or(DType::F32);
        Ok(self.keep(operand.beside(&self.runtime, dtype)?))
    }

    pub(super) fn tensor(&self, id: u32) -> Result<Tensor> {
        self.tensors.with(id, |held| held.tensor.clone())
    }

    pub(super) fn tensors(&self, ids: &[u32]) -> Result<Vec<Tensor>> {
        ids.iter().map(|&id| self.tensor(id)).collect()
    }
}

#[wasm_bindgen]
impl Session {
    pub fn open(optional_features: bool, raised_limits: bool, low_power: bool) -> Promise {
        let power_preference = if low_power { PowerPreference::LowPower } else { PowerPreference::HighPerformance };
        let options = RuntimeOptions { optional_features, raised_limits, power_preference, ..Default::default() };
        promise(async move { Runtime::new(options).await.map(Self::over) })
    }

    /// Takes over a `Machine` of `js/cpu/machine.ts`.
    #[wasm_bindgen(js_name = onCpu)]
    pub fn on_cpu(machine: JsValue) -> Self {
        Self::over(Runtime::on_workers(machine, RuntimeOptions::default()))
    }

    pub fn dispose(&self) {
        self.replays.clear();
        self.tensors.clear();
        self.runtime.dispose();
    }

    pub fn device(&self) -> Result<JsValue> {
        Ok(self.runtime.webgpu()?.device().as_webgpu().map_or(JsValue::UNDEFINED, |device| device.clone().into()))
    }

    /// The features in use, which may be fewer than the device's.
    pub fn features(&self) -> Result<JsValue> {
        to_js(&self.runtime.info().features)
    }

    pub fn stats(&self) -> Result<JsValue> {
        to_js(&self.runtime.stats())
    }

    #[wasm_bindgen(js_name = heapBytes)]
    pub fn heap_bytes() -> f64 {
        const PAGE_BYTES: f64 = 65536.0;
        std::arch::wasm32::memory_size::<0>() as f64 * PAGE_BYTES
    }

    pub fn explain(&self, ids: &[u32]) -> Result<JsValue> {
        to_js(&self.runtime.explain(&self.tensors(ids)?)?)
    }

    #[wasm_bindgen(js_name = startProfile)]
    pub fn start_profile(&self) -> Result<()> {
        self.runtime.start_profile()
    }

    #[wasm_bindgen(js_name = finishProfile)]
    pub fn finish_profile(&self) -> Promise {
        let times = self.runtime.finish_profile();
        promise(async move { to_js(&times.await?) })
    }

    /// `settings` holds each name followed by its value.
    pub fn call(&self, name: &str, ids: &[u32], settings: Vec<JsValue>) -> Result<Vec<u32>> {
        let tensors = ids.iter().map(|&id| (id != 0).then(|| self.tensor(id)).transpose());
        let settings = named_settings(name, &settings)?;
        Ok(self.keep_all(ops::call(&self.runtime, name, &tensors.collect::<Result<Vec<_>>>()?, settings)?))
    }

    /// `operands` holds each one's type followed by its shape; an empty type is an operand left out.
    pub fn supports(&self, name: &str, operands: Vec<JsValue>, settings: Vec<JsValue>) -> Result<bool> {
        let mut described = Vec::new();
        for (dtype, shape) in named_settings(name, &operands)? {
            let Setting::Numbers(shape) = shape else { return Err(error!(InvalidArgument, "supports: bad shape")) };
            match DType::from_name(&dtype) {
                None if !dtype.is_empty() => return Ok(false),
                dtype => described.push((shape.iter().map(|&size| size as usize).collect::<Vec<_>>(), dtype)),
            }
        }
        let operands: Vec<_> = described.iter().map(|(shape, dtype)| Some((&shape[..], (*dtype)?))).collect();
        self.runtime.supports(name, &operands, named_settings(name, &settings)?)
    }

    /// A number as an operand beside another tensor, if `beside` is not 0.
    pub fn number(&self, value: f64, beside: u32) -> Result<u32> {
        self.keep_operand(value.into(), beside)
    }

    /// The same for a `bigint`.
    pub fn integer(&self, value: i64, beside: u32) -> Result<u32> {
        self.keep_operand(value.into(), beside)
    }

    #[wasm_bindgen(js_name = manualSeed)]
    pub fn manual_seed(&self, seed: u64) -> Result<()> {
        self.runtime.manual_seed(seed)
    }

    /// A second id for a tensor.
    pub fn duplicate(&self, id: u32) -> Result<u32> {
        Ok(self.keep(self.tensor(id)?))
    }

    pub fn release(&self, id: u32) {
        self.tensors.remove(id);
    }

    pub fn shape(&self, id: u32) -> Result<Vec<usize>> {
        self.tensors.with(id, |held| held.tensor.shape().to_vec())
    }

    pub fn dtype(&self, id: u32) -> Result<JsValue> {
        self.tensors.with(id, |held| held.tensor.dtype().name().into())
    }

    /// Gives `[buffer, offset, size]`.
    #[wasm_bindgen(js_name = gpuBuffer)]
    pub fn gpu_buffer(&self, id: u32) -> Result<Array> {
        let place = self.tensor(id)?.gpu_buffer()?;
        let buffer = place.buffer.as_webgpu().map_or(JsValue::UNDEFINED, |buffer| buffer.clone().into());
        let described = Array::of3(&buffer, &(place.offset as f64).into(), &(place.size as f64).into());
        self.tensors.with(id, |held| {
            if held.lent.last().is_none_or(|last| last.buffer != place.buffer) {
                held.lent.push(place);
            }
            described
        })
    }
}

fn named_settings(op: &str, pairs: &[JsValue]) -> Result<ops::Settings> {
    let settings = pairs.chunks_exact(2).map(|pair| Some((pair[0].as_string()?, setting(&pair[1])?)));
    settings.collect::<Option<_>>().ok_or_else(|| error!(InvalidArgument, "{op}: bad settings"))
}

fn setting(value: &JsValue) -> Option<Setting> {
    if let Some(list) = value.dyn_ref::<Array>() {
        return list.iter().map(|item| item.as_f64()).collect::<Option<_>>().map(Setting::Numbers);
    }
    let plain = value.as_f64().map(Setting::Number).or_else(|| value.as_bool().map(Setting::Bool));
    plain.or_else(|| value.as_string().map(Setting::Text))
}
