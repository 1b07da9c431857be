//! Copies between types and layouts: what views, writes and read-backs need before any other op.

use super::Tensor;
use crate::DType;
use crate::error::Result;
use crate::graph::Scalar;

/// A Rust type that tensors can be made from and read as.
pub trait Element: sealed::Bytes {
    /// The matching tensor type.
    const DTYPE: DType;
}

pub(super) mod sealed {
    pub trait Bytes: bytemuck::NoUninit {
        fn from_bytes(bytes: &[u8]) -> Self;
    }
}

macro_rules! element {
    ($type:ty, $dtype:ident, $from_bytes:expr) => {
        impl Element for $type {
            const DTYPE: DType = DType::$dtype;
        }

        impl sealed::Bytes for $type {
            fn from_bytes(bytes: &[u8]) -> Self {
                $from_bytes(bytes)
            }
        }
    };
}
element!(f32, F32, bytemuck::pod_read_unaligned);
element!(i32, I32, bytemuck::pod_read_unaligned);
element!(i64, I64, bytemuck::pod_read_unaligned);
element!(bool, Bool, |bytes: &[u8]| bytes[0] != 0);

impl Tensor {
    /// A dense copy of the same type. A view that cuts through rows of blocks has no such copy, and gives `f32`.
    pub(crate) fn copied(&self, op: &'static str) -> Result<Self> {
        let cut = self.dtype().is_quantized() && !self.has_whole_block_rows();
        self.converted(op, if cut { DType::F32 } else { self.dtype() })
    }

    /// A dense copy as any type but a different block type. It may be larger than one binding.
    pub(crate) fn converted(&self, op: &'static str, dtype: DType) -> Result<Self> {
        self.piece_by_piece(op, dtype, &|piece| piece.converted_whole(op, dtype))
    }

    fn converted_whole(&self, op: &'static str, dtype: DType) -> Result<Self> {
        let (from, scalar) = (self.dtype(), Scalar::of(self.dtype()));
        let map = |source: &Self, scalar: Scalar, expression: &'static str, dtype: DType| {
            self.runtime.op(op).input_as("x", source, scalar).elementwise(expression, source.shape(), dtype)
        };
        match dtype {
            _ if dtype == from && (from == DType::I64 || from.is_quantized()) => {
                Ok(map(&self.words(op)?, Scalar::Int, "$x", DType::I32)?.words_as(dtype, self.shape()))
            }
            DType::I64 => {
                let mut twice = self.window.layout.clone();
                twice.shape.push(2);
                twice.strides.push(0);
                let words = if scalar == Scalar::Int {
                    "int_to_i64_words($x, $index)"
                } else {
                    "float_to_i64_words($x, $index)"
                };
                Ok(map(&self.with_layout(twice), scalar, words, DType::I32)?.words_as(dtype, self.shape()))
            }
            DType::Bool if scalar == Scalar::Float => map(self, scalar, "vec4i(magnitude_bits($x) != vec4u())", dtype),
            DType::Bool => map(self, scalar, "vec4i($x != vec4i())", dtype),
            _ => map(self, Scalar::of(dtype), "$x", dtype),
        }
    }
}
