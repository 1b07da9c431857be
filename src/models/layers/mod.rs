//! The parts that architectures share. Each declares its weights, by their GGUF names, when it is made.

mod attention;
mod convolution;
mod encoder;
mod experts;
mod feed_forward;
mod linear;
mod norm;
mod stack;

pub use attention::{Attention, Projections, Rope, SelfAttention, join_heads, split_heads};
pub use convolution::{CausalConvolution, TAPS};
pub use encoder::EncoderStack;
pub use experts::{ExpertSettings, Experts};
pub use feed_forward::{Activation, GatedMlp, Mlp};
pub use linear::{Linear, NewLinear};
pub use norm::Norm;
pub use stack::{Block, Layer, Residual, Stack, Tables};
