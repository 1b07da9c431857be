//! Sliding windows. A convolution is a matrix product over patches that are never stored.

use std::ops::Range;

use super::View;
use super::arrange::side_by_side;
use super::builder::Builder;
use super::matmul::product;
use super::reduce::identity;
use crate::DType;
use crate::backend::webgpu::compile::Scalar;
use crate::backend::webgpu::shader_file::shader;
use crate::error::Result;
use crate::graph::{Fold, Geometry, Pooling, Type, check_shape};

impl View {
    pub fn convolve(&self, weight: &Self, geometry: &Geometry, groups: usize, result: &Type) -> Result<Self> {
        let (outputs, inputs, dtype) = (weight.shape[0], weight.shape[1], result.dtype);
        if inputs == 1 && groups > 1 && dtype == DType::F32 {
            return (self.each_window(geometry, dtype).input("weight", weight).reread(true))
                .flag("WEIGHTED", true)
                .flag("MAX", false)
                .flag("MEAN", false)
                .constant("CHANNELS", outputs.max(1))
                .constant("MULTIPLIER", (outputs / groups).max(1))
                .param("initial", 0f32)
                .indexed(shader!("kernels/pool"), &result.shape, dtype);
        }
        let matrices = weight.reshape(&[groups, outputs / groups, inputs * geometry.tap_count()])?;
        let (lines, places) = ([self.shape[0], groups, matrices.width()], geometry.place_count());
        if geometry.is_pointwise() {
            return product(&matrices, &self.reshape(&[&lines[..], &[places]].concat())?, dtype, false);
        }
        // The patches are stored if they cannot be fused, so each run of places must fit a binding.
        check_shape(self.name(), &lines)?;
        let most = self.capabilities().rows_per_binding(self.name(), lines.iter().product(), dtype)?;
        let run = places.div_ceil(places.div_ceil(most)).next_multiple_of(4).min(most);
        let parts = (0..places).step_by(run).map(|first| {
            let patches = self.patches(geometry, first..places.min(first + run), dtype)?;
            product(&matrices, &patches.reshape(&[&lines[..], &[patches.width()]].concat())?, dtype, true)
        });
        side_by_side(parts.collect::<Result<_>>()?)
    }

    pub fn convolve_transposed(
        &self,
        weight: &Self,
        geometry: &Geometry,
        groups: usize,
        result: &Type,
    ) -> Result<Self> {
        let inputs = weight.shape[0] / groups;
        let matrices = weight.reshape(&[groups, inputs, weight.shape[1] * geometry.tap_count()])?.transpose();
        let pixels = self.reshape(&[self.shape[0], groups, inputs, geometry.place_count()])?;
        let taps = product(&matrices, &pixels, result.dtype, false)?;
        taps.each_window(geometry, result.dtype).indexed(shader!("kernels/overlap_add"), &result.shape, result.dtype)
    }

    pub fn pool(&self, geometry: &Geometry, pooling: Pooling, result: &Type) -> Result<Self> {
        let is_max = pooling == Pooling::Max;
        (self.each_window(geometry, result.dtype))
            .flag("WEIGHTED", false)
            .flag("MAX", is_max)
            .flag("MEAN", !is_max)
            .flag("COUNT_PADDING", pooling == Pooling::Mean { counts_padding: true })
            .param("initial", identity(if is_max { Fold::Max } else { Fold::Sum }, result.dtype))
            .indexed(shader!("kernels/pool"), &result.shape, result.dtype)
    }

    /// `[batch, channels * taps, places]` for some of the places.
    pub fn patches(&self, geometry: &Geometry, places: Range<usize>, dtype: DType) -> Result<Self> {
        let shape = [self.shape[0], self.shape[1].saturating_mul(geometry.tap_count()), places.len()];
        (self.each_window(geometry, dtype))
            .constant("COLUMNS", places.len())
            .flag("VEC4S", places.len().is_multiple_of(4) && dtype != DType::I64)
            .param("first_place", places.start)
            .indexed(shader!("kernels/unfold"), &shape, dtype)
    }

    /// Starts a kernel on the input `x`, with the sizes of `lib/window.wgsl`. They are constants, since each pixel's
    /// address takes several divisions.
    fn each_window(&self, geometry: &Geometry, dtype: DType) -> Builder {
        let mut kernel = self.kernel().input_as("x", self, Scalar::of(dtype)).reread(true);
        for (names, sizes, unused) in [
            (["SIZE2", "SIZE1", "SIZE0"], &geometry.size, 1),
            (["KERNEL2", "KERNEL1", "KERNEL0"], &geometry.kernel, 1),
            (["STRIDE2", "STRIDE1", "STRIDE0"], &geometry.stride, 1),
            (["PADDING2", "PADDING1", "PADDING0"], &geometry.padding, 0),
            (["DILATION2", "DILATION1", "DILATION0"], &geometry.dilation, 1),
            (["PLACES2", "PLACES1", "PLACES0"], &geometry.places, 1),
        ] {
            for (from_end, name) in names.into_iter().enumerate() {
                kernel = kernel.constant(name, sizes.iter().rev().nth(from_end).copied().unwrap_or(unused));
            }
        }
        kernel
    }
}
