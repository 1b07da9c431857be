//! Ops that the tensor API does not have yet.
#![allow(dead_code)]

use crate::Tensor;
use crate::error::{Result, error};

pub struct Best {
    pub values: Tensor,
    pub indices: Tensor,
}

pub trait Pending {
    fn layer_norm(&self, _: Option<&Tensor>, _: Option<&Tensor>, _: f32) -> Result<Tensor> {
        Err(error!(Unsupported, "layerNorm is not implemented"))
    }
    fn top_k(&self, _: usize) -> Result<Best> {
        Err(error!(Unsupported, "topK is not implemented"))
    }
    fn sum(&self, _: &[isize], _: bool) -> Result<Tensor> {
        Err(error!(Unsupported, "sum is not implemented"))
    }
}

impl Pending for Tensor {}
