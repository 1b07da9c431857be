//! Pictures in cells: moved between channels and space, or cut into the windows of a vision transformer.

use weftml_macros::ops;

use super::operands::{common_type, compute};
use crate::error::{Result, ensure, error};
use crate::graph::Expr;
use crate::{DType, Tensor};

/// Cells and windows.
#[ops(gives = Same)]
impl Tensor {
    /// Moves channels into space: from `[..., channels * r², height, width]` to `[..., channels, height * r, width * r]`.
    #[op]
    pub fn pixel_shuffle(&self, upscale_factor: usize) -> Result<Self> {
        let r = upscale_factor;
        let [batch, channels, height, width] = self.pictures("pixelShuffle", [r.saturating_mul(r), 1, 1])?;
        let cells = self.reshaped(&[batch, channels, r, r, height, width])?.permuted(&[0, 1, 4, 2, 5, 3]);
        cells.unchanged("pixelShuffle")?.reshaped(&[self.outer_shape(3), &[channels, height * r, width * r]].concat())
    }

    /// The reverse of `pixelShuffle`.
    #[op]
    pub fn pixel_unshuffle(&self, downscale_factor: usize) -> Result<Self> {
        let r = downscale_factor;
        let [batch, channels, height, width] = self.pictures("pixelUnshuffle", [1, r, r])?;
        let cells = self.reshaped(&[batch, channels, height, r, width, r])?.permuted(&[0, 1, 3, 5, 2, 4]);
        cells.unchanged("pixelUnshuffle")?.reshaped(&[self.outer_shape(3), &[channels * r * r, height, width]].concat())
    }

    /// Cuts `[batch, height, width, channels]`, padded with zeros, into `[windows, size, size, channels]`.
    #[op(ggml = "WIN_PART")]
    pub fn window_partition(&self, size: usize) -> Result<Self> {
        const OP: &str = "windowPartition";
        ensure!(size > 0, InvalidArgument, "{OP}: size must be at least 1");
        let [batch, height, width, channels] = self.pictures(OP, [1; 3])?;
        let (down, across, x) =
            (height.div_ceil(size), width.div_ceil(size), self.reshaped(&[batch, height, width, channels])?);
        let padded = x.resized(OP, 1, down * size)?.resized(OP, 2, across * size)?;
        let windows = padded.reshaped(&[batch, down, size, across, size, channels])?.swapped(2, 3);
        windows.unchanged(OP)?.reshaped(&[batch * down * across, size, size, channels])
    }

    /// The reverse of `windowPartition`, for pictures of this size.
    #[op(ggml = "WIN_UNPART")]
    pub fn window_unpartition(&self, height: usize, width: usize) -> Result<Self> {
        const OP: &str = "windowUnpartition";
        let [windows, size, wide, channels] = self.pictures(OP, [1; 3])?;
        let (down, across) = (height.div_ceil(size), width.div_ceil(size));
        let each = down.saturating_mul(across);
        ensure!(
            size == wide && each > 0 && windows.is_multiple_of(each),
            InvalidArgument,
            "{OP}: shape {:?} must be square windows, {down} by {across} for each picture",
            self.shape()
        );
        let padded =
            self.reshaped(&[windows / each, down, across, size, size, channels])?.swapped(2, 3).flatten(3, 4)?;
        padded.flatten(1, 2)?.narrowed(1, 0, height).narrowed(2, 0, width).unchanged(OP)
    }

    /// From a table of `[2 * size - 1, channels]`, the row for each query and key: `[size, size, channels]`.
    #[op(ggml = "GET_REL_POS", gives = Float)]
    pub fn relative_positions(&self) -> Result<Self> {
        const OP: &str = "relativePositions";
        let shape = self.shape();
        ensure!(
            shape.len() == 2 && shape[0] % 2 == 1,
            InvalidArgument,
            "{OP}: shape {shape:?} must be [2 * size - 1, channels]"
        );
        let (size, distance) = (shape[0].div_ceil(2), Expr::Coordinate(0) - Expr::Coordinate(1));
        self.get_rows(&self.runtime().tabulate(OP, &[size, size], DType::I32, distance + (size as i64 - 1))?)
    }

    /// To scores of `[..., height * width]`, adds a term for each key's row, `[..., height]`, and column, `[..., width]`.
    #[op(ggml = "ADD_REL_POS", gives = Promoted)]
    pub fn add_relative_positions(&self, rows: &Tensor, columns: &Tensor) -> Result<Self> {
        const OP: &str = "addRelativePositions";
        let shaped = |sizes: [usize; 2]| [self.outer_shape(1), &sizes].concat();
        let (down, across) =
            (rows.reshaped(&shaped([rows.width(), 1]))?, columns.reshaped(&shaped([1, columns.width()]))?);
        let terms = [&self.reshaped(&shaped([rows.width(), columns.width()]))?, &down, &across];
        let dtype = common_type(self, rows).promote(common_type(self, columns));
        compute(OP, dtype, terms, &|[x, down, across]| x + down + across)?.reshaped(self.shape())
    }

    /// The count of pictures, and their three sizes in some units.
    fn pictures(&self, op: &str, units: [usize; 3]) -> Result<[usize; 4]> {
        let fits =
            |sizes: &&[usize; 3]| sizes.iter().zip(units).all(|(&size, unit)| size > 0 && size.is_multiple_of(unit));
        let refusal = || {
            error!(
                InvalidArgument,
                "{op}: the last three sizes of {:?} must be multiples of {units:?}, above 0",
                self.shape()
            )
        };
        let [a, b, c] = self.shape().last_chunk().filter(fits).ok_or_else(refusal)?;
        Ok([self.outer_shape(3).iter().product(), a / units[0], b / units[1], c / units[2]])
    }
}
