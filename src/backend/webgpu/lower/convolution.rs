//! Sliding windows. A convolution is a matrix product over patches that are never stored, unless it has few outputs.

use std::ops::Range;

use super::View;
use super::arrange::side_by_side;
use super::builder::Builder;
use super::matmul::product;
use super::tiles::Tiling;
use crate::DType;
use crate::backend::webgpu::compile::{Grid, Scalar};
use crate::backend::webgpu::shader_file::shader;
use crate::error::Result;
use crate::graph::{Geometry, Type, check_shape};

/// With more outputs in a group, a tile of the matrix product is at least half full.
const MAX_DIRECT_OUTPUTS: usize = 16;
/// The direct kernel cannot split its sums, so longer ones than this need places enough to fill a GPU.
const SHORT_SUM: usize = 256;
/// The direct kernel keeps a column of so many taps, and of so many places, in its registers.
const MAX_STRIP_TAPS: usize = 11;
const MAX_STRIP_PLACES: usize = 8;
/// Fewer threads than this leave a large GPU's arithmetic idle.
const LEAST_THREADS: usize = Grid::BUSY_THREADS / 4;
/// A smaller picture leaves too much of its last tile empty, so the tiles run on through the batch.
const LEAST_TILED_PLACES: usize = 512;

impl View {
    pub fn convolve(&self, weight: &Self, geometry: &Geometry, groups: usize, result: &Type) -> Result<Self> {
        let (pictures, places) = (self.shape[0], geometry.place_count());
        let (rows, depth) = (weight.shape[0] / groups, weight.shape[1] * geometry.tap_count());
        let filters = weight.reshape(&[groups, rows, depth])?;
        if result.dtype.is_whole() || self.len() == 0 {
            return self.convolve_patches(&filters, geometry, result.dtype);
        }
        let start = |name| {
            let kernel = self.each_window(name, geometry, result.dtype);
            kernel.constant("GROUPS", groups).constant("INPUTS", weight.shape[1])
        };
        let is_busy = (pictures * groups).saturating_mul(places) >= LEAST_THREADS / 4;
        if geometry.is_pointwise() && places >= LEAST_TILED_PLACES {
            product(&filters, &self.reshape(&[pictures, groups, depth, places])?, result.dtype)
        } else if rows <= MAX_DIRECT_OUTPUTS && (is_busy || depth <= SHORT_SUM) {
            direct(start("x"), &filters, geometry, result)
        } else {
            let kernel = (start("b").input("a", &filters).reread(true).flag("PATCHES", true))
                .flag("A_ALONG_DEPTH", true)
                .flag("B_ALONG_DEPTH", false)
                .flag("VEC4S", places.is_multiple_of(4));
            let columns = pictures.saturating_mul(places);
            Tiling { batches: groups, rows, depth, columns, a_along_depth: true, blocks: false }.launch(kernel, result)
        }
    }

    /// Stores the patches, a binding's worth at a time.
    fn convolve_patches(&self, filters: &Self, geometry: &Geometry, dtype: DType) -> Result<Self> {
        let (lines, places) = ([self.shape[0], filters.shape[0], filters.width()], geometry.place_count());
        check_shape(self.name(), &lines)?;
        let run = self.capabilities().rows_per_binding(self.name(), lines.iter().product(), dtype)?;
        let parts = (0..places).step_by(run).map(|first| {
            let patches = self.patches(geometry, first..places.min(first + run), dtype)?;
            product(filters, &patches.reshape(&[&lines[..], &[patches.width()]].concat())?, dtype)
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
        let (inputs, outputs, taps) = (weight.shape[0] / groups, weight.shape[1], geometry.tap_count());
        if let Some(reversed) = geometry.reversed() {
            let filters = weight.reshape(&[groups, inputs, outputs, taps])?.moved_last(&[1, 3]);
            let backwards = self.lowering.table((0..taps as i32).rev().collect()).expand(&filters.shape)?;
            let flipped = filters.gather(3, &backwards, false, result.dtype)?;
            return self.convolve(&flipped.reshape(&[groups * outputs, inputs, taps])?, &reversed, groups, result);
        }
        let matrices = weight.reshape(&[groups, inputs, outputs * taps])?.transpose();
        let pixels = self.reshape(&[self.shape[0], groups, inputs, geometry.place_count()])?;
        product(&matrices, &pixels, result.dtype)?.overlap_add(geometry, result)
    }

    pub fn overlap_add(&self, geometry: &Geometry, result: &Type) -> Result<Self> {
        let kernel = self.each_window("x", geometry, result.dtype);
        kernel.indexed(shader!("kernels/overlap_add"), &result.shape, result.dtype)
    }

    /// `[batch, channels * taps, places]` for some of the places.
    pub fn patches(&self, geometry: &Geometry, places: Range<usize>, dtype: DType) -> Result<Self> {
        let shape = [self.shape[0], self.shape[1].saturating_mul(geometry.tap_count()), places.len()];
        (self.each_window("x", geometry, dtype))
            .constant("COLUMNS", places.len())
            .flag("VEC4S", places.len().is_multiple_of(4) && dtype != DType::I64)
            .param("first_place", places.start)
            .indexed(shader!("kernels/unfold"), &shape, dtype)
    }

    /// Starts a kernel on these pictures, with the sizes of `lib/window.wgsl`. They are constants, since each pixel's
    /// address takes several divisions.
    pub fn each_window(&self, name: &'static str, geometry: &Geometry, dtype: DType) -> Builder {
        let mut kernel = self.kernel().input_as(name, self, Scalar::of(dtype)).reread(true);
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

/// Finishes `convolve.wgsl`, for filters of `[groups, outputs, depth]`.
fn direct(kernel: Builder, filters: &View, geometry: &Geometry, result: &Type) -> Result<View> {
    let down = |sizes: &[usize]| sizes.iter().rev().nth(1).copied().unwrap_or(1);
    let (taps, stride, height) = (down(&geometry.kernel), down(&geometry.stride), down(&geometry.places));
    let (groups, outputs) = (filters.shape[0], filters.shape[1]);
    let columns = (result.shape[0] * groups * outputs.div_ceil(4)).saturating_mul(geometry.place_count() / height);
    let shares_pixels = down(&geometry.dilation) == 1 && (stride..=MAX_STRIP_TAPS).contains(&taps);
    let room = if outputs < 4 { MAX_STRIP_PLACES } else { MAX_STRIP_PLACES / 2 };
    let most = (columns.saturating_mul(height) / LEAST_THREADS).clamp(1, room);
    let (strip, rows) = if shares_pixels { (taps, height.div_ceil(height.div_ceil(most))) } else { (1, 1) };
    let items = columns.saturating_mul(height.div_ceil(rows));
    let grid = Grid::each(items).with_work((items as u64).saturating_mul((4 * rows * filters.width()) as u64));
    (kernel.input("weight", filters).reread(true))
        .constant("OUTPUTS", outputs)
        .constant("STRIP", strip)
        .constant("ROWS", rows)
        .constant("SPAN", (rows - 1) * stride + strip)
        .param("items", items)
        .launch(shader!("kernels/convolve"), grid, &result.shape, result.dtype)
}
