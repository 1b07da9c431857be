//! Ops that scale each line by something summed over it.

use weftml_macros::ops;

use super::operands::{as_floats, common_type_of, float_type, is_integer};
use crate::error::{Result, ensure};
use crate::graph::{Comparison, Norm, Primitive, resolve_axis};
use crate::{DType, Tensor};

/// Softmax and norms.
#[ops]
impl Tensor {
    /// `exp(x)`, scaled to sum to 1 along an axis. A row that is all `-inf` gives zeros.
    #[op(ggml = "SOFT_MAX")]
    pub fn softmax(&self, #[arg(default = -1)] axis: isize) -> Result<Self> {
        self.softmax_as("softmax", axis, false, float_type(self.dtype()))
    }

    /// The logarithm of the softmax, accurate where that underflows.
    #[op]
    pub fn log_softmax(&self, #[arg(default = -1)] axis: isize) -> Result<Self> {
        self.softmax_as("logSoftmax", axis, true, float_type(self.dtype()))
    }

    /// The mean cross-entropy of rows of logits (the last axis), as an `f32` scalar. `target` is either a class index
    /// for each row, or probabilities of the logits' shape.
    #[op(ggml = "CROSS_ENTROPY_LOSS")]
    pub fn cross_entropy(&self, target: &Tensor) -> Result<Self> {
        const OP: &str = "crossEntropy";
        let is_index = is_integer(target.dtype());
        let (expected, given) = (self.outer_shape(usize::from(is_index)), target.shape());
        ensure!(
            given == expected,
            InvalidArgument,
            "{OP}: a target of {} must be {expected:?}, not {given:?}",
            target.dtype()
        );
        let logs = self.softmax_as(OP, -1, true, DType::F32)?;
        let terms = match is_index {
            true => logs.pick(OP, given.len(), &target.reshaped(&[given, &[1]].concat())?, true)?,
            false => logs.binary(OP, target.into(), as_floats, &|log, share| {
                share.clone().compare(Comparison::Equal, 0).select(0, log * share)
            })?,
        };
        terms.sum(&[], false)?.div(-(self.row_count() as f64))
    }

    /// Divides each row of the last axis by its root mean square, then multiplies it by `weight`.
    #[op(ggml = "RMS_NORM")]
    pub fn rms_norm(&self, weight: Option<&Tensor>, #[arg(option, default = 1e-5)] eps: f32) -> Result<Self> {
        self.norm("rmsNorm", Norm::RootMeanSquare, -1, [weight, None], eps)
    }

    /// Gives each row of the last axis mean 0 and variance 1, then multiplies it by `weight` and adds `bias`.
    #[op(ggml = "NORM")]
    pub fn layer_norm(
        &self,
        weight: Option<&Tensor>,
        bias: Option<&Tensor>,
        #[arg(option, default = 1e-5)] eps: f32,
    ) -> Result<Self> {
        self.norm("layerNorm", Norm::Deviation, -1, [weight, bias], eps)
    }

    /// A layer norm over each group of channels of `[batch, channels, ...]`, with a weight and bias for each channel.
    #[op(ggml = "GROUP_NORM")]
    pub fn group_norm(
        &self,
        groups: usize,
        weight: Option<&Tensor>,
        bias: Option<&Tensor>,
        #[arg(option, default = 1e-5)] eps: f32,
    ) -> Result<Self> {
        const OP: &str = "groupNorm";
        let shape = self.shape();
        ensure!(
            groups > 0 && shape.get(1).is_some_and(|&channels| channels > 0 && channels.is_multiple_of(groups)),
            InvalidArgument,
            "{OP}: shape {shape:?} must be [batch, channels, ...] with channels that fall into {groups} groups"
        );
        let rows = self.reshaped(&[shape[0], groups, shape[1..].iter().product::<usize>() / groups])?;
        let mut normal =
            rows.as_type(OP, DType::F32)?.norm(OP, Norm::Deviation, -1, [None, None], eps)?.reshaped(shape)?;
        if let Some(weight) = weight {
            normal = normal.mul(&weight.per_channel(OP, self)?)?;
        }
        normal.plus_bias(OP, bias, float_type(common_type_of(self, &[weight, bias])))
    }

    /// Divides by the Euclidean length along an axis, or by `eps` if that is larger.
    #[op(ggml = "L2_NORM")]
    pub fn normalize(
        &self,
        #[arg(default = -1)] axis: isize,
        #[arg(option, default = 1e-12)] eps: f32,
    ) -> Result<Self> {
        self.norm("normalize", Norm::Length, axis, [None, None], eps)
    }

    fn norm(&self, op: &'static str, norm: Norm, axis: isize, affine: [Option<&Self>; 2], eps: f32) -> Result<Self> {
        let axis = resolve_axis(op, axis, self.rank())?;
        ensure!(eps >= 0.0, InvalidArgument, "{op}: eps must not be negative, but is {eps}");
        let [weighted, biased] = affine.map(|it| it.is_some());
        let spread = affine.iter().flatten().map(|it| it.broadcast(op, self.shape())).collect::<Result<Vec<_>>>()?;
        let inputs: Vec<_> = [self].into_iter().chain(&spread).collect();
        let primitive = Primitive::Normalize { norm, axis, eps: eps.into(), weighted, biased };
        self.runtime().apply(op, primitive, &inputs, self.shape(), float_type(common_type_of(self, &affine)))
    }

    fn softmax_as(&self, op: &'static str, axis: isize, log: bool, dtype: DType) -> Result<Self> {
        let axis = resolve_axis(op, axis, self.rank())?;
        self.runtime().apply(op, Primitive::Softmax { axis, log }, &[self], self.shape(), dtype)
    }
}
