//! Records a function once, against placeholders for its arguments and for the tensors that it captures.

use std::collections::HashMap;
use std::rc::Rc;

use super::node::{Node, State};
use super::seed::Draws;
use super::storage::Storage;
use super::subgraph::Subgraph;
use super::{Origin, Runtime, Tensor};
use crate::backend::{Plan, Sliced};
use crate::error::{Result, ensure, error};
use crate::graph::{Type, Window};

pub type TracedFunction<'a> = dyn FnMut(&[Tensor]) -> Result<Vec<Tensor>> + 'a;

/// Where a call finds a storage that it did not make.
#[derive(Clone)]
pub enum Source {
    Argument(usize),
    Captured(Rc<Storage>),
}

/// Where a call finds the storage of a result.
pub enum Outcome {
    Existing(Source),
    /// An output of the plan.
    Fresh(usize, Rc<Type>),
}

/// What a trace assumes of an argument's storage.
#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Backing {
    /// Any storage of this type, shared with argument `first` and with no captured tensor.
    Any { first: usize, ty: Rc<Type> },
    /// This very storage, by address. The trace holds it, so the address is not reused.
    Fixed(usize),
}

pub type Signature = Vec<(Window, Origin, Backing)>;

struct Placeholder {
    source: Source,
    /// The first version of `storage`.
    node: Rc<Node>,
    storage: Rc<Storage>,
}

pub struct Trace {
    id: u64,
    placeholders: Vec<Placeholder>,
    /// Indices into `placeholders`, by the address of the captured storage.
    captured: HashMap<*const Storage, usize>,
    pub draws: Option<Draws>,
}

impl Trace {
    fn add(&mut self, runtime: &Runtime, source: Source, ty: Rc<Type>) -> Rc<Storage> {
        let node = Node::new(runtime.tick(), ty, State::Placeholder);
        let storage = Storage::new(node.clone(), Some(self.id));
        self.placeholders.push(Placeholder { source, node, storage: storage.clone() });
        storage
    }
}

pub struct Traced {
    pub plan: Rc<dyn Plan>,
    /// The plan's inputs, each with whether the plan writes to it.
    pub inputs: Vec<(Source, bool)>,
    pub results: Vec<(Outcome, Window, Origin)>,
    pub draws: Option<Draws>,
    _fixed_arguments: Vec<Rc<Storage>>,
}

pub type Compiling = Sliced<'static, Result<Traced>>;

impl Runtime {
    /// Whether a compiled function is being traced, during which tensors have no values.
    pub(super) fn is_tracing(&self) -> bool {
        self.trace_id().is_some()
    }

    pub(super) fn trace_id(&self) -> Option<u64> {
        self.0.trace.borrow().as_ref().map(|trace| trace.id)
    }

    /// The storage that ops should use for a handle's: inside a trace, a placeholder for one made outside it.
    pub(super) fn storage_in_effect(&self, op: &str, storage: &Rc<Storage>) -> Result<Rc<Storage>> {
        ensure!(
            storage.trace.is_none() || storage.trace == self.trace_id(),
            Disposed,
            "{op}: a tensor made inside a compiled function ended with its trace; return it from the function"
        );
        let mut trace = self.0.trace.borrow_mut();
        let (Some(trace), None) = (trace.as_mut(), storage.trace) else { return Ok(storage.clone()) };
        if let Some(&index) = trace.captured.get(&Rc::as_ptr(storage)) {
            return Ok(trace.placeholders[index].storage.clone());
        }
        trace.captured.insert(Rc::as_ptr(storage), trace.placeholders.len());
        Ok(trace.add(self, Source::Captured(storage.clone()), storage.node().ty.clone()))
    }

    /// Runs the function, and gives the work of compiling what it did.
    pub(super) fn trace(
        &self,
        signature: &Signature,
        arguments: &[Tensor],
        function: &mut TracedFunction,
    ) -> Result<Compiling> {
        let mut trace = Trace { id: self.tick(), placeholders: Vec::new(), captured: HashMap::new(), draws: None };
        let (mut given, mut fixed): (Vec<Tensor>, _) = (Vec::new(), Vec::new());
        for (index, ((window, origin, backing), argument)) in signature.iter().zip(arguments).enumerate() {
            let storage = match backing {
                Backing::Any { first, .. } if *first < index => given[*first].storage.clone(),
                Backing::Any { ty, .. } => trace.add(self, Source::Argument(index), ty.clone()),
                Backing::Fixed(_) => {
                    fixed.push(argument.storage.clone());
                    argument.storage.clone()
                }
            };
            given.push(Tensor::new(self, storage, window.clone(), *origin));
        }

        let id = trace.id;
        self.0.trace.replace(Some(trace));
        let returned = function(&given);
        let trace = self.0.trace.take().ok_or_else(|| error!(InvalidArgument, "compile: the trace was interrupted"))?;
        let returned = returned?;
        for tensor in &returned {
            self.check_owns("compile", tensor)?;
            ensure!(
                tensor.storage.trace.is_none_or(|it| it == id),
                Disposed,
                "compile: a result comes from an earlier trace"
            );
        }
        Ok(self.plan_trace(trace, &returned, fixed))
    }

    fn plan_trace(&self, trace: Trace, returned: &[Tensor], fixed: Vec<Rc<Storage>>) -> Compiling {
        let mut roots: Vec<Rc<Node>> = Vec::new();
        let mut outcome = |storage: &Rc<Storage>| {
            match trace.placeholders.iter().find(|it| Rc::ptr_eq(&it.storage, storage)) {
                Some(placeholder) => return Outcome::Existing(placeholder.source.clone()),
                None if storage.trace.is_none() => return Outcome::Existing(Source::Captured(storage.clone())),
                None => {}
            }
            let node = storage.node();
            let output = roots.iter().position(|root| Rc::ptr_eq(root, &node)).unwrap_or_else(|| {
                roots.push(node.clone());
                roots.len() - 1
            });
            Outcome::Fresh(output, node.ty.clone())
        };
        let results = returned.iter().map(|it| (outcome(&it.storage), it.window.clone(), it.origin)).collect();
        // Writes to arguments and captured tensors happen whether or not anything is returned from them.
        roots.extend(trace.placeholders.iter().map(|it| it.storage.node()).filter(|node| node.is_lazy()));

        let graph = Subgraph::behind(&roots);
        let program = graph.program(roots.iter().map(|root| graph.index_of(root)).collect());
        let is_input = |node: &Rc<Node>| graph.nodes.get(graph.index_of(node)).is_some_and(|it| Rc::ptr_eq(it, node));
        let inputs = trace.placeholders.iter().filter(|it| is_input(&it.node));
        let inputs = inputs.map(|it| (it.source.clone(), it.node.superseded.get())).collect();
        let compiling = self.0.backend.compile(Rc::new(program));
        let draws = trace.draws;
        compiling.map(|plan| Ok(Traced { plan: plan?, inputs, results, draws, _fixed_arguments: fixed }))
    }
}
