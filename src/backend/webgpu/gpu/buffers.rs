//! Owns GPU memory: each tensor's buffer, the scratch arenas, and the buffers kept for reuse.

use std::cell::{Cell, RefCell};
use std::rc::{Rc, Weak};

use wgpu::BufferUsages;

use super::checks::LOG_BYTES;
use super::faults::Doubt;
use super::{Counters, Gpu};
use crate::backend::Stats;
use crate::backend::memory::padded;
use crate::backend::webgpu::compile::{Plan, STATUS_BYTES};

/// Freed buffers are kept up to this many bytes, or as many as live tensors hold if that is more.
const MIN_SPARE_BYTES: u64 = 16 << 20;
/// The most that is kept, however much is live.
const MAX_SPARE_BYTES: u64 = 1 << 30;
/// A plan that has not run again within so many submissions is no longer part of a loop.
const LOOP_SUBMITS: u64 = 256;
/// Keeps the search for a spare short.
const MAX_SPARE_BUFFERS: usize = 64;
/// The first step of an arena's growth.
const MIN_ARENA_BYTES: u64 = 1 << 20;

pub const STORAGE: BufferUsages = BufferUsages::STORAGE.union(BufferUsages::COPY_SRC).union(BufferUsages::COPY_DST);
pub const STAGING: BufferUsages = BufferUsages::MAP_READ.union(BufferUsages::COPY_DST);

/// Destroyed when dropped, which a browser would otherwise leave to its garbage collector.
pub struct Buffer {
    pub raw: wgpu::Buffer,
    /// Never reused, so it can key cached bind groups.
    pub id: u64,
    generation: u32,
    counters: Rc<Counters>,
}

impl Drop for Buffer {
    fn drop(&mut self) {
        self.raw.destroy();
        self.counters.update(|stats| stats.reserved_bytes -= self.raw.size());
    }
}

/// The buffers that belong to no tensor.
#[derive(Default)]
pub struct Spares {
    /// Oldest first.
    free: Vec<Rc<Buffer>>,
    arenas: Vec<Option<Rc<Buffer>>>,
    status: Option<[Rc<Buffer>; 2]>,
    looping: Vec<Weak<Demand>>,
}

/// The memory that each run of a plan asks for. While the plan is in a loop that much is kept too, however little is
/// live: a new buffer costs many times what a kernel takes to fill it.
pub struct Demand {
    result_bytes: u64,
    has_large_arena: bool,
    last_submit: Cell<Option<u64>>,
}

impl Demand {
    pub fn of(plan: &Plan) -> Rc<Self> {
        Rc::new(Self {
            result_bytes: plan.fresh_bytes.iter().copied().map(padded).sum(),
            has_large_arena: plan.arena_bytes.iter().any(|&bytes| bytes > MIN_SPARE_BYTES),
            last_submit: Cell::default(),
        })
    }

    fn is_recent(&self, submits: u64) -> bool {
        self.last_submit.get().is_some_and(|last| submits - last < LOOP_SUBMITS)
    }
}

/// The memory of one tensor.
pub struct Allocation {
    pub(super) buffer: Rc<Buffer>,
    /// The unconfirmed work that the contents depend on.
    pub(super) doubts: RefCell<Vec<Doubt>>,
    gpu: Rc<Gpu>,
    /// A label cannot be changed, so a buffer that bears a caller's is never handed to another tensor.
    reusable: bool,
}

impl Allocation {
    pub fn raw(&self) -> &wgpu::Buffer {
        &self.buffer.raw
    }

    /// Both the offset and the length must be multiples of 4.
    pub fn write(&self, offset: u64, bytes: &[u8]) {
        self.gpu.queue.write_buffer(&self.buffer.raw, offset, bytes);
    }
}

impl Drop for Allocation {
    fn drop(&mut self) {
        self.gpu.counters.update(|stats| stats.live_bytes -= self.buffer.raw.size());
        self.gpu.release(self.reusable.then_some(&self.buffer));
    }
}

impl Gpu {
    /// The contents are arbitrary.
    pub fn allocate(self: &Rc<Self>, bytes: u64, label: Option<&str>) -> Allocation {
        let size = padded(bytes);
        let buffer = match label {
            Some(label) => self.create_buffer(label, size, STORAGE),
            None => self.reuse_buffer("tensor", size, STORAGE),
        };
        self.counters.update(|stats| stats.live_bytes += size);
        Allocation { buffer, doubts: RefCell::default(), gpu: self.clone(), reusable: label.is_none() }
    }

