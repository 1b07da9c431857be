//! Launches that take one row of the last axis at a time.

use weftml_simd::{self as simd, ArgMax, ArgSort, Fourier, Normalize, Random, Reduce, Sample, Scan, Softmax};

use super::builder::{Builder, Operand};
use crate::error::Result;
use crate::graph::{Fold, Norm, Transform};

impl From<Fold> for simd::Fold {
    fn from(fold: Fold) -> Self {
        match fold {
            Fold::Sum => Self::Sum,
            Fold::Product => Self::Product,
            Fold::Max => Self::Max,
            Fold::Min => Self::Min,
        }
    }
}

impl Builder {
    pub fn reduce(&mut self, x: &Operand, fold: Fold, axes: &[usize], out: &Operand) -> Result<()> {
        let (rows, width) = (out.len(), axes.iter().map(|&axis| x.shape[axis]).product());
        let x = self.read(&x.moved_last(axes))?;
        self.launch(out, |out| Reduce { x, out, rows, width, fold: fold.into() })
    }

    pub fn scan(&mut self, x: &Operand, fold: Fold, out: &Operand) -> Result<()> {
        let (rows, width, x) = (x.row_count(), x.width(), self.read(x)?);
        self.launch(out, |out| Scan { x, out, rows, width, fold: fold.into() })
    }

    pub fn fourier(&mut self, x: &Operand, transform: Transform, out: &Operand) -> Result<()> {
        let (is_real, is_inverse) = (transform == Transform::Real, transform == Transform::Inverse);
        let [rows, terms, _] = out.around(out.rank() - 2);
        let len = terms - usize::from(is_real);
        let (roots, x) = (self.table(&crate::backend::roots_of_unity(2 * len)), self.read(x)?);
        self.launch(out, |out| Fourier { x, roots, out, rows, len, is_real, is_inverse })
    }

    pub fn random(&mut self, key: &Operand, draw: u32, out: &Operand) -> Result<()> {
        let (key, len) = (self.read(key)?, out.len());
        self.launch(out, |out| Random { key, out, len, draw })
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
