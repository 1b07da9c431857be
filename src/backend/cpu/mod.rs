//! The CPU back end. Its kernels are the crate `weftml-simd`.
//!
//! `lower` turns a program into launches over numbered buffers, `plan` gives those buffers their places, and `executor`
//! runs the result. Only `machine` knows where the kernels and their memory are.

mod executor;
mod faults;
mod lower;
mod machine;
mod plan;

use std::cell::RefCell;
use std::rc::Rc;

use futures_util::FutureExt;

use self::executor::{Executor, Stored};
use self::machine::Allocation;
use super::{
    Backend, BackendKind, Capabilities, DeviceInfo, DispatchTime, Fetched, Filling, Memory, Pending, Plan, PlanSummary,
    RuntimeOptions, Shortcut, Sliced, Stats,
};
use crate::error::Result;
use crate::graph::{Op, Program, Type, Window};

/// The limits of a GPU's bindings and workgroups, of which a CPU has none.
const UNLIMITED: Capabilities = Capabilities {
    max_binding_bytes: u64::MAX,
    max_storage_bindings: usize::MAX,
    max_workgroup_bytes: usize::MAX,
    max_workgroups: u32::MAX,
    packed_dots: false,
};

pub(crate) struct Cpu {
    executor: Rc<Executor>,
    info: DeviceInfo,
    options: RuntimeOptions,
}

impl Cpu {
    pub fn open(options: &RuntimeOptions) -> Self {
        let name = format!("CPU ({})", std::env::consts::ARCH);
        let info = DeviceInfo { backend: BackendKind::Cpu, name, features: Vec::new(), capabilities: UNLIMITED };
        Self { executor: Rc::default(), info, options: *options }
    }
}

fn stored(memory: &Memory) -> &Stored {
    memory.downcast_ref().expect("a runtime keeps to one back end")
}

/// Work is done when it is submitted, so every answer is known at once.
fn answer<T: 'static>(result: Result<T>) -> Pending<T> {
    std::future::ready(result).boxed_local()
}

impl Backend for Cpu {
    fn info(&self) -> &DeviceInfo {
        &self.info
    }

    fn stats(&self) -> Stats {
        self.executor.stats()
    }

    fn check_usable(&self) -> Result<()> {
        self.executor.machine.check_usable()
    }

    fn supports(&self, op: &Op, inputs: &[(&Type, &Window)], result: &Type) -> Result<()> {
        lower::check(op, inputs, result)
    }

    fn compile(&self, program: Rc<Program>) -> Sliced<'static, Result<Rc<dyn Plan>>> {
        let (executor, options) = (self.executor.clone(), self.options);
        Sliced::new(async move {
            let plan = plan::Plan::new(lower::lower(&program, options.fusion)?, options.memory_reuse);
            Ok(Rc::new(CpuPlan { executor, plan }) as _)
        })
    }

    fn upload(&self, ty: &Type, _: Option<&str>) -> Result<Box<dyn Filling>> {
        let allocation = self.executor.machine.allocate(ty.dtype.file_row_bytes(ty.len()))?;
        Ok(Box::new(Upload { allocation, filled: 0 }))
    }

    fn read(&self, memory: &Memory, window: &Window) -> Pending<Box<dyn Fetched>> {
        let elements = window.layout.extent();
        let [start, end] = [elements.start, elements.end].map(|it| window.dtype.file_row_bytes(it) as usize);
        answer(self.executor.read(stored(memory), start..end).map(|bytes| Box::new(bytes) as _))
    }

    fn wait(&self, memories: &[Memory]) -> Pending<()> {
        answer(memories.iter().try_for_each(|memory| stored(memory).check().map(drop)))
    }

    fn start_profile(&self) -> Result<()> {
        self.executor.start_profile()
    }

    fn finish_profile(&self) -> Result<Pending<Vec<DispatchTime>>> {
        Ok(answer(Ok(self.executor.finish_profile()?)))
    }

    fn dispose(&self) {
        self.executor.machine.dispose();
    }
}

struct CpuPlan {
    executor: Rc<Executor>,
    plan: plan::Plan,
}

impl Plan for CpuPlan {
    fn run(&self, inputs: &[Memory]) -> Vec<Memory> {
        self.executor.run(&self.plan, inputs)
    }

    fn summary(&self) -> PlanSummary {
        self.plan.summary()
    }
}

/// Tensors are stored as in a GGUF file, so bytes go in as they come.
struct Upload {
    allocation: Allocation,
    filled: usize,
}

impl Filling for Upload {
    fn write(&mut self, bytes: &[u8], _: Shortcut) {
        self.allocation.write(self.filled, bytes);
        self.filled += bytes.len();
    }

    fn finish(self: Box<Self>) -> Memory {
        Rc::new(Stored { allocation: Ok(self.allocation), faults: RefCell::default() })
    }
}

impl Fetched for Vec<u8> {
    fn to_vec(&self) -> Vec<u8> {
        self.clone()
    }
}
