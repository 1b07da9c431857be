//! Compiled functions: traced once for each signature of shapes and types, then replayed.

use std::cell::RefCell;
use std::rc::{Rc, Weak};

use super::node::{Node, State};
use super::storage::Storage;
use super::trace::{Backing, Outcome, Signature, Source, Traced, TracedFunction};
use super::{Runtime, Tensor};
#[cfg(target_arch = "wasm32")]
use crate::backend::webgpu::{ShaderSource, shaders_of};
use crate::backend::{Lru, PlanSummary};
use crate::error::Result;
use crate::graph::{Layout, Type, Window};

/// The least recently used is traced again when it is next met.
const MAX_SIGNATURES: usize = 64;

/// The traces of one function, which the caller passes at each call.
pub struct Replay {
    runtime: Runtime,
    traces: RefCell<Lru<Signature, Rc<Traced>, MAX_SIGNATURES>>,
    latest: RefCell<Weak<Traced>>,
    /// The trace that `prepare` is part of the way through.
    #[cfg(target_arch = "wasm32")]
    preparing: RefCell<Option<(Signature, super::trace::Compiling)>>,
}

/// A function that [`Runtime::compile`] made.
pub struct Compiled<F> {
    replay: Replay,
    function: F,
}

impl Runtime {
    /// Wraps a function so that it is traced once for each signature of shapes and types, and then replayed.
    ///
    /// Captured tensors are live references. Writes to them and to arguments happen at every call.
    pub fn compile<F: Fn(&[Tensor]) -> Result<Vec<Tensor>>>(&self, function: F) -> Compiled<F> {
        Compiled { replay: Replay::new(self), function }
    }
}

impl<F: Fn(&[Tensor]) -> Result<Vec<Tensor>>> Compiled<F> {
    /// Submits the function's work. Results of earlier calls stay valid.
    pub fn call(&self, arguments: &[Tensor]) -> Result<Vec<Tensor>> {
        self.replay.call(arguments, &mut |arguments| (self.function)(arguments))
    }

    /// The plan that the latest call ran, if one has.
    pub fn explain(&self) -> Option<PlanSummary> {
        self.replay.explain()
    }
}

impl Replay {
    /// Starts with no traces.
    pub fn new(runtime: &Runtime) -> Self {
        Self {
            runtime: runtime.clone(),
            traces: RefCell::default(),
            latest: RefCell::default(),
            #[cfg(target_arch = "wasm32")]
            preparing: RefCell::default(),
        }
    }

    /// Submits the work of `function`, which runs only if these arguments have no trace yet.
    pub fn call(&self, arguments: &[Tensor], function: &mut TracedFunction) -> Result<Vec<Tensor>> {
        self.runtime.0.backend.check_usable()?;
        for argument in arguments {
            self.runtime.check_owns("compile", argument)?;
        }
        if self.runtime.is_tracing() || self.runtime.is_recording() {
            return function(arguments);
        }

        // One trace serves every layout of an argument, by way of a dense copy, unless its own storage matters.
        let dense = arguments.iter().map(whole_or_copy).collect::<Result<Vec<_>>>()?;
        let traced = self.traced(signature_apart(&dense), &dense, function)?;
        if !needs_exact_trace(&traced, arguments, &dense) {
            return self.run(&traced, &dense);
        }
        drop(dense);
        let exact = arguments.iter().map(|argument| {
            let first = arguments.iter().position(|other| Rc::ptr_eq(&other.storage, &argument.storage)).unwrap_or(0);
            let captured = traced.inputs.iter().any(|(source, _)| is_captured(source, &argument.storage));
            (
                argument.window.clone(),
                argument.origin,
                if captured { fixed(argument) } else { backing(argument, first) },
            )
        });
        self.run(&self.traced(exact.collect(), arguments, function)?, arguments)
    }

    pub(crate) fn explain(&self) -> Option<PlanSummary> {
        Some(self.latest.borrow().upgrade()?.plan.summary())
    }

    /// Does a slice of the compiling that a call with these whole tensors needs, and tells whether all is done.
    #[cfg(target_arch = "wasm32")]
    pub(crate) fn prepare(&self, arguments: &[Tensor], function: &mut TracedFunction) -> Result<bool> {
        let signature = signature_apart(arguments);
        if self.traces.borrow_mut().get(&signature).is_some() {
            return Ok(true);
        }
        let mut preparing = self.preparing.borrow_mut();
        match preparing.take().filter(|(begun, _)| *begun == signature) {
            None => *preparing = Some((signature.clone(), self.runtime.trace(&signature, arguments, function)?)),
            Some((_, mut compiling)) => match compiling.advance() {
                None => *preparing = Some((signature, compiling)),
                Some(traced) => self.traces.borrow_mut().insert(signature, Rc::new(traced?), 1),
            },
        }
        Ok(false)
    }

    /// The distinct shaders that a call with these whole tensors would run. Nothing is computed or allocated.
    #[cfg(target_arch = "wasm32")]
    pub(crate) fn shaders(&self, arguments: &[Tensor], function: &mut TracedFunction) -> Result<Vec<ShaderSource>> {
        Ok(shaders_of(&*self.traced(signature_apart(arguments), arguments, function)?.plan))
    }

