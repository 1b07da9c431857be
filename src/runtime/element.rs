//! The Rust types that tensors are made from and read as.

use crate::DType;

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
element!(u8, U8, bytemuck::pod_read_unaligned);
element!(i8, I8, bytemuck::pod_read_unaligned);
element!(u32, U32, bytemuck::pod_read_unaligned);
element!(i32, I32, bytemuck::pod_read_unaligned);
element!(i64, I64, bytemuck::pod_read_unaligned);
element!(bool, Bool, |bytes: &[u8]| bytes[0] != 0);
