//! Decides which values reach memory, and which are computed inside another kernel's loads or stores.
//!
//! One pass from the last value to the first. A value joins the group of its consumers when they all lie in one
//! group and the group stays within the device's bindings; otherwise it starts a group. Unused values are dropped.

use super::{Form, Grid, Kernel, KernelGraph};
use crate::backend::Capabilities;
use crate::backend::webgpu::shader_file::{Shader, shader};
use crate::graph::Read;

/// Bounds the inlined size of a group, and so the time that a driver takes to compile it.
const MAX_GROUP_SIZE: usize = 96;
/// A kernel that picks its own indices may call a loader several times, and each call is inlined.
const CALLS_PER_LOADER: usize = 3;
const MAP: &Shader = shader!("kernels/map");

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Home {
    /// An input, or the root of a group.
    Memory,
    /// A fill: its value is written into each shader that reads it.
    Literal,
    /// Computed in the shader function of the value `function`, which may be itself.
    Inlined { function: usize },
    /// A kernel whose results go through the elementwise kernels of its group on their way to memory.
    Core,
}

/// The values that one kernel launch computes. Only the root is stored.
#[derive(Debug)]
pub struct Group {
    pub root: usize,
    /// From the last in program order to the first.
    pub members: Vec<usize>,
    pub cores: Vec<usize>,
    /// The values that the group loads from memory.
    pub leaves: Vec<usize>,
    pub checks_indices: bool,
    size: usize,
}

pub struct Fusion<'a> {
    pub graph: &'a KernelGraph,
    pub homes: Vec<Home>,
    /// In program order.
    pub groups: Vec<Group>,
    /// For each value, the first version of its memory: itself, unless it is a write.
    pub owners: Vec<usize>,
}

impl<'a> Fusion<'a> {
    pub fn kernel(&self, value: usize) -> &'a Kernel {
        self.graph.values[value].kernel.as_ref().expect("only computed values are asked for their kernel")
    }

    /// The kernel that drives a group: its core, its root, or one that visits each element.
    pub fn launch(&self, group: &Group) -> (&'static Shader, Grid) {
        let driver = self.kernel(group.cores.first().copied().unwrap_or(group.root));
        driver.launch().unwrap_or((MAP, Grid::each(self.graph.values[group.root].len.div_ceil(4))))
    }
}

#[derive(Clone, Copy, Default)]
struct Membership {
    group: usize,
    function: usize,
    /// How many times the value's code is inlined.
    copies: usize,
}

struct Fuser<'a> {
    fusion: Fusion<'a>,
    max_bindings: usize,
    overwritten_by: Vec<Option<usize>>,
    memberships: Vec<Membership>,
}

pub fn fuse<'a>(graph: &'a KernelGraph, capabilities: &Capabilities, enabled: bool) -> Fusion<'a> {
    let count = graph.values.len();
    let (mut needed, mut pinned) = (vec![false; count], vec![false; count]);
    let mut overwritten_by = vec![None; count];
    let mut owners: Vec<usize> = (0..count).collect();
    for &output in &graph.outputs {
        (needed[output], pinned[output]) = (true, true);
    }
    for (index, value) in graph.values.iter().enumerate() {
        if let Some(old) = value.overwrites() {
            (overwritten_by[old], owners[index]) = (Some(index), owners[old]);
            (pinned[old], pinned[index]) = (true, true);
        }
        let binds_inputs = value.kernel.as_ref().is_some_and(|kernel| matches!(kernel.form, Form::User(_)));
        for read in &value.reads {
            pinned[read.value] |= binds_inputs || read.window.dtype != graph.values[read.value].dtype;
        }
    }
    let is_fill = |index: usize| graph.values[index].kernel.as_ref().is_some_and(|it| matches!(it.form, Form::Fill(_)));
    let homes = (0..count).map(|index| if is_fill(index) && !pinned[index] { Home::Literal } else { Home::Memory });

    let mut fuser = Fuser {
        fusion: Fusion { graph, homes: homes.collect(), groups: Vec::new(), owners },
        max_bindings: capabilities.max_storage_bindings,
        overwritten_by,
        memberships: vec![Membership::default(); count],
    };
    let mut uses: Vec<Vec<(usize, usize)>> = vec![Vec::new(); count];
    for (index, value) in graph.values.iter().enumerate().rev() {
        if !needed[index] || value.kernel.is_none() || fuser.fusion.homes[index] == Home::Literal {
            continue;
        }
        if !enabled || pinned[index] || !fuser.join(index, &uses[index]) {
            fuser.start_group(index);
        }
        for (port, read) in value.reads.iter().enumerate() {
            needed[read.value] = true;
            uses[read.value].push((index, port));
        }
    }
    fuser.fusion.groups.reverse();
    fuser.fusion
}

