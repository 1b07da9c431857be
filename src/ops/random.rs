//! Random tensors, all made from the words or the normal values that the runtime draws.

use weftml_macros::ops;

use super::operands::{compute, element, float_type};
use crate::error::{Result, ensure};
use crate::graph::{Binary, Expr};
use crate::{DType, Runtime, Tensor};

/// Random numbers. These are methods of the runtime, and follow `manualSeed`.
#[ops(gives = Float)]
impl Runtime {
    /// Floats that are uniform from 0 up to, but not including, 1.
    #[op]
    pub fn rand(&self, shape: &[usize], #[arg(default = DType::F32)] dtype: DType) -> Result<Tensor> {
        self.check_new_floats("rand", shape, dtype)?;
        self.uniform("rand", shape, dtype)
    }

    /// Floats from the standard normal distribution.
    #[op]
    pub fn randn(&self, shape: &[usize], #[arg(default = DType::F32)] dtype: DType) -> Result<Tensor> {
        self.check_new_floats("randn", shape, dtype)?;
        self.draw("randn", shape, DType::F32)?.as_type("randn", dtype)
    }

    /// `rand` in the shape of a tensor.
    #[op]
    pub fn rand_like(&self, tensor: &Tensor) -> Result<Tensor> {
        self.rand(tensor.shape(), float_type(tensor.dtype()))
    }

    /// `randn` in the shape of a tensor.
    #[op]
    pub fn randn_like(&self, tensor: &Tensor) -> Result<Tensor> {
        self.randn(tensor.shape(), float_type(tensor.dtype()))
    }

    /// Whole numbers that are uniform from `low` up to, but not including, `high`.
    #[op]
    pub fn randint(
        &self,
        low: f64,
        high: f64,
        shape: &[usize],
        #[arg(default = DType::I32)] dtype: DType,
    ) -> Result<Tensor> {
        const OP: &str = "randint";
        self.check_new_tensor(OP, shape, dtype)?;
        let holder = if dtype.is_whole() { dtype } else { DType::I64 };
        let (first, last) = (element(OP, low, holder)?.to_i64(), element(OP, high - 1.0, holder)?.to_i64());
        let count = last.saturating_sub(first).saturating_add(1);
        ensure!((1..i64::MAX).contains(&count), InvalidArgument, "{OP}: {high} must be above {low}, by less than 2^63");
        // 62 bits, so that no number is noticeably likelier than another.
        let words = self.draw(OP, &[shape, &[2]].concat(), DType::U32)?;
        let numbers = compute(OP, DType::I64, [&words.at(shape.len(), 0), &words.at(shape.len(), 1)], &|words| {
            let [high, low] = words.map(|word| word.combine(Binary::ShiftRight, 1));
            let down = |x: Expr| x.combine(Binary::ShiftRight, 31);
            (if count <= 1 << 32 {
                down(high * count + down(low * count))
            } else {
                (high * (1 << 31) + low).remainder(count)
            }) + first
        })?;
        numbers.as_type(OP, dtype)
    }

    /// The `i32` numbers below `count`, in a random order.
    #[op(gives = I32)]
    pub fn randperm(&self, count: usize) -> Result<Tensor> {
        self.draw("randperm", &[count], DType::U32)?.argsort(false)
    }

    /// With as many bits as the type holds below 1, so that none rounds up to 1.
    pub(super) fn uniform(&self, op: &'static str, shape: &[usize], dtype: DType) -> Result<Tensor> {
        let bits = match dtype {
            DType::F16 => 11,
            DType::BF16 => 8,
            _ => 24,
        };
        let steps = Expr::Input(0).combine(Binary::ShiftRight, 32 - bits).cast(DType::I32).cast(DType::F32);
        self.draw(op, shape, DType::U32)?.map(op, &[], steps * ((1 << bits) as f32).recip(), dtype)
    }

    fn check_new_floats(&self, op: &str, shape: &[usize], dtype: DType) -> Result<()> {
        ensure!(dtype.is_float(), InvalidArgument, "{op}: dtype must be f32, f16 or bf16, not {dtype}");
        self.check_new_tensor(op, shape, dtype)
    }
}
