//! The native host: the calling thread and the process's heap. It does all work at once.

use std::cell::RefCell;
use std::collections::HashMap;
use std::ptr::{NonNull, with_exposed_provenance_mut};
use std::time::Instant;

use weftml_simd::{BadIndex, Launch, Region};

use super::{Done, Plan, Report, Run};
use crate::backend::Fetched;
use crate::error::{Result, error};

/// Debug builds run each launch in this many ranges, last first, and spoil all fresh memory. Every test then shows that
/// the items are independent, and that nothing is read before it is written.
const RANGES: usize = if cfg!(debug_assertions) { 3 } else { 1 };
const WORD_BYTES: usize = size_of::<u64>();

#[derive(Default)]
pub struct Host {
    /// By address. They are owned here, so that `dispose` can free them.
    blocks: RefCell<HashMap<usize, Block>>,
}

/// A box that kernels use through its address.
struct Block(NonNull<[u64]>);

impl Drop for Block {
    fn drop(&mut self) {
        // SAFETY: it came from `Box::leak`, and no kernel is running.
        drop(unsafe { Box::from_raw(self.0.as_ptr()) });
    }
}

fn spoil(words: &mut [u64]) {
    if cfg!(debug_assertions) {
        words.fill(u64::MAX);
    }
}

impl Host {
    pub fn threads(&self) -> usize {
        1
    }

    pub fn check(&self) -> Result<()> {
        Ok(())
    }

    pub fn dispose(&self) {
        self.blocks.take();
    }

    pub fn allocate(&self, bytes: usize) -> Option<usize> {
        let mut words = bytemuck::try_zeroed_slice_box(bytes.div_ceil(WORD_BYTES).max(1)).ok()?;
        spoil(&mut words);
        let block = Block(Box::leak(words).into());
        let address = block.0.as_ptr().cast::<u64>().expose_provenance();
        self.blocks.borrow_mut().insert(address, block);
        Some(address)
    }

    pub fn free(&self, region: Region) {
        self.blocks.borrow_mut().remove(&region.address);
    }

    /// The most bytes that the host keeps, whether they are in use or not.
    pub fn kept_bytes(&self) -> u64 {
        0
    }

    /// # Safety
    ///
    /// The bytes from `address` must be allocated.
    pub unsafe fn write(&self, address: usize, bytes: &[u8]) {
        // SAFETY: the caller vouches for the range, and no kernel is running.
        unsafe { with_exposed_provenance_mut::<u8>(address).copy_from_nonoverlapping(bytes.as_ptr(), bytes.len()) };
    }

    /// # Safety
    ///
    /// The region must be allocated.
    pub unsafe fn read(&self, Region { address, len }: Region, done: Done<Box<dyn Fetched>>) {
        let mut copy = Vec::new();
        if copy.try_reserve_exact(len).is_err() {
            return done(Err(error!(OutOfMemory, "read: there is no memory for a copy of {len} bytes; read slices")));
        }
        // SAFETY: the caller vouches for the range, and no kernel is running.
        copy.extend_from_slice(unsafe { std::slice::from_raw_parts(with_exposed_provenance_mut(address), len) });
        done(Ok(Box::new(copy)));
    }

    pub fn after(&self, done: Done<()>) {
        done(Ok(()));
    }

    pub fn room_for(&self, plan: &Plan) -> u64 {
        (plan.workspace_words as u64).saturating_mul(WORD_BYTES as u64)
    }

    /// # Safety
    ///
    /// As for [`Launch::run`], for each step; and the room must be allocated and apart from the slots.
    pub unsafe fn run(&self, Run { plan, slots, room, is_timed }: Run, done: Done<Report>) {
        let words = with_exposed_provenance_mut(room.address);
        // SAFETY: the caller vouches for the room.
        let workspace = unsafe { std::slice::from_raw_parts_mut(words, room.len / WORD_BYTES) };
        let mut report = Report::default();
        for (number, step) in plan.steps.iter().enumerate() {
            let start = is_timed.then(Instant::now);
            // SAFETY: the caller has accepted the same terms.
            let found = unsafe { run_all(&step.launch, slots, &mut workspace[..step.launch.workspace_words()]) };
            report.milliseconds.extend(start.map(|start| start.elapsed().as_secs_f64() * 1e3));
            report.bad_indices.extend(found.map(|found| (number, found)));
        }
        done(Ok(report));
    }
}

/// # Safety
///
/// As for [`Launch::run`].
unsafe fn run_all(launch: &Launch, slots: &[Region], workspace: &mut [u64]) -> Option<BadIndex> {
    let items = launch.items();
    let size = items.div_ceil(RANGES).max(1);
    (0..items).step_by(size).rev().fold(None, |later, start| {
        spoil(workspace);
        // SAFETY: the caller has accepted the same terms.
        unsafe { launch.run(start..items.min(start + size), slots, workspace) }.or(later)
    })
}

impl Fetched for Vec<u8> {
    fn to_vec(&self) -> Vec<u8> {
        self.clone()
    }
}
