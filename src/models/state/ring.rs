//! Keeps the latest rows of a sequence: position `p` lies in row `p % rows`.

use super::LARGEST_CHUNK;
use crate::error::Result;
use crate::{DType, Tensor};

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Ring {
    /// How many earlier tokens a token reads.
    pub lookback: usize,
}

impl Ring {
    /// A chunk is written before it is read, so it needs rows of its own. They also let a session go back that far,
    /// which is further than the steps that can be in flight past a stop.
    pub fn rows(self) -> usize {
        self.lookback + LARGEST_CHUNK
    }

    /// Whether the rows that the token at `position` reads are intact, after `furthest` tokens have been written.
    pub(super) fn can_resume(self, position: usize, furthest: usize) -> bool {
        position.saturating_sub(self.lookback) >= furthest.saturating_sub(self.rows())
    }

    pub(super) fn row_of(self, positions: &Tensor) -> Result<Tensor> {
        positions.remainder(self.rows() as i32)
    }

    /// The rows of `count` tokens from `start` on, after those of the lookback. `blank` stands for a row before the first.
    pub(super) fn span(self, start: &Tensor, count: usize, blank: usize) -> Result<Tensor> {
        let positions = start.runtime().arange(-(self.lookback as f64), count as f64, 1.0, DType::I32)?.add(start)?;
        self.row_of(&positions)?.where_or(&positions.ge(0)?, blank as i32)
    }

    /// `[tokens, count]`: which of the first `count` rows hold a token's own position or one within its lookback. Until
    /// the ring has wrapped, that includes rows never written; they lie after the token's own, so are not causal.
    pub(super) fn visible(self, positions: &Tensor, count: usize) -> Result<Tensor> {
        let rows = positions.runtime().arange(0.0, count as f64, 1.0, DType::I32)?.reshape(&[1, count])?;
        let ages = self.row_of(&positions.reshape(&[positions.len(), 1])?.sub(&rows)?)?;
        ages.le(self.lookback as i32)
    }
}
