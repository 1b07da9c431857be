//! The settings of a model. `js/llm/config` reads and checks them, and documents each.

use serde::Deserialize;

use crate::RopeOptions;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Config {
    pub vocab_size: usize,
    pub embedding_size: usize,
    pub layers: usize,
    pub heads: usize,
    pub kv_heads: usize,
    pub head_size: usize,
    pub context_length: usize,
    pub norm_eps: f32,
    pub norm_offset: f32,
    pub activation: Activation,
    pub embedding_scale: f32,
    pub attention_scale: f32,
    pub attention_softcap: Option<f32>,
    pub logit_softcap: Option<f32>,
    pub windows: Vec<usize>,
    pub rope: Rope,
    pub local_rope: Option<Rope>,
    pub experts: Option<Experts>,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Activation {
    Silu,
    Gelu,
    GeluTanh,
}

#[derive(Clone, Copy, Deserialize)]
pub struct Experts {
    pub used: usize,
    pub normalize: bool,
}

#[derive(Deserialize)]
pub struct Rope {
    base: f64,
    dims: usize,
    interleaved: bool,
    factors: Option<Vec<f32>>,
    magnitude: f64,
}

impl Rope {
    pub fn options(&self) -> RopeOptions {
        RopeOptions {
            base: self.base,
            dims: Some(self.dims),
            interleaved: self.interleaved,
            factors: self.factors.clone(),
            magnitude: self.magnitude,
            ..Default::default()
        }
    }
}
