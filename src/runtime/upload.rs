//! Gets data in, in pieces, so that no tensor has to sit whole in CPU memory.

use std::rc::Rc;

use super::node::{Node, State};
use super::storage::Storage;
use super::{Element, Runtime, Tensor};
use crate::DType;
use crate::backend::{Filling, Shortcut};
use crate::error::{Result, ensure};
use crate::graph::{Type, check_public_shape};

/// A tensor being filled from bytes in GGUF layout. See [`Runtime::upload`].
pub struct Upload {
    runtime: Runtime,
    ty: Type,
    filling: Box<dyn Filling>,
    received: u64,
}

impl Runtime {
    /// A tensor of a copy of `data`, in row-major order.
    pub fn tensor<T: Element>(&self, data: &[T], shape: &[usize]) -> Result<Tensor> {
        self.tensor_from_bytes(bytemuck::cast_slice(data), shape, T::DTYPE, "")
    }

    /// A tensor of any type from its bytes in GGUF layout. The label, if not empty, names its buffer.
    pub fn tensor_from_bytes(&self, bytes: &[u8], shape: &[usize], dtype: DType, label: &str) -> Result<Tensor> {
        check_public_shape("tensor", shape)?;
        check_length(&Type::new(shape, dtype), bytes.len() as u64, true)?;
        let mut upload = self.upload(shape, dtype, label)?;
        upload.write(bytes)?;
        upload.finish()
    }

    /// Allocates a tensor to be filled in pieces. The label, if not empty, names its buffer.
    pub fn upload(&self, shape: &[usize], dtype: DType, label: &str) -> Result<Upload> {
        self.0.backend.check_usable()?;
        self.check_new_tensor("tensor", shape, dtype)?;
        let ty = Type::new(shape, dtype);
        let filling = self.0.backend.upload(&ty, Some(label).filter(|label| !label.is_empty()))?;
        Ok(Upload { runtime: self.clone(), ty, filling, received: 0 })
    }

    /// Checks a shape and type that a caller gave for a new tensor.
    pub(crate) fn check_new_tensor(&self, op: &str, shape: &[usize], dtype: DType) -> Result<()> {
        check_public_shape(op, shape)?;
        ensure!(
            shape.last().unwrap_or(&1).is_multiple_of(dtype.block_len()),
            InvalidArgument,
            "{op}: the last axis of a {dtype} tensor must be a multiple of {}, but the shape is {shape:?}",
            dtype.block_len()
        );
        Ok(())
    }
}

fn check_length(ty: &Type, given: u64, complete: bool) -> Result<()> {
    let (Type { shape, dtype }, expected) = (ty, ty.dtype.file_row_bytes(ty.len()));
    let (size, unit) = if dtype.is_quantized() { (1, "bytes") } else { (dtype.block_bytes() as u64, "values") };
    let (size, unit) = if given.is_multiple_of(size) { (size, unit) } else { (1, "bytes") };
    ensure!(
        given == expected || given < expected && !complete,
        InvalidArgument,
        "tensor: shape {shape:?} of {dtype} takes {} {unit}, but the data has {}",
        expected / size,
        given / size
    );
    Ok(())
}

impl Upload {
    /// Sends the next bytes to the GPU. Pieces may be of any size.
    pub fn write(&mut self, bytes: &[u8]) -> Result<()> {
        self.write_through(bytes, &|_, _, _| false)
    }

    pub(crate) fn write_through(&mut self, bytes: &[u8], shortcut: Shortcut) -> Result<()> {
        self.runtime.0.backend.check_usable()?;
        check_length(&self.ty, self.received + bytes.len() as u64, false)?;
        self.received += bytes.len() as u64;
        self.filling.write(bytes, shortcut);
        Ok(())
    }

    /// The tensor, once all its bytes have been written.
    pub fn finish(self) -> Result<Tensor> {
        check_length(&self.ty, self.received, true)?;
        let node = Node::new(self.runtime.tick(), Rc::new(self.ty), State::Stored(self.filling.finish()));
        let tensor = Tensor::whole(&self.runtime, Storage::new(node, None));
        // Data made inside a compiled function must be the same at each call, even if the function writes to it.
        if self.runtime.is_tracing() { tensor.copied("tensor") } else { Ok(tensor) }
    }
}
