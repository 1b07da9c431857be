//! ONNX's element types, and the types of Weft that hold them.

use std::fmt;
use std::ops::RangeInclusive;

use crate::DType::{self, BF16, Bool, F16, F32, I8, I32, I64, U8, U32};
use crate::error::{Result, ensure};

/// By its number in `TensorProto.DataType`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Element(pub i64);

/// The name in onnxruntime's JavaScript, the bits in a file, and the type that holds it.
const TYPES: [(&str, u64, Option<DType>); 27] = [
    ("undefined", 0, None),
    ("float32", 32, Some(F32)),
    ("uint8", 8, Some(U8)),
    ("int8", 8, Some(I8)),
    ("uint16", 16, Some(I32)),
    ("int16", 16, Some(I32)),
    ("int32", 32, Some(I32)),
    ("int64", 64, Some(I64)),
    ("string", 0, None),
    ("bool", 8, Some(Bool)),
    ("float16", 16, Some(F16)),
    ("float64", 64, Some(F32)),
    ("uint32", 32, Some(U32)),
    ("uint64", 64, Some(I64)),
    ("complex64", 0, None),
    ("complex128", 0, None),
    ("bfloat16", 16, Some(BF16)),
    ("float8e4m3fn", 0, None),
    ("float8e4m3fnuz", 0, None),
    ("float8e5m2", 0, None),
    ("float8e5m2fnuz", 0, None),
    ("uint4", 4, Some(U8)),
    ("int4", 4, Some(I8)),
    ("float4e2m1", 0, None),
    ("float8e8m0", 0, None),
    ("uint2", 2, Some(U8)),
    ("int2", 2, Some(I8)),
];

impl Element {
    pub const FLOAT: Self = Self(1);
    pub const UINT8: Self = Self(2);
    pub const INT8: Self = Self(3);
    pub const INT32: Self = Self(6);
    pub const INT64: Self = Self(7);
    pub const BOOL: Self = Self(9);
    pub const DOUBLE: Self = Self(11);
    const UINT64: Self = Self(13);

    fn row(self) -> (&'static str, u64, Option<DType>) {
        *usize::try_from(self.0).ok().and_then(|code| TYPES.get(code)).unwrap_or(&TYPES[0])
    }

    pub fn named(name: &str) -> Self {
        Self(TYPES.iter().position(|row| row.0 == name).unwrap_or(0) as i64)
    }

    /// The one whose bytes are those of the type. Blocks count as floats.
    pub fn of(dtype: DType) -> Self {
        let is_same = |row: &(_, u64, _)| row.2 == Some(dtype) && row.1 == 8 * dtype.block_bytes() as u64;
        TYPES.iter().position(is_same).map_or(Self::FLOAT, |code| Self(code as i64))
    }

    pub fn is_supported(self) -> bool {
        self.row().2.is_some()
    }

    /// For a supported one.
    pub fn dtype(self) -> DType {
        self.row().2.unwrap_or(F32)
    }

    pub fn bits(self) -> u64 {
        self.row().1
    }

    /// What so many take in a file.
    pub fn bytes(self, count: usize) -> u64 {
        (count as u64 * self.bits()).div_ceil(8)
    }

    /// Its values, if it is an integer type that a wider one holds.
    pub fn narrow_range(self) -> Option<RangeInclusive<i64>> {
        let count = (self.bits() < 8 * self.dtype().block_bytes() as u64).then(|| 1 << self.bits())?;
        Some(if self.row().0.starts_with('u') { 0..=count - 1 } else { -count / 2..=count / 2 - 1 })
    }

    /// The bytes of `count` elements in the type that holds them, from those in a file.
    pub fn decode(self, mut bytes: Vec<u8>, count: usize) -> Result<Vec<u8>> {
        if self == Self::DOUBLE {
            let doubles = bytes.chunks_exact(8).map(bytemuck::pod_read_unaligned::<f64>);
            let fit = doubles.clone().all(|it| (it as f32).is_finite() == it.is_finite());
            ensure!(fit, Unsupported, "float64 is computed as float32, and a value is beyond its range");
            return Ok(doubles.flat_map(|it| (it as f32).to_le_bytes()).collect());
        }
        let fit = self != Self::UINT64 || bytes.chunks_exact(8).all(|it| it[7] < 0x80);
        ensure!(fit, Unsupported, "uint64 is computed as int64, and a value is beyond its range");
        if self == Self::BOOL {
            bytes.iter_mut().for_each(|byte| *byte = u8::from(*byte != 0));
        }
        let Some(range) = self.narrow_range() else { return Ok(bytes) };
        let (size, mut held) = (self.dtype().block_bytes(), Vec::new());
        for bit in (0..count).map(|index| index * self.bits() as usize) {
            let word = u16::from_le_bytes([bytes[bit / 8], bytes.get(bit / 8 + 1).copied().unwrap_or(0)]) >> (bit % 8);
            let value = ((i64::from(word) - range.start()) & (range.end() - range.start())) + range.start();
            held.extend(&value.to_le_bytes()[..size]);
        }
        Ok(held)
    }

    /// The inverse of [`decode`](Self::decode).
    pub fn encode(self, held: Vec<u8>) -> Vec<u8> {
        let bits = self.bits() as usize;
        let pack = |values: &[u8]| values.iter().rfold(0, |byte, it| byte << bits | it & ((1 << bits) - 1));
        match bits {
            2 | 4 => held.chunks(8 / bits).map(pack).collect(),
            16 if self.dtype() == I32 => held.chunks_exact(4).flat_map(|it| [it[0], it[1]]).collect(),
            64 if self == Self::DOUBLE => held
                .chunks_exact(4)
                .flat_map(|it| f64::from(bytemuck::pod_read_unaligned::<f32>(it)).to_le_bytes())
                .collect(),
            _ => held,
        }
    }
}

impl fmt::Display for Element {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(self.row().0)
    }
}
