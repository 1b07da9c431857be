//! The memory that kernels work in. Every access is checked against the end of its region.

use bytemuck::{CheckedBitPattern, Pod};

/// An index into the regions of a run.
pub type Slot = u32;

/// Some bytes of the one memory: natively the process's, and in wasm the module's. The address is a multiple of 8.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub struct Region {
    pub address: usize,
    pub len: usize,
}

/// A region that the caller of [`Launch::run`](crate::Launch::run) has vouched for.
#[derive(Clone, Copy)]
pub(crate) struct Buffer<'a>(&'a Region);

impl<'a> Buffer<'a> {
    #[inline(always)]
    fn pointer<T: Pod>(self, start: usize, count: usize) -> *mut T {
        let room = self.0.len / size_of::<T>();
        assert!(start <= room && count <= room - start);
        core::ptr::with_exposed_provenance_mut(self.0.address + start * size_of::<T>())
    }

    #[inline(always)]
    pub fn slice<T: Pod>(self, start: usize, count: usize) -> &'a [T] {
        // SAFETY: the elements are inside a live, aligned region, and nothing writes what a launch is reading.
        unsafe { core::slice::from_raw_parts(self.pointer(start, count), count) }
    }

    /// Lends some elements of a result.
    #[inline(always)]
    pub fn fill<T: Pod>(self, start: usize, count: usize, fill: impl FnOnce(&mut [T])) {
        // SAFETY: the elements are inside a live, aligned region, and belong to the item that is running.
        fill(unsafe { core::slice::from_raw_parts_mut(self.pointer(start, count), count) });
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Memory<'a>(&'a [Region]);

impl<'a> Memory<'a> {
    /// # Safety
    ///
    /// As for [`Launch::run`](crate::Launch::run).
    pub unsafe fn new(regions: &'a [Region]) -> Self {
        Self(regions)
    }

    pub fn buffer(self, slot: Slot) -> Buffer<'a> {
        Buffer(&self.0[slot as usize])
    }

    /// The whole of a buffer of constants.
    pub fn table<T: CheckedBitPattern>(self, slot: Slot) -> &'a [T] {
        let buffer = self.buffer(slot);
        bytemuck::checked::cast_slice(buffer.slice::<u8>(0, buffer.0.len))
    }
}

/// One thread's own memory, from which a kernel takes its arrays. They hold whatever was there before.
pub(crate) struct Workspace<'a>(pub &'a mut [u64]);

impl<'a> Workspace<'a> {
    /// The room that [`take`](Self::take) needs.
    pub const fn words<T>(count: usize) -> usize {
        count.saturating_mul(size_of::<T>()).div_ceil(size_of::<u64>())
    }

    pub fn take<T: Pod>(&mut self, count: usize) -> &'a mut [T] {
        let (taken, rest) = core::mem::take(&mut self.0).split_at_mut(Self::words::<T>(count));
        self.0 = rest;
        bytemuck::cast_slice_mut(&mut bytemuck::cast_slice_mut::<u64, u8>(taken)[..count * size_of::<T>()])
    }
}
