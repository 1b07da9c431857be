//! The tensor handle.

use std::rc::Rc;

use super::Runtime;
use super::node::{Node, View};
use super::storage::Storage;
use crate::DType;
use crate::error::Result;
use crate::graph::{Layout, Window};

/// A view of values on the GPU, which may not have been computed yet. Clones are handles to the same storage.
///
/// Ops check their arguments at once and run when a result is needed, as if in program order.
#[derive(Clone)]
pub struct Tensor(Rc<Handle>);

/// Behind a pointer, since ops copy, return and drop tensors all the time, and that code is much of the download.
#[doc(hidden)]
#[derive(Clone)]
pub struct Handle {
    pub(super) runtime: Runtime,
    pub(super) storage: Rc<Storage>,
    pub(crate) window: Window,
    pub(super) origin: Origin,
    /// Names the entry of the tape that made its storage, while a gradient is being taken.
    pub(super) mark: Option<u64>,
}

#[doc(hidden)]
impl std::ops::Deref for Tensor {
    type Target = Handle;

    fn deref(&self) -> &Handle {
        &self.0
    }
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

    pub(super) fn new(runtime: &Runtime, storage: Rc<Storage>, window: Window, origin: Origin) -> Self {
        Self(Rc::new(Handle { runtime: runtime.clone(), storage, window, origin, mark: None }))
    }

    pub(super) fn whole(runtime: &Runtime, storage: Rc<Storage>) -> Self {
        let ty = storage.node().ty.clone();
        Self::new(runtime, storage, Window::dense(&ty.shape, ty.dtype), Origin::Ordinary)
    }

    /// Any other view of the same storage. The caller keeps it within bounds.
    pub(crate) fn with_layout(&self, layout: Layout) -> Self {
        let (runtime, storage) = (self.runtime.clone(), self.storage.clone());
        Self(Rc::new(Handle { runtime, storage, window: Window { layout, ..self.window }, ..*self.0 }))
    }

    pub(super) fn with_origin(mut self, origin: Origin) -> Self {
        Rc::make_mut(&mut self.0).origin = origin;
        self
    }

    pub(super) fn with_mark(mut self, mark: Option<u64>) -> Self {
        Rc::make_mut(&mut self.0).mark = mark;
        self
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
        self.with_origin(Origin::Number)
    }
}

impl std::fmt::Debug for Tensor {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(formatter, "Tensor({} {:?})", self.dtype(), self.shape())
    }
}
