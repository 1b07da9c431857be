//! Reads pictures at places that a tensor gives.

use weftml_macros::ops;

use super::argument::choices;
use super::operands::{as_floats, compute, floats};
use crate::error::{Result, ensure};
use crate::graph::{Expr, OPENCV_SHARPNESS, Unary};
use crate::{DType, Tensor};

const OP: &str = "gridSample";

choices!(
    /// How values between pixels are found.
    pub GridMode { Linear = "bilinear", Nearest = "nearest", Cubic = "bicubic" }
);
choices!(
    /// What lies outside a picture.
    pub GridPadding { Zeros = "zeros", Border = "border", Reflection = "reflection" }
);

/// How one axis of a picture is read.
#[derive(Clone, Copy)]
struct Axis {
    size: f32,
    mode: GridMode,
    padding: GridPadding,
    align_corners: bool,
}

/// Warping. Places run from -1 to 1, across first.
#[ops(gives = Float)]
impl Tensor {
    /// Reads `[batch, channels, height, width]` at each place of a grid of `[batch, rows, columns, 2]`; likewise in 3-D.
    #[op]
    pub fn grid_sample(
        &self,
        grid: &Tensor,
        #[arg(option, default)] mode: GridMode,
        #[arg(option, default)] padding_mode: GridPadding,
        /// Whether -1 and 1 are the centres of the corner pixels, rather than their outer edges.
        #[arg(option, default)]
        align_corners: bool,
    ) -> Result<Self> {
        let (shape, places, axes) = (self.shape(), grid.shape(), grid.width());
        ensure!(
            (2..=3).contains(&axes)
                && [shape.len(), places.len()] == [axes + 2; 2]
                && shape[0] == places[0]
                && !shape[2..].contains(&0),
            InvalidArgument,
            "{OP}: the input {shape:?} and grid {places:?} must be [batch, channels, height, width] and [batch, rows, columns, 2], or likewise in 3-D"
        );
        let (rt, count) = (self.runtime(), places[1..=axes].iter().product());
        let points = grid.reshaped(&[shape[0], 1, count, axes])?;
        // Each axis multiplies the taps of a point, which lie along the last axis.
        let (mut pixels, mut weights) = (rt.zeros(&[1; 4], DType::I32)?, rt.ones(&[1; 4], DType::F32)?);
        for (from_end, &size) in shape[2..].iter().rev().enumerate().rev() {
            let axis = Axis { size: size as f32, mode, padding: padding_mode, align_corners };
            let (pixel, weight) = axis.taps(&points.narrowed(3, from_end, 1))?;
            let joined = compute(OP, DType::I32, [&pixels.raised(4), &pixel], &|[outer, own]| {
                outer * size as i64 + own.max(0).min(size as i64 - 1)
            })?;
            (pixels, weights) = (joined.flatten(3, 4)?, weights.raised(4).mul(&weight)?.flatten(3, 4)?);
        }
        let values = self.flatten(2, -1)?.pick_broadcast(OP, 2, &pixels.flatten(2, 3)?, false)?;
        let sums = values.reshaped(&weights.shape_with(1, shape[1]))?.mul(&weights)?.sum(&[-1], false)?;
        sums.reshaped(&[&shape[..2], &places[1..=axes]].concat())?.as_type(OP, as_floats(self, grid))
    }

    /// The grid with which `gridSample` applies these matrices of `[batch, 2, 3]`, for a result of shape `size`; likewise in 3-D.
    #[op]
    pub fn affine_grid(&self, size: &[usize], #[arg(option, default)] align_corners: bool) -> Result<Self> {
        const OP: &str = "affineGrid";
        let axes = size.len().saturating_sub(2);
        ensure!(
            (2..=3).contains(&axes) && self.shape() == [size[0], axes, axes + 1],
            InvalidArgument,
            "{OP}: shapes {:?} and {size:?} must be [batch, 2, 3] and [batch, channels, height, width], or likewise in 3-D",
            self.shape()
        );
        let homogeneous = (0..axes).fold(Expr::from(1.0), |others, axis| {
            let len = size[2 + axis] as f32;
            let place =
                (Expr::Coordinate(axis).cast(DType::F32) * 2 - (len - 1.0)) / (len - f32::from(align_corners)).max(1.0);
            Expr::Coordinate(axes).equals((axes - 1 - axis) as i64).select(place, others)
        });
        let points = self.runtime().tabulate(OP, &[&size[2..], &[axes + 1]].concat(), DType::F32, homogeneous)?;
        let moved = points.flatten(0, -2)?.matmul(&self.transposed())?;
        moved.reshaped(&[&size[..1], &size[2..], &[axes]].concat())?.as_float_of(OP, self)
    }
}

impl Axis {
    /// For places of `[batch, 1, points, 1]`, the pixel and the weight of each tap, on a new last axis.
    fn taps(self, places: &Tensor) -> Result<(Tensor, Tensor)> {
        let centres = floats(OP, [&places.raised(4)], &|[place]| {
            let centre = place * ((self.size - f32::from(self.align_corners)) / 2.0) + (self.size - 1.0) / 2.0;
            if self.mode == GridMode::Cubic { centre } else { self.brought_inside(centre) }
        })?;
        let (count, rounding) = match self.mode {
            GridMode::Nearest => (1, Unary::RoundEven),
            GridMode::Linear => (2, Unary::Floor),
            GridMode::Cubic => (4, Unary::Floor),
        };
        let (centres, nth) =
            (centres.broadcast(OP, &centres.shape_with(4, count))?, Expr::Coordinate(4) - (count as i64 - 1) / 2);
        let taps = floats(OP, [&centres.untracked()], &|[centre]| centre.apply(rounding) + nth.clone())?;
        let pixels =
            floats(OP, [&taps], &|[tap]| if self.mode == GridMode::Cubic { self.brought_inside(tap) } else { tap })?;
        let weights = floats(OP, [&centres, &taps, &pixels], &|[centre, tap, pixel]| {
            let distance = (tap - centre) * nth.clone().above(0).select(1, -1);
            pixel.clone().above(-1).min(pixel.below(self.size)).select(self.weight(distance), 0)
        })?;
        Ok((pixels, weights))
    }

    fn weight(self, distance: Expr) -> Expr {
        let (d, sharpness) = (|| distance.clone(), OPENCV_SHARPNESS);
        match self.mode {
            GridMode::Nearest => 1.into(),
            GridMode::Linear => -d() + 1,
            GridMode::Cubic => {
                let near = (d() * (sharpness + 2.0) - (sharpness + 3.0)) * d().squared() + 1;
                d().below(1).select(near, (d() - 1) * (d() - 2).squared() * sharpness)
            }
        }
    }

    fn brought_inside(self, place: Expr) -> Expr {
        let (edge, span) = if self.align_corners { (0.0, self.size - 1.0) } else { (-0.5, self.size) };
        let place = match self.padding {
            GridPadding::Zeros => return place,
            GridPadding::Reflection if span > 0.0 => {
                -((place - edge).remainder(2.0 * span) - span).abs() + (span + edge)
            }
            _ => place,
        };
        place.max(0).min(self.size - 1.0)
    }
}
