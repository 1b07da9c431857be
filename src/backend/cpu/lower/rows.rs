//! Launches that take one row of the last axis at a time.

use weftml_simd::{self as simd, ArgMax, ArgSort, CumSum, Normalize, Reduce, Sample, Softmax};

use super::builder::{Builder, Operand};
use crate::error::Result;
use crate::graph::{Fold, Norm};

impl Builder {
    pub fn reduce(&mut self, x: &Operand, fold: Fold, axes: &[usize], out: &Operand) -> Result<()> {
        let fold = match fold {
            Fold::Sum => simd::Fold::Sum,
            Fold::Product => simd::Fold::Product,
            Fold::Max => simd::Fold::Max,
            Fold::Min => simd::Fold::Min,
        };
        let (rows, width) = (out.len(), axes.iter().map(|&axis| x.shape[axis]).product());
        let x = self.read(&x.moved_last(axes))?;
        self.launch(out, |out| Reduce { x, out, rows, width, fold })
    }

    pub fn cumsum(&mut self, x: &Operand, out: &Operand) -> Result<()> {
        let (rows, width, x) = (x.row_count(), x.width(), self.read(x)?);
        self.launch(out, |out| CumSum { x, out, rows, width })
    }

    pub fn argmax(&mut self, x: &Operand, out: &Operand) -> Result<()> {
        let (rows, width, x) = (x.row_count(), x.width(), self.read(x)?);
        self.launch(out, |out| ArgMax { x, out, rows, width })
    }

    pub fn argsort(&mut self, x: &Operand, descending: bool, out: &Operand) -> Result<()> {
        let (rows, width, count, x) = (x.row_count(), x.width(), out.width(), self.read(x)?);
        self.launch(out, |out| ArgSort { x, out, rows, width, count, descending })
    }

    pub fn normalize(
        &mut self,
        x: &Operand,
        norm: Norm,
        eps: f32,
        [weight, bias]: [Option<&Operand>; 2],
        out: &Operand,
    ) -> Result<()> {
        let (rows, width, x) = (x.row_count(), x.width(), self.read(x)?);
        let (weight, bias) = (self.read_optional(weight)?, self.read_optional(bias)?);
        let (is_centred, by_length) = (norm == Norm::Deviation, norm == Norm::Length);
        self.launch(out, |out| Normalize { x, weight, bias, out, rows, width, is_centred, by_length, eps })
    }

    pub fn softmax(&mut self, x: &Operand, log: bool, out: &Operand) -> Result<()> {
        let (rows, width, x) = (x.row_count(), x.width(), self.read(x)?);
        self.launch(out, |out| Softmax { x, out, rows, width, log })
    }

    pub fn sample(&mut self, logits: &Operand, settings: &Operand, step: &Operand, out: &Operand) -> Result<()> {
        let (rows, width, has_own_step) = (logits.row_count(), logits.width(), step.rank() > 1);
        let (logits, settings, step) = (self.read(logits)?, self.read(settings)?, self.read(step)?);
        self.launch(out, |out| Sample { logits, settings, step, out, rows, width, has_own_step })
    }
}
