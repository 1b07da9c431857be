//! Sequences and optional values, and the ops that loops are made of.

use std::rc::Rc;

use super::shape::from_start;
use super::{Kind, Op, Runner, one};
use crate::error::{Result, ensure, error};
use crate::onnx::call::{Call, signed, sizes};
use crate::onnx::host::Array;
use crate::onnx::value::Value;
use crate::{DType, Tensor};

/// The rounds of one loop, and the items of one sequence.
const MAX_COUNT: usize = 10_000;

pub const OPS: &[Op] = &[
    giving("SequenceEmpty", "dtype", |_| list(Vec::new())),
    giving("SequenceConstruct", "", |c| list(c.values().cloned().collect())),
    giving("SequenceAt", "", |c| Ok(items(c)?[position(c, 1, 0)?].clone())).knowing(&[1]),
    giving("SequenceInsert", "", insert).knowing(&[2]),
    giving("SequenceErase", "", erase).knowing(&[1]),
    one("SequenceLength", "", |c| Array::of_integers(&[], &[items(c)?.len() as i64]).on(c.rt)).that(Kind::Measures),
    giving("SplitToSequence", "axis keepdims", split).knowing(&[1]),
    one("ConcatFromSequence", "axis new_axis", concat),
    // An optional value is the value itself, or an empty sequence.
    giving("Optional", "type", |c| c.value(0).cloned().or_else(|_| list(Vec::new()))),
    giving("OptionalGetElement", "", |c| c.value(0).cloned()),
    one("OptionalHasElement", "", has_element).that(Kind::Measures),
];

pub const INTERNAL: &[Op] = &[
    one("NextRound", "", next_round).knowing(&[0]),
    one("ScanInput", "", |c| reversed(c, c.tensor(0)?.move_axis(&[signed(c.int("axis", 0))], &[0])?)),
    one("ScanOutput", "", |c| reversed(c, c.tensor(0)?)?.move_axis(&[0], &[signed(c.int("axis", 0))])),
];

const fn giving(name: &'static str, attributes: &'static str, run: fn(&Call) -> Result<Value>) -> Op {
    Op::new(name, attributes, Runner::Value(run))
}

fn list(items: Vec<Value>) -> Result<Value> {
    ensure!(items.len() <= MAX_COUNT, Unsupported, "a sequence may have at most {MAX_COUNT} items");
    items.iter().try_for_each(|item| item.tensor().map(drop))?;
    Ok(Value::List(Rc::new(items)))
}

fn items<'a>(c: &'a Call) -> Result<&'a [Value]> {
    match c.value(0)? {
        Value::List(items) => Ok(items),
        Value::Tensor(..) => Err(error!(InvalidArgument, "a tensor stands where a sequence must")),
    }
}

/// The place that the nth input names, which is the last by default. There are `spare` places past the items.
fn position(c: &Call, nth: usize, spare: usize) -> Result<usize> {
    let len = items(c)?.len();
    let place = from_start(c.single("position", nth, Some((len + spare) as i64 - 1))?, len);
    ensure!((0..(len + spare) as i64).contains(&place), InvalidArgument, "a sequence of {len} has no position {place}");
    Ok(place as usize)
}

fn insert(c: &Call) -> Result<Value> {
    let (before, after) = items(c)?.split_at(position(c, 2, 1)?);
    list([before, std::slice::from_ref(c.value(1)?), after].concat())
}

fn erase(c: &Call) -> Result<Value> {
    let (before, rest) = items(c)?.split_at(position(c, 1, 0)?);
    list([before, &rest[1..]].concat())
}

fn split(c: &Call) -> Result<Value> {
    let (x, element, given) = (c.tensor(0)?, c.element(0)?, c.known(1)?);
    let axis = c.axis(&x, 0)?;
    let (len, mut lens) = (x.shape()[axis], given.as_ref().map_or(Ok(vec![1]), |it| sizes(&it.integers()))?);
    if given.as_ref().is_none_or(|it| it.shape.is_empty()) {
        let each = lens[0].max(1);
        lens = (0..len).step_by(each).take(MAX_COUNT + 1).map(|start| each.min(len - start)).collect();
    }
    ensure!(lens.len() <= MAX_COUNT, Unsupported, "a sequence may have at most {MAX_COUNT} items");
    let drops_axis = given.is_none() && c.int("keepdims", 1) == 0;
    let parts = x.split(&lens, axis as isize)?.into_iter();
    list(parts.map(|part| Value::Tensor(if drops_axis { part.at(axis, 0) } else { part }, element)).collect())
}

fn concat(c: &Call) -> Result<Tensor> {
    // A loop of no rounds gives no shape to go by.
    let Some(first) = items(c)?.first() else { return c.rt.zeros(&[0], DType::F32) };
    c.gives(first.tensor()?.1);
    let (parts, axis) =
        (items(c)?.iter().map(|item| c.placed(item)).collect::<Result<Vec<_>>>()?, signed(c.int("axis", 0)));
    if c.flag("new_axis") { c.rt.stack(&parts, axis) } else { c.rt.concat(&parts, axis) }
}

fn has_element(c: &Call) -> Result<Tensor> {
    let has_one = c.has_input(0) && !items(c).is_ok_and(<[Value]>::is_empty);
    c.rt.scalar(has_one.into(), DType::Bool)
}

fn next_round(c: &Call) -> Result<Tensor> {
    let next = c.single("the round", 0, None)? + 1;
    ensure!(next <= MAX_COUNT as i64, Unsupported, "a loop may have at most {MAX_COUNT} rounds");
    Array::of_integers(&[], &[next]).on(c.rt)
}

fn reversed(c: &Call, x: Tensor) -> Result<Tensor> {
    if c.flag("reverse") { x.flip(&[0]) } else { Ok(x) }
}
