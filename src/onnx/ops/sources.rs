//! Ops that make a tensor from its shape: constants, ranges and random numbers.

use super::{Kind, Op, many, one};
use crate::error::{Result, ensure};
use crate::formats::onnx::Element;
use crate::graph::{Expr, Number};
use crate::onnx::call::{Call, dims, signed, size, sizes};
use crate::{DType, Tensor};

/// The spec leaves open what a seed gives. Here the numbers come from the runtime's own, which `manualSeed` sets.
pub const OPS: &[Op] = &[
    one("ConstantOfShape", "value", filled).knowing(&[0]),
    one("Range", "stash_type", range).knowing(&[0, 1, 2]),
    one("EyeLike", "dtype k", eye),
    one("RandomUniform", "dtype low high seed shape", uniform).that(Kind::Draws),
    one("RandomUniformLike", "dtype low high seed", uniform).that(Kind::Draws),
    one("RandomNormal", "dtype mean scale seed shape", normal).that(Kind::Draws),
    one("RandomNormalLike", "dtype mean scale seed", normal).that(Kind::Draws),
    one("Bernoulli", "dtype seed", |c| c.rt.rand(&shape_like(c)?, DType::F32)?.lt(&c.tensor(0)?)).that(Kind::Draws),
    one("Multinomial", "dtype sample_size seed", multinomial).that(Kind::Draws),
    many("Dropout", "ratio seed", dropout).knowing(&[1, 2]),
];

fn filled(c: &Call) -> Result<Tensor> {
    c.gives(c.element(1).unwrap_or(Element::FLOAT));
    let value = c.optional(1)?.map_or_else(|| c.rt.zeros(&[], DType::F32), |value| value.reshaped(&[]))?;
    value.expand(&sizes(&c.array(0)?.integers())?)
}

fn range(c: &Call) -> Result<Tensor> {
    let [start, end, step] = [0, 1, 2].map(|nth| {
        let array = c.array(nth)?;
        ensure!(
            array.len() == 1 && (nth < 2 || array.get(0).to_f32() != 0.0),
            InvalidArgument,
            "it takes three numbers, with a step that is not 0"
        );
        Ok(array.get(0))
    });
    let (start, end, step) = (start?, end?, step?);
    let (count, dtype) = match (start, end, step) {
        (Number::Integer(start), Number::Integer(end), Number::Integer(step)) => {
            let count = if (end > start) == (step > 0) { end.abs_diff(start).div_ceil(step.unsigned_abs()) } else { 0 };
            (count.min(i64::MAX as u64) as i64, c.element(0)?.dtype())
        }
        _ => (
            ((f64::from(end.to_f32()) - f64::from(start.to_f32())) / f64::from(step.to_f32())).ceil() as i64,
            DType::F32,
        ),
    };
    c.rt.tabulate(c.name, &[size(count.max(0))?], dtype, Expr::Coordinate(0).cast(dtype) * step + start)
}

/// The shape of the input, or else that of the attribute. Also sets the result's type.
fn shape_like(c: &Call) -> Result<Vec<usize>> {
    c.gives_named("dtype", c.element(0).unwrap_or(Element::FLOAT));
    if c.has_input(0) { Ok(c.value(0)?.tensor()?.0.shape().to_vec()) } else { sizes(c.ints("shape")) }
}

fn eye(c: &Call) -> Result<Tensor> {
    dims::<2>(c.value(0)?.tensor()?.0)?;
    let is_on_diagonal = (Expr::Coordinate(1) - Expr::Coordinate(0)).equals(signed(c.int("k", 0)) as i64);
    c.rt.tabulate(c.name, &shape_like(c)?, DType::Bool, is_on_diagonal)
}

fn uniform(c: &Call) -> Result<Tensor> {
    c.rt.rand(&shape_like(c)?, DType::F32)?.mul(c.float("high", 1.0) - c.float("low", 0.0))?.add(c.float("low", 0.0))
}

fn normal(c: &Call) -> Result<Tensor> {
    c.rt.randn(&shape_like(c)?, DType::F32)?.mul(c.float("scale", 1.0))?.add(c.float("mean", 0.0))
}

fn multinomial(c: &Call) -> Result<Tensor> {
    c.gives_named("dtype", Element::INT32);
    c.tensor(0)?.softmax(-1)?.multinomial(c.count("sample_size", 1)?, true)
}

fn dropout(c: &Call) -> Result<Vec<Tensor>> {
    let is_training = c.known_float(2)?.is_some_and(|mode| mode != 0.0) && c.known_float(1)? != Some(0.0);
    ensure!(!is_training, Unsupported, "training_mode is not supported; export the model for inference");
    let x = c.tensor(0)?;
    let mask = c.rt.ones(&[], if c.version < 10 { x.dtype() } else { DType::Bool })?.expand(x.shape())?;
    Ok([x, mask].into_iter().take(1 + usize::from(c.uses_output(1))).collect())
}
