//! Where the kernels run, and the memory that they work in. Natively that is this thread and the process's heap.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::ops::Range;
use std::ptr::NonNull;
use std::rc::Rc;

use weftml_simd::{BadIndex, Launch, Region};

use crate::error::{Error, Result, ensure, error};

/// Debug builds run each launch in this many ranges, last first and on a spoiled workspace, so that every test shows
/// that the items are independent.
const RANGES: usize = if cfg!(debug_assertions) { 3 } else { 1 };

#[derive(Default)]
pub struct Machine {
    /// The words behind each allocation, by its number. They are owned here, so that `dispose` can free them.
    blocks: RefCell<HashMap<u64, Block>>,
    created: Cell<u64>,
    workspace: RefCell<Box<[u64]>>,
    disposed: Cell<bool>,
}

/// A box that kernels use through its address.
struct Block(NonNull<[u64]>);

impl Drop for Block {
    fn drop(&mut self) {
        // SAFETY: it came from `Box::leak`, and no kernel is running.
        drop(unsafe { Box::from_raw(self.0.as_ptr()) });
    }
}

pub struct Allocation {
    machine: Rc<Machine>,
    number: u64,
    region: Region,
}

fn out_of_memory(bytes: u64) -> Error {
    error!(OutOfMemory, "the CPU could not allocate {bytes} bytes; free some tensors, or use smaller ones")
}

fn zeroed(bytes: u64) -> Result<Box<[u64]>> {
    let words = usize::try_from(bytes.div_ceil(size_of::<u64>() as u64)).ok();
    words.and_then(|words| bytemuck::try_zeroed_slice_box(words).ok()).ok_or_else(|| out_of_memory(bytes))
}

impl Machine {
    pub fn check_usable(&self) -> Result<()> {
        ensure!(!self.disposed.get(), Disposed, "the runtime was disposed");
        Ok(())
    }

    pub fn dispose(&self) {
        self.disposed.set(true);
        self.blocks.take();
        self.workspace.take();
    }

    pub fn allocate(self: &Rc<Self>, bytes: u64) -> Result<Allocation> {
        self.check_usable()?;
        let block = Block(Box::leak(zeroed(bytes)?).into());
        let region = Region { address: block.0.as_ptr().cast::<u64>().expose_provenance(), len: bytes as usize };
        let number = self.created.replace(self.created.get() + 1);
        self.blocks.borrow_mut().insert(number, block);
        Ok(Allocation { machine: self.clone(), number, region })
    }

    pub fn allocations_created(&self) -> u64 {
        self.created.get()
    }

    pub fn allocated_bytes(&self) -> u64 {
        self.blocks.borrow().values().map(|block| (block.0.len() * size_of::<u64>()) as u64).sum()
    }

    pub fn workspace_bytes(&self) -> u64 {
        size_of_val(&**self.workspace.borrow()) as u64
    }

    pub fn reserve_workspace(&self, words: usize) -> Result<()> {
        self.check_usable()?;
        if self.workspace.borrow().len() < words {
            self.workspace.replace(zeroed((words as u64).saturating_mul(size_of::<u64>() as u64))?);
        }
        Ok(())
    }

    /// Runs all the items of a launch, and gives the first index that was out of range.
    ///
    /// # Safety
    ///
    /// As for [`Launch::run`].
    pub unsafe fn run(&self, launch: &Launch, slots: &[Region]) -> Option<BadIndex> {
        let (workspace, items) = (&mut self.workspace.borrow_mut()[..launch.workspace_words()], launch.items());
        let size = items.div_ceil(RANGES).max(1);
        (0..items).step_by(size).rev().fold(None, |later, start| {
            if RANGES > 1 {
                workspace.fill(u64::MAX);
            }
            // SAFETY: the caller has accepted the same terms.
            unsafe { launch.run(start..items.min(start + size), slots, workspace) }.or(later)
        })
    }
}

impl Allocation {
    /// It is live until the allocation is dropped or its machine disposed.
    pub fn region(&self) -> Region {
        self.region
    }

    fn pointer(&self, bytes: &Range<usize>) -> *mut u8 {
        assert!(!self.machine.disposed.get() && bytes.start <= bytes.end && bytes.end <= self.region.len);
        std::ptr::with_exposed_provenance_mut(self.region.address + bytes.start)
    }

    pub fn write(&self, offset: usize, bytes: &[u8]) {
        // SAFETY: `pointer` checks the range, and no kernel is running.
        unsafe { self.pointer(&(offset..offset + bytes.len())).copy_from_nonoverlapping(bytes.as_ptr(), bytes.len()) };
    }

    pub fn read(&self, bytes: Range<usize>) -> Result<Vec<u8>> {
        let mut copy = Vec::new();
        copy.try_reserve_exact(bytes.len()).map_err(|_| out_of_memory(bytes.len() as u64))?;
        // SAFETY: `pointer` checks the range, and no kernel is running.
        copy.extend_from_slice(unsafe { std::slice::from_raw_parts(self.pointer(&bytes), bytes.len()) });
        Ok(copy)
    }
}

impl Drop for Allocation {
    fn drop(&mut self) {
        self.machine.blocks.borrow_mut().remove(&self.number);
    }
}
