//! Ops that work along lines: reductions, norms and sorting.

use super::Call;
use super::elementwise::{maximum, minimum};
use crate::array::{Array, broadcast_shape, sum_over, with};
use std::cmp::Ordering;
use weftml::DType;

/// NaN is the largest value, and the two zeros are equal.
fn order(a: f64, b: f64) -> Ordering {
    a.partial_cmp(&b).unwrap_or_else(|| a.is_nan().cmp(&b.is_nan()))
}

fn mean(line: &[f64]) -> f64 {
    line.iter().sum::<f64>() / line.len() as f64
}

fn squares_about(line: &[f64], centre: f64) -> f64 {
    line.iter().map(|x| (x - centre).powi(2)).sum()
}

fn standardize(line: &[f64], centre: f64, eps: f64) -> Vec<f64> {
    let deviation = (squares_about(line, centre) / line.len() as f64 + eps).sqrt();
    line.iter().map(|x| (x - centre) / deviation).collect()
}

fn log_softmax(line: &[f64]) -> Vec<f64> {
    let top = line.iter().copied().fold(f64::MIN, f64::max);
    let total: f64 = line.iter().map(|x| (x - top).exp()).sum();
    line.iter().map(|x| if total == 0.0 { f64::NEG_INFINITY } else { x - top - total.ln() }).collect()
}

pub fn softmax(line: &[f64]) -> Vec<f64> {
    log_softmax(line).into_iter().map(f64::exp).collect()
}

/// Folds the axes that the call names, or else `default`, or else all.
fn reduce(call: &Call, default: Option<f64>, dtype: DType, fold: impl Fn(&[f64]) -> f64) -> Array {
    let x = &call[0];
    let named = call.list("axis").or(default.map(|axis| vec![axis]));
    let folded = |axis: &usize| named.as_ref().is_none_or(|list| list.iter().any(|&a| x.axis(a as isize) == *axis));
    let kept: Vec<usize> = (0..x.rank()).map(|axis| if folded(&axis) { 1 } else { x.shape[axis] }).collect();
    let mut result = Array::from_fn(&kept, dtype, |_| 0.0);
    let (mut groups, mut values) = (vec![Vec::new(); result.values.len()], x.values.iter());
    crate::array::each_index(&x.shape, |i| groups[result.position(i)].extend(values.next()));
    result.values = groups.iter().map(|group| fold(group)).collect();
    if !call.flag("keepdim") {
        result.shape = (0..x.rank()).filter(|axis| !folded(axis)).map(|axis| x.shape[axis]).collect();
    }
    result
}

/// Applies the optional weight and bias, which have the given shape.
fn affine(call: &Call, x: &Array, shape: &[usize]) -> Array {
    let [weight, bias] = [1, 2].map(|operand| call.get(operand).map(|array| array.reshape(shape)));
    Array::from_fn(&x.shape, call.float_type(), |i| {
        x.at(i) * weight.as_ref().map_or(1.0, |w| w.at(i)) + bias.as_ref().map_or(0.0, |b| b.at(i))
    })
}

fn cross_entropy(call: &Call) -> Array {
    let (x, target) = (&call[0], &call[1]);
    let logs = x.map_lines(x.axis(-1), x.size(-1), x.dtype, log_softmax);
    let loss = sum_over(&x.shape, |i| {
        let (&class, row) = i.split_last().unwrap();
        let weight = if target.dtype.is_float() { target.at(i) } else { f64::from(target.at(row) == class as f64) };
        if weight == 0.0 { 0.0 } else { -weight * logs.at(i) }
    });
    Array::new(&[], DType::F32, vec![loss / (x.values.len() / x.size(-1)) as f64])
}