impl Fuser<'_> {
    fn start_group(&mut self, root: usize) {
        let kernel = self.fusion.kernel(root);
        // A write's first input is its destination, which is bound as the output.
        let reads = &self.fusion.graph.values[root].reads[usize::from(kernel.is_write())..];
        self.memberships[root] = Membership { group: self.fusion.groups.len(), function: root, copies: 1 };
        self.fusion.groups.push(Group {
            root,
            members: vec![root],
            cores: Vec::new(),
            leaves: self.with_leaves(Vec::new(), reads),
            checks_indices: kernel.checks_indices,
            size: 1,
        });
    }

    fn with_leaves(&self, mut leaves: Vec<usize>, reads: &[Read]) -> Vec<usize> {
        for read in reads {
            if self.fusion.homes[read.value] != Home::Literal && !leaves.contains(&read.value) {
                leaves.push(read.value);
            }
        }
        leaves
    }

    /// Moves a value into the group of its consumers, given as `(value, port)`, if that is legal and fits.
    fn join(&mut self, index: usize, uses: &[(usize, usize)]) -> bool {
        let Some((home, membership)) = self.home_among(index, uses) else { return false };
        let (reads, kernel) = (&self.fusion.graph.values[index].reads, self.fusion.kernel(index));
        let group = &self.fusion.groups[membership.group];
        let others = group.leaves.iter().copied().filter(|&leaf| leaf != index).collect();
        let leaves = self.with_leaves(others, reads);
        let checks_indices = group.checks_indices || kernel.checks_indices;
        // The group runs at its root's place in the program, by when an input may have been overwritten.
        let too_late = reads.iter().any(|read| self.overwritten_by[read.value].is_some_and(|at| at <= group.root));
        if too_late
            || leaves.len() + 1 + usize::from(checks_indices) > self.max_bindings
            || group.size + membership.copies > MAX_GROUP_SIZE
        {
            return false;
        }

        let group = &mut self.fusion.groups[membership.group];
        (group.leaves, group.checks_indices) = (leaves, checks_indices);
        group.size += membership.copies;
        group.members.push(index);
        if home == Home::Core {
            group.cores.push(index);
        }
        (self.fusion.homes[index], self.memberships[index]) = (home, membership);
        true
    }

    fn home_among(&self, index: usize, uses: &[(usize, usize)]) -> Option<(Home, Membership)> {
        let (values, kernel) = (&self.fusion.graph.values, self.fusion.kernel(index));
        let (consumer, port) = uses[0];
        let host = self.memberships[consumer];
        let is_elementwise = |value: usize| self.fusion.kernel(value).is_elementwise();
        let same_index = uses.iter().all(|&(user, port)| {
            is_elementwise(user)
                && self.memberships[user].function == host.function
                && values[index].is_mirrored_by(&values[user].reads[port])
        });
        // Through a broadcast, the value would be computed once for each repeat.
        let read_once = uses.len() == 1
            && self.fusion.kernel(consumer).ports[port].fusible
            && values[consumer].reads[port].window.layout.len() <= values[index].len;

        match kernel.form {
            Form::Elementwise(..) if same_index => Some((Home::Inlined { function: host.function }, host)),
            // A checked index must be visited exactly when it is part of the tensor, so those kernels are never inlined.
            Form::Elementwise(..) | Form::Indexed(_) if (same_index || read_once) && !kernel.checks_indices => {
                let copies = host.copies * if is_elementwise(consumer) { 1 } else { CALLS_PER_LOADER };
                Some((Home::Inlined { function: index }, Membership { function: index, copies, ..host }))
            }
            Form::Launch(shader, grid) if same_index => {
                let group = &self.fusion.groups[host.group];
                let has_room = match group.cores[..] {
                    [] => true,
                    [core] => grid.lockstep.is_some() && self.fusion.kernel(core).launch() == Some((shader, grid)),
                    _ => false,
                };
                (has_room && host.function == group.root)
                    .then_some((Home::Core, Membership { function: index, ..host }))
            }
            _ => None,
        }
    }
}
