//! Runs a model in segments. A segment is as much as can be traced without the elements of a tensor of the device; most
//! models are one. It is kept under the outline of the values that it starts from, and replayed when they come again.

use std::cell::OnceCell;
use std::rc::Rc;

use super::call::Call;
use super::host::Array;
use super::load::Model;
use super::ops::Kind;
use super::program::{Id, Node, SMALL_LEN, Step};
use super::value::{Outline, Value};
use crate::backend::Lru;
#[cfg(target_arch = "wasm32")]
use crate::backend::webgpu::ShaderSource;
use crate::error::{Error, Result, ensure, error};
use crate::formats::onnx::Element;
use crate::runtime::Replay;
use crate::{ErrorCode, Tensor};

/// The nodes of one run, with every round of its loops.
const MAX_RUN_STEPS: usize = 1_000_000;
/// A loop is written out into a segment until that has so many steps.
const LOOP_SEGMENT_STEPS: usize = 2_000;
/// The segments that are kept have so many steps in all, each counted as at least `MIN_SEGMENT_WEIGHT`.
const KEPT_STEPS: usize = 1 << 16;
const MIN_SEGMENT_WEIGHT: usize = 256;
/// Integers up to so many come along with any read-back, since more shapes are likely to depend on them.
const ALONG_LEN: usize = 8;
/// What is read back, and the choices made from it, must fit this program's own memory.
const MAX_READ_LEN: usize = 1 << 24;

/// A place in the program, and the values that are alive there.
#[derive(PartialEq, Eq, Hash)]
pub struct State {
    at: usize,
    values: Vec<(Id, Outline)>,
}

pub struct Segment {
    replay: Replay,
    /// Where it leads, and in how many steps.
    end: OnceCell<(Rc<State>, usize)>,
}

pub type Segments = Lru<Rc<State>, Rc<Segment>, KEPT_STEPS>;

pub enum Feed {
    Device(Tensor),
    Host(Array),
}

/// What a run needs next.
#[derive(PartialEq)]
pub enum Progress {
    Compiling,
    /// A segment has just been compiled, so its shaders may be new.
    Compiled,
    Ready,
}

pub struct Run {
    model: Rc<Model>,
    state: Rc<State>,
    /// Those of the state that are on the device.
    tensors: Vec<Tensor>,
    /// One that is not kept yet.
    new_segment: Option<Rc<Segment>>,
    steps: usize,
}

impl Run {
    /// There is a feed for each input.
    pub fn new(model: &Rc<Model>, feeds: Vec<Feed>) -> Result<Self> {
        let mut frame = Frame { model, at: 0, values: vec![None; model.constants.len()] };
        for ((info, id), feed) in model.program.inputs.iter().zip(feeds) {
            let tensor = match feed {
                Feed::Device(tensor) => tensor,
                Feed::Host(array) if model.program.values[*id].is_asked && array.len() <= SMALL_LEN => {
                    array.on(&model.host)?
                }
                Feed::Host(array) => model.device.tensor_from_bytes(&array.bytes, &array.shape, array.dtype, "")?,
            };
            frame.values[*id] = Some(Value::Tensor(tensor, info.element.unwrap_or_default()));
        }
        let (state, tensors) = frame.freeze()?;
        Ok(Self { model: model.clone(), state, tensors, new_segment: None, steps: 0 })
    }

    fn segment(&mut self) -> Rc<Segment> {
        let kept = self.model.segments.borrow_mut().get(&self.state);
        let new = || Rc::new(Segment { replay: Replay::new(&self.model.device), end: OnceCell::new() });
        kept.unwrap_or_else(|| self.new_segment.get_or_insert_with(new).clone())
    }

    /// Does a slice of the compiling that the next segment needs.
    #[cfg(target_arch = "wasm32")]
    pub fn prepare(&mut self) -> Result<Progress> {
        let segment = self.segment();
        Ok(match self.new_segment {
            None => Progress::Ready,
            Some(_) if segment.replay.prepare(&self.tensors, &mut |it| self.trace(&segment, it))? => Progress::Compiled,
            Some(_) => Progress::Compiling,
        })
    }

    #[cfg(target_arch = "wasm32")]
    pub fn shaders(&mut self) -> Result<Vec<ShaderSource>> {
        let segment = self.segment();
        segment.replay.shaders(&self.tensors, &mut |it| self.trace(&segment, it))
    }

