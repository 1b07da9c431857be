//! How a kernel is declared: inputs, constants and params, then its form and result.

use std::rc::Rc;

use super::{Lowering, View};
use crate::DType;
use crate::backend::webgpu::compile::{Form, Grid, Kernel, Param, Port, Scalar, Value};
use crate::backend::webgpu::shader_file::Shader;
use crate::error::{Result, ensure};
use crate::graph::{Number, Window, check_shape};

pub(super) struct Builder {
    lowering: Rc<Lowering>,
    kernel: Kernel,
    inputs: Vec<View>,
}

impl Lowering {
    pub(super) fn kernel(self: &Rc<Self>) -> Builder {
        let (name, form) = (self.name.get(), Form::Fill(Number::ZERO));
        let kernel =
            Kernel { name, form, ports: Vec::new(), constants: Vec::new(), params: Vec::new(), checks_indices: false };
        Builder { lowering: self.clone(), kernel, inputs: Vec::new() }
    }

    /// Adds a value that no kernel computes.
    pub(super) fn given(&self, whole: &Window) -> usize {
        let (dtype, len) = match whole.dtype.is_quantized() {
            true => (DType::I32, whole.byte_range().end as usize / 4),
            false => (whole.dtype, whole.layout.len()),
        };
        self.push(Value { kernel: None, reads: Vec::new(), dtype, len })
    }

    /// A small `i32` vector that is known now. Equal ones share a buffer.
    pub(super) fn table(self: &Rc<Self>, words: Vec<i32>) -> View {
        let window = Window::dense(&[words.len()], DType::I32);
        let known = self.graph.borrow().tables.iter().find(|(_, known)| *known == words).map(|&(value, _)| value);
        let value = known.unwrap_or_else(|| {
            let value = self.given(&window);
            self.graph.borrow_mut().tables.push((value, words));
            value
        });
        self.view_of(value, window)
    }

    fn push(&self, value: Value) -> usize {
        let values = &mut self.graph.borrow_mut().values;
        values.push(value);
        values.len() - 1
    }
}

impl View {
    /// Starts a kernel of the op being lowered.
    pub fn kernel(&self) -> Builder {
        self.lowering.kernel()
    }
}

impl Builder {
    /// For a pass that a profile should tell apart from the op's main one.
    pub fn named(mut self, name: &'static str) -> Self {
        self.kernel.name = name;
        self
    }

    /// An input of any type, loaded as `f32`.
    pub fn input(self, name: &'static str, view: &View) -> Self {
        self.input_as(name, view, Scalar::Float)
    }

    /// An input loaded as `i32`. An `i64` saturates.
    pub fn int_input(self, name: &'static str, view: &View) -> Self {
        self.input_as(name, view, Scalar::Int)
    }

    pub fn input_as(mut self, name: &'static str, view: &View, scalar: Scalar) -> Self {
        self.inputs.push(view.clone());
        self.kernel.ports.push(Port { name, scalar, fusible: true });
        self
    }

    /// An input that the shader tests for with `#if flag`.
    pub fn optional(self, name: &'static str, flag: &'static str, view: Option<&View>, scalar: Scalar) -> Self {
        match view {
            Some(view) => self.input_as(name, view, scalar).flag(flag, true),
            None => self.flag(flag, false),
        }
    }

    /// Says that the kernel reads each element of the last input many times, so it is better computed once.
    pub fn reread(mut self, reread: bool) -> Self {
        if let Some(port) = self.kernel.ports.last_mut() {
            port.fusible = !reread;
        }
        self
    }

    /// Each value costs a pipeline: use `param` for token counts and positions.
    pub fn constant(mut self, name: &'static str, value: usize) -> Self {
        self.kernel.constants.push((name, value));
        self
    }

    pub fn flag(self, name: &'static str, set: bool) -> Self {
        self.constant(name, usize::from(set))
    }

    /// A `usize` is a `u32` in the shader.
    pub fn param(mut self, name: &'static str, value: impl Into<Param>) -> Self {
        self.kernel.params.push((name, value.into()));
        self
    }

    pub fn checks_indices(mut self, checks: bool) -> Self {
        self.kernel.checks_indices = checks;
        self
    }

    pub fn indexed(self, shader: &'static Shader, shape: &[usize], dtype: DType) -> Result<View> {
        self.finish(Form::Indexed(shader), shape, dtype)
    }

    pub fn launch(self, shader: &'static Shader, grid: Grid, shape: &[usize], dtype: DType) -> Result<View> {
        let groups = if shape.contains(&0) { 0 } else { grid.groups };
        self.finish(Form::Launch(shader, Grid { groups, ..grid }), shape, dtype)
    }

    /// The type must be a plain one. Blocks are made as `i32`, and retyped by `words_as`.
    pub fn finish(mut self, form: Form, shape: &[usize], dtype: DType) -> Result<View> {
        let (name, limit) = (self.lowering.name.get(), self.lowering.target.capabilities.max_binding_bytes);
        let reads = self.inputs.iter().map(View::read).collect::<Result<_>>()?;
        check_shape(name, shape)?;
        let window = Window::dense(shape, dtype);
        let (len, bytes) = (window.layout.len(), window.byte_range().end);
        ensure!(
            bytes <= limit,
            Unsupported,
            "{name}: a result of shape {shape:?} takes {bytes} bytes, more than this device's binding limit of {limit}; work on slices"
        );
        self.kernel.form = form;
        let value = self.lowering.push(Value { kernel: Some(self.kernel), reads, dtype, len });
        Ok(self.lowering.view_of(value, window))
    }

    /// Stores through the view `target`, in place: blocks as words. `$store4` may be used only wholly inside it.
    pub fn write(self, shader: &'static Shader, grid: Grid, target: &View) -> Result<()> {
        self.finish_write(Form::Write(shader, grid), target)
    }

    pub fn finish_write(mut self, form: Form, target: &View) -> Result<()> {
        let old = if target.dtype().is_quantized() { target.words()?.read()? } else { target.read()? };
        let mut reads = vec![old];
        for input in &self.inputs {
            let read = input.read()?;
            // Threads would race if one loaded what another stores, so such inputs are copied first.
            reads.push(if read.value == reads[0].value { input.copy()?.read()? } else { read });
        }
        self.kernel.form = form;
        self.kernel.ports.insert(0, Port { name: "target", scalar: Scalar::of(reads[0].window.dtype), fusible: false });
        let Value { dtype, len, .. } = self.lowering.graph.borrow().values[reads[0].value];
        target.supersede(self.lowering.push(Value { kernel: Some(self.kernel), reads, dtype, len }))
    }
}
