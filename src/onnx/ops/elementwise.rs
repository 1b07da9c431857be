//! Arithmetic, logic and activations.

use super::{Op, one};
use crate::error::{Result, ensure, error};
use crate::formats::onnx::Element;
use crate::graph::{Binary, Expr, Unary};
use crate::onnx::call::Call;
use crate::ops::operands::{compute, floats};
use crate::{DType, Rounding, Tensor};

pub const OPS: &[Op] = &[
    one("Abs", "", |c| c.tensor(0)?.abs()),
    one("Neg", "", |c| c.tensor(0)?.neg()),
    one("Sign", "", |c| c.tensor(0)?.sign()),
    one("Floor", "", |c| c.tensor(0)?.floor()),
    one("Ceil", "", |c| c.tensor(0)?.ceil()),
    one("Round", "", |c| c.tensor(0)?.round()),
    one("Reciprocal", "", |c| c.tensor(0)?.reciprocal()),
    one("Sqrt", "", |c| c.tensor(0)?.sqrt()),
    one("Exp", "", |c| c.tensor(0)?.exp()),
    one("Expm1", "", |c| c.tensor(0)?.expm1()),
    one("Log", "", |c| c.tensor(0)?.log()),
    one("Log1p", "", log1p),
    one("Erf", "", |c| c.tensor(0)?.erf()),
    one("Sin", "", |c| c.tensor(0)?.sin()),
    one("Cos", "", |c| c.tensor(0)?.cos()),
    one("Tan", "", |c| c.tensor(0)?.tan()),
    one("Asin", "", |c| c.tensor(0)?.asin()),
    one("Acos", "", |c| c.tensor(0)?.acos()),
    one("Atan", "", |c| c.tensor(0)?.atan()),
    one("Sinh", "", |c| c.tensor(0)?.sinh()),
    one("Cosh", "", |c| c.tensor(0)?.cosh()),
    one("Tanh", "", |c| c.tensor(0)?.tanh()),
    one("Asinh", "", |c| c.tensor(0)?.asinh()),
    one("Acosh", "", |c| c.tensor(0)?.acosh()),
    one("Atanh", "", |c| c.tensor(0)?.atanh()),
    one("Add", "", |c| c.tensor(0)?.add(&c.tensor(1)?)),
    one("Sub", "", |c| c.tensor(0)?.sub(&c.tensor(1)?)),
    one("Mul", "", |c| c.tensor(0)?.mul(&c.tensor(1)?)),
    one("Div", "", divide),
    one("Pow", "", power),
    one("Mod", "fmod", |c| {
        if c.flag("fmod") { c.tensor(0)?.fmod(&c.tensor(1)?) } else { c.tensor(0)?.remainder(&c.tensor(1)?) }
    }),
    one("Sum", "", |c| fold(c, &|a, b| a.add(b))),
    one("Mean", "", |c| fold(c, &|a, b| a.add(b))?.div(c.values().count() as f64)),
    one("Max", "", |c| fold(c, &|a, b| a.maximum(b))),
    one("Min", "", |c| fold(c, &|a, b| a.minimum(b))),
    one("Clip", "min max", clip),
    one("Equal", "", |c| c.tensor(0)?.eq(&c.tensor(1)?)),
    one("Less", "", |c| c.tensor(0)?.lt(&c.tensor(1)?)),
    one("LessOrEqual", "", |c| c.tensor(0)?.le(&c.tensor(1)?)),
    one("Greater", "", |c| c.tensor(0)?.gt(&c.tensor(1)?)),
    one("GreaterOrEqual", "", |c| c.tensor(0)?.ge(&c.tensor(1)?)),
    one("IsNaN", "", |c| c.tensor(0)?.is_nan()),
    one("IsInf", "detect_negative detect_positive", is_infinite),
    one("Not", "", |c| c.tensor(0)?.logical_not()),
    one("And", "", |c| c.tensor(0)?.logical_and(&c.tensor(1)?)),
    one("Or", "", |c| c.tensor(0)?.logical_or(&c.tensor(1)?)),
    one("Xor", "", |c| c.tensor(0)?.logical_xor(&c.tensor(1)?)),
    one("Where", "", choose),
    one("BitwiseNot", "", |c| c.tensor(0)?.bitwise_not()),
    one("BitwiseAnd", "", |c| c.tensor(0)?.bitwise_and(&c.tensor(1)?)),
    one("BitwiseOr", "", |c| c.tensor(0)?.bitwise_or(&c.tensor(1)?)),
    one("BitwiseXor", "", |c| c.tensor(0)?.bitwise_xor(&c.tensor(1)?)),
    one("BitShift", "direction", shift),
    // The two attributes concern only the 8-bit floats, which are refused.
    one("Cast", "to saturate round_mode", |c| cast(c, Element(c.int("to", 0)))),
    one("CastLike", "saturate round_mode", |c| cast(c, c.element(1)?)),
    one("Relu", "", |c| c.tensor(0)?.relu()),
    one("Sigmoid", "", |c| c.tensor(0)?.sigmoid()),
    one("Softplus", "", |c| c.tensor(0)?.softplus()),
    one("Softsign", "", |c| c.tensor(0)?.softsign()),
    one("Mish", "", |c| c.tensor(0)?.mish()),
    one("HardSwish", "", |c| c.tensor(0)?.hardswish()),
    one("Elu", "alpha", |c| c.tensor(0)?.elu(c.float("alpha", 1.0))),
    one("Celu", "alpha", |c| c.tensor(0)?.celu(c.float("alpha", 1.0))),
    one("Selu", "alpha gamma", |c| wide(c)?.elu(c.float("alpha", 1.673_263_2))?.mul(c.float("gamma", 1.050_701))),
    one("LeakyRelu", "alpha", |c| activation(c.name, &c.tensor(0)?, c.floats("alpha").first().copied(), None)),
    one("ThresholdedRelu", "alpha", |c| activation(c.name, &c.tensor(0)?, c.floats("alpha").first().copied(), None)),
    one("HardSigmoid", "alpha beta", |c| {
        activation(c.name, &c.tensor(0)?, Some(c.float("alpha", 0.2)), Some(c.float("beta", 0.5)))
    }),
    one("PRelu", "", parametric_relu),
    one("Shrink", "bias lambd", shrink),
    one("Gelu", "approximate", gelu),
    one("GeGLU", "approximate", |c| gelu(c)?.mul(&c.tensor(1)?)),
    one("Swish", "alpha", |c| swish(&c.tensor(0)?, c.float("alpha", 1.0))),
    one("SwiGLU", "alpha", |c| swish(&c.tensor(0)?, c.float("alpha", 1.0))?.mul(&c.tensor(1)?)),
];