    fn trace(&self, segment: &Segment, tensors: &[Tensor]) -> Result<Vec<Tensor>> {
        let mut frame = Frame::thaw(&self.model, &self.state, tensors)?;
        let steps = frame.interpret()?;
        let (end, results) = frame.freeze()?;
        segment.end.get_or_init(|| (end, steps));
        Ok(results)
    }

    /// Submits the next segment. Gives the outputs if that was the last, and else [`read_back`](Self::read_back) is due.
    pub fn advance(&mut self) -> Result<Option<Vec<Tensor>>> {
        let segment = self.segment();
        let results = segment.replay.call(&self.tensors, &mut |it| self.trace(&segment, it))?;
        let (end, steps) = segment.end.get().cloned().expect("it has been traced");
        if self.new_segment.take().is_some_and(|new| Rc::ptr_eq(&new, &segment)) {
            let weight = steps.clamp(MIN_SEGMENT_WEIGHT, KEPT_STEPS / 4);
            self.model.segments.borrow_mut().insert(self.state.clone(), segment, weight);
        }
        (self.state, self.tensors, self.steps) = (end, results, self.steps + steps);
        ensure!(self.steps <= MAX_RUN_STEPS, Unsupported, "the model's loops take more than {MAX_RUN_STEPS} steps");
        (self.state.at == self.model.program.steps.len()).then(|| self.outputs()).transpose()
    }

    fn outputs(&self) -> Result<Vec<Tensor>> {
        let frame = Frame::thaw(&self.model, &self.state, &self.tensors)?;
        let outputs = self.model.program.outputs.iter().map(|(info, id)| {
            let (tensor, dtype) = (frame.get(*id)?.tensor()?.0, info.element.unwrap_or_default().dtype());
            match *tensor.runtime() == self.model.host {
                true => Array::of(tensor)?.on(&self.model.device)?.as_type("output", dtype),
                // A caller may write to an output, which must not reach a weight or an input.
                false if self.model.program.values[*id].life.start == 0 => tensor.converted("output", dtype),
                false => tensor.as_type("output", dtype),
            }
        });
        outputs.collect()
    }

    /// Brings to the host what the next step needs there.
    pub async fn read_back(&mut self) -> Result<()> {
        let model = &*self.model;
        let (mut frame, step) = (Frame::thaw(model, &self.state, &self.tensors)?, &model.program.steps[self.state.at]);
        let mut ids = frame.missing(step)?;
        if ids.is_empty() {
            return Ok(());
        }
        let comes_along = |id: Id, outline: &Outline| {
            let is_few = |shape: &[usize]| shape.iter().product::<usize>() <= ALONG_LEN;
            model.program.values[id].is_wanted
                && matches!(outline, Outline::OnDevice(shape, Element::INT64 | Element::INT32) if is_few(shape))
        };
        ids.extend(self.state.values.iter().filter(|(id, outline)| comes_along(*id, outline)).map(|it| it.0));
        let mut readings = Vec::new();
        for id in ids {
            let (tensor, element) = frame.get(id)?.tensor()?;
            ensure!(tensor.len() <= MAX_READ_LEN, Unsupported, "a shape may depend on at most {MAX_READ_LEN} values");
            readings.push((id, element, Array::read(tensor)));
        }
        let on_device = frame.values.clone();
        for (id, element, reading) in readings {
            frame.values[id] = Some(Value::Tensor(reading.await?.on(&model.host)?, element));
        }
        if step.is(Kind::Reads) {
            frame.take(step)?;
            // Such elements are data, which the next segment must not be kept under.
            step.settings().into_iter().for_each(|id| frame.values[id] = on_device[id].clone());
        }
        (self.state, self.tensors) = frame.freeze()?;
        Ok(())
    }
}

/// A state as values.
struct Frame<'a> {
    model: &'a Model,
    at: usize,
    values: Vec<Option<Value>>,
}

impl<'a> Frame<'a> {
    fn thaw(model: &'a Model, state: &State, tensors: &[Tensor]) -> Result<Self> {
        let (mut values, mut tensors) = (vec![None; model.constants.len()], tensors.iter());
        for (id, outline) in &state.values {
            values[*id] = Some(outline.filled(&model.host, &mut tensors)?);
        }
        Ok(Self { model, at: state.at, values })
    }