    pub(super) fn create_buffer(&self, label: &str, size: u64, usage: BufferUsages) -> Rc<Buffer> {
        let _watch = self.watch();
        let raw = self.device.create_buffer(&wgpu::BufferDescriptor {
            label: Some(label),
            size,
            usage,
            mapped_at_creation: false,
        });
        self.counters.update(|stats| {
            stats.buffers_created += 1;
            stats.reserved_bytes += size;
        });
        let id = self.counters.0.get().buffers_created;
        Rc::new(Buffer { raw, id, generation: self.generation.get(), counters: self.counters.clone() })
    }

    /// Takes the buffer freed last, so that a loop cycles through few buffers and finds its bind groups cached.
    /// The queue runs in order, so work still in flight on a freed buffer does no harm.
    pub(super) fn reuse_buffer(&self, label: &str, size: u64, usage: BufferUsages) -> Rc<Buffer> {
        let free = &mut self.buffers.borrow_mut().free;
        match free.iter().rposition(|buffer| buffer.raw.size() == size && buffer.raw.usage() == usage) {
            Some(index) => free.remove(index),
            None => self.create_buffer(label, size, usage),
        }
    }

    /// Notes that a plan is about to run.
    pub(super) fn expect(&self, demand: &Rc<Demand>) {
        let (looping, submits) = (&mut self.buffers.borrow_mut().looping, self.counters.0.get().submits);
        if demand.is_recent(submits) && !looping.iter().any(|known| known.as_ptr() == Rc::as_ptr(demand)) {
            looping.push(Rc::downgrade(demand));
        }
        demand.last_submit.set(Some(submits));
    }

    /// Keeps a freed buffer for reuse, and lets go of spare memory that is out of proportion to what is live or looping.
    pub(super) fn release(&self, buffer: Option<&Rc<Buffer>>) {
        let spares = &mut *self.buffers.borrow_mut();
        spares.free.extend(buffer.filter(|it| it.generation == self.generation.get()).cloned());
        let Stats { live_bytes: live, submits, .. } = self.counters.0.get();
        spares.looping.retain(|demand| demand.upgrade().is_some_and(|it| it.is_recent(submits)));
        let looping = || spares.looping.iter().filter_map(Weak::upgrade);
        let wanted = live.max(MIN_SPARE_BYTES) + looping().map(|demand| demand.result_bytes).sum::<u64>();
        let needs_arenas = live >= MIN_SPARE_BYTES || looping().any(|demand| demand.has_large_arena);
        let mut kept: u64 = spares.free.iter().map(|buffer| buffer.raw.size()).sum();
        while kept > wanted.min(MAX_SPARE_BYTES) || spares.free.len() > MAX_SPARE_BUFFERS {
            kept -= spares.free.remove(0).raw.size();
        }
        if !needs_arenas {
            for arena in &mut spares.arenas {
                arena.take_if(|buffer| buffer.raw.size() > MIN_SPARE_BYTES);
            }
        }
    }

    pub(super) fn arena(&self, index: usize, bytes: u64) -> Rc<Buffer> {
        let arenas = &mut self.buffers.borrow_mut().arenas;
        arenas.resize(arenas.len().max(index + 1), None);
        // Growing costs every plan its bind groups, so small arenas grow in large steps.
        let size = if bytes < MIN_SPARE_BYTES { bytes.next_power_of_two().max(MIN_ARENA_BYTES) } else { bytes };
        arenas[index].take_if(|buffer| buffer.raw.size() < bytes);
        arenas[index].get_or_insert_with(|| self.create_buffer("scratch arena", size, STORAGE)).clone()
    }

    /// Where kernels report bad indices, and the log that keeps the reports of earlier runs.
    pub(super) fn status_buffers(&self) -> [Rc<Buffer>; 2] {
        let create = || [STATUS_BYTES, LOG_BYTES].map(|bytes| self.create_buffer("index status", bytes, STORAGE));
        self.buffers.borrow_mut().status.get_or_insert_with(create).clone()
    }
}
