//! What a page needs to use tensors in its own WebGPU code.

use std::any::Any;

use super::{Runtime, Tensor};
use crate::backend::webgpu::{TensorBuffer, WebGpu};
use crate::error::{Result, ensure, error};

impl Runtime {
    pub(crate) fn webgpu(&self) -> Result<&WebGpu> {
        let backend: &dyn Any = &*self.0.backend;
        backend
            .downcast_ref()
            .ok_or_else(|| error!(Unsupported, "this runtime is on the CPU, so it has no GPU device or buffers"))
    }
}

impl Tensor {
    /// Submits the tensor's work, and gives its place on the GPU. A view that is not dense and aligned is copied.
    pub(crate) fn gpu_buffer(&self) -> Result<TensorBuffer> {
        const OP: &str = "gpuBuffer";
        let (dtype, webgpu) = (self.dtype(), self.runtime.webgpu()?);
        ensure!(!dtype.is_quantized(), Unsupported, "{OP}: {dtype} has a private layout on the GPU; cast it first");
        let locate =
            |tensor: &Self| tensor.stored_as(OP, dtype).and_then(|(memory, window)| webgpu.buffer(&memory, &window));
        let place = locate(self)?;
        if place.can_be_bound() { Ok(place) } else { locate(&self.copied(OP)?) }
    }

    /// Lets the page fill this new tensor's buffer, with commands that the GPU may refuse.
    pub(crate) fn entrust(&self, op: &'static str, fill: impl FnOnce()) -> Result<()> {
        self.runtime.webgpu()?.entrust(op, &self.stored_as(op, self.dtype())?.0, fill);
        Ok(())
    }
}