    fn freeze(&self) -> Result<(Rc<State>, Vec<Tensor>)> {
        let (mut values, mut tensors) = (Vec::new(), Vec::new());
        for (id, (value, facts)) in self.values.iter().zip(&self.model.program.values).enumerate() {
            if let (Some(value), true) = (value, facts.life.contains(&self.at)) {
                values.push((id, value.outline(&self.model.host, &mut tensors)?));
            }
        }
        let whole =
            tensors.into_iter().map(|tensor| if tensor.is_whole() { Ok(tensor) } else { tensor.copied("output") });
        Ok((Rc::new(State { at: self.at, values }), whole.collect::<Result<_>>()?))
    }

    fn get(&self, id: Id) -> Result<&Value> {
        let value = self.values[id].as_ref().or(self.model.constants[id].as_ref());
        value.ok_or_else(|| error!(BadFile, "a node has fewer results than the model uses"))
    }

    /// The settings of a step that are still on the device.
    fn missing(&self, step: &Step) -> Result<Vec<Id>> {
        let mut ids = Vec::new();
        for id in step.settings() {
            ids.extend((!self.get(id)?.is_on(&self.model.host)).then_some(id));
        }
        Ok(ids)
    }

    /// Goes on to the end of the segment, and gives the count of its steps.
    fn interpret(&mut self) -> Result<usize> {
        let mut count = 0;
        while let Some(step) = self.model.program.steps.get(self.at).filter(|_| count <= MAX_RUN_STEPS) {
            let ends_round = matches!(*step, Step::Jump { to, .. } if to < self.at);
            if ends_round && count > LOOP_SEGMENT_STEPS || !self.missing(step)?.is_empty() {
                break;
            }
            self.take(step)?;
            count += 1;
        }
        Ok(count)
    }

    fn take(&mut self, step: &Step) -> Result<()> {
        self.at += 1;
        match step {
            Step::Apply { node, name, outputs } => {
                let named =
                    |error: Error| Error::new(error.code(), format!("the {} node \"{name}\": {error}", node.op.name));
                for (id, value) in outputs.iter().zip(self.apply(node, outputs).map_err(named)?) {
                    id.iter().for_each(|&id| self.values[id] = Some(value.clone()));
                }
            }
            Step::Move(pairs) => {
                let values = pairs.iter().map(|pair| self.get(pair.0).cloned()).collect::<Result<Vec<_>>>()?;
                pairs.iter().zip(values).for_each(|(pair, value)| self.values[pair.1] = Some(value));
            }
            &Step::Jump { unless, to } => {
                let condition = unless.map(|id| Array::of(self.get(id)?.tensor()?.0)).transpose()?;
                match condition.map(|it| it.integers()).as_deref() {
                    None | Some([0]) => self.at = to,
                    Some([_]) => {}
                    Some(_) => return Err(error!(InvalidArgument, "the condition of an If or Loop must be one value")),
                }
            }
        }
        Ok(())
    }

    fn apply(&self, node: &Node, outputs: &[Option<Id>]) -> Result<Vec<Value>> {
        let Model { host, device, program, .. } = self.model;
        let inputs =
            node.inputs.iter().map(|id| id.map(|id| self.get(id).cloned()).transpose()).collect::<Result<Vec<_>>>()?;
        let used: Vec<_> = outputs.iter().map(Option::is_some).collect();
        let is_wanted = outputs.iter().flatten().any(|&id| program.values[id].is_wanted);
        let is_single = |value: &Value| value.tensor().map_or(true, |(tensor, _)| tensor.len() == 1);
        if node.op.kind == Kind::Measures {
            return Call::run(node, &inputs, &used, host, host);
        }
        if node.op.kind == Kind::Plain && inputs.iter().flatten().all(|value| value.is_on(host)) {
            // A vector that no shape needs is made on the device at any length, so that all lengths share their shaders.
            match Call::run(node, &inputs, &used, host, host) {
                Ok(results) if is_wanted || results.iter().all(is_single) => return Ok(results),
                Err(error) if error.code() != ErrorCode::Unsupported => return Err(error),
                _ => {}
            }
        }
        Call::run(node, &inputs, &used, device, host)
    }
}
