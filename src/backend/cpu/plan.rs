//! Launches with a place for each of their buffers: plain data that can be run again and again.

use weftml_simd::Launch;

use crate::backend::memory::{Lifetime, pack, padded};
use crate::backend::{BindingSummary, DispatchSummary, PlanSummary};

/// The one arena is as large as it needs to be, with room to add sizes.
const ARENA_CAPACITY: u64 = u64::MAX / 2;

pub enum Buffer {
    /// The next input of the program.
    Input(u64),
    /// Written by the launches, with this many bytes.
    Computed(u64),
    Constant(Vec<u8>),
}

pub struct Step {
    pub launch: Launch,
    /// The names of the ops fused into the launch, in program order.
    pub ops: Vec<&'static str>,
    pub reads: Vec<usize>,
    pub writes: usize,
    /// The fewest items that are worth handing to another thread.
    #[cfg_attr(not(target_arch = "wasm32"), expect(dead_code, reason = "the native host has one thread"))]
    pub grain: usize,
}

/// A program as launches. The slot of a buffer is its index.
#[derive(Default)]
pub struct Lowered {
    pub buffers: Vec<Buffer>,
    pub steps: Vec<Step>,
    /// The buffer of each output of the program: an input's where it was written in place.
    pub outputs: Vec<usize>,
}

#[derive(Clone, Copy)]
pub enum Place {
    /// A tensor's own memory: the inputs in program order, then the fresh outputs.
    Tensor(usize),
    /// An offset in the scratch memory, which all plans share.
    Scratch(u64),
    /// An offset in the plan's constants, which follow the temporaries in the scratch memory.
    Constant(u64),
}

pub struct Plan {
    pub steps: Vec<Step>,
    /// The place and the bytes of each buffer.
    pub slots: Vec<(Place, u64)>,
    pub input_count: usize,
    /// The size of each tensor after the inputs.
    pub fresh_bytes: Vec<u64>,
    /// The tensor of each output of the program.
    pub outputs: Vec<usize>,
    pub scratch_bytes: u64,
    pub constants: Vec<u8>,
    pub workspace_words: usize,
}

impl Step {
    pub fn label(&self) -> String {
        self.ops.join("+")
    }
}

impl Plan {
    pub fn new(Lowered { buffers, steps, outputs }: Lowered, memory_reuse: bool) -> Self {
        let input_count = buffers.iter().filter(|buffer| matches!(buffer, Buffer::Input(_))).count();
        let (mut inputs, mut constants, mut fresh_bytes) = (0..input_count, Vec::new(), Vec::new());
        let mut slot = |buffer| match buffer {
            Buffer::Input(bytes) => (Place::Tensor(inputs.next().expect("the inputs were counted")), bytes),
            Buffer::Computed(bytes) => (Place::Scratch(0), bytes),
            Buffer::Constant(bytes) => {
                let offset = constants.len();
                constants.extend(&bytes);
                constants.resize(constants.len().next_multiple_of(size_of::<u64>()), 0);
                (Place::Constant(offset as u64), bytes.len() as u64)
            }
        };
        let mut slots: Vec<_> = buffers.into_iter().map(&mut slot).collect();
        let mut tensor_of = |buffer: usize| match &mut slots[buffer] {
            (Place::Tensor(tensor), _) => *tensor,
            (place, bytes) => {
                let tensor = input_count + fresh_bytes.len();
                fresh_bytes.push(*bytes);
                *place = Place::Tensor(tensor);
                tensor
            }
        };
        let outputs = outputs.into_iter().map(&mut tensor_of).collect();
        let scratch_bytes = place_temporaries(&steps, &mut slots, memory_reuse);
        let workspace_words = steps.iter().map(|step| step.launch.workspace_words()).max().unwrap_or(0);
        Self { steps, slots, input_count, fresh_bytes, outputs, scratch_bytes, constants, workspace_words }
    }

    pub fn summary(&self) -> PlanSummary {
        let binding = |slot: usize, writable| {
            let (buffer, offset) = match self.slots[slot].0 {
                Place::Tensor(tensor) if tensor < self.input_count => (format!("input {tensor}"), 0),
                Place::Tensor(tensor) => (format!("output {}", tensor - self.input_count), 0),
                Place::Scratch(offset) => ("scratch 0".into(), offset),
                Place::Constant(offset) => ("table 0".into(), offset),
            };
            BindingSummary { buffer, offset, size: self.slots[slot].1, writable, operands: 1 }
        };
        let dispatches = self.steps.iter().map(|step| DispatchSummary {
            label: step.label(),
            ops: step.ops.clone(),
            workgroups: step.launch.items().try_into().unwrap_or(u32::MAX),
            bindings: step.reads.iter().map(|&slot| binding(slot, false)).chain([binding(step.writes, true)]).collect(),
            shader: String::new(),
        });
        PlanSummary { dispatches: dispatches.collect(), scratch_bytes: self.scratch_bytes }
    }
}

/// Gives each temporary its offset, and the size of them all.
fn place_temporaries(steps: &[Step], slots: &mut [(Place, u64)], memory_reuse: bool) -> u64 {
    let (mut lifetimes, mut lifetime_of) = (Vec::new(), vec![None; slots.len()]);
    for (now, step) in steps.iter().enumerate() {
        for &slot in step.reads.iter().chain([&step.writes]) {
            let (Place::Scratch(_), bytes) = slots[slot] else { continue };
            let index = *lifetime_of[slot].get_or_insert_with(|| {
                lifetimes.push(Lifetime { bytes, first: now, last: now, replaces: None, sources: Vec::new() });
                lifetimes.len() - 1
            });
            lifetimes[index].last = if memory_reuse { now } else { steps.len() };
        }
    }
    let (spots, arenas) = pack(&lifetimes, ARENA_CAPACITY);
    for ((place, _), lifetime) in slots.iter_mut().zip(lifetime_of) {
        if let Some(index) = lifetime {
            *place = Place::Scratch(spots[index].offset);
        }
    }
    arenas.first().copied().map_or(0, padded)
}
