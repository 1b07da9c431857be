//! What each op should give, in plain f64 loops. `pinned.rs` holds these to PyTorch and libggml.

mod arrange;
mod elementwise;
mod image;
mod matrix;
mod reduce;
mod sequence;

use crate::array::{Array, round_to};
use crate::table::Case;
use std::ops::{Deref, Index};
use weftml::DType;

/// A case with its operands, which `call[i]` gives.
pub struct Call<'a> {
    case: &'a Case,
    inputs: &'a [Option<Array>],
}

impl Deref for Call<'_> {
    type Target = Case;

    fn deref(&self) -> &Case {
        self.case
    }
}

impl Index<usize> for Call<'_> {
    type Output = Array;

    fn index(&self, operand: usize) -> &Array {
        self.get(operand).unwrap()
    }
}

impl Call<'_> {
    fn get(&self, operand: usize) -> Option<&Array> {
        self.inputs.get(operand)?.as_ref()
    }

    /// The type in which some operands combine. A number takes the type of a tensor that can hold it.
    fn type_of(&self, operands: impl Iterator<Item = usize>) -> DType {
        let (numbers, tensors): (Vec<_>, Vec<_>) =
            operands.filter(|&i| self.get(i).is_some()).partition(|&i| self.is_number(i));
        let dtype = tensors.iter().map(|&i| self[i].dtype).reduce(promote).filter(|it| !it.is_quantized());
        numbers.iter().map(|&i| self[i].values[0]).fold(dtype.unwrap_or(DType::F32), |dtype, number| {
            let wraps = matches!(self.op.as_str(), "add" | "sub" | "mul") && round_to(DType::I32, number) == number;
            match [dtype, DType::I32, DType::I64]
                .into_iter()
                .find(|&it| it != DType::Bool && round_to(it, number) == number)
            {
                _ if dtype.is_float() || wraps && dtype != DType::Bool => dtype,
                Some(holder) => promote(dtype, holder),
                None => DType::F32,
            }
        })
    }

    fn common_type(&self) -> DType {
        self.type_of(0..self.inputs.len())
    }

    /// The type of a sum or product of two values.
    fn number_type(&self) -> DType {
        Some(self.common_type()).filter(|&dtype| dtype != DType::Bool).unwrap_or(DType::I32)
    }

    fn float_type(&self) -> DType {
        Some(self.common_type()).filter(|dtype| dtype.is_float()).unwrap_or(DType::F32)
    }

    fn axis(&self, default: isize) -> usize {
        self[0].axis(self.number("axis", default as f64) as isize)
    }
}

/// PyTorch's `promote_types` for integers, with `i32` for its `int16`, and NumPy's for `u32`. Other mixtures are `f32`.
fn promote(a: DType, b: DType) -> DType {
    use DType::{Bool, I8, I32, I64, U8, U32};
    let rank = |dtype| [Bool, U8, I8, I32, U32, I64].iter().position(|&it| it == dtype);
    let (low, high) = if rank(a) <= rank(b) { (a, b) } else { (b, a) };
    match (low, high) {
        _ if a == b => a,
        _ if rank(low).is_none() => DType::F32,
        (U8, I8) => I32,
        (I8 | I32, U32) => I64,
        _ => high,
    }
}

/// The results, not yet rounded to their types.
pub fn evaluate(case: &Case, inputs: &[Option<Array>]) -> Vec<Array> {
    let call = Call { case, inputs };
    let single = [elementwise::evaluate, arrange::evaluate, reduce::evaluate, matrix::evaluate, image::evaluate];
    (single.iter().find_map(|family| family(&call)).map(|result| vec![result]))
        .or_else(|| reduce::sort(&call))
        .or_else(|| sequence::evaluate(&call))
        .unwrap_or_else(|| panic!("no reference for {}", case.op))
}
