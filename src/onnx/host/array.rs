//! Values in this program's own memory.

use futures_util::FutureExt;
use half::{bf16, f16};

use crate::error::{Result, error};
use crate::graph::{Layout, Number, Primitive};
use crate::{DType, Runtime, Tensor};

/// Dense values of a plain type.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Array {
    pub dtype: DType,
    pub shape: Vec<usize>,
    pub bytes: Vec<u8>,
}

impl Array {
    pub fn new(dtype: DType, shape: &[usize], numbers: &mut dyn Iterator<Item = Number>) -> Self {
        let mut array = Self { dtype, shape: shape.to_vec(), bytes: Vec::new() };
        numbers.for_each(|number| array.bytes.extend(&encode(number, dtype)[..dtype.block_bytes()]));
        array
    }

    pub fn of_integers(shape: &[usize], values: &[i64]) -> Self {
        Self::new(DType::I64, shape, &mut values.iter().map(|&it| Number::Integer(it)))
    }

    pub fn of_floats(shape: &[usize], values: &[f32]) -> Self {
        Self::new(DType::F32, shape, &mut values.iter().map(|&it| Number::real(it)))
    }

    /// For a tensor of the host, whose reads never wait.
    pub fn of(tensor: &Tensor) -> Result<Self> {
        Self::read(tensor).now_or_never().unwrap_or_else(|| Err(error!(InvalidArgument, "a value is not known yet")))
    }

    pub fn read(tensor: &Tensor) -> impl Future<Output = Result<Self>> + use<> {
        let (dtype, shape, reading) = (tensor.dtype(), tensor.shape().to_vec(), tensor.read_bytes());
        async move { Ok(Self { dtype, shape, bytes: reading.await? }) }
    }

    pub fn len(&self) -> usize {
        self.bytes.len() / self.dtype.block_bytes()
    }

    pub fn get(&self, index: usize) -> Number {
        let (size, mut bytes) = (self.dtype.block_bytes(), [0; 8]);
        bytes[..size].copy_from_slice(&self.bytes[index * size..][..size]);
        decode(bytes, self.dtype)
    }

    pub fn integers(&self) -> Vec<i64> {
        (0..self.len()).map(|index| self.get(index).to_i64()).collect()
    }

    pub fn floats(&self) -> Vec<f32> {
        (0..self.len()).map(|index| self.get(index).to_f32()).collect()
    }

    /// A single value takes no memory, and joins the kernels that use it.
    pub fn on(&self, runtime: &Runtime) -> Result<Tensor> {
        if self.len() != 1 {
            return runtime.tensor_from_bytes(&self.bytes, &self.shape, self.dtype, "");
        }
        runtime.apply("Constant", Primitive::Fill(self.get(0)), &[], &self.shape, self.dtype)
    }
}

/// The coordinates of the nth element of a shape.
pub fn coordinates(shape: &[usize], index: usize) -> Vec<usize> {
    Layout::dense(shape).strides.iter().zip(shape).map(|(stride, size)| index / stride % size).collect()
}

/// What is left of a number in a type.
pub fn stored_as(number: Number, dtype: DType) -> Number {
    let mut bytes = encode(number, dtype);
    bytes[dtype.block_bytes()..].fill(0);
    decode(bytes, dtype)
}

fn encode(number: Number, dtype: DType) -> [u8; 8] {
    let bits = match (dtype, number) {
        (DType::F32, _) => number.to_f32().to_bits().into(),
        (DType::F16, _) => f16::from_f32(number.to_f32()).to_bits().into(),
        (DType::BF16, _) => bf16::from_f32(number.to_f32()).to_bits().into(),
        (DType::Bool, _) => (number.to_f32() != 0.0).into(),
        (DType::I32, Number::Real(_)) => (number.to_f32() as i32).into(),
        _ => number.to_i64(),
    };
    bits.to_le_bytes()
}

fn decode(bytes: [u8; 8], dtype: DType) -> Number {
    let bits = i64::from_le_bytes(bytes);
    match dtype {
        DType::F32 => Number::real(f32::from_bits(bits as u32)),
        DType::F16 => Number::real(f16::from_bits(bits as u16).to_f32()),
        DType::BF16 => Number::real(bf16::from_bits(bits as u16).to_f32()),
        DType::I8 => Number::Integer((bits as i8).into()),
        DType::I32 => Number::Integer((bits as i32).into()),
        _ => Number::Integer(bits),
    }
}
