//! A graph flattened into program order: what a back end compiles, and the key of the plan cache.

use std::rc::Rc;

use super::{Layout, Primitive};
use crate::DType;

/// The type and shape of a dense, row-major value.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Type {
    pub dtype: DType,
    pub shape: Vec<usize>,
}

impl Type {
    pub fn new(shape: &[usize], dtype: DType) -> Self {
        Self { dtype, shape: shape.to_vec() }
    }

    pub fn len(&self) -> usize {
        self.shape.iter().product()
    }
}

/// How a value is seen as a tensor.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Window {
    pub layout: Layout,
    pub dtype: DType,
    /// For block types, the elements in a stored row; else 1.
    pub row_len: usize,
}

impl Window {
    pub fn dense(shape: &[usize], dtype: DType) -> Self {
        let row_len = if dtype.is_quantized() { shape.last().map_or(1, |&len| len.max(1)) } else { 1 };
        Self { layout: Layout::dense(shape), dtype, row_len }
    }

    /// Whether the last axis is exactly a stored row of blocks.
    pub fn has_whole_block_rows(&self) -> bool {
        self.dtype.is_quantized() && self.layout.width() == self.row_len && self.layout.has_aligned_rows(self.row_len)
    }

    /// Whether the elements can be copied without decoding them.
    pub fn keeps_blocks_whole(&self) -> bool {
        !self.dtype.is_quantized() || self.has_whole_block_rows() || self.layout.len() == 0
    }
}

/// A primitive, under the name of the public op that it serves. The name appears in errors and labels.
#[derive(Debug, PartialEq, Eq, Hash)]
pub struct Op {
    pub name: &'static str,
    pub primitive: Primitive,
}

/// One input of a value.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Read {
    pub value: usize,
    pub window: Window,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Value {
    /// `None` for an input of the program.
    pub op: Option<Rc<Op>>,
    pub reads: Vec<Read>,
    pub ty: Rc<Type>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Program {
    /// Each value reads only earlier ones. A version that is overwritten is not read after its write.
    pub values: Vec<Value>,
    /// The values that must be in memory at the end.
    pub outputs: Vec<usize>,
}
