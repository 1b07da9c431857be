//! How teams of threads share the lines of a tensor, for `lib/team.wgsl`.

use super::View;
use super::builder::Builder;
use crate::backend::webgpu::compile::Grid;

/// Smaller workgroups start too slowly for the little that a short line gives them to do.
const LEAST_THREADS: usize = 128;
/// So many `f32` fill the 32 bytes that memory is fetched by.
pub(super) const SECTOR_LEN: usize = 8;
/// The columns that a thread takes of a short row, and owns of a running sum.
pub(super) const THREAD_COLUMNS: usize = 16;
/// A row is cut up once a thread would have more columns than this, if the GPU has room for more threads.
const UNCUT_COLUMNS: usize = 64;
/// Rounding errors would grow over more.
const MOST_COLUMNS: usize = 1024;

#[derive(Clone, Copy)]
pub(super) struct Team {
    pub lanes: usize,
    /// Whether neighbouring lines lie side by side in memory, so that neighbouring threads should take them.
    pub are_columns: bool,
}

impl Team {
    /// Enough threads for a row of `width`, and if it has a `vec4` for each, enough that together they load a cache line.
    pub fn for_rows(width: usize) -> Self {
        let lanes = width.div_ceil(THREAD_COLUMNS).max(width.div_ceil(4).min(SECTOR_LEN));
        Self { lanes: lanes.next_power_of_two().min(Grid::MAX_THREADS), are_columns: false }
    }

    /// Gives the kernel its constants, and a grid with a team for each of `lines`.
    pub fn declare(self, kernel: Builder, lines: usize) -> (Builder, Grid) {
        let threads = if self.are_columns { Grid::MAX_THREADS } else { self.lanes.max(LEAST_THREADS) };
        let kernel = kernel.constant("LANES", self.lanes).flag("COLUMNS", self.are_columns);
        (kernel, Grid::new(lines.div_ceil(threads / self.lanes), threads))
    }
}

/// Each row is cut into `count` parts of `len`, with a team for each.
#[derive(Clone, Copy)]
pub(super) struct Parts {
    pub team: Team,
    pub len: usize,
    pub count: usize,
}

impl Parts {
    pub fn of_len(rows: &View, team: Team, len: usize) -> Self {
        Self { team, len, count: rows.width().max(1).div_ceil(len) }
    }

    /// For a reduction: as many as fill the GPU.
    pub fn filling(rows: &View) -> Self {
        let team = rows.team();
        let (columns, room) = (rows.width() / team.lanes, Grid::BUSY_THREADS / team.lanes / rows.row_count().max(1));
        let wanted = if columns > UNCUT_COLUMNS { room.min(columns / THREAD_COLUMNS) } else { 1 };
        let len = rows.width().max(1).div_ceil(wanted.max(columns / MOST_COLUMNS).max(1));
        Self::of_len(rows, team, len.next_multiple_of(4 * team.lanes))
    }

    pub fn declare(self, kernel: Builder, rows: &View) -> (Builder, Grid) {
        let (kernel, grid) = self.team.declare(kernel, rows.row_count() * self.count);
        let kernel = kernel.param("rows", rows.row_count()).param("width", rows.width());
        (kernel.param("part_len", self.len).param("parts", self.count), grid.with_work(rows.len() as u64))
    }
}

impl View {
    /// The team whose loads of these rows coalesce: a lone thread where they are a tensor's columns.
    pub fn team(&self) -> Team {
        let between_rows = (1..self.rank()).map(|nth| self.stride_from_end(nth)).find(|&stride| stride > 0);
        let are_columns = self.stride_from_end(0) > 1 && between_rows == Some(1) && self.row_count() >= SECTOR_LEN;
        if are_columns { Team { lanes: 1, are_columns } } else { Team::for_rows(self.width()) }
    }

    /// The elements from one place along an axis to the next, in a dense tensor of this shape.
    pub fn inner_len(&self, axis: usize) -> usize {
        self.shape[axis + 1..].iter().product()
    }
}
