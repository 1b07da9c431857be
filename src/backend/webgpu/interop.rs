//! What a page needs to use tensors in its own WebGPU code, and to compile a plan's pipelines ahead of it.

use std::any::Any;
use std::rc::Rc;

use super::gpu::layout_entries;
use super::{GpuPlan, WebGpu, segments, segments_of};
use crate::backend::memory::ALIGNMENT;
use crate::backend::{Memory, Plan};
use crate::error::{Result, error};
use crate::graph::Window;

/// A tensor's dense bytes on the GPU, to be read only. They stay valid while this value lives.
pub struct TensorBuffer {
    /// It has the usages `STORAGE` and `COPY_SRC`.
    pub buffer: wgpu::Buffer,
    /// In bytes.
    pub offset: u64,
    /// In bytes.
    pub size: u64,
    _memory: Memory,
}

impl TensorBuffer {
    pub fn can_be_bound(&self) -> bool {
        self.offset.is_multiple_of(ALIGNMENT)
    }
}

/// What it takes to make a pipeline.
pub struct ShaderSource {
    pub label: String,
    pub code: Rc<str>,
    pub layout: Vec<wgpu::BindGroupLayoutEntry>,
}

/// The distinct shaders of a plan. That of another back end has none.
pub fn shaders_of(plan: &dyn Plan) -> Vec<ShaderSource> {
    let mut shaders: Vec<ShaderSource> = Vec::new();
    for step in (plan as &dyn Any).downcast_ref::<GpuPlan>().iter().flat_map(|it| &it.executable.plan.steps) {
        if !shaders.iter().any(|known| known.code == step.shader) {
            shaders.push(ShaderSource {
                label: step.label.clone(),
                code: step.shader.clone(),
                layout: layout_entries(step),
            });
        }
    }
    shaders
}

impl WebGpu {
    pub fn device(&self) -> &wgpu::Device {
        &self.gpu.device
    }

    /// Lets the page fill a value that fits one binding.
    pub fn entrust(&self, op: &'static str, memory: &Memory, fill: impl FnOnce()) {
        self.gpu.entrust(op, &segments_of(memory)[0].holder, fill);
    }

    /// Where a view of a plain type lies, whose elements are in order.
    pub fn buffer(&self, memory: &Memory, window: &Window) -> Result<TensorBuffer> {
        let [(allocation, bytes)] = &segments::byte_ranges(segments_of(memory), window)[..] else {
            return Err(error!(
                Unsupported,
                "gpuBuffer: a tensor of shape {:?} is larger than this device's binding limit of {} bytes; use slices of its rows",
                window.layout.shape,
                self.target.capabilities.max_binding_bytes
            ));
        };
        let (offset, size) = (bytes.start, bytes.end - bytes.start);
        Ok(TensorBuffer { buffer: allocation.raw().clone(), offset, size, _memory: memory.clone() })
    }
}
