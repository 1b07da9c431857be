//! Ops that scale each row by something summed over it.

use super::call::{Entry, entry};
use super::elementwise::{common_float_type, float_type};
use crate::error::{Result, ensure};
use crate::graph::{Grid, Scalar, shader};
use crate::runtime::OpBuilder;
use crate::{DType, Tensor};

pub(super) const OPS: &[Entry] = &[
    entry!("rmsNorm", |call| call.tensor("x")?.rms_norm(call.optional(), call.or("eps", 1e-5)?)),
    entry!("layerNorm", |call| call.tensor("x")?.layer_norm(call.optional(), call.optional(), call.or("eps", 1e-5)?)),
    entry!("groupNorm", |call| {
        call.tensor("x")?.group_norm(call.required("groups")?, call.optional(), call.optional(), call.or("eps", 1e-5)?)
    }),
    entry!("normalize", |call| call.tensor("x")?.normalize(call.or("axis", -1)?, call.or("eps", 1e-12)?)),
    entry!("softmax", |call| call.tensor("x")?.softmax(call.or("axis", -1)?)),
    entry!("logSoftmax", |call| call.tensor("x")?.log_softmax(call.or("axis", -1)?)),
    entry!("crossEntropy", |call| call.tensor("x")?.cross_entropy(call.tensor("target")?)),
];

/// One workgroup holds a row up to this width in its registers. Wider rows are reduced by many.
const MAX_ROW_WIDTH: usize = 1 << 14;

/// The flags of `norm.wgsl`.
#[derive(Clone, Copy, PartialEq)]
enum Norm {
    Rms,
    Centred,
    Length,
}

impl Tensor {
    /// Divides each row of the last axis by its root mean square, then multiplies it by `weight`.
    pub fn rms_norm(&self, weight: Option<&Tensor>, eps: f32) -> Result<Self> {
        self.norm("rmsNorm", Norm::Rms, [weight, None], eps, common_float_type(self, &[weight]))
    }

    /// Gives each row of the last axis mean 0 and variance 1, then multiplies it by `weight` and adds `bias`.
    pub fn layer_norm(&self, weight: Option<&Tensor>, bias: Option<&Tensor>, eps: f32) -> Result<Self> {
        self.norm("layerNorm", Norm::Centred, [weight, bias], eps, common_float_type(self, &[weight, bias]))
    }

    /// `layer_norm` over each group of channels of `[batch, channels, ...]`, with a weight and bias for each channel.
    pub fn group_norm(&self, groups: usize, weight: Option<&Tensor>, bias: Option<&Tensor>, eps: f32) -> Result<Self> {
        const OP: &str = "groupNorm";
        let shape = self.shape();
        ensure!(
            groups > 0 && shape.get(1).is_some_and(|&channels| channels > 0 && channels.is_multiple_of(groups)),
            InvalidArgument,
            "{OP}: shape {shape:?} must be [batch, channels, ...] with channels that fall into {groups} groups"
        );
        let rows = self.reshaped(&[shape[0], groups, shape[1..].iter().product::<usize>() / groups])?;
        let affine = [weight, bias].map(|vector| vector.map(|it| it.per_channel(OP, self)).transpose());
        let [weight_column, bias_column] = affine;
        let normal = rows.norm(OP, Norm::Centred, [None, None], eps, DType::F32)?.reshaped(shape)?;
        normal.scaled([weight_column?, bias_column?])?.as_type(OP, common_float_type(self, &[weight, bias]))
    }

    /// Divides by the Euclidean length along an axis, or by `eps` if that is larger.
    pub fn normalize(&self, axis: isize, eps: f32) -> Result<Self> {
        let dtype = float_type(self.dtype());
        self.along("normalize", axis, &|rows| rows.norm("normalize", Norm::Length, [None, None], eps, dtype))
    }

    /// `e^x`, scaled to sum to 1 along an axis. A row that is all `-inf` gives zeros.
    pub fn softmax(&self, axis: isize) -> Result<Self> {
        self.along("softmax", axis, &|rows| rows.softmax_rows("softmax", false, float_type(self.dtype())))
    }

    /// The logarithm of [`softmax`](Self::softmax), accurate where that underflows.
    pub fn log_softmax(&self, axis: isize) -> Result<Self> {
        self.along("logSoftmax", axis, &|rows| rows.softmax_rows("logSoftmax", true, float_type(self.dtype())))
    }

