//! SmolVLM and Idefics 3: a Llama that reads a picture as a grid of tiles, and then the whole of it as one more.

use super::architecture::{Architecture, Names, Network};
use super::config::{Config, Flag, Sizes};
use super::layers::Linear;
use super::llama;
use super::load::Builder;
use super::vision::{PictureLayout, Processor, SIGLIP_NAMES, Siglip, Size, Standing, Tower, Vision, in_squares};
use crate::error::{Result, ensure};
use crate::{Filter, Tensor};

pub const ARCHITECTURE: Architecture = Architecture {
    name: "smolvlm",
    model_types: &["idefics3", "smolvlm"],
    names: &[NAMES, SIGLIP_NAMES, llama::NAMES],
    unused: &["vision_model", "connector"],
    vision: Some(vision),
    build,
    ..llama::ARCHITECTURE
};

const NAMES: Names = &[("v.projection", "connector.modality_projection.proj")];

const PLACEHOLDER: &str = "<image>";
const BORDER: &str = "<fake_token_around_image>";
const DEFAULT_MERGED: usize = 2;
/// The vocabulary names so many rows and columns.
const MAX_TILES_A_SIDE: usize = 6;

fn build(whole: &Config, builder: &mut Builder) -> Result<(Sizes, Network)> {
    let config = whole.text_model()?;
    config.fields.only("model_type", "llama")?;
    (llama::ARCHITECTURE.build)(&config, builder)
}

struct Tiler {
    siglip: Siglip,
    /// What a picture's longer side is first resized to.
    longest: usize,
    splits: bool,
    /// So many patches a side make a token.
    merged: usize,
    projection: Linear,
}

fn vision(config: &Config, builder: &mut Builder, processor: Processor, text_width: usize) -> Result<Vision> {
    let (siglip, fields) = (Siglip::new(config, builder, &processor, Filter::Lanczos)?, &processor.fields);
    fields.child("max_image_size")?.only("longest_edge", siglip.side)?;
    let merged = config.fields.get("scale_factor", 1..=16)?.unwrap_or(DEFAULT_MERGED);
    ensure!(siglip.patches.is_multiple_of(merged), BadFile, "{} patches cannot be merged by {merged}", siglip.patches);
    let tower = Tiler {
        longest: fields.child("size")?.need("longest_edge", 1..=MAX_TILES_A_SIDE * siglip.side)?,
        splits: fields.get("do_image_splitting", Flag)?.unwrap_or(true),
        projection: Linear::new(builder, "projection", siglip.width * merged * merged, text_width)?,
        merged,
        siglip,
    };
    Ok(Vision { marker: PLACEHOLDER, placeholder: PLACEHOLDER, standing: Standing::InLine, tower: Box::new(tower) })
}

/// The size whose longer side is `longest`, with the other made fit by `round`. The order of operations is transformers'.
fn scaled([height, width]: Size, longest: usize, round: &dyn Fn(usize) -> usize) -> Size {
    let aspect = width as f64 / height as f64;
    match width >= height {
        true => [round((longest as f64 / aspect) as usize).max(1), longest],
        false => [longest, round((longest as f64 * aspect) as usize).max(1)],
    }
}

impl Tiler {
    /// The two sizes that a picture is resized to in turn. The second is one of whole tiles.
    fn sizes(&self, size: Size) -> [Size; 2] {
        let (first, side) = (scaled(size, self.longest, &|it| it.next_multiple_of(2)), self.siglip.side);
        let whole = |length: usize| length.max(1).next_multiple_of(side);
        [first, if self.splits { scaled(first, whole(first[0].max(first[1])), &whole) } else { [side; 2] }]
    }
}

impl Tower for Tiler {
    fn lay_out(&self, size: Size) -> Result<PictureLayout> {
        let [rows, columns] = self.sizes(size)[1].map(|length| length / self.siglip.side);
        let (tile, mut text) = (PLACEHOLDER.repeat((self.siglip.patches / self.merged).pow(2)), String::new());
        for row in (1..=rows).filter(|_| rows * columns > 1) {
            (1..=columns).for_each(|column| text += &format!("{BORDER}<row_{row}_col_{column}>{tile}"));
            text += if row < rows { "\n" } else { "\n\n" };
        }
        Ok(PictureLayout { text: format!("{text}{BORDER}<global-img>{tile}{BORDER}"), grid: [0; 2] })
    }

    fn cut(&self, picture: &Tensor) -> Result<Tensor> {
        let (Siglip { pixels, side, .. }, [first, tiled]) =
            (&self.siglip, self.sizes([picture.height(), picture.width()]));
        let (picture, side) = (pixels.resize(&pixels.resize(picture, first)?, tiled)?, *side);
        if tiled == [side; 2] {
            return Ok(picture);
        }
        let tiles = picture.reshape(&[3, tiled[0] / side, side, tiled[1] / side, side])?.permute(&[1, 3, 0, 2, 4])?;
        picture.runtime().concat(&[tiles.flatten(0, 1)?, pixels.resize(&picture, [side; 2])?], 0)
    }

    fn encode(&self, tiles: &Tensor) -> Result<Tensor> {
        self.projection.forward(&in_squares(&self.siglip.forward(tiles)?, self.merged)?.flatten(1, 2)?)
    }
}
