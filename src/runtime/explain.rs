//! Shows the plan that some tensors would run, without running it.

use super::evaluate::Subgraph;
use super::{Runtime, Tensor};
use crate::compile::{Binding, Place};
use crate::error::Result;

/// What the compiler made of a graph. Labels and buffer names are for people, and may change between releases.
#[derive(Clone, Debug, serde::Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct PlanSummary {
    /// In the order in which they run.
    pub dispatches: Vec<DispatchSummary>,
    /// The memory that temporaries share.
    pub scratch_bytes: u64,
}

/// One dispatch of a plan.
#[derive(Clone, Debug, serde::Serialize)]
#[non_exhaustive]
pub struct DispatchSummary {
    /// Its name in profiles and GPU errors.
    pub label: String,
    /// The ops fused into it.
    pub ops: Vec<&'static str>,
    /// Its count of workgroups.
    pub workgroups: u32,
    /// Its storage bindings.
    pub bindings: Vec<BindingSummary>,
    /// The generated WGSL.
    pub shader: String,
}

/// One storage binding of a dispatch.
#[derive(Clone, Debug, serde::Serialize)]
#[non_exhaustive]
pub struct BindingSummary {
    /// Such as `input 0`, `output 0`, `scratch 0` or `status`.
    pub buffer: String,
    /// In bytes.
    pub offset: u64,
    /// In bytes.
    pub size: u64,
    /// Whether it is bound for writing.
    pub writable: bool,
    /// How many tensors share it: more than one where their ranges were merged.
    pub operands: usize,
}

impl Runtime {
    /// The plan that would compute these tensors.
    pub fn explain(&self, tensors: &[Tensor]) -> Result<PlanSummary> {
        let mut roots = Vec::new();
        for tensor in tensors {
            self.check_owns("explain", tensor)?;
            roots.extend(tensor.nodes("explain")?);
        }
        let graph = Subgraph::behind(&roots);
        let plan = self.plan(&graph.program(roots.iter().map(|root| graph.index_of(root)).collect()))?.plan;
        let summarise = |&Binding { place, offset, size, writable, operands }| {
            let buffer = match place {
                Place::Slot(slot) if slot < plan.input_count => format!("input {slot}"),
                Place::Slot(slot) => format!("output {}", slot - plan.input_count),
                Place::Arena(arena) => format!("scratch {arena}"),
                Place::Status => "status".into(),
            };
            BindingSummary { buffer, offset, size, writable, operands }
        };
        let dispatches = plan.steps.iter().map(|step| DispatchSummary {
            label: step.label.clone(),
            ops: step.ops.clone(),
            workgroups: step.workgroups[0] * step.workgroups[1],
            bindings: step.bindings.iter().map(summarise).collect(),
            shader: step.shader.to_string(),
        });
        Ok(PlanSummary { dispatches: dispatches.collect(), scratch_bytes: plan.arena_bytes.iter().sum() })
    }
}
