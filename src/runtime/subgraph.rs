//! Decides what must run, and which of its values are kept.

use std::collections::HashSet;
use std::rc::Rc;

use super::node::{Node, State, View};
use crate::graph::{Primitive, Program, Read, Value};
use crate::sorting::sort_by_key;

/// The nodes that some roots need, in program order.
pub struct Subgraph {
    pub nodes: Vec<Rc<Node>>,
    /// The serials of the versions that will be overwritten.
    overwritten: HashSet<u64>,
}

impl Subgraph {
    /// The roots and all that they depend on.
    pub fn behind(roots: &[Rc<Node>]) -> Self {
        Self::collect(roots, None)
    }

    /// Also every lazy reader of a version that is about to be overwritten: by a write here, or one of `overwritten`.
    pub fn before_writes(roots: &[Rc<Node>], overwritten: &[Rc<Node>]) -> Self {
        Self::collect(roots, Some(overwritten))
    }

    fn collect(roots: &[Rc<Node>], overwritten: Option<&[Rc<Node>]>) -> Self {
        let mut graph = Self { nodes: Vec::new(), overwritten: HashSet::new() };
        let (mut stack, mut seen) = (roots.to_vec(), HashSet::new());
        for old in overwritten.unwrap_or_default() {
            graph.mark_overwritten(old, &mut stack);
        }
        while let Some(node) = stack.pop() {
            if seen.insert(node.serial) {
                stack.extend(node.inputs());
                if let Some(old) = node.overwrites().filter(|_| overwritten.is_some()) {
                    graph.mark_overwritten(&old, &mut stack);
                }
                graph.nodes.push(node);
            }
        }
        sort_by_key(&mut graph.nodes, &|node| node.serial);
        graph
    }

    fn mark_overwritten(&mut self, old: &Node, stack: &mut Vec<Rc<Node>>) {
        self.overwritten.insert(old.serial);
        stack.extend(old.lazy_readers());
    }

    pub fn index_of(&self, node: &Node) -> usize {
        self.nodes.partition_point(|other| other.serial < node.serial)
    }

    /// The lazy nodes to store: the targets, and of those that can still be asked for afterwards,
    ///
    /// - writes and readers of an overwritten version, which could not be computed again;
    /// - those that new work is built on although an earlier run computed them, so that it is not repeated again;
    /// - costly ones of which a target is a mere summary, such as a loss or a norm.
    ///
    /// The rest stay lazy. JavaScript holds every intermediate until it is collected, and to store them all would undo
    /// fusion and the sharing of memory.
    pub fn nodes_to_keep(&self, targets: &[Rc<Node>]) -> Vec<usize> {
        let inputs: Vec<Vec<usize>> =
            self.nodes.iter().map(|node| node.inputs().iter().map(|input| self.index_of(input)).collect()).collect();
        let mut is_costly = vec![false; self.nodes.len()];
        for (index, node) in self.nodes.iter().enumerate() {
            is_costly[index] =
                node.is(|it| !it.is_elementwise()) || inputs[index].iter().any(|&input| is_costly[input]);
        }
        let mut uses: Vec<_> =
            self.nodes.iter().map(|node| Uses { outside: Rc::strong_count(node) - 1, ..Uses::default() }).collect();
        for target in targets {
            let target = &mut uses[self.index_of(target)];
            (target.is_target, target.is_summary) = (true, true);
        }

        let mut kept = Vec::new();
        for (index, node) in self.nodes.iter().enumerate().rev().filter(|(_, node)| node.is_lazy()) {
            let Uses { outside, is_target, is_summary, is_summarised, is_built_on } = uses[index];
            let is_last_chance =
                inputs[index].iter().any(|&input| self.overwritten.contains(&self.nodes[input].serial));
            let is_reused = is_built_on && node.was_computed.get() && !inputs[index].is_empty();
            let keep = is_target || outside > 0 && (is_last_chance || is_reused || is_summarised && is_costly[index]);
            if keep {
                kept.push(index);
            }
            let reduces = node.is(|it| matches!(it, Primitive::Reduce { .. } | Primitive::ArgMax { .. }));
            let is_elementwise = node.is(Primitive::is_elementwise);
            for &input in &inputs[index] {
                let input = &mut uses[input];
                input.outside -= usize::from(keep || outside == 0);
                input.is_built_on |= !node.was_computed.get() || is_built_on && !keep;
                input.is_summary |= is_summary && is_elementwise;
                input.is_summarised |= is_summary && reduces || is_summarised && is_elementwise && !keep;
            }
        }
        kept
    }

    pub fn program(&self, outputs: Vec<usize>) -> Program {
        let read = |view: &View| Read { value: self.index_of(&view.node), window: view.window.clone() };
        let values = self.nodes.iter().map(|node| {
            let (op, reads) = match &*node.state.borrow() {
                State::Lazy(op, views) => (Some(op.clone()), views.iter().map(read).collect()),
                _ => (None, Vec::new()),
            };
            Value { op, reads, ty: node.ty.clone() }
        });
        Program { values: values.collect(), outputs }
    }
}

/// What later nodes, and handles, have to do with a node.
#[derive(Clone, Copy, Default)]
struct Uses {
    /// The holders that will outlast the run.
    outside: usize,
    is_target: bool,
    /// A target is an elementwise function of it.
    is_summary: bool,
    /// A target is an elementwise function of a reduction of it.
    is_summarised: bool,
    /// A node that has never been computed needs it.
    is_built_on: bool,
}
