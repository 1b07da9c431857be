//! Ops over tokens: position encodings, attention and recurrent layers.

use super::Call;
use super::elementwise::softplus;
use super::matrix::{dot, row};
use super::reduce::softmax;
use crate::array::{Array, each_index, with};
use std::f64::consts::TAU;
use weftml::DType;

fn rope(call: &Call) -> Array {
    let (x, last) = (&call[0], call[0].axis(-1));
    let (dims, base, scale) =
        (call.number("dims", x.size(-1) as f64), call.number("base", 1e4), call.number("scale", 1.0));
    let context = call.list("yarnContext").map(|list| list[0]);
    let magnitude = call.number("magnitude", 1.0) * context.map_or(1.0, |_| 1.0 + 0.1 * scale.recip().ln());
    let frequency = |pair: usize| {
        let plain = base.powf(-2.0 * pair as f64 / dims) / call.list("factors").map_or(1.0, |factors| factors[pair]);
        let ramp = context.map_or(1.0, |context| {
            let [low, high] = [32.0, 1.0].map(|turns: f64| dims / 2.0 * (context / turns / TAU).log(base));
            let (low, high) = (low.floor().max(0.0), high.ceil().min(dims - 1.0));
            ((pair as f64 - low) / (high - low)).clamp(0.0, 1.0)
        });
        plain * scale * ramp + plain * (1.0 - ramp)
    };
    let half = dims as usize / 2;
    Array::from_fn(&x.shape, x.dtype, |i| {
        let column = i[last];
        let (pair, first, second) = match call.flag("interleaved") {
            _ if column >= 2 * half => return x.at(i),
            true => (column / 2, column & !1, column | 1),
            false => (column % half, column % half, column % half + half),
        };
        let (sin, cos) = (call[1].at(&i[..last]) * frequency(pair)).sin_cos();
        let [a, b] = [first, second].map(|column| x.at(&with(i, last, column)));
        magnitude * if column == first { a * cos - b * sin } else { a * sin + b * cos }
    })
}

fn alibi_slope(max_bias: f64, head: usize, heads: usize) -> f64 {
    let whole = 1 << heads.ilog2();
    let exponent = if head < whole { 2 * head + 2 } else { 2 * (head - whole) + 1 };
    (-max_bias * exponent as f64 / (2 * whole) as f64).exp2()
}

/// The operands are queries, keys, values, mask, keyLength, queryStart and sinks.
fn attention(call: &Call) -> Array {
    let (q, k, v) = (&call[0], &call[1], &call[2]);
    let mut values = Vec::new();
    each_index(&q.shape[..3], |i| {
        let filled = call.get(4).map_or(k.shape[2] as f64, |length| length.at(&i[..1]));
        let position = call.get(5).map_or(filled - q.shape[2] as f64, |start| start.at(&i[..1])) + i[2] as f64;
        let key_at = |key: usize| [i[0], i[1] / (q.shape[1] / k.shape[1]), key];
        let score = |key: usize| {
            let distance = position - key as f64;
            let raw = dot(row(q, i), row(k, &key_at(key))) * call.number("scale", (q.shape[3] as f64).sqrt().recip());
            let capped = call.list("softcap").map_or(raw, |cap| cap[0] * (raw / cap[0]).tanh());
            let slope = call.list("alibi").map_or(0.0, |bias| alibi_slope(bias[0], i[1], q.shape[1]));
            let mask = call.get(3).map_or(0.0, |mask| {
                let value = mask.at(&[i, &[key]].concat());
                if mask.dtype == DType::Bool { value.ln() } else { value }
            });
            let hidden = (call.flag("causal") && distance < 0.0) || distance.abs() >= call.number("window", 1e9);
            if hidden { f64::NEG_INFINITY } else { capped - slope * distance.abs() + mask }
        };
        let scores = (0..filled as usize).map(score).chain(call.get(6).map(|sinks| sinks.at(&i[1..2])));
        let mut sums = vec![0.0; v.shape[3]];
        for (key, weight) in softmax(&scores.collect::<Vec<_>>()).iter().enumerate().take(filled as usize) {
            sums.iter_mut().zip(row(v, &key_at(key))).for_each(|(sum, value)| *sum += weight * value);
        }
        values.extend(sums);
    });
    Array::new(&with(&q.shape, 3, v.shape[3]), DType::F32, values)
}

/// Runs `step(index of x, index of the keys' row, state row)` through the tokens; it gives the output there.
fn scan(x: &Array, keys: &Array, state: &Array, step: impl Fn(&[usize], &[usize], &mut [f64]) -> f64) -> Vec<Array> {
    let mut state = state.map(DType::F32, |value| value);
    let output = Array::from_fn(&x.shape, DType::F32, |i| {
        let start = state.position(&[i[0], i[2], i[3], 0]);
        step(i, &[i[0], i[1], i[2] / (x.shape[2] / keys.shape[2])], &mut state.values[start..][..keys.shape[3]])
    });
    vec![output, state]
}

pub fn evaluate(call: &Call) -> Option<Vec<Array>> {
    Some(match call.op.as_str() {
        "rope" => vec![rope(call)],
        "attention" => vec![attention(call)],
        "ssmScan" => scan(&call[0], &call[3], &call[5], |i, group, state| {
            let dt = softplus(call[1].at(&i[..3]));
            for (n, (value, b)) in state.iter_mut().zip(row(&call[3], group)).enumerate() {
                *value = *value * (dt * call[2].at(&[i[2], n])).exp() + dt * call[0].at(i) * b;
            }
            dot(state, row(&call[4], group))
        }),
        "gatedDeltaNet" => scan(&call[2], &call[1], &call[5], |i, group, state| {
            state.iter_mut().enumerate().for_each(|(n, value)| *value *= call[3].at(&with(i, 3, n)).exp());
            let key = row(&call[1], group);
            let delta = call[4].at(&i[..3]) * (call[2].at(i) - dot(state, key));
            state.iter_mut().zip(key).for_each(|(value, key)| *value += delta * key);
            dot(state, row(&call[0], group)) / (key.len() as f64).sqrt()
        }),
        "timestepEmbedding" => {
            let size = call.number("size", 0.0) as usize;
            vec![Array::from_fn(&[call[0].shape[0], size], DType::F32, |i| {
                let rank = (i[1] % (size / 2)) as f64 / (size / 2) as f64;
                let angle = call[0].at(&i[..1]) * call.number("maxPeriod", 1e4).powf(-rank);
                [angle.cos(), angle.sin(), 0.0][i[1] / (size / 2)]
            })]
        }
        _ => return None,
    })
}
