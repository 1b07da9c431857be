//! Where the kernels run, and the memory that they work in.
//!
//! A host does what it is asked in the order of asking, at once or later. So memory may be freed, and given out again,
//! while work on it is still waiting.

#[cfg_attr(target_arch = "wasm32", path = "workers.rs")]
#[cfg_attr(not(target_arch = "wasm32"), path = "native.rs")]
mod host;

use std::cell::Cell;
use std::rc::Rc;

use weftml_simd::{BadIndex, Region};

pub use self::host::Host;
use super::plan::Plan;
use crate::backend::Fetched;
use crate::error::{Result, ensure, error};

/// Takes the outcome of some work, after those of all earlier work.
pub type Done<T> = Box<dyn FnOnce(Result<T>)>;

/// One run of a plan.
pub struct Run<'a> {
    pub plan: &'a Plan,
    pub slots: &'a [Region],
    /// The bytes that the host asked for with `room_for`.
    pub room: Region,
    pub is_timed: bool,
}

#[derive(Default)]
pub struct Report {
    /// The steps that met an index out of range, in order, each with its first.
    pub bad_indices: Vec<(usize, BadIndex)>,
    /// The time of each step, if the run was timed.
    pub milliseconds: Vec<f64>,
}

pub struct Machine {
    pub host: Host,
    allocated_bytes: Cell<u64>,
    is_disposed: Cell<bool>,
}

/// Its bytes hold whatever was there before.
pub struct Allocation {
    machine: Rc<Machine>,
    region: Region,
}

impl Machine {
    pub fn new(host: Host) -> Rc<Self> {
        Rc::new(Self { host, allocated_bytes: Cell::new(0), is_disposed: Cell::new(false) })
    }

    pub fn check_usable(&self) -> Result<()> {
        ensure!(!self.is_disposed.get(), Disposed, "the runtime was disposed");
        self.host.check()
    }

    pub fn dispose(&self) {
        if !self.is_disposed.replace(true) {
            self.allocated_bytes.set(0);
            self.host.dispose();
        }
    }

    pub fn allocate(self: &Rc<Self>, bytes: u64) -> Result<Allocation> {
        self.check_usable()?;
        let held = self.allocated_bytes.get();
        let region =
            usize::try_from(bytes).ok().and_then(|len| Some(Region { address: self.host.allocate(len)?, len }));
        let region = region.ok_or_else(|| {
            error!(
                OutOfMemory,
                "the CPU could not allocate {bytes} bytes beside the {held} in use; free some tensors, or use smaller ones"
            )
        })?;
        self.allocated_bytes.set(held + bytes);
        Ok(Allocation { machine: self.clone(), region })
    }

    pub fn allocated_bytes(&self) -> u64 {
        self.allocated_bytes.get()
    }
}

impl Drop for Machine {
    fn drop(&mut self) {
        self.dispose();
    }
}

impl Allocation {
    /// It is live until the allocation is dropped or its machine disposed.
    pub fn region(&self) -> Region {
        self.region
    }

    fn part(&self, offset: usize, len: usize) -> Region {
        assert!(!self.machine.is_disposed.get() && offset <= self.region.len && len <= self.region.len - offset);
        Region { address: self.region.address + offset, len }
    }

    pub fn write(&self, offset: usize, bytes: &[u8]) {
        // SAFETY: `part` checks that the bytes are live.
        unsafe { self.machine.host.write(self.part(offset, bytes.len()).address, bytes) };
    }

    pub fn read(&self, offset: usize, len: usize, done: Done<Box<dyn Fetched>>) {
        // SAFETY: `part` checks that the bytes are live.
        unsafe { self.machine.host.read(self.part(offset, len), done) };
    }
}

impl Drop for Allocation {
    fn drop(&mut self) {
        let machine = &self.machine;
        if !machine.is_disposed.get() {
            machine.allocated_bytes.set(machine.allocated_bytes.get() - self.region.len as u64);
            machine.host.free(self.region);
        }
    }
}
