//! Language models, written on the public ops alone: the compiler does all the fusing.
//!
//! The JavaScript side reads a model's files, and hands over a [`Config`] and tensors under their GGUF names.

mod config;
mod encoder;
mod generator;
mod layers;
mod sampler;
mod transformer;
mod weights;

pub use config::Config;
pub use encoder::Encoder;
pub use generator::Generator;
pub use sampler::Sampling;
pub use weights::Weights;
