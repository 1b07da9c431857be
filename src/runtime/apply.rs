//! Adds a primitive to the lazy graph.

use std::rc::Rc;

use super::node::{Node, State, View};
use super::{Runtime, Tensor};
use crate::DType;
use crate::error::{Result, ensure};
use crate::graph::{Op, Primitive, Type, check_shape};

impl Runtime {
    /// A new tensor. `name` is that of the public op.
    pub(crate) fn apply(
        &self,
        name: &'static str,
        primitive: Primitive,
        inputs: &[&Tensor],
        shape: &[usize],
        dtype: DType,
    ) -> Result<Tensor> {
        let views = self.views(name, inputs)?;
        check_shape(name, shape)?;
        let node = self.lazy_node(Op { name, primitive }, views, Rc::new(Type::new(shape, dtype)))?;
        Ok(Tensor::of_node(self, node))
    }

    pub(super) fn check_owns(&self, op: &str, tensor: &Tensor) -> Result<()> {
        ensure!(tensor.runtime == *self, InvalidArgument, "{op}: a tensor belongs to another runtime");
        Ok(())
    }

    fn views(&self, op: &str, inputs: &[&Tensor]) -> Result<Vec<View>> {
        self.0.backend.check_usable()?;
        inputs.iter().map(|input| self.check_owns(op, input).and_then(|()| input.view(op))).collect()
    }

    fn lazy_node(&self, op: Op, views: Vec<View>, ty: Rc<Type>) -> Result<Rc<Node>> {
        let inputs: Vec<_> = views.iter().map(|view| (&*view.node.ty, &view.window)).collect();
        self.0.backend.supports(&op, &inputs, &ty)?;
        Ok(Node::new(self.tick(), ty, State::Lazy(Rc::new(op), views)))
    }
}

impl Tensor {
    /// A dense copy as any type.
    pub(crate) fn converted(&self, op: &'static str, dtype: DType) -> Result<Self> {
        self.runtime.apply(op, Primitive::Cast, &[self], self.shape(), dtype)
    }

    /// A dense copy of the same type. A view that cuts through rows of blocks has no such copy, and gives `f32`.
    pub(crate) fn copied(&self, op: &'static str) -> Result<Self> {
        self.converted(op, if self.window.keeps_blocks_whole() { self.dtype() } else { DType::F32 })
    }

    /// Applies a primitive that stores into this view, and gives this handle.
    pub(crate) fn write(&self, name: &'static str, primitive: Primitive, others: &[&Tensor]) -> Result<Self> {
        ensure!(
            self.origin != super::Origin::CopyingReshape,
            InvalidArgument,
            "{name}: the target comes from a reshape that had to copy, so the write would not reach its base; write to the base, or clone it"
        );
        ensure!(
            !self.window.layout.repeats(),
            InvalidArgument,
            "{name}: the target is a broadcast view; clone it first"
        );
        let views = self.runtime.views(name, &[&[self], others].concat())?;
        let old = views[0].node.clone();
        let node = self.runtime.lazy_node(Op { name, primitive }, views, old.ty.clone())?;
        old.superseded.set(true);
        self.runtime.storage_in_effect(name, &self.storage)?.version.replace(node);
        Ok(self.clone())
    }
}
