//! What lets a decoder see: a processor that cuts a picture into tiles, and a tower that makes them into tokens' vectors.

mod gemma;
mod processor;
mod qwen;
mod siglip;

pub use self::gemma::{NAMES as GEMMA_NAMES, gemma};
pub use self::processor::{Pixels, Processor, in_squares, processor_files};
pub use self::qwen::{NAMES as QWEN_NAMES, qwen};
pub use self::siglip::{NAMES as SIGLIP_NAMES, Siglip};
use super::config::Config;
use super::load::Builder;
use crate::Tensor;
use crate::error::{Result, error};

/// Height and width.
pub type Size = [usize; 2];

/// How a picture's tokens stand among the others.
#[derive(Clone, Copy, PartialEq)]
pub enum Standing {
    /// As text does.
    InLine,
    /// They all see each other.
    Mutual,
    /// RoPE knows their rows and columns.
    Grid,
}

/// What a picture of some size becomes.
pub struct PictureLayout {
    /// Takes the place of the marker in a prompt. It has a placeholder for each of the picture's tokens.
    pub text: String,
    /// The rows and columns of those tokens, where they make one grid.
    pub grid: Size,
}

pub trait Tower {
    fn lay_out(&self, size: Size) -> Result<PictureLayout>;

    /// From the bytes of `[1, 3, height, width]` to `[tiles, 3, height, width]`, still as bytes.
    fn cut(&self, picture: &Tensor) -> Result<Tensor>;

    /// From some of those tiles to `[tokens, width]`.
    fn encode(&self, tiles: &Tensor) -> Result<Tensor>;
}

#[derive(serde::Serialize)]
pub struct Vision {
    /// What a chat template writes for a picture.
    pub marker: &'static str,
    pub placeholder: &'static str,
    #[serde(skip)]
    pub standing: Standing,
    #[serde(skip)]
    pub tower: Box<dyn Tower>,
}

/// Takes the settings of the whole model, and the width of its text.
pub type NewVision = fn(&Config, &mut Builder, Processor, usize) -> Result<Vision>;

impl Vision {
    pub fn none() -> Result<Self> {
        Err(error!(Unsupported, "this model cannot see pictures"))
    }

    /// A model that cannot see for some reason still has its text.
    pub fn attempt(config: &Config, builder: &mut Builder, width: usize, new: NewVision) -> Result<Self> {
        let attempt = builder.attempt(&mut |builder| {
            builder.within("v.", &mut |builder| new(config, builder, Processor::read(config.files)?, width))
        });
        attempt.map_err(|cause| error!(Unsupported, "this model cannot see pictures: {cause}"))
    }
}
