//! Finds the order of rows: tiles are sorted in workgroup memory, and then merged. Many long rows go by radix.

use super::View;
use super::builder::Builder;
use crate::DType;
use crate::backend::webgpu::compile::{Grid, Scalar};
use crate::backend::webgpu::shader_file::{Shader, shader};
use crate::error::Result;
use crate::graph::Fold;

/// The pairs of key and index that fit the 16 KiB of workgroup memory that every device has.
const TILE: usize = 2048;
/// The pairs of one thread, in both kernels.
const THREAD_PAIRS: usize = TILE / Grid::MAX_THREADS;
/// A bitonic network over a tile has 66 rounds.
const TILE_ROUNDS: u64 = 66;

/// A radix sort always moves its pairs four times, in twenty dispatches. Merging moves them once for each doubling of a
/// tile, so it is the quicker for shorter rows, or for fewer values in all.
const LEAST_RADIX_WIDTH: usize = 4 * TILE;
const LEAST_RADIX_LEN: usize = 1 << 19;

impl View {
    /// The first `count` indices of each row's order.
    pub fn argsort(&self, count: usize, descending: bool) -> Result<Self> {
        if self.dtype() == DType::I64 {
            return self.argsort_longs(count, descending);
        }
        let mut pairs = Pairs { keys: self.clone(), indices: None, descending };
        // While a tile can drop most of its pairs, the survivors are sorted again; else whole tiles are merged.
        let keep = count.min(TILE).next_power_of_two().max(THREAD_PAIRS);
        while pairs.keys.width() > TILE && keep < TILE / 2 {
            pairs = pairs.after(&pairs.sort_tiles(keep, pairs.keys.width().div_ceil(TILE) * keep, false)?)?;
        }
        let width = pairs.keys.width();
        let indices = if width <= TILE {
            pairs.sort_tiles(keep, count, true)?
        } else if width > LEAST_RADIX_WIDTH && pairs.keys.len() >= LEAST_RADIX_LEN {
            for byte in 0..3 {
                pairs = pairs.after(&pairs.sort_by_byte(byte, width, false)?)?;
            }
            pairs.sort_by_byte(3, count, true)?
        } else {
            let (mut planes, mut run) = (pairs.sort_tiles(TILE, width, false)?, TILE);
            while run < width {
                planes = pairs.after(&planes)?.merge(run)?;
                run *= 2;
            }
            planes.narrow(2, 0, count)
        };
        indices.reshape(&[self.outer_shape(1), &[count]].concat())
    }

    /// Keys have 32 bits, but the sort is stable: by the low words, and then by the high ones.
    fn argsort_longs(&self, count: usize, descending: bool) -> Result<Self> {
        let last = self.rank() - 1;
        let by_low = self.cast(DType::U32)?.argsort(self.width(), descending)?;
        let high = self.words()?.narrow(last + 1, 1, 1).reshape(&self.shape)?;
        let by_high = high.gather(last, &by_low, false, DType::I32)?.argsort(count, descending)?;
        by_low.gather(last, &by_high, false, DType::I32)
    }
}

/// Rows on their way to order: at first the values, and after each pass its planes of keys and indices.
struct Pairs {
    keys: View,
    indices: Option<View>,
    descending: bool,
}

impl Pairs {
    fn after(&self, planes: &View) -> Result<Self> {
        let plane = |which| planes.narrow(0, which, 1).reshape(&planes.shape[1..]);
        Ok(Self { keys: plane(1)?, indices: Some(plane(0)?), descending: self.descending })
    }

    /// Runs a pass with rows of `out_width`. The `last` one leaves out the keys.
    fn pass(&self, kernel: Builder, shader: &'static Shader, grid: Grid, out_width: usize, last: bool) -> Result<View> {
        let (planes, rows) = (if last { 1 } else { 2 }, self.keys.row_count());
        (kernel.optional("indices", "INDEXED", self.indices.as_ref(), self.keys.scalar()))
            .param("planes", planes)
            .param("rows", rows)
            .param("width", self.keys.width())
            .param("out_width", out_width)
            .launch(shader, grid, &[planes, rows, out_width], DType::I32)
    }

    /// Keeps the first `keep` pairs of each tile, in rows of `out_width`.
    fn sort_tiles(&self, keep: usize, out_width: usize, last: bool) -> Result<View> {
        let (rows, width) = (self.keys.row_count(), self.keys.width());
        let span = width.min(TILE).next_power_of_two().max(THREAD_PAIRS);
        let pieces = width.div_ceil(span);
        let kernel = (self.keys.as_keys())
            .param("pieces", pieces)
            .param("span", span / 4)
            .param("keep", keep.min(span) / 4)
            .param("invert", self.inversion());
        let grid = Grid::new((rows * pieces).div_ceil(TILE / span), Grid::MAX_THREADS);
        self.pass(
            kernel,
            shader!("kernels/sort_tile"),
            grid.with_work(TILE_ROUNDS * self.keys.len() as u64),
            out_width,
            last,
        )
    }

    fn inversion(&self) -> usize {
        if self.descending { u32::MAX as usize } else { 0 }
    }

    fn sort_by_byte(&self, byte: usize, out_width: usize, last: bool) -> Result<View> {
        let (rows, width) = (self.keys.row_count(), self.keys.width());
        let (tiles, digits) = (width.div_ceil(TILE), 1 << u8::BITS);
        let grid = Grid::new(rows * tiles, digits);
        let start =
            || self.keys.as_keys().param("tiles", tiles).param("shift", 8 * byte).param("invert", self.inversion());
        let counter = start().flag("INDEXED", self.indices.is_some()).param("width", width);
        let counts = counter.launch(shader!("kernels/sort_count"), grid, &[rows, digits * tiles], DType::I32)?;
        let mover = start().input_as("ends", &counts.scan(1, Fold::Sum, DType::I32)?, Scalar::Int);
        self.pass(mover, shader!("kernels/sort_scatter"), grid, out_width, last)
    }

    fn merge(&self, run: usize) -> Result<View> {
        let (rows, width) = (self.keys.row_count(), self.keys.width());
        let (kernel, grid) = (self.keys.as_keys().param("run", run), Grid::each(rows * width.div_ceil(THREAD_PAIRS)));
        self.pass(kernel, shader!("kernels/sort_merge"), grid, width, width <= 2 * run)
    }
}
