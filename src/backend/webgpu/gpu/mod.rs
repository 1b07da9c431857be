//! The device, through wgpu: buffers, pipelines, running plans and reading back. The same on every target.

mod buffers;
mod checks;
mod device;
mod executor;
mod faults;
mod foreign;
mod pipelines;
mod platform;
mod profile;
mod readback;

use std::cell::{Cell, RefCell};
use std::rc::Rc;

pub use self::device::Trusted;
pub use buffers::Allocation;
pub use executor::Executable;
#[cfg(target_arch = "wasm32")]
pub use pipelines::layout_entries;
pub use readback::Readback;

use crate::backend::{DeviceInfo, Stats};
use crate::error::{Result, ensure, error};

#[derive(Default)]
struct Counters(Cell<Stats>);

impl Counters {
    fn update(&self, change: impl FnOnce(&mut Stats)) {
        let mut stats = self.0.get();
        change(&mut stats);
        self.0.set(stats);
    }
}

pub struct Gpu {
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
