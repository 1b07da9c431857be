//! Qwen3.5's tower, which takes a picture whole, at nearly its own size.

use super::processor::{Pixels, Processor, in_squares};
use super::{PictureLayout, Size, Standing, Tower, Vision};
use crate::error::{Result, ensure};
use crate::models::architecture::Names;
use crate::models::config::{Config, Sizes, limit};
use crate::models::layers::{Activation, EncoderStack, Linear};
use crate::models::load::{Builder, Handling, Weight};
use crate::{DType, Filter, InterpolateOptions, RopeOptions, Tensor};

pub const NAMES: Names = &[
    ("v.patch_embd", "visual.patch_embed.proj"),
    ("v.position_embd", "visual.pos_embed"),
    ("v.blk.{}.attn_norm", "visual.blocks.{}.norm1"),
    ("v.blk.{}.attn_qkv", "visual.blocks.{}.attn.qkv"),
    ("v.blk.{}.attn_output", "visual.blocks.{}.attn.proj"),
    ("v.blk.{}.ffn_norm", "visual.blocks.{}.norm2"),
    ("v.blk.{}.ffn_up", "visual.blocks.{}.mlp.linear_fc1"),
    ("v.blk.{}.ffn_down", "visual.blocks.{}.mlp.linear_fc2"),
    ("v.output_norm", "visual.merger.norm"),
    ("v.merger_up", "visual.merger.linear_fc1"),
    ("v.merger_down", "visual.merger.linear_fc2"),
];

const PLACEHOLDER: &str = "<|image_pad|>";
const NORM_EPS: f32 = 1e-6;
/// The most that one side may be of the other, as in transformers.
const MAX_ASPECT: usize = 200;

struct Qwen {
    pixels: Pixels,
    /// The fewest and the most pixels that a picture is resized to.
    areas: [f64; 2],
    patch: usize,
    /// So many patches a side make a token.
    merged: usize,
    projection: (Weight, Weight),
    positions: Weight,
    rope: RopeOptions,
    stack: EncoderStack,
    merger: [Linear; 2],
}

pub fn qwen(whole: &Config, builder: &mut Builder, processor: Processor, text_width: usize) -> Result<Vision> {
    let config = Config { fields: whole.fields.child("vision_config")?, ..whole.clone() };
    let (fields, read) = (&config.fields, |key| config.fields.need(key, 1..=1 << 15));
    let sizes = Sizes::of_encoder(
        fields,
        read("hidden_size")?,
        read("intermediate_size")?,
        read("depth")?,
        read("num_heads")?,
    )?;
    let (width, patch, merged) = (sizes.width, read("patch_size")?, fields.need("spatial_merge_size", 1..=16)?);
    let area = |old, new| match processor.fields.get(old, limit::POSITIVE)? {
        None => processor.fields.child("size")?.need(new, limit::POSITIVE),
        Some(area) => Ok(area),
    };
    let weight =
        builder.weight_with("patch_embd", &[width, 3, read("temporal_patch_size")?, patch, patch], Handling::Exact)?;
    let (cells, joined) = (read("num_position_embeddings")?.isqrt().pow(2), width * merged * merged);
    let base = fields.child("rope_parameters")?.get("rope_theta", limit::POSITIVE)?;
    let tower = Qwen {
        pixels: processor.pixels(Filter::Cubic)?,
        areas: [area("min_pixels", "shortest_edge")?, area("max_pixels", "longest_edge")?],
        patch,
        merged,
        projection: (weight, builder.bias("patch_embd", width)?),
        positions: builder.weight_with("position_embd", &[cells, width], Handling::Exact)?,
        rope: RopeOptions { base: base.unwrap_or(RopeOptions::default().base), ..Default::default() },
        stack: EncoderStack::new(builder, &sizes, config.activation("hidden_act", Activation::GeluTanh)?, NORM_EPS)?,
        merger: [
            Linear::with_bias(builder, "merger_up", joined, joined)?,
            Linear::with_bias(builder, "merger_down", joined, text_width)?,
        ],
    };
    Ok(Vision { marker: PLACEHOLDER, placeholder: PLACEHOLDER, standing: Standing::Grid, tower: Box::new(tower) })
}

