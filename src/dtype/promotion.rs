//! The values that integer types hold, and the type in which two types combine.

use std::ops::RangeInclusive;

use super::DType;

/// From the fewest values to the most.
const INTEGERS: [DType; 6] = [DType::Bool, DType::U8, DType::I8, DType::U32, DType::I32, DType::I64];

impl DType {
    /// The values of an integer type or of `bool`; `None` for floats and blocks.
    pub(crate) fn range(self) -> Option<RangeInclusive<i64>> {
        match self {
            Self::Bool => Some(0..=1),
            Self::U8 => Some(0..=u8::MAX.into()),
            Self::I8 => Some(i8::MIN.into()..=i8::MAX.into()),
            Self::U32 => Some(0..=u32::MAX.into()),
            Self::I32 => Some(i32::MIN.into()..=i32::MAX.into()),
            Self::I64 => Some(i64::MIN..=i64::MAX),
            _ => None,
        }
    }

    /// Whether this is an integer type or `bool`.
    pub(crate) fn is_whole(self) -> bool {
        self.range().is_some()
    }

    /// Whether this is an integer type or `bool`, and has this value.
    pub(crate) fn holds(self, value: i64) -> bool {
        self.range().is_some_and(|range| range.contains(&value))
    }

    /// The type in which values of two types combine. For integers it is the smallest that holds both, as in PyTorch,
    /// whose `int16` is `i32` here. Any other two types that differ give `f32`, and so do blocks.
    pub(crate) fn promote(self, other: Self) -> Self {
        let Some((a, b)) = self.range().zip(other.range()) else {
            return if self == other && self.is_float() { self } else { Self::F32 };
        };
        let ends = [*a.start().min(b.start()), *a.end().max(b.end())];
        INTEGERS.into_iter().find(|dtype| ends.iter().all(|&end| dtype.holds(end))).unwrap_or(Self::I64)
    }
}
