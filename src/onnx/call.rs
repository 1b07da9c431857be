//! What an op sees of its node. A file may hold anything, so every access is checked.

use std::cell::Cell;

use super::host::Array;
use super::ops::{Kind, Runner};
use super::program::Node;
use super::value::Value;
use crate::error::{Error, Result, ensure, error};
use crate::formats::onnx::{Element, Setting};
use crate::graph::{MAX_ELEMENTS, check_public_shape, resolve_axis};
use crate::{DType, Runtime, Tensor};

pub struct Call<'a> {
    /// Where the op computes: the host or the device.
    pub rt: &'a Runtime,
    pub host: &'a Runtime,
    pub name: &'static str,
    pub version: i64,
    node: &'a Node,
    inputs: &'a [Option<Value>],
    /// Whether each output is used.
    outputs: &'a [bool],
    given: Cell<Option<Element>>,
}

const NO_SETTING: &Setting = &Setting { ints: Vec::new(), floats: Vec::new(), texts: Vec::new() };

/// An axis or a bound. One that does not fit is out of range either way.
pub fn signed(value: i64) -> isize {
    value.clamp(i32::MIN.into(), i32::MAX.into()) as isize
}

pub fn size(value: i64) -> Result<usize> {
    ensure!((0..=MAX_ELEMENTS as i64).contains(&value), InvalidArgument, "{value} is not a valid size");
    Ok(value as usize)
}

pub fn sizes(values: &[i64]) -> Result<Vec<usize>> {
    values.iter().map(|&value| size(value)).collect()
}

pub fn axis_of(x: &Tensor, axis: i64) -> Result<usize> {
    resolve_axis("axis", signed(axis), x.rank())
}

/// The sizes of a tensor that must have `RANK` axes.
pub fn dims<const RANK: usize>(x: &Tensor) -> Result<[usize; RANK]> {
    x.shape().try_into().map_err(|_| wrong_rank(x, RANK))
}

fn wrong_rank(x: &Tensor, rank: usize) -> Error {
    error!(InvalidArgument, "shape {:?} must have {rank} axes", x.shape())
}

impl<'a> Call<'a> {
    pub fn run(
        node: &'a Node,
        inputs: &'a [Option<Value>],
        outputs: &'a [bool],
        rt: &'a Runtime,
        host: &'a Runtime,
    ) -> Result<Vec<Value>> {
        let call =
            Self { rt, host, name: node.op.name, version: node.version, node, inputs, outputs, given: Cell::default() };
        let tensors = match node.op.run {
            Runner::One(run) => vec![run(&call)?],
            Runner::Many(run) => run(&call)?,
            Runner::Value(run) => return Ok(vec![run(&call)?]),
        };
        let like = call.given.get().or(call.element(0).ok().filter(|_| node.op.kind != Kind::Measures));
        let typed = |(nth, tensor): (usize, &Tensor)| {
            check_public_shape("the result", tensor.shape())?;
            let (dtype, is_first) = (tensor.dtype(), nth == 0);
            let suits = |like: &Element| match is_first {
                true => dtype != DType::Bool || call.given.get().is_some(),
                false => dtype == like.dtype() || dtype.is_float() && like.dtype().is_float(),
            };
            Value::typed(call.name, tensor, like.filter(suits).unwrap_or(Element::of(dtype)))
        };
        tensors.iter().enumerate().map(typed).collect()
    }

    /// Sets the type that the first result is converted to. By default it is the first input's, unless it is `bool`.
    pub fn gives(&self, element: Element) {
        self.given.set(Some(element));
    }

    pub fn uses_output(&self, nth: usize) -> bool {
        self.outputs.get(nth) == Some(&true)
    }

    pub fn output_count(&self) -> usize {
        self.outputs.len()
    }

    pub fn has_input(&self, nth: usize) -> bool {
        self.value(nth).is_ok()
    }

    pub fn values(&self) -> impl Iterator<Item = &Value> {
        self.inputs.iter().flatten()
    }

    pub fn value(&self, nth: usize) -> Result<&Value> {
        self.inputs.get(nth).and_then(Option::as_ref).ok_or_else(|| error!(BadFile, "input {nth} is missing"))
    }

