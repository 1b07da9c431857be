//! Kernels that scale each row by something summed over it.

use super::View;
use super::builder::Builder;
use crate::DType;
use crate::backend::webgpu::compile::{Grid, Scalar};
use crate::backend::webgpu::shader_file::shader;
use crate::error::Result;
use crate::graph::{Expr, Fold, Norm, Unary};

/// One workgroup holds a row up to this width in its registers, 64 a thread. Wider rows are reduced by many.
const MAX_ROW_WIDTH: usize = 64 * Grid::MAX_THREADS;

const X: Expr = Expr::Input(0);

impl View {
    pub fn normalize(&self, norm: Norm, eps: f32, [weight, bias]: [Option<&Self>; 2], dtype: DType) -> Result<Self> {
        if self.width() > MAX_ROW_WIDTH {
            return self.normalize_wide_rows(norm, eps, [weight, bias], dtype);
        }
        let (kernel, grid) = self.each_row();
        (kernel.optional("weight", "WEIGHTED", weight, Scalar::Float))
            .optional("bias", "BIASED", bias, Scalar::Float)
            .flag("CENTRED", norm == Norm::Deviation)
            .flag("LENGTH", norm == Norm::Length)
            .param("eps", eps)
            .launch(shader!("kernels/norm"), grid, &self.shape, dtype)
    }

    fn normalize_wide_rows(
        &self,
        norm: Norm,
        eps: f32,
        [weight, bias]: [Option<&Self>; 2],
        dtype: DType,
    ) -> Result<Self> {
        let (width, x) = (self.width() as f32, || X.cast(DType::F32));
        let total = (norm == Norm::Deviation).then(|| self.fold_rows(Fold::Sum, DType::F32)).transpose()?;
        // Each use has its own subtraction, which then fuses and is never stored.
        let centred = || match &total {
            Some(total) => self.map(&[total], x() - Expr::Input(1) / width, DType::F32),
            None => self.map(&[], x(), DType::F32),
        };
        let squares = centred()?.map(&[], X * X, DType::F32)?.fold_rows(Fold::Sum, DType::F32)?;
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

    pub fn softmax(&self, log: bool, dtype: DType) -> Result<Self> {
        if self.width() <= MAX_ROW_WIDTH {
            let (kernel, grid) = self.each_row();
            return kernel.flag("LOG", log).launch(shader!("kernels/softmax"), grid, &self.shape, dtype);
        }
        // No peak is `-inf` and no total is 0, so a row that is all `-inf` needs no case of its own.
        let peak = self.fold_rows(Fold::Max, DType::F32)?.map(&[], X.max(f32::MIN), DType::F32)?;
        let below_peak = || X.cast(DType::F32) - Expr::Input(1);
        let weights = self.map(&[&peak], below_peak().apply(Unary::Exp), DType::F32)?;
        let total = weights.fold_rows(Fold::Sum, DType::F32)?.map(&[], X.max(1.0), DType::F32)?;
        match log {
            true => self.map(&[&peak, &total], below_peak() - Expr::Input(2).apply(Unary::Log), dtype),
            false => self.map(&[&peak, &total], below_peak().apply(Unary::Exp) / Expr::Input(2), dtype),
        }
    }

    /// Starts a kernel with one workgroup for each row of the input `x`, in which a thread holds two `vec4`s or more.
    fn each_row(&self) -> (Builder, Grid) {
        let threads = self.width().div_ceil(8).next_power_of_two().clamp(Grid::MIN_THREADS, Grid::MAX_THREADS);
        let held = self.width().div_ceil(4 * threads).next_power_of_two();
        let kernel = self.kernel().input("x", self).param("width", self.width()).constant("HELD", held);
        (kernel.flag("VEC4S", self.width().is_multiple_of(4)), Grid::new(self.row_count(), threads))
    }
}
