//! Records a function once, against stand-ins for its arguments and for the tensors that it captures.

use std::collections::HashMap;
use std::rc::Rc;

use super::evaluate::Subgraph;
use super::node::{Node, State};
use super::storage::Storage;
use super::{Runtime, Tensor};
use crate::DType;
use crate::compile::{Sliced, compile};
use crate::error::{Result, ensure, error};
use crate::gpu::Executable;
use crate::graph::Window;

pub type TracedFunction<'a> = dyn FnMut(&[Tensor]) -> Result<Vec<Tensor>> + 'a;

/// Where a call finds a storage.
#[derive(Clone)]
pub enum Source {
    Argument(usize),
    Captured(Rc<Storage>),
    /// A slot that the plan allocates, with its element type and count.
    Fresh(usize, DType, usize),
}

/// What a trace assumes of an argument's storage.
#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Backing {
    /// Any storage of this many elements, shared with argument `first` and with no captured tensor.
    Any { first: usize, dtype: DType, len: usize },
    /// This very storage, by address. The trace holds it, so the address is not reused.
    Fixed(usize),
}

pub type Signature = Vec<(Window, Backing)>;

struct StandIn {
    source: Source,
    placeholder: Rc<Node>,
    storage: Rc<Storage>,
}

pub struct Trace {
    id: u64,
    stand_ins: Vec<StandIn>,
    /// Indices into `stand_ins`, by the address of the captured storage.
    captured: HashMap<*const Storage, usize>,
}

impl Trace {
    fn add(&mut self, runtime: &Runtime, source: Source, dtype: DType, len: usize) -> Rc<Storage> {
        let placeholder = Node::new(runtime.tick(), dtype, len, State::Placeholder);
        let storage = Storage::whole(placeholder.clone(), Some(self.id));
        self.stand_ins.push(StandIn { source, placeholder, storage: storage.clone() });
        storage
    }
}

pub struct Traced {
    pub executable: Executable,
    /// The plan's input slots, each with whether the plan writes to it.
    pub inputs: Vec<(Source, bool)>,
    pub results: Vec<(Source, Window)>,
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

    /// The storage that ops should use for a handle's: inside a trace, a stand-in for one made outside it.
    pub(super) fn storage_in_effect(&self, op: &str, storage: &Rc<Storage>) -> Result<Rc<Storage>> {
        ensure!(
            storage.trace.is_none() || storage.trace == self.trace_id(),
            Disposed,
            "{op}: a tensor made inside a compiled function ended with its trace; return it from the function"
        );
        let mut trace = self.0.trace.borrow_mut();
        let (Some(trace), None, Some(node)) = (trace.as_mut(), storage.trace, storage.node()) else {
            return Ok(storage.clone());
        };
        if let Some(&index) = trace.captured.get(&Rc::as_ptr(storage)) {
            return Ok(trace.stand_ins[index].storage.clone());
        }
        trace.captured.insert(Rc::as_ptr(storage), trace.stand_ins.len());
        Ok(trace.add(self, Source::Captured(storage.clone()), node.dtype, node.len))
    }

    /// Runs the function, and gives the work of compiling what it did.
    pub(super) fn trace(
        &self,
        signature: &Signature,
        arguments: &[Tensor],
        function: &mut TracedFunction,
    ) -> Result<Compiling> {
        let mut trace = Trace { id: self.tick(), stand_ins: Vec::new(), captured: HashMap::new() };
        let (mut stand_ins, mut fixed): (Vec<Tensor>, _) = (Vec::new(), Vec::new());
        for (index, ((window, backing), argument)) in signature.iter().zip(arguments).enumerate() {
            let storage = match *backing {
                Backing::Any { first, .. } if first < index => stand_ins[first].storage.clone(),
                Backing::Any { dtype, len, .. } => trace.add(self, Source::Argument(index), dtype, len),
                Backing::Fixed(_) => {
                    fixed.push(argument.storage.clone());
                    argument.storage.clone()
                }
            };
            stand_ins.push(Tensor::over(self, storage, window.clone()));
        }

        let id = trace.id;
        self.0.trace.replace(Some(trace));
        let returned = function(&stand_ins);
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
        self.plan_trace(&trace, &returned, fixed)
    }

    fn plan_trace(&self, trace: &Trace, returned: &[Tensor], fixed: Vec<Rc<Storage>>) -> Result<Compiling> {
        let existing = |tensor: &Tensor| match tensor.storage.trace {
            None => Some(Source::Captured(tensor.storage.clone())),
            Some(_) => {
                trace.stand_ins.iter().find(|it| Rc::ptr_eq(&it.storage, &tensor.storage)).map(|it| it.source.clone())
            }
        };
        let mut roots = Vec::new();
        for tensor in returned.iter().filter(|tensor| existing(tensor).is_none()) {
            roots.push(tensor.storage.node().ok_or_else(|| tensor.too_large("compile"))?);
        }
        // Writes to arguments and captured tensors happen whether or not anything is returned from them.
        roots.extend(trace.stand_ins.iter().filter_map(|it| it.storage.node()).filter(|node| node.is_pending()));

        let graph = Subgraph::behind(&roots);
        let program = graph.program(roots.iter().map(|root| graph.index_of(root)).collect());
        let is_input = |node: &Rc<Node>| graph.nodes.get(graph.index_of(node)).is_some_and(|it| Rc::ptr_eq(it, node));
        let inputs = trace.stand_ins.iter().filter(|it| is_input(&it.placeholder));
        let inputs = inputs.map(|it| (it.source.clone(), it.placeholder.superseded.get())).collect();
        let results: Vec<_> = returned.iter().map(|it| (existing(it), it.window.clone())).collect();
        let (capabilities, passes) = (*self.capabilities(), self.0.passes);
        Ok(Sliced::new(async move {
            let plan = compile(&program, &capabilities, passes).await?;
            let outputs = program.outputs.iter().map(|&output| &program.values[output]);
            let mut fresh = outputs.zip(&plan.output_slots).map(|(it, &slot)| Source::Fresh(slot, it.dtype, it.len));
            let results =
                results.into_iter().filter_map(|(known, window)| Some((known.or_else(|| fresh.next())?, window)));
            Ok(Traced {
                inputs,
                results: results.collect(),
                executable: Executable::new(plan),
                _fixed_arguments: fixed,
            })
        }))
    }
}
