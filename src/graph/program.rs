//! A graph flattened into program order: the compiler's input, and the key of the plan cache.

use std::ops::Range;
use std::rc::Rc;

use super::{Layout, Op};
use crate::DType;

/// How some bytes are seen as a tensor. The type may differ from the one that they were stored as.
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

    /// The bytes from the first that the view touches to the last.
    pub fn byte_range(&self) -> Range<u64> {
        let (extent, row_bytes) = (self.layout.extent(), self.dtype.gpu_row_bytes(self.row_len));
        (extent.start / self.row_len) as u64 * row_bytes..extent.end.div_ceil(self.row_len) as u64 * row_bytes
    }
}

/// One input of a value.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Read {
    pub value: usize,
    pub window: Window,
}

/// A dense run of elements. Block types and `i64` are stored as `i32` words, and typed by the windows on them.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Value {
    /// `None` for an input of the program.
    pub op: Option<Rc<Op>>,
    pub reads: Vec<Read>,
    pub dtype: DType,
    pub len: usize,
}

impl Value {
    pub fn bytes(&self) -> u64 {
        self.dtype.file_row_bytes(self.len)
    }

    /// The version that this value overwrites, if it is a write.
    pub fn overwrites(&self) -> Option<usize> {
        self.op.as_ref().filter(|op| op.is_write()).map(|_| self.reads[0].value)
    }

    /// Whether a read sees this value element for element.
    pub fn is_mirrored_by(&self, read: &Read) -> bool {
        read.window.dtype == self.dtype && read.window.layout.is_whole(self.len)
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Program {
    /// Each value reads only earlier ones.
    pub values: Vec<Value>,
    /// The values that must be in memory at the end.
    pub outputs: Vec<usize>,
}
