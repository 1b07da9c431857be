//! Compiled functions: traced once for each signature of shapes and types, then replayed.

use std::cell::RefCell;
use std::rc::Rc;

use super::node::{Node, State};
use super::storage::Storage;
use super::trace::{Backing, Signature, Source, Traced, TracedFunction};
use super::{Runtime, Tensor};
use crate::error::{Result, ensure};
use crate::gpu::Lru;
use crate::graph::Window;

const MAX_SIGNATURES: usize = 64;

/// The traces of one function, which the caller passes at each call.
pub struct Replay {
    runtime: Runtime,
    traces: RefCell<Lru<Signature, Rc<Traced>, MAX_SIGNATURES>>,
    /// The trace that `prepare` is part of the way through.
    #[cfg(target_arch = "wasm32")]
    preparing: RefCell<Option<(Signature, super::trace::Compiling)>>,
}

/// What it takes to make a pipeline.
#[cfg(target_arch = "wasm32")]
pub(crate) struct ShaderSource {
    pub label: String,
    pub code: Rc<str>,
    pub layout: Vec<wgpu::BindGroupLayoutEntry>,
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
}

impl Replay {
    /// Starts with no traces.
    pub fn new(runtime: &Runtime) -> Self {
        Self {
            runtime: runtime.clone(),
            traces: RefCell::default(),
            #[cfg(target_arch = "wasm32")]
            preparing: RefCell::default(),
        }
    }

    /// Submits the work of `function`, which runs only if these arguments have no trace yet.
    pub fn call(&self, arguments: &[Tensor], function: &mut TracedFunction) -> Result<Vec<Tensor>> {
        self.runtime.0.gpu.check_usable()?;
        for argument in arguments {
            self.runtime.check_owns("compile", argument)?;
        }
        if self.runtime.is_tracing() {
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
            (argument.window.clone(), if captured { fixed(argument) } else { backing(argument, first) })
        });
        self.run(&*self.traced(exact.collect(), arguments, function)?, arguments)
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
        let mut shaders: Vec<ShaderSource> = Vec::new();
        for step in &self.traced(signature_apart(arguments), arguments, function)?.executable.plan.steps {
            if !shaders.iter().any(|known| known.code == step.shader) {
                let layout = crate::gpu::layout_entries(step);
                shaders.push(ShaderSource { label: step.label.clone(), code: step.shader.clone(), layout });
            }
        }
        Ok(shaders)
    }

    fn traced(&self, signature: Signature, arguments: &[Tensor], function: &mut TracedFunction) -> Result<Rc<Traced>> {
        if let Some(known) = self.traces.borrow_mut().get(&signature) {
            return Ok(known);
        }
        let traced = Rc::new(self.runtime.trace(&signature, arguments, function)?.finish()?);
        self.traces.borrow_mut().insert(signature, traced.clone(), 1);
        Ok(traced)
    }

    fn run(&self, traced: &Traced, arguments: &[Tensor]) -> Result<Vec<Tensor>> {
        let (mut inputs, mut written) = (Vec::with_capacity(traced.inputs.len()), Vec::new());
        for (source, writes) in &traced.inputs {
            let node = match source {
                Source::Argument(index) => {
                    ensure!(
                        !(*writes && arguments[*index].detached),
                        InvalidArgument,
                        "compile: argument {index} is written to, but comes from a reshape that had to copy"
                    );
                    arguments[*index].storage.node()
                }
                Source::Captured(storage) => storage.node(),
                Source::Fresh(..) => None,
            };
            written.extend(node.clone().filter(|_| *writes));
            inputs.extend(node);
        }
        self.runtime.evaluate(&inputs, &written)?;
        let mut slots: Vec<_> = inputs.iter().filter_map(|node| node.allocation()).collect();
        slots.extend(self.runtime.0.gpu.run(&traced.executable, &slots));

        // Results that shared a storage in the trace share one now.
        let mut fresh = vec![None; slots.len() - inputs.len()];
        let results = traced.results.iter().map(|(source, window)| {
            let storage = match *source {
                Source::Argument(index) => &arguments[index].storage,
                Source::Captured(ref storage) => storage,
                Source::Fresh(slot, dtype, len) => fresh[slot - inputs.len()].get_or_insert_with(|| {
                    Storage::whole(Node::new(self.runtime.tick(), dtype, len, State::Stored(slots[slot].clone())), None)
                }),
            };
            Tensor::over(&self.runtime, storage.clone(), window.clone())
        });
        Ok(results.collect())
    }
}

fn is_whole(tensor: &Tensor) -> bool {
    let bytes = tensor.storage.node().map(|node| node.dtype.file_row_bytes(node.len));
    tensor.window.layout.is_dense() && Some(tensor.window.byte_range()) == bytes.map(|end| 0..end)
}

/// Segments and block types stay as they are: they are weights, too large to copy at each call.
fn whole_or_copy(tensor: &Tensor) -> Result<Tensor> {
    tensor.runtime.storage_in_effect("compile", &tensor.storage)?;
    let stays = tensor.is_segmented() || tensor.dtype().is_quantized() || is_whole(tensor);
    if stays { Ok(tensor.clone()) } else { tensor.copied("compile") }
}

/// Equal for all whole tensors of a shape, whose axes of size 1 may have any strides.
fn plain_window(tensor: &Tensor) -> Window {
    let mut window = tensor.window.clone();
    if is_whole(tensor) {
        window.layout = crate::graph::Layout::dense(tensor.shape());
    }
    window
}

/// For arguments that share no storage.
fn signature_apart(arguments: &[Tensor]) -> Signature {
    arguments.iter().enumerate().map(|(index, it)| (plain_window(it), backing(it, index))).collect()
}

fn backing(tensor: &Tensor, first: usize) -> Backing {
    tensor.storage.node().map_or_else(|| fixed(tensor), |node| Backing::Any { first, dtype: node.dtype, len: node.len })
}

fn fixed(tensor: &Tensor) -> Backing {
    Backing::Fixed(Rc::as_ptr(&tensor.storage).addr())
}

fn is_captured(source: &Source, storage: &Rc<Storage>) -> bool {
    matches!(source, Source::Captured(captured) if Rc::ptr_eq(captured, storage))
}

/// Whether the function writes to or returns an argument that was copied, or writes to a storage that reaches it by
/// two routes.
fn needs_exact_trace(traced: &Traced, arguments: &[Tensor], dense: &[Tensor]) -> bool {
    arguments.iter().zip(dense).enumerate().any(|(index, (argument, passed))| {
        let routes = traced.inputs.iter().filter(|(source, _)| match source {
            Source::Argument(other) => Rc::ptr_eq(&arguments[*other].storage, &argument.storage),
            _ => is_captured(source, &argument.storage),
        });
        let copied = !Rc::ptr_eq(&argument.storage, &passed.storage);
        let is_this = |source: &Source| matches!(source, Source::Argument(it) if *it == index);
        routes.filter(|(_, writes)| *writes).any(|(source, _)| copied || !is_this(source))
            || copied && traced.results.iter().any(|(source, _)| is_this(source))
    })
}
