//! A loaded model, and what is known of one before it loads.

use std::rc::Rc;

use super::state::StateLayout;
use super::{Body, Decoder, Network};
use crate::error::{Result, error};
use crate::{DType, Runtime};

/// The options that decide how much GPU memory a model and its sessions take.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct LoadOptions {
    /// The most tokens of prompt and answer together. The default is 4096, or the model's own limit if that is less.
    pub context_length: Option<usize>,
    /// Converts float matrices to this type while loading.
    pub quantize: Option<DType>,
    /// The type of the KV cache: `F16`, which is the default, or `Q8_0`.
    pub kv_type: DType,
    /// How many sequences advance together. Only the npm package has more than one.
    pub(crate) parallel: usize,
}

impl Default for LoadOptions {
    fn default() -> Self {
        Self { context_length: None, quantize: None, kv_type: DType::F16, parallel: 1 }
    }
}

/// What a model is, and what it takes.
#[derive(Clone, Debug, PartialEq, serde::Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct ModelInfo {
    /// GGUF's name for it, such as `llama`.
    pub architecture: &'static str,
    /// The most tokens that a session holds.
    pub context_length: usize,
    /// The most that `context_length` may be set to.
    pub max_context_length: usize,
    /// The length of a token's vector.
    pub embedding_size: usize,
    /// The length of the logits.
    pub vocab_size: usize,
    /// The count of blocks.
    pub layers: usize,
    /// The weights, the state of one session, and an estimate of the working memory.
    pub gpu_bytes: u64,
}

/// Weights and a forward function. It never changes, so any number of sessions may use it. Clones share it.
#[derive(Clone)]
pub struct Model {
    pub(crate) runtime: Runtime,
    pub(crate) info: ModelInfo,
    pub(crate) network: Rc<Network>,
    pub(crate) state_layout: Rc<StateLayout>,
}

impl Model {
    /// What the model is, and what it takes.
    pub fn info(&self) -> &ModelInfo {
        &self.info
    }

    pub(crate) fn decoder(&self) -> Result<&dyn Decoder> {
        match &self.network.body {
            Body::Decoder(decoder) => Ok(&**decoder),
            Body::Encoder(_) => Err(error!(Unsupported, "this model is an encoder: it generates no text")),
        }
    }
}

impl std::fmt::Debug for Model {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.debug_tuple("Model").field(&self.info).finish()
    }
}
