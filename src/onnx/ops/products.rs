//! Matrix products.

use super::{Op, one};
use crate::error::Result;
use crate::onnx::call::{Call, dims};
use crate::{DType, Tensor};

pub const OPS: &[Op] = &[
    one("MatMul", "", |c| c.tensor(0)?.matmul(&c.tensor(1)?)),
    one("Gemm", "alpha beta transA transB", gemm),
    one("Einsum", "equation", |c| c.rt.einsum(&c.texts("equation").concat(), &c.tensors()?)),
    one("Det", "", |c| c.tensor(0)?.det()),
    one("GroupedMatMul", "transB", grouped),
];

pub fn times(x: Tensor, factor: f32) -> Result<Tensor> {
    if factor == 1.0 { Ok(x) } else { x.mul(factor) }
}

pub fn plus(x: Tensor, term: Option<Tensor>) -> Result<Tensor> {
    term.map_or(Ok(x.clone()), |term| x.add(&term))
}

/// With its matrices transposed, if an attribute says so.
pub fn turned(c: &Call, x: Tensor, flag: &str) -> Result<Tensor> {
    Ok(if c.flag(flag) && x.rank() > 1 { x.transposed() } else { x })
}

pub fn gemm(c: &Call) -> Result<Tensor> {
    let [a, b] = [(0, "transA"), (1, "transB")].map(|(nth, flag)| turned(c, c.tensor(nth)?, flag));
    let (a, b) = (a?, b?);
    dims::<2>(&b)?;
    let product = if a.dtype().is_whole() { a.matmul(&b) } else { a.linear(&b.transposed(), None) }?;
    let term = c.optional(2)?.filter(|_| c.float("beta", 1.0) != 0.0);
    plus(times(product, c.float("alpha", 1.0))?, term.map(|term| times(term, c.float("beta", 1.0))).transpose()?)
}

fn grouped(c: &Call) -> Result<Tensor> {
    let (x, weights, groups) = (c.tensor(0)?, c.tensor(1)?, c.tensor(2)?.as_type(c.name, DType::I32)?);
    let weights = if c.flag("transB") { weights } else { weights.transpose(1, 2)?.contiguous()? };
    plus(
        x.unsqueeze(1)?.linear_experts(&weights, &groups)?,
        c.optional(3)?.map(|bias| bias.get_rows(&groups)).transpose()?,
    )
}
