//! Views, copies and conversions.

use super::call::{Entry, entry};
use super::elementwise::Operand;
use crate::error::{Result, ensure};
use crate::graph::{Grid, Scalar, shader};
use crate::{DType, Tensor};

pub(super) const OPS: &[Entry] = &[
    entry!("reshape", |call| {
        let x = call.tensor("x")?;
        x.reshape(&infer_shape(x, &call.required::<Vec<_>>("shape")?)?)
    }),
    entry!("transpose", |call| call.tensor("x")?.transpose(call.required("a")?, call.required("b")?)),
    entry!("permute", |call| call.tensor("x")?.permute(&call.required::<Vec<_>>("axes")?)),
    entry!("slice", |call| {
        let x = call.tensor("x")?;
        x.slice(call.required("axis")?, call.or("start", 0)?, call.or("end", isize::MAX)?, call.or("step", 1)?)
    }),
    entry!("expand", |call| call.tensor("x")?.expand(&call.required::<Vec<_>>("shape")?)),
    entry!("cast", |call| call.tensor("x")?.cast(call.required("dtype")?)),
    entry!("clone", |call| call.tensor("x")?.copy()),
    entry!("copyFrom", |call| {
        let (target, source) = (call.tensor("x")?, call.tensor("source")?);
        call.finish()?;
        target.copy_from(source)
    }),
];

/// A shape in which one size may be -1, for whatever fits.
fn infer_shape(x: &Tensor, sizes: &[isize]) -> Result<Vec<usize>> {
    let known = sizes.iter().filter(|&&size| size != -1).fold(1usize, |len, &size| len.saturating_mul(size as usize));
    let unknown = sizes.iter().filter(|&&size| size == -1).count();
    ensure!(
        sizes.iter().all(|&size| size >= -1)
            && (unknown == 0 || unknown == 1 && known > 0 && x.len().is_multiple_of(known)),
        InvalidArgument,
        "reshape: shape {:?} cannot become {sizes:?}; sizes must not be negative, but for one -1 that fits",
        x.shape()
    );
    Ok(sizes.iter().map(|&size| if size == -1 { x.len() / known } else { size as usize }).collect())
}

impl Tensor {
    /// A dense copy with a storage of its own: JavaScript's `clone`. Rust's `clone` only makes another handle.
    pub fn copy(&self) -> Result<Self> {
        self.copied("clone")
    }

    /// Converts, quantises or dequantises, into a new storage. Floats round to nearest even, and become integers by truncation.
    pub fn cast(&self, dtype: DType) -> Result<Self> {
        self.runtime().check_new_tensor("cast", self.shape(), dtype)?;
        let is_copy = dtype == self.dtype() && (self.has_whole_block_rows() || self.is_empty());
        if dtype.is_quantized() && !is_copy { self.quantized("cast", dtype) } else { self.converted("cast", dtype) }
    }

    /// Overwrites this view with `source`, broadcast and converted. Gives this handle.
    pub fn copy_from<'a>(&self, source: impl Into<Operand<'a>>) -> Result<Self> {
        let source = source.into().beside(self)?.broadcast("copyFrom", self.shape())?;
        if self.dtype() == DType::I64 || self.dtype().is_quantized() {
            let source = if source.dtype() == self.dtype() { source } else { source.cast(self.dtype())? };
            self.words("copyFrom")?.store(&source.words("copyFrom")?)?;
        } else if self.dtype() == DType::Bool && source.dtype() != DType::Bool {
            self.store(&source.cast(DType::Bool)?)?;
        } else {
            self.store(&source)?;
        }
        Ok(self.clone())
    }

    fn store(&self, source: &Self) -> Result<()> {
        let op = self.runtime().op("copyFrom").input_as("source", source, Scalar::of(self.dtype()));
        let quads = self.len().is_multiple_of(4) && self.window.layout.has_aligned_quads();
        let items = if quads { self.len() / 4 } else { self.len() };
        op.flag("QUADS", quads).param("items", items).write(shader!("copy"), Grid::each(items), self)
    }
}
