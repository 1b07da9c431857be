//! How an op declares itself: inputs, constants and params, then its form and result.

use std::rc::Rc;

use super::node::{Node, State, View};
use super::{Runtime, Tensor};
use crate::DType;
use crate::error::{Error, Result, ensure};
use crate::graph::{Form, Grid, Op, Param, Port, Scalar, Shader, Window, check_shape};

pub struct OpBuilder {
    runtime: Runtime,
    op: Op,
    views: Vec<View>,
    /// The first input that was refused, reported when the op is finished.
    refusal: Option<Error>,
}

impl Runtime {
    /// Starts an op. The name appears in errors and labels.
    pub(crate) fn op(&self, name: &'static str) -> OpBuilder {
        let form = Form::Fill(Param::Unsigned(0));
        let op = Op { name, form, ports: Vec::new(), constants: Vec::new(), params: Vec::new(), checks_indices: false };
        OpBuilder { runtime: self.clone(), op, views: Vec::new(), refusal: None }
    }

    pub(super) fn check_owns(&self, op: &str, tensor: &Tensor) -> Result<()> {
        ensure!(tensor.runtime == *self, InvalidArgument, "{op}: a tensor belongs to another runtime");
        Ok(())
    }
}

impl OpBuilder {
    /// An input of any type, loaded as `f32`.
    pub fn input(self, name: &'static str, tensor: &Tensor) -> Self {
        self.input_as(name, tensor, Scalar::Float)
    }

    /// An input loaded as `i32`.
    pub fn int_input(self, name: &'static str, tensor: &Tensor) -> Self {
        self.input_as(name, tensor, Scalar::Int)
    }

    pub fn input_as(mut self, name: &'static str, tensor: &Tensor, scalar: Scalar) -> Self {
        match self.runtime.check_owns(self.op.name, tensor).and_then(|()| tensor.view(self.op.name)) {
            Ok(view) => self.views.push(view),
            Err(refusal) => self.refusal = self.refusal.or(Some(refusal)),
        }
        self.op.ports.push(Port { name, scalar, fusible: true });
        self
    }

    /// An input that the shader tests for with `#if flag`.
    pub fn optional(self, name: &'static str, flag: &'static str, tensor: Option<&Tensor>, scalar: Scalar) -> Self {
        match tensor {
            Some(tensor) => self.input_as(name, tensor, scalar).flag(flag, true),
            None => self,
        }
    }

    /// Says that the kernel reads each element of the last input many times, so it is better computed once.
    pub fn reread(mut self, reread: bool) -> Self {
        if let Some(port) = self.op.ports.last_mut() {
            port.fusible = !reread;
        }
        self
    }

    /// Each value costs a pipeline: use `param` for token counts and positions.
    pub fn constant(mut self, name: &'static str, value: usize) -> Self {
        self.op.constants.push((name, value));
        self
    }

    pub fn flag(self, name: &'static str, set: bool) -> Self {
        self.constant(name, usize::from(set))
    }

    /// A `usize` is a `u32` in the shader.
    pub fn param(mut self, name: &'static str, value: impl Into<Param>) -> Self {
        self.op.params.push((name, value.into()));
        self
    }

    pub fn checks_indices(mut self) -> Self {
        self.op.checks_indices = true;
        self
    }

    /// The inputs must already have the result's shape.
    pub fn elementwise(self, expression: &'static str, shape: &[usize], dtype: DType) -> Result<Tensor> {
        self.finish(Form::Elementwise(expression), shape, dtype)
    }

    pub fn indexed(self, shader: Shader, shape: &[usize], dtype: DType) -> Result<Tensor> {
        self.finish(Form::Indexed(shader), shape, dtype)
    }

    pub fn kernel(self, shader: Shader, grid: Grid, shape: &[usize], dtype: DType) -> Result<Tensor> {
        let groups = if shape.contains(&0) { 0 } else { grid.groups };
        self.finish(Form::Kernel(shader, Grid { groups, ..grid }), shape, dtype)
    }

    /// The type must be f32, f16, bf16, i32 or bool. Other types are made as `i32` and retyped by `words_as`.
    pub fn finish(mut self, form: Form, shape: &[usize], dtype: DType) -> Result<Tensor> {
        let name = self.op.name;
        self.check()?;
        check_shape(name, shape)?;
        ensure!(
            !dtype.is_quantized() && dtype != DType::I64,
            Unsupported,
            "{name} cannot give {dtype}; cast its inputs to f32 or i32"
        );
        let window = Window::dense(shape, dtype);
        let (len, bytes, limit) =
            (window.layout.len(), window.byte_range().end, self.runtime.capabilities().max_binding_bytes);
        ensure!(
            bytes <= limit,
            Unsupported,
            "{name}: a result of shape {shape:?} takes {bytes} bytes, more than this device's binding limit of {limit}; work on slices"
        );
        self.op.form = form;
        let node = Node::new(self.runtime.tick(), dtype, len, State::Pending(Rc::new(self.op), self.views));
        Ok(Tensor::of_node(&self.runtime, node, window))
    }

    /// Stores through the view `target`, in place. `$store_quad` may be used only for quads wholly inside it.
    pub fn write(mut self, shader: Shader, grid: Grid, target: &Tensor) -> Result<()> {
        let (name, runtime) = (self.op.name, self.runtime.clone());
        self.check()?;
        runtime.check_owns(name, target)?;
        ensure!(
            !target.detached,
            InvalidArgument,
            "{name}: the target comes from a reshape that had to copy, so the write would not reach its base; write to the base, or clone it"
        );
        ensure!(
            !target.window.layout.repeats(),
            InvalidArgument,
            "{name}: the target is a broadcast view; clone it first"
        );
        let old = target.view(name)?;
        // Threads would race if one loaded what another stores, so such inputs are copied first.
        for view in self.views.iter_mut().filter(|view| Rc::ptr_eq(&view.node, &old.node)) {
            let overlapping = Tensor::of_node(&runtime, view.node.clone(), view.window.clone());
            *view = overlapping.copied(name)?.view(name)?;
        }

        old.node.superseded.set(true);
        let (dtype, len) = (old.node.dtype, old.node.len);
        self.op.form = Form::Write(shader, grid);
        self.op.ports.insert(0, Port { name: "target", scalar: Scalar::of(target.dtype()), fusible: false });
        self.views.insert(0, old);
        let node = Node::new(runtime.tick(), dtype, len, State::Pending(Rc::new(self.op), self.views));
        let storage = runtime.storage_in_effect(name, &target.storage)?;
        storage.version().ok_or_else(|| target.too_large(name))?.replace(node);
        Ok(())
    }

    fn check(&mut self) -> Result<()> {
        self.runtime.0.gpu.check_usable()?;
        self.refusal.take().map_or(Ok(()), Err)
    }
}
