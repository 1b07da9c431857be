//! Turns a graph of kernels into a plan: fuse, bundle, place in memory, write shaders, resolve bindings. Needs no GPU.

mod bindings;
mod bundle;
mod checks;
mod fuse;
mod kernel;
mod placement;
mod plan;
mod scalar;
#[cfg(all(test, not(target_arch = "wasm32")))]
mod tests;
mod wgsl;

pub use checks::{Checks, REPORT_BYTES, REPORTS, Report, STATUS_BYTES};
pub use kernel::{Form, Grid, Kernel, KernelGraph, Param, Port, Value};
pub use plan::{Binding, Place, Plan, Step};
pub use scalar::Scalar;
#[cfg(all(test, not(target_arch = "wasm32")))]
pub use wgsl::coverage;

use crate::backend::{Capabilities, slices};
use crate::error::{Result, ensure};

/// What a plan is made for.
#[derive(Clone, Copy, Debug)]
pub struct Target {
    pub capabilities: Capabilities,
    /// Results are the same without this optimisation, or the next.
    pub fusion: bool,
    pub memory_reuse: bool,
}

/// Run it through [`Sliced`](slices::Sliced).
pub async fn compile(graph: &KernelGraph, target: &Target) -> Result<Plan> {
    let capabilities = &target.capabilities;
    let fusion = fuse::fuse(graph, capabilities, target.fusion);
    let bundles = bundle::bundle(&fusion, capabilities, target.fusion);
    let placement = placement::place(&fusion, &bundles, capabilities, target.memory_reuse);
    let (checks, report_of) = checks::trace(graph);

    let setting = wgsl::Setting { fusion: &fusion, placement: &placement, report_of: &report_of, capabilities };
    let mut texts = wgsl::Texts::default();
    let mut steps = Vec::with_capacity(bundles.len());
    for bundle in &bundles {
        slices::pause().await;
        let step = wgsl::write_step(&setting, bundle, &mut texts)?;
        ensure!(
            step.bindings.len() <= capabilities.max_storage_bindings,
            Unsupported,
            "{} needs {} storage bindings, and this device allows {}",
            step.label,
            step.bindings.len(),
            capabilities.max_storage_bindings
        );
        steps.extend(step.cut(capabilities.max_workgroups));
    }

    let slot_of = |value: usize| match placement.locate(value).0 {
        Place::Slot(slot) => Some(slot),
        _ => None,
    };
    Ok(Plan {
        steps,
        output_slots: graph.outputs.iter().filter_map(|&value| slot_of(value)).collect(),
        checks,
        tables: graph.tables.iter().map(|(_, words)| words.clone()).collect(),
        input_count: graph.inputs.len(),
        fresh_bytes: placement.fresh_bytes,
        arena_bytes: placement.arena_bytes,
    })
}
