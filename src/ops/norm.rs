//! Ops that scale each line by something summed over it.

use weftml_macros::ops;

use super::operands::{as_floats, common_type_of, float_type, floats};
use crate::error::{Result, ensure};
use crate::graph::{Expr, Norm, Primitive, broadcast_shapes, resolve_axis};
use crate::{DType, Tensor};

/// Softmax and norms.
#[ops(gives = Float)]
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

    /// Divides each row of the last axis by its root mean square, then multiplies it by `weight`.
    #[op(ggml = "RMS_NORM")]
    pub fn rms_norm(&self, weight: Option<&Tensor>, #[arg(option, default = 1e-5)] eps: f32) -> Result<Self> {
        self.normalized("rmsNorm", Norm::RootMeanSquare, -1, [weight, None], eps)
    }

    /// Gives each row of the last axis mean 0 and variance 1, then multiplies it by `weight` and adds `bias`.
    #[op(ggml = "NORM")]
    pub fn layer_norm(
        &self,
        weight: Option<&Tensor>,
        bias: Option<&Tensor>,
        #[arg(option, default = 1e-5)] eps: f32,
    ) -> Result<Self> {
        self.normalized("layerNorm", Norm::Deviation, -1, [weight, bias], eps)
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
        let normal = rows.as_type(OP, DType::F32)?.normalized(OP, Norm::Deviation, -1, [None, None], eps)?;
        self.scaled_by_channel(OP, normal.reshaped(shape)?, weight, bias)
    }

    /// `groupNorm` with a group for each channel.
    #[op]
    pub fn instance_norm(
        &self,
        weight: Option<&Tensor>,
        bias: Option<&Tensor>,
        #[arg(option, default = 1e-5)] eps: f32,
    ) -> Result<Self> {
        self.group_norm(self.shape().get(1).copied().unwrap_or(1), weight, bias, eps)
    }

    /// Normalises each channel of `[batch, channels, ...]` by its running statistics, or in training by the batch's own.
    #[op]
    #[allow(clippy::too_many_arguments, reason = "they are PyTorch's")]
    pub fn batch_norm(
        &self,
        running_mean: Option<&Tensor>,
        running_var: Option<&Tensor>,
        weight: Option<&Tensor>,
        bias: Option<&Tensor>,
        /// Also updates the running statistics in place, if they are given, even inside `grad`.
        #[arg(option, default)]
        training: bool,
        #[arg(option, default = 0.1)] momentum: f32,
        #[arg(option, default = 1e-5)] eps: f32,
    ) -> Result<Self> {
        const OP: &str = "batchNorm";
        ensure!(self.rank() >= 2, InvalidArgument, "{OP}: shape {:?} must be [batch, channels, ...]", self.shape());
        let [old_mean, old_var] =
            [running_mean, running_var].map(|it| it.map(|it| it.per_channel(OP, self)).transpose());
        let (mean, var) = match (old_mean?, old_var?) {
            (Some(mean), Some(var)) if !training => (mean, var),
            (old_mean, old_var) => {
                let count = self.len() / self.shape()[1].max(1);
                ensure!(training, InvalidArgument, "{OP}: give runningMean and runningVar, or set training");
                ensure!(count != 1, InvalidArgument, "{OP}: training needs more than one value a channel");
                let axes: Vec<_> = (0..self.rank() as isize).filter(|&axis| axis != 1).collect();
                let mean = self.as_type(OP, DType::F32)?.mean(&axes, true)?.at(0, 0);
                let var = floats(OP, [self, &mean], &|[x, mean]| (x - mean).squared())?.mean(&axes, true)?.at(0, 0);
                for (old, new, scale) in [(old_mean, &mean, 1.0), (old_var, &var, count as f32 / (count as f32 - 1.0))]
                {
                    let Some(old) = old.filter(|_| count > 0) else { continue };
                    old.update(
                        OP,
                        &floats(OP, [&old, new], &|[old, new]| old * (1.0 - momentum) + new * (momentum * scale))?,
                    )?;
                }
                (mean, var)
            }
        };
        let scale = floats(OP, [&var], &|[var]| Expr::from(1.0) / (var + eps).sqrt())?;
        self.scaled_by_channel(
            OP,
            floats(OP, [self, &mean, &scale], &|[x, mean, scale]| (x - mean) * scale)?,
            weight,
            bias,
        )
    }

    /// Divides by the Euclidean length along an axis, or by `eps` if that is larger.
    #[op(ggml = "L2_NORM")]
    pub fn normalize(
        &self,
        #[arg(default = -1)] axis: isize,
        #[arg(option, default = 1e-12)] eps: f32,
    ) -> Result<Self> {
        self.normalized("normalize", Norm::Length, axis, [None, None], eps)
    }

    /// The cosine of the angle between lines along an axis. Lengths count as at least `eps`.
    #[op]
    pub fn cosine_similarity(
        &self,
        other: &Tensor,
        #[arg(default = 1)] axis: isize,
        #[arg(option, default = 1e-8)] eps: f32,
    ) -> Result<Self> {
        const OP: &str = "cosineSimilarity";
        let shape = broadcast_shapes(OP, self.shape(), other.shape())?;
        let unit = |x: &Self| x.as_type(OP, DType::F32)?.broadcast(OP, &shape)?.normalize(axis, eps);
        unit(self)?.mul(&unit(other)?)?.sum(&[axis], false)?.as_type(OP, as_floats(self, other))
    }

    /// What was made of this tensor, times a weight and plus a bias for each channel.
    fn scaled_by_channel(
        &self,
        op: &'static str,
        mut x: Self,
        weight: Option<&Self>,
        bias: Option<&Self>,
    ) -> Result<Self> {
        if let Some(weight) = weight {
            x = x.mul(&weight.per_channel(op, self)?)?;
        }
        x.plus_bias(op, bias, float_type(common_type_of(self, &[weight, bias])))
    }

    pub(crate) fn normalized(
        &self,
        op: &'static str,
        norm: Norm,
        axis: isize,
        affine: [Option<&Self>; 2],
        eps: f32,
    ) -> Result<Self> {
        let axis = resolve_axis(op, axis, self.rank())?;
        ensure!(eps >= 0.0, InvalidArgument, "{op}: eps must not be negative, but is {eps}");
        let [weighted, biased] = affine.map(|it| it.is_some());
        let spread = affine.iter().flatten().map(|it| it.broadcast(op, self.shape())).collect::<Result<Vec<_>>>()?;
        let inputs: Vec<_> = [self].into_iter().chain(&spread).collect();
        let primitive = Primitive::Normalize { norm, axis, eps: eps.into(), weighted, biased };
        self.runtime().apply(op, primitive, &inputs, self.shape(), float_type(common_type_of(self, &affine)))
    }

    pub(super) fn softmax_as(&self, op: &'static str, axis: isize, log: bool, dtype: DType) -> Result<Self> {
        let axis = resolve_axis(op, axis, self.rank())?;
        self.runtime().apply(op, Primitive::Softmax { axis, log }, &[self], self.shape(), dtype)
    }
}
