//! Runs models: sessions that generate text, their sampler and pictures, and embeddings of texts.

mod batch;
#[cfg(target_arch = "wasm32")]
mod embedder;
mod plans;
#[cfg(target_arch = "wasm32")]
mod prepare;
mod prompt;
mod sampler;
mod session;
#[cfg(target_arch = "wasm32")]
pub mod sight;
mod sizes;
#[cfg(all(test, not(target_arch = "wasm32")))]
mod tests;

pub use batch::Batch;
#[cfg(target_arch = "wasm32")]
pub use embedder::Embedder;
pub use sampler::Sampling;
pub use session::Session;
