//! Moves bytes between JavaScript and the GPU. The wasm heap never shrinks, so only small pieces pass through it.

use js_sys::{Promise, Reflect, Uint8Array};
use wasm_bindgen::prelude::*;

use super::{Session, all_ready, dtype_named, promise};
use crate::DType;
use crate::error::{Result, ensure, error};

/// Data passes through the wasm heap, which never shrinks, in pieces of this size.
const PIECE_BYTES: u32 = 1 << 20;
/// The longest array that wasm-bindgen's offsets reach.
const MAX_ARRAY_BYTES: u64 = u32::MAX as u64;

#[wasm_bindgen]
impl Session {
    /// Makes a tensor of type `dtype` from bytes of type `given`. With no shape, it has one axis.
    pub fn upload(
        &self,
        bytes: &Uint8Array,
        shape: Option<Vec<usize>>,
        given: &str,
        dtype: &str,
        label: &str,
    ) -> Result<u32> {
        let (given, dtype) = (dtype_named(given)?, dtype_named(dtype)?);
        let length = bytes.length();
        let blocks = length as usize / given.block_bytes();
        let shape = shape.unwrap_or_else(|| vec![blocks.saturating_mul(given.block_len())]);
        self.runtime().check_new_tensor("tensor", &shape, dtype)?;
        let needed = given.file_row_bytes(shape.iter().product());
        ensure!(
            needed == u64::from(length),
            InvalidArgument,
            "tensor: shape {shape:?} of {given} takes {needed} bytes, but the data has {length}"
        );
        let mut upload = self.runtime().upload(&shape, given, label)?;
        for start in (0..length).step_by(PIECE_BYTES as usize) {
            upload.write(&bytes.subarray(start, start.saturating_add(PIECE_BYTES)).to_vec())?;
        }
        let mut tensor = upload.finish()?;
        if given != dtype {
            tensor = tensor.cast(dtype)?;
            // Converted now, so that the wider copy is freed and the work is not repeated at each use.
            tensor.submit()?;
        }
        Ok(self.keep(tensor))
    }

    /// Gives a `Uint8Array` of the `raw` GGUF bytes, or else of the values with floats as `f32`.
    pub fn read(&self, id: u32, raw: bool) -> Result<Promise> {
        let tensor = self.tensor(id)?;
        let dtype = if raw || tensor.dtype().is_whole() { tensor.dtype() } else { DType::F32 };
        let array = allocate(dtype.file_row_bytes(tensor.len()))?;
        let fetching = tensor.fetch(dtype);
        Ok(promise(async move {
            fetching.await?.copy_to(&array);
            Ok(array)
        }))
    }

    pub fn ready(&self, id: u32) -> Result<Promise> {
        Ok(all_ready(self, &[self.tensor(id)?]))
    }
}

/// `new Uint8Array(length)`, with a refusal caught.
fn allocate(length: u64) -> Result<Uint8Array> {
    let construct = || {
        let class = Reflect::get(&js_sys::global(), &"Uint8Array".into())?;
        Reflect::construct(class.unchecked_ref::<js_sys::Function>(), &js_sys::Array::of1(&(length as f64).into()))
    };
    let array = (length <= MAX_ARRAY_BYTES).then(construct).and_then(|made| made.ok()).map(JsCast::unchecked_into);
    array.ok_or_else(|| error!(OutOfMemory, "read: the page cannot hold an array of {length} bytes; read slices"))
}
