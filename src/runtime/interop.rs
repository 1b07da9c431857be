//! What a page needs to use tensors in its own WebGPU code.

use std::rc::Rc;

use super::{Runtime, Tensor};
use crate::error::{Result, ensure};
use crate::gpu::Allocation;

/// A tensor's dense bytes on the GPU, to be read only. They stay valid while this value lives.
pub struct TensorBuffer {
    /// It has the usages `STORAGE` and `COPY_SRC`.
    pub buffer: wgpu::Buffer,
    /// In bytes; a multiple of 256, so that it can be bound.
    pub offset: u64,
    /// In bytes.
    pub size: u64,
    _memory: Rc<Allocation>,
}

impl Runtime {
    /// The device, to share with other WebGPU code.
    pub(crate) fn wgpu_device(&self) -> &wgpu::Device {
        &self.0.gpu.device
    }
}

impl Tensor {
    /// Submits the tensor's work, and gives its place on the GPU. A view that is not dense and aligned is copied.
    pub(crate) fn gpu_buffer(&self) -> Result<TensorBuffer> {
        let dtype = self.dtype();
        ensure!(
            !dtype.is_quantized(),
            Unsupported,
            "gpuBuffer: {dtype} has a private layout on the GPU; cast it first"
        );
        let aligned = self.window.byte_range().start.is_multiple_of(256);
        let tensor = if aligned { self.clone() } else { self.copied("gpuBuffer")? };
        let Ok([(memory, bytes)]) = <[_; 1]>::try_from(tensor.stored_as("gpuBuffer", dtype)?) else {
            return Err(self.too_large("gpuBuffer"));
        };
        Ok(TensorBuffer {
            buffer: memory.raw().clone(),
            offset: bytes.start,
            size: bytes.end - bytes.start,
            _memory: memory,
        })
    }
}
