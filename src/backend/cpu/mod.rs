//! The CPU back end. Its kernels are the crate `weftml-simd`.
//!
//! `lower` turns a program into launches over numbered buffers, `plan` gives those buffers their places, and `executor`
//! runs the result. Only `machine` knows where the kernels and their memory are.

mod executor;
mod faults;
mod lower;
mod machine;
mod plan;

use std::rc::Rc;

use futures_channel::oneshot;
use futures_util::FutureExt;

use self::executor::{Executor, Stored};
pub(crate) use self::machine::Host;
use self::machine::{Allocation, Done, Machine};
use super::{
    Backend, BackendKind, Capabilities, DeviceInfo, DispatchTime, Fetched, Filling, Memory, Pending, Plan, PlanSummary,
    RuntimeOptions, Shortcut, Sliced, Stats,
};
use crate::error::{Result, error};
use crate::graph::{Op, Program, Type, Window};

/// The limits of a GPU's bindings and workgroups, of which a CPU has none.
const UNLIMITED: Capabilities = Capabilities {
    max_binding_bytes: u64::MAX,
    max_storage_bindings: usize::MAX,
    max_workgroup_bytes: usize::MAX,
    max_workgroups: u32::MAX,
    packed_dots: false,
    keeps_subnormal_halves: false,
    matrices: None,
};

pub(crate) struct Cpu {
    executor: Rc<Executor>,
    info: DeviceInfo,
    options: RuntimeOptions,
}

impl Cpu {
    pub fn open(host: Host, options: &RuntimeOptions) -> Self {
        let name = format!("CPU ({})", std::env::consts::ARCH);
        let info = DeviceInfo { backend: BackendKind::Cpu, name, features: Vec::new(), capabilities: UNLIMITED };
        Self { executor: Rc::new(Executor::new(Machine::new(host))), info, options: *options }
    }

    /// The answer that `ask` gets from the machine, passed through `finish` in its turn.
    fn ask<T: 'static, U: 'static>(
        &self,
        ask: impl FnOnce(Done<T>),
        finish: impl FnOnce(Result<T>) -> Result<U> + 'static,
    ) -> Pending<U> {
        if let Err(error) = self.check_usable() {
            return std::future::ready(Err(error)).boxed_local();
        }
        let (sender, receiver) = oneshot::channel();
        ask(Box::new(move |answer| drop(sender.send(finish(answer)))));
        receiver.map(|sent| sent.unwrap_or_else(|_| Err(error!(Disposed, "the runtime was disposed")))).boxed_local()
    }

    /// What `finish` gives once the work so far is done.
    fn after<T: 'static>(&self, finish: impl FnOnce() -> Result<T> + 'static) -> Pending<T> {
        self.ask(|done| self.executor.machine.host.after(done), |outcome| outcome.and_then(|()| finish()))
    }
}

fn stored(memory: &Memory) -> &Stored {
    memory.downcast_ref().expect("a runtime keeps to one back end")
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
            let lowered = lower::lower(&program, options.fusion, executor.machine.host.threads())?;
            let plan = Rc::new(plan::Plan::new(lowered, options.memory_reuse));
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
        let Stored { allocation, faults } = stored(memory);
        let faults = faults.clone();
        let read = |done: Done<_>| match allocation {
            Ok(allocation) => {
                self.executor.count(|counts| counts.readbacks += 1);
                allocation.read(start, end - start, done);
            }
            Err(error) => done(Err(error.clone())),
        };
        self.ask(read, move |bytes| faults.borrow().report().and(bytes))
    }

    fn wait(&self, memories: &[Memory]) -> Pending<()> {
        let outcome = |it: &Stored| (it.faults.clone(), it.allocation.as_ref().map(drop).map_err(Clone::clone));
        let outcomes: Vec<_> = memories.iter().map(stored).map(outcome).collect();
        self.after(move || outcomes.into_iter().try_for_each(|(faults, started)| faults.borrow().report().and(started)))
    }

    fn start_profile(&self) -> Result<()> {
        self.executor.start_profile()
    }

    fn finish_profile(&self) -> Result<Pending<Vec<DispatchTime>>> {
        let profile = self.executor.finish_profile()?;
        Ok(self.after(move || Ok(profile.take())))
    }

    fn dispose(&self) {
        self.executor.machine.dispose();
    }
}

struct CpuPlan {
    executor: Rc<Executor>,
    plan: Rc<plan::Plan>,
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
        Stored::memory(Ok(self.allocation))
    }
}
