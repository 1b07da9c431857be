//! Running sums.

use super::call::{Entry, entry};
use super::elementwise::number_type;
use super::reduce::{SUM, THREADS};
use crate::error::Result;
use crate::graph::{Grid, Scalar, shader};
use crate::{DType, Tensor};

pub(super) const OPS: &[Entry] = &[entry!("cumsum", |call| call.tensor("x")?.cumsum(call.or("axis", -1)?))];

/// The columns of a running sum that one thread owns.
const SCAN_OWNED: usize = 16;

impl Tensor {
    /// The running sums along an axis.
    pub fn cumsum(&self, axis: isize) -> Result<Self> {
        self.along("cumsum", axis, &|rows| rows.scan(number_type(self.dtype())))
    }

    /// Running sums of rows. A long row is cut into parts, each of which starts from the running sum of their totals.
    fn scan(&self, dtype: DType) -> Result<Self> {
        const OP: &str = "cumsum";
        let (rows, lanes) = (self.row_count(), self.lanes_a_row());
        let owned = if lanes == 1 { 8 * SCAN_OWNED } else { SCAN_OWNED };
        let (parts, scalar) = (self.width().div_ceil(lanes * owned), Scalar::of(dtype));
        let carry = (parts > 1).then(|| {
            let totals = self.fold_parts(OP, SUM, [lanes, lanes * owned, parts], dtype)?;
            totals.transpose(0, 1)?.scan(totals.dtype())
        });
        let op = self.runtime().op(OP).input_as("x", self, scalar);
        let op = op.optional("carry", "CARRY", carry.transpose()?.as_ref(), scalar).param("rows", rows);
        let op = op.param("width", self.width()).param("lanes", lanes).param("owned", owned).param("parts", parts);
        op.kernel(shader!("scan"), Grid::new((rows * parts).div_ceil(THREADS / lanes), THREADS), self.shape(), dtype)
    }
}