    fn traced(&self, signature: Signature, arguments: &[Tensor], function: &mut TracedFunction) -> Result<Rc<Traced>> {
        if let Some(known) = self.traces.borrow_mut().get(&signature) {
            return Ok(known);
        }
        let traced = Rc::new(self.runtime.trace(&signature, arguments, function)?.finish()?);
        self.traces.borrow_mut().insert(signature, traced.clone(), 1);
        Ok(traced)
    }

    fn run(&self, traced: &Rc<Traced>, arguments: &[Tensor]) -> Result<Vec<Tensor>> {
        self.latest.replace(Rc::downgrade(traced));
        traced.draws.iter().try_for_each(|draws| self.runtime.renew(draws))?;
        let inputs: Vec<_> = traced.inputs.iter().map(|(source, _)| storage_of(source, arguments).node()).collect();
        let written = inputs.iter().zip(&traced.inputs).filter(|(_, (_, writes))| *writes);
        self.runtime.evaluate(&inputs, &written.map(|(node, _)| node.clone()).collect::<Vec<_>>())?;
        let outputs = traced.plan.run(&inputs.iter().filter_map(|node| node.memory()).collect::<Vec<_>>());

        // Results that shared a storage in the trace share one now.
        let mut fresh = vec![None; outputs.len()];
        let results = traced.results.iter().map(|(outcome, window, origin)| {
            let storage = match outcome {
                Outcome::Existing(source) => storage_of(source, arguments),
                Outcome::Fresh(output, ty) => fresh[*output].get_or_insert_with(|| {
                    Storage::new(
                        Node::new(self.runtime.tick(), ty.clone(), State::Stored(outputs[*output].clone())),
                        None,
                    )
                }),
            };
            Tensor::new(&self.runtime, storage.clone(), window.clone(), *origin)
        });
        Ok(results.collect())
    }
}

fn storage_of<'a>(source: &'a Source, arguments: &'a [Tensor]) -> &'a Rc<Storage> {
    match source {
        Source::Argument(index) => &arguments[*index].storage,
        Source::Captured(storage) => storage,
    }
}

/// Blocks, and views larger than a binding, stay as they are: they are weights, too large to copy at each call.
fn whole_or_copy(tensor: &Tensor) -> Result<Tensor> {
    tensor.runtime.storage_in_effect("compile", &tensor.storage)?;
    let is_large = tensor.dtype().file_row_bytes(tensor.len()) > tensor.runtime.info().capabilities.max_binding_bytes;
    if is_large || tensor.dtype().is_quantized() || tensor.is_whole() {
        return Ok(tensor.clone());
    }
    Ok(tensor.copied("compile")?.with_origin(tensor.origin))
}

/// Equal for all whole tensors of a shape, whose axes of size 1 may have any strides.
fn plain_window(tensor: &Tensor) -> Window {
    let mut window = tensor.window.clone();
    if tensor.is_whole() {
        window.layout = Layout::dense(tensor.shape());
    }
    window
}

/// For arguments that share no storage.
fn signature_apart(arguments: &[Tensor]) -> Signature {
    arguments.iter().enumerate().map(|(index, it)| (plain_window(it), it.origin, backing(it, index))).collect()
}

/// The shape that a small, plain value was made in has no bearing on its memory, so it is left out of the signature.
fn backing(tensor: &Tensor, first: usize) -> Backing {
    let ty = tensor.storage.node().ty.clone();
    let is_small = ty.dtype.file_row_bytes(ty.len()) <= tensor.runtime.info().capabilities.max_binding_bytes;
    let flat = is_small && !ty.dtype.is_quantized() && ty.shape.len() != 1;
    Backing::Any { first, ty: if flat { Rc::new(Type::new(&[ty.len()], ty.dtype)) } else { ty } }
}

fn fixed(tensor: &Tensor) -> Backing {
    Backing::Fixed(Rc::as_ptr(&tensor.storage).addr())
}

fn is_captured(source: &Source, storage: &Rc<Storage>) -> bool {
    matches!(source, Source::Captured(captured) if Rc::ptr_eq(captured, storage))
}

/// Whether the function writes to a storage that reaches it by two routes, or by way of a copy; or returns such a copy.
fn needs_exact_trace(traced: &Traced, arguments: &[Tensor], dense: &[Tensor]) -> bool {
    arguments.iter().zip(dense).enumerate().any(|(index, (argument, passed))| {
        let routes = || traced.inputs.iter().filter(|(source, _)| Rc::ptr_eq(storage_of(source, arguments), &argument.storage));
        let is_copy = !Rc::ptr_eq(&argument.storage, &passed.storage);
        let is_returned = |(outcome, ..): &(Outcome, _, _)| matches!(outcome, Outcome::Existing(Source::Argument(it)) if *it == index);
        routes().any(|(_, writes)| *writes) && (is_copy || routes().count() > 1)
            || is_copy && traced.results.iter().any(is_returned)
    })
}
