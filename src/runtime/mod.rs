//! Tensor handles, their versioned storage, the order of evaluation, tracing, the tape of gradients and the plan cache.

mod apply;
mod element;
mod evaluate;
#[cfg(target_arch = "wasm32")]
mod interop;
mod node;
mod read;
mod replay;
mod seed;
mod storage;
mod subgraph;
mod tape;
mod tensor;
mod trace;
mod upload;
mod views;

use std::cell::{Cell, RefCell};
use std::rc::Rc;

pub use element::Element;
pub use replay::Compiled;
pub use tensor::Tensor;
pub use upload::Upload;

pub(crate) use self::replay::Replay;
use self::seed::Seed;
pub(crate) use self::tape::{Entry, Recording};
use self::tensor::Origin;
use crate::backend::cpu::{Cpu, Host};
use crate::backend::webgpu::WebGpu;
use crate::backend::{Backend, BackendKind, DeviceInfo, DispatchTime, Lru, Plan, RuntimeOptions, Stats};
use crate::error::Result;
use crate::graph::Program;

/// The plan cache holds plans of this many values in all, each counted as at least `MIN_PLAN_WEIGHT`: 256 small ones,
/// or a few of whole models.
const PLAN_CACHE_VALUES: usize = 16_384;
const MIN_PLAN_WEIGHT: usize = 64;

/// A device with its caches. Clones share it.
#[derive(Clone)]
pub struct Runtime(Rc<Shared>);

struct Shared {
    backend: Box<dyn Backend>,
    /// Numbers nodes and traces in program order.
    clock: Cell<u64>,
    plans: RefCell<Lru<Rc<Program>, Rc<dyn Plan>, PLAN_CACHE_VALUES>>,
    trace: RefCell<Option<trace::Trace>>,
    tape: RefCell<tape::Tape>,
    seed: Cell<Seed>,
}

impl Runtime {
    /// Opens the back end that the options name: by default a GPU.
    pub async fn new(options: RuntimeOptions) -> Result<Self> {
        Ok(match options.backend {
            BackendKind::WebGpu => Self::over(WebGpu::open(&options).await?),
            #[cfg(not(target_arch = "wasm32"))]
            BackendKind::Cpu => Self::over(Cpu::open(Host::default(), &options)),
            #[cfg(target_arch = "wasm32")]
            BackendKind::Cpu => {
                return Err(crate::error::error!(Unsupported, "in wasm, only the npm package can start the CPU"));
            }
        })
    }

    /// Computes on a `Machine` of `js/cpu/machine.ts`.
    #[cfg(target_arch = "wasm32")]
    #[doc(hidden)]
    pub fn on_workers(machine: wasm_bindgen::JsValue, options: RuntimeOptions) -> Self {
        Self::over(Cpu::open(Host::new(machine), &options))
    }

    /// Opens a GPU whose shaders have no bounds checks and no guards against endless loops. Results are the same.
    ///
    /// On Vulkan and Direct3D 12 the driver still keeps each access to a tensor within its buffer. Metal does not, so
    /// there the bounds checks stay. Indices that callers pass to ops are always checked. The CPU has no
    /// shaders, and keeps all its checks.
    ///
    /// # Safety
    ///
    /// A fault in one of Weft's kernels, such as an index past a workgroup array, is then undefined behaviour on the
    /// GPU. Use it only with shapes, settings and model files that you trust.
    #[cfg(not(target_arch = "wasm32"))]
    pub async unsafe fn new_unchecked(options: RuntimeOptions) -> Result<Self> {
        if options.backend != BackendKind::WebGpu {
            return Self::new(options).await;
        }
        let backend = WebGpu::open(&options).await?;
        // SAFETY: the caller has accepted the same terms.
        unsafe { backend.trust_shaders() };
        Ok(Self::over(backend))
    }

    pub(crate) fn over(backend: impl Backend) -> Self {
        let backend = Box::new(backend);
        Self(Rc::new(Shared {
            backend,
            clock: Cell::new(0),
            plans: RefCell::default(),
            trace: RefCell::default(),
            tape: RefCell::default(),
            seed: Cell::new(Seed::arbitrary()),
        }))
    }

    /// The device, and the features and limits in use.
    pub fn info(&self) -> &DeviceInfo {
        self.0.backend.info()
    }

    /// Memory in use, and counts of work done.
    pub fn stats(&self) -> Stats {
        self.0.backend.stats()
    }

    /// Starts timing each dispatch. A GPU needs the `timestamp-query` feature.
    pub fn start_profile(&self) -> Result<()> {
        self.0.backend.start_profile()
    }

    /// Stops timing, and gives the dispatches submitted since [`start_profile`](Self::start_profile).
    pub fn finish_profile(&self) -> impl Future<Output = Result<Vec<DispatchTime>>> + use<> {
        let times = self.0.backend.finish_profile();
        async move { times?.await }
    }

    /// Frees the device once pending reads have finished. Later calls fail with `Disposed`.
    pub fn dispose(&self) {
        self.0.plans.take();
        self.0.backend.dispose();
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
