//! The tensor handle.

use std::rc::Rc;

use super::Runtime;
use super::node::{Node, State, View};
use super::storage::Storage;
use crate::DType;
use crate::error::{Result, error};
use crate::graph::{Op, Window};

/// A view of values on the GPU, or of a recipe for them. Clones are handles to the same storage.
///
/// Ops check their arguments at once and run when a result is needed, as if in program order.
#[derive(Clone)]
pub struct Tensor {
    pub(super) runtime: Runtime,
    pub(super) storage: Rc<Storage>,
    pub(crate) window: Window,
    /// Whether it comes from a reshape that had to copy, so that a write would not reach the base.
    pub(super) detached: bool,
}

impl Tensor {
    /// The size of each axis, outermost first.
    pub fn shape(&self) -> &[usize] {
        &self.window.layout.shape
    }

    /// The type of the elements.
    pub fn dtype(&self) -> DType {
        self.window.dtype
    }

    /// The count of axes.
    pub fn rank(&self) -> usize {
        self.shape().len()
    }

    /// The count of elements.
    pub fn len(&self) -> usize {
        self.window.layout.len()
    }

    /// Whether some axis has size 0.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The runtime that it belongs to.
    pub fn runtime(&self) -> &Runtime {
        &self.runtime
    }

    /// The size of the last axis; 1 for a scalar.
    pub(crate) fn width(&self) -> usize {
        self.shape().last().copied().unwrap_or(1)
    }

    /// The axes before the last `count`.
    pub(crate) fn outer_shape(&self, count: usize) -> &[usize] {
        &self.shape()[..self.rank().saturating_sub(count)]
    }

    /// The count of rows of the last axis.
    pub(crate) fn row_count(&self) -> usize {
        self.outer_shape(1).iter().product()
    }

    pub(super) fn over(runtime: &Runtime, storage: Rc<Storage>, window: Window) -> Self {
        Self { runtime: runtime.clone(), storage, window, detached: false }
    }

    pub(super) fn of_node(runtime: &Runtime, node: Rc<Node>, window: Window) -> Self {
        Self::over(runtime, Storage::whole(node, runtime.trace_id()), window)
    }

    /// The latest version of the storage, as an input of `op`.
    pub(super) fn view(&self, op: &str) -> Result<View> {
        let node = self.runtime.storage_in_effect(op, &self.storage)?.node().ok_or_else(|| self.too_large(op))?;
        Ok(View { node, window: self.window.clone() })
    }

    pub(super) fn too_large(&self, op: &str) -> crate::Error {
        error!(
            Unsupported,
            "{op}: a {} tensor of shape {:?} is larger than this device's binding limit of {} bytes; use slices of its rows",
            self.dtype(),
            self.shape(),
            self.runtime.capabilities().max_binding_bytes
        )
    }

    /// Whether it stands for a plain number, from [`Runtime::number`].
    pub(crate) fn is_number(&self) -> bool {
        self.storage
            .node()
            .is_some_and(|node| matches!(&*node.state.borrow(), State::Pending(op, _) if op.name == "number"))
    }

    /// If this is the whole, unevaluated result of the op `name`: that op and its inputs, for a kernel to absorb.
    pub(crate) fn pending_result_of(&self, name: &str) -> Option<(Rc<Op>, Vec<Tensor>)> {
        let View { node, window } = self.view(name).ok().filter(|_| self.runtime.0.passes.fusion)?;
        let State::Pending(op, views) = &*node.state.borrow() else { return None };
        let intact = views.iter().all(|view| !view.node.superseded.get());
        (op.name == name && intact && window.dtype == node.dtype && window.layout.is_whole(node.len)).then(|| {
            let inputs = views.iter().map(|view| Self::of_node(&self.runtime, view.node.clone(), view.window.clone()));
            (op.clone(), inputs.collect())
        })
    }
}

impl std::fmt::Debug for Tensor {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(formatter, "Tensor({} {:?})", self.dtype(), self.shape())
    }
}
