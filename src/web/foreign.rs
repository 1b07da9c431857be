//! What a page's own WebGPU code brings: shaders that run as ops, and buffers.

use js_sys::Function;
use wasm_bindgen::prelude::*;

use super::{Session, dtype_named};
use crate::error::Result;
use crate::graph::{Primitive, UserKernel};

#[wasm_bindgen]
impl Session {
    /// `js/kernel.ts` has checked the names and types.
    pub fn kernel(
        &self,
        source: &str,
        names: Vec<String>,
        ids: &[u32],
        workgroups: &[u32],
        shape: &[usize],
        dtype: &str,
    ) -> Result<u32> {
        let (inputs, dtype) = (self.tensors(ids)?, dtype_named(dtype)?);
        self.runtime().check_new_tensor("kernel", shape, dtype)?;
        let workgroups = std::array::from_fn(|axis| workgroups.get(axis).copied().unwrap_or(1));
        let primitive = Primitive::User(Box::new(UserKernel { source: source.into(), inputs: names, workgroups }));
        Ok(self.keep(self.runtime().apply("kernel", primitive, &inputs.iter().collect::<Vec<_>>(), shape, dtype)?))
    }

    /// Calls `copy`, which fills the buffer of this new tensor. If the GPU refuses that, the tensor's reads fail.
    pub fn entrust(&self, id: u32, copy: &Function) -> Result<()> {
        self.tensor(id)?.entrust("fromBuffer", || drop(copy.call0(&JsValue::NULL)))
    }
}