impl Qwen {
    /// The rows and columns of tokens: the nearest to the picture's size, within the bounds on its area.
    fn grid(&self, size: Size) -> Size {
        let (unit, [least, most]) = ((self.patch * self.merged) as f64, self.areas);
        let (sides, area) = (size.map(|side| side as f64), size[0] as f64 * size[1] as f64);
        let nearest = sides.map(|side| (side / unit).round_ties_even());
        match nearest[0] * nearest[1] * unit * unit {
            rounded if rounded > most => sides.map(|side| (side / (area / most).sqrt() / unit).floor().max(1.0)),
            rounded if rounded < least => sides.map(|side| (side * (least / area).sqrt() / unit).ceil()),
            _ => nearest,
        }
        .map(|side| side as usize)
    }
}

impl Tower for Qwen {
    fn lay_out(&self, size @ [height, width]: Size) -> Result<PictureLayout> {
        let is_usual = height.max(width) <= MAX_ASPECT * height.min(width);
        ensure!(is_usual, Unsupported, "one side of a picture may be at most {MAX_ASPECT} times the other");
        let grid = self.grid(size);
        ensure!(grid[0].saturating_mul(grid[1]) <= 1 << 16, Unsupported, "a picture may have at most 65536 tokens");
        Ok(PictureLayout { text: PLACEHOLDER.repeat(grid[0] * grid[1]), grid })
    }

    fn cut(&self, picture: &Tensor) -> Result<Tensor> {
        let grid = self.grid([picture.height(), picture.width()]);
        self.pixels.resize(picture, grid.map(|side| side * self.patch * self.merged))
    }

    fn encode(&self, tiles: &Tensor) -> Result<Tensor> {
        let (runtime, patches) = (tiles.runtime(), self.pixels.patches(tiles, self.patch)?);
        let (rows, columns) = (patches.shape()[1], patches.shape()[2]);
        // A picture is a video whose frames are all the same.
        let weight = self.projection.0.get()?.cast(DType::F32)?.sum(&[2], false)?.flatten(1, 3)?;
        let table = self.positions.get()?.cast(DType::F32)?;
        let (side, width) = (table.height().isqrt(), table.width());
        let options = InterpolateOptions { filter: Filter::Linear, align_corners: true, antialias: false };
        let positions =
            table.reshape(&[side, side, width])?.resampled(0, rows, options)?.resampled(1, columns, options)?;
        let x = patches.linear(&weight, Some(&self.projection.1.get()?))?.add(&positions)?;

        // In each half of a head, the first half of the values turns with the row, and the second with the column.
        let cells = runtime.arange(0.0, (rows * columns) as f64, 1.0, DType::I32)?;
        let places = [cells.floor_divide(columns as i32)?, cells.remainder(columns as i32)?];
        let rotate = |heads: Tensor| {
            let quarters = heads.reshape(&[heads.shape()[1], rows * columns, 2, 2, heads.width() / 4])?;
            let turned = |axis: usize| {
                let pairs = quarters.narrowed(3, axis, 1);
                pairs.flatten(2, 4)?.rope(&places[axis], &self.rope)?.reshape(pairs.shape())
            };
            runtime.concat(&[turned(0)?, turned(1)?], 3)?.reshape(heads.shape())
        };
        let encoded = self.stack.forward(&x.flatten(1, 2)?, &rotate)?.reshape(x.shape())?;
        let joined = in_squares(&encoded, self.merged)?.flatten(1, 2)?;
        self.merger[1].forward(&self.merger[0].forward(&joined)?.gelu()?)
    }
}
