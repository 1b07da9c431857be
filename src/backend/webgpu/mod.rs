//! The WebGPU back end, through wgpu, and the same in a browser and natively.
//!
//! `lower` chooses kernels, `compile` fuses them and writes their WGSL, and `gpu` runs the result.

mod compile;
mod gpu;
#[cfg(target_arch = "wasm32")]
mod interop;
mod lower;
mod packing;
mod probe;
mod segments;
mod shader_file;
mod transfer;
#[cfg(all(test, not(target_arch = "wasm32")))]
mod variants;

use std::rc::Rc;

use futures_util::FutureExt;

use self::compile::Target;
use self::gpu::{Allocation, Executable, Gpu, Trusted};
#[cfg(target_arch = "wasm32")]
pub(crate) use self::interop::{ShaderSource, TensorBuffer, shaders_of};
use self::segments::Segment;
use super::{
    Backend, DeviceInfo, DispatchTime, Fetched, Filling, Memory, Pending, Plan, PlanSummary, RuntimeOptions, Sliced,
    Stats,
};
use crate::error::Result;
use crate::graph::{Op, Program, Type, Window};

pub(crate) struct WebGpu {
    gpu: Rc<Gpu>,
    target: Target,
}

/// What is behind a [`Memory`].
struct Stored(Vec<Segment<Rc<Allocation>>>);

fn segments_of(memory: &Memory) -> &[Segment<Rc<Allocation>>] {
    &memory.downcast_ref::<Stored>().expect("a runtime keeps to one back end").0
}

fn allocations_of(memories: &[Memory]) -> Vec<Rc<Allocation>> {
    memories.iter().flat_map(segments_of).map(|segment| segment.holder.clone()).collect()
}

impl WebGpu {
    pub async fn open(options: &RuntimeOptions) -> Result<Self> {
        let mut trusted = Trusted { packed_dots: true, matrices: true };
        loop {
            let gpu = Gpu::open(options, trusted).await?;
            let target = Target {
                capabilities: gpu.info.capabilities,
                fusion: options.fusion,
                memory_reuse: options.memory_reuse,
            };
            match probe::confirm(&gpu, target).await {
                Ok(target) => return Ok(Self { gpu, target }),
                Err(fewer) => trusted = fewer,
            }
            gpu.dispose();
        }
    }

    /// # Safety
    ///
    /// See [`Runtime::new_unchecked`](crate::Runtime::new_unchecked).
    #[cfg(not(target_arch = "wasm32"))]
    pub unsafe fn trust_shaders(&self) {
        self.gpu.trusts_shaders.set(true);
    }
}

impl Backend for WebGpu {
    fn info(&self) -> &DeviceInfo {
        &self.gpu.info
    }

    fn stats(&self) -> Stats {
        self.gpu.stats()
    }

    fn check_usable(&self) -> Result<()> {
        self.gpu.check_usable()
    }

    fn supports(&self, op: &Op, inputs: &[(&Type, &Window)], result: &Type) -> Result<()> {
        lower::check(op, inputs, result, self.target)
    }

    fn compile(&self, program: Rc<Program>) -> Sliced<'static, Result<Rc<dyn Plan>>> {
        let (gpu, target) = (self.gpu.clone(), self.target);
        Sliced::new(async move {
            let lower::Lowered { graph, outputs } = lower::lower(&program, target)?;
            super::slices::pause().await;
            let executable = Executable::new(compile::compile(&graph, &target).await?);
            Ok(Rc::new(GpuPlan { gpu, executable, outputs }) as _)
        })
    }

    fn upload(&self, ty: &Type, label: Option<&str>) -> Result<Box<dyn Filling>> {
        Ok(Box::new(transfer::Upload::new(&self.gpu, ty, label)?))
    }

    fn read(&self, memory: &Memory, window: &Window) -> Pending<Box<dyn Fetched>> {
        transfer::download(&self.gpu, segments_of(memory), window)
    }

    fn wait(&self, memories: &[Memory]) -> Pending<()> {
        match allocations_of(memories).split_first() {
            Some((first, others)) => self.gpu.read(first, 0..0, others).map(|read| read.map(drop)).boxed_local(),
            None => std::future::ready(Ok(())).boxed_local(),
        }
    }

    fn start_profile(&self) -> Result<()> {
        self.gpu.start_profile()
    }

    fn finish_profile(&self) -> Result<Pending<Vec<DispatchTime>>> {
        Ok(self.gpu.finish_profile()?.boxed_local())
    }

    fn dispose(&self) {
        self.gpu.dispose();
    }
}

struct GpuPlan {
    gpu: Rc<Gpu>,
    executable: Executable,
    /// For each output, the count of elements in each of its segments.
    outputs: Vec<Vec<usize>>,
}

impl Plan for GpuPlan {
    fn run(&self, inputs: &[Memory]) -> Vec<Memory> {
        let mut allocations = self.gpu.run(&self.executable, allocations_of(inputs)).into_iter();
        let stored = |lens: &Vec<usize>| Stored(segments::in_order(lens.iter().copied().zip(allocations.by_ref())));
        self.outputs.iter().map(stored).map(|stored| Rc::new(stored) as _).collect()
    }

    fn summary(&self) -> PlanSummary {
        self.executable.plan.summary()
    }
}
