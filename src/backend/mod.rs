//! What a runtime asks of a device: hold values, compile programs, and run them. All else is a back end's own.

pub(crate) mod cpu;
mod info;
mod lru;
mod memory;
mod slices;
mod summary;
pub(crate) mod webgpu;

use std::any::Any;
use std::rc::Rc;

use futures_util::future::LocalBoxFuture;

pub(crate) use self::info::Matrices;
pub use self::info::{BackendKind, Capabilities, DeviceInfo, PowerPreference, RuntimeOptions, Stats};
pub(crate) use self::lru::Lru;
pub(crate) use self::slices::Sliced;
pub use self::summary::{BindingSummary, DispatchSummary, DispatchTime, PlanSummary};
use crate::error::{Error, Result, error};
use crate::graph::{Op, Program, Refusal, Type, Window};

/// One value in a back end's memory, which is freed with the last clone. Only that back end can look inside.
pub(crate) type Memory = Rc<dyn Any>;

/// The answer to work that has already been submitted.
pub(crate) type Pending<T> = LocalBoxFuture<'static, Result<T>>;

/// The error for an index that a kernel found out of range. One that does not fit an `i32` has been saturated.
pub(crate) fn bad_index(ops: &str, index: i32, bound: usize) -> Error {
    if let Some(reason) = Refusal::reason(index) {
        return error!(InvalidArgument, "{ops}: {reason}");
    }
    let beyond = if index == i32::MAX || index == i32::MIN { " or beyond" } else { "" };
    error!(InvalidArgument, "{ops}: index {index}{beyond} is out of range; it must be at least 0 and less than {bound}")
}

/// `exp(-2πi k / count)` for each `k` below the count, as the twiddle factors of a Fourier transform.
fn roots_of_unity(count: usize) -> Vec<[f32; 2]> {
    let angles = (0..count).map(|k| -std::f64::consts::TAU * k as f64 / count as f64);
    angles.map(|angle| [angle.cos() as f32, angle.sin() as f32]).collect()
}

pub(crate) trait Backend: Any {
    fn info(&self) -> &DeviceInfo;

    fn stats(&self) -> Stats;

    /// Fails once the back end is disposed or its device is lost.
    fn check_usable(&self) -> Result<()>;

    /// Refuses an op that `compile` would, so that the error comes from the op's call. Each input is a view of a value.
    fn supports(&self, op: &Op, inputs: &[(&Type, &Window)], result: &Type) -> Result<()>;

    fn compile(&self, program: Rc<Program>) -> Sliced<'static, Result<Rc<dyn Plan>>>;

    /// Allocates a value, to be filled from bytes in GGUF layout.
    fn upload(&self, ty: &Type, label: Option<&str>) -> Result<Box<dyn Filling>>;

    /// Fetches a view whose elements are in order, and whose blocks are whole. Fails if the work that made them did.
    fn read(&self, memory: &Memory, window: &Window) -> Pending<Box<dyn Fetched>>;

    /// Waits for the work that made these values, and fails if it did.
    fn wait(&self, memories: &[Memory]) -> Pending<()>;

    fn start_profile(&self) -> Result<()>;

    fn finish_profile(&self) -> Result<Pending<Vec<DispatchTime>>>;

    /// Frees everything, once pending reads have finished.
    fn dispose(&self);
}

/// A compiled program.
pub(crate) trait Plan: Any {
    /// Submits the work, given the program's inputs in order, and gives its outputs. Writes happen in place.
    fn run(&self, inputs: &[Memory]) -> Vec<Memory>;

    fn summary(&self) -> PlanSummary;
}

/// A host's quicker way to put bytes at an offset in one of the back end's buffers. It may decline.
pub(crate) type Shortcut<'a> = &'a dyn Fn(&dyn Any, u64, &[u8]) -> bool;

/// A value on its way into memory. The caller writes exactly its bytes, in pieces of any size.
pub(crate) trait Filling {
    fn write(&mut self, bytes: &[u8], shortcut: Shortcut);

    fn finish(self: Box<Self>) -> Memory;
}

/// Bytes that have been read back, to be taken in GGUF layout.
pub(crate) trait Fetched {
    fn to_vec(&self) -> Vec<u8>;

    /// Spares the wasm heap, which never shrinks.
    #[cfg(target_arch = "wasm32")]
    fn copy_to(&self, array: &js_sys::Uint8Array);
}
