//! Ops that draw by the values of a tensor.

use weftml_macros::ops;

use super::operands::{check_indices, float_type, floats};
use crate::error::{Result, ensure};
use crate::graph::{Comparison, Expr, Fold, Primitive, Refusal};
use crate::{DType, Tensor};

/// Drawing. All but `sample` follow `manualSeed`.
#[ops(gives = Float)]
impl Tensor {
    /// Zeroes each value with probability `p`, and divides the rest by `1 - p`.
    #[op]
    pub fn dropout(&self, #[arg(default = 0.5)] p: f32, #[arg(option, default = true)] training: bool) -> Result<Self> {
        ensure!((0.0..=1.0).contains(&p), InvalidArgument, "dropout: p must be from 0 to 1, not {p}");
        if !training || p == 0.0 {
            return self.converted("dropout", float_type(self.dtype()));
        }
        let dice = self.runtime().uniform("dropout", self.shape(), DType::F32)?;
        let is_dropped = dice.map("dropout", &[], Expr::Input(0).below(p), DType::Bool)?;
        let kept = Expr::Input(1).select(0, self.as_input(0, DType::F32) * (1.0 - p).recip());
        self.map("dropout", &[&is_dropped], kept, float_type(self.dtype()))
    }

    /// 1 with each of these probabilities, and else 0.
    #[op]
    pub fn bernoulli(&self) -> Result<Self> {
        let dice = self.runtime().uniform("bernoulli", self.shape(), DType::F32)?;
        dice.lt(self)?.converted("bernoulli", float_type(self.dtype()))
    }

    /// `i32` indices drawn from each row of weights, which need not add up to 1.
    #[op(gives = I32)]
    pub fn multinomial(
        &self,
        #[arg(default = 1)] num_samples: usize,
        #[arg(option, default)] replacement: bool,
    ) -> Result<Self> {
        const OP: &str = "multinomial";
        let (rt, needed) = (self.runtime(), if replacement { 1 } else { num_samples.max(1) });
        ensure!(
            self.rank() > 0 && self.width() >= needed,
            InvalidArgument,
            "{OP}: rows of shape {:?} must have at least {needed} weights",
            self.shape()
        );
        let (last, weights) = (self.rank() - 1, self.as_type(OP, DType::F32)?);
        let indices = if replacement {
            // Rounding must not give a weight of zero a step of its own.
            let ends = weights.cumsum(-1)?.mul(&weights.sign()?)?.scan(OP, -1, Fold::Max, DType::F32)?;
            let dice = rt.uniform(OP, &self.shape_with(last, num_samples), DType::F32)?;
            let places =
                floats(OP, [&dice, &ends.narrowed(last, self.width() - 1, 1)], &|[dice, total]| (-dice + 1) * total)?;
            ends.search_sorted(&places, false)?
        } else {
            // Each weight is the rate of a clock that rings at a random time, and the first to ring are drawn.
            let dice = rt.uniform(OP, self.shape(), DType::F32)?;
            floats(OP, [&weights, &dice], &|[weight, dice]| weight / -dice.max(f32::MIN_POSITIVE).log())?
                .top_k(num_samples)?
                .indices
        };
        let is_usable = floats(OP, [&weights], &|[weight]| {
            let is_valid =
                weight.clone().compare(Comparison::GreaterOrEqual, 0).min(weight.clone().below(f32::INFINITY));
            is_valid.select(weight.above(0).cast(DType::F32), f32::NEG_INFINITY)
        })?;
        indices.unless(OP, &is_usable.sum(&[-1], false)?.lt(needed as i64)?, Refusal::BadWeights)
    }

    /// One `i32` index drawn from each row of logits. The last axis of the result has size 1.
    ///
    /// `settings` holds the temperature (0 is greedy), top-k (0 is off), top-p and min-p, which apply in that order
    /// and keep all ties. `step` holds a seed and a counter, which decide the draw. Both are tensors so that one plan
    /// serves every setting. NaN and `-inf` are never drawn; a row of nothing else gives 0.
    /// Either may have a row for each row of logits. A row with a step of its own draws what it would draw alone.
    #[op(gives = I32)]
    pub fn sample(&self, settings: &Tensor, step: &Tensor) -> Result<Self> {
        check_indices("sample", step)?;
        let for_each_row = |count| [self.outer_shape(1), &[count]].concat();
        let fits = |given: &Tensor, count| given.shape() == [count] || given.shape() == for_each_row(count);
        ensure!(
            self.rank() > 0 && self.width() > 0 && fits(settings, 4) && fits(step, 2),
            InvalidArgument,
            "sample: needs rows of logits, settings of shape [4] and a step of shape [2], or those for each row, not {:?}, {:?} and {:?}",
            self.shape(),
            settings.shape(),
            step.shape()
        );
        let settings = settings.broadcast("sample", &for_each_row(4))?;
        self.runtime().apply("sample", Primitive::Sample, &[self, &settings, step], &for_each_row(1), DType::I32)
    }
}
