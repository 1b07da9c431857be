//! The values of a row's operands.

use crate::array::{Array, noise, round_to};
use crate::blocks;
use crate::table::{Case, numbers, tensor_type};
use weftml::DType;

fn operand(text: &str, seed: usize, n: usize) -> Array {
    let Some((dtype, shape, fill)) = tensor_type(text, n) else {
        return Array::new(&[], DType::F32, vec![text.parse().unwrap()]);
    };
    if dtype.is_quantized() {
        return blocks::sample(&shape, dtype, seed);
    }
    let indices = 0..shape.iter().product();
    if let Some(given) = fill.strip_prefix('=').and_then(numbers) {
        return Array::new(&shape, dtype, indices.map(|i| round_to(dtype, given[i % given.len()])).collect());
    }
    let (low, high) = match (fill.trim_start_matches('~').split_once(".."), dtype) {
        (Some((low, high)), _) => (low.parse().unwrap(), high.parse().unwrap()),
        (None, DType::Bool) => (0.0, 2.0),
        (None, DType::U8 | DType::U32) => (0.0, 19.0),
        (None, DType::I8 | DType::I32 | DType::I64) => (-9.0, 10.0),
        (None, _) => (-2.0, 2.0),
    };
    let (extra, width) =
        (fill.strip_prefix('+').map_or(0.0, |it| it.parse().unwrap()), shape.last().copied().unwrap_or(1));
    let on_diagonal = |i: usize| if extra != 0.0 && i / width % width == i % width { extra } else { 0.0 };
    let values = indices.map(|i| low + (high - low) * noise(seed, i) + on_diagonal(i));
    Array::new(&shape, dtype, values.map(|x| if dtype.is_float() { round_to(dtype, x) } else { x.floor() }).collect())
}

impl Case {
    /// The operands, with `n` as the size of the axes that are marked so.
    pub fn inputs(&self, n: usize) -> Vec<Option<Array>> {
        self.operands.iter().enumerate().map(|(seed, text)| (text != "_").then(|| operand(text, seed, n))).collect()
    }
}
