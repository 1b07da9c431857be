//! Lets independent launches of one kernel share a dispatch, as the query, key and value projections do.
//!
//! A dispatch costs microseconds however small it is, and small launches side by side fill a GPU better.

use super::Form;
use super::fuse::{Fusion, Group};
use crate::backend::Capabilities;

/// A query, a key and a value projection.
const MAX_GROUPS: usize = 3;
/// How many dispatches a launch may move ahead of.
const LOOK_BACK: usize = 4;

/// The groups of one dispatch.
pub struct Bundle<'a> {
    pub groups: Vec<&'a Group>,
    /// The owners of the memory that it loads from and stores to.
    pub reads: Vec<usize>,
    pub writes: Vec<usize>,
}

impl<'a> Bundle<'a> {
    fn of(group: &'a Group, fusion: &Fusion) -> Self {
        let reads = group.leaves.iter().map(|&leaf| fusion.owners[leaf]).collect();
        Self { groups: vec![group], reads, writes: vec![fusion.owners[group.root]] }
    }

    fn must_precede(&self, later: &Self) -> bool {
        self.writes.iter().any(|memory| later.reads.contains(memory) || later.writes.contains(memory))
            || self.reads.iter().any(|memory| later.writes.contains(memory))
    }

    fn has_room_for(&self, other: &Self, fusion: &Fusion, capabilities: &Capabilities) -> bool {
        let ((shader, grid), (other_shader, other_grid)) =
            (fusion.launch(self.groups[0]), fusion.launch(other.groups[0]));
        let mut groups = self.groups.iter().chain(&other.groups);
        let has_own_shader = groups.clone().any(|group| matches!(fusion.kernel(group.root).form, Form::User(_)));
        let bindings = self.reads.len()
            + other.reads.iter().filter(|memory| !self.reads.contains(memory)).count()
            + self.writes.len()
            + other.writes.len()
            + usize::from(groups.any(|group| group.checks_indices));
        self.groups.len() < MAX_GROUPS
            && !has_own_shader
            && shader == other_shader
            && grid.threads == other_grid.threads
            && bindings <= capabilities.max_storage_bindings
            // Only `scratch` is shared; a kernel's own workgroup memory would add up.
            && !shader.source.contains("var<workgroup>")
    }

    fn absorb(&mut self, other: Self) {
        self.groups.extend(other.groups);
        self.writes.extend(other.writes);
        for memory in other.reads {
            if !self.reads.contains(&memory) {
                self.reads.push(memory);
            }
        }
    }
}

pub fn bundle<'a>(fusion: &'a Fusion, capabilities: &Capabilities, enabled: bool) -> Vec<Bundle<'a>> {
    let mut bundles: Vec<Bundle> = Vec::new();
    for group in fusion.groups.iter().filter(|group| fusion.launch(group).1.groups > 0) {
        let next = Bundle::of(group, fusion);
        let recent = bundles.iter_mut().rev().take(if enabled { LOOK_BACK } else { 0 });
        let host = recent
            .take_while(|earlier| !earlier.must_precede(&next))
            .find(|earlier| earlier.has_room_for(&next, fusion, capabilities));
        match host {
            Some(host) => host.absorb(next),
            None => bundles.push(next),
        }
    }
    bundles
}
