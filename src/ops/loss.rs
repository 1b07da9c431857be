//! How far predictions are from their targets. All give `f32`.

use weftml_macros::{Options, ops};

use super::argument::choices;
use super::operands::{floats, is_integer};
use crate::error::{Result, ensure};
use crate::graph::{Expr, Unary};
use crate::{DType, Tensor};

/// PyTorch's bound on the logarithm of a probability, which keeps the loss finite.
const LEAST_LOG: f32 = -100.0;

choices!(
    /// What becomes of the losses of the single values.
    pub Reduction { Mean = "mean", Sum = "sum", None = "none", BatchMean = "batchmean" }
);

/// Options of the losses over classes.
#[derive(Clone, Debug, Options)]
#[non_exhaustive]
pub struct ClassLossOptions {
    /// What becomes of the rows' losses.
    #[arg(default)]
    pub reduction: Reduction,
    /// A row with this target has no loss, and does not count towards the mean.
    #[arg(default = -100)]
    pub ignore_index: isize,
    /// The share of each target that is spread over all classes.
    #[arg(default = 0.0)]
    pub label_smoothing: f32,
    /// One weight for each class.
    pub weight: Option<Tensor>,
}

impl Default for ClassLossOptions {
    fn default() -> Self {
        Self { reduction: Reduction::Mean, ignore_index: -100, label_smoothing: 0.0, weight: None }
    }
}

/// Losses. Classes are on the last axis.
#[ops(gives = Float)]
impl Tensor {
    /// The cross-entropy of rows of logits. `target` is a class index for each row, or probabilities of the logits' shape.
    #[op(name = "crossEntropy", ggml = "CROSS_ENTROPY_LOSS")]
    pub fn cross_entropy_with(&self, target: &Tensor, #[arg(options)] options: &ClassLossOptions) -> Result<Self> {
        self.softmax_as("crossEntropy", -1, true, DType::F32)?.class_loss("crossEntropy", target, options)
    }

    /// `crossEntropy` for rows of log-probabilities.
    #[op]
    pub fn nll_loss(&self, target: &Tensor, #[arg(options)] options: &ClassLossOptions) -> Result<Self> {
        self.class_loss("nllLoss", target, options)
    }

    /// `(x - target)²`.
    #[op]
    pub fn mse_loss(&self, target: &Tensor, #[arg(option, default)] reduction: Reduction) -> Result<Self> {
        self.loss("mseLoss", target, reduction, &|[x, target]| (x - target).squared())
    }

    /// `abs(x - target)`.
    #[op]
    pub fn l1_loss(&self, target: &Tensor, #[arg(option, default)] reduction: Reduction) -> Result<Self> {
        self.loss("l1Loss", target, reduction, &|[x, target]| (x - target).abs())
    }

    /// Half the squared error up to `delta`, and a straight line from there.
    #[op]
    pub fn huber_loss(
        &self,
        target: &Tensor,
        #[arg(option, default)] reduction: Reduction,
        #[arg(option, default = 1.0)] delta: f32,
    ) -> Result<Self> {
        ensure!(delta > 0.0, InvalidArgument, "huberLoss: delta must be above 0, not {delta}");
        self.loss("huberLoss", target, reduction, &|[x, target]| smooth_size(x - target, delta) * delta)
    }

    /// `l1Loss`, rounded off below `beta`.
    #[op]
    pub fn smooth_l1_loss(
        &self,
        target: &Tensor,
        #[arg(option, default)] reduction: Reduction,
        #[arg(option, default = 1.0)] beta: f32,
    ) -> Result<Self> {
        ensure!(beta >= 0.0, InvalidArgument, "smoothL1Loss: beta must not be negative, but is {beta}");
        self.loss("smoothL1Loss", target, reduction, &|[x, target]| smooth_size(x - target, beta))
    }

    /// The cross-entropy of probabilities of yes or no.
    #[op]
    pub fn binary_cross_entropy(&self, target: &Tensor, #[arg(option, default)] reduction: Reduction) -> Result<Self> {
        self.loss("binaryCrossEntropy", target, reduction, &|[x, target]| {
            (target.clone() - 1) * (-x.clone()).apply(Unary::Log1p).max(LEAST_LOG) - target * x.log().max(LEAST_LOG)
        })
    }

