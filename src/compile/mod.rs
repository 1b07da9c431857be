//! Turns a program into a plan: fuse, bundle, place in memory, write shaders, resolve bindings. Needs no GPU.

mod bindings;
mod bundle;
mod fuse;
mod memory;
mod placement;
mod plan;
mod slices;
#[cfg(all(test, not(target_arch = "wasm32")))]
mod tests;
mod wgsl;

pub use memory::padded;
pub use plan::{Binding, Place, Plan, Step};
pub use slices::Sliced;

use crate::error::{Result, ensure};
use crate::graph::{Capabilities, Program};

/// The optimisations to apply. Results are the same without them.
#[derive(Clone, Copy, Debug)]
pub struct Passes {
    pub fusion: bool,
    pub memory_reuse: bool,
}

/// Run it through [`Sliced`].
pub async fn compile(program: &Program, capabilities: &Capabilities, passes: Passes) -> Result<Plan> {
    let fusion = fuse::fuse(program, capabilities, passes.fusion);
    let bundles = bundle::bundle(&fusion, capabilities, passes.fusion);
    let placement = placement::place(&fusion, &bundles, capabilities, passes.memory_reuse);

    let mut texts = wgsl::Texts::default();
    let mut steps = Vec::with_capacity(bundles.len());
    for bundle in &bundles {
        slices::pause().await;
        let step = wgsl::write_step(&fusion, bundle, &placement, capabilities, &mut texts);
        ensure!(
            step.bindings.len() <= capabilities.max_storage_bindings,
            Unsupported,
            "{} needs {} storage bindings, and this device allows {}",
            step.label,
            step.bindings.len(),
            capabilities.max_storage_bindings
        );
        steps.push(step);
    }

    let slot_of = |value: usize| match placement.locate(value).0 {
        Place::Slot(slot) => Some(slot),
        _ => None,
    };
    let ops = program.values.iter().filter_map(|value| value.op.as_ref());
    let mut index_checkers: Vec<_> = ops.filter(|op| op.checks_indices).map(|op| op.name).collect();
    index_checkers.dedup();
    Ok(Plan {
        steps,
        output_slots: program.outputs.iter().filter_map(|&value| slot_of(value)).collect(),
        index_checkers,
        input_count: placement.input_count,
        fresh_bytes: placement.fresh_bytes,
        arena_bytes: placement.arena_bytes,
    })
}
