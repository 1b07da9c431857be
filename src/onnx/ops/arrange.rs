//! Ops that copy their inputs into another arrangement.

use super::shape::axes_or_all;
use super::{Op, one};
use crate::error::{Result, ensure};
use crate::graph::{Edge, Expr, Number};
use crate::onnx::call::{Call, axis_of, signed, size, sizes};
use crate::ops::operands::compute;
use crate::{DType, Pad, Tensor};

pub const OPS: &[Op] = &[
    one("Concat", "axis", |c| c.rt.concat(&c.tensors()?, signed(c.int("axis", 0)))),
    one("Tile", "", |c| c.tensor(0)?.repeat(&sizes(&c.array(1)?.integers())?)).knowing(&[1]),
    one("Pad", "mode pads value", pad).knowing(&[1, 2, 3]),
    one("CenterCropPad", "axes", crop_or_pad).knowing(&[1]),
    one("Trilu", "upper", triangle).knowing(&[1]),
    one("ReverseSequence", "batch_axis time_axis", reverse_sequences),
    one("TensorScatter", "axis mode", scatter_run),
];

/// Adds to both ends of an axis, or cuts them where the count is negative.
pub fn padded(x: &Tensor, axis: usize, [before, after]: [i64; 2], fill: Number) -> Result<Tensor> {
    let (own, [before, after]) = (x.shape()[axis], [before, after].map(|it| signed(it) as i64));
    let len = size(own as i64 + before + after)?;
    match before.max(after) <= 0 {
        true => Ok(x.narrowed(axis, -before as usize, len)),
        false => x.shifted("pad", axis, before, len, Edge::Constant(fill)),
    }
}

fn pad(c: &Call) -> Result<Tensor> {
    let (mut x, pads, mode) = (c.tensor(0)?, c.list("pads", 1)?, c.choice("mode", "constant reflect edge wrap")?);
    let axes = axes_or_all(&x, &c.list("axes", 3)?)?;
    ensure!(pads.len() == 2 * axes.len(), InvalidArgument, "pads {pads:?} must have two counts for each axis");
    let fill = c.known(2)?.filter(|array| array.len() > 0).map(|array| array.get(0));
    let fill = fill.unwrap_or(if c.has("value") { Number::real(c.float("value", 0.0)) } else { Number::ZERO });
    for (nth, &axis) in axes.iter().enumerate() {
        let ends = [pads[nth], pads[nth + axes.len()]];
        let edge = match mode {
            "reflect" => Pad::Reflect,
            "edge" => Pad::Replicate,
            "wrap" => Pad::Circular,
            _ => {
                x = padded(&x, axis, ends, fill)?;
                continue;
            }
        };
        // What is cut goes first, so that it is not what the other end repeats.
        x = padded(&x, axis, ends.map(|it| it.min(0)), fill)?;
        let mut ends = ends.map(|it| signed(it.max(0)));
        while ends != [0, 0] {
            // A reflection reaches at most to the other end, from where it is reflected again.
            let reach =
                if mode == "reflect" && x.shape()[axis] > 1 { x.shape()[axis] as isize - 1 } else { isize::MAX };
            let step = ends.map(|it| it.min(reach));
            x = x.pad(&[&vec![0; 2 * (x.rank() - 1 - axis)], &step[..]].concat(), edge)?;
            ends = [ends[0] - step[0], ends[1] - step[1]];
        }
    }
    Ok(x)
}

fn crop_or_pad(c: &Call) -> Result<Tensor> {
    let x = c.tensor(0)?;
    axes_or_all(&x, c.ints("axes"))?.into_iter().zip(sizes(&c.array(1)?.integers())?).try_fold(x, |x, (axis, len)| {
        let more = len as i64 - x.shape()[axis] as i64;
        padded(&x, axis, [more / 2, more - more / 2], Number::ZERO)
    })
}

fn triangle(c: &Call) -> Result<Tensor> {
    let (x, diagonal) = (c.tensor(0)?, signed(c.single("k", 1, Some(0))?));
    if c.int("upper", 1) != 0 { x.triu(diagonal, 0.0) } else { x.tril(diagonal, 0.0) }
}

/// A vector of integers, spread over the shape of `x` along an axis.
fn spread(c: &Call, vector: &Tensor, axis: usize, x: &Tensor) -> Result<Tensor> {
    vector.as_type(c.name, DType::I32)?.along(c.name, axis, x.shape())
}

fn reverse_sequences(c: &Call) -> Result<Tensor> {
    let x = c.tensor(0)?;
    let (batch, time) = (axis_of(&x, c.int("batch_axis", 1))?, axis_of(&x, c.int("time_axis", 0))?);
    let source = |[len]: [Expr; 1]| {
        Expr::Coordinate(time).below(len.clone()).select(len - 1 - Expr::Coordinate(time), Expr::Coordinate(time))
    };
    x.pick(c.name, time, &compute(c.name, DType::I32, [&spread(c, &c.tensor(1)?, batch, &x)?], &source)?, true)
}

fn scatter_run(c: &Call) -> Result<Tensor> {
    let (cache, starts) = (c.tensor(0)?, c.optional(2)?.map_or_else(|| c.rt.zeros(&[1], DType::I32), Ok)?);
    let axis = c.axis(&cache, -2)?;
    with_run(c, &cache, &c.tensor(1)?, axis, &starts, c.choice("mode", "linear circular")? == "circular")
}

/// A cache in which `run` replaces a stretch of an axis, from a start for each batch.
pub fn with_run(c: &Call, cache: &Tensor, run: &Tensor, axis: usize, starts: &Tensor, wraps: bool) -> Result<Tensor> {
    let fits = run.rank() == cache.rank() && run.shape_with(axis, 0) == cache.shape_with(axis, 0);
    ensure!(
        fits,
        InvalidArgument,
        "shapes {:?} and {:?} must be equal but for axis {axis}",
        cache.shape(),
        run.shape()
    );
    let (room, count) = (cache.shape()[axis] as i64, run.shape()[axis] as i64);
    if count == 0 {
        return Ok(cache.clone());
    }
    let places = compute(c.name, DType::I32, [&spread(c, starts, 0, cache)?], &|[start]| {
        let place = Expr::Coordinate(axis) - start;
        if wraps { place.remainder(room) } else { place }
    })?;
    let inside = compute(c.name, DType::I32, [&places], &|[place]| place.max(0).min(count - 1))?;
    run.pick(c.name, axis, &inside, false)?.where_or(&inside.eq(&places)?, cache)
}
