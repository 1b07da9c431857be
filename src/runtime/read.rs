//! Gets results out. Each call submits its work at once, so it sees the value at the time of the call.

use std::ops::Range;
use std::rc::Rc;

use super::node::Node;
use super::{Element, Runtime, Tensor};
use crate::DType;
use crate::error::{Result, ensure};
use crate::gpu::{Allocation, Readback};

impl Runtime {
    /// [`Tensor::ready`] for many tensors, with one plan and one wait for the GPU.
    pub fn ready(&self, tensors: &[Tensor]) -> impl Future<Output = Result<()>> + use<> {
        let start = || {
            let mut nodes = Vec::new();
            for tensor in tensors {
                self.check_owns("ready", tensor)?;
                nodes.extend(tensor.nodes("ready")?);
            }
            self.evaluate(&nodes, &[])?;
            let memory: Vec<_> = nodes.iter().filter_map(|node| node.allocation()).collect();
            Ok(memory.split_first().map(|(first, others)| self.0.gpu.read(first, 0..0, others)))
        };
        let waiting: Result<_> = start();
        async move {
            match waiting? {
                Some(read) => read.await.map(drop),
                None => Ok(()),
            }
        }
    }
}

impl Tensor {
    /// The elements in row-major order, converted as by [`cast`](Self::cast).
    pub fn read<T: Element>(&self) -> impl Future<Output = Result<Vec<T>>> + use<T> {
        let pieces = self.read_pieces(T::DTYPE);
        async move {
            let pieces = pieces.await?;
            Ok(pieces.iter().flat_map(|piece| piece.bytes().chunks_exact(size_of::<T>()).map(T::from_bytes)).collect())
        }
    }

    /// The raw bytes, in GGUF layout.
    pub fn read_bytes(&self) -> impl Future<Output = Result<Vec<u8>>> + use<> {
        let (pieces, dtype, width) = (self.read_pieces(self.dtype()), self.dtype(), self.width());
        async move {
            let mut bytes = Vec::new();
            for piece in pieces.await? {
                match dtype.is_quantized() && width > 0 {
                    true => dtype.unpack_rows(width, piece.bytes(), &mut bytes),
                    false => bytes.extend_from_slice(piece.bytes()),
                }
            }
            Ok(bytes)
        }
    }

    /// Computes the tensor and reports its errors, with no read-back of data.
    pub fn ready(&self) -> impl Future<Output = Result<()>> + use<> {
        self.runtime.ready(std::slice::from_ref(self))
    }

    /// Submits the tensor's work, unless a trace is recording it.
    pub(crate) fn submit(&self) -> Result<()> {
        if self.runtime.is_tracing() { Ok(()) } else { self.runtime.evaluate(&self.nodes("tensor")?, &[]) }
    }

    /// The elements as `dtype`, in the GPU's layout, in one piece a segment.
    pub(crate) fn read_pieces(&self, dtype: DType) -> impl Future<Output = Result<Vec<Readback>>> + use<> {
        self.fetch(self.stored_as("read", dtype))
    }

    fn fetch(
        &self,
        ranges: Result<Vec<(Rc<Allocation>, Range<u64>)>>,
    ) -> impl Future<Output = Result<Vec<Readback>>> + use<> {
        let start = |(memory, bytes): (Rc<Allocation>, _)| self.runtime.0.gpu.read(&memory, bytes, &[]);
        let reads = ranges.map(|ranges| ranges.into_iter().map(start).collect::<Vec<_>>());
        async move {
            let mut pieces = Vec::new();
            for read in reads? {
                pieces.push(read.await);
            }
            pieces.into_iter().collect()
        }
    }

    /// Evaluates the tensor, with a dense copy of it if one is needed, and gives the bytes that hold the elements.
    pub(super) fn stored_as(&self, op: &'static str, dtype: DType) -> Result<Vec<(Rc<Allocation>, Range<u64>)>> {
        let mut targets = self.nodes(op)?;
        let in_order = self.window.layout.is_dense() && (!dtype.is_quantized() || self.has_whole_block_rows());
        let dense = if in_order && dtype == self.dtype() { self.clone() } else { self.converted(op, dtype)? };
        let pieces = dense.segments(op)?;
        let views = pieces.iter().map(|piece| piece.view(op)).collect::<Result<Vec<_>>>()?;
        targets.extend(views.iter().map(|view| view.node.clone()));
        self.runtime.evaluate(&targets, &[])?;
        Ok(views.iter().filter_map(|view| Some((view.node.allocation()?, view.window.byte_range()))).collect())
    }

    /// The latest version of each segment, for a call that needs real values.
    pub(super) fn nodes(&self, op: &str) -> Result<Vec<Rc<Node>>> {
        ensure!(
            !self.runtime.is_tracing(),
            InvalidArgument,
            "{op}: there are no values inside a compiled function; return the tensor and use it outside"
        );
        let storage = self.runtime.storage_in_effect(op, &self.storage)?;
        Ok(storage.parts().iter().filter_map(|part| part.node()).collect())
    }
}
