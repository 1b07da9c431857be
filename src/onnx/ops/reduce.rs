//! Reductions, scans, orders and losses.

use super::elementwise::wide;
use super::shape::{all_signed, as_matrix, axes_or_all};
use super::{Op, many, one};
use crate::error::Result;
use crate::formats::onnx::Element;
use crate::graph::{Edge, Expr, Fold, Primitive, Unary};
use crate::onnx::call::{Call, axis_of, signed, size};
use crate::ops::operands::{floats, number_type};
use crate::{ClassLossOptions, DType, Reduction, Tensor};

const REDUCE: &str = "axes keepdims noop_with_empty_axes";
const ARG: &str = "axis keepdims select_last_index";

pub const OPS: &[Op] = &[
    one("ReduceSum", REDUCE, |c| reduce(c, &c.tensor(0)?, Fold::Sum)).knowing(&[1]),
    one("ReduceProd", REDUCE, |c| reduce(c, &c.tensor(0)?, Fold::Product)).knowing(&[1]),
    one("ReduceMax", REDUCE, |c| reduce(c, &c.tensor(0)?, Fold::Max)).knowing(&[1]),
    one("ReduceMin", REDUCE, |c| reduce(c, &c.tensor(0)?, Fold::Min)).knowing(&[1]),
    one("ReduceMean", REDUCE, |c| along_axes(c, Tensor::mean)).knowing(&[1]),
    one("ReduceLogSumExp", REDUCE, |c| along_axes(c, Tensor::logsumexp)).knowing(&[1]),
    one("ReduceL1", REDUCE, |c| reduce(c, &c.tensor(0)?.abs()?, Fold::Sum)).knowing(&[1]),
    one("ReduceL2", REDUCE, |c| reduce(c, &wide(c)?.square()?, Fold::Sum)?.sqrt()).knowing(&[1]),
    one("ReduceSumSquare", REDUCE, |c| reduce(c, &c.tensor(0)?.square()?, Fold::Sum)).knowing(&[1]),
    one("ReduceLogSum", REDUCE, |c| reduce(c, &wide(c)?, Fold::Sum)?.log()).knowing(&[1]),
    one("ArgMax", ARG, |c| place_of(c, Tensor::argmax)),
    one("ArgMin", ARG, |c| place_of(c, Tensor::argmin)),
    one("CumSum", "exclusive reverse", |c| scan(c, Fold::Sum)).knowing(&[1]),
    one("CumProd", "exclusive reverse", |c| scan(c, Fold::Product)).knowing(&[1]),
    one("LogCumSumExp", "axis", |c| c.tensor(0)?.log_cum_sum_exp(signed(c.int("axis", 0)))),
    many("TopK", "axis k largest sorted", top_k).knowing(&[1]),
    one("Softmax", "axis", |c| along_classes(c, &c.tensor(0)?, Tensor::softmax)),
    one("LogSoftmax", "axis", |c| along_classes(c, &c.tensor(0)?, log_softmax)),
    one("Hardmax", "axis", |c| along_classes(c, &c.tensor(0)?, hardmax)),
    one("NegativeLogLikelihoodLoss", "ignore_index reduction", |c| class_loss(c, &c.tensor(0)?)),
    many("SoftmaxCrossEntropyLoss", "ignore_index reduction", cross_entropy),
];

/// The axes to reduce, which may be none.
fn axes(c: &Call, x: &Tensor) -> Result<Vec<usize>> {
    let given = c.list("axes", 1)?;
    let named = if given.is_empty() && c.flag("noop_with_empty_axes") { Vec::new() } else { axes_or_all(x, &given)? };
    Ok((0..x.rank()).filter(|axis| named.contains(axis)).collect())
}

/// Unlike Weft's own ops, this gives the fold's identity for no values.
fn reduce(c: &Call, x: &Tensor, fold: Fold) -> Result<Tensor> {
    let axes = axes(c, x)?;
    if axes.is_empty() {
        return Ok(x.clone());
    }
    let shape_with = |keeps: bool| -> Vec<usize> {
        let size = |(axis, &size)| if axes.contains(&axis) { keeps.then_some(1) } else { Some(size) };
        x.shape().iter().enumerate().filter_map(size).collect()
    };
    let (shape, kept) = (shape_with(false), shape_with(c.int("keepdims", 1) != 0));
    if x.is_empty() {
        return c.rt.apply(c.name, Primitive::Fill(fold.identity(x.dtype())), &[], &kept, x.dtype());
    }
    c.rt.apply(c.name, Primitive::Reduce { fold, axes }, &[x], &shape, number_type(x.dtype()))?.reshaped(&kept)
}

