//! Gemma 3's pictures: one tile, whose patches are averaged down to a few tokens that all see each other.

use super::processor::{Processor, in_squares};
use super::{PictureLayout, Siglip, Size, Standing, Tower, Vision};
use crate::error::{Result, ensure};
use crate::models::architecture::Names;
use crate::models::config::Config;
use crate::models::layers::Norm;
use crate::models::load::{Builder, Handling, Weight};
use crate::models::state::LARGEST_CHUNK;
use crate::{Filter, Tensor};

pub const NAMES: Names = &[
    ("v.soft_norm", "multi_modal_projector.mm_soft_emb_norm"),
    ("v.projection", "multi_modal_projector.mm_input_projection_weight"),
];

const MARKER: &str = "<start_of_image>";
const PLACEHOLDER: &str = "<image_soft_token>";
const DEFAULT_TOKENS: usize = 256;

struct Gemma {
    siglip: Siglip,
    /// Tokens a side.
    tokens: usize,
    norm: Norm,
    projection: Weight,
}

pub fn gemma(config: &Config, builder: &mut Builder, processor: Processor, text_width: usize) -> Result<Vision> {
    processor.fields.only("do_pan_and_scan", false)?;
    let siglip = Siglip::new(config, builder, &processor, Filter::Linear)?;
    // They go through the model as one chunk.
    let tokens = config.fields.get("mm_tokens_per_image", 1..=LARGEST_CHUNK)?.unwrap_or(DEFAULT_TOKENS).isqrt();
    ensure!(
        siglip.patches.is_multiple_of(tokens),
        BadFile,
        "{} patches a side cannot make {tokens} tokens",
        siglip.patches
    );
    let norm = Norm::zero_centered(builder, "soft_norm", siglip.width, siglip.norm_eps)?;
    let projection = builder.weight_with("projection", &[text_width, siglip.width], Handling::Transposed)?;
    let tower = Box::new(Gemma { siglip, tokens, norm, projection });
    Ok(Vision { marker: MARKER, placeholder: PLACEHOLDER, standing: Standing::Mutual, tower })
}

impl Tower for Gemma {
    fn lay_out(&self, _: Size) -> Result<PictureLayout> {
        let text = format!("\n\n{MARKER}{}<end_of_image>\n\n", PLACEHOLDER.repeat(self.tokens.pow(2)));
        Ok(PictureLayout { text, grid: [self.tokens; 2] })
    }

    fn cut(&self, picture: &Tensor) -> Result<Tensor> {
        self.siglip.pixels.resize(picture, [self.siglip.side; 2])
    }

    fn encode(&self, tiles: &Tensor) -> Result<Tensor> {
        let means = in_squares(&self.siglip.forward(tiles)?, self.siglip.patches / self.tokens)?.mean(&[1], false)?;
        self.norm.forward(&means)?.linear(&self.projection.get()?, None)
    }
}
