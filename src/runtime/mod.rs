//! Tensor handles, their storage, the order of evaluation and the plan cache.

mod builder;
mod convert;
mod evaluate;
mod explain;
#[cfg(target_arch = "wasm32")]
mod interop;
mod node;
mod probe;
mod read;
mod replay;
mod segments;
mod storage;
mod tensor;
mod trace;
mod upload;
mod views;

use std::cell::{Cell, RefCell};
use std::rc::Rc;

pub use convert::Element;
pub use explain::{BindingSummary, DispatchSummary, PlanSummary};
pub use replay::Compiled;
pub use tensor::Tensor;
pub use upload::Upload;

pub(crate) use self::builder::OpBuilder;
#[cfg(target_arch = "wasm32")]
pub(crate) use self::interop::TensorBuffer;
pub(crate) use self::replay::Replay;
#[cfg(target_arch = "wasm32")]
pub(crate) use self::replay::ShaderSource;
use self::storage::Storage;
use crate::compile::Passes;
use crate::error::Result;
use crate::gpu::{DeviceInfo, DispatchTime, Executable, Gpu, Lru, RuntimeOptions, Stats};
use crate::graph::{Capabilities, Program};

/// The plan cache holds plans of this many values in all, each counted as at least `MIN_PLAN_WEIGHT`.
const PLAN_CACHE_VALUES: usize = 16_384;
const MIN_PLAN_WEIGHT: usize = 64;
const MAX_TABLES: usize = 16;

/// A GPU device with its caches. Clones share it.
#[derive(Clone)]
pub struct Runtime(Rc<Shared>);

struct Shared {
    gpu: Rc<Gpu>,
    passes: Passes,
    /// Numbers nodes and traces in program order.
    clock: Cell<u64>,
    plans: RefCell<Lru<Program, Rc<Executable>, PLAN_CACHE_VALUES>>,
    trace: RefCell<Option<trace::Trace>>,
    /// Small constant tables that ops upload, shared for as long as something uses them.
    tables: RefCell<Vec<(Vec<i32>, std::rc::Weak<Storage>)>>,
}

impl Runtime {
    /// Opens a GPU.
    pub async fn new(options: RuntimeOptions) -> Result<Self> {
        let mut allows_packed_dots = true;
        loop {
            let runtime = Self::over(Gpu::open(&options, allows_packed_dots).await?, &options);
            if !runtime.capabilities().packed_dots || runtime.packed_dots_work().await {
                return Ok(runtime);
            }
            runtime.dispose();
            allows_packed_dots = false;
        }
    }

    fn over(gpu: Rc<Gpu>, options: &RuntimeOptions) -> Self {
        Self(Rc::new(Shared {
            gpu,
            passes: Passes { fusion: options.fusion, memory_reuse: options.memory_reuse },
            clock: Cell::new(0),
            plans: RefCell::default(),
            trace: RefCell::default(),
            tables: RefCell::default(),
        }))
    }

    /// Opens a GPU whose shaders have no bounds checks and no guards against endless loops. Results are the same.
    ///
    /// On Vulkan and Direct3D 12 the driver still keeps each access to a tensor within its buffer. Metal does not, so
    /// there the bounds checks stay. Indices that callers pass to ops are always checked.
    ///
    /// # Safety
    ///
    /// A fault in one of Weft's kernels, such as an index past a workgroup array, is then undefined behaviour on the
    /// GPU. Use it only with shapes, settings and model files that you trust.
    #[cfg(not(target_arch = "wasm32"))]
    pub async unsafe fn new_unchecked(options: RuntimeOptions) -> Result<Self> {
        let runtime = Self::new(options).await?;
        runtime.0.gpu.trusts_shaders.set(true);
        Ok(runtime)
    }

    /// The device, and the features and limits in use.
    pub fn info(&self) -> &DeviceInfo {
        &self.0.gpu.info
    }

    /// Memory in use, and counts of work done.
    pub fn stats(&self) -> Stats {
        self.0.gpu.stats()
    }

    /// Starts timing each dispatch. Needs the `timestamp-query` feature.
    pub fn start_profile(&self) -> Result<()> {
        self.0.gpu.start_profile()
    }

    /// Stops timing, and gives the dispatches submitted since [`start_profile`](Self::start_profile).
    pub fn finish_profile(&self) -> impl Future<Output = Result<Vec<DispatchTime>>> + use<> {
        let times = self.0.gpu.finish_profile();
        async move { times?.await }
    }

    /// Frees the device once pending reads have finished. Later calls fail with `Disposed`.
    pub fn dispose(&self) {
        self.0.plans.take();
        self.0.gpu.dispose();
    }

    pub(crate) fn capabilities(&self) -> &Capabilities {
        &self.0.gpu.info.capabilities
    }

    fn tick(&self) -> u64 {
        self.0.clock.set(self.0.clock.get() + 1);
        self.0.clock.get()
    }
}

impl PartialEq for Runtime {
    fn eq(&self, other: &Self) -> bool {
        Rc::ptr_eq(&self.0, &other.0)
    }
}

impl std::fmt::Debug for Runtime {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.debug_tuple("Runtime").field(self.info()).finish()
    }
}