pub fn evaluate(call: &Call) -> Option<Array> {
    let x = call.get(0)?;
    let (float, eps) = (call.float_type(), call.number("eps", 1e-5));
    let total = if matches!(x.dtype, DType::U8 | DType::I8 | DType::U32) { DType::I64 } else { call.number_type() };
    let lines = |dtype, function: &dyn Fn(&[f64]) -> Vec<f64>| {
        x.map_lines(call.axis(-1), x.shape[call.axis(-1)], dtype, function)
    };
    let first = |line: &[f64], wanted: f64| line.iter().position(|&x| order(x, wanted).is_eq()).unwrap() as f64;
    let largest = |line: &[f64]| line.iter().copied().fold(f64::NEG_INFINITY, maximum);
    let smallest = |line: &[f64]| line.iter().copied().fold(f64::INFINITY, minimum);
    Some(match call.op.as_str() {
        "sum" => reduce(call, None, total, |line| line.iter().sum()),
        "prod" => reduce(call, None, total, |line| line.iter().product()),
        "mean" => reduce(call, None, float, mean),
        "var" => reduce(call, None, float, |line| {
            squares_about(line, mean(line)) / (line.len() as f64 - call.number("correction", 1.0))
        }),
        "logSumExp" => reduce(call, None, float, |line| line.iter().map(|x| x.exp()).sum::<f64>().ln()),
        "max" => reduce(call, None, x.dtype, largest),
        "min" => reduce(call, None, x.dtype, smallest),
        "any" => reduce(call, None, DType::Bool, |line| f64::from(line.iter().any(|&x| x != 0.0))),
        "all" => reduce(call, None, DType::Bool, |line| f64::from(line.iter().all(|&x| x != 0.0))),
        "argmax" => reduce(call, Some(-1.0), DType::I32, |line| first(line, largest(line))),
        "argmin" => reduce(call, Some(-1.0), DType::I32, |line| first(line, smallest(line))),
        "cumsum" => lines(total, &|line| {
            let mut sum = 0.0;
            line.iter().map(|x| (sum += x, sum).1).collect()
        }),
        "countEqual" => {
            let count =
                sum_over(&broadcast_shape(&[&x.shape, &call[1].shape]), |i| f64::from(x.at(i) == call[1].at(i)));
            Array::new(&[], DType::I64, vec![count])
        }
        "softmax" => lines(float, &softmax),
        "logSoftmax" => lines(float, &log_softmax),
        "crossEntropy" => cross_entropy(call),
        "rmsNorm" => affine(call, &lines(float, &|line| standardize(line, 0.0, eps)), &[x.size(-1)]),
        "layerNorm" => affine(call, &lines(float, &|line| standardize(line, mean(line), eps)), &[x.size(-1)]),
        "normalize" => lines(float, &|line| {
            let length = squares_about(line, 0.0).sqrt().max(call.number("eps", 1e-12));
            line.iter().map(|x| x / length).collect()
        }),
        "groupNorm" => {
            let (groups, per_item) = (call.number("groups", 1.0) as usize, x.shape[1..].iter().product::<usize>());
            let grouped = x.reshape(&[x.shape[0] * groups, per_item / groups]);
            let normal = grouped.map_lines(1, per_item / groups, float, |line| standardize(line, mean(line), eps));
            affine(call, &normal.reshape(&x.shape), &with(&vec![1; x.rank() - 1], 0, x.shape[1]))
        }
        _ => return None,
    })
}

pub fn sort(call: &Call) -> Option<Vec<Array>> {
    let x = call.get(0).filter(|_| matches!(call.op.as_str(), "argsort" | "sort" | "topK"))?;
    let (last, len) = (x.axis(-1), call.number("k", x.size(-1) as f64) as usize);
    let descending = call.op == "topK" || call.flag("descending");
    let indices = x.map_lines(last, len, DType::I32, |line| {
        let mut indices: Vec<usize> = (0..line.len()).collect();
        indices.sort_by(|&a, &b| if descending { order(line[b], line[a]) } else { order(line[a], line[b]) });
        indices[..len].iter().map(|&index| index as f64).collect()
    });
    if call.op == "argsort" {
        return Some(vec![indices]);
    }
    Some(vec![Array::from_fn(&indices.shape, x.dtype, |i| x.at(&with(i, last, indices.at(i) as usize))), indices])
}
