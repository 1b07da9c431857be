//! The compiler's result: plain data that the GPU layer can run again and again.

use std::rc::Rc;

use super::Checks;
use crate::backend::{BindingSummary, DispatchSummary, PlanSummary};

/// A buffer, named before any exists.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Place {
    /// A tensor's own buffer, given at each run: the inputs in program order, then the fresh outputs.
    Slot(usize),
    /// Scratch memory, shared by all plans.
    Arena(usize),
    /// Constant words that the plan owns.
    Table(usize),
    /// Where kernels report an index that is out of range.
    Status,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Binding {
    pub place: Place,
    pub offset: u64,
    pub size: u64,
    pub writable: bool,
    /// How many tensors share the binding: more than one where their ranges met.
    pub operands: usize,
}

/// One dispatch. Binding 0 is the uniform, and `bindings` follow from 1.
#[derive(Clone, Debug)]
pub struct Step {
    pub label: String,
    /// The names of the ops fused into the dispatch, in program order.
    pub ops: Vec<&'static str>,
    pub shader: Rc<str>,
    pub uniform: Vec<u32>,
    pub bindings: Vec<Binding>,
    pub workgroups: [u32; 3],
    pub work: u64,
    /// For a caller's own shader, the report that stands for its errors.
    pub foreign: Option<usize>,
}

impl Step {
    /// About the multiply-adds of one dispatch: a second on the slowest GPUs, where a watchdog allows two.
    const MAX_WORK: u64 = 1 << 36;

    /// The step as dispatches over runs of its workgroups, each short enough for a submission.
    pub fn cut(self, max_workgroups: u32) -> Vec<Self> {
        if self.work <= Self::MAX_WORK {
            return vec![self];
        }
        let groups = self.workgroups[0] * self.workgroups[1];
        let run = (u64::from(groups).div_ceil(self.work.div_ceil(Self::MAX_WORK)) as u32).min(max_workgroups);
        let part = |first: u32| {
            let count = run.min(groups - first);
            let work = self.work / u64::from(groups) * u64::from(count);
            let mut part = Self { workgroups: [count, 1, 1], work, ..self.clone() };
            part.uniform[0] = first;
            part
        };
        (0..groups).step_by(run as usize).map(part).collect()
    }
}

#[derive(Clone, Debug)]
pub struct Plan {
    pub steps: Vec<Step>,
    pub input_count: usize,
    /// The size of each slot after the inputs.
    pub fresh_bytes: Vec<u64>,
    /// The slot of each output of the program: an input's slot where it was written in place.
    pub output_slots: Vec<usize>,
    pub arena_bytes: Vec<u64>,
    pub tables: Vec<Vec<i32>>,
    pub checks: Checks,
}

impl Plan {
    pub fn summary(&self) -> PlanSummary {
        let summarise = |&Binding { place, offset, size, writable, operands }| {
            let buffer = match place {
                Place::Slot(slot) if slot < self.input_count => format!("input {slot}"),
                Place::Slot(slot) => format!("output {}", slot - self.input_count),
                Place::Arena(arena) => format!("scratch {arena}"),
                Place::Table(table) => format!("table {table}"),
                Place::Status => "status".into(),
            };
            BindingSummary { buffer, offset, size, writable, operands }
        };
        let dispatches = self.steps.iter().map(|step| DispatchSummary {
            label: step.label.clone(),
            ops: step.ops.clone(),
            workgroups: step.workgroups.into_iter().fold(1, u32::saturating_mul),
            bindings: step.bindings.iter().map(summarise).collect(),
            shader: step.shader.to_string(),
        });
        PlanSummary { dispatches: dispatches.collect(), scratch_bytes: self.arena_bytes.iter().sum() }
    }
}
