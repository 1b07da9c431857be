//! Functions whose bodies are JavaScript: compiled ones, and those that gradients are taken of.

use std::rc::Rc;

use js_sys::{Function, Uint32Array};
use wasm_bindgen::prelude::*;

use super::{Session, to_js};
use crate::Tensor;
use crate::error::{Error, Result, error};
use crate::runtime::Replay;

#[wasm_bindgen]
impl Session {
    #[wasm_bindgen(js_name = newReplay)]
    pub fn new_replay(&self) -> u32 {
        self.replays.insert(Rc::new(Replay::new(self.runtime())))
    }

    #[wasm_bindgen(js_name = releaseReplay)]
    pub fn release_replay(&self, id: u32) {
        self.replays.remove(id);
    }

    /// A number argument: data, so that another value needs no other trace.
    pub fn variable(&self, value: f32) -> Result<u32> {
        Ok(self.keep(self.runtime().tensor(&[value], &[])?.into_number()))
    }

    pub fn replay(&self, id: u32, arguments: &[u32], trace: &Function) -> Result<Vec<u32>> {
        let replay = self.replays.with(id, |replay| replay.clone())?;
        Ok(self.keep_all(replay.call(&self.tensors(arguments)?, &mut |tensors| self.call_back(trace, tensors))?))
    }

    #[wasm_bindgen(js_name = explainReplay)]
    pub fn explain_replay(&self, id: u32) -> Result<JsValue> {
        self.replays.with(id, |replay| replay.explain())?.map_or(Ok(JsValue::UNDEFINED), |plan| to_js(&plan))
    }

    /// Gives the value, and then each gradient.
    #[wasm_bindgen(js_name = valueAndGrad)]
    pub fn value_and_grad(&self, tensors: &[u32], function: &Function) -> Result<Vec<u32>> {
        let body = |tensors: &[Tensor]| self.call_back(function, tensors)?.pop().ok_or_else(failed);
        let (value, gradients) = self.runtime().value_and_grad(&self.tensors(tensors)?, body)?;
        Ok(self.keep_all([value].into_iter().chain(gradients)))
    }

    /// The function takes over the ids that it is given, and hands over those that it returns. It returns none if it failed.
    fn call_back(&self, function: &Function, tensors: &[Tensor]) -> Result<Vec<Tensor>> {
        let ids = Uint32Array::from(self.keep_all(tensors.iter().cloned()).as_slice());
        let returned = function.call1(&JsValue::NULL, &ids).and_then(JsCast::dyn_into::<Uint32Array>);
        let ids = returned.map_err(|_| failed())?.to_vec();
        let results = self.tensors(&ids);
        ids.iter().for_each(|&id| self.release(id));
        results
    }
}

/// JavaScript throws its own error in place of this one.
fn failed() -> Error {
    error!(InvalidArgument, "the function failed")
}
