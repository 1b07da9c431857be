//! A small back end that answers at once, for arithmetic on shapes.
//!
//! An op whose inputs are all here is tried here first, so each op is written once for both places. This back end
//! refuses what shapes never need, and the op then goes to the device.

mod array;
mod evaluate;

use std::rc::Rc;

use futures_util::FutureExt;

pub use self::array::Array;
use crate::backend::{
    Backend, DeviceInfo, DispatchTime, Fetched, Filling, Memory, Pending, Plan, PlanSummary, Shortcut, Sliced, Stats,
};
use crate::error::{Result, ensure, error};
use crate::graph::{Op, Program, Type, Window};
use crate::{BackendKind, Capabilities, Runtime};

/// Larger results are quicker on the device, even with a read-back.
const MAX_RESULT_LEN: usize = 4096;

pub fn open() -> Runtime {
    let capabilities = Capabilities::default();
    Runtime::over(Host(DeviceInfo {
        backend: BackendKind::Cpu,
        name: String::new(),
        features: Vec::new(),
        capabilities,
    }))
}

struct Host(DeviceInfo);

/// A failure is kept until the value is read, as on any back end.
type Stored = Result<Rc<Array>>;

fn stored(memory: &Memory) -> Stored {
    memory.downcast_ref::<Stored>().expect("a runtime keeps to one back end").clone()
}

impl Backend for Host {
    fn info(&self) -> &DeviceInfo {
        &self.0
    }

    fn stats(&self) -> Stats {
        Stats::default()
    }

    fn check_usable(&self) -> Result<()> {
        Ok(())
    }

    fn supports(&self, op: &Op, inputs: &[(&Type, &Window)], result: &Type) -> Result<()> {
        let is_small = result.len() <= MAX_RESULT_LEN && inputs.iter().all(|it| it.1.layout.len() <= MAX_RESULT_LEN);
        ensure!(is_small && evaluate::knows(&op.primitive), Unsupported, "{} is for the device", op.name);
        Ok(())
    }

    fn compile(&self, program: Rc<Program>) -> Sliced<'static, Result<Rc<dyn Plan>>> {
        Sliced::new(std::future::ready(Ok(Rc::new(Interpreted(program)) as _)))
    }

    fn upload(&self, ty: &Type, _: Option<&str>) -> Result<Box<dyn Filling>> {
        Ok(Box::new(Array { dtype: ty.dtype, shape: ty.shape.clone(), bytes: Vec::new() }))
    }

    fn read(&self, memory: &Memory, window: &Window) -> Pending<Box<dyn Fetched>> {
        let (elements, size) = (window.layout.extent(), window.dtype.block_bytes());
        let part = |array: Rc<Array>| array.bytes.get(elements.start * size..elements.end * size).map(<[u8]>::to_vec);
        std::future::ready(stored(memory).map(|array| Box::new(Bytes(part(array).unwrap_or_default())) as _))
            .boxed_local()
    }

    fn wait(&self, memories: &[Memory]) -> Pending<()> {
        std::future::ready(memories.iter().try_for_each(|memory| stored(memory).map(drop))).boxed_local()
    }

    fn start_profile(&self) -> Result<()> {
        self.finish_profile().map(drop)
    }

    fn finish_profile(&self) -> Result<Pending<Vec<DispatchTime>>> {
        Err(error!(Unsupported, "the host has no dispatches"))
    }

    fn dispose(&self) {}
}

struct Interpreted(Rc<Program>);

impl Plan for Interpreted {
    fn run(&self, inputs: &[Memory]) -> Vec<Memory> {
        let (mut inputs, mut values) = (inputs.iter(), Vec::<Stored>::new());
        for value in &self.0.values {
            values.push(match &value.op {
                None => stored(inputs.next().expect("a plan is given all its inputs")),
                Some(op) => {
                    let views = value.reads.iter().map(|read| Ok((values[read.value].clone()?, &read.window.layout)));
                    views
                        .collect::<Result<Vec<_>>>()
                        .and_then(|views| evaluate::apply(op, &views, &value.ty))
                        .map(Rc::new)
                }
            });
        }
        self.0.outputs.iter().map(|&output| Rc::new(values[output].clone()) as Memory).collect()
    }

    fn summary(&self) -> PlanSummary {
        unreachable!("nothing explains the host's plans")
    }
}

impl Filling for Array {
    fn write(&mut self, bytes: &[u8], _: Shortcut) {
        self.bytes.extend(bytes);
    }

    fn finish(self: Box<Self>) -> Memory {
        Rc::new(Stored::Ok(self.into()))
    }
}

struct Bytes(Vec<u8>);

impl Fetched for Bytes {
    fn to_vec(&self) -> Vec<u8> {
        self.0.clone()
    }

    #[cfg(target_arch = "wasm32")]
    fn copy_to(&self, array: &js_sys::Uint8Array) {
        array.copy_from(&self.0);
    }
}
