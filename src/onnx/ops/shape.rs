//! Shapes, and the ops that only view their input in another way.

use super::{Kind, Op, many, one};
use crate::Tensor;
use crate::error::{Result, ensure, error};
use crate::graph::{broadcast_shapes, resolve_axis};
use crate::onnx::call::{Call, axis_of, dims, signed, sizes};
use crate::onnx::host::Array;

pub const OPS: &[Op] = &[
    one("Shape", "start end", shape).that(Kind::Measures),
    one("Size", "", |c| Array::of_integers(&[], &[c.value(0)?.tensor()?.0.len() as i64]).on(c.rt)).that(Kind::Measures),
    one("Reshape", "allowzero", reshape).knowing(&[1]),
    one("Flatten", "axis", flatten),
    one("Squeeze", "axes", squeeze).knowing(&[1]),
    one("Unsqueeze", "axes", unsqueeze).knowing(&[1]),
    one("Transpose", "perm", transpose),
    one("Expand", "", expand).knowing(&[1]),
    one("Slice", "starts ends axes", slice).knowing(&[1, 2, 3, 4]),
    many("Split", "axis split num_outputs", split).knowing(&[1]),
    one("DepthToSpace", "blocksize mode", depth_to_space),
    one("SpaceToDepth", "blocksize mode", space_to_depth),
];

/// A place along an axis of `len`, which counts from the end if it is negative.
pub fn from_start(index: i64, len: usize) -> i64 {
    if index < 0 { index + len as i64 } else { index }
}

/// The axes that a list names, or all of them if it is empty.
pub fn axes_or_all(x: &Tensor, axes: &[i64]) -> Result<Vec<usize>> {
    if axes.is_empty() { Ok((0..x.rank()).collect()) } else { axes.iter().map(|&axis| axis_of(x, axis)).collect() }
}

pub fn all_signed(values: &[i64]) -> Vec<isize> {
    values.iter().map(|&value| signed(value)).collect()
}

fn shape(c: &Call) -> Result<Tensor> {
    let shape = c.value(0)?.tensor()?.0.shape();
    let [start, end] =
        [c.int("start", 0), c.int("end", i64::MAX)].map(|at| from_start(at, shape.len()).clamp(0, shape.len() as i64));
    let sizes: Vec<_> = (start..end).map(|axis| shape[axis as usize] as i64).collect();
    Array::of_integers(&[sizes.len()], &sizes).on(c.rt)
}

fn reshape(c: &Call) -> Result<Tensor> {
    let (x, mut shape) = (c.tensor(0)?, all_signed(&c.array(1)?.integers()));
    for (size, &own) in shape.iter_mut().zip(x.shape()).filter(|(size, _)| **size == 0 && !c.flag("allowzero")) {
        *size = own as isize;
    }
    x.reshape_to_fit(&shape)
}

/// As a matrix whose rows are the axes before `axis`, which may be one past the last.
pub fn as_matrix(x: &Tensor, axis: i64) -> Result<Tensor> {
    let halves = usize::try_from(from_start(axis, x.rank())).ok().and_then(|axis| x.shape().split_at_checked(axis));
    let (outer, inner) = halves.ok_or_else(|| error!(InvalidArgument, "shape {:?} has no axis {axis}", x.shape()))?;
    x.reshaped(&[outer.iter().product(), inner.iter().product()])
}

fn flatten(c: &Call) -> Result<Tensor> {
    as_matrix(&c.tensor(0)?, c.int("axis", 1))
}

fn squeeze(c: &Call) -> Result<Tensor> {
    let (x, axes) = (c.tensor(0)?, c.list("axes", 1)?);
    let are_single = axes.is_empty() || axes_or_all(&x, &axes)?.iter().all(|&axis| x.shape()[axis] == 1);
    ensure!(are_single, InvalidArgument, "the axes {axes:?} of shape {:?} must have size 1", x.shape());
    x.squeeze(&all_signed(&axes))
}

