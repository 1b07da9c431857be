//! The tensors of a model, collected as they arrive.

use std::collections::HashMap;

use super::layers::Linear;
use crate::error::{Result, error};
use crate::{DType, Tensor};

/// Tensors by their GGUF names.
#[derive(Default)]
pub struct Weights(HashMap<String, Tensor>);

impl Weights {
    /// Adds a tensor as `dtype`. A matrix is converted at once, so that the original is not kept.
    pub fn add(&mut self, name: String, tensor: Tensor, dtype: DType) -> Result<()> {
        let converts = tensor.dtype() != dtype;
        let converted = if converts { tensor.cast(dtype)? } else { tensor };
        if converts && converted.rank() > 1 {
            converted.submit()?;
        }
        self.0.insert(name, converted);
        Ok(())
    }

    /// Writes one expert's matrix into the stack `[count, rows, width]` of all of them.
    pub fn add_expert(
        &mut self,
        name: String,
        matrix: &Tensor,
        dtype: DType,
        index: usize,
        count: usize,
    ) -> Result<()> {
        let (runtime, rows, width) = (matrix.runtime(), matrix.shape()[0], matrix.shape()[1]);
        let stack = match self.0.remove(&name) {
            Some(stack) => stack,
            None => runtime.zeros(&[count, rows, width], dtype)?,
        };
        let places: Vec<i32> = (index * rows..(index + 1) * rows).map(|row| row as i32).collect();
        stack.reshape(&[count * rows, width])?.set_rows(&runtime.tensor(&places, &[rows])?, matrix)?;
        stack.submit()?;
        self.0.insert(name, stack);
        Ok(())
    }

    pub fn all(&self) -> impl Iterator<Item = &Tensor> {
        self.0.values()
    }

    pub fn find(&self, name: &str) -> Option<Tensor> {
        self.0.get(name).cloned()
    }

    pub fn has(&self, stem: &str) -> bool {
        self.find(&format!("{stem}.weight")).is_some()
    }

    pub fn get(&self, stem: &str) -> Result<Tensor> {
        self.find(&format!("{stem}.weight")).ok_or_else(|| error!(BadFile, "tensor {stem}.weight is missing"))
    }

    pub fn linear(&self, stem: &str) -> Result<Linear> {
        Ok(Linear { weight: self.get(stem)?, bias: self.find(&format!("{stem}.bias")) })
    }
}
