use super::Call;
use crate::array::{Array, broadcast_shape, round_to};
use std::f64::consts::{FRAC_2_SQRT_PI, PI, SQRT_2};
use weftml::DType;

pub fn sigmoid(x: f64) -> f64 {
    1.0 / (1.0 + (-x).exp())
}

pub fn softplus(x: f64) -> f64 {
    x.max(0.0) + (-x.abs()).exp().ln_1p()
}

fn erf(x: f64) -> f64 {
    if x.abs() > 6.0 {
        return x.signum();
    }
    let terms = std::iter::successors(Some((x, 1.0)), |&(term, n)| Some((term * 2.0 * x * x / (n + 2.0), n + 2.0)));
    FRAC_2_SQRT_PI * (-x * x).exp() * terms.take(150).map(|(term, _)| term).sum::<f64>()
}

fn gelu(call: &Call, x: f64) -> f64 {
    x * match call.text("approximate") {
        Some("tanh") => 0.5 + 0.5 * ((2.0 / PI).sqrt() * (x + 0.044715 * x.powi(3))).tanh(),
        Some("quick") => sigmoid(1.702 * x),
        _ => 0.5 + 0.5 * erf(x / SQRT_2),
    }
}

pub fn maximum(a: f64, b: f64) -> f64 {
    if a.is_nan() || a > b { a } else { b }
}

pub fn minimum(a: f64, b: f64) -> f64 {
    -maximum(-a, -b)
}

/// Ops that keep an integer type.
fn arithmetic(call: &Call, x: f64, y: f64, z: f64) -> Option<f64> {
    let is_whole = !call.number_type().is_float();
    Some(match call.op.as_str() {
        "abs" => x.abs(),
        "neg" => -x,
        "sign" => f64::from(x > 0.0) - f64::from(x < 0.0),
        "step" => f64::from(x > 0.0),
        "relu" => maximum(x, 0.0),
        "square" => x * x,
        "floor" => x.floor(),
        "ceil" => x.ceil(),
        "trunc" => x.trunc(),
        "round" if call.text("halves") == Some("away") => x.round(),
        "round" => x.round_ties_even(),
        "add" => x + y,
        "sub" => x - y,
        // The product may have more digits than an f64.
        "mul" if is_whole && call.number_type() != DType::I64 => f64::from((x as i64).wrapping_mul(y as i64) as i32),
        "mul" => x * y,
        "floorDivide" | "remainder" if y == 0.0 && is_whole => x,
        "floorDivide" if y == 0.0 => x / y,
        "floorDivide" => ((x - x % y) / y).round() - f64::from(x % y * y < 0.0),
        "remainder" if x % y * y < 0.0 => x % y + y,
        "remainder" => x % y,
        "minimum" => minimum(x, y),
        "maximum" => maximum(x, y),
        "clamp" => minimum(maximum(x, call.get(1).map_or(x, |_| y)), call.get(2).map_or(f64::INFINITY, |_| z)),
        _ => return None,
    })
}

fn real(call: &Call, x: f64, y: f64) -> Option<f64> {
    Some(match call.op.as_str() {
        "div" => x / y,
        "pow" => x.powf(y),
        "sqrt" => x.sqrt(),
        "rsqrt" => x.sqrt().recip(),
        "reciprocal" => x.recip(),
        "exp" => x.exp(),
        "expm1" => x.exp_m1(),
        "log" => x.ln(),
        "log1p" => x.ln_1p(),
        "sin" => x.sin(),
        "cos" => x.cos(),
        "tanh" => x.tanh(),
        "erf" => erf(x),
        "sigmoid" => sigmoid(x),
        "silu" => x * sigmoid(x),
        "gelu" => gelu(call, x),
        "softplus" => softplus(x),
        "hardsigmoid" => (x / 6.0 + 0.5).clamp(0.0, 1.0),
        "hardswish" => x * (x / 6.0 + 0.5).clamp(0.0, 1.0),
        "elu" | "leakyRelu" if x > 0.0 => x,
        "elu" => call.number("alpha", 1.0) * x.exp_m1(),
        "leakyRelu" => call.number("negativeSlope", 0.01) * x,
        "xielu" => {
            let (beta, eps) = (call.number("beta", 0.5), call.number("eps", -1e-6));
            let negative = (x.min(eps).exp_m1() - x) * call.number("alphaN", 0.8);
            beta * x + if x > 0.0 { call.number("alphaP", 0.8) * x * x } else { negative }
        }
        "reglu" => maximum(x, 0.0) * y,
        "geglu" => gelu(call, x) * y,
        "swiglu" => x * sigmoid(x) * y,
        "swigluOai" => {
            let (alpha, limit) = (call.number("alpha", 1.702), call.number("limit", 7.0));
            x.min(limit) * sigmoid(alpha * x.min(limit)) * (y.clamp(-limit, limit) + 1.0)
        }
        _ => return None,
    })
}

fn predicate(call: &Call, x: f64, y: f64) -> Option<bool> {
    Some(match call.op.as_str() {
        "eq" => x == y,
        "ne" => x != y,
        "lt" => x < y,
        "le" => x <= y,
        "gt" => x > y,
        "ge" => x >= y,
        "isNan" => x.is_nan(),
        "logicalNot" => x == 0.0,
        "logicalAnd" => x != 0.0 && y != 0.0,
        "logicalOr" => x != 0.0 || y != 0.0,
        _ => return None,
    })
}

pub fn evaluate(call: &Call) -> Option<Array> {
    let x = call.get(0)?;
    let apply = |dtype: DType, function: &dyn Fn(f64, f64, f64) -> f64| {
        let shapes: Vec<&[usize]> = (0..3).filter_map(|i| Some(&call.get(i)?.shape[..])).collect();
        let at = |operand: usize, i: &[usize]| call.get(operand).map_or(0.0, |array| array.at(i));
        Array::from_fn(&broadcast_shape(&shapes), dtype, |i| function(at(0, i), at(1, i), at(2, i)))
    };
    Some(if call.op.contains("glu") && call.get(1).is_none() {
        let half = x.size(-1) / 2;
        let gate = |line: &[f64]| (0..half).map(|i| real(call, line[i], line[half + i]).unwrap()).collect();
        x.map_lines(x.axis(-1), half, call.float_type(), gate)
    } else if call.op == "where" || call.op == "maskedFill" {
        apply(call.type_of([0, 2].into_iter()), &|x, mask, other| {
            if (mask != 0.0) == (call.op == "where") { x } else { other }
        })
    } else if arithmetic(call, 0.0, 0.0, 0.0).is_some() {
        apply(call.number_type(), &|x, y, z| arithmetic(call, x, y, z).unwrap())
    } else if real(call, 0.0, 0.0).is_some() {
        apply(call.float_type(), &|x, y, _| real(call, x, y).unwrap())
    } else {
        predicate(call, 0.0, 0.0)?;
        let seen = |value| round_to(call.common_type(), value);
        apply(DType::Bool, &|x, y, _| f64::from(predicate(call, seen(x), seen(y)).unwrap()))
    })
}
