//! Kernels that scale each line by something summed over it.

use super::View;
use super::builder::Builder;
use super::lines::{SECTOR_LEN, Team};
use crate::DType;
use crate::backend::webgpu::compile::{Grid, Scalar};
use crate::backend::webgpu::shader_file::shader;
use crate::error::Result;
use crate::graph::{Expr, Fold, Norm, Unary};

/// The values that a thread can keep in its registers, and those that it should. Longer lines are reduced by many teams.
const MOST_HELD: usize = 64;
const USUAL_HELD: usize = 32;

const X: Expr = Expr::Input(0);

impl View {
    pub fn normalize(
        &self,
        axis: usize,
        norm: Norm,
        eps: f32,
        affine: [Option<&Self>; 2],
        dtype: DType,
    ) -> Result<Self> {
        let x = self.coalesced()?;
        let Some((kernel, grid)) = x.hold_lines(axis) else {
            return x.normalize_long_lines(axis, norm, eps, affine, dtype);
        };
        let [weight, bias] = affine.map(|it| it.map(|it| it.moved_last(&[axis])));
        (kernel.optional("weight", "WEIGHTED", weight.as_ref(), Scalar::Float))
            .optional("bias", "BIASED", bias.as_ref(), Scalar::Float)
            .flag("CENTRED", norm == Norm::Deviation)
            .flag("LENGTH", norm == Norm::Length)
            .param("eps", eps)
            .launch(shader!("kernels/norm"), grid, &self.shape, dtype)
    }

    fn normalize_long_lines(
        &self,
        axis: usize,
        norm: Norm,
        eps: f32,
        [weight, bias]: [Option<&Self>; 2],
        dtype: DType,
    ) -> Result<Self> {
        let (width, x) = (self.shape[axis] as f32, || X.cast(DType::F32));
        let total = (norm == Norm::Deviation).then(|| self.fold_lines(Fold::Sum, axis)).transpose()?;
        // Each use has its own subtraction, which then fuses and is never stored.
        let centred = || match &total {
            Some(total) => self.map(&[total], x() - Expr::Input(1) / width, DType::F32),
            None => self.map(&[], x(), DType::F32),
        };
        let squares = centred()?.map(&[], X * X, DType::F32)?.fold_lines(Fold::Sum, axis)?;
        let size = match norm {
            Norm::Length => X.apply(Unary::Sqrt).max(eps),
            _ => (X / width + eps).apply(Unary::Sqrt),
        };
        let scale = squares.map(&[], Expr::from(1.0) / size, DType::F32)?;
        let mut result = X * Expr::Input(1);
        if weight.is_some() {
            result = result * Expr::Input(2);
        }
        if bias.is_some() {
            result = result + Expr::Input(2 + usize::from(weight.is_some()));
        }
        centred()?.map(&[Some(&scale), weight, bias].into_iter().flatten().collect::<Vec<_>>(), result, dtype)
    }

    pub fn softmax(&self, axis: usize, log: bool, dtype: DType) -> Result<Self> {
        let x = self.coalesced()?;
        match x.hold_lines(axis) {
            Some((kernel, grid)) => {
                kernel.flag("LOG", log).launch(shader!("kernels/softmax"), grid, &self.shape, dtype)
            }
            None => x.softmax_of_long_lines(axis, log, dtype),
        }
    }

    fn softmax_of_long_lines(&self, axis: usize, log: bool, dtype: DType) -> Result<Self> {
        // No peak is `-inf` and no total is 0, so a line that is all `-inf` needs no case of its own.
        let peak = self.fold_lines(Fold::Max, axis)?.map(&[], X.max(f32::MIN), DType::F32)?;
        let below_peak = || X.cast(DType::F32) - Expr::Input(1);
        let weights = self.map(&[&peak], below_peak().apply(Unary::Exp), DType::F32)?;
        let total = weights.fold_lines(Fold::Sum, axis)?.map(&[], X.max(1.0), DType::F32)?;
        match log {
            true => self.map(&[&peak, &total], below_peak() - Expr::Input(2).apply(Unary::Log), dtype),
            false => self.map(&[&peak, &total], below_peak().apply(Unary::Exp) / Expr::Input(2), dtype),
        }
    }

    /// Starts a kernel of `lib/held_line.wgsl`, if a team can hold a line.
    fn hold_lines(&self, axis: usize) -> Option<(Builder, Grid)> {
        let (lines, width, inner) = (self.moved_last(&[axis]), self.shape[axis], self.inner_len(axis));
        let team = if inner < SECTOR_LEN {
            Team::for_rows(width)
        } else {
            let lanes = width.div_ceil(USUAL_HELD).next_power_of_two();
            Team { lanes: lanes.min(Grid::MAX_THREADS / SECTOR_LEN), are_columns: true }
        };
        let held = width.div_ceil(4 * team.lanes).max(1);
        let kernel = (self.kernel().input("x", &lines).constant("HELD", held))
            .flag("VEC4S", inner == 1 && width.is_multiple_of(4))
            .param("width", width)
            .param("inner", inner)
            .param("lines", lines.row_count());
        (4 * held <= MOST_HELD).then(|| team.declare(kernel, lines.row_count()))
    }
}
