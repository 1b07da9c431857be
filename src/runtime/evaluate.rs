//! Runs what some nodes need, through the plan cache.

use std::rc::Rc;

use super::node::{Node, State};
use super::subgraph::Subgraph;
use super::{MIN_PLAN_WEIGHT, Runtime, Tensor};
use crate::backend::{Plan, PlanSummary};
use crate::error::Result;
use crate::graph::Program;

impl Runtime {
    /// The plan that would compute these tensors.
    pub fn explain(&self, tensors: &[Tensor]) -> Result<PlanSummary> {
        let targets = self.nodes("explain", tensors)?;
        let graph = Subgraph::behind(&targets);
        let program = graph.program(graph.nodes_to_keep(&targets));
        Ok(self.0.backend.compile(Rc::new(program)).finish()?.summary())
    }

    /// Stores the targets, and whatever still needs the `overwritten` versions, which the caller will overwrite.
    pub(super) fn evaluate(&self, targets: &[Rc<Node>], overwritten: &[Rc<Node>]) -> Result<()> {
        self.0.backend.check_usable()?;
        let targets: Vec<_> = targets.iter().filter(|node| node.is_lazy()).cloned().collect();
        if targets.is_empty() && overwritten.iter().all(|node| node.lazy_readers().is_empty()) {
            return Ok(());
        }
        let graph = Subgraph::before_writes(&targets, overwritten);
        let kept = graph.nodes_to_keep(&targets);
        let plan = self.cached_plan(graph.program(kept.clone()))?;

        let inputs: Vec<_> = graph.nodes.iter().filter_map(|node| node.memory()).collect();
        graph.nodes.iter().for_each(|node| node.was_computed.set(true));
        for (index, memory) in kept.into_iter().zip(plan.run(&inputs)) {
            graph.nodes[index].state.replace(State::Stored(memory));
        }
        Ok(())
    }

    fn cached_plan(&self, program: Program) -> Result<Rc<dyn Plan>> {
        let (mut plans, program) = (self.0.plans.borrow_mut(), Rc::new(program));
        if let Some(known) = plans.get(&program) {
            return Ok(known);
        }
        let (plan, weight) = (self.0.backend.compile(program.clone()).finish()?, program.values.len());
        plans.insert(program, plan.clone(), weight.max(MIN_PLAN_WEIGHT));
        Ok(plan)
    }
}
