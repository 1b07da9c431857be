//! Reads a model's settings: from the `config.json` of transformers 4 or 5, or from GGUF metadata.
//!
//! What a checkpoint leaves out has the default of transformers. Where GGUF is silent, llama.cpp's choices hold.

mod fields;
mod rope;
mod sentence;
mod sizes;

pub use fields::{Aliases, Fields, Flag, Largest, ListOf, Rule, Text, describe, quoted};
pub use rope::{DEFAULT_ROPE_BASE, RopeSettings};
pub use sentence::{
    Pooling, SentenceEmbedding, decoder_sentence_files, dense_files, dense_modules, has_modules, sentence_files,
};
pub use sizes::{Defaults, Sizes};

use super::layers::Activation;
use super::load::{CONFIG_FILE, ModelFiles};
use crate::error::{Result, ensure};

/// Bounds on a file's numbers, well above those of any real model.
pub mod limit {
    use std::ops::RangeInclusive;

    pub const VOCABULARY: RangeInclusive<usize> = 1..=1 << 22;
    pub const WIDTH: RangeInclusive<usize> = 1..=1 << 18;
    pub const LAYERS: RangeInclusive<usize> = 1..=1024;
    pub const HEADS: RangeInclusive<usize> = 1..=1024;
    pub const HEAD_SIZE: RangeInclusive<usize> = 1..=1024;
    pub const EXPERTS: RangeInclusive<usize> = 0..=4096;
    pub const EXPERTS_USED: RangeInclusive<usize> = 1..=1024;
    pub const CONTEXT: RangeInclusive<usize> = 1..=1 << 24;
    pub const WINDOW: RangeInclusive<usize> = 0..=1 << 24;
    pub const COUNT: RangeInclusive<usize> = 0..=usize::MAX;
    pub const SHARE: RangeInclusive<f64> = 0.0..=1.0;
    pub const POSITIVE: RangeInclusive<f64> = 1e-6..=1e15;
    pub const NOT_NEGATIVE: RangeInclusive<f64> = 0.0..=1e15;
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Format {
    Gguf,
    /// `config.json` and safetensors.
    Checkpoint,
}

/// A setting's key in GGUF, after the architecture's name, and in `config.json`.
pub type Keys = (&'static str, &'static str);

/// For each layer, how many of the latest tokens it attends to; `None` for all.
pub type Windows = Vec<Option<usize>>;

#[derive(Clone)]
pub struct Config<'a> {
    pub format: Format,
    /// A checkpoint's `model_type`, or GGUF's name for the architecture.
    pub model_type: String,
    pub fields: Fields<'a>,
    pub files: &'a ModelFiles,
    pub wanted_context: Option<usize>,
}

impl Config<'_> {
    pub fn is_gguf(&self) -> bool {
        self.format == Format::Gguf
    }

    /// The settings of the text model, which a multimodal checkpoint nests.
    pub fn text_model(&self) -> Result<Self> {
        let nested = self.fields.raw("text_config").map(|_| self.fields.child("text_config")).transpose()?;
        Ok(Self { fields: nested.unwrap_or_else(|| self.fields.clone()), ..self.clone() })
    }

    pub fn with_aliases(&self, aliases: Aliases) -> Self {
        Self { fields: self.fields.with_aliases(aliases), ..self.clone() }
    }

    pub fn key(&self, (gguf, checkpoint): Keys) -> &'static str {
        if self.is_gguf() { gguf } else { checkpoint }
    }

    /// A setting that a GGUF file must have, and a checkpoint too unless transformers has a default for it.
    pub fn read<R: Rule>(&self, keys: Keys, rule: R, default: Option<R::Output>) -> Result<R::Output> {
        let key = self.key(keys);
        self.fields.get(key, rule)?.or(default.filter(|_| !self.is_gguf())).ok_or_else(|| self.fields.missing(key))
    }

    pub fn rms_norm_eps(&self, default: f64) -> Result<f32> {
        Ok(self.read(("attention.layer_norm_rms_epsilon", "rms_norm_eps"), limit::SHARE, Some(default))? as f32)
    }

    /// Only a checkpoint names its activation.
    pub fn activation(&self, key: &str, default: Activation) -> Result<Activation> {
        match self.fields.get(key, Text)?.as_deref() {
            None => Ok(default),
            Some("silu" | "swish") => Ok(Activation::Silu),
            Some("relu") => Ok(Activation::Relu),
            Some("gelu") => Ok(Activation::Gelu),
            Some("gelu_new" | "gelu_pytorch_tanh") => Ok(Activation::GeluTanh),
            Some(other) => Err(self.fields.unsupported("activation", other)),
        }
    }

    /// Refuses a file that makes an encoder of a decoder's architecture.
    pub fn require_causal(&self) -> Result<()> {
        if self.is_gguf() { self.fields.only("attention.causal", 1) } else { self.fields.only("is_causal", true) }
    }

    /// Here `null` differs from a missing key: it turns the window off.
    pub fn sliding_window(&self, default: Option<usize>) -> Result<Option<usize>> {
        let key = self.key(("attention.sliding_window", "sliding_window"));
        let default = default.filter(|_| !self.is_gguf() && !self.fields.is_null(key));
        Ok(self.fields.get(key, limit::WINDOW)?.or(default).filter(|&window| window > 0))
    }

    /// Gives `window` to the layers that the file lists as sliding, or if it has no list, to those that `slides`.
    pub fn windows(&self, sizes: &Sizes, window: Option<usize>, slides: &dyn Fn(usize) -> bool) -> Result<Windows> {
        let listed = match self.format {
            Format::Checkpoint => (self.fields.get("layer_types", ListOf(Text))?)
                .map(|types| types.iter().map(|kind| kind == "sliding_attention").collect()),
            Format::Gguf => (self.fields.raw("attention.sliding_window_pattern").and_then(|it| it.as_array()))
                .map(|flags| flags.iter().map(|flag| flag.as_f64() != Some(0.0)).collect()),
        };
        let sliding: Vec<bool> = listed.unwrap_or_else(|| (0..sizes.layers).map(slides).collect());
        let (label, count, layers) = (self.fields.label, sliding.len(), sizes.layers);
        ensure!(count == layers, BadFile, "{label}: there are {count} layer types for {layers} layers");
        Ok(sliding.into_iter().map(|slides| window.filter(|_| slides)).collect())
    }

    /// The bound of a `tanh` on scores or logits. 0 is none.
    pub fn softcap(&self, key: &str) -> Result<Option<f32>> {
        Ok(self.fields.get(key, limit::NOT_NEGATIVE)?.map(|cap| cap as f32).filter(|&cap| cap > 0.0))
    }

    /// Whether a checkpoint says that its output table is its input table, if it says either. A multimodal one may say
    /// so outside its text model.
    pub fn ties_embeddings(&self) -> Result<Option<bool>> {
        let whole = self.files.fields(CONFIG_FILE)?.map(|whole| whole.get("tie_word_embeddings", Flag)).transpose()?;
        Ok(whole.flatten().or(self.fields.get("tie_word_embeddings", Flag)?))
    }
}
