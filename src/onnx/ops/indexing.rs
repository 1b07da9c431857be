//! Gathers and scatters. Indices count from the end if they are negative, and any that is out of range is an error.

use super::shape::from_start;
use super::{Op, one};
use crate::error::{Result, ensure};
use crate::graph::{Expr, resolve_axis};
use crate::onnx::call::{Call, signed, size};
use crate::ops::operands::{check_indices, compute};
use crate::{DType, ScatterFold, Tensor};

pub const OPS: &[Op] = &[
    one("Gather", "axis", |c| gather(c, &c.tensor(0)?, 1, c.int("axis", 0))),
    one("GatherElements", "axis", gather_elements),
    one("GatherND", "batch_dims", gather_slices),
    one("Scatter", "axis", scatter_elements),
    one("ScatterElements", "axis reduction", scatter_elements),
    one("ScatterND", "reduction", scatter_slices),
    one("OneHot", "axis", one_hot).knowing(&[1]),
];

/// Indices into an axis of `len`, all counted from its start.
fn forwards(c: &Call, indices: &Tensor, len: usize) -> Result<Tensor> {
    check_indices(c.name, indices)?;
    compute(c.name, indices.dtype(), [indices], &|[index]| {
        index.clone().below(0).select(index.clone() + len as i64, index)
    })
}

/// The slices of `x` that the nth input names.
pub fn gather(c: &Call, x: &Tensor, nth: usize, axis: i64) -> Result<Tensor> {
    let axis = resolve_axis("axis", signed(axis), x.rank())?;
    let (len, indices) = (x.shape()[axis], c.value(nth)?.tensor()?.0);
    let shape = [&x.shape()[..axis], indices.shape(), &x.shape()[axis + 1..]].concat();
    let single = c.known(nth)?.filter(|it| it.len() == 1).map(|it| from_start(it.get(0).to_i64(), len));
    if let Some(index) = single.filter(|index| (0..len as i64).contains(index)) {
        return x.narrowed(axis, index as usize, 1).reshaped(&shape);
    }
    let indices = forwards(c, &c.tensor(nth)?, len)?.flattened()?;
    let is_table = axis == 0 && x.rank() == 2 && x.dtype().is_float() && c.rt != c.host;
    if is_table { x.get_rows(&indices) } else { x.index_select(axis as isize, &indices) }?.reshaped(&shape)
}

fn gather_elements(c: &Call) -> Result<Tensor> {
    let x = c.tensor(0)?;
    let axis = c.axis(&x, 0)?;
    x.gather(axis as isize, &forwards(c, &c.tensor(1)?, x.shape()[axis])?)
}

/// For each row of the second input, its place among all the slices that those axes of `x` have, from `first` on.
fn places_of_slices(c: &Call, x: &Tensor, first: usize) -> Result<(Tensor, usize)> {
    let indices = c.tensor(1)?;
    let (depth, last) = (indices.width(), indices.rank().saturating_sub(1));
    let fits = indices.rank() > first && first + depth <= x.rank() && indices.shape()[..first] == x.shape()[..first];
    ensure!(fits, InvalidArgument, "indices {:?} do not fit shape {:?}", indices.shape(), x.shape());
    let mut places = c.rt.zeros(indices.outer_shape(1), DType::I32)?.flattened()?;
    for (nth, &len) in x.shape()[first..first + depth].iter().enumerate() {
        // Each is checked alone, or one that is too large could name a later slice.
        let all = c.rt.tabulate(c.name, &[len], DType::I32, Expr::Coordinate(0))?;
        let index = all.pick(c.name, 0, &forwards(c, &indices.at(last, nth), len)?.flattened()?, true)?;
        places = compute(c.name, DType::I32, [&places, &index], &|[outer, index]| outer * len as i64 + index)?;
    }
    Ok((places.reshaped(indices.outer_shape(1))?, first + depth))
}

fn gather_slices(c: &Call) -> Result<Tensor> {
    let (x, first) = (c.tensor(0)?, size(c.int("batch_dims", 0))?);
    let (places, end) = places_of_slices(c, &x, first)?;
    let [batches, slices, width, count] =
        [&x.shape()[..first], &x.shape()[first..end], &x.shape()[end..], &places.shape()[first..]]
            .map(|sizes| sizes.iter().product());
    let picked = x.reshaped(&[batches, slices, width])?.pick_broadcast(
        c.name,
        1,
        &places.reshaped(&[batches, count, 1])?,
        false,
    )?;
    picked.reshaped(&[places.shape(), &x.shape()[end..]].concat())
}

fn scatter(c: &Call, x: &Tensor, axis: usize, indices: &Tensor, source: &Tensor) -> Result<Tensor> {
    let fold = match c.choice("reduction", "none add mul max min mean")? {
        "mean" => ScatterFold::Mean,
        "add" => ScatterFold::Sum,
        "mul" => ScatterFold::Product,
        "max" => ScatterFold::Max,
        "min" => ScatterFold::Min,
        _ => return x.scatter(axis as isize, indices, source),
    };
    x.scatter_reduce(axis as isize, indices, source, fold, true)
}

fn scatter_elements(c: &Call) -> Result<Tensor> {
    let x = c.tensor(0)?;
    let axis = c.axis(&x, 0)?;
    scatter(c, &x, axis, &forwards(c, &c.tensor(1)?, x.shape()[axis])?, &c.tensor(2)?)
}

fn scatter_slices(c: &Call) -> Result<Tensor> {
    let x = c.tensor(0)?;
    let (places, end) = places_of_slices(c, &x, 0)?;
    let [slices, width] = [&x.shape()[..end], &x.shape()[end..]].map(|sizes| sizes.iter().product());
    let source = c.tensor(2)?.reshaped(&[places.len(), width])?;
    scatter(c, &x.reshaped(&[slices, width])?, 0, &places.along(c.name, 0, source.shape())?, &source)?
        .reshaped(x.shape())
}

fn one_hot(c: &Call) -> Result<Tensor> {
    let (indices, depth, values) =
        (c.tensor(0)?.as_type(c.name, DType::I64)?, size(c.single("depth", 1, None)?)?, c.tensor(2)?);
    let axis = resolve_axis("axis", signed(c.int("axis", -1)), indices.rank() + 1)?;
    let indices = forwards(c, &indices, depth)?.raised(axis);
    let classes = c.rt.tabulate(c.name, &indices.shape_with(axis, depth), DType::I32, Expr::Coordinate(axis))?;
    c.gives(c.element(2)?);
    values.select(0, 1)?.where_or(&indices.eq(&classes)?, &values.select(0, 0)?)
}
