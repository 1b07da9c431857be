//! A layer's handle to a tensor of the model's files.

use std::cell::OnceCell;
use std::ops::Range;
use std::rc::Rc;

use crate::Tensor;
use crate::error::{Result, error};

/// Filled once, by the loader.
#[derive(Default)]
pub(super) struct Slot {
    pub tensor: OnceCell<Tensor>,
    pub factors: OnceCell<Vec<f32>>,
}

/// A weight. Layers are made of these before there is a GPU; the tensor is there once the model has loaded.
#[derive(Clone, Default)]
pub struct Weight {
    pub(super) slot: Rc<Slot>,
    outputs: Option<Range<usize>>,
}

impl Weight {
    pub fn get(&self) -> Result<Tensor> {
        let whole = self.slot.tensor.get().ok_or_else(|| error!(BadFile, "a weight of the model was never loaded"))?;
        match &self.outputs {
            None => Ok(whole.clone()),
            Some(range) => {
                whole.slice(whole.rank().saturating_sub(2) as isize, range.start as isize, range.end as isize, 1)
            }
        }
    }

    /// Some rows of a matrix or some values of a bias, for files that keep several projections in one tensor.
    pub fn outputs(&self, range: Range<usize>) -> Self {
        Self { slot: self.slot.clone(), outputs: Some(range) }
    }

    /// The values on the CPU, of a weight that was declared as factors.
    pub fn factors(&self) -> Option<&[f32]> {
        self.slot.factors.get().map(Vec::as_slice)
    }
}
