//! Tensors made from nothing but numbers.

use super::call::{Entry, entry};
use super::elementwise::element_param;
use crate::error::{Result, ensure};
use crate::graph::{Form, MAX_ELEMENTS, Param, Scalar};
use crate::{DType, Runtime, Tensor};

pub(super) const OPS: &[Entry] = &[
    entry!("zeros", |call| call.runtime.zeros(&call.required::<Vec<_>>("shape")?, call.or("dtype", DType::F32)?)),
    entry!("ones", |call| call.runtime.ones(&call.required::<Vec<_>>("shape")?, call.or("dtype", DType::F32)?)),
    entry!("full", |call| {
        call.runtime.full(&call.required::<Vec<_>>("shape")?, call.required("value")?, call.or("dtype", DType::F32)?)
    }),
    entry!("arange", |call| {
        let (start, end, step) = (call.or("start", 0.0)?, call.required("end")?, call.or("step", 1.0)?);
        call.runtime.arange(start, end, step, call.or("dtype", DType::F32)?)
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

    /// The vector `start`, `start + step`, and so on, up to but not including `end`.
    pub fn arange(&self, start: f64, end: f64, step: f64, dtype: DType) -> Result<Tensor> {
        let len = ((end - start) / step).ceil().max(0.0);
        ensure!(
            [start, end, step].iter().all(|it| it.is_finite()) && step != 0.0 && len <= MAX_ELEMENTS as f64,
            InvalidArgument,
            "arange: from {start} to {end} with step {step} must be finite and have at most {MAX_ELEMENTS} values"
        );
        let (kind, expression) = match Scalar::of(dtype) {
            Scalar::Int => (DType::I32, "$start + $step * vec4i($index)"),
            Scalar::Float => (DType::F32, "$start + $step * vec4f($index)"),
        };
        let param = |value| element_param("arange", value, kind);
        param(start + step * (len - 1.0).max(0.0))?;
        let op = self.op("arange").param("start", param(start)?).param("step", param(step)?);
        let values = op.elementwise(expression, &[len as usize], kind)?;
        if dtype == kind { Ok(values) } else { values.cast(dtype) }
    }

    /// A tensor of rank 0.
    pub fn scalar(&self, value: f64, dtype: DType) -> Result<Tensor> {
        self.full(&[], value, dtype)
    }

    /// A plain number as an operand beside a tensor of type `beside`. Unlike a scalar tensor, it has no say in
    /// the result's type unless it is a fraction beside integers.
    pub fn number(&self, value: f64, beside: DType) -> Result<Tensor> {
        let dtype = match beside {
            _ if Scalar::of(beside) == Scalar::Int && f64::from(value as i32) == value => DType::I32,
            DType::I64 if (value as i64) as f64 == value => DType::I64,
            _ => DType::F32,
        };
        self.filled("number", &[], value, dtype)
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