    pub fn element(&self, nth: usize) -> Result<Element> {
        Ok(self.value(nth)?.tensor()?.1)
    }

    /// A value as a tensor of [`rt`](Self::rt).
    pub fn placed(&self, value: &Value) -> Result<Tensor> {
        let tensor = value.tensor()?.0;
        if tensor.runtime() == self.rt { Ok(tensor.clone()) } else { Array::of(tensor)?.on(self.rt) }
    }

    pub fn tensor(&self, nth: usize) -> Result<Tensor> {
        self.placed(self.value(nth)?)
    }

    pub fn optional(&self, nth: usize) -> Result<Option<Tensor>> {
        self.has_input(nth).then(|| self.tensor(nth)).transpose()
    }

    pub fn tensors(&self) -> Result<Vec<Tensor>> {
        self.values().map(|value| self.placed(value)).collect()
    }

    /// The elements of an input, if it is given and on the host, as an op's settings always are.
    pub fn known(&self, nth: usize) -> Result<Option<Array>> {
        let value = self.value(nth).ok().filter(|value| value.is_on(self.host));
        value.map(|value| Array::of(value.tensor()?.0)).transpose()
    }

    pub fn array(&self, nth: usize) -> Result<Array> {
        Array::of(self.value(nth)?.tensor()?.0)
    }

    /// The single value of an input, if it is known.
    pub fn known_float(&self, nth: usize) -> Result<Option<f32>> {
        Ok(self.known(nth)?.filter(|array| array.len() == 1).map(|array| array.get(0).to_f32()))
    }

    /// Older opsets have as an attribute what newer ones have as an input. Empty if it is neither.
    pub fn list(&self, name: &str, nth: usize) -> Result<Vec<i64>> {
        Ok(self.known(nth)?.map_or_else(|| self.ints(name).to_vec(), |array| array.integers()))
    }

    /// [`list`](Self::list) for one integer, which is required if there is no default.
    pub fn single(&self, name: &str, nth: usize, default: Option<i64>) -> Result<i64> {
        self.list(name, nth)?.first().copied().or(default).ok_or_else(|| error!(BadFile, "{name} is missing"))
    }

    fn setting(&self, name: &str) -> &'a Setting {
        self.node.setting(name).unwrap_or(NO_SETTING)
    }

    pub fn has(&self, name: &str) -> bool {
        self.node.setting(name).is_some()
    }

    pub fn ints(&self, name: &str) -> &'a [i64] {
        &self.setting(name).ints
    }

    pub fn int(&self, name: &str, default: i64) -> i64 {
        self.node.int(name, default)
    }

    /// An attribute that must be above 0.
    pub fn count(&self, name: &str, default: i64) -> Result<usize> {
        ensure!(self.int(name, default) > 0, BadFile, "{name} must be given, and above 0");
        size(self.int(name, default))
    }

    /// Off by default.
    pub fn flag(&self, name: &str) -> bool {
        self.int(name, 0) != 0
    }

    pub fn floats(&self, name: &str) -> Vec<f32> {
        self.setting(name).floats.iter().map(|it| it.0 as f32).collect()
    }

    pub fn float(&self, name: &str, default: f32) -> f32 {
        self.floats(name).first().copied().unwrap_or(default)
    }

    pub fn texts(&self, name: &str) -> &'a [String] {
        &self.setting(name).texts
    }

    /// One of `choices`, which are separated by spaces. The first is the default.
    pub fn choice(&self, name: &str, choices: &'static str) -> Result<&'static str> {
        let given = self.texts(name).first();
        let found = choices.split(' ').find(|choice| given.is_none_or(|given| given == choice));
        found.ok_or_else(|| error!(Unsupported, "{name} is {:?}, and not one of: {choices}", self.texts(name)))
    }

    /// The attribute `axis`, counted from the first of `x`.
    pub fn axis(&self, x: &Tensor, default: i64) -> Result<usize> {
        axis_of(x, self.int("axis", default))
    }

    /// The type that an attribute names, which becomes the result's.
    pub fn gives_named(&self, name: &str, default: Element) -> Element {
        let element = if self.flag(name) { Element(self.int(name, 0)) } else { default };
        self.gives(element);
        element
    }
}
