//! Tensors made from nothing but numbers.

use super::call::{Entry, entry};
use crate::error::{Result, ensure};
use crate::graph::{Form, Param, Scalar};
use crate::{DType, Runtime, Tensor};

pub(super) const OPS: &[Entry] = &[
    entry!("zeros", |call| call.runtime.zeros(&call.required::<Vec<_>>("shape")?, call.or("dtype", DType::F32)?)),
    entry!("ones", |call| call.runtime.ones(&call.required::<Vec<_>>("shape")?, call.or("dtype", DType::F32)?)),
    entry!("full", |call| {
        call.runtime.full(&call.required::<Vec<_>>("shape")?, call.required("value")?, call.or("dtype", DType::F32)?)
    }),
];

impl Runtime {
    /// A tensor of zeros, in any type.
    pub fn zeros(&self, shape: &[usize], dtype: DType) -> Result<Tensor> {
        self.filled("zeros", shape, 0.0, dtype)
    }

    /// A tensor of ones.
    pub fn ones(&self, shape: &[usize], dtype: DType) -> Result<Tensor> {
        self.filled("ones", shape, 1.0, dtype)
    }

    /// A tensor of one value, which may be infinite or NaN.
    pub fn full(&self, shape: &[usize], value: f64, dtype: DType) -> Result<Tensor> {
        self.filled("full", shape, value, dtype)
    }

    /// A tensor of rank 0.
    pub fn scalar(&self, value: f64, dtype: DType) -> Result<Tensor> {
        self.full(&[], value, dtype)
    }

    /// A plain number as an operand beside a tensor of type `beside`. Unlike a scalar tensor, it has no say in
    /// the result's type unless it is a fraction beside integers.
    pub fn number(&self, value: f64, beside: DType) -> Result<Tensor> {
        let is_int = Scalar::of(beside) == Scalar::Int && f64::from(value as i32) == value;
        self.filled("number", &[], value, if is_int { DType::I32 } else { DType::F32 })
    }

    fn filled(&self, op: &'static str, shape: &[usize], value: f64, dtype: DType) -> Result<Tensor> {
        self.check_new_tensor(op, shape, dtype)?;
        let held = match dtype {
            DType::I32 => f64::from(value as i32) == value,
            DType::I64 => (value as i64) as f64 == value,
            _ => true,
        };
        ensure!(held, InvalidArgument, "{op}: {dtype} cannot hold the value {value}");
        if dtype.is_quantized() && value != 0.0 {
            return self.filled(op, shape, value, DType::F32)?.cast(dtype);
        }
        let pieces =
            self.segment_shapes(op, shape, dtype)?.into_iter().map(|it| self.filled_piece(op, it, value, dtype));
        Ok(Tensor::from_pieces(&pieces.collect::<Result<Vec<_>>>()?, shape))
    }

    fn filled_piece(&self, op: &'static str, shape: [usize; 2], value: f64, dtype: DType) -> Result<Tensor> {
        let fill = |value: Param, shape: &[usize], dtype| self.op(op).finish(Form::Fill(value), shape, dtype);
        let words = [shape[0], dtype.gpu_row_bytes(shape[1]) as usize / 4];
        match dtype {
            DType::I32 => fill((value as i32).into(), &shape, dtype),
            DType::Bool => fill(i32::from(value != 0.0).into(), &shape, dtype),
            DType::I64 => {
                let halves = self.op(op).param("low", value as i64 as i32).param("high", (value as i64 >> 32) as i32);
                let expression = "select(vec4($low), vec4($high), $index % 2 == vec4u(1))";
                Ok(halves.elementwise(expression, &words, DType::I32)?.words_as(dtype, &shape))
            }
            // Blocks whose bytes are all zero hold zeros, in every type.
            _ if dtype.is_quantized() => Ok(fill(0i32.into(), &words, DType::I32)?.words_as(dtype, &shape)),
            _ => fill((value as f32).into(), &shape, dtype),
        }
    }
}
