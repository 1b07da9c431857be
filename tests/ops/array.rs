//! A tensor on the CPU: f64 values, each of which its type can hold.

use half::{bf16, f16};
use weftml::DType;

#[derive(Clone, Debug)]
pub struct Array {
    pub shape: Vec<usize>,
    pub dtype: DType,
    pub values: Vec<f64>,
    /// The file bytes of a block type.
    pub blocks: Vec<u8>,
}

/// A number in [0, 1) that depends only on its arguments. scripts/fixtures/table.py has the same function.
pub fn noise(seed: usize, index: usize) -> f64 {
    let mut x = (index as u32).wrapping_add((seed as u32 + 1).wrapping_mul(0x9e37_79b9));
    x = (x ^ (x >> 16)).wrapping_mul(0x85eb_ca6b);
    x = (x ^ (x >> 13)).wrapping_mul(0xc2b2_ae35);
    f64::from((x ^ (x >> 16)) >> 8) / f64::from(1 << 24)
}

/// Calls `visit` with every index of `shape`, in row-major order.
pub fn each_index(shape: &[usize], mut visit: impl FnMut(&[usize])) {
    let mut index = vec![0; shape.len()];
    for _ in 0..shape.iter().product::<usize>() {
        visit(&index);
        for axis in (0..shape.len()).rev() {
            index[axis] += 1;
            if index[axis] < shape[axis] {
                break;
            }
            index[axis] = 0;
        }
    }
}

pub fn sum_over(shape: &[usize], mut term: impl FnMut(&[usize]) -> f64) -> f64 {
    let mut sum = 0.0;
    each_index(shape, |index| sum += term(index));
    sum
}

pub fn broadcast_shape(shapes: &[&[usize]]) -> Vec<usize> {
    let mut result = vec![1; shapes.iter().map(|shape| shape.len()).max().unwrap_or(0)];
    for shape in shapes {
        for (size, &own) in result.iter_mut().rev().zip(shape.iter().rev()).filter(|(_, own)| **own != 1) {
            *size = own;
        }
    }
    result
}

/// A copy of an index or shape with one entry changed.
pub fn with(list: &[usize], axis: usize, value: usize) -> Vec<usize> {
    let mut list = list.to_vec();
    list[axis] = value;
    list
}

pub fn round_to(dtype: DType, value: f64) -> f64 {
    match dtype {
        DType::F16 => f16::from_f32(value as f32).to_f64(),
        DType::BF16 => bf16::from_f32(value as f32).to_f64(),
        DType::U8 => f64::from(value as i64 as u8),
        DType::I8 => f64::from(value as i64 as i8),
        DType::U32 => f64::from(value as i64 as u32),
        DType::I32 => f64::from(value as i64 as i32),
        DType::I64 => value as i64 as f64,
        DType::Bool => f64::from(value != 0.0),
        _ => f64::from(value as f32),
    }
}

impl Array {
    pub fn new(shape: &[usize], dtype: DType, values: Vec<f64>) -> Self {
        assert_eq!(shape.iter().product::<usize>(), values.len());
        Self { shape: shape.to_vec(), dtype, values, blocks: Vec::new() }
    }

    pub fn from_fn(shape: &[usize], dtype: DType, mut value: impl FnMut(&[usize]) -> f64) -> Self {
        let mut values = Vec::new();
        each_index(shape, |index| values.push(value(index)));
        Self::new(shape, dtype, values)
    }

    pub fn rank(&self) -> usize {
        self.shape.len()
    }

    pub fn axis(&self, axis: isize) -> usize {
        axis.rem_euclid(self.rank() as isize) as usize
    }

    pub fn size(&self, axis: isize) -> usize {
        self.shape[self.axis(axis)]
    }

    /// Where an index lies in `values`, with broadcasting.
    pub fn position(&self, index: &[usize]) -> usize {
        let own = &index[index.len() - self.rank()..];
        own.iter().zip(&self.shape).fold(0, |position, (&i, &size)| position * size + if size == 1 { 0 } else { i })
    }

