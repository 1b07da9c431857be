//! Ops that find the order of a row. They are stable, with NaN as the largest value.

use super::call::{Entry, entry};
use crate::error::{Result, ensure};
use crate::graph::{Grid, Scalar, Shader, shader};
use crate::runtime::OpBuilder;
use crate::{DType, Tensor};

pub(super) const OPS: &[Entry] = &[
    entry!("argsort", |call| call.tensor("x")?.argsort(call.or("descending", false)?)),
    ("sort", |call| Ok(call.tensor("x")?.sort(call.or("descending", false)?)?.into())),
    ("topK", |call| Ok(call.tensor("x")?.top_k(call.required("k")?)?.into())),
];

/// The pairs of key and index that fit the 16 KiB of workgroup memory that every device has.
const TILE: usize = 2048;

/// Values, and the `i32` columns that they came from.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Sorted {
    /// In order.
    pub values: Tensor,
    /// Each value's place in its row.
    pub indices: Tensor,
}

impl From<Sorted> for Vec<Tensor> {
    fn from(sorted: Sorted) -> Self {
        vec![sorted.values, sorted.indices]
    }
}

impl Tensor {
    /// The indices that sort each row of the last axis.
    pub fn argsort(&self, descending: bool) -> Result<Self> {
        self.leading_indices("argsort", self.width(), descending)
    }

    /// Sorts each row of the last axis.
    pub fn sort(&self, descending: bool) -> Result<Sorted> {
        self.leading("sort", self.width(), descending)
    }

    /// The `k` largest values of each row of the last axis, largest first.
    pub fn top_k(&self, k: usize) -> Result<Sorted> {
        ensure!(k <= self.width(), InvalidArgument, "topK: k is {k}, more than the last axis of {:?}", self.shape());
        self.leading("topK", k, true)
    }

    pub(super) fn key_scalar(&self, op: &str) -> Result<Scalar> {
        ensure!(self.dtype() != DType::I64, Unsupported, "{op} cannot order i64 values; cast them to i32 or f32");
        Ok(Scalar::of(self.dtype()))
    }

    fn leading(&self, op: &'static str, count: usize, descending: bool) -> Result<Sorted> {
        let indices = self.leading_indices(op, count, descending)?;
        Ok(Sorted { values: self.pick(op, self.rank() - 1, &indices, false)?, indices })
    }

    /// The first `count` indices of each row's order.
    fn leading_indices(&self, op: &'static str, count: usize, descending: bool) -> Result<Self> {
        ensure!(self.rank() > 0, InvalidArgument, "{op}: a scalar has no last axis");
        let scalar = self.key_scalar(op)?;
        let mut pairs = Pairs { op, keys: self.clone(), indices: None, scalar, descending };
        // While a tile can drop most of its pairs, the survivors are sorted again; else whole tiles are merged.
        let keep = count.min(TILE).next_power_of_two().max(8);
        while pairs.keys.width() > TILE && keep < TILE / 2 {
            pairs = pairs.after(&pairs.sort_tiles(keep, pairs.keys.width().div_ceil(TILE) * keep, false)?)?;
        }
        let width = pairs.keys.width();
        let indices = if width <= TILE {
            pairs.sort_tiles(keep, count, true)?
        } else {
            let (mut planes, mut run) = (pairs.sort_tiles(TILE, width, false)?, TILE);
            while run < width {
                planes = pairs.after(&planes)?.merge(run)?;
                run *= 2;
            }
            if count < width { planes.narrowed(2, 0, count).copied(op)? } else { planes }
        };
        indices.reshaped(&[self.outer_shape(1), &[count]].concat())
    }
}

/// Rows on their way to order: at first the values, and after each pass its planes of keys and indices.
struct Pairs {
    op: &'static str,
    keys: Tensor,
    indices: Option<Tensor>,
    scalar: Scalar,
    descending: bool,
}

impl Pairs {
    fn after(&self, planes: &Tensor) -> Result<Self> {
        let plane = |which| planes.narrowed(0, which, 1).reshaped(&planes.shape()[1..]);
        Ok(Self { keys: plane(1)?, indices: Some(plane(0)?), scalar: Scalar::Int, ..*self })
    }

    /// Runs a pass with rows of `out_width`. The `last` one leaves out the keys.
    fn pass(&self, op: OpBuilder, shader: Shader, grid: Grid, out_width: usize, last: bool) -> Result<Tensor> {
        let (planes, rows) = (if last { 1 } else { 2 }, self.keys.row_count());
        let op = op.input_as("x", &self.keys, self.scalar);
        let op = op.optional("indices", "INDEXED", self.indices.as_ref(), Scalar::Int).param("planes", planes);
        let op = op.param("rows", rows).param("width", self.keys.width()).param("out_width", out_width);
        op.kernel(shader, grid, &[planes, rows, out_width], DType::I32)
    }

    /// Keeps the first `keep` pairs of each tile, in rows of `out_width`.
    fn sort_tiles(&self, keep: usize, out_width: usize, last: bool) -> Result<Tensor> {
        let (rows, width) = (self.keys.row_count(), self.keys.width());
        let span = width.min(TILE).next_power_of_two().max(8);
        let pieces = width.div_ceil(span);
        let op = self.keys.runtime().op(self.op).flag("FLOAT", self.scalar == Scalar::Float).param("pieces", pieces);
        let op = op.param("span", span / 4).param("keep", keep.min(span) / 4);
        let op = op.param("invert", if self.descending { u32::MAX as usize } else { 0 });
        let grid = Grid { work: 64 * self.keys.len() as u64, ..Grid::new((rows * pieces).div_ceil(TILE / span), 256) };
        self.pass(op, shader!("sort_tile"), grid, out_width, last)
    }

    fn merge(&self, run: usize) -> Result<Tensor> {
        let (rows, width) = (self.keys.row_count(), self.keys.width());
        let op = self.keys.runtime().op(self.op).param("run", run);
        self.pass(op, shader!("sort_merge"), Grid::each(rows * width.div_ceil(8)), width, width <= 2 * run)
    }
}
