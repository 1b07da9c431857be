//! Language models, written on the public ops alone: the compiler does all the fusing.
//!
//! An architecture is one file. Its `build` reads the settings of either format, and makes layers that declare their
//! weights and their state. That needs no GPU, so one function gives a model's checks, its size and its forward pass.

mod architecture;
mod config;
mod head;
mod layers;
mod load;
mod model;
pub mod state;
#[cfg(all(test, not(target_arch = "wasm32")))]
pub mod tests;
pub mod vision;

mod bert;
mod distilbert;
mod gemma3;
mod gemma4;
mod gpt2;
mod gpt_oss;
mod lfm;
mod llama;
mod modernbert;
mod mpnet;
mod phi3;
mod qwen2;
mod qwen3;
mod qwen35;
mod qwen3_moe;
mod roberta;
mod smollm3;
mod smolvlm;
mod whisper;

pub use architecture::{Body, Decoder, Network};
pub use config::Pooling;
pub use head::Head;
pub use load::{Loader, ModelFiles};
pub use model::{LoadOptions, Model, ModelInfo};

use self::architecture::Architecture;

const ARCHITECTURES: &[Architecture] = &[
    llama::ARCHITECTURE,
    qwen2::ARCHITECTURE,
    qwen3::ARCHITECTURE,
    qwen3_moe::ARCHITECTURE,
    qwen35::DENSE,
    qwen35::MIXTURE,
    gemma3::ARCHITECTURE,
    gemma4::ARCHITECTURE,
    phi3::ARCHITECTURE,
    smollm3::ARCHITECTURE,
    lfm::LFM2,
    lfm::LFM3,
    gpt_oss::ARCHITECTURE,
    gpt2::ARCHITECTURE,
    smolvlm::ARCHITECTURE,
    bert::ARCHITECTURE,
    roberta::ARCHITECTURE,
    mpnet::ARCHITECTURE,
    distilbert::ARCHITECTURE,
    modernbert::ARCHITECTURE,
    whisper::ARCHITECTURE,
];
