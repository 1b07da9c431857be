//! Compiled functions whose bodies are JavaScript.

use std::rc::Rc;

use js_sys::{Function, Uint32Array};
use wasm_bindgen::prelude::*;

use super::Session;
use crate::Tensor;
use crate::error::{Result, error};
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

    /// `trace` takes over the ids that it is given, and hands over those that it returns. It returns none if it failed.
    pub fn replay(&self, id: u32, arguments: &[u32], trace: &Function) -> Result<Vec<u32>> {
        let replay = self.replays.with(id, |replay| replay.clone())?;
        let mut body = |placeholders: &[Tensor]| {
            let ids = Uint32Array::from(self.keep_all(placeholders.iter().cloned()).as_slice());
            let returned = trace.call1(&JsValue::NULL, &ids).and_then(JsCast::dyn_into::<Uint32Array>);
            let ids = returned.map_err(|_| error!(InvalidArgument, "compile: the function failed"))?.to_vec();
            let results = self.tensors(&ids);
            ids.iter().for_each(|&id| self.release(id));
            results
        };
        Ok(self.keep_all(replay.call(&self.tensors(arguments)?, &mut body)?))
    }
}
