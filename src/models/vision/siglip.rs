//! SigLIP's tower, which takes square tiles of one size.

use super::processor::{Pixels, Processor};
use crate::error::{Result, ensure};
use crate::models::architecture::Names;
use crate::models::config::{Config, Sizes, limit};
use crate::models::layers::{Activation, EncoderStack};
use crate::models::load::{Builder, Handling, Weight};
use crate::{Filter, Tensor};

pub const NAMES: Names = &[
    ("v.patch_embd", "vision_model.embeddings.patch_embedding"),
    ("v.position_embd", "vision_model.embeddings.position_embedding"),
    ("v.blk.{}.attn_norm", "vision_model.encoder.layers.{}.layer_norm1"),
    ("v.blk.{}.attn_q", "vision_model.encoder.layers.{}.self_attn.q_proj"),
    ("v.blk.{}.attn_k", "vision_model.encoder.layers.{}.self_attn.k_proj"),
    ("v.blk.{}.attn_v", "vision_model.encoder.layers.{}.self_attn.v_proj"),
    ("v.blk.{}.attn_output", "vision_model.encoder.layers.{}.self_attn.out_proj"),
    ("v.blk.{}.ffn_norm", "vision_model.encoder.layers.{}.layer_norm2"),
    ("v.blk.{}.ffn_up", "vision_model.encoder.layers.{}.mlp.fc1"),
    ("v.blk.{}.ffn_down", "vision_model.encoder.layers.{}.mlp.fc2"),
    ("v.output_norm", "vision_model.post_layernorm"),
];

/// The defaults of transformers' SiglipVisionConfig. A published config leaves out what equals them.
const DEFAULTS: [(&str, usize); 6] = [
    ("hidden_size", 768),
    ("intermediate_size", 3072),
    ("num_hidden_layers", 12),
    ("num_attention_heads", 12),
    ("image_size", 224),
    ("patch_size", 16),
];
const DEFAULT_NORM_EPS: f64 = 1e-6;

pub struct Siglip {
    pub pixels: Pixels,
    /// Of a tile, in pixels and in patches.
    pub side: usize,
    pub patches: usize,
    pub width: usize,
    pub norm_eps: f32,
    projection: (Weight, Weight),
    positions: Weight,
    stack: EncoderStack,
}

impl Siglip {
    pub fn new(whole: &Config, builder: &mut Builder, processor: &Processor, filter: Filter) -> Result<Self> {
        let config = Config { fields: whole.fields.child("vision_config")?, ..whole.clone() };
        let fields = &config.fields;
        let [width, inner, layers, heads, side, patch] =
            DEFAULTS.map(|(key, it)| Result::Ok(fields.get(key, 1..=1 << 15)?.unwrap_or(it)));
        let (sizes, side, patch) = (Sizes::of_encoder(fields, width?, inner?, layers?, heads?)?, side?, patch?);
        ensure!(patch <= side, BadFile, "{}: a patch is larger than a tile", fields.label);
        let (patches, norm_eps) =
            (side / patch, fields.get("layer_norm_eps", limit::SHARE)?.unwrap_or(DEFAULT_NORM_EPS) as f32);
        let weight = builder.weight_with("patch_embd", &[sizes.width, 3, patch, patch], Handling::Exact)?;
        Ok(Self {
            pixels: processor.pixels(filter)?,
            side,
            patches,
            width: sizes.width,
            norm_eps,
            projection: (weight, builder.bias("patch_embd", sizes.width)?),
            positions: builder.weight_with("position_embd", &[patches * patches, sizes.width], Handling::Exact)?,
            stack: EncoderStack::new(
                builder,
                &sizes,
                config.activation("hidden_act", Activation::GeluTanh)?,
                norm_eps,
            )?,
        })
    }

    /// Gives `[tiles, rows, columns, width]`.
    pub fn forward(&self, tiles: &Tensor) -> Result<Tensor> {
        let weight = self.projection.0.get()?;
        let patches = self.pixels.patches(tiles, weight.width())?.flatten(1, 2)?;
        let x = patches.linear(&weight.flatten(1, 3)?, Some(&self.projection.1.get()?))?.add(&self.positions.get()?)?;
        self.stack.forward(&x, &Ok)?.reshape(&[x.shape()[0], self.patches, self.patches, self.width])
    }
}
