//! Gets data in, in pieces, so that no tensor has to sit whole in CPU memory.

use std::rc::Rc;

use super::node::{Node, State};
use super::storage::Storage;
use super::views::check_public_shape;
use super::{Element, MAX_TABLES, Runtime, Tensor};
use crate::DType;
use crate::error::{Result, ensure};
use crate::gpu::Allocation;
use crate::graph::Window;

/// Rows of blocks are repacked about this many bytes at a time.
const REPACK_BYTES: usize = 1 << 20;

/// Takes a buffer, an offset in it, and the bytes for there.
type Sink<'a> = &'a dyn Fn(&Allocation, u64, &[u8]);

/// A tensor being filled from bytes in GGUF layout. See [`Runtime::upload`].
pub struct Upload {
    runtime: Runtime,
    shape: Vec<usize>,
    dtype: DType,
    /// Each segment's memory and `[rows, width]`.
    segments: Vec<(Rc<Allocation>, [usize; 2])>,
    /// The segment being filled, and the file bytes that it has had.
    position: (usize, u64),
    received: u64,
    /// The start of a unit, which is a word or a row of blocks, whose end has not come yet.
    partial: Vec<u8>,
    repacked: Vec<u8>,
}

impl Runtime {
    /// A tensor of a copy of `data`, in row-major order.
    pub fn tensor<T: Element>(&self, data: &[T], shape: &[usize]) -> Result<Tensor> {
        self.tensor_from_bytes(bytemuck::cast_slice(data), shape, T::DTYPE, "")
    }

    /// A tensor of any type from its bytes in GGUF layout. The label, if not empty, names its buffer.
    pub fn tensor_from_bytes(&self, bytes: &[u8], shape: &[usize], dtype: DType, label: &str) -> Result<Tensor> {
        check_public_shape("tensor", shape)?;
        check_length(shape, dtype, bytes.len() as u64, true)?;
        let mut upload = self.upload(shape, dtype, label)?;
        upload.write(bytes)?;
        upload.finish()
    }

    /// Allocates a tensor to be filled in pieces. The label, if not empty, names its buffer.
    pub fn upload(&self, shape: &[usize], dtype: DType, label: &str) -> Result<Upload> {
        self.0.gpu.check_usable()?;
        self.check_new_tensor("tensor", shape, dtype)?;
        let allocate = |[rows, width]: [usize; 2]| {
            let memory =
                self.0.gpu.allocate(rows as u64 * dtype.gpu_row_bytes(width), Some(label).filter(|it| !it.is_empty()));
            (Rc::new(memory), [rows, width])
        };
        Ok(Upload {
            segments: self.segment_shapes("tensor", shape, dtype)?.into_iter().map(allocate).collect(),
            runtime: self.clone(),
            shape: shape.to_vec(),
            dtype,
            position: (0, 0),
            received: 0,
            partial: Vec::new(),
            repacked: Vec::new(),
        })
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

    /// A small table that an op needs and never writes. Equal tables share a buffer while one is in use.
    pub(crate) fn constant_table(&self, words: Vec<i32>) -> Result<Tensor> {
        let window = Window::dense(&[words.len()], DType::I32);
        let known = self.0.tables.borrow().iter().filter(|(key, _)| *key == words).find_map(|(_, it)| it.upgrade());
        if let Some(storage) = known {
            return Ok(Tensor::over(self, storage, window));
        }
        let mut upload = self.upload(&[words.len()], DType::I32, "")?;
        upload.write(bytemuck::cast_slice(&words))?;
        let table = upload.into_tensor();
        let mut tables = self.0.tables.borrow_mut();
        if tables.len() == MAX_TABLES {
            tables.remove(0);
        }
        tables.push((words, Rc::downgrade(&table.storage)));
        Ok(table)
    }
}

fn check_length(shape: &[usize], dtype: DType, given: u64, complete: bool) -> Result<()> {
    let expected = dtype.file_row_bytes(shape.iter().product());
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
        self.write_through(bytes, &Allocation::write)
    }

    /// `write`, with another way for the bytes in the GPU's layout to reach their buffer.
    pub(crate) fn write_through(&mut self, mut bytes: &[u8], sink: Sink) -> Result<()> {
        self.runtime.0.gpu.check_usable()?;
        check_length(&self.shape, self.dtype, self.received + bytes.len() as u64, false)?;
        self.received += bytes.len() as u64;
        while !bytes.is_empty() {
            let (segment, filled) = self.position;
            let [rows, width] = self.segments[segment].1;
            let row_bytes = self.dtype.file_row_bytes(width);
            let room = (rows as u64 * row_bytes - filled) as usize;
            let unit = if self.dtype.is_quantized() { row_bytes as usize } else { room.min(4) };
            if self.partial.is_empty() && bytes.len() >= unit {
                let most = if self.dtype.is_quantized() { room.min(REPACK_BYTES.max(unit)) } else { room };
                let (whole, rest) = bytes.split_at(bytes.len().min(most) / unit * unit);
                self.send(whole, sink);
                bytes = rest;
            } else {
                let (head, rest) = bytes.split_at(bytes.len().min(unit - self.partial.len()));
                self.partial.extend_from_slice(head);
                if self.partial.len() == unit {
                    let whole = std::mem::take(&mut self.partial);
                    self.send(&whole, sink);
                }
                bytes = rest;
            }
        }
        Ok(())
    }

    fn send(&mut self, units: &[u8], sink: Sink) {
        let (segment, filled) = self.position;
        let (memory, [rows, width]) = &self.segments[segment];
        let (file_row, gpu_row) = (self.dtype.file_row_bytes(*width), self.dtype.gpu_row_bytes(*width));
        self.repacked.clear();
        if !self.dtype.keeps_file_layout(*width) {
            self.dtype.pack_rows(*width, units, &mut self.repacked);
            sink(memory, filled / file_row * gpu_row, &self.repacked);
        } else if units.len() < 4 {
            self.repacked.extend(units.iter().chain(&[0; 3]).take(4));
            sink(memory, filled, &self.repacked);
        } else {
            sink(memory, filled, units);
        }
        let filled = filled + units.len() as u64;
        self.position = if filled == *rows as u64 * file_row { (segment + 1, 0) } else { (segment, filled) };
    }

    /// The tensor, once all its bytes have been written.
    pub fn finish(self) -> Result<Tensor> {
        check_length(&self.shape, self.dtype, self.received, true)?;
        let tensor = self.into_tensor();
        // Data made inside a compiled function must be the same at each call, even if the function writes to it.
        if tensor.runtime.is_tracing() { tensor.copied("tensor") } else { Ok(tensor) }
    }

    fn into_tensor(self) -> Tensor {
        let as_words = self.dtype.is_quantized() || self.dtype == DType::I64;
        let stored = if as_words { DType::I32 } else { self.dtype };
        let pieces = self.segments.into_iter().map(|(memory, shape)| {
            let window = Window::dense(&shape, self.dtype);
            let len = (window.byte_range().end / stored.block_bytes() as u64) as usize;
            let node = Node::new(self.runtime.tick(), stored, len, State::Stored(memory));
            Tensor::over(&self.runtime, Storage::whole(node, None), window)
        });
        Tensor::from_pieces(&pieces.collect::<Vec<_>>(), &self.shape)
    }
}