/// The first input as `f32`, so that a narrow float is rounded only once.
pub fn wide(c: &Call) -> Result<Tensor> {
    c.tensor(0)?.as_type(c.name, DType::F32)
}

fn fold(c: &Call, combine: &dyn Fn(&Tensor, &Tensor) -> Result<Tensor>) -> Result<Tensor> {
    c.values().skip(1).try_fold(c.tensor(0)?, |total, next| combine(&total, &c.placed(next)?))
}

fn divide(c: &Call) -> Result<Tensor> {
    let (a, b) = (c.tensor(0)?, c.tensor(1)?);
    if a.dtype().is_whole() { a.div_rounded((&b).into(), Rounding::Trunc) } else { a.div(&b) }
}

fn power(c: &Call) -> Result<Tensor> {
    let (base, exponent) = (c.tensor(0)?, c.tensor(1)?);
    match c.known_float(1)?.filter(|_| exponent.rank() <= base.rank()) {
        Some(2.0) => return base.square(),
        Some(3.0) => return compute(c.name, base.dtype(), [&base], &|[x]| x.clone().squared() * x),
        Some(0.5) => return base.sqrt(),
        _ if !base.dtype().is_whole() => return base.pow(&exponent),
        _ => {}
    }
    // By squaring, which is exact. From the 64th power on, only 0 and ±1 do not overflow.
    let count = exponent.as_type(c.name, DType::I64)?;
    let (mut product, mut square) = (c.rt.scalar(1.0, base.dtype())?, base.clone());
    for bit in 0..6 {
        product = product.mul(&square)?.where_or(&count.bitwise_and(1i64 << bit)?.ne(0)?, &product)?;
        square = square.square()?;
    }
    let is_exact = count.eq(&exponent)?.logical_and(&count.bitwise_and(63)?.eq(&count)?)?;
    product.where_or(&is_exact, &base.pow(&exponent)?.cast(base.dtype())?)
}

fn log1p(c: &Call) -> Result<Tensor> {
    ensure!(
        c.element(0)? != Element::DOUBLE,
        Unsupported,
        "float64 is computed as float32, which loses the values near -1"
    );
    c.tensor(0)?.log1p()
}

