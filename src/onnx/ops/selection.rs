//! Ops whose result has a shape that depends on data. The choice is made on the host.

use std::cmp::Ordering;

use super::{Kind, Op, many, one};
use crate::error::{Result, ensure};
use crate::formats::onnx::Element;
use crate::graph::{Layout, Number};
use crate::onnx::call::{Call, dims};
use crate::onnx::host::Array;
use crate::{DType, Tensor};

pub const OPS: &[Op] = &[
    one("NonZero", "", non_zero).knowing(&[0]).that(Kind::Reads),
    one("Compress", "axis", compress).knowing(&[1]).that(Kind::Reads),
    many("Unique", "axis sorted", unique).knowing(&[0]).that(Kind::Reads),
    one("NonMaxSuppression", "center_point_box", suppress).knowing(&[0, 1, 2, 3, 4]).that(Kind::Reads),
];

fn vector(c: &Call, values: &[usize]) -> Result<Tensor> {
    let array = Array::new(DType::I64, &[values.len()], &mut values.iter().map(|&it| Number::Integer(it as i64)));
    c.rt.tensor_from_bytes(&array.bytes, &array.shape, array.dtype, "")
}

fn non_zero_places(array: &Array) -> Vec<usize> {
    (0..array.len()).filter(|&index| array.get(index).to_f32() != 0.0).collect()
}

fn non_zero(c: &Call) -> Result<Tensor> {
    let array = c.array(0)?;
    let column = |values: &[usize]| vector(c, values)?.reshaped(&[values.len(), 1]);
    c.gives(Element::INT64);
    let places = vector(c, &non_zero_places(&array))?;
    places.floor_divide(&column(&Layout::dense(&array.shape).strides)?)?.remainder(&column(&array.shape)?)
}

/// The first input with the axis to choose along; flattened, if none is given.
fn along_axis(c: &Call) -> Result<(Tensor, usize)> {
    let x = if c.has("axis") { c.tensor(0)? } else { c.tensor(0)?.flattened()? };
    c.axis(&x, 0).map(|axis| (x, axis))
}

fn compress(c: &Call) -> Result<Tensor> {
    let (x, axis) = along_axis(c)?;
    x.index_select(axis as isize, &vector(c, &non_zero_places(&c.array(1)?))?)
}

/// A stable order of the numbers below `count`. One sort serves all, since each copy of it is a large download.
fn sorted(count: usize, compare: &dyn Fn(usize, usize) -> Ordering) -> Vec<usize> {
    let mut order: Vec<_> = (0..count).collect();
    order.sort_unstable_by(|&a, &b| compare(a, b).then(a.cmp(&b)));
    order
}

fn unique(c: &Call) -> Result<Vec<Tensor>> {
    let (array, (x, axis)) = (c.array(0)?, along_axis(c)?);
    let (len, inner) = (x.shape()[axis], x.shape()[axis + 1..].iter().product::<usize>());
    let compare = |a, b| {
        let at = |slice: usize, nth: usize| array.get((nth / inner * len + slice) * inner + nth % inner);
        let orders = (0..array.len() / len).map(|nth| match (at(a, nth), at(b, nth)) {
            (Number::Integer(a), Number::Integer(b)) => a.cmp(&b),
            // Adding zero makes -0 into 0.
            (a, b) => (a.to_f32() + 0.0).total_cmp(&(b.to_f32() + 0.0)),
        });
        orders.fold(Ordering::Equal, Ordering::then)
    };
    let order = sorted(len, &compare);
    let groups: Vec<_> = order.chunk_by(|&a, &b| compare(a, b).is_eq()).collect();
    let by_first =
        |a: usize, b: usize| if c.int("sorted", 1) != 0 { Ordering::Equal } else { groups[a][0].cmp(&groups[b][0]) };
    let (mut firsts, mut inverse, mut counts) = (Vec::new(), vec![0; len], Vec::new());
    for group in sorted(groups.len(), &by_first).into_iter().map(|nth| groups[nth]) {
        group.iter().for_each(|&member| inverse[member] = firsts.len());
        firsts.push(group[0]);
        counts.push(group.len());
    }
    let firsts = vector(c, &firsts)?;
    Ok(vec![x.index_select(axis as isize, &firsts)?, firsts, vector(c, &inverse)?, vector(c, &counts)?])
}

fn suppress(c: &Call) -> Result<Tensor> {
    let [batches, classes, count] = dims(c.value(1)?.tensor()?.0)?;
    let (boxes, scores) = (c.array(0)?, c.array(1)?.floats());
    ensure!(
        boxes.shape == [batches, count, 4],
        InvalidArgument,
        "the boxes {:?} must be [{batches}, {count}, 4]",
        boxes.shape
    );
    let (most, threshold, least_score) =
        (c.single("max", 2, Some(0))?, c.known_float(3)?.unwrap_or(0.0), c.known_float(4)?);
    let extents = |it: &[f32]| match c.flag("center_point_box") {
        true => [0, 1].map(|axis| [it[axis] - it[axis + 2] / 2.0, it[axis] + it[axis + 2] / 2.0]),
        false => [0, 1].map(|axis| [it[axis].min(it[axis + 2]), it[axis].max(it[axis + 2])]),
    };
    let boxes: Vec<_> = boxes.floats().chunks_exact(4).map(extents).collect();
    let area = |extents: [[f32; 2]; 2]| extents.iter().map(|[start, end]| (end - start).max(0.0)).product::<f32>();
    let overlap = |a: [[f32; 2]; 2], b: [[f32; 2]; 2]| {
        let shared = area([0, 1].map(|axis| [a[axis][0].max(b[axis][0]), a[axis][1].min(b[axis][1])]));
        shared / (area(a) + area(b) - shared)
    };
    let mut chosen = Vec::new();
    for (row, scores) in scores.chunks(count.max(1)).enumerate() {
        let (boxes, mut kept) = (&boxes[row / classes * count..], Vec::<usize>::new());
        let candidates: Vec<_> = (0..count).filter(|&it| least_score.is_none_or(|least| scores[it] > least)).collect();
        for nth in sorted(candidates.len(), &|a, b| scores[candidates[b]].total_cmp(&scores[candidates[a]])) {
            let it = candidates[nth];
            if (kept.len() as i64) < most && !kept.iter().any(|&other| overlap(boxes[it], boxes[other]) > threshold) {
                kept.push(it);
                chosen.extend([row / classes, row % classes, it]);
            }
        }
    }
    c.gives(Element::INT64);
    vector(c, &chosen)?.reshaped(&[chosen.len() / 3, 3])
}