    /// The mean cross-entropy of rows of logits (the last axis), as an `f32` scalar. `target` is either a class index
    /// for each row, or probabilities of the logits' shape.
    pub fn cross_entropy(&self, target: &Tensor) -> Result<Self> {
        const OP: &str = "crossEntropy";
        let is_index = matches!(target.dtype(), DType::I32 | DType::I64);
        let (expected, given) = (self.outer_shape(usize::from(is_index)), target.shape());
        ensure!(
            given == expected,
            InvalidArgument,
            "{OP}: a target of {} must be {expected:?}, not {given:?}",
            target.dtype()
        );
        let logs = self.along(OP, -1, &|rows| rows.softmax_rows(OP, true, DType::F32))?;
        let terms = match is_index {
            true => logs.pick(OP, given.len(), &target.reshaped(&[given, &[1]].concat())?, true)?,
            false => logs.binary(OP, target.into(), ("select($a * $b, vec4f(), $b == vec4f())", None), &[])?,
        };
        terms.sum(&[], false)?.div(-(self.row_count() as f64))
    }

    fn norm(&self, name: &'static str, kind: Norm, affine: [Option<&Self>; 2], eps: f32, dtype: DType) -> Result<Self> {
        ensure!(self.rank() > 0, InvalidArgument, "{name}: a scalar has no last axis");
        ensure!(eps >= 0.0, InvalidArgument, "{name}: eps must not be negative, but is {eps}");
        let [weight, bias] = affine.map(|it| it.map(|it| it.broadcast(name, self.shape())).transpose());
        let (weight, bias) = (weight?, bias?);
        if self.width() > MAX_ROW_WIDTH {
            return self.norm_wide_rows(name, kind, eps)?.scaled([weight, bias])?.as_type(name, dtype);
        }
        let (op, grid) = self.each_row(name);
        op.optional("weight", "WEIGHTED", weight.as_ref(), Scalar::Float)
            .optional("bias", "BIASED", bias.as_ref(), Scalar::Float)
            .flag("CENTRED", kind == Norm::Centred)
            .flag("LENGTH", kind == Norm::Length)
            .param("eps", eps)
            .kernel(shader!("norm"), grid, self.shape(), dtype)
    }

    fn norm_wide_rows(&self, op: &'static str, kind: Norm, eps: f32) -> Result<Self> {
        let mean = match kind {
            Norm::Centred => self.average(op, &[-1], true, 0)?,
            _ => self.runtime().scalar(0.0, DType::F32)?,
        };
        // Each use has its own subtraction, which then fuses and is never stored.
        let squares = self.sub(&mean)?.square()?.sum(&[-1], true)?;
        let expression = match kind {
            Norm::Length => "1 / max(sqrt($x), vec4($eps))",
            _ => "inverseSqrt($x / $width + $eps)",
        };
        let scale = squares.unary(op, (expression, None), &[("eps", eps), ("width", self.width() as f32)])?;
        self.sub(&mean)?.mul(&scale)
    }

    fn scaled(self, [weight, bias]: [Option<Self>; 2]) -> Result<Self> {
        let weighted = weight.map_or(Ok(self.clone()), |weight| self.mul(&weight))?;
        bias.map_or(Ok(weighted.clone()), |bias| weighted.add(&bias))
    }

    fn softmax_rows(&self, name: &'static str, log: bool, dtype: DType) -> Result<Self> {
        if self.width() <= MAX_ROW_WIDTH {
            let (op, grid) = self.each_row(name);
            return op.flag("LOG", log).kernel(shader!("softmax"), grid, self.shape(), dtype);
        }
        // No peak is `-inf` and no total is 0, so a row that is all `-inf` needs no case of its own.
        let peak = self.as_type(name, DType::F32)?.max(&[-1], true)?.maximum(f32::MIN)?;
        let weights = || self.binary(name, (&peak).into(), ("total_exp($a - $b)", None), &[]);
        let total = weights()?.sum(&[-1], true)?.maximum(1)?;
        if log { self.sub(&peak)?.sub(&total.log()?) } else { weights()?.div(&total) }?.as_type(name, dtype)
    }

    /// Starts a kernel with one workgroup for each row of the input `x`.
    fn each_row(&self, name: &'static str) -> (OpBuilder, Grid) {
        let threads = self.width().div_ceil(8).next_power_of_two().clamp(32, 256);
        let held = self.width().div_ceil(4 * threads).next_power_of_two();
        let op = self.runtime().op(name).input("x", self).param("width", self.width()).constant("HELD", held);
        (op.flag("QUADS", self.width().is_multiple_of(4)), Grid::new(self.row_count(), threads))
    }
}
