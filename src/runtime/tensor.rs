//! The tensor handle.

use std::rc::Rc;

use super::Runtime;
use super::node::{Node, View};
use super::storage::Storage;
use crate::DType;
use crate::error::Result;
use crate::graph::Window;

/// A view of values on the GPU, which may not have been computed yet. Clones are handles to the same storage.
///
/// Ops check their arguments at once and run when a result is needed, as if in program order.
#[derive(Clone)]
pub struct Tensor {
    pub(super) runtime: Runtime,
    pub(super) storage: Rc<Storage>,
    pub(crate) window: Window,
    pub(super) origin: Origin,
    /// Names the entry of the tape that made its storage, while a gradient is being taken.
    pub(super) mark: Option<u64>,
}

/// Where a tensor comes from, in so far as that changes what it does. Its views inherit this.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Origin {
    Ordinary,
    /// A reshape that had to copy, so that a write would not reach the base.
    CopyingReshape,
    /// A plain number, which has less say in the type of a result than a tensor has.
    Number,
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
        self.window.layout.width()
    }

    /// The axes before the last `count`.
    pub(crate) fn outer_shape(&self, count: usize) -> &[usize] {
        self.window.layout.outer_shape(count)
    }

    /// The count of rows of the last axis.
    pub(crate) fn row_count(&self) -> usize {
        self.window.layout.row_count()
    }

    pub(super) fn whole(runtime: &Runtime, storage: Rc<Storage>) -> Self {
        let ty = storage.node().ty.clone();
        Self {
            runtime: runtime.clone(),
            storage,
            window: Window::dense(&ty.shape, ty.dtype),
            origin: Origin::Ordinary,
            mark: None,
        }
    }

    /// Whether it is all of its storage, in order.
    pub(crate) fn is_whole(&self) -> bool {
        self.window.layout.is_whole(self.storage.node().ty.len())
    }

    pub(super) fn of_node(runtime: &Runtime, node: Rc<Node>) -> Self {
        Self::whole(runtime, Storage::new(node, runtime.trace_id()))
    }

    /// The latest version of the storage, as an input of `op`.
    pub(super) fn view(&self, op: &str) -> Result<View> {
        Ok(View { node: self.runtime.storage_in_effect(op, &self.storage)?.node(), window: self.window.clone() })
    }

    /// Whether it stands for a plain number, as one from [`Runtime::number`] does.
    pub(crate) fn is_number(&self) -> bool {
        self.origin == Origin::Number
    }

    pub(crate) fn into_number(self) -> Self {
        Self { origin: Origin::Number, ..self }
    }
}

impl std::fmt::Debug for Tensor {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(formatter, "Tensor({} {:?})", self.dtype(), self.shape())
    }
}