fn clip(c: &Call) -> Result<Tensor> {
    let bound = |name, nth| {
        if c.has(name) { c.rt.scalar(c.float(name, 0.0).into(), DType::F32).map(Some) } else { c.optional(nth) }
    };
    let raised = bound("min", 1)?.map_or(c.tensor(0), |least| c.tensor(0)?.maximum(&least))?;
    bound("max", 2)?.map_or(Ok(raised.clone()), |most| raised.minimum(&most))
}

fn is_infinite(c: &Call) -> Result<Tensor> {
    let x = c.tensor(0)?;
    let [below, above] = ["detect_negative", "detect_positive"].map(|name| i64::from(c.int(name, 1) != 0));
    x.is_inf()?.logical_and(&floats(c.name, [&x], &|[x]| x.below(0).select(below, above))?)
}

fn choose(c: &Call) -> Result<Tensor> {
    c.gives(c.element(1)?);
    c.tensor(1)?.where_or(&c.tensor(0)?, &c.tensor(2)?)
}

fn shift(c: &Call) -> Result<Tensor> {
    match c.choice("direction", "LEFT RIGHT")? {
        "LEFT" => c.tensor(0)?.bitwise_left_shift(&c.tensor(1)?),
        _ => c.tensor(0)?.bitwise_right_shift(&c.tensor(1)?),
    }
}

fn cast(c: &Call, element: Element) -> Result<Tensor> {
    c.gives(Some(element).filter(|it| it.is_supported()).ok_or_else(|| error!(BadFile, "the type is missing"))?);
    match (c.tensor(0)?, element.narrow_range()) {
        // The spec leaves open what a float out of range gives. Its tests have 0.
        (x, Some(range)) if x.dtype().is_float() => floats(c.name, [&x.trunc()?], &|[x]| {
            x.clone().max(*range.start()).min(*range.end()).equals(x.clone()).select(x, 0)
        }),
        (x, _) => Ok(x),
    }
}

/// The activations that the recurrent and the fused ops name, with their parameters.
pub fn activation(name: &str, x: &Tensor, alpha: Option<f32>, beta: Option<f32>) -> Result<Tensor> {
    let formula = |formula: &dyn Fn(Expr) -> Expr| floats("activation", [x], &|[x]| formula(x));
    match &*name.to_ascii_lowercase() {
        "relu" => x.relu(),
        "tanh" => x.tanh(),
        "sigmoid" => x.sigmoid(),
        "softsign" => x.softsign(),
        "softplus" => x.softplus(),
        "elu" => x.elu(alpha.unwrap_or(1.0)),
        "leakyrelu" => x.leaky_relu(alpha.unwrap_or(0.01)),
        "thresholdedrelu" => formula(&|x| x.clone().above(alpha.unwrap_or(1.0)).select(x, 0)),
        "affine" => formula(&|x| x * alpha.unwrap_or(1.0) + beta.unwrap_or(0.0)),
        "scaledtanh" => formula(&|x| (x * beta.unwrap_or(1.0)).apply(Unary::Tanh) * alpha.unwrap_or(1.0)),
        "hardsigmoid" => formula(&|x| (x * alpha.unwrap_or(0.2) + beta.unwrap_or(0.5)).max(0).min(1)),
        "clip" => formula(&|x| x.max(alpha.unwrap_or(f32::MIN)).min(beta.unwrap_or(f32::MAX))),
        _ => Err(error!(Unsupported, "the activation {name} is not supported")),
    }
}

fn parametric_relu(c: &Call) -> Result<Tensor> {
    let x = c.tensor(0)?;
    compute(c.name, x.dtype(), [&x, &c.tensor(1)?], &|[x, slope]| x.clone().below(0).select(x.clone() * slope, x))
}

fn shrink(c: &Call) -> Result<Tensor> {
    let (bias, threshold) = (c.float("bias", 0.0), c.float("lambd", 0.5));
    let shrunk = |x: Expr| x.clone().combine(Binary::Sub, x.apply(Unary::Sign) * bias);
    floats(c.name, [&c.tensor(0)?], &|[x]| x.clone().abs().above(threshold).select(shrunk(x), 0))
}

fn gelu(c: &Call) -> Result<Tensor> {
    if c.choice("approximate", "none tanh")? == "tanh" { wide(c)?.gelu_tanh() } else { wide(c)?.gelu() }
}

pub fn swish(x: &Tensor, alpha: f32) -> Result<Tensor> {
    floats("Swish", [x], &|[x]| (x.clone() * alpha).apply(Unary::Sigmoid) * x)
}
