//! Decides what must run and what must be kept, and runs it through the plan cache.

use std::collections::HashSet;
use std::rc::Rc;

use super::node::{Node, State, View};
use super::{MIN_PLAN_WEIGHT, Runtime};
use crate::compile::{Sliced, compile};
use crate::error::Result;
use crate::gpu::Executable;
use crate::graph::{Program, Read, Value};

/// The nodes that some roots need, in program order.
pub struct Subgraph {
    pub nodes: Vec<Rc<Node>>,
    /// The serials of the versions that will be overwritten.
    doomed: HashSet<u64>,
}

impl Subgraph {
    /// The roots and all that they depend on.
    pub fn behind(roots: &[Rc<Node>]) -> Self {
        Self::collect(roots, None)
    }

    /// Also every pending reader of a version that is about to be overwritten: by a write here, or one of `doomed`.
    fn collect(roots: &[Rc<Node>], doomed: Option<&[Rc<Node>]>) -> Self {
        let mut graph = Self { nodes: Vec::new(), doomed: HashSet::new() };
        let (mut stack, mut seen) = (roots.to_vec(), HashSet::new());
        for old in doomed.unwrap_or_default() {
            graph.doom(old, &mut stack);
        }
        while let Some(node) = stack.pop() {
            if seen.insert(node.serial) {
                stack.extend(node.inputs());
                if let Some(old) = node.overwrites().filter(|_| doomed.is_some()) {
                    graph.doom(&old, &mut stack);
                }
                graph.nodes.push(node);
            }
        }
        graph.nodes.sort_unstable_by_key(|node| node.serial);
        graph
    }

    fn doom(&mut self, old: &Node, stack: &mut Vec<Rc<Node>>) {
        self.doomed.insert(old.serial);
        stack.extend(old.pending_readers());
    }

    pub fn index_of(&self, node: &Node) -> usize {
        self.nodes.partition_point(|other| other.serial < node.serial)
    }

    /// The targets, and the nodes that can still be asked for but could not be computed again afterwards: writes,
    /// and readers of an overwritten version. Every other node stays a recipe.
    fn nodes_to_keep(&self, targets: &[Rc<Node>]) -> Vec<usize> {
        let mut outside_holders: Vec<usize> = self.nodes.iter().map(|node| Rc::strong_count(node) - 1).collect();
        let mut is_target = vec![false; self.nodes.len()];
        targets.iter().for_each(|target| is_target[self.index_of(target)] = true);

        let mut kept = Vec::new();
        for (index, node) in self.nodes.iter().enumerate().rev().filter(|(_, node)| node.is_pending()) {
            let (inputs, reachable) = (node.inputs(), outside_holders[index] > 0);
            let keep = is_target[index] || reachable && inputs.iter().any(|input| self.doomed.contains(&input.serial));
            if keep {
                kept.push(index);
            }
            if keep || !reachable {
                inputs.iter().for_each(|input| outside_holders[self.index_of(input)] -= 1);
            }
        }
        kept
    }

    pub fn program(&self, outputs: Vec<usize>) -> Program {
        let read = |view: &View| Read { value: self.index_of(&view.node), window: view.window.clone() };
        let values = self.nodes.iter().map(|node| {
            let (op, reads) = match &*node.state.borrow() {
                State::Pending(op, views) => (Some(op.clone()), views.iter().map(read).collect()),
                _ => (None, Vec::new()),
            };
            Value { op, reads, dtype: node.dtype, len: node.len }
        });
        Program { values: values.collect(), outputs }
    }
}

impl Runtime {
    /// Stores the targets, and whatever still needs the `doomed` versions, which the caller will overwrite.
    pub(super) fn evaluate(&self, targets: &[Rc<Node>], doomed: &[Rc<Node>]) -> Result<()> {
        self.0.gpu.check_usable()?;
        let targets: Vec<_> = targets.iter().filter(|node| node.is_pending()).cloned().collect();
        if targets.is_empty() && doomed.iter().all(|node| node.pending_readers().is_empty()) {
            return Ok(());
        }
        let graph = Subgraph::collect(&targets, Some(doomed));
        let kept = graph.nodes_to_keep(&targets);
        let executable = self.cached_plan(graph.program(kept.clone()))?;

        let mut slots: Vec<_> = graph.nodes.iter().filter_map(|node| node.allocation()).collect();
        slots.extend(self.0.gpu.run(&executable, &slots));
        for (&index, &slot) in kept.iter().zip(&executable.plan.output_slots) {
            graph.nodes[index].state.replace(State::Stored(slots[slot].clone()));
        }
        Ok(())
    }

    fn cached_plan(&self, program: Program) -> Result<Rc<Executable>> {
        let mut plans = self.0.plans.borrow_mut();
        if let Some(known) = plans.get(&program) {
            return Ok(known);
        }
        let (executable, weight) = (Rc::new(self.plan(&program)?), program.values.len().max(MIN_PLAN_WEIGHT));
        plans.insert(program, executable.clone(), weight);
        Ok(executable)
    }

    pub(super) fn plan(&self, program: &Program) -> Result<Executable> {
        Sliced::new(compile(program, self.capabilities(), self.0.passes)).finish().map(Executable::new)
    }
}