fn along_axes(c: &Call, reduce: fn(&Tensor, &[isize], bool) -> Result<Tensor>) -> Result<Tensor> {
    let x = c.tensor(0)?;
    let axes: Vec<_> = axes(c, &x)?.into_iter().map(|axis| axis as i64).collect();
    if axes.is_empty() { Ok(x) } else { reduce(&x, &all_signed(&axes), c.int("keepdims", 1) != 0) }
}

fn place_of(c: &Call, find: fn(&Tensor, isize) -> Result<Tensor>) -> Result<Tensor> {
    let x = c.tensor(0)?;
    let axis = c.axis(&x, 0)?;
    let places = match c.flag("select_last_index") {
        true => find(&x.flip(&[axis as isize])?, axis as isize)?.neg()?.add(x.shape()[axis] as i64 - 1)?,
        false => find(&x, axis as isize)?,
    };
    c.gives(Element::INT64);
    Ok(if c.int("keepdims", 1) != 0 { places.raised(axis) } else { places })
}

fn scan(c: &Call, fold: Fold) -> Result<Tensor> {
    let x = c.tensor(0)?;
    let (axis, dtype) = (axis_of(&x, c.single("axis", 1, None)?)?, number_type(x.dtype()));
    let turned = |x: Tensor| if c.flag("reverse") { x.flip(&[axis as isize]) } else { Ok(x) };
    let mut totals = turned(x)?.scan(c.name, axis as isize, fold, dtype)?;
    if c.flag("exclusive") {
        totals = totals.shifted(c.name, axis, 1, totals.shape()[axis], Edge::Constant(fold.identity(dtype)))?;
    }
    turned(totals)
}

fn top_k(c: &Call) -> Result<Vec<Tensor>> {
    let (k, axis) = (size(c.single("k", 1, None)?)?, signed(c.int("axis", -1)));
    let sorted = c.tensor(0)?.top_k_along(k, axis, c.int("largest", 1) != 0)?;
    Ok(vec![sorted.values, sorted.indices.cast(DType::I64)?])
}

/// Before opset 13, the classes are all the axes from `axis` on.
pub fn along_classes(c: &Call, x: &Tensor, function: fn(&Tensor, isize) -> Result<Tensor>) -> Result<Tensor> {
    match c.version < 13 {
        true => function(&as_matrix(x, c.int("axis", 1))?, 1)?.reshaped(x.shape()),
        false => function(x, signed(c.int("axis", -1))),
    }
}

/// A probability near 1 is found from what the others add up to, which keeps the digits that ONNX's tests ask for.
fn log_softmax(x: &Tensor, axis: isize) -> Result<Tensor> {
    const OP: &str = "LogSoftmax";
    const LOG_OF_LIKELY: f32 = -0.5;
    let logs = x.as_type(OP, DType::F32)?.log_softmax(axis)?;
    let others =
        floats(OP, [&logs], &|[log]| log.clone().above(LOG_OF_LIKELY).select(0, log.exp()))?.sum(&[axis], true)?;
    floats(OP, [&logs, &others], &|[log, others]| {
        log.clone().above(LOG_OF_LIKELY).select((-others).apply(Unary::Log1p), log)
    })
}

fn hardmax(x: &Tensor, axis: isize) -> Result<Tensor> {
    let index = axis_of(x, axis as i64)?;
    let largest = x.argmax(axis)?.raised(index).broadcast("Hardmax", x.shape())?;
    floats("Hardmax", [&largest], &|[largest]| Expr::Coordinate(index).cast(DType::F32).equals(largest).select(1, 0))
}

fn class_loss(c: &Call, log_probabilities: &Tensor) -> Result<Tensor> {
    let reduction = match c.choice("reduction", "mean sum none")? {
        "mean" => Reduction::Mean,
        "sum" => Reduction::Sum,
        _ => Reduction::None,
    };
    let (ignore_index, weight) = (signed(c.int("ignore_index", i64::MIN)), c.optional(2)?);
    let (rows, targets) = (log_probabilities.move_axis(&[1], &[-1])?.flatten(0, -2)?, c.tensor(1)?);
    let losses = rows
        .nll_loss(&targets.flattened()?, &ClassLossOptions { reduction, ignore_index, weight, label_smoothing: 0.0 })?;
    if reduction == Reduction::None { losses.reshaped(targets.shape()) } else { Ok(losses) }
}

fn cross_entropy(c: &Call) -> Result<Vec<Tensor>> {
    let log_probabilities = log_softmax(&c.tensor(0)?, 1)?;
    Ok(vec![class_loss(c, &log_probabilities)?, log_probabilities])
}
