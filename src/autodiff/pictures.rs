//! The rules of sliding windows and of resizing.

use super::rules::Step;
use crate::error::Result;
use crate::graph::{Binary, Expr, Filter, Geometry, Pooling, Primitive, Resampling, Taps};
use crate::ops::operands::floats;
use crate::{DType, Tensor};

/// The gradient of the filters that take `pictures` to results whose gradient is `results`. It is a convolution too, in
/// which the batch is summed over as channels are, and the results are the filters. So no patches are stored.
pub fn filters(
    op: &'static str,
    pictures: &Tensor,
    results: &Tensor,
    geometry: &Geometry,
    groups: usize,
) -> Result<Tensor> {
    let (batch, inputs, outputs) = (pictures.shape()[0], pictures.shape()[1] / groups, results.shape()[1]);
    let Geometry { size, kernel, stride, padding, dilation, places } = geometry.clone();
    let grouped = pictures.reshaped(&[&[batch, groups, inputs], &size[..]].concat())?.swapped(0, 2);
    let (channels, shape) = (grouped.flatten(1, 2)?, [&[inputs, outputs], &kernel[..]].concat());
    let geometry =
        Box::new(Geometry { size, kernel: places, stride: dilation, padding, dilation: stride, places: kernel });
    let primitive = Primitive::Convolution { geometry, groups };
    Ok(results.runtime().apply(op, primitive, &[&channels, &results.swapped(0, 1)], &shape, DType::F32)?.swapped(0, 1))
}

/// `[batch, channels, taps, places]`.
pub fn windows(op: &'static str, x: &Tensor, geometry: &Geometry) -> Result<Tensor> {
    let shape = [x.shape()[0], x.shape()[1], geometry.tap_count(), geometry.place_count()];
    let patches = [shape[0], shape[1].saturating_mul(shape[2]), shape[3]];
    x.runtime()
        .apply(op, Primitive::Unfold { geometry: Box::new(geometry.clone()) }, &[x], &patches, DType::F32)?
        .reshaped(&shape)
}

pub fn pool(step: &Step, geometry: &Geometry, pooling: Pooling) -> Result<Tensor> {
    let (op, x, g) = (step.op, step.inputs[0].untracked(), step.g.flatten(2, -1)?.raised(2));
    let taps = g.shape_with(2, geometry.tap_count());
    let is_inside = || windows(op, &g.runtime().ones(&[&[1, 1], &geometry.size[..]].concat(), DType::F32)?, geometry);
    let shares = match pooling {
        Pooling::Mean { counts_padding: true } => g.div(taps[2] as f64)?.broadcast(op, &taps)?,
        Pooling::Mean { counts_padding: false } => g.div(&is_inside()?.sum(&[2], true)?)?.broadcast(op, &taps)?,
        // The first of equal values takes it all.
        Pooling::Max => {
            let mut values = windows(op, &x, geometry)?;
            if geometry.padding.iter().any(|&size| size > 0) {
                values = floats(op, [&values, &is_inside()?], &|[x, is_inside]| {
                    is_inside.equals(0).select(f32::NEG_INFINITY, x)
                })?;
            }
            let is_largest = Expr::Input(1).equals(Expr::Coordinate(2));
            g.broadcast(op, &taps)?.map(
                op,
                &[&values.argmax(2)?.raised(2)],
                is_largest.select(Expr::Input(0), 0),
                DType::F32,
            )?
        }
    };
    step.like_input(Primitive::OverlapAdd { geometry: Box::new(geometry.clone()) }, &[&shares])
}

/// The weights are found by resizing combs, whose teeth are so far apart that each output meets one tooth of each.
pub fn resample(step: &Step, resampling: Resampling) -> Result<Tensor> {
    let (op, g, axis, rt) = (step.op, step.g, resampling.axis, step.g.runtime());
    let (size, len) = (step.inputs[0].shape()[axis], g.shape()[axis]);
    let Taps { step: pace, origin, unit, reach, .. } = resampling.taps(size, len);
    let reach = if resampling.options.filter == Filter::Nearest { 1 } else { i64::from(reach) };
    let count = if resampling.options.filter == Filter::Nearest { 1 } else { size.min(2 * reach as usize) };
    let (comb, place) = (|| Expr::Coordinate(0), || Expr::Coordinate(1));
    let combs = rt.tabulate(op, &[count, size], DType::F32, place().remainder(count as i64).equals(comb()))?;
    let weights =
        rt.apply(op, Primitive::Resample(Resampling { axis: 1, ..resampling }), &[&combs], &[count, len], DType::F32)?;

    let first = (place().cast(DType::I64) * pace as i64 + origin as i64).combine(Binary::FloorDiv, unit as i64) - reach;
    let first = first.cast(DType::I32).min((size - count) as i64).max(0);
    let sources =
        rt.tabulate(op, &[count, len], DType::I32, first.clone() + (comb() - first).remainder(count as i64))?;
    let shares =
        g.raised(axis).mul(&weights.reshaped(&[&[count, len], &vec![1; g.rank() - axis - 1][..]].concat())?)?;
    let shares = shares.reshaped(&g.shape_with(axis, count * len))?;
    step.scattered(axis, &sources.along(op, axis, shares.shape())?, &shares)
}
