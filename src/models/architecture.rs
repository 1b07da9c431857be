//! What an architecture's file provides.

use super::config::{Config, Sizes};
use super::head::Head;
use super::load::{Builder, ModelFiles, SmallFile};
use super::state::{Pass, State};
use super::vision::{NewVision, Vision};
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
    /// Those of a checkpoint beside its config, as far as the ones already read tell.
    pub small_files: fn(&ModelFiles) -> Result<Vec<SmallFile>>,
    /// For a checkpoint that has the settings of a tower.
    pub vision: Option<NewVision>,
    pub build: fn(&Config, &mut Builder) -> Result<(Sizes, Network)>,
}

impl Architecture {
    /// Only the npm package takes pictures.
    pub fn vision_of(&self, config: &Config) -> Option<NewVision> {
        self.vision.filter(|_| cfg!(target_arch = "wasm32") && config.fields.raw("vision_config").is_some())
    }
}

/// A model's forward functions. A part that it lacks is the error for whoever asks for it.
pub struct Network {
    pub body: Body,
    pub head: Result<Head>,
    pub vision: Result<Vision>,
}

pub enum Body {
    Decoder(Box<dyn Decoder>),
    Encoder(Box<dyn Encoder>),
}

impl Network {
    pub fn new(body: Body, head: Result<Head>) -> Self {
        Self { body, head, vision: Vision::none() }
    }

    /// The loader gives it a head, if its files name one.
    pub fn of_decoder(decoder: impl Decoder + 'static) -> Self {
        Self::new(
            Body::Decoder(Box::new(decoder)),
            Err(error!(Unsupported, "this model generates text, and its layers cannot embed")),
        )
    }
}

/// A model that predicts the next token. All that changes as it runs is in the pass's state.
pub trait Decoder {
    /// From `[tokens]` to `[tokens, width]`.
    fn embed(&self, tokens: &Tensor) -> Result<Tensor>;

    /// Takes `[tokens, width]`, of text or of anything else, through every layer.
    fn forward(&self, embeddings: &Tensor, pass: &Pass) -> Result<Tensor>;

    /// From the result of `forward` to `[tokens, vocabulary]`.
    fn logits(&self, hidden: &Tensor) -> Result<Tensor>;

    /// From the result of `forward` to what an embedding is pooled from.
    fn normed(&self, hidden: &Tensor) -> Result<Tensor> {
        Ok(hidden.clone())
    }

    /// Rules out the tokens that must not follow `tokens` in an answer.
    fn constrain(&self, logits: &Tensor, _tokens: &Tensor, _state: &State) -> Result<Tensor> {
        Ok(logits.clone())
    }

    /// Of the float tensors that `store_source` takes.
    fn source_shapes(&self) -> Vec<Vec<usize>> {
        Vec::new()
    }

    /// Encodes a source, and stores what cross-attention needs of it. Gives what the next source carries on from.
    fn store_source(&self, _source: &[Tensor], _state: &State) -> Result<Vec<Tensor>> {
        Err(error!(Unsupported, "this model has no cross-attention"))
    }
}

/// A model in which every token sees every other.
pub trait Encoder {
    /// From `[batch, tokens]`, padded with negative ids, to `[batch * tokens, width]`. `types` tell the texts of a pair.
    fn forward(&self, tokens: &Tensor, types: &Tensor) -> Result<Tensor>;
}