    pub fn at(&self, index: &[usize]) -> f64 {
        self.values[self.position(index)]
    }

    pub fn reshape(&self, shape: &[usize]) -> Self {
        Self::new(shape, self.dtype, self.values.clone())
    }

    pub fn map(&self, dtype: DType, function: impl Fn(f64) -> f64) -> Self {
        Self::new(&self.shape, dtype, self.values.iter().map(|&value| function(value)).collect())
    }

    pub fn rounded(&self) -> Self {
        Self { blocks: self.blocks.clone(), ..self.map(self.dtype, |value| round_to(self.dtype, value)) }
    }

    pub fn slice(&self, axis: usize, start: usize, len: usize, step: usize) -> Self {
        let shape = with(&self.shape, axis, len);
        Self::from_fn(&shape, self.dtype, |i| self.at(&with(i, axis, start + i[axis] * step)))
    }

    pub fn transpose(&self, a: usize, b: usize) -> Self {
        let swap = |list: &[usize]| with(&with(list, a, list[b]), b, list[a]);
        Self::from_fn(&swap(&self.shape), self.dtype, |i| self.at(&swap(i)))
    }

    /// Replaces each line along `axis` by `len` values.
    pub fn map_lines(&self, axis: usize, len: usize, dtype: DType, function: impl Fn(&[f64]) -> Vec<f64>) -> Self {
        let shape = with(&self.shape, axis, len);
        let (width, inner) = (self.shape[axis], self.shape[axis + 1..].iter().product::<usize>());
        let mut values = vec![0.0; shape.iter().product()];
        for line in 0..self.shape[..axis].iter().product::<usize>() * inner {
            let (outer, column) = (line / inner, line % inner);
            let input: Vec<f64> = (0..width).map(|i| self.values[(outer * width + i) * inner + column]).collect();
            for (i, value) in function(&input).into_iter().enumerate() {
                values[(outer * len + i) * inner + column] = value;
            }
        }
        Self::new(&shape, dtype, values)
    }

    /// The bytes in GGUF layout.
    pub fn bytes(&self) -> Vec<u8> {
        let mut bytes = self.blocks.clone();
        for &value in &self.values {
            match self.dtype {
                DType::F32 => bytes.extend((value as f32).to_le_bytes()),
                DType::F16 => bytes.extend(f16::from_f64(value).to_le_bytes()),
                DType::BF16 => bytes.extend(bf16::from_f64(value).to_le_bytes()),
                DType::I32 => bytes.extend((value as i32).to_le_bytes()),
                DType::I64 => bytes.extend((value as i64).to_le_bytes()),
                DType::U32 => bytes.extend((value as u32).to_le_bytes()),
                DType::Bool | DType::U8 | DType::I8 => bytes.push(value as i64 as u8),
                _ => break,
            }
        }
        bytes
    }

    /// The inverse of [`Self::bytes`], for plain types.
    pub fn from_bytes(shape: &[usize], dtype: DType, bytes: &[u8]) -> Self {
        let values = bytes.chunks(dtype.block_bytes()).map(|b| match dtype {
            DType::F32 => f64::from(f32::from_le_bytes(b.try_into().unwrap())),
            DType::F16 => f16::from_le_bytes(b.try_into().unwrap()).to_f64(),
            DType::BF16 => bf16::from_le_bytes(b.try_into().unwrap()).to_f64(),
            DType::I32 => f64::from(i32::from_le_bytes(b.try_into().unwrap())),
            DType::I64 => i64::from_le_bytes(b.try_into().unwrap()) as f64,
            DType::U32 => f64::from(u32::from_le_bytes(b.try_into().unwrap())),
            DType::I8 => f64::from(b[0] as i8),
            _ => f64::from(b[0]),
        });
        Self::new(shape, dtype, values.collect())
    }
}
