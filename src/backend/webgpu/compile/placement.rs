//! Gives each value that reaches memory a buffer: a slot for inputs and outputs, part of an arena for the rest.

use super::Place;
use super::bundle::Bundle;
use super::fuse::{Fusion, Home};
use crate::backend::Capabilities;
use crate::backend::memory::{self, Lifetime};

pub struct Placement {
    /// The buffer and byte offset of each value.
    locations: Vec<Option<(Place, u64)>>,
    pub fresh_bytes: Vec<u64>,
    pub arena_bytes: Vec<u64>,
}

impl Placement {
    pub fn locate(&self, value: usize) -> (Place, u64) {
        self.locations[value].expect("every value that a dispatch touches is placed")
    }
}

pub fn place(fusion: &Fusion, bundles: &[Bundle], capabilities: &Capabilities, reuse: bool) -> Placement {
    let values = &fusion.graph.values;
    let mut locations = vec![None; values.len()];
    let input_count = fusion.graph.inputs.len();
    for (slot, &input) in fusion.graph.inputs.iter().enumerate() {
        locations[input] = Some((Place::Slot(slot), 0));
    }
    for (table, (value, _)) in fusion.graph.tables.iter().enumerate() {
        locations[*value] = Some((Place::Table(table), 0));
    }
    let mut fresh_bytes = Vec::new();
    for &output in &fusion.graph.outputs {
        locations[fusion.owners[output]].get_or_insert_with(|| {
            fresh_bytes.push(values[output].bytes());
            (Place::Slot(input_count + fresh_bytes.len() - 1), 0)
        });
    }

    let mut last_use = vec![0; values.len()];
    for (step, bundle) in bundles.iter().enumerate() {
        for &owner in bundle.reads.iter().chain(&bundle.writes) {
            last_use[owner] = if reuse { step } else { usize::MAX };
        }
    }
    let mut lifetimes = Vec::new();
    let mut lifetime_of: Vec<Option<usize>> = vec![None; values.len()];
    for (step, bundle) in bundles.iter().enumerate() {
        // Reads come too: an empty temporary has no dispatch of its own, yet needs a binding.
        for &owner in bundle.reads.iter().chain(&bundle.writes) {
            if locations[owner].is_some() || lifetime_of[owner].is_some() {
                continue;
            }
            let dying = bundle.reads.iter().filter(|&&input| last_use[input] == step);
            let replaces =
                dying.filter(|&&input| may_overwrite(fusion, bundle, owner, input)).find_map(|&it| lifetime_of[it]);
            let sources = bundle.reads.iter().filter_map(|&input| lifetime_of[input]).collect();
            lifetime_of[owner] = Some(lifetimes.len());
            lifetimes.push(Lifetime {
                bytes: values[owner].bytes(),
                first: step,
                last: last_use[owner],
                replaces,
                sources,
            });
        }
    }

    let (spots, arena_bytes) = memory::pack(&lifetimes, capabilities.max_binding_bytes);
    for (value, &owner) in fusion.owners.iter().enumerate() {
        let spot = lifetime_of[owner].map(|lifetime| spots[lifetime]);
        locations[value] = locations[owner].or(spot.map(|spot| (Place::Arena(spot.arena), spot.offset)));
    }
    Placement { locations, fresh_bytes, arena_bytes }
}

/// Whether each thread reads `input` only at the elements of `output` that it is about to store.
fn may_overwrite(fusion: &Fusion, bundle: &Bundle, output: usize, input: usize) -> bool {
    let values = &fusion.graph.values;
    let [group] = bundle.groups[..] else { return false };
    // Elements smaller than a word may be stored with atomics, which cannot share a binding.
    let whole_words = [output, input].iter().all(|&value| values[value].dtype.block_bytes() == 4);
    group.root == output
        && whole_words
        && fusion.kernel(output).is_elementwise()
        && group.members.iter().all(|&member| {
            let at_output_index = member == output || fusion.homes[member] == Home::Inlined { function: output };
            let mut reads = values[member].reads.iter().filter(|read| fusion.owners[read.value] == input);
            reads.all(|read| at_output_index && values[read.value].is_mirrored_by(read))
        })
}
