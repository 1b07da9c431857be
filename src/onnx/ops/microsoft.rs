//! The fused ops that onnxruntime's optimiser writes, but for attention and quantisation.

use super::elementwise::{activation, swish, wide};
use super::norm::{normalized, statistics};
use super::products::{gemm, plus, times, turned};
use super::window::conv;
use super::{Op, many, one};
use crate::error::{Result, ensure};
use crate::graph::{Expr, Norm};
use crate::onnx::call::{Call, dims};
use crate::{DType, Tensor};

const FUSED_GEMM: &str = "activation activation_alpha activation_beta alpha beta transA transB";

pub const OPS: &[Op] = &[
    one("Gelu", "", |c| c.tensor(0)?.gelu()),
    one("BiasGelu", "", |c| wide(c)?.add(&c.tensor(1)?)?.gelu()),
    one("FastGelu", "", |c| plus(wide(c)?, c.optional(1)?)?.gelu_tanh()),
    one("QuickGelu", "alpha", |c| swish(&c.tensor(0)?, c.float("alpha", 1.702))),
    one("BiasAdd", "", |c| wide(c)?.add(&c.tensor(1)?)?.add(&c.tensor(2)?)),
    one("BiasSplitGelu", "", split_gelu),
    one("FusedMatMul", "alpha transA transB transBatchA transBatchB", fused_matmul),
    one("FusedGemm", FUSED_GEMM, |c| {
        activated(c, gemm(c)?, &[c.floats("activation_alpha"), c.floats("activation_beta")].concat())
    }),
    one("FusedConv", "activation activation_params auto_pad dilations group kernel_shape pads strides", fused_conv),
    many("SkipLayerNormalization", "epsilon", |c| skip_norm(c, Norm::Deviation, c.optional(3)?, c.optional(4)?)),
    many("SkipSimplifiedLayerNormalization", "epsilon", |c| skip_norm(c, Norm::RootMeanSquare, None, c.optional(3)?)),
    many("EmbedLayerNormalization", "epsilon mask_index_type", embed_norm),
    one("GroupNorm", "activation channels_last epsilon groups", group_norm),
];

fn split_gelu(c: &Call) -> Result<Tensor> {
    let all = wide(c)?.add(&c.tensor(1)?)?;
    let halves = all.split(&[all.width() / 2; 2], -1)?;
    halves[0].mul(&halves[1].gelu()?)
}

fn fused_matmul(c: &Call) -> Result<Tensor> {
    let [a, b] = [(0, "transA", "transBatchA"), (1, "transB", "transBatchB")].map(|(nth, matrices, batches)| {
        let x = if c.flag(batches) { c.tensor(nth)?.move_axis(&[0], &[-2])? } else { c.tensor(nth)? };
        turned(c, x, matrices)
    });
    times(Tensor::matmul(&a?, &b?)?, c.float("alpha", 1.0))
}

fn activated(c: &Call, x: Tensor, parameters: &[f32]) -> Result<Tensor> {
    c.texts("activation")
        .first()
        .map_or(Ok(x.clone()), |name| activation(name, &x, parameters.first().copied(), parameters.get(1).copied()))
}

fn fused_conv(c: &Call) -> Result<Tensor> {
    activated(
        c,
        plus(conv(c, &c.tensor(0)?, &c.tensor(1)?, c.optional(2)?)?, c.optional(3)?)?,
        &c.floats("activation_params"),
    )
}

fn skip_norm(c: &Call, norm: Norm, bias: Option<Tensor>, input_bias: Option<Tensor>) -> Result<Vec<Tensor>> {
    let (sum, eps) = (plus(wide(c)?, input_bias)?.add(&c.tensor(1)?)?, c.float("epsilon", 1e-12));
    let [mean, scale] = statistics(&sum, norm, &[-1], eps)?;
    Ok(vec![normalized(c, &sum, norm, -1, [c.optional(2)?, bias], eps)?, mean, scale, sum])
}

fn embed_norm(c: &Call) -> Result<Vec<Tensor>> {
    let ids = c.tensor(0)?;
    let [batch, tokens] = dims(&ids)?;
    let positions =
        c.optional(8)?.map_or_else(|| c.rt.tabulate(c.name, &[tokens], DType::I32, Expr::Coordinate(0)), Ok)?;
    let segments = c.optional(1)?.map(|ids| c.tensor(4)?.get_rows(&ids)).transpose()?;
    let sum = plus(c.tensor(2)?.get_rows(&ids)?.add(&c.tensor(3)?.get_rows(&positions)?)?, segments)?;
    let lengths = c.optional(7)?.map_or_else(|| c.rt.zeros(&[batch], DType::I32), |mask| mask.sum(&[-1], false))?;
    c.gives(c.element(2)?);
    Ok(vec![
        normalized(c, &sum, Norm::Deviation, -1, [c.optional(5)?, c.optional(6)?], c.float("epsilon", 1e-12))?,
        lengths,
        sum,
    ])
}

fn group_norm(c: &Call) -> Result<Tensor> {
    ensure!(matches!(c.int("activation", 0), 0 | 1), Unsupported, "the activation must be 0 or 1");
    let channels = if c.int("channels_last", 1) != 0 { -1 } else { 1 };
    let x = wide(c)?.move_axis(&[channels], &[1])?;
    let y = x.group_norm(c.count("groups", 0)?, Some(&c.tensor(1)?), Some(&c.tensor(2)?), c.float("epsilon", 1e-5))?;
    if c.flag("activation") { y.silu()? } else { y }.move_axis(&[1], &[channels])
}
