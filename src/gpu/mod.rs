//! Every call to wgpu: devices, buffers, pipelines, running plans and reading back. The same on every target.

mod buffers;
mod device;
mod executor;
mod faults;
mod lru;
mod pipelines;
mod platform;
mod profile;
mod readback;

use std::cell::{Cell, RefCell};
use std::rc::Rc;

pub(crate) use buffers::Allocation;
pub use device::{DeviceInfo, PowerPreference, RuntimeOptions};
pub(crate) use executor::Executable;
pub(crate) use lru::Lru;
#[cfg(target_arch = "wasm32")]
pub(crate) use pipelines::layout_entries;
pub use profile::DispatchTime;
pub(crate) use readback::Readback;

use crate::error::{Result, ensure, error};

/// What a runtime holds now, and counts of what it has done since it was made.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Stats {
    /// GPU bytes that hold tensors.
    pub live_bytes: u64,
    /// All GPU bytes held: tensors, scratch memory, uniforms and buffers kept for reuse.
    pub reserved_bytes: u64,
    /// Pipelines in the cache.
    pub pipelines: u64,
    /// Pipelines compiled.
    pub pipelines_created: u64,
    /// Bind groups made.
    pub bind_groups_created: u64,
    /// Buffers made.
    pub buffers_created: u64,
    /// Kernel dispatches.
    pub dispatches: u64,
    /// Queue submissions.
    pub submits: u64,
    /// Copies of tensor data to the CPU.
    pub readbacks: u64,
}

#[derive(Default)]
struct Counters(Cell<Stats>);

impl Counters {
    fn update(&self, change: impl FnOnce(&mut Stats)) {
        let mut stats = self.0.get();
        change(&mut stats);
        self.0.set(stats);
    }
}

pub(crate) struct Gpu {
    pub device: wgpu::Device,
    queue: wgpu::Queue,
    pub info: DeviceInfo,
    /// Whether shaders are built without wgpu's checks.
    pub trusts_shaders: Cell<bool>,
    counters: Rc<Counters>,
    faults: faults::Faults,
    buffers: RefCell<buffers::Spares>,
    pipelines: RefCell<pipelines::PipelineCache>,
    profile: RefCell<Option<profile::Recording>>,
    /// Rises when the GPU reports an error. Cached objects from before may be invalid, and are made again.
    generation: Cell<u32>,
    disposed: Cell<bool>,
    reads_in_flight: Cell<usize>,
}

impl Gpu {
    pub fn stats(&self) -> Stats {
        Stats { pipelines: self.pipelines.borrow().len() as u64, ..self.counters.0.get() }
    }

    pub fn check_usable(&self) -> Result<()> {
        ensure!(!self.disposed.get(), Disposed, "the runtime was disposed");
        self.faults.loss().map_or(Ok(()), |reason| Err(lost(&reason)))
    }

    /// Frees everything, once the reads already asked for have finished.
    pub fn dispose(&self) {
        self.disposed.set(true);
        if self.reads_in_flight.get() == 0 {
            self.forget_cached_objects();
            self.device.destroy();
        }
    }

    /// Drops the caches and the counts. No tensor or plan may be alive.
    pub fn reset(&self) {
        self.forget_cached_objects();
        self.counters.0.take();
    }

    fn forget_cached_objects(&self) {
        self.generation.set(self.generation.get() + 1);
        self.pipelines.take();
        self.buffers.take();
    }

    fn encoder(&self, label: &str) -> wgpu::CommandEncoder {
        self.device.create_command_encoder(&wgpu::CommandEncoderDescriptor { label: Some(label) })
    }

    fn submit(&self, encoder: wgpu::CommandEncoder) -> Option<wgpu::SubmissionIndex> {
        self.counters.update(|stats| stats.submits += 1);
        self.queue.submit([encoder.finish()])
    }
}

fn lost(reason: &str) -> crate::Error {
    error!(DeviceLost, "the GPU device was lost ({reason}); make a new runtime")
}
