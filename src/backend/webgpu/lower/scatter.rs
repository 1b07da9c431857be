//! Folds values into places that many of them may share.

use super::View;
use crate::DType;
use crate::backend::webgpu::compile::{Grid, Scalar};
use crate::backend::webgpu::shader_file::shader;
use crate::error::Result;
use crate::graph::Fold;

/// As many as workgroup memory holds.
const MAX_BINS: usize = 4 * Grid::MAX_SCRATCH_VEC4S;
/// Each window of so many bins reads all the indices. In a larger target, threads seldom meet.
const MAX_WINDOWS: usize = 16;
/// A workgroup needs so many values a bin to repay the clearing and merging of its own bins.
const VALUES_PER_BIN: usize = 8;

impl View {
    pub fn scatter(&self, axis: usize, indices: &Self, source: &Self, fold: Fold, dtype: DType) -> Result<Self> {
        let (target, items, scalar) = (self.cast(dtype)?, indices.len(), Scalar::of(dtype));
        let crowded_groups = items / (VALUES_PER_BIN * self.len().max(Grid::MAX_THREADS));
        let has_bins = crowded_groups > 0 && self.len() <= MAX_WINDOWS * MAX_BINS && scalar != Scalar::Long;
        let windows = if has_bins { self.len().div_ceil(MAX_BINS).max(1) } else { 1 };
        let busy_groups = Grid::BUSY_THREADS / Grid::MAX_THREADS / windows;
        let grid = match has_bins {
            true => Grid::new(crowded_groups.min(busy_groups) * windows, Grid::MAX_THREADS),
            false => Grid::each(items),
        };
        (self.kernel().int_input("indices", indices).input_as("source", source, scalar))
            .checks_indices(true)
            .folding(fold, dtype)
            .constant("BINS", if has_bins { self.len().next_power_of_two().min(MAX_BINS) } else { 0 })
            .constant("RUN", if has_bins { 4 } else { 1 })
            .flag("ADDS_WORDS", fold == Fold::Sum && dtype.is_whole())
            .flag("IS_VECTOR", self.rank() == 1)
            .param("items", items)
            .param("windows", windows)
            .param("stride", grid.groups / windows * grid.threads)
            .param("len", self.len())
            .param("size", self.shape[axis])
            .param("count", indices.shape[axis])
            .param("inner", self.inner_len(axis))
            .write(shader!("kernels/scatter"), grid.with_work(items as u64 * windows as u64), &target)?;
        Ok(target)
    }
}
