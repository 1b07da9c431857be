//! What an architecture's file provides.

use super::config::{Config, SentenceEmbedding, Sizes};
use super::load::Builder;
use super::state::{Pass, State};
use crate::Tensor;
use crate::error::{Result, error};

/// Pairs of a tensor's name in GGUF and in a checkpoint, without `.weight` or `.bias`. `{}` is the number of a layer.
/// A tensor that is no module's weight or bias is named whole. A second `{}` is the number of an expert, which GGUF stacks with the others.
pub type Names = &'static [(&'static str, &'static str)];

pub struct Architecture {
    /// `general.architecture` in GGUF.
    pub name: &'static str,
    /// `model_type` in `config.json`.
    pub model_types: &'static [&'static str],
    /// The first table that has a name decides.
    pub names: &'static [Names],
    /// Modules that files hold and the model does without. Any other tensor that `build` does not ask for is refused.
    pub unused: &'static [&'static str],
    /// GGUF gives some mixtures of experts the name of a dense architecture.
    pub has_experts: bool,
    /// Whether the files of sentence-transformers are read.
    pub embeds_text: bool,
    pub build: fn(&Config, &mut Builder) -> Result<(Sizes, Network)>,
}

/// A model's forward functions.
pub enum Network {
    Decoder(Box<dyn Decoder>),
    /// With how it makes one vector of a text, or the reason why it makes none.
    Encoder(Box<dyn Encoder>, Result<SentenceEmbedding>),
}

/// A model that predicts the next token. All that changes as it runs is in the pass's state.
pub trait Decoder {
    /// From `[tokens]` to `[tokens, width]`.
    fn embed(&self, tokens: &Tensor) -> Result<Tensor>;

    /// Takes `[tokens, width]`, of text or of anything else, through every layer.
    fn forward(&self, embeddings: &Tensor, pass: &Pass) -> Result<Tensor>;

    /// From the result of `forward` to `[tokens, vocabulary]`.
    fn logits(&self, hidden: &Tensor) -> Result<Tensor>;

    /// Stores what cross-attention needs of an encoder's output.
    fn store_source(&self, _encoded: &Tensor, _state: &State) -> Result<()> {
        Err(error!(Unsupported, "this model has no cross-attention"))
    }
}

/// A model in which every token sees every other.
pub trait Encoder {
    /// From `[batch, tokens]`, padded with negative ids, to `[batch, tokens, width]`.
    fn forward(&self, tokens: &Tensor) -> Result<Tensor>;
}
