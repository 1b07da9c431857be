//! Gets results out. Each call submits its work at once, so it sees the value at the time of the call.

use std::rc::Rc;

use super::node::Node;
use super::{Element, Runtime, Tensor};
use crate::DType;
use crate::backend::{Fetched, Memory};
use crate::error::{Result, ensure};
use crate::graph::Window;

impl Runtime {
    /// [`Tensor::ready`] for many tensors, with one plan and one wait for the GPU.
    pub fn ready(&self, tensors: &[Tensor]) -> impl Future<Output = Result<()>> + use<> {
        let waiting = self.nodes("ready", tensors).and_then(|nodes| {
            self.evaluate(&nodes, &[])?;
            Ok(self.0.backend.wait(&nodes.iter().filter_map(|node| node.memory()).collect::<Vec<_>>()))
        });
        async move { waiting?.await }
    }

    /// The latest version of each tensor, for a call that needs real values.
    pub(super) fn nodes<'a>(&self, op: &str, tensors: impl IntoIterator<Item = &'a Tensor>) -> Result<Vec<Rc<Node>>> {
        ensure!(
            !self.is_tracing(),
            InvalidArgument,
            "{op}: there are no values inside a compiled function; return the tensor and use it outside"
        );
        tensors.into_iter().map(|tensor| self.check_owns(op, tensor).and_then(|()| Ok(tensor.view(op)?.node))).collect()
    }
}

impl Tensor {
    /// The elements in row-major order, converted as by [`cast`](Self::cast).
    pub fn read<T: Element>(&self) -> impl Future<Output = Result<Vec<T>>> + use<T> {
        let fetching = self.fetch(T::DTYPE);
        async move { Ok(fetching.await?.to_vec().chunks_exact(size_of::<T>()).map(T::from_bytes).collect()) }
    }

    /// The raw bytes, in GGUF layout.
    pub fn read_bytes(&self) -> impl Future<Output = Result<Vec<u8>>> + use<> {
        let fetching = self.fetch(self.dtype());
        async move { Ok(fetching.await?.to_vec()) }
    }

    /// Computes the tensor and reports its errors, with no read-back of data.
    pub fn ready(&self) -> impl Future<Output = Result<()>> + use<> {
        self.runtime.ready(std::slice::from_ref(self))
    }

    /// Submits the tensor's work, unless a trace is recording it.
    pub(crate) fn submit(&self) -> Result<()> {
        let runtime = &self.runtime;
        if runtime.is_tracing() { Ok(()) } else { runtime.evaluate(&runtime.nodes("tensor", [self])?, &[]) }
    }

    /// The elements as `dtype`.
    pub(crate) fn fetch(&self, dtype: DType) -> impl Future<Output = Result<Box<dyn Fetched>>> + use<> {
        let reading =
            self.stored_as("read", dtype).map(|(memory, window)| self.runtime.0.backend.read(&memory, &window));
        async move { reading?.await }
    }

    /// Evaluates the tensor, with a dense copy of it if one is needed, and gives a view of the elements in order.
    pub(super) fn stored_as(&self, op: &'static str, dtype: DType) -> Result<(Memory, Window)> {
        let keeps_bytes = dtype == self.dtype();
        ensure!(
            !keeps_bytes || self.window.keeps_blocks_whole(),
            Unsupported,
            "{op}: this view cuts through the rows of a {dtype} tensor; cast it to f32 first"
        );
        let dense =
            if keeps_bytes && self.window.layout.is_dense() { self.clone() } else { self.converted(op, dtype)? };
        let nodes = self.runtime.nodes(op, [self, &dense])?;
        self.runtime.evaluate(&nodes, &[])?;
        Ok((nodes[1].memory().expect("a target is stored"), dense.window.clone()))
    }
}