    /// `binaryCrossEntropy` of `sigmoid(x)`, accurate for any logit.
    #[op]
    pub fn binary_cross_entropy_with_logits(
        &self,
        target: &Tensor,
        #[arg(option, default)] reduction: Reduction,
    ) -> Result<Self> {
        self.loss("binaryCrossEntropyWithLogits", target, reduction, &|[x, target]| {
            target.clone() * (-x.clone()).apply(Unary::Softplus) - (target - 1) * x.apply(Unary::Softplus)
        })
    }

    /// `target * (log(target) - x)`, for log-probabilities `x`. With `'batchmean'` it is the Kullback-Leibler divergence.
    #[op]
    pub fn kl_div(
        &self,
        target: &Tensor,
        #[arg(option, default)] reduction: Reduction,
        #[arg(option, default)] log_target: bool,
    ) -> Result<Self> {
        self.loss("klDiv", target, reduction, &|[x, target]| match log_target {
            true => target.clone().exp() * (target - x),
            false => target.clone().equals(0).select(0, target.clone() * (target.log() - x)),
        })
    }

    /// The mean cross-entropy of rows of logits (the last axis), as an `f32` scalar.
    pub fn cross_entropy(&self, target: &Tensor) -> Result<Self> {
        self.cross_entropy_with(target, &ClassLossOptions::default())
    }

    fn loss(
        &self,
        op: &'static str,
        target: &Self,
        reduction: Reduction,
        formula: &dyn Fn([Expr; 2]) -> Expr,
    ) -> Result<Self> {
        // Broadcasting the predictions, as of `[n, 1]` against `[n]`, is nearly always a mistake.
        floats(op, [self, &target.broadcast(op, self.shape())?], formula)?.reduced_by(reduction)
    }

    fn reduced_by(&self, reduction: Reduction) -> Result<Self> {
        match reduction {
            Reduction::None => Ok(self.clone()),
            Reduction::Mean => self.mean(&[], false),
            Reduction::Sum => self.sum(&[], false),
            Reduction::BatchMean => self.sum(&[], false)?.div(*self.shape().first().unwrap_or(&1) as f64),
        }
    }

    fn class_loss(&self, op: &'static str, target: &Self, options: &ClassLossOptions) -> Result<Self> {
        let (is_index, smoothing, classes) = (is_integer(target.dtype()), options.label_smoothing, self.width());
        let (expected, given) = (self.outer_shape(usize::from(is_index)), target.shape());
        ensure!(
            given == expected && self.rank() > 0,
            InvalidArgument,
            "{op}: for rows of shape {:?}, a target of {} must be {expected:?}, not {given:?}",
            self.shape(),
            target.dtype()
        );
        ensure!((0.0..=1.0).contains(&smoothing), InvalidArgument, "{op}: labelSmoothing must be from 0 to 1");
        let weight = options.weight.clone().map_or_else(|| self.runtime().scalar(1.0, DType::F32), Ok)?;
        let (weights, spread) = (weight.broadcast(op, &[classes])?, smoothing / classes as f32);
        if !is_index {
            let terms = floats(op, [self, target, &weights], &|[log, share, weight]| {
                let share = share * (1.0 - smoothing) + spread;
                share.clone().equals(0).min(log.clone().equals(f32::NEG_INFINITY)).select(0, -log * share * weight)
            })?;
            return terms.sum(&[-1], false)?.reduced_by(options.reduction);
        }
        let (last, is_ignored) = (given.len(), target.eq(options.ignore_index as i64)?);
        let indices = target.masked_fill(&is_ignored, 0)?.raised(last);
        let chosen = |x: &Self| x.pick(op, last, &indices, true).map(|picked| picked.at(last, 0));
        let row_weights = match options.weight {
            Some(_) => chosen(&weights.broadcast(op, self.shape())?)?,
            None => weight,
        };
        let mut losses = floats(op, [&chosen(self)?, &row_weights], &|[log, weight]| log * weight * (smoothing - 1.0))?;
        if smoothing > 0.0 {
            losses = losses
                .sub(&floats(op, [self, &weights], &|[log, weight]| log * weight * spread)?.sum(&[-1], false)?)?;
        }
        let losses = losses.masked_fill(&is_ignored, 0)?;
        match options.reduction {
            Reduction::Mean => losses.sum(&[], false)?.div(&row_weights.masked_fill(&is_ignored, 0)?.sum(&[], false)?),
            other => losses.reduced_by(other),
        }
    }
}

/// `abs(x) - knee / 2`, with a parabola in its place below the knee.
fn smooth_size(x: Expr, knee: f32) -> Expr {
    x.clone().abs().below(knee).select(x.clone().squared() / (2.0 * knee), x.abs() - knee / 2.0)
}
