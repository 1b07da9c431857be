//! Adds a primitive to the lazy graph.

use std::rc::Rc;

use super::node::{Node, State, View};
use super::{Runtime, Tensor};
use crate::DType;
use crate::error::{Result, ensure};
use crate::graph::{Layout, Op, Primitive, Type, check_shape};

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
        let op = Rc::new(Op { name, primitive });
        let node = self.lazy_node(op.clone(), views, Rc::new(Type::new(shape, dtype)))?;
        Ok(self.tracked(&op, inputs, Tensor::of_node(self, node)))
    }

    pub(super) fn check_owns(&self, op: &str, tensor: &Tensor) -> Result<()> {
        ensure!(tensor.runtime == *self, InvalidArgument, "{op}: a tensor belongs to another runtime");
        Ok(())
    }

    fn views(&self, op: &str, inputs: &[&Tensor]) -> Result<Vec<View>> {
        self.0.backend.check_usable()?;
        inputs.iter().map(|input| self.check_owns(op, input).and_then(|()| input.view(op))).collect()
    }

    fn lazy_node(&self, op: Rc<Op>, views: Vec<View>, ty: Rc<Type>) -> Result<Rc<Node>> {
        let inputs: Vec<_> = views.iter().map(|view| (&*view.node.ty, &view.window)).collect();
        self.0.backend.supports(&op, &inputs, &ty)?;
        Ok(Node::new(self.tick(), ty, State::Lazy(op, views)))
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
            !self.runtime.is_recording(),
            InvalidArgument,
            "{name}: a write in place has no gradient, so it cannot be inside grad; use sliceScatter, scatter or where, or write outside"
        );
        self.store(Rc::new(Op { name, primitive }), others)?;
        Ok(self.clone())
    }

    /// Updates a statistic, which no gradient concerns, even inside `grad`.
    pub(crate) fn update(&self, name: &'static str, source: &Tensor) -> Result<()> {
        self.store(Rc::new(Op { name, primitive: Primitive::Write }), &[source])
    }

    /// This new tensor, of which no one else has a handle, once `source` has replaced a view of it.
    pub(crate) fn with_part(self, name: &'static str, part: Layout, source: &Tensor) -> Result<Self> {
        let (op, target) = (Rc::new(Op { name, primitive: Primitive::Write }), self.with_layout(part));
        target.store(op.clone(), &[source])?;
        // To the tape, it is a function of the whole, the source, and a view that only says where.
        Ok(target.runtime.tracked(&op, &[&self.clone(), source, &target.untracked()], self))
    }

    fn store(&self, op: Rc<Op>, others: &[&Tensor]) -> Result<()> {
        let name = op.name;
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
        let node = self.runtime.lazy_node(op, views, old.ty.clone())?;
        old.superseded.set(true);
        self.runtime.storage_in_effect(name, &self.storage)?.version.replace(node);
        Ok(())
    }
}
