//! The parts that architectures share. Each declares its weights, by their GGUF names, when it is made.

mod attention;
mod feed_forward;
mod linear;
mod norm;
mod stack;

pub use attention::{Projections, Rope, SelfAttention};
pub use feed_forward::{Activation, ExpertSettings, Experts, FeedForward, GatedMlp};
pub use linear::Linear;
pub use norm::{LayerNorm, RmsNorm};
pub use stack::{Layer, Stack};
