//! Normalisations. All are computed in `f32`, whatever their `stash_type`.

use super::arrange::padded;
use super::elementwise::wide;
use super::shape::{all_signed, as_matrix};
use super::{Op, many, one};
use crate::Tensor;
use crate::error::Result;
use crate::graph::{Expr, Norm, Number, Pooling};
use crate::onnx::call::{Call, axis_of, signed};
use crate::ops::Sliding;
use crate::ops::operands::floats;

const LAYER: &str = "axis epsilon stash_type";

pub const OPS: &[Op] = &[
    many("LayerNormalization", LAYER, |c| layer_norm(c, Norm::Deviation)),
    many("RMSNormalization", LAYER, |c| layer_norm(c, Norm::RootMeanSquare)),
    // onnxruntime's own, which it writes in the standard domain.
    many("SimplifiedLayerNormalization", LAYER, |c| layer_norm(c, Norm::RootMeanSquare)),
    many("BatchNormalization", "epsilon momentum spatial training_mode", batch_norm),
    one("InstanceNormalization", "epsilon", |c| {
        c.tensor(0)?.instance_norm(Some(&c.tensor(1)?), Some(&c.tensor(2)?), epsilon(c))
    }),
    one("GroupNormalization", "epsilon num_groups stash_type", group_norm),
    one("MeanVarianceNormalization", "axes epsilon", standardize),
    one("LpNormalization", "axis p", unit_length),
    one("LRN", "alpha beta bias size", local_response),
];

pub const INTERNAL: &[Op] = &[one("Norm", "", spelled_norm).knowing(&[1])];

fn epsilon(c: &Call) -> f32 {
    c.float("epsilon", 1e-5)
}

/// Along one axis. A weight or bias that is larger than `x` is applied afterwards.
pub fn normalized(
    c: &Call,
    x: &Tensor,
    norm: Norm,
    axis: isize,
    [weight, bias]: [Option<Tensor>; 2],
    eps: f32,
) -> Result<Tensor> {
    if [&weight, &bias].into_iter().flatten().all(|it| it.broadcast(c.name, x.shape()).is_ok()) {
        return x.normalized(c.name, norm, axis, [weight.as_ref(), bias.as_ref()], eps);
    }
    let plain = x.normalized(c.name, norm, axis, [None, None], eps)?;
    let scaled = weight.map_or(Ok(plain.clone()), |weight| plain.mul(&weight))?;
    bias.map_or(Ok(scaled.clone()), |bias| scaled.add(&bias))
}

fn spelled_norm(c: &Call) -> Result<Tensor> {
    let norm = if c.flag("centred") { Norm::Deviation } else { Norm::RootMeanSquare };
    let eps = c.known_float(1)?.unwrap_or_default();
    normalized(c, &c.tensor(0)?, norm, signed(c.int("axis", -1)), [c.optional(2)?, c.optional(3)?], eps)
}

/// The mean over some axes, and the inverse of the deviation from it.
pub fn statistics(x: &Tensor, norm: Norm, axes: &[isize], eps: f32) -> Result<[Tensor; 2]> {
    let spread = if norm == Norm::Deviation { x.var(axes, true, 0)? } else { x.square()?.mean(axes, true)? };
    Ok([x.mean(axes, true)?, spread.add(eps)?.rsqrt()?])
}

fn layer_norm(c: &Call, norm: Norm) -> Result<Vec<Tensor>> {
    let x = c.tensor(0)?;
    let first = c.axis(&x, -1)?;
    let rows = |x: &Tensor| if first + 1 == x.rank() { Ok(x.clone()) } else { as_matrix(x, first as i64) };
    let [weight, bias] =
        [1, 2].map(|nth| c.optional(nth)?.map(|it| rows(&it.broadcast(c.name, x.shape())?)).transpose());
    let mut results = vec![normalized(c, &rows(&x)?, norm, -1, [weight?, bias?], epsilon(c))?.reshaped(x.shape())?];
    if c.uses_output(1) || c.uses_output(2) {
        let axes: Vec<_> = (first as isize..x.rank() as isize).collect();
        results.extend(
            statistics(&wide(c)?, norm, &axes, epsilon(c))?.into_iter().skip(usize::from(norm != Norm::Deviation)),
        );
    }
    Ok(results)
}

fn batch_norm(c: &Call) -> Result<Vec<Tensor>> {
    let x = wide(c)?;
    // With `spatial` off, which only old opsets have, they have all the axes but the batch.
    let per_channel =
        |it: &Tensor| if it.rank() == 1 && x.rank() > 1 { it.per_channel(c.name, &x) } else { Ok(it.clone()) };
    let (mut statistics, mut running) = ([c.tensor(3)?, c.tensor(4)?], Vec::new());
    if c.flag("training_mode") {
        let axes: Vec<_> = (0..x.rank() as isize).filter(|&axis| axis != 1).collect();
        let given = std::mem::replace(&mut statistics, [x.mean(&axes, false)?, x.var(&axes, false, 0)?]);
        running = statistics.iter().zip(&given).map(|(new, old)| new.lerp(old, c.float("momentum", 0.9))).collect();
    }
    let [weight, bias, mean, variance] =
        [&c.tensor(1)?, &c.tensor(2)?, &statistics[0], &statistics[1]].map(per_channel);
    let scale = floats(c.name, [&weight?, &variance?], &|[weight, variance]| weight / (variance + epsilon(c)).sqrt())?;
    [x.sub(&mean?)?.mul(&scale)?.add(&bias?)].into_iter().chain(running).collect()
}

fn group_norm(c: &Call) -> Result<Tensor> {
    let (x, groups) = (c.tensor(0)?, c.count("num_groups", 0)?);
    let channels = x.shape()[axis_of(&x, 1)?];
    // Opset 18 has a weight and a bias for each group.
    let [weight, bias] = [1, 2].map(|nth| match c.tensor(nth)? {
        each if each.len() == channels => Ok(each),
        each => each.repeat_interleave(None, Some(channels / groups), None, None),
    });
    x.group_norm(groups, Some(&weight?), Some(&bias?), epsilon(c))
}

fn standardize(c: &Call) -> Result<Tensor> {
    let (x, axes) = (wide(c)?, if c.has("axes") { all_signed(c.ints("axes")) } else { vec![0, 2, 3] });
    x.sub(&x.mean(&axes, true)?)?.div(&x.std(&axes, true, 0)?.add(c.float("epsilon", 1e-9))?)
}

fn unit_length(c: &Call) -> Result<Tensor> {
    let x = wide(c)?;
    let length = x.norm(&[signed(c.int("axis", -1))], true, c.int("p", 2) as f32)?;
    floats(c.name, [&x, &length], &|[x, length]| length.clone().equals(0).select(Expr::from(0.0), x / length))
}

fn local_response(c: &Call) -> Result<Tensor> {
    let (x, size) = (wide(c)?, c.count("size", 0)?);
    let squares = padded(&x.square()?, axis_of(&x, 1)?, [(size as i64 - 1) / 2, size as i64 / 2], Number::ZERO)?;
    let picture = squares.reshaped(&[x.shape()[0], 1, squares.shape()[1], x.shape()[2..].iter().product()])?;
    let sliding = Sliding { stride: vec![1], ..Sliding::default() };
    let means =
        picture.pool(c.name, 2, &[size, 1], &sliding, Pooling::Mean { counts_padding: true })?.reshaped(x.shape())?;
    x.div(&means.mul(c.float("alpha", 1e-4))?.add(c.float("bias", 1.0))?.pow(c.float("beta", 0.75))?)
}
