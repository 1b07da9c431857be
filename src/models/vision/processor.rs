//! What all of transformers' image processors do: resize as Pillow does, and normalise.

use super::Size;
use crate::error::{Result, ensure, error};
use crate::models::config::{Fields, ListOf, limit};
use crate::models::load::{ModelFiles, SmallFile};
use crate::{DType, Filter, InterpolateOptions, Tensor};

/// Transformers 5 keeps the settings under a key of the second.
const FILES: [&str; 2] = ["preprocessor_config.json", "processor_config.json"];
const CHANNELS: usize = 3;

pub fn processor_files() -> [SmallFile; 2] {
    FILES.map(|name| SmallFile { name: name.into(), required: false })
}

pub struct Processor<'a> {
    pub fields: Fields<'a>,
}

/// How one model's pictures are resized and normalised.
pub struct Pixels {
    filter: Filter,
    /// For each channel, what bytes are multiplied by, and then what is added.
    affine: Vec<f32>,
}

impl<'a> Processor<'a> {
    pub fn read(files: &'a ModelFiles) -> Result<Self> {
        let nested = files.fields(FILES[1])?.filter(|all| all.raw("image_processor").is_some());
        let fields = nested.map(|all| all.child("image_processor")).transpose()?.or(files.fields(FILES[0])?);
        let fields = fields.ok_or_else(|| error!(BadFile, "{} is missing", FILES[0]))?;
        ["do_resize", "do_rescale", "do_normalize"].iter().try_for_each(|step| fields.only(step, true))?;
        Ok(Self { fields })
    }

    pub fn pixels(&self, default_filter: Filter) -> Result<Pixels> {
        let fields = &self.fields;
        // Pillow's numbers.
        let filter = match fields.get("resample", limit::COUNT)? {
            None => default_filter,
            Some(1) => Filter::Lanczos,
            Some(2) => Filter::Linear,
            Some(3) => Filter::Cubic,
            Some(other) => return Err(fields.unsupported("resampling", &other.to_string())),
        };
        let scale = fields.get("rescale_factor", limit::POSITIVE)?.unwrap_or(1.0 / 255.0);
        let [means, deviations] = [
            fields.need("image_mean", ListOf(limit::NOT_NEGATIVE))?,
            fields.need("image_std", ListOf(limit::POSITIVE))?,
        ];
        ensure!(
            means.len() == CHANNELS && deviations.len() == CHANNELS,
            BadFile,
            "{}: there must be 3 means and deviations",
            fields.label
        );
        let affine = means.iter().zip(deviations).flat_map(|(mean, deviation)| [scale / deviation, -mean / deviation]);
        Ok(Pixels { filter, affine: affine.map(|it| it as f32).collect() })
    }
}

impl Pixels {
    /// The width first, and to whole bytes after each axis.
    pub fn resize(&self, picture: &Tensor, size: Size) -> Result<Tensor> {
        let (mut picture, options) =
            (picture.clone(), InterpolateOptions { filter: self.filter, align_corners: false, antialias: true });
        for axis in [3, 2] {
            if picture.shape()[axis] != size[axis - 2] {
                picture = to_bytes(&picture.resampled(axis, size[axis - 2], options)?)?;
            }
        }
        Ok(picture)
    }

    /// From `[tiles, 3, height, width]` to `[tiles, rows, columns, values]`, with a square of `side` in each cell.
    pub fn patches(&self, tiles: &Tensor, side: usize) -> Result<Tensor> {
        let affine = tiles.runtime().tensor(&self.affine, &[CHANNELS, 1, 2])?;
        let [count, rows, columns] = [tiles.shape()[0], tiles.height() / side, tiles.width() / side];
        let whole = tiles.narrowed(2, 0, rows * side).narrowed(3, 0, columns * side);
        let normal = whole.cast(DType::F32)?.mul(&affine.narrowed(2, 0, 1))?.add(&affine.narrowed(2, 1, 1))?;
        let squares = normal.reshape(&[count, CHANNELS, rows, side, columns, side])?.permute(&[0, 2, 4, 1, 3, 5])?;
        squares.reshape(&[count, rows, columns, CHANNELS * side * side])
    }

    /// From the bytes of `[height, width, 4]` to those of `[1, 3, height, width]`, over white.
    pub fn opaque(picture: &Tensor) -> Result<Tensor> {
        let planes = picture.permute(&[2, 0, 1])?.raised(0);
        let (colours, alpha) = (planes.narrowed(1, 0, CHANNELS).cast(DType::F32)?, planes.narrowed(1, CHANNELS, 1));
        to_bytes(&colours.sub(255)?.mul(&alpha)?.div(255)?.add(255)?)
    }
}

fn to_bytes(values: &Tensor) -> Result<Tensor> {
    values.add(0.5)?.hardtanh(0.0, 255.0)?.cast(DType::U8)
}

/// From `[tiles, rows, columns, width]` to `[groups, side², width]`, with a group for each square of `side` cells.
pub fn in_squares(cells: &Tensor, side: usize) -> Result<Tensor> {
    let (rows, columns, width) = (cells.shape()[0] * cells.shape()[1] / side, cells.shape()[2] / side, cells.width());
    cells.reshape(&[rows, side, columns, side, width])?.transpose(1, 2)?.reshape(&[rows * columns, side * side, width])
}