fn unsqueeze(c: &Call) -> Result<Tensor> {
    let (x, given) = (c.tensor(0)?, c.list("axes", 1)?);
    let axes = given
        .iter()
        .map(|&axis| resolve_axis("axes", signed(axis), x.rank() + given.len()))
        .collect::<Result<Vec<_>>>()?;
    let mut own = x.shape().iter();
    let shape = (0..x.rank() + axes.len()).map(|axis| if axes.contains(&axis) { Some(1) } else { own.next().copied() });
    x.reshape(&shape.collect::<Option<Vec<_>>>().ok_or_else(|| error!(InvalidArgument, "the axes {given:?} repeat"))?)
}

fn transpose(c: &Call) -> Result<Tensor> {
    let x = c.tensor(0)?;
    x.permute(&if c.has("perm") { all_signed(c.ints("perm")) } else { (0..x.rank() as isize).rev().collect() })
}

fn expand(c: &Call) -> Result<Tensor> {
    let x = c.tensor(0)?;
    x.expand(&broadcast_shapes("expand", x.shape(), &sizes(&c.array(1)?.integers())?)?)
}

fn slice(c: &Call) -> Result<Tensor> {
    let (mut x, axes, steps) = (c.tensor(0)?, c.list("axes", 3)?, c.list("steps", 4)?);
    for (nth, (start, end)) in c.list("starts", 1)?.into_iter().zip(c.list("ends", 2)?).enumerate() {
        let (axis, step) =
            (axis_of(&x, axes.get(nth).copied().unwrap_or(nth as i64))?, signed(*steps.get(nth).unwrap_or(&1)));
        let len = x.shape()[axis];
        let mut bounds = [start, end].map(|at| from_start(at, len).clamp(-1, len as i64));
        if step < 0 {
            x = x.flip(&[axis as isize])?;
            bounds = [bounds[0].max(0), bounds[1]].map(|at| len as i64 - 1 - at);
        }
        x = x.slice(axis as isize, signed(bounds[0].max(0)), signed(bounds[1].max(0)), step.unsigned_abs())?;
    }
    Ok(x)
}

fn split(c: &Call) -> Result<Vec<Tensor>> {
    let (x, mut parts) = (c.tensor(0)?, sizes(&c.list("split", 1)?)?);
    let axis = c.axis(&x, 0)?;
    if parts.is_empty() {
        let (len, count) = (x.shape()[axis], c.output_count());
        let each = len.div_ceil(count.max(1));
        parts = (0..count).map(|nth| each.min(len.saturating_sub(nth * each))).collect();
    }
    x.split(&parts, axis as isize)
}

fn depth_to_space(c: &Call) -> Result<Tensor> {
    let (x, side) = (c.tensor(0)?, c.count("blocksize", 0)?);
    let [batch, depth, height, width] = dims(&x)?;
    let channels = depth / side / side;
    let blocks = match c.choice("mode", "DCR CRD")? {
        "DCR" => x.reshaped(&[batch, side, side, channels, height, width])?.permuted(&[0, 3, 4, 1, 5, 2]),
        _ => x.reshaped(&[batch, channels, side, side, height, width])?.permuted(&[0, 1, 4, 2, 5, 3]),
    };
    blocks.reshaped(&[batch, channels, height * side, width * side])
}

fn space_to_depth(c: &Call) -> Result<Tensor> {
    let (x, side) = (c.tensor(0)?, c.count("blocksize", 0)?);
    let [batch, channels, height, width] = dims(&x)?;
    let blocks = x.reshaped(&[batch, channels, height / side, side, width / side, side])?;
    let order = if c.choice("mode", "DCR CRD")? == "DCR" { [0, 3, 5, 1, 2, 4] } else { [0, 1, 3, 5, 2, 4] };
    blocks.permuted(&order).reshaped(&[batch, channels * side * side, height / side, width / side])
}
