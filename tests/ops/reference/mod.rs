//! What each op should give, in plain f64 loops. `pinned.rs` holds these to PyTorch and libggml.

mod arrange;
mod elementwise;
mod image;
mod matrix;
mod reduce;
mod sequence;

use crate::array::Array;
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

    /// The type that the operands from `first` on share, or f32. A number takes the type of a tensor that can hold it.
    fn common_type(&self, first: usize) -> DType {
        let present = || (first..self.inputs.len()).filter(|&i| self.get(i).is_some());
        let dtype = present().find(|&i| !self.is_number(i)).map_or(DType::F32, |i| self[i].dtype);
        let fits = |i: usize| match self.is_number(i) {
            true => dtype.is_float() || (dtype != DType::Bool && self[i].values[0].fract() == 0.0),
            false => self[i].dtype == dtype,
        };
        if present().all(fits) && !dtype.is_quantized() { dtype } else { DType::F32 }
    }

    fn float_type(&self) -> DType {
        Some(self.common_type(0)).filter(|dtype| dtype.is_float()).unwrap_or(DType::F32)
    }

    fn axis(&self, default: isize) -> usize {
        self[0].axis(self.number("axis", default as f64) as isize)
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
